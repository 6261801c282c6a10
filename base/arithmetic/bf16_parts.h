/* The bf16 parts of an f32, which the MXU's passes multiply. docs/chip.md defines them. */
#ifndef POD_BASE_ARITHMETIC_BF16_PARTS_H
#define POD_BASE_ARITHMETIC_BF16_PARTS_H

#include "base/arithmetic/bits.h"

/* Which part of an operand a pass takes. The smallest products come first, so every precision ends
 * with the same passes. */
POD_INLINE int pod_part_of_pass(bool is_lhs, int passes_left)
{
    /* A digit for each pass, in their order. */
    return (is_lhs ? 0x201100 : 0x021010) >> 4 * passes_left & 0xf;
}

/* What is left of a number when its leading bf16 is taken away, if `takes`. */
POD_INLINE float pod_bf16_rest(float value, bool takes)
{
    return pod_f32_flush(value -
                         pod_f32_from_bits(pod_pick(takes, pod_f32_bits(value) & ~0xffffU, 0)));
}

/* Part `index` of `count`. With `is_finite_only`, an infinity or a NaN gives zero. */
POD_INLINE uint16_t pod_bf16_part(float whole, int index, int count, bool is_finite_only)
{
    if (count == 1)
        return pod_bf16_round(pod_f32_flush(whole));
    float rest = pod_bf16_rest(pod_bf16_rest(pod_f32_flush(whole), index > 0), index > 1);
    uint32_t rounded = pod_bf16_round(rest);
    uint32_t finite = pod_pick(index + 1 == count, rounded, pod_f32_bits(rest) >> 16);
    bool is_finite = (pod_f32_bits(whole) & 0x7f800000) != 0x7f800000;
    return (uint16_t)pod_pick(is_finite, finite, pod_pick(is_finite_only, 0, rounded));
}

#endif
