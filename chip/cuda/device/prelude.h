/* What every kernel may use. An element is held as it lies in memory: bf16 and f16 in a uint16_t,
 * and a boolean or a narrower type in a uint8_t. Only arithmetic widens it. */
#ifndef POD_CHIP_CUDA_DEVICE_PRELUDE_H
#define POD_CHIP_CUDA_DEVICE_PRELUDE_H

#include "base/arithmetic/integer.h"
#include "base/arithmetic/library.h"
#include "base/arithmetic/polynomials.h"
#include "base/arithmetic/real.h"
#include "base/arithmetic/round_to_odd.h"
#include "base/arithmetic/small_float.h"
#include "base/arithmetic/special.h"
#include "chip/cuda/device/complex.h"

#ifdef __CUDA_ARCH__
#define POD_PRAGMA(words) _Pragma(#words)
#define POD_UNROLL_BY(times) POD_PRAGMA(unroll times)
#else
#define POD_UNROLL_BY(times)
#endif

/* CUDA would put a whole copy of such a function at each call. */
#define POD_SHARE_UNARY(function, name)                                                            \
    POD_RARE double pod_libm_##name(double a)                                                      \
    {                                                                                              \
        return name(a);                                                                            \
    }
#define POD_SHARE_BINARY(function, name)                                                           \
    POD_RARE double pod_libm_##name(double a, double b)                                            \
    {                                                                                              \
        return name(a, b);                                                                         \
    }
POD_LIBRARY_UNARY(POD_SHARE_UNARY)
POD_LIBRARY_BINARY(POD_SHARE_BINARY)

/* Flushes a subnormal to zero, for arithmetic: a NaN may come out as another NaN. */
POD_INLINE float pod_ftz(float value)
{
#ifdef __CUDA_ARCH__
    asm("mul.rn.ftz.f32 %0, %0, 0f3F800000;" : "+f"(value));
    return value;
#else
    return pod_f32_flush(value);
#endif
}

/* Arithmetic always gives the same NaN. */
POD_INLINE float pod_f32_result(float value)
{
    return pod_f32_from_bits(value != value ? 0x7fc00000 : pod_f32_bits(value));
}

/* Gives (bits & keep) ^ flip. A compiler that saw a sign change would use an instruction for
 * floats, and a GPU's do not keep a NaN's bits. */
POD_INLINE uint32_t pod_change_bits(uint32_t bits, uint32_t keep, uint32_t flip)
{
#ifdef __CUDA_ARCH__
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(bits) : "r"(keep), "r"(flip));
    return bits;
#else
    return (bits & keep) ^ flip;
#endif
}

/* A compiler that saw the NaN could take any other for it, and drop the test. */
POD_INLINE double pod_f64_result(double value)
{
    uint64_t nan = (uint64_t)pod_change_bits(0x7ff80000, ~0U, 0) << 32;
    return pod_f64_from_bits(value != value ? nan : pod_f64_bits(value));
}

/* This is pod_change_bits for the upper half of a double. */
POD_INLINE double pod_change_upper_bits(double value, uint32_t keep, uint32_t flip)
{
    uint64_t bits = pod_f64_bits(value),
             upper = pod_change_bits((uint32_t)(bits >> 32), keep, flip);
    return pod_f64_from_bits(upper << 32 | (uint32_t)bits);
}

POD_INLINE float pod_f16_widen(uint16_t bits)
{
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return pod_decode_small(pod_small_format(16, 10, 15, POD_SPECIALS_IEEE), bits);
#endif
}

POD_INLINE uint16_t pod_f16_round(float value)
{
#ifdef __CUDA_ARCH__
    uint16_t nearest;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(nearest) : "f"(value));
    return value != value ? 0x7e00 : nearest;
#else
    return (uint16_t)pod_encode_small(pod_small_format(16, 10, 15, POD_SPECIALS_IEEE), value);
#endif
}

POD_INLINE uint64_t pod_c64_bits(pod_c64 z)
{
    return (uint64_t)pod_f32_bits(z.im) << 32 | pod_f32_bits(z.re);
}

POD_INLINE pod_c64 pod_c64_from_bits(uint64_t bits)
{
    return {pod_f32_from_bits((uint32_t)bits), pod_f32_from_bits((uint32_t)(bits >> 32))};
}

/* The bits from number `first` on, to the end of their half. */
POD_INLINE uint64_t pod_c128_bits_from(pod_c128 z, uint64_t first)
{
    return pod_f64_bits(first < 64 ? z.re : z.im) >> first % 64;
}

POD_INLINE pod_c128 pod_c64_widen(pod_c64 z, bool flushes)
{
    return pod_make_complex(flushes ? pod_ftz(z.re) : z.re, flushes ? pod_ftz(z.im) : z.im);
}

POD_INLINE pod_c64 pod_c64_round(pod_c128 z, bool flushes)
{
    return {pod_f32_result((float)(flushes ? pod_flush_below_f32(z.re) : z.re)),
            pod_f32_result((float)(flushes ? pod_flush_below_f32(z.im) : z.im))};
}

POD_INLINE pod_c128 pod_c128_result(pod_c128 z)
{
    return {pod_f64_result(z.re), pod_f64_result(z.im)};
}

/* An index too large for int64_t is as far out of bounds as any. */
POD_INLINE int64_t pod_u64_index(uint64_t index)
{
    return (int64_t)(index >> 63 ? ~0UL >> 1 : index);
}

POD_INLINE int64_t pod_clamp_index(int64_t index, int64_t most)
{
    return index < 0 ? 0 : index > most ? most : index;
}

/* Neighbouring elements, which one instruction loads or stores if they are aligned. */
template <typename T, int count>
struct alignas(sizeof(T) * count < 16 ? sizeof(T) * count : 16) pod_vector {
    T at[count];
};

template <int count, typename T> POD_INLINE pod_vector<T, count> pod_load_vector(const T *from)
{
    return *(const pod_vector<T, count> *)from;
}

template <int count, typename T>
POD_INLINE void pod_store_vector(T *to, const pod_vector<T, count> &vector)
{
    *(pod_vector<T, count> *)to = vector;
}

#endif
