/* f16 and the floats of 8 bits or fewer, to and from f32. */
#ifndef POD_BASE_ARITHMETIC_SMALL_FLOAT_H
#define POD_BASE_ARITHMETIC_SMALL_FLOAT_H

#include "base/arithmetic/libm.h"

/* How f16 or a narrower float, all of whose values are normal in f32, lines up with an f32. */
typedef struct pod_small_float {
    int sign, mask;            /* the sign's bit, or 0; and the bits of the magnitude */
    int least_normal, largest; /* codes of finite magnitudes */
    int overflow, nan;         /* the codes that too large a number and a NaN become */
    bool has_infinity, has_negative_zero;
    int shift, rebias; /* from a normal code to the bits of an f32 */
    float subnormal_step;
} pod_small_float;

POD_INLINE pod_small_float pod_small_format(int bits, int fraction_bits, int exponent_bias,
                                            pod_specials specials)
{
    bool has_sign = specials != POD_SPECIALS_FNU, saturates = specials == POD_SPECIALS_NONE;
    int codes = 1 << (bits - has_sign), unit = 1 << fraction_bits;
    pod_small_float format;
    format.has_infinity = specials == POD_SPECIALS_IEEE;
    format.has_negative_zero = specials != POD_SPECIALS_FNUZ;
    format.sign = has_sign ? codes : 0;
    format.mask = codes - 1;
    format.least_normal = unit;
    format.largest =
        codes - 1 - (format.has_infinity ? unit : format.has_negative_zero && !saturates);
    format.overflow = format.largest + !saturates;
    /* With no NaN this is -0, as in XLA. */
    format.nan = format.largest + 1 + (format.has_infinity ? unit / 2 : 0);
    format.shift = 23 - fraction_bits;
    format.rebias = (127 - exponent_bias) << 23;
    format.subnormal_step = pod_f32_from_bits(format.rebias + (1 << 23)) / (float)unit;
    return format;
}

POD_INLINE float pod_decode_small(pod_small_float format, int code)
{
    int size = code & format.mask;
    uint32_t bits =
        pod_pick(size < format.least_normal, pod_f32_bits((float)size * format.subnormal_step),
                 (size << format.shift) + format.rebias);
    bool is_infinite = format.has_infinity & (size == format.overflow);
    bool is_nan = ((size > format.largest) & !is_infinite) |
                  ((code == format.nan) & !format.has_negative_zero);
    bits = pod_pick(is_infinite, pod_f32_bits(INFINITY), bits);
    return pod_f32_from_bits(
        pod_pick(is_nan, pod_f32_bits(NAN), bits | pod_pick(code & format.sign, 1U << 31, 0)));
}

POD_INLINE uint32_t pod_encode_small(pod_small_float format, float value)
{
    uint32_t size = pod_f32_bits(value) & 0x7fffffff;
    uint32_t half = (1U << (format.shift - 1)) - 1 + (size >> format.shift & 1);
    /* Added to a number whose last bit is one step, a subnormal is rounded by the host. */
    float anchor = format.subnormal_step * 0x1p23F;
    int code = (int)pod_pick(size < format.rebias + (1U << 23),
                             pod_f32_bits(pod_f32_from_bits(size) + anchor) - pod_f32_bits(anchor),
                             (size - format.rebias + half) >> format.shift);
    bool is_nan = (size > 0x7f800000) | ((format.sign == 0) & (pod_f32_bits(value) > 1U << 31));
    code =
        (int)pod_pick(is_nan, format.nan, pod_pick(code > format.largest, format.overflow, code));
    bool has_no_sign = (code == format.nan) | ((code == 0) & !format.has_negative_zero);
    return code | pod_pick(has_no_sign | (size == pod_f32_bits(value)), 0, format.sign);
}

/* f8e8m0fnu is the exponent of an f32 alone. It has no zero: the least code is 2^-127. */
enum { POD_E8M0_NAN = 0xff, POD_F32_HALF_FRACTION = 1 << 22 };

POD_INLINE float pod_decode_e8m0(uint32_t code)
{
    return pod_f32_from_bits(pod_pick(code == POD_E8M0_NAN, pod_f32_bits(NAN),
                                      pod_pick(code == 0, POD_F32_HALF_FRACTION, code << 23)));
}

/* A tie goes up, since the significand below it, 1, is odd. */
POD_INLINE uint32_t pod_encode_e8m0(float value)
{
    uint32_t bits = pod_f32_bits(value);
    uint32_t code =
        pod_pick(bits < POD_F32_HALF_FRACTION * 3 / 2, 0, (bits + POD_F32_HALF_FRACTION) >> 23);
    return pod_pick((bits == 0) | (bits >= 0x7f800000), POD_E8M0_NAN, code);
}

#endif
