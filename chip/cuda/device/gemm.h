/* The passes before and after cuBLAS, which knows neither the flushing nor the one NaN. */
#ifndef POD_CHIP_CUDA_DEVICE_GEMM_H
#define POD_CHIP_CUDA_DEVICE_GEMM_H

#include "chip/cuda/device/mxu.h"

/* Writes the factors of all the passes as [batch][line][pass][k] or as [batch][pass][k][line]. Each
 * thread has several loads under way before it needs the first. */
template <class Sums, bool IS_LHS, bool LIES_ALONG_DEPTH, class Index, class Load, class Widen>
POD_INLINE void pod_pack_operand(uint16_t *packed, Index batches, Index lines, Index depth,
                                 Load load, Widen widen)
{
    constexpr int COUNT = 8;
    Index first = (Index)(blockIdx.x * (uint64_t)blockDim.x * COUNT + threadIdx.x);
    Index all = batches * lines * depth, per_pass = LIES_ALONG_DEPTH ? depth : depth * lines;
    decltype(load(0, 0, 0)) held[COUNT] = {};
    POD_UNROLL
    for (int n = 0; n < COUNT; n++) {
        Index i = first + n * (Index)blockDim.x;
        if (i < all)
            held[n] = load(i / (lines * depth), LIES_ALONG_DEPTH ? i / depth % lines : i % lines,
                           LIES_ALONG_DEPTH ? i % depth : i / lines % depth);
    }
    POD_UNROLL
    for (int n = 0; n < COUNT; n++) {
        Index i = first + n * (Index)blockDim.x;
        for (int pass = 0; pass < Sums::passes && i < all; pass++)
            packed[i + ((int64_t)(i / per_pass) * (Sums::passes - 1) + pass) * per_pass] =
                pod_bf16_factor<Sums::flushes>(Sums::factor(widen(held[n]), IS_LHS, pass));
    }
}

/* Gives the sign bit of each subnormal and each NaN in a word of bf16 or f32 bits. A set sign
 * bit outlasts a subtraction if the magnitude below it is at least what is subtracted. */
template <class Bits> POD_INLINE uint32_t pod_mark_specials(uint32_t word)
{
    constexpr uint32_t ONES = sizeof(Bits) == 2 ? 0x10001 : 1, SHIFT = 32 - 8 * sizeof(Bits);
    constexpr uint32_t SIGNS = ONES * (0x80000000 >> SHIFT);
    constexpr uint32_t LEAST_NORMALS = ONES * (0x00800000 >> SHIFT);
    constexpr uint32_t LEAST_NANS = ONES * ((0x7f800000 >> SHIFT) + 1);
    uint32_t guarded = word | SIGNS;
    return (((guarded - ONES) & ~(guarded - LEAST_NORMALS)) | (guarded - LEAST_NANS)) & SIGNS;
}

/* The whole grid calls visit(index, value) for an array's subnormals and NaNs, and for some other
 * elements. Each thread has several loads of 16 bytes under way at once. */
template <class Bits, class Visit>
POD_INLINE void pod_visit_specials(const Bits *array, int64_t count, Visit visit)
{
    constexpr int RUN = 16 / sizeof(Bits), AHEAD = 4;
    int64_t thread = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int64_t threads = (int64_t)gridDim.x * blockDim.x;
    int64_t runs = (uint64_t)array % 16 == 0 ? count / RUN : 0;
    auto visit_one = [&](int64_t i) {
        visit(i, pod_f32_from_bits((uint32_t)array[i] << (32 - 8 * sizeof(Bits))));
    };
    for (int64_t first = thread; first < runs; first += AHEAD * threads) {
        pod_vector<uint32_t, 4> held[AHEAD] = {};
        POD_UNROLL
        for (int n = 0; n < AHEAD; n++)
            if (first + n * threads < runs)
                held[n] = ((const pod_vector<uint32_t, 4> *)array)[first + n * threads];
        uint32_t marks = 0;
        POD_UNROLL
        for (int i = 0; i < AHEAD * 4; i++)
            marks |= pod_mark_specials<Bits>(held[i / 4].at[i % 4]);
        for (int n = 0; marks && n < AHEAD && first + n * threads < runs; n++)
            for (int i = 0; i < RUN; i++)
                visit_one((first + n * threads) * RUN + i);
    }
    for (int64_t i = runs * RUN + thread; i < count; i += threads)
        visit_one(i);
}

/* This gives only what the calling thread saw. */
POD_INLINE bool pod_sees_subnormal(const uint16_t *array, int64_t count)
{
    bool sees = false;
    pod_visit_specials(array, count, [&](int64_t, float value) {
        sees |= pod_f32_bits(pod_f32_flush(value)) != pod_f32_bits(value);
    });
    return sees;
}

template <bool FLUSHES> POD_INLINE float pod_tidy_sum(float sum)
{
    return pod_f32_result(FLUSHES ? pod_f32_flush(sum) : sum);
}

template <bool FLUSHES, class Bits> POD_INLINE void pod_tidy_in_place(Bits *sums, int64_t count)
{
    pod_visit_specials(sums, count, [=](int64_t i, float sum) {
        sums[i] = (Bits)(pod_f32_bits(pod_tidy_sum<FLUSHES>(sum)) >> (32 - 8 * sizeof(Bits)));
    });
}

/* All the threads of the block must call it. */
POD_INLINE bool pod_any_is_set(const uint8_t *flags, int count)
{
    bool is_set = false;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        is_set |= flags[i];
    return __syncthreads_or(is_set);
}

#endif
