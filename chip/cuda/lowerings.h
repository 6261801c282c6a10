/* The ops that take and give whole arrays on a GPU. */
#ifndef POD_CHIP_CUDA_LOWERINGS_H
#define POD_CHIP_CUDA_LOWERINGS_H

#include "chip/cuda/plan.h"

/* NULL for an op that the fusion emitter computes itself, or that is the runtime's. */
pod_cuda_lowering *pod_cuda_lowering_of(const pod_op *op);

pod_cuda_lowering pod_cuda_lower_sort, pod_cuda_lower_top_k, pod_cuda_lower_rng;
/* pooling.c */
pod_cuda_lowering pod_cuda_lower_reduce_window, pod_cuda_lower_select_and_scatter;
/* products/ */
pod_cuda_lowering pod_cuda_lower_dot, pod_cuda_lower_convolution, pod_cuda_lower_ragged_dot,
    pod_cuda_lower_attention;
/* linalg.c */
pod_cuda_lowering pod_cuda_lower_fft, pod_cuda_lower_cholesky, pod_cuda_lower_triangular_solve,
    pod_cuda_lower_qr, pod_cuda_lower_householder_product, pod_cuda_lower_lu, pod_cuda_lower_eigh;

#endif
