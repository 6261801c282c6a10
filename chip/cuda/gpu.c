#include "chip/cuda/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

/* As in sm_75. */
enum { OLDEST_ARCHITECTURE = 70, OLDEST_ARCHITECTURE_OF_CUDA_13 = 75 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pod_gpu gpu;
static bool has_started;
static atomic_bool has_failed;
static pod_error failure;

const char *pod_gpu_error_text(int result)
{
    const char *text = NULL;
    return gpu.driver.error_text(result, &text) == 0 && text ? text : "an unknown error";
}

static pod_status start_step(int result, pod_error *err)
{
    if (result == POD_CUDA_ERROR_OUT_OF_MEMORY)
        return pod_fail(err, POD_ECANNOT,
                        "the GPU is too full to start on; end other programs on it, use fewer "
                        "ranks, or choose another with CUDA_VISIBLE_DEVICES");
    if (result != 0)
        return pod_fail(err, POD_ECANNOT,
                        "NVIDIA's driver cannot start the GPU: %s (error %d); check it with "
                        "nvidia-smi, or leave out --backend cuda to compute on the CPU",
                        pod_gpu_error_text(result), result);
    return POD_OK;
}

static pod_status pick_device(int host_rank, int host_count, int *out, pod_error *err)
{
    int count = 0, result = gpu.driver.init(0);
    if (result == 0)
        result = gpu.driver.device_count(&count);
    if (result == POD_CUDA_ERROR_NO_DEVICE || (result == 0 && count == 0))
        return pod_fail(err, POD_ECANNOT,
                        "--backend cuda needs an NVIDIA GPU, and the driver finds none; check "
                        "CUDA_VISIBLE_DEVICES, or use the default back end, cpu");
    POD_TRY(start_step(result, err));
    int ordinal = host_rank % count;
    gpu.sharing_ranks = host_count / count + (ordinal < host_count % count);
    POD_TRY(start_step(gpu.driver.device(out, ordinal), err));
    return start_step(gpu.driver.device_name(gpu.name, sizeof gpu.name, *out), err);
}

static int attribute(int device, int which)
{
    int value = 0;
    return gpu.driver.device_attribute(&value, which, device) == 0 ? value : 0;
}

static pod_status find_compiler(int device, pod_error *err)
{
    int major = attribute(device, POD_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int minor = attribute(device, POD_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    int architecture = gpu.architecture = 10 * major + minor, version = 0;
    if (architecture < OLDEST_ARCHITECTURE)
        return pod_fail(err, POD_ECANNOT,
                        "--backend cuda needs a GPU of compute capability 7.0 or later, and the %s "
                        "has %d.%d; choose another with CUDA_VISIBLE_DEVICES",
                        gpu.name, major, minor);
    if (!attribute(device, POD_CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED))
        return pod_fail(err, POD_ECANNOT,
                        "--backend cuda needs CUDA's memory pools, which the %s lacks; on a "
                        "virtual GPU, enable unified memory",
                        gpu.name);
    POD_TRY(start_step(gpu.driver.version(&version), err));
    /* A driver cannot load what a later major release has compiled. */
    bool takes_newest =
        version >= 1000 * POD_NEWEST_CUDA && architecture >= OLDEST_ARCHITECTURE_OF_CUDA_13;
    gpu.newest_cuda = takes_newest ? POD_NEWEST_CUDA : POD_OLDEST_CUDA;
    return pod_cuda_find_compiler(gpu.newest_cuda, architecture, &gpu.compiler, err);
}

static pod_status start(int host_rank, int host_count, pod_error *err)
{
    const pod_cuda_driver *cu = &gpu.driver;
    int device;
    POD_TRY(pod_load_cuda_driver(&gpu.driver, err));
    POD_TRY(pick_device(host_rank, host_count, &device, err));
    POD_TRY(find_compiler(device, err));
    POD_TRY(start_step(cu->retain_context(&gpu.context, device), err));
    POD_TRY(start_step(cu->set_context(gpu.context), err));
    POD_TRY(start_step(cu->default_pool(&gpu.pool, device), err));
    /* The pool would otherwise give its memory back at every wait, and map it again. */
    uint64_t kept_bytes = UINT64_MAX;
    POD_TRY(start_step(
        cu->set_pool_attribute(gpu.pool, POD_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes), err));
    void *staging;
    POD_TRY(start_step(cu->allocate_pinned(&staging, POD_STAGING_BYTES), err));
    gpu.staging = staging;
    return start_step(cu->create_stream(&gpu.stream, POD_CU_STREAM_NON_BLOCKING), err);
}

pod_status pod_gpu_start(int host_rank, int host_count, pod_error *err)
{
    pthread_mutex_lock(&lock);
    pod_status status = has_started ? pod_gpu_check(err) : start(host_rank, host_count, err);
    has_started |= status == POD_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

const pod_gpu *pod_gpu_enter(void)
{
    pod_gpu_did(gpu.driver.set_context(gpu.context), "take work from this thread");
    return &gpu;
}

void pod_gpu_fail(const char *work, const char *cause)
{
    pthread_mutex_lock(&lock);
    if (!has_failed)
        pod_error_set(&failure,
                      "the GPU failed to %s: %s; this process cannot use it again, and --backend "
                      "cpu computes without it",
                      work, cause);
    has_failed = true;
    pthread_mutex_unlock(&lock);
}

bool pod_gpu_did(int result, const char *work)
{
    if (result != 0)
        pod_gpu_fail(work, pod_gpu_error_text(result));
    return result == 0;
}

pod_status pod_gpu_check(pod_error *err)
{
    if (!has_failed)
        return POD_OK;
    *err = failure;
    return POD_ECANNOT;
}

void pod_gpu_check_job(pod_arena *arena)
{
    if (has_failed)
        pod_arena_fail(arena, &failure);
}

void pod_gpu_wait(void)
{
    pod_gpu_enter();
    pod_gpu_did(gpu.driver.wait_for_stream(gpu.stream), "finish its work");
}
