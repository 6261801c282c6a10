#include "base/convert.h"

#include "base/arithmetic/real.h"
#include "base/arithmetic/round_to_odd.h"
#include "base/arithmetic/small_float.h"
#include "base/simd.h"
#include "base/sub_byte.h"
#include "base/units.h"

#include <float.h>
#include <math.h>

enum { BATCH = 1024 };

static bool is_small_float(pod_dtype dtype)
{
    return pod_dtypes[dtype].kind == POD_KIND_FLOAT && pod_dtypes[dtype].bytes <= 2 &&
           dtype != POD_BF16;
}

POD_INLINE pod_small_float small_float_of(pod_dtype dtype)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    return pod_small_format(info->bits, info->fraction_bits, info->exponent_bias, info->specials);
}

static float decode_byte(pod_dtype dtype, uint8_t code)
{
    return dtype == POD_F8E8M0FNU ? pod_decode_e8m0(code)
                                  : pod_decode_small(small_float_of(dtype), code);
}

static uint8_t encode_byte(pod_dtype dtype, float value)
{
    return (uint8_t)(dtype == POD_F8E8M0FNU ? pod_encode_e8m0(value)
                                            : pod_encode_small(small_float_of(dtype), value));
}

int64_t pod_load_integer(pod_dtype dtype, const void *array, int64_t index)
{
    bool is_signed = pod_dtypes[dtype].kind == POD_KIND_SIGNED;
    switch (pod_dtypes[dtype].bytes) {
    case 1:
        return pod_extend_byte(((const uint8_t *)array)[index], pod_dtypes[dtype].bits, is_signed);
    case 2:
        return is_signed ? ((const int16_t *)array)[index] : ((const uint16_t *)array)[index];
    case 4:
        return is_signed ? (int64_t)((const int32_t *)array)[index]
                         : ((const uint32_t *)array)[index];
    default:
        return ((const int64_t *)array)[index];
    }
}

void pod_store_integer(pod_dtype dtype, void *array, int64_t index, int64_t value)
{
    switch (pod_dtypes[dtype].bytes) {
    case 1:
        ((uint8_t *)array)[index] =
            dtype == POD_BOOL ? value != 0 : (uint8_t)value & pod_byte_mask(dtype);
        break;
    case 2:
        ((uint16_t *)array)[index] = (uint16_t)value;
        break;
    case 4:
        ((uint32_t *)array)[index] = (uint32_t)value;
        break;
    default:
        ((int64_t *)array)[index] = value;
    }
}

double pod_load_real(pod_dtype dtype, const void *array, int64_t index)
{
    switch (dtype) {
    case POD_F32:
        return ((const float *)array)[index];
    case POD_F64:
        return ((const double *)array)[index];
    case POD_C64:
        return ((const float *)array)[2 * index];
    case POD_C128:
        return ((const double *)array)[2 * index];
    case POD_BF16:
        return pod_bf16_widen(((const uint16_t *)array)[index]);
    case POD_F16:
        return pod_decode_small(small_float_of(dtype), ((const uint16_t *)array)[index]);
    case POD_U64:
        return (double)((const uint64_t *)array)[index];
    default:
        return pod_dtype_is_integer(dtype) ? (double)pod_load_integer(dtype, array, index)
                                           : decode_byte(dtype, ((const uint8_t *)array)[index]);
    }
}

static int64_t saturate(pod_dtype dtype, double value)
{
    bool is_signed = pod_dtypes[dtype].kind == POD_KIND_SIGNED;
    return dtype == POD_BOOL ? value != 0 : pod_saturate(value, pod_dtypes[dtype].bits, is_signed);
}

void pod_store_real(pod_dtype dtype, void *array, int64_t index, double value)
{
    if (isnan(value))
        value = NAN;
    if (dtype == POD_F32) {
        ((float *)array)[index] = (float)value;
    } else if (dtype == POD_F64) {
        ((double *)array)[index] = value;
    } else if (pod_dtypes[dtype].kind == POD_KIND_COMPLEX) {
        pod_dtype half = pod_part_dtype(dtype);
        pod_store_real(half, array, 2 * index, value);
        pod_store_real(half, array, 2 * index + 1, 0);
    } else if (pod_dtype_is_integer(dtype)) {
        pod_store_integer(dtype, array, index, saturate(dtype, value));
    } else if (dtype == POD_BF16) {
        ((uint16_t *)array)[index] = pod_bf16_round(pod_narrow_to_odd(value));
    } else if (dtype == POD_F16) {
        ((uint16_t *)array)[index] =
            (uint16_t)pod_encode_small(small_float_of(dtype), pod_narrow_to_odd(value));
    } else {
        ((uint8_t *)array)[index] = encode_byte(dtype, pod_narrow_to_odd(value));
    }
}

/* A loop with this in it vectorises, and one that chooses to call pod_f32_flush does not. */
POD_INLINE float flushed_if(bool flushes, float value)
{
    uint32_t bits = pod_f32_bits(value), kept = ~(0x7fffffU * flushes);
    return pod_f32_from_bits(bits & 0x7f800000 ? bits : bits & kept);
}

POD_CLONED static void round_to_bf16(uint16_t *to, const float *from, int64_t count, bool flushes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = pod_bf16_round(flushed_if(flushes, from[i]));
}

POD_CLONED static void widen_bf16(float *to, const uint16_t *from, int64_t count, bool flushes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = flushed_if(flushes, pod_bf16_widen(from[i]));
}

/* NOLINTBEGIN(bugprone-branch-clone): it takes any two OpenMP loops for the same */

POD_CLONED static void round_to_small(pod_dtype dtype, void *to, const float *from, int64_t count)
{
    pod_small_float format = small_float_of(dtype);
    if (dtype == POD_F16) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            ((uint16_t *)to)[i] = (uint16_t)pod_encode_small(format, from[i]);
    } else if (dtype == POD_F8E8M0FNU) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)pod_encode_e8m0(from[i]);
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = (uint8_t)pod_encode_small(format, from[i]);
    }
}

POD_CLONED static void widen_small(float *to, pod_dtype dtype, const void *from, int64_t count)
{
    pod_small_float format = small_float_of(dtype);
    if (dtype == POD_F16) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = pod_decode_small(format, ((const uint16_t *)from)[i]);
    } else if (dtype == POD_F8E8M0FNU) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = pod_decode_e8m0(((const uint8_t *)from)[i]);
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] = pod_decode_small(format, ((const uint8_t *)from)[i]);
    }
}

/* NOLINTEND(bugprone-branch-clone) */

POD_CLONED static void convert_byte_integers(pod_dtype to_dtype, uint8_t *to, pod_dtype from_dtype,
                                             const uint8_t *from, int64_t count)
{
    int bits = pod_dtypes[from_dtype].bits, mask = pod_byte_mask(to_dtype);
    bool is_signed = pod_dtypes[from_dtype].kind == POD_KIND_SIGNED;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = (uint8_t)(pod_extend_byte(from[i], bits, is_signed) & mask);
}

static bool is_byte_integer(pod_dtype dtype)
{
    return pod_dtype_is_integer(dtype) && pod_dtypes[dtype].bytes == 1 && dtype != POD_BOOL;
}

/* From a type that f32 holds exactly. */
static void convert_through_f32(pod_dtype to_dtype, char *to, pod_dtype from_dtype,
                                const char *from, int64_t count, pod_numerics numerics)
{
    float exact[BATCH];
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t length = pod_min(BATCH, count - done);
        pod_convert(POD_F32, exact, from_dtype, from + done * pod_dtypes[from_dtype].bytes, length,
                    POD_NUMERICS_IEEE);
        pod_convert(to_dtype, to + done * pod_dtypes[to_dtype].bytes, POD_F32, exact, length,
                    numerics);
    }
}

POD_CLONED static void round_f64_to_bf16(uint16_t *to, const double *from, int64_t count,
                                         bool flushes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = pod_bf16_round(flushed_if(flushes, pod_narrow_to_odd(from[i])));
}

POD_CLONED static void round_f64_to_f32(float *to, const double *from, int64_t count, bool flushes)
{
    double least = flushes ? FLT_MIN : 0;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        float rounded = (float)(fabs(from[i]) < least ? copysign(0, from[i]) : from[i]);
        to[i] = isnan(rounded) ? NAN : rounded;
    }
}

void pod_convert(pod_dtype to_dtype, void *to, pod_dtype from_dtype, const void *from,
                 int64_t count, pod_numerics numerics)
{
    bool flushes = numerics == POD_NUMERICS_TPU && (to_dtype == POD_BF16 || to_dtype == POD_F32);
    if (to_dtype == from_dtype) {
        memcpy(to, from, (size_t)count * pod_dtypes[to_dtype].bytes);
        pod_clear_unused_bits(to_dtype, to, count);
    } else if (to_dtype == POD_BF16 && from_dtype == POD_F32) {
        round_to_bf16(to, from, count, flushes);
    } else if (to_dtype == POD_F32 && from_dtype == POD_BF16) {
        widen_bf16(to, from, count, flushes);
    } else if (to_dtype == POD_BF16 && from_dtype == POD_F64) {
        round_f64_to_bf16(to, from, count, flushes);
    } else if (to_dtype == POD_F32 && from_dtype == POD_F64) {
        round_f64_to_f32(to, from, count, flushes);
    } else if (is_small_float(to_dtype) && from_dtype == POD_F32) {
        round_to_small(to_dtype, to, from, count);
    } else if (to_dtype == POD_F32 && is_small_float(from_dtype)) {
        widen_small(to, from_dtype, from, count);
    } else if (is_small_float(from_dtype) || (is_small_float(to_dtype) && from_dtype == POD_BF16)) {
        convert_through_f32(to_dtype, to, from_dtype, from, count, numerics);
    } else if (pod_part_dtype(to_dtype) != to_dtype && pod_part_dtype(from_dtype) != from_dtype) {
        pod_convert(pod_part_dtype(to_dtype), to, pod_part_dtype(from_dtype), from, 2 * count,
                    numerics);
    } else if (is_byte_integer(to_dtype) && is_byte_integer(from_dtype)) {
        convert_byte_integers(to_dtype, to, from_dtype, from, count);
    } else if (pod_dtype_is_integer(to_dtype) && pod_dtype_is_integer(from_dtype)) {
        for (int64_t i = 0; i < count; i++)
            pod_store_integer(to_dtype, to, i, pod_load_integer(from_dtype, from, i));
    } else {
        bool rounds_twice = (from_dtype == POD_I64 || from_dtype == POD_U64) &&
                            to_dtype != POD_F64 && to_dtype != POD_C128;
        for (int64_t i = 0; i < count; i++) {
            double value = rounds_twice
                               ? pod_long_to_odd(((const uint64_t *)from)[i], from_dtype == POD_I64)
                               : pod_load_real(from_dtype, from, i);
            pod_store_real(to_dtype, to, i, flushes ? pod_flush_below_f32(value) : value);
        }
    }
}
