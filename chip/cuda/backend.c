/* The CUDA back end. The devices' arrays lie on one GPU, and work is queued on its stream. */
#include "chip/backend.h"

#include "chip/cuda/batch.h"
#include "chip/cuda/box.h"
#include "chip/cuda/cublas.h"
#include "chip/cuda/memory.h"
#include "chip/cuda/pool.h"
#include "chip/cuda/program.h"
#include "chip/cuda/timing.h"

/* The sums alone decide how a GPU multiplies, so its kernels are no more than their names. */
static pod_status find_kernel(pod_arena *arena, const pod_compute_choice *choice,
                              const pod_kernel **out, pod_error *err)
{
    (void)arena;
    _Alignas(max_align_t) static const char exact[] = "fma", fast[] = "cublas";
    if (choice->kernel)
        return pod_fail(err, POD_EINVAL,
                        "the kernel '%.200s' cannot be chosen for the cuda back end, which has one "
                        "for exact sums and one for fast sums; leave the kernel out",
                        choice->kernel);
    *out = (const pod_kernel *)(choice->sums == POD_SUMS_FAST ? fast : exact);
    return POD_OK;
}

static const char *kernel_name(const pod_kernel *kernel)
{
    return (const char *)kernel;
}

static pod_status start(const pod_compute *compute, int host_rank, int host_count, pod_error *err)
{
    POD_TRY(pod_gpu_start(host_rank, host_count, err));
    return compute->sums == POD_SUMS_FAST ? pod_cublas_start(err) : POD_OK;
}

static const char *processor_name(void)
{
    return pod_gpu_enter()->name;
}

static void synchronise(void)
{
    pod_gpu_wait();
    pod_timing_settle();
}

const pod_backend pod_cuda_backend = {.name = "cuda",
                                      .find_kernel = find_kernel,
                                      .kernel_name = kernel_name,
                                      .has_own_memory = true,
                                      .start = start,
                                      .processor_name = processor_name,
                                      .free_bytes = pod_gpu_free_bytes,
                                      .reserve = pod_gpu_reserve,
                                      .allocate = pod_gpu_allocate,
                                      .deallocate = pod_gpu_deallocate,
                                      .move = pod_gpu_move,
                                      .upload = pod_gpu_upload,
                                      .download = pod_gpu_download,
                                      .map = pod_gpu_map,
                                      .borrow = pod_gpu_borrow,
                                      .copy = pod_gpu_copy,
                                      .zero = pod_gpu_zero,
                                      .cut = pod_cuda_cut,
                                      .paste = pod_cuda_paste,
                                      .prepare = pod_cuda_prepare,
                                      .launch = pod_cuda_launch,
                                      .run_batch = pod_cuda_run_batch,
                                      .synchronise = synchronise,
                                      .check = pod_gpu_check};
