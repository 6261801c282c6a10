/* A matrix product whose operands are read where they lie. The generated kernel says where that is,
 * so a dot in any layout, a convolution, a ragged dot and attention all come here, and none needs a
 * copy of an operand. */
#ifndef POD_CHIP_CUDA_DEVICE_MXU_H
#define POD_CHIP_CUDA_DEVICE_MXU_H

#include "chip/cuda/device/mxu_units.h"

template <class Index> struct pod_product_size {
    Index rows, columns, depth;
};

/* A line is a row of the left operand, or a column of the right one. `load(line, k)` gives an
 * element as it is stored, and `widen` makes a number of that. They are apart so that nothing waits
 * for a load until the slab before it has been multiplied. */
template <bool IS_LHS, bool LIES_ALONG_DEPTH, class Load, class Widen> struct pod_operand {
    static constexpr bool is_lhs = IS_LHS, lies_along_depth = LIES_ALONG_DEPTH;
    Load load;
    Widen widen;
};

template <bool IS_LHS, bool LIES_ALONG_DEPTH, class Load, class Widen>
POD_INLINE pod_operand<IS_LHS, LIES_ALONG_DEPTH, Load, Widen> pod_operand_of(Load load, Widen widen)
{
    return {load, widen};
}

/* Carries a thread's share of an operand's next slab from global to shared memory. */
template <class Unit, class Operand, class Index> struct pod_loader {
    typedef typename Unit::arithmetic Sums;
    static constexpr int LINES = Operand::is_lhs ? Unit::ROWS : Unit::COLUMNS;
    static constexpr int DEPTH = Unit::DEPTH, COUNT = LINES * DEPTH / Unit::THREADS;
    static_assert(Unit::THREADS % LINES == 0 && Unit::THREADS % DEPTH == 0 && COUNT > 0, "");

    Operand operand;
    Index first_line, lines, depth;
    decltype(operand.load(0, 0)) held[COUNT];

    /* Neighbouring threads load neighbouring elements. */
    static __device__ int line_of(int i)
    {
        return Operand::lies_along_depth ? (int)(threadIdx.x / DEPTH) + i * (Unit::THREADS / DEPTH)
                                         : (int)(threadIdx.x % LINES);
    }
    static __device__ int k_of(int i)
    {
        return Operand::lies_along_depth ? (int)(threadIdx.x % DEPTH)
                                         : (int)(threadIdx.x / LINES) * COUNT + i;
    }
    /* For a constant size that the tiles divide, these tests cost nothing. */
    __device__ bool is_within_depth(Index k) const
    {
        return depth % DEPTH == 0 || k < depth;
    }

    __device__ __forceinline__ void load(Index first_k)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            Index line = first_line + line_of(i), k = first_k + k_of(i);
            held[i] = {};
            if ((lines % LINES == 0 || line < lines) && is_within_depth(k))
                held[i] = operand.load(line, k);
        }
    }

    /* Gives whether a factor is tiny, if the unit minds that. */
    template <class Panel>
    __device__ __forceinline__ bool put(Panel &panel, Index first_k, int pass) const
    {
        bool has_tiny = false;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            auto factor = Sums::factor(operand.widen(held[i]), Operand::is_lhs, pass);
            if (!is_within_depth(first_k + k_of(i)))
                factor = Sums::padding(Operand::is_lhs, first_k + k_of(i), depth);
            if constexpr (Unit::minds_tiny_factors)
                has_tiny |= pod_is_tiny(factor);
            panel.put(line_of(i), k_of(i), factor);
        }
        return has_tiny;
    }
};

/* A block's work: the tile with the given corner. Slabs take turns in two buffers, so one barrier
 * for each is enough, and the loads of the next are under way while one is multiplied. */
template <class Unit, class Index, class Lhs, class Rhs, class Store>
POD_INLINE void pod_multiply_tile(pod_product_size<Index> size, Index top, Index left, Lhs lhs,
                                  Rhs rhs, Store store)
{
    __shared__ typename Unit::lhs_panel lhs_panels[2];
    __shared__ typename Unit::rhs_panel rhs_panels[2];
    if (top >= size.rows || left >= size.columns)
        return;
    Unit unit = {};
    pod_loader<Unit, Lhs, Index> a = {lhs, top, size.rows, size.depth, {}};
    pod_loader<Unit, Rhs, Index> b = {rhs, left, size.columns, size.depth, {}};
#pragma unroll 1
    for (int pass = 0, turn = 0; pass < Unit::arithmetic::passes && size.depth > 0; pass++) {
        a.load(0);
        b.load(0);
#pragma unroll 1
        for (Index k = 0; k < size.depth; k += Unit::DEPTH, turn ^= 1) {
            bool has_tiny = a.put(lhs_panels[turn], k, pass);
            has_tiny |= b.put(rhs_panels[turn], k, pass);
            has_tiny = __syncthreads_or(has_tiny);
            if (k + Unit::DEPTH < size.depth) {
                a.load(k + Unit::DEPTH);
                b.load(k + Unit::DEPTH);
            }
            /* Without this branch, ptxas would move the loads to the end of the slab. */
            if (!has_tiny)
                unit.add(lhs_panels[turn], rhs_panels[turn]);
            else if constexpr (Unit::minds_tiny_factors)
                unit.add_carefully(lhs_panels[turn], rhs_panels[turn]);
        }
    }
    unit.store([&](int down, int across, typename Unit::arithmetic::number sum) {
        if ((size.rows % Unit::ROWS == 0 || top + down < size.rows) &&
            (size.columns % Unit::COLUMNS == 0 || left + across < size.columns))
            store(top + down, left + across, pod_finish_sum(sum));
    });
}

/* A thread's work where the matrices are too small for tiles: one element of the result. */
template <class Sums, class Index, class Lhs, class Rhs, class Store>
POD_INLINE void pod_multiply_lines(pod_product_size<Index> size, Index row, Index column, Lhs lhs,
                                   Rhs rhs, Store store)
{
    if (row >= size.rows || column >= size.columns)
        return;
    typename Sums::number sum = {};
#pragma unroll 1
    for (int pass = 0; pass < Sums::passes; pass++)
#pragma unroll 4
        for (Index turn = 0; turn < size.depth + (size.depth & 1); turn++) {
            Index k = turn ^ (Index)Sums::flushes;
            typename Sums::number a = {}, b = {};
            if (k < size.depth) {
                a = Sums::factor(lhs.widen(lhs.load(row, k)), true, pass);
                b = Sums::factor(rhs.widen(rhs.load(column, k)), false, pass);
            }
            if constexpr (Sums::flushes)
                sum = pod_flushing_step(pod_f32_flush(a), pod_f32_flush(b), sum);
            else
                sum = Sums::step(a, b, sum);
        }
    store(row, column, pod_finish_sum(sum));
}

#endif
