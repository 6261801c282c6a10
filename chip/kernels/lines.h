/* The loops of pod_line_ops in plain C, for the compiler to vectorise once per instruction set.
 * The conversions give what pod_convert does, many times faster. The file that includes this first
 * defines TARGET, its function attribute. */
#ifndef POD_CHIP_KERNELS_LINES_H
#define POD_CHIP_KERNELS_LINES_H

#include "base/units.h"
#include "chip/kernels/kernel.h"

#include <math.h>

/* NOLINTBEGIN(bugprone-branch-clone): it takes any two OpenMP loops for the same */

#define LINE_INLINE static inline __attribute__((always_inline)) TARGET

/* A choice without a branch, which compilers vectorise even next to float arithmetic. */
LINE_INLINE uint32_t pick(bool condition, uint32_t if_true, uint32_t if_false)
{
    uint32_t mask = -(uint32_t)condition;
    return (if_true & mask) | (if_false & ~mask);
}

/* How f16 or an 8-bit float, all of whose values are normal in f32, lines up with an f32. */
typedef struct small_float {
    int sign, least_normal, infinity, nan; /* codes; with no infinity, that is the NaN */
    int shift, rebias;                     /* from a normal code to the bits of an f32 */
    float subnormal_step;
} small_float;

LINE_INLINE small_float small_float_of(pod_dtype dtype)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    int sign = 1 << (8 * info->bytes - 1), unit = 1 << info->fraction_bits;
    int rebias = (127 - info->exponent_bias) << 23;
    bool is_ieee = info->specials == POD_SPECIALS_IEEE;
    int infinity = is_ieee ? sign - unit : sign - (info->specials == POD_SPECIALS_FN);
    return (small_float){
        .sign = sign,
        .least_normal = unit,
        .infinity = infinity,
        .nan = is_ieee ? infinity + unit / 2 : infinity,
        .shift = 23 - info->fraction_bits,
        .rebias = rebias,
        .subnormal_step = pod_f32_from_bits(rebias + (1 << 23)) / (float)unit,
    };
}

LINE_INLINE float decode_small(small_float format, int code)
{
    int size = code & (format.sign - 1);
    uint32_t bits =
        pick(size < format.least_normal, pod_f32_bits((float)size * format.subnormal_step),
             (size << format.shift) + format.rebias);
    bits = pick(size == format.infinity, pod_f32_bits(INFINITY), bits);
    bool is_nan = (size > format.infinity) | (size == format.nan) | (code == format.nan);
    return pod_f32_from_bits(
        pick(is_nan, pod_f32_bits(NAN), bits | pick(code > size, 1U << 31, 0)));
}

LINE_INLINE uint32_t encode_small(small_float format, float value)
{
    uint32_t size = pod_f32_bits(value) & 0x7fffffff;
    uint32_t half = (1U << (format.shift - 1)) - 1 + (size >> format.shift & 1);
    /* Added to a number whose last bit is one step, a subnormal is rounded by the host. */
    float anchor = format.subnormal_step * 0x1p23F;
    int code = (int)pick(size < format.rebias + (1U << 23),
                         pod_f32_bits(pod_f32_from_bits(size) + anchor) - pod_f32_bits(anchor),
                         (size - format.rebias + half) >> format.shift);
    code = (int)pick(size > 0x7f800000, format.nan,
                     pick(code > format.infinity, format.infinity, code));
    bool has_no_sign = (code == format.nan) | ((code == 0) & (format.nan == format.sign));
    return code | pick(has_no_sign | (size == pod_f32_bits(value)), 0, format.sign);
}

static TARGET void widen(float *to, pod_dtype dtype, const void *from, int count)
{
    small_float format = small_float_of(dtype);
    if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            to[i] = pod_bf16_widen(((const uint16_t *)from)[i]);
    } else if (dtype == POD_F16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            to[i] = decode_small(format, ((const uint16_t *)from)[i]);
    } else {
#pragma omp simd
        for (int i = 0; i < count; i++)
            to[i] = decode_small(format, ((const uint8_t *)from)[i]);
    }
}

/* What is left of a number when its leading bf16 is taken away, if `takes`. */
LINE_INLINE float rest_of(float value, bool takes)
{
    return pod_f32_flush(value - pod_f32_from_bits(pick(takes, pod_f32_bits(value) & ~0xffffU, 0)));
}

LINE_INLINE uint16_t part_of(float whole, pod_part part)
{
    if (part.count == 1)
        return pod_bf16_round(pod_f32_flush(whole));
    float rest = rest_of(rest_of(pod_f32_flush(whole), part.index > 0), part.index > 1);
    uint32_t rounded = pod_bf16_round(rest);
    uint32_t finite = pick(part.index + 1 == part.count, rounded, pod_f32_bits(rest) >> 16);
    bool is_finite = (pod_f32_bits(whole) & 0x7f800000) != 0x7f800000;
    return (uint16_t)pick(is_finite, finite, pick(part.is_finite_only, 0, rounded));
}

LINE_INLINE void store_parts(pod_dtype dtype, void *to, const float *from, int count, pod_part part)
{
    if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = part_of(from[i], part);
    } else {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((float *)to)[i] = pod_bf16_widen(part_of(from[i], part));
    }
}

static TARGET void split(pod_dtype dtype, void *to, const float *from, int count, pod_part part)
{
    if (part.count == 1)
        store_parts(dtype, to, from, count, (pod_part){.count = 1});
    else
        store_parts(dtype, to, from, count, part);
}

static TARGET void recode(pod_dtype packed, void *to, pod_dtype dtype, const void *from, int count)
{
    const uint8_t *bytes = from;
    if (packed == POD_I8) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint8_t *)to)[i] = bytes[i] ^ 0x80;
    } else {
        uint8_t sign = dtype == POD_I8 ? 0x80 : 0;
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((int16_t *)to)[i] = (int16_t)((bytes[i] ^ sign) - sign);
    }
}

static TARGET void interleave(pod_word *to, int width, int64_t panel_stride,
                              const void *const *lines, int line_count, int count)
{
    for (int64_t first = 0; first < count; first += width, to += panel_stride) {
        int64_t words = pod_min(width, count - first);
        if (line_count == 1) {
            const pod_word *a = (const pod_word *)lines[0] + first;
#pragma omp simd
            for (int64_t i = 0; i < words; i++)
                to[i] = a[i];
        } else if (line_count == 2) {
            const uint16_t *a = lines[0], *b = lines[1];
            uint16_t *halves = (uint16_t *)to;
#pragma omp simd
            for (int64_t i = 0; i < words; i++) {
                halves[2 * i] = a[first + i];
                halves[2 * i + 1] = b[first + i];
            }
        } else {
            const uint8_t *a = lines[0], *b = lines[1], *c = lines[2], *d = lines[3];
            uint8_t *bytes = (uint8_t *)to;
#pragma omp simd
            for (int64_t i = 0; i < words; i++) {
                bytes[4 * i] = a[first + i];
                bytes[4 * i + 1] = b[first + i];
                bytes[4 * i + 2] = c[first + i];
                bytes[4 * i + 3] = d[first + i];
            }
        }
    }
}

LINE_INLINE void finish_floats(pod_dtype dtype, void *to, const float *sums, int count)
{
    if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = pod_bf16_round(sums[i]);
    } else if (dtype == POD_F16) {
        small_float format = small_float_of(dtype);
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = (uint16_t)encode_small(format, sums[i]);
    } else if (pod_dtypes[dtype].kind == POD_KIND_FLOAT && pod_dtypes[dtype].bytes == 1) {
        small_float format = small_float_of(dtype);
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)encode_small(format, sums[i]);
    } else {
        pod_convert(dtype, to, POD_F32, sums, count, POD_NUMERICS_IEEE);
    }
}

/* The bits that an f32 would drop become one sticky bit, so that it is rounded only once. */
LINE_INLINE uint16_t bf16_of_integer(int32_t sum)
{
    bool is_exact = (uint32_t)sum + (1U << 24) < 1U << 25;
    uint32_t sticky = ((uint32_t)sum | (((uint32_t)sum & 0xff) + 0xff)) & ~0xffU;
    return pod_bf16_round((float)(int32_t)pick(is_exact, sum, sticky));
}

LINE_INLINE void finish_integers(pod_dtype dtype, void *to, const int32_t *sums, int count)
{
    if (dtype == POD_I8 || dtype == POD_U8) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)sums[i];
    } else if (dtype == POD_F32) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((float *)to)[i] = (float)sums[i];
    } else if (dtype == POD_BF16) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            ((uint16_t *)to)[i] = bf16_of_integer(sums[i]);
    } else {
        pod_convert(dtype, to, POD_I32, sums, count, POD_NUMERICS_IEEE);
    }
}

static TARGET void finish(pod_dtype dtype, void *to, pod_dtype sum_dtype, const void *sums,
                          int count)
{
    if (sum_dtype == POD_F32)
        finish_floats(dtype, to, sums, count);
    else
        finish_integers(dtype, to, sums, count);
}

/* NOLINTEND(bugprone-branch-clone) */

#endif
