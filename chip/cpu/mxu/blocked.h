/* The fast path, for floats of up to 32 bits and for 8-bit integers. */
#ifndef POD_CHIP_CPU_MXU_BLOCKED_H
#define POD_CHIP_CPU_MXU_BLOCKED_H

#include "chip/cpu/mxu/product.h"

/* No size of the product is zero. */
void pod_multiply_blocked(pod_arena *arena, const pod_mxu *mxu, const pod_product *product,
                          pod_precision precision);

/* How those loops want a weight that is packed ahead. */
pod_weight_form pod_blocked_form(const pod_mxu *mxu, pod_dot_size size, pod_dtype dtype,
                                 pod_precision precision);

#endif
