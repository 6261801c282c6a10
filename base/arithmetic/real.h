/* Functions of real numbers that the C library lacks, or has otherwise than XLA. */
#ifndef POD_BASE_ARITHMETIC_REAL_H
#define POD_BASE_ARITHMETIC_REAL_H

#include "base/arithmetic/libm.h"

/* Of equal numbers, only zeros differ: the pod_f32_maximum has a sign if both do. */
POD_INLINE float pod_f32_maximum(float a, float b)
{
    float tie = a == b ? pod_f32_from_bits(pod_f32_bits(a) & pod_f32_bits(b)) : NAN;
    float larger = b > a ? b : tie;
    return a > b ? a : larger;
}

POD_INLINE double pod_f64_maximum(double a, double b)
{
    return isnan(a) || a > b || (a == b && signbit(b)) ? a : b;
}

/* What would be subnormal in f32 becomes the zero of its sign. */
POD_INLINE double pod_flush_below_f32(double value)
{
    return fabs(value) < 0x1p-126 ? copysign(0.0, value) : value;
}

/* Truncates to an integer of that width, or gives the nearest of them. NaN becomes 0. */
POD_INLINE int64_t pod_saturate(double value, int bits, bool is_signed)
{
    uint64_t most = ~0UL >> (64 - bits + is_signed), half = most / 2 + 1;
    double limit = 2 * (double)half;
    if (isnan(value))
        return 0;
    if (value >= limit)
        return (int64_t)most;
    return is_signed ? (int64_t)fmax(value, -limit) : (int64_t)(uint64_t)fmax(value, 0.0);
}

/* e^x / 2 as XLA takes it for sinh and cosh: exp(x + log(1/2)), whose sum rounds. That costs a few
 * units in the last place, which JAX's own results share. */
POD_RARE double pod_half_exp(double x, bool is_f64)
{
    return exp(is_f64 ? x - POD_LN_2 : (double)((float)x - (float)POD_LN_2));
}

POD_RARE double pod_sinh(double x, bool is_f64)
{
    return fabs(x) < 1 ? sinh(x) : pod_half_exp(x, is_f64) - pod_half_exp(-x, is_f64);
}

POD_RARE double pod_cosh(double x, bool is_f64)
{
    return fabs(x) < 1 ? cosh(x) : pod_half_exp(x, is_f64) + pod_half_exp(-x, is_f64);
}

/* A tie goes to the code whose last bit is 0. With no mantissa, that bit is the exponent's. */
POD_INLINE double pod_round_mantissa(double value, int mantissa_bits, int exponent_bias)
{
    int exponent = ilogb(value) > 1 - exponent_bias ? ilogb(value) : 1 - exponent_bias;
    double units = ldexp(value, mantissa_bits - exponent);
    bool ties_down =
        mantissa_bits == 0 && fabs(units) == 1.5 && (exponent + exponent_bias) % 2 == 0;
    return ldexp(ties_down ? trunc(units) : rint(units), exponent - mantissa_bits);
}

/* The last three arguments describe the format that the value comes from. */
POD_RARE double pod_reduce_precision(double value, int exponent_bits, int mantissa_bits,
                                     int own_exponent_bits, int own_mantissa_bits, int own_bias)
{
    if (isnan(value) && mantissa_bits == 0)
        return INFINITY; /* A format with no mantissa has no code for NaN. */
    if (value == 0 || !isfinite(value))
        return value;
    if (mantissa_bits < own_mantissa_bits)
        value = pod_round_mantissa(value, mantissa_bits, own_bias);
    if (exponent_bits >= own_exponent_bits)
        return value;
    int bias = (1 << (exponent_bits - 1)) - 1;
    return fabs(value) >= ldexp(2.0, bias)   ? copysign((double)INFINITY, value)
           : fabs(value) < ldexp(2.0, -bias) ? copysign(0.0, value)
                                             : value;
}

/* Neighbouring floats have neighbouring codes, which grow with the magnitude. So the result of
 * next_after is the code of `start`, plus `step`. */
typedef struct pod_neighbour {
    double start;
    int step;
} pod_neighbour;

POD_RARE pod_neighbour pod_next_after(double from, double towards, int least_exponent)
{
    double least = ldexp(1.0, least_exponent);
    pod_neighbour next = {from, 0};
    int step = (from < towards) == (from > 0) ? 1 : -1;
    if (isnan(from) || isnan(towards) || from == towards)
        next.start = isnan(from) ? from : towards;
    else if (from == 0)
        next.start = copysign(least, towards);
    else if (from == -least && step < 0) /* Not every type has a code for -0. */
        next.start = -0.0;
    else
        next.step = step;
    return next;
}

#endif
