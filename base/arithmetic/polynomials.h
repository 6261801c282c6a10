/* The transcendental functions that models use most, for arguments that are f32 values.
 *
 * They work in double to a relative error near 1e-10, so that rounding the result to f32 nearly
 * always gives the nearest one. They have no branch and no table, so loops over them vectorise,
 * and they use only IEEE 754's exact operations, so every host gives the same bits. */
#ifndef POD_BASE_ARITHMETIC_POLYNOMIALS_H
#define POD_BASE_ARITHMETIC_POLYNOMIALS_H

#include "base/arithmetic/libm.h"

/* terms[0] + terms[1] x + ... */
POD_INLINE double pod_horner(double x, const double *terms, int count)
{
    double sum = terms[count - 1];
    POD_UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = sum * x + terms[i];
    return sum;
}

/* e^x - minus, as 2^k e^r with |r| <= ln(2)/2 and Taylor's series for e^r - 1. */
POD_INLINE double pod_exp_minus(double x, double minus)
{
    static const double terms[] = {1,        1. / 2,    1. / 6,     1. / 24,    1. / 120,
                                   1. / 720, 1. / 5040, 1. / 40320, 1. / 362880};
    const double rounder = 0x1.8p52 + 1023; /* leaves the biased k in the lowest bits of a sum */
    x = x < -200 ? -200 : x;
    x = x > 200 ? 200 : x;
    pod_f64 k = {x * (1 / POD_LN_2) + rounder}, scale = {pod_f64_from_bits(k.bits << 52)};
    double r = x - (k.value - rounder) * POD_LN_2;
    return scale.value * (r * pod_horner(r, terms, POD_LENGTH(terms))) + (scale.value - minus);
}

POD_INLINE double pod_fast_exp(double x)
{
    return pod_exp_minus(x, 0);
}

POD_INLINE double pod_fast_expm1(double x)
{
    return copysign(pod_exp_minus(x, 1), x);
}

POD_INLINE double pod_fast_tanh(double x)
{
    double grown = pod_exp_minus(2 * fabs(x), 1);
    return copysign(grown / (grown + 2), x);
}

/* With x = 2^k m and m near 1, log m = 2 atanh((m - 1) / (m + 1)). */
POD_INLINE double pod_fast_log(double x)
{
    static const double terms[] = {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11};
    const pod_f64 one = {1}, root_half = {0.7071067811865476}, unit_ulp = {0x1p52};
    pod_f64 m = {x};
    uint64_t biased_k = (m.bits + one.bits - root_half.bits) >> 52;
    m.bits += one.bits - (biased_k << 52);
    double k = pod_f64_from_bits(unit_ulp.bits | biased_k) - (0x1p52 + 1023);
    double s = (m.value - 1) / (m.value + 1);
    double result = k * POD_LN_2 + s * pod_horner(s * s, terms, POD_LENGTH(terms));
    result = x < INFINITY ? result : x;
    result = x == 0 ? -INFINITY : result;
    return x < 0 ? NAN : result;
}

POD_INLINE double pod_fast_log1p(double x)
{
    double result = pod_fast_log(1 + x); /* the sum is exact unless x is tiny */
    return fabs(x) < 0x1p-28 ? x : result;
}

POD_INLINE double pod_fast_erfc(double x)
{
    /* Interpolates erfc(x) exp(x^2) / t at the Chebyshev points of t = 3 / (3 + x), x <= 10.5. */
    static const double terms[] = {0.3580023023616,   0.588929635521,   0.7869711443737,
                                   0.8279126544481,   0.6374812120378,  0.2861611379999,
                                   -0.02586142807621, -0.1295814210546, -0.04668846877089,
                                   0.04892386071773,  0.03342812753992, -0.02761103163178};
    double t = 3 / (3 + fabs(x));
    double tail = pod_fast_exp(-x * x) * t * pod_horner(t - 0.5, terms, POD_LENGTH(terms));
    return x < 0 ? 2 - tail : tail;
}

POD_INLINE double pod_fast_erf(double x)
{
    static const double taylor[] = {1, -1. / 3, 1. / 10, -1. / 42, 1. / 216, -1. / 1320};
    double near = POD_TWO_OVER_ROOT_PI * x * pod_horner(x * x, taylor, POD_LENGTH(taylor));
    double far = copysign(1 - pod_fast_erfc(fabs(x)), x);
    return fabs(x) < 0.25 ? near : far;
}

POD_INLINE double pod_fast_erf_inv(double x)
{
    /* Interpolates erfinv(x) / x at the Chebyshev points of s = sqrt(4 - log(1 - x^2)) <= 4.47. */
    static const double terms[] = {2.079812761076,      1.282214973817,     -0.04782675205449,
                                   -0.05896029117468,   0.07519045629314,   -0.03348973910036,
                                   -0.01061289399996,   0.0221717889453,    -0.008579514331598,
                                   -0.005147819537312,  0.006772136188696,  -0.001334915638473,
                                   -0.00223843753952,   0.001590787437798,  0.0001351560649008,
                                   -0.0005647307320062, 0.0001719509363349, 6.106607699275e-05,
                                   -4.755801549762e-05, 8.979361977539e-06, -2.800209362279e-07};
    double s = sqrt(4 - pod_fast_log(1 - x * x));
    double ratio = pod_horner(s - 3, terms, POD_LENGTH(terms));
    return x * (fabs(x) == 1 ? INFINITY : ratio);
}

#endif
