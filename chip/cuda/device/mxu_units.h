/* The two ways in which a block of threads sums a tile of a product. Each keeps the sums in
 * registers, and takes its factors from a slab in shared memory, which is DEPTH deep. */
#ifndef POD_CHIP_CUDA_DEVICE_MXU_UNITS_H
#define POD_CHIP_CUDA_DEVICE_MXU_UNITS_H

#include "chip/cuda/device/mxu_arithmetic.h"

/* One operand's share of a slab, of which each thread multiplies OWN lines. They come in runs, and
 * the threads' runs lie side by side, so that their loads do not collide in the banks. */
template <class Number, int LINES, int OWN, int DEPTH> struct pod_ordered_panel {
    static constexpr int RUN = OWN < 4 ? OWN : 4, THREADS = LINES / OWN;
    /* One more run spreads the stores of an operand that lies along its depth over the banks. */
    pod_vector<Number, RUN> runs[DEPTH][LINES / RUN + 1];

    static __device__ int line_of(int thread, int own)
    {
        return (own / RUN * THREADS + thread) * RUN + own % RUN;
    }
    __device__ void put(int line, int k, Number value)
    {
        ((Number *)runs[k])[line] = value;
    }
    __device__ __forceinline__ void get(int thread, int k, Number (&to)[OWN]) const
    {
#pragma unroll
        for (int r = 0; r < OWN / RUN; r++) {
            pod_vector<Number, RUN> run = runs[k][r * THREADS + thread];
#pragma unroll
            for (int i = 0; i < RUN; i++)
                to[r * RUN + i] = run.at[i];
        }
    }
};

/* Each thread has OWN_ROWS x OWN_COLUMNS sums, and takes their products in order of depth. */
template <class Sums, int TILE_ROWS, int TILE_COLUMNS, int SLAB_DEPTH, int OWN_ROWS,
          int OWN_COLUMNS>
struct pod_ordered_unit {
    typedef Sums arithmetic;
    typedef typename Sums::number number;
    static constexpr int ROWS = TILE_ROWS, COLUMNS = TILE_COLUMNS, DEPTH = SLAB_DEPTH;
    static constexpr int ACROSS = COLUMNS / OWN_COLUMNS, THREADS = ROWS / OWN_ROWS * ACROSS;
    static constexpr bool minds_tiny_factors = Sums::flushes;
    typedef pod_ordered_panel<number, ROWS, OWN_ROWS, DEPTH> lhs_panel;
    typedef pod_ordered_panel<number, COLUMNS, OWN_COLUMNS, DEPTH> rhs_panel;

    number sums[OWN_ROWS][OWN_COLUMNS];

    /* Four neighbouring threads make a square, so that each of their loads serves two of them. */
    static __device__ int down()
    {
        return threadIdx.x / (2 * ACROSS) * 2 + threadIdx.x % 2;
    }
    static __device__ int across()
    {
        return threadIdx.x / 2 % ACROSS;
    }

    template <class Step>
    __device__ __forceinline__ void take_step(const number *a, const number *b, Step step)
    {
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
#pragma unroll
            for (int j = 0; j < OWN_COLUMNS; j++)
                sums[i][j] = step(a[i], b[j], sums[i][j]);
    }

    __device__ __forceinline__ void add(const lhs_panel &lhs, const rhs_panel &rhs)
    {
#pragma unroll
        for (int turn = 0; turn < DEPTH; turn++) {
            number a[OWN_ROWS], b[OWN_COLUMNS];
            lhs.get(down(), turn ^ Sums::flushes, a);
            rhs.get(across(), turn ^ Sums::flushes, b);
            take_step(a, b, [](number x, number y, number sum) { return Sums::step(x, y, sum); });
        }
    }

    /* Even in a slab with tiny factors, few steps have two whose product is not safe. */
    __device__ __forceinline__ void add_carefully(const lhs_panel &lhs, const rhs_panel &rhs)
    {
#pragma unroll 1
        for (int turn = 0; turn < DEPTH; turn++) {
            float a[OWN_ROWS], b[OWN_COLUMNS];
            lhs.get(down(), turn ^ 1, a);
            rhs.get(across(), turn ^ 1, b);
            if (pod_flush_factors(a) + pod_flush_factors(b) >= POD_LEAST_SAFE_EXPONENT)
                take_step(a, b, [](float x, float y, float sum) { return fmaf(x, y, sum); });
            else
                take_step(a, b,
                          [](float x, float y, float sum) { return pod_flushing_step(x, y, sum); });
        }
    }

    template <class Store> __device__ __forceinline__ void store(Store store_sum) const
    {
#pragma unroll
        for (int i = 0; i < OWN_ROWS; i++)
#pragma unroll
            for (int j = 0; j < OWN_COLUMNS; j++)
                store_sum(lhs_panel::line_of(down(), i), rhs_panel::line_of(across(), j),
                          sums[i][j]);
    }
};

typedef pod_vector<uint32_t, 4> pod_fragment; /* of eight bf16 */

/* The value is one of bf16's. */
template <bool FLUSHES> POD_INLINE uint16_t pod_bf16_factor(float value)
{
    return (uint16_t)(pod_f32_bits(FLUSHES ? pod_ftz(value) : value) >> 16);
}

template <bool FLUSHES> POD_INLINE void pod_put_bf16(pod_fragment &to, int at, float value)
{
    ((uint16_t *)to.at)[at] = pod_bf16_factor<FLUSHES>(value);
}

POD_INLINE float pod_get_bf16(const pod_fragment &from, int at)
{
    return pod_bf16_widen((uint16_t)(from.at[at / 2] >> at % 2 * 16));
}

/* The right operand's share of a slab for the tensor cores. A fragment is a quarter of a column.
 * The quarters' order changes with the column, so that few accesses collide in the banks. */
template <int LINES, bool FLUSHES> struct pod_column_panel {
    pod_fragment fragments[LINES][4];

    static __device__ int place(int line, int quarter)
    {
        return quarter ^ line / 2 % 4;
    }
    __device__ void put(int line, int k, float value)
    {
        pod_put_bf16<FLUSHES>(fragments[line][place(line, k / 8)], k % 8, value);
    }
    __device__ pod_fragment get(int line, int quarter) const
    {
        return fragments[line][place(line, quarter)];
    }
};

/* The left operand's. A fragment has half a quarter of each of two rows, which take turns in its
 * words as they do in the instruction's registers. */
template <int LINES, bool FLUSHES> struct pod_row_panel {
    pod_fragment fragments[LINES / 2][8];

    static __device__ int place(int line, int quarter, int half)
    {
        return (half ^ line / 2 % 2) * 4 + (quarter ^ line / 4 % 4);
    }
    static __device__ int within(int line, int k)
    {
        return k / 2 % 2 * 4 + line % 2 * 2 + k % 2;
    }
    __device__ void put(int line, int k, float value)
    {
        pod_put_bf16<FLUSHES>(fragments[line / 2][place(line, k / 8, k / 4 % 2)], within(line, k),
                              value);
    }
    __device__ pod_fragment get(int line, int quarter, int half) const
    {
        return fragments[line / 2][place(line, quarter, half)];
    }
};

/* Under fast sums: two by four warps, each with its share of the tile in pieces of 16 x 8. */
template <class Sums, int SIDE> struct pod_tensor_unit {
    typedef Sums arithmetic;
    static constexpr int ROWS = SIDE, COLUMNS = SIDE, DEPTH = 32, THREADS = 256;
    static constexpr int PIECES = SIDE / 32; /* of a warp, both down and across */
    static constexpr bool minds_tiny_factors = false;
    typedef pod_row_panel<SIDE, Sums::flushes> lhs_panel;
    typedef pod_column_panel<SIDE, Sums::flushes> rhs_panel;

    float sums[PIECES][PIECES][4];

    /* These are the corner of a piece, and then where one of a thread's sums lies in it. */
    static __device__ int top(int i)
    {
        return (threadIdx.x / 128 * PIECES + i) * 16;
    }
    static __device__ int left(int j)
    {
        return (threadIdx.x / 32 % 4 * PIECES + j) * 8;
    }
    static __device__ int down(int sum)
    {
        return threadIdx.x % 32 / 4 * 2 + sum / 2;
    }
    static __device__ int across(int sum)
    {
        return threadIdx.x % 4 * 2 + sum % 2;
    }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    /* Four neighbouring threads supply two rows and a column, a quarter each. That is not the order
     * of depth that the instruction names, but it is the same order for both operands. */
    __device__ __forceinline__ void add_piece(const lhs_panel &lhs, const rhs_panel &rhs, int i,
                                              int j, int half)
    {
        pod_fragment a = lhs.get(top(i) + down(0), threadIdx.x % 4, half);
        pod_fragment b = rhs.get(left(j) + threadIdx.x % 32 / 4, threadIdx.x % 4);
        float *to = sums[i][j];
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
                     : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[2 * half]),
                       "r"(b.at[2 * half + 1]));
    }
#else
    __device__ __forceinline__ void add_piece(const lhs_panel &lhs, const rhs_panel &rhs, int i,
                                              int j, int half)
    {
#pragma unroll
        for (int sum = 0; sum < 4; sum++)
#pragma unroll 1
            for (int quarter = 0; quarter < 4; quarter++) {
                int row = top(i) + down(sum);
                pod_fragment a = lhs.get(row, quarter, half);
                pod_fragment b = rhs.get(left(j) + across(sum), quarter);
                for (int k = 4 * half; k < 4 * half + 4; k++)
                    sums[i][j][sum] = fmaf(pod_get_bf16(a, lhs_panel::within(row, k)),
                                           pod_get_bf16(b, k), sums[i][j][sum]);
            }
    }
#endif

    __device__ __forceinline__ void add(const lhs_panel &lhs, const rhs_panel &rhs)
    {
#pragma unroll
        for (int half = 0; half < 2; half++)
#pragma unroll
            for (int i = 0; i < PIECES; i++)
#pragma unroll
                for (int j = 0; j < PIECES; j++)
                    add_piece(lhs, rhs, i, j, half);
    }

    template <class Store> __device__ __forceinline__ void store(Store store_sum) const
    {
#pragma unroll
        for (int i = 0; i < PIECES; i++)
#pragma unroll
            for (int j = 0; j < PIECES; j++)
#pragma unroll
                for (int sum = 0; sum < 4; sum++)
                    store_sum(top(i) + down(sum), left(j) + across(sum),
                              Sums::flushes ? pod_ftz(sums[i][j][sum]) : sums[i][j][sum]);
    }
};

#endif
