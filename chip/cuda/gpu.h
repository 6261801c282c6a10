/* The one GPU that a process uses. All its work goes on one stream, from any thread.
 *
 * Work that fails may have left any array wrong, and CUDA itself gives up a context after a fault.
 * So the first failure is kept, and ends every later run of the process. */
#ifndef POD_CHIP_CUDA_GPU_H
#define POD_CHIP_CUDA_GPU_H

#include "base/arena.h"
#include "chip/cuda/nvrtc.h"

enum { POD_STAGING_BYTES = 4 << 20 };

typedef struct pod_gpu {
    pod_cuda_driver driver;
    pod_cuda_compiler compiler;
    pod_cu_context context;
    pod_cu_stream stream;
    pod_cu_pool pool;
    char name[128];
    int architecture; /* such as 90, for sm_90 */
    int newest_cuda;  /* the last major release whose libraries suit the GPU and its driver */
    int sharing_ranks;
    char *staging; /* POD_STAGING_BYTES of the host's pinned memory, for memory.c */
} pod_gpu;

/* The first call that succeeds picks the GPU: the host's ranks take those that it has in turn. */
pod_status pod_gpu_start(int host_rank, int host_count, pod_error *err);
/* Gives the started GPU, and makes its context the calling thread's. */
const pod_gpu *pod_gpu_enter(void);

/* Takes what a call of the driver gave, and keeps it if it is the first failure. `work` ends the
 * words "the GPU failed to". */
bool pod_gpu_did(int result, const char *work);
void pod_gpu_fail(const char *work, const char *cause);
pod_status pod_gpu_check(pod_error *err);
/* Leaves the arena's job if any work has failed. */
void pod_gpu_check_job(pod_arena *arena);
void pod_gpu_wait(void);

/* The driver's words for a result. */
const char *pod_gpu_error_text(int result);

#endif
