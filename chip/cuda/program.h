/* Fusions that are ready to run on the GPU. */
#ifndef POD_CHIP_CUDA_PROGRAM_H
#define POD_CHIP_CUDA_PROGRAM_H

#include "chip/cuda/api.h"
#include "chip/cuda/plan.h"

typedef struct pod_cuda_life {
    int first_call, last_call; /* that name the buffer; -1 if none does */
    void *constant;            /* on the GPU */
} pod_cuda_life;

/* The code of a prepared fusion. */
typedef struct pod_cuda_fusion {
    const pod_fusion *fusion;
    pod_cuda_plan plan;
    pod_cu_function *functions; /* by call */
    pod_cuda_life *lives;       /* by buffer */
    int most_arguments;
    double matmul_flops;
    const pod_prepared_fusion *on_host; /* of a check, which the CPU back end runs; else NULL */
} pod_cuda_fusion;

/* `prepare` and `launch` of chip/backend.h. */
void pod_cuda_prepare(pod_arena *arena, const pod_compute *compute, const pod_graph *graph,
                      const pod_fusion *const *fusions, int count, pod_prepared_fusion *out);
pod_status pod_cuda_launch(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                           pod_error *err);

#endif
