/* The copies and additions of collectives, on the GPU. */
#ifndef POD_CHIP_CUDA_BATCH_H
#define POD_CHIP_CUDA_BATCH_H

#include "chip/cuda/modules.h"

/* `run_batch` of chip/backend.h. */
void pod_cuda_run_batch(pod_arena *arena, const pod_compute *compute, const pod_batch *batch);

enum { POD_MOST_COLLECTIVE_KERNELS = 2 };

/* Lists the kernels that the op's batches use, and counts them: none, unless it is a collective. */
int pod_cuda_collective_kernels(pod_arena *arena, pod_numerics numerics, const pod_op *op,
                                pod_cuda_kernel *out);

#endif
