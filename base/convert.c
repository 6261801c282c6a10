#include "base/convert.h"

#include <float.h>
#include <math.h>

/* The codes that matter in a float format of 8 or 16 bits. */
typedef struct narrow_format {
    int fraction_bits, least_exponent;
    unsigned sign, largest, nan, overflow;
} narrow_format;

static narrow_format narrow_format_of(pod_dtype dtype)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    unsigned sign = 1U << (8 * info->bytes - 1), unit = 1U << info->fraction_bits;
    narrow_format format = {
        info->fraction_bits, 1 - info->exponent_bias, sign, sign - 1, sign, sign};
    if (info->specials == POD_SPECIALS_IEEE) {
        format.overflow = sign - unit;
        format.largest = format.overflow - 1;
        format.nan = format.overflow + unit / 2;
    } else if (info->specials == POD_SPECIALS_FN) {
        format.largest = sign - 2;
        format.nan = format.overflow = sign - 1;
    }
    return format;
}

static double decode_narrow(pod_dtype dtype, unsigned code)
{
    narrow_format format = narrow_format_of(dtype);
    unsigned magnitude = code & (format.sign - 1), unit = 1U << format.fraction_bits;
    double sign = code & format.sign ? -1 : 1;
    if (code == format.nan || magnitude > format.largest)
        return magnitude == format.overflow && format.overflow != format.nan ? sign * INFINITY
                                                                             : NAN;
    int binade = magnitude < unit ? 0 : (int)(magnitude >> format.fraction_bits) - 1;
    return sign * ldexp(magnitude - (unsigned)binade * unit,
                        format.least_exponent + binade - format.fraction_bits);
}

static unsigned encode_narrow(pod_dtype dtype, double value)
{
    narrow_format format = narrow_format_of(dtype);
    if (isnan(value))
        return format.nan;
    double size = fmin(fabs(value), 0x1p200);
    int exponent =
        size == 0 || ilogb(size) < format.least_exponent ? format.least_exponent : ilogb(size);
    /* Codes count up through the binades, so a fraction that rounds up carries by itself. */
    unsigned code = (unsigned)rint(ldexp(size, format.fraction_bits - exponent)) +
                    ((unsigned)(exponent - format.least_exponent) << format.fraction_bits);
    if (code > format.largest)
        code = format.overflow;
    if (code == format.nan || (code == 0 && format.nan == format.sign))
        return code;
    return signbit(value) ? code | format.sign : code;
}

int64_t pod_load_integer(pod_dtype dtype, const void *array, int64_t index)
{
    bool is_signed = pod_dtypes[dtype].kind == POD_KIND_SIGNED;
    switch (pod_dtypes[dtype].bytes) {
    case 1:
        return is_signed ? (int64_t)((const int8_t *)array)[index]
                         : ((const uint8_t *)array)[index];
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
        ((uint8_t *)array)[index] = dtype == POD_BOOL ? value != 0 : (uint8_t)value;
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
        return decode_narrow(dtype, ((const uint16_t *)array)[index]);
    case POD_U64:
        return (double)((const uint64_t *)array)[index];
    default:
        return pod_dtype_is_integer(dtype) ? (double)pod_load_integer(dtype, array, index)
                                           : decode_narrow(dtype, ((const uint8_t *)array)[index]);
    }
}

static int64_t saturate(pod_dtype dtype, double value)
{
    if (dtype == POD_BOOL)
        return value != 0;
    if (isnan(value))
        return 0;
    bool is_signed = pod_dtypes[dtype].kind == POD_KIND_SIGNED;
    int value_bits = 8 * pod_dtypes[dtype].bytes - is_signed;
    double limit = ldexp(1, value_bits);
    if (value >= limit)
        return (int64_t)(UINT64_MAX >> (64 - value_bits));
    return is_signed ? (int64_t)fmax(value, -limit) : (int64_t)(uint64_t)fmax(value, 0);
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
        pod_dtype half = dtype == POD_C64 ? POD_F32 : POD_F64;
        pod_store_real(half, array, 2 * index, value);
        pod_store_real(half, array, 2 * index + 1, 0);
    } else if (pod_dtype_is_integer(dtype)) {
        pod_store_integer(dtype, array, index, saturate(dtype, value));
    } else if (pod_dtypes[dtype].bytes == 2) {
        ((uint16_t *)array)[index] = (uint16_t)encode_narrow(dtype, value);
    } else {
        ((uint8_t *)array)[index] = (uint8_t)encode_narrow(dtype, value);
    }
}

static void round_to_bf16(uint16_t *to, const float *from, int64_t count, bool flushes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = pod_bf16_round(flushes ? pod_f32_flush(from[i]) : from[i]);
}

static void widen_bf16(float *to, const uint16_t *from, int64_t count, bool flushes)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = flushes ? pod_f32_flush(pod_bf16_widen(from[i])) : pod_bf16_widen(from[i]);
}

/* Rounding twice to nearest can land on a false tie. A first rounding to odd cannot. */
static float round_to_odd(double value)
{
    float nearest = (float)value;
    uint32_t towards_zero = pod_f32_bits(nearest) - (fabsf(nearest) > fabs(value));
    return pod_f32_from_bits(towards_zero | (nearest != value));
}

static void round_f64_to_bf16(uint16_t *to, const double *from, int64_t count, bool flushes)
{
    for (int64_t i = 0; i < count; i++) {
        float odd = round_to_odd(from[i]);
        to[i] = pod_bf16_round(flushes ? pod_f32_flush(odd) : odd);
    }
}

/* Likewise for an integer too long for a double, on its way to a narrower float. */
static double load_long_integer(pod_dtype dtype, const void *array, int64_t index)
{
    uint64_t bits = ((const uint64_t *)array)[index], dropped = (1U << 11) - 1;
    if (fabs(pod_load_real(dtype, array, index)) > 0x1p53 && (bits & dropped))
        bits = (bits & ~dropped) | (dropped + 1);
    return pod_load_real(dtype, &bits, 0);
}

void pod_convert(pod_dtype to_dtype, void *to, pod_dtype from_dtype, const void *from,
                 int64_t count, pod_numerics numerics)
{
    bool flushes = numerics == POD_NUMERICS_TPU && (to_dtype == POD_BF16 || to_dtype == POD_F32);
    if (to_dtype == from_dtype) {
        memcpy(to, from, (size_t)count * pod_dtypes[to_dtype].bytes);
    } else if (to_dtype == POD_BF16 && from_dtype == POD_F32) {
        round_to_bf16(to, from, count, flushes);
    } else if (to_dtype == POD_F32 && from_dtype == POD_BF16) {
        widen_bf16(to, from, count, flushes);
    } else if (to_dtype == POD_BF16 && from_dtype == POD_F64) {
        round_f64_to_bf16(to, from, count, flushes);
    } else if (to_dtype >= POD_C64 && from_dtype >= POD_C64) {
        pod_convert(to_dtype == POD_C64 ? POD_F32 : POD_F64, to,
                    from_dtype == POD_C64 ? POD_F32 : POD_F64, from, 2 * count, numerics);
    } else if (pod_dtype_is_integer(to_dtype) && pod_dtype_is_integer(from_dtype)) {
        for (int64_t i = 0; i < count; i++)
            pod_store_integer(to_dtype, to, i, pod_load_integer(from_dtype, from, i));
    } else {
        bool rounds_twice = (from_dtype == POD_I64 || from_dtype == POD_U64) &&
                            to_dtype != POD_F64 && to_dtype != POD_C128;
        for (int64_t i = 0; i < count; i++) {
            double value = (rounds_twice ? load_long_integer : pod_load_real)(from_dtype, from, i);
            pod_store_real(to_dtype, to, i,
                           flushes && fabs(value) < FLT_MIN ? copysign(0, value) : value);
        }
    }
}
