/* Numbers and their bits. */
#ifndef POD_BASE_ARITHMETIC_BITS_H
#define POD_BASE_ARITHMETIC_BITS_H

#include "base/arithmetic/portable.h"

/* How a float format spends its last codes. */
typedef enum pod_specials {
    POD_SPECIALS_IEEE, /* infinities and NaNs in the top exponent */
    POD_SPECIALS_FN,   /* no infinity; all ones is NaN */
    POD_SPECIALS_FNUZ, /* no infinity; the code of -0 is NaN */
    POD_SPECIALS_FNU,  /* no infinity and no sign; all ones is NaN */
    POD_SPECIALS_NONE  /* every code is a finite number */
} pod_specials;

typedef union pod_f32 {
    float value;
    uint32_t bits;
} pod_f32;

typedef union pod_f64 {
    double value;
    uint64_t bits;
} pod_f64;

POD_INLINE uint32_t pod_f32_bits(float value)
{
    pod_f32 number = {value};
    return number.bits;
}

POD_INLINE float pod_f32_from_bits(uint32_t bits)
{
    pod_f32 number;
    number.bits = bits;
    return number.value;
}

POD_INLINE uint64_t pod_f64_bits(double value)
{
    pod_f64 number = {value};
    return number.bits;
}

POD_INLINE double pod_f64_from_bits(uint64_t bits)
{
    pod_f64 number;
    number.bits = bits;
    return number.value;
}

POD_INLINE float pod_bf16_widen(uint16_t bits)
{
    return pod_f32_from_bits((uint32_t)bits << 16);
}

/* Every NaN becomes the same one, since hosts differ in which sign and payload they keep. */
POD_INLINE uint16_t pod_bf16_round(float value)
{
#if defined __CUDA_ARCH__ && __CUDA_ARCH__ >= 800
    uint16_t nearest;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(nearest) : "f"(value));
    return value != value ? 0x7fc0 : nearest;
#else
    uint32_t bits = pod_f32_bits(value);
    uint32_t rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    return (uint16_t)((bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded);
#endif
}

/* A subnormal becomes the zero of its sign. */
POD_INLINE float pod_f32_flush(float value)
{
    uint32_t bits = pod_f32_bits(value);
    return pod_f32_from_bits(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

/* The integer in the low `bits` bits. */
POD_INLINE int pod_extend_byte(uint8_t byte, int bits, bool is_signed)
{
    int sign = is_signed << (bits - 1);
    return ((byte & ((1 << bits) - 1)) ^ sign) - sign;
}

/* An integer that compares as a float does in IEEE 754's total order. `code` is the float's bits,
 * extended by its sign. The one NaN of a fnuz type is negative, as in XLA. */
POD_INLINE int64_t pod_total_order_key(int64_t code, int bits, bool is_fnuz)
{
    int64_t magnitude = (int64_t)((1UL << (bits - 1)) - 1);
    return is_fnuz && code == ~magnitude ? code - 1 : code < 0 ? code ^ magnitude : code;
}

#endif
