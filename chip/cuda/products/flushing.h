/* Arithmetic flushes subnormals and gives one NaN, whatever it is given. So the passes that do this
 * for cuBLAS are needless where a program's own arithmetic comes before a product, or after it. */
#ifndef POD_CHIP_CUDA_PRODUCTS_FLUSHING_H
#define POD_CHIP_CUDA_PRODUCTS_FLUSHING_H

#include "program/graph.h"

typedef struct pod_flushing pod_flushing;

/* Follows the bits of a program's arrays through the ops and the loops that only move them. */
pod_flushing *pod_find_flushing(pod_arena *arena, const pod_block *main);

/* Both give false for what they do not know. The first is for the TPU's numerics. */
bool pod_has_no_subnormals(pod_flushing *flushing, const pod_value *value);
bool pod_only_feeds_arithmetic(pod_flushing *flushing, const pod_value *value);

#endif
