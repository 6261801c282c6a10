/* The devices run the same fusions in turn, so a block that has just been given back is soon wanted
 * again at the same size. Keeping it saves two calls to the driver, which together cost about as
 * much as a launch. Small blocks are not kept, so that memory checkers see each of their lives. */
#include "chip/cuda/pool.h"

#include "base/units.h"
#include "chip/cuda/gpu.h"

#include <pthread.h>
#include <string.h>

enum { MOST_SPARES = 256, LEAST_SPARE_BYTES = 64 << 10, MOST_SPARE_BYTES = 1 << 30 /* in all */ };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pod_gpu_block spares[MOST_SPARES]; /* the oldest first */
static int spare_count;
static size_t spare_bytes;

static pod_gpu_block remove_spare(int index)
{
    pod_gpu_block removed = spares[index];
    memmove(&spares[index], &spares[index + 1], (--spare_count - index) * sizeof *spares);
    spare_bytes -= removed.bytes;
    return removed;
}

static void free_block(pod_gpu_block block)
{
    const pod_gpu *gpu = pod_gpu_enter();
    pod_gpu_did(gpu->driver.deallocate(block.start, gpu->stream), "free memory");
}

void pod_pool_give_back(pod_gpu_block block)
{
    if (block.bytes < LEAST_SPARE_BYTES || block.bytes > MOST_SPARE_BYTES) {
        free_block(block);
        return;
    }
    pthread_mutex_lock(&lock);
    while (spare_count == MOST_SPARES || spare_bytes + block.bytes > MOST_SPARE_BYTES)
        free_block(remove_spare(0));
    spares[spare_count++] = block;
    spare_bytes += block.bytes;
    pthread_mutex_unlock(&lock);
}

void pod_pool_drop_spares(void)
{
    pthread_mutex_lock(&lock);
    while (spare_count > 0)
        free_block(remove_spare(spare_count - 1));
    pthread_mutex_unlock(&lock);
}

/* The newest is the likeliest to be in the GPU's cache. Its start is 0 if there is none. */
static pod_gpu_block take_spare(size_t bytes)
{
    pthread_mutex_lock(&lock);
    int index = spare_count - 1;
    while (index >= 0 && spares[index].bytes != bytes)
        index--;
    pod_gpu_block block = index >= 0 ? remove_spare(index) : (pod_gpu_block){.bytes = bytes};
    pthread_mutex_unlock(&lock);
    return block;
}

static double pool_bytes(const pod_gpu *gpu, int attribute)
{
    uint64_t bytes = 0;
    pod_gpu_did(gpu->driver.pool_attribute(gpu->pool, attribute, &bytes), "measure its memory");
    return (double)bytes;
}

static double unreserved_bytes(const pod_gpu *gpu)
{
    size_t free_bytes = 0, total_bytes;
    pod_gpu_did(gpu->driver.memory_info(&free_bytes, &total_bytes), "measure its memory");
    return (double)free_bytes;
}

double pod_gpu_free_bytes(void)
{
    const pod_gpu *gpu = pod_gpu_enter();
    pod_pool_drop_spares();
    return unreserved_bytes(gpu) / gpu->sharing_ranks +
           pool_bytes(gpu, POD_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) -
           pool_bytes(gpu, POD_CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
}

/* The driver's pool maps memory when it first needs it, and then keeps it. */
void pod_gpu_reserve(size_t bytes)
{
    const pod_gpu *gpu = pod_gpu_enter();
    pod_gpu_block block = {.bytes = bytes};
    if (bytes >= LEAST_SPARE_BYTES && gpu->driver.allocate(&block.start, bytes, gpu->stream) == 0)
        free_block(block);
    pod_gpu_wait();
}

static _Noreturn void fail_for_memory(pod_arena *arena, const pod_gpu *gpu, size_t bytes)
{
    pod_error cause;
    pod_error_set(&cause,
                  "the GPU ran out of memory: an array needs %s, and the %s has %s free beside "
                  "this process's %s; --time-only gives the same time without values, and "
                  "--backend cpu keeps them in the host's memory",
                  pod_format_bytes(arena, (double)bytes), gpu->name,
                  pod_format_bytes(arena, unreserved_bytes(gpu)),
                  pod_format_bytes(arena, pool_bytes(gpu, POD_CU_MEMPOOL_ATTR_USED_MEM_CURRENT)));
    pod_arena_fail(arena, &cause);
}

pod_gpu_block pod_pool_take(pod_arena *arena, size_t bytes)
{
    pod_gpu_block block = take_spare(bytes);
    if (block.start)
        return block;
    const pod_gpu *gpu = pod_gpu_enter();
    int result = gpu->driver.allocate(&block.start, bytes, gpu->stream);
    if (result == POD_CUDA_ERROR_OUT_OF_MEMORY) { /* The free pieces may all be too small. */
        pod_pool_drop_spares();
        pod_gpu_wait();
        pod_gpu_did(gpu->driver.trim_pool(gpu->pool, 0), "free memory");
        result = gpu->driver.allocate(&block.start, bytes, gpu->stream);
    }
    if (result == POD_CUDA_ERROR_OUT_OF_MEMORY)
        fail_for_memory(arena, gpu, bytes);
    if (!pod_gpu_did(result, "allocate memory"))
        pod_gpu_check_job(arena);
    return block;
}
