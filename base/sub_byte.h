/* Elements of fewer than 8 bits. A tensor gives each a byte. Packed, they follow each other with no
 * gaps, and the first takes the lowest bits. */
#ifndef POD_BASE_SUB_BYTE_H
#define POD_BASE_SUB_BYTE_H

#include "base/dtype.h"

/* The bits of a byte that an element of this type uses. */
static inline uint8_t pod_byte_mask(pod_dtype dtype)
{
    return pod_dtype_is_sub_byte(dtype) ? (uint8_t)((1 << pod_dtypes[dtype].bits) - 1) : UINT8_MAX;
}

/* For arrays from outside, which may have anything there. Leaves wider types alone. */
void pod_clear_unused_bits(pod_dtype dtype, void *array, int64_t count);

/* Packs `count` elements behind the `first` that `packed` already holds. */
void pod_pack_bits(pod_dtype dtype, void *packed, int64_t first, const void *array, int64_t count);
void pod_unpack_bits(pod_dtype dtype, void *array, const void *packed, int64_t count);

#endif
