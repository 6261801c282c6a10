/* What gather and scatter share. Each index vector pairs a slice of the operand with a window of
 * the "batch": a gather's result, or a scatter's updates. */
#ifndef POD_CHIP_CUDA_EMITTER_INDEXING_H
#define POD_CHIP_CUDA_EMITTER_INDEXING_H

#include "chip/cuda/emitter/emitter.h"

typedef struct pod_cuda_slices {
    const pod_indexing *indexing;
    const pod_type *operand, *indices, *batch;
    const pod_cuda_node *index_node;
} pod_cuda_slices;

/* The operand's dimension for the batch's dimension offset_dims.at[i]. */
int pod_cuda_slice_dim(const pod_cuda_slices *s, int i);
/* The last start along a dimension of the operand that keeps a slice inside. */
int64_t pod_cuda_last_start(const pod_cuda_slices *s, int dim);

/* The place in the operand for these coordinates in the batch. Starts are clamped. If `is_inside`
 * is not NULL, it receives the condition that none had to be. */
pod_index pod_cuda_operand_index(pod_cuda_builder *k, const pod_cuda_slices *s,
                                 const pod_index *coordinates, pod_cuda_term *is_inside);

#endif
