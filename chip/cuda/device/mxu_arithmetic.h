/* The steps of the MXU's sums, as docs/chip.md defines them.
 *
 * The PTX manual does not say whether fma.ftz flushes before or after it rounds, and the two differ
 * just below 2^-126. So nothing here uses it: the bits rest on IEEE 754's fused multiply-add alone.
 */
#ifndef POD_CHIP_CUDA_DEVICE_MXU_ARITHMETIC_H
#define POD_CHIP_CUDA_DEVICE_MXU_ARITHMETIC_H

#include "base/arithmetic/bf16_parts.h"
#include "chip/cuda/device/prelude.h"

/* An arithmetic says how many passes a sum takes, and `factor` gives what one of them multiplies.
 * `step` is right for all factors, unless the arithmetic flushes. */
template <class Number> struct pod_plain_sums {
    typedef Number number;
    static constexpr int passes = 1;
    static constexpr bool flushes = false;

    static __device__ Number factor(Number value, bool, int)
    {
        return value;
    }
    /* What stands at a `k` beyond the depth. */
    template <class Index> static __device__ Number padding(bool, Index, Index)
    {
        return Number();
    }
    static __device__ Number step(Number a, Number b, Number sum)
    {
        return sum + a * b;
    }
};

/* The arithmetic is unsigned, so that it wraps around. */
template <class Number, class Word> struct pod_integer_sums : pod_plain_sums<Number> {
    static __device__ Number step(Number a, Number b, Number sum)
    {
        return (Number)((Word)sum + (Word)a * (Word)b);
    }
};

template <class Number> struct pod_complex_sums : pod_plain_sums<Number> {
    static __device__ Number step(Number a, Number b, Number sum)
    {
        return {sum.re + (a.re * b.re - a.im * b.im), sum.im + (a.re * b.im + a.im * b.re)};
    }
};

/* Floats under --numerics ieee. */
struct pod_fused_sums : pod_plain_sums<float> {
    /* An odd depth ends with a product of +0. Later ones are -0, which changes no sum. */
    template <class Index> static __device__ float padding(bool is_lhs, Index k, Index depth)
    {
        return is_lhs && k >= depth + (depth & 1) ? -0.0f : 0.0f;
    }
    static __device__ float step(float a, float b, float sum)
    {
        return fmaf(a, b, sum);
    }
};

/* Floats under --numerics tpu, split into PARTS bf16 numbers. With no parts they are bf16 already,
 * and a subnormal one is left for whoever multiplies it to flush. */
template <int PARTS> struct pod_mxu_sums : pod_fused_sums {
    static constexpr int passes = PARTS < 2 ? 1 : PARTS * (PARTS + 1) / 2;
    static constexpr bool flushes = true;

    static __device__ float factor(float value, bool is_lhs, int pass)
    {
        if (PARTS == 0)
            return value;
        int passes_left = passes - 1 - pass;
        return pod_bf16_widen(
            pod_bf16_part(value, pod_part_of_pass(is_lhs, passes_left), PARTS, passes_left > 0));
    }
};

/* Every NaN in a result is the same one. */
POD_INLINE float pod_finish_sum(float sum)
{
    return pod_f32_result(sum);
}
POD_INLINE double pod_finish_sum(double sum)
{
    return pod_f64_result(sum);
}
POD_INLINE pod_c64 pod_finish_sum(pod_c64 sum)
{
    return {pod_f32_result(sum.re), pod_f32_result(sum.im)};
}
POD_INLINE pod_c128 pod_finish_sum(pod_c128 sum)
{
    return pod_c128_result(sum);
}
template <class Integer> POD_INLINE Integer pod_finish_sum(Integer sum)
{
    return sum;
}

/* Twice a sum near 2^-126 is normal, so it shows what the sum rounds to with all 24 bits. If the
 * doubling overflows, the sum is zero or far from there. */
POD_INLINE float pod_flushing_step(float a, float b, float sum)
{
    float plain = fmaf(a, b, sum), doubled = fmaf(a + a, b, sum + sum);
    return fabsf(doubled) < 0x1p-125f ? copysignf(0.0f, plain) : plain;
}

/* A product of at least 2^-102 leaves nothing to flush. A sum that could cancel it is at least
 * 2^-103, and then both are multiples of 2^-126. */
enum { POD_LEAST_SAFE_EXPONENT = -102, POD_F32_BIAS = 127 };

/* This orders floats by magnitude, but puts zero last. Its top byte is at most the biased exponent
 * of any other number. */
POD_INLINE uint32_t pod_magnitude_rank(float value)
{
    return 2 * pod_f32_bits(value) - 1;
}

/* Factors that are not tiny have a safe product. */
POD_INLINE bool pod_is_tiny(float value)
{
    return pod_magnitude_rank(value) < (uint32_t)(POD_F32_BIAS + POD_LEAST_SAFE_EXPONENT / 2) << 24;
}

/* Flushes the factors, and gives an exponent that none but a zero is below. */
template <int COUNT> POD_INLINE int pod_flush_factors(float (&values)[COUNT])
{
    uint32_t least = 0xffffffff;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        values[i] = pod_f32_flush(values[i]);
        least = pod_magnitude_rank(values[i]) < least ? pod_magnitude_rank(values[i]) : least;
    }
    return (int)(least >> 24) - POD_F32_BIAS;
}

#endif
