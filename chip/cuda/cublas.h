/* Products on the tensor cores, for fast sums. */
#ifndef POD_CHIP_CUDA_CUBLAS_H
#define POD_CHIP_CUDA_CUBLAS_H

#include "chip/cuda/plan.h"

/* The GPU has been started. */
pod_status pod_cublas_start(pod_error *err);
/* A failure is kept, as gpu.h tells. */
void pod_cublas_multiply(const pod_cuda_gemm *gemm, const void *lhs, const void *rhs, void *result);
/* cuBLAS chooses and loads a shape's kernel when it first meets it, which takes far longer than
 * most products. This does that, once in a process, if the GPU has room to spare. */
void pod_cublas_warm_up(pod_arena *arena, const pod_cuda_gemm *gemm);

#endif
