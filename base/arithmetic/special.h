/* CHLO's special functions, where the C library has none. Section numbers are those of NIST's
 * Digital Library of Mathematical Functions. */
#ifndef POD_BASE_ARITHMETIC_SPECIAL_H
#define POD_BASE_ARITHMETIC_SPECIAL_H

#include "base/arithmetic/libm.h"

enum { POD_ASYMPTOTIC_FROM = 16, POD_BERNOULLI_COUNT = 9 };

/* B(2k). These few are enough for full precision from POD_ASYMPTOTIC_FROM on. */
POD_INLINE double pod_bernoulli(int k)
{
    static const double numbers[POD_BERNOULLI_COUNT] = {1. / 6,   -1. / 30,     1. / 42,
                                                        -1. / 30, 5. / 66,      -691. / 2730,
                                                        7. / 6,   -3617. / 510, 43867. / 798};
    return numbers[k - 1];
}

POD_INLINE bool pod_is_whole(double x)
{
    return x == floor(x);
}

/* In C, lgamma sets a global variable. Its twin needs _DEFAULT_SOURCE. */
POD_RARE double pod_lgamma(double x)
{
#ifdef __cplusplus
    return lgamma(x);
#else
    int sign;
    return lgamma_r(x, &sign);
#endif
}

/* Recurrence (5.5.2) and the asymptotic series (5.11.2). */
POD_RARE double pod_positive_digamma(double x)
{
    double sum = 0, power = 1;
    while (x < POD_ASYMPTOTIC_FROM)
        sum += 1 / x++;
    for (int k = 1; k <= POD_BERNOULLI_COUNT; k++) {
        power /= x * x;
        sum += pod_bernoulli(k) / (2 * k) * power;
    }
    return log(x) - 0.5 / x - sum;
}

/* Reflection (5.5.4). */
POD_RARE double pod_digamma(double x)
{
    if (x <= 0)
        return pod_is_whole(x) ? NAN
                               : pod_positive_digamma(1 - x) - POD_PI / tan(POD_PI * (x - rint(x)));
    return pod_positive_digamma(x);
}

/* The first terms, then the Euler-Maclaurin formula (2.10.1) for the rest. */
POD_RARE double pod_positive_zeta(double s, double q)
{
    double sum = 0, rest = q + POD_ASYMPTOTIC_FROM, term = pow(rest, -s);
    for (int k = POD_ASYMPTOTIC_FROM - 1; k >= 0; k--)
        sum += pow(q + k, -s);
    sum += pow(rest, 1 - s) / (s - 1) + term / 2;
    term /= rest * 2;
    for (int k = 1; k <= POD_BERNOULLI_COUNT && term != 0; k++) {
        term *= s + 2 * k - 2;
        sum += pod_bernoulli(k) * term;
        term *= (s + 2 * k - 1) / (rest * rest * (2 * k + 1) * (2 * k + 2));
    }
    return sum;
}

/* Hurwitz's: the sum of (q + k)^-s for k = 0, 1, ... */
POD_RARE double pod_zeta(double s, double q)
{
    if (s <= 1)
        return s == 1 ? INFINITY : NAN;
    if (q <= 0) {
        bool is_even = fmod(s, 2.0) == 0;
        if (!pod_is_whole(s) || pod_is_whole(q))
            return is_even ? INFINITY : NAN;
        double above = q - floor(q), below = ceil(q) - q; /* the terms nearest to zero */
        return pod_positive_zeta(s, above) +
               (is_even ? 1 : -1) * (pod_positive_zeta(s, below) - pod_positive_zeta(s, 1 - q));
    }
    return pod_positive_zeta(s, q);
}

/* 25.11.12 */
POD_RARE double pod_polygamma(double order, double x)
{
    if (order < 0 || !pod_is_whole(order))
        return NAN;
    if (order == 0)
        return pod_digamma(x);
    return (fmod(order, 2.0) == 0 ? -1 : 1) * tgamma(order + 1) * pod_zeta(order + 1, x);
}

/* Halley's iteration from Winitzki's estimate (2008), which is within 0.4%. */
POD_RARE double pod_erf_inv(double x)
{
    const double a = 0.147, size = fabs(x);
    if (!(size < 1))
        return size == 1 ? x * INFINITY : NAN;
    double w = log1p(-size * size), middle = 2 / (POD_PI * a) + w / 2;
    double y =
        size < 0.01 ? size / POD_TWO_OVER_ROOT_PI : sqrt(sqrt(middle * middle - w / a) - middle);
    for (int step = 0; step < 4; step++) {
        double excess = size < 0.5 ? erf(y) - size : (1 - size) - erfc(y);
        y -= excess / (POD_TWO_OVER_ROOT_PI * exp(-y * y) + y * excess);
    }
    return copysign(y, x);
}

/* I1(x) exp(-|x|), by the power series (10.25.2), or for a large argument the asymptotic one
 * (10.40.1). */
POD_RARE double pod_bessel_i1e(double x)
{
    const double size = fabs(x);
    bool is_small = size < 20;
    double sum = 1, term = 1;
    for (int k = 1; k <= 40 && fabs(term) > 0x1p-56 * sum; k++) {
        term *= is_small ? x * x / (4 * k * (k + 1)) : ((2 * k - 3) * (2 * k + 1)) / (8 * k * size);
        sum += term;
    }
    return copysign(is_small ? sum * size / 2 * exp(-size) : sum / sqrt(2 * POD_PI) / sqrt(size),
                    x);
}

#endif
