/* Integers of `bits` bits, extended to 64 by their sign. The arithmetic is unsigned, so that
 * overflow is defined. Where StableHLO leaves a result open, it is XLA's. */
#ifndef POD_BASE_ARITHMETIC_INTEGER_H
#define POD_BASE_ARITHMETIC_INTEGER_H

#include "base/arithmetic/portable.h"

POD_INLINE uint64_t pod_low_bits(uint64_t a, int bits)
{
    return a & (~0UL >> (64 - bits));
}

POD_INLINE bool pod_integer_less(uint64_t a, uint64_t b, bool is_signed)
{
    uint64_t bias = (uint64_t)is_signed << 63;
    return (a ^ bias) < (b ^ bias);
}

POD_INLINE uint64_t pod_quotient(uint64_t a, uint64_t b, bool is_signed)
{
    return b == 0       ? ~0UL
           : !is_signed ? a / b
           : b == ~0UL  ? -a
                        : (uint64_t)((int64_t)a / (int64_t)b);
}

POD_INLINE uint64_t pod_remainder(uint64_t a, uint64_t b, bool is_signed)
{
    return b == 0 ? a : !is_signed ? a % b : b == ~0UL ? 0 : (uint64_t)((int64_t)a % (int64_t)b);
}

POD_RARE uint64_t pod_integer_power(uint64_t base, uint64_t exponent, bool is_signed)
{
    if (is_signed && (int64_t)exponent < 0 && base != 1 && base != ~0UL)
        return 0;
    uint64_t product = 1;
    for (; exponent; exponent >>= 1, base *= base)
        product *= exponent & 1 ? base : 1;
    return product;
}

POD_INLINE uint64_t pod_high_product(uint64_t a, uint64_t b, int bits, bool is_signed)
{
    if (bits < 64)
        return a * b >> bits;
    uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
    uint64_t high = a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
    return is_signed ? high - (a >> 63) * b - (b >> 63) * a : high;
}

POD_INLINE uint64_t pod_shift_left(uint64_t a, uint64_t b, int bits)
{
    return b < (uint64_t)bits ? a << b : 0;
}

POD_INLINE uint64_t pod_shift_right_logical(uint64_t a, uint64_t b, int bits)
{
    return pod_low_bits(a, bits) >> (b & 63) & -(uint64_t)(b < (uint64_t)bits);
}

POD_INLINE uint64_t pod_shift_right_arithmetic(uint64_t a, uint64_t b, int bits)
{
    b = b < (uint64_t)bits ? b : (uint64_t)bits - 1;
    return a >> (bits - 1) & 1 ? ~(pod_low_bits(~a, bits) >> b) : a >> b;
}

POD_INLINE int pod_count_ones(uint64_t a, int bits)
{
#ifdef __CUDA_ARCH__
    return __popcll(pod_low_bits(a, bits));
#else
    return __builtin_popcountll(pod_low_bits(a, bits));
#endif
}

POD_INLINE int pod_leading_zeros(uint64_t a, int bits)
{
#ifdef __CUDA_ARCH__
    return __clzll((long long)pod_low_bits(a, bits)) - (64 - bits);
#else
    return a ? __builtin_clzll(pod_low_bits(a, bits)) - (64 - bits) : bits;
#endif
}

#endif
