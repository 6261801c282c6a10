/* Rounding to odd: an inexact result takes whichever neighbour has 1 for its last bit. Rounding it
 * again, to a type at least two bits narrower, gives what one rounding of the exact result would
 * (Boldo and Melquiond, "Emulation of FMA and correctly rounded sums", 2008). */
#ifndef POD_BASE_ARITHMETIC_ROUND_TO_ODD_H
#define POD_BASE_ARITHMETIC_ROUND_TO_ODD_H

#include "base/arithmetic/libm.h"

POD_INLINE double pod_add_to_odd(double a, double b)
{
    pod_f64 sum = {a + b};
    double b_part = sum.value - a;
    double error = (a - (sum.value - b_part)) + (b - b_part); /* NaN if the sum is not finite */
    uint64_t is_inexact = fabs(error) > 0, is_too_large = error * sum.value < 0;
    sum.bits = (sum.bits - is_too_large) | is_inexact;
    return sum.value;
}

POD_INLINE float pod_narrow_to_odd(double exact)
{
    float nearest = (float)exact;
    uint32_t is_too_large = fabs((double)nearest) > fabs(exact);
    uint32_t is_too_small = fabs((double)nearest) < fabs(exact);
    return pod_f32_from_bits((pod_f32_bits(nearest) - is_too_large) | is_too_large | is_too_small);
}

/* An integer of 64 bits as a double, on its way to a narrower float. */
POD_INLINE double pod_long_to_odd(uint64_t bits, bool is_signed)
{
    const uint64_t dropped = (1U << 11) - 1;
    double nearest = is_signed ? (double)(int64_t)bits : (double)bits;
    if (fabs(nearest) > 0x1p53 && (bits & dropped))
        bits = (bits & ~dropped) | (dropped + 1);
    return is_signed ? (double)(int64_t)bits : (double)bits;
}

#endif
