/* Turns kernels into functions on the GPU. A process compiles each text once, and keeps it. */
#ifndef POD_CHIP_CUDA_MODULES_H
#define POD_CHIP_CUDA_MODULES_H

#include "chip/cuda/gpu.h"
#include "chip/cuda/plan.h"

typedef struct pod_cuda_request {
    const pod_cuda_kernel *kernel;
    pod_cu_function *function; /* is set */
} pod_cuda_request;

typedef POD_LIST(pod_cuda_request) pod_cuda_requests;

/* The new kernels are compiled together, in a few modules. A failure leaves the arena's job. */
void pod_cuda_load(pod_arena *arena, int threads, const pod_cuda_request *requests, int count);

/* Starts a kernel, with the addresses of its arguments. A failure is kept, as gpu.h tells. */
void pod_cuda_start_kernel(pod_cu_function function, int64_t blocks, int threads, void **arguments);

#endif
