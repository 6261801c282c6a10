/* Products on the tensor cores, for fast sums. */
#ifndef POD_CHIP_CUDA_CUBLAS_H
#define POD_CHIP_CUDA_CUBLAS_H

#include "chip/cuda/plan.h"

/* The GPU has been started. */
pod_status pod_cublas_start(pod_error *err);
/* A failure is kept, as gpu.h tells. */
void pod_cublas_multiply(const pod_cuda_gemm *gemm, const void *lhs, const void *rhs, void *result);

#endif
