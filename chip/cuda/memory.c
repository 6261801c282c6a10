#include "chip/cuda/memory.h"

#include "base/units.h"
#include "chip/cuda/gpu.h"
#include "chip/cuda/pool.h"

#include <assert.h>
#include <pthread.h>
#include <search.h>
#include <string.h>

/* Each is a resource of its arena. */
typedef pod_gpu_block block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks; /* a tree, by address */

/* Blocks that overlap are equal, so a block is found by any of its bytes. */
static int compare_blocks(const void *first, const void *second)
{
    const block *a = first, *b = second;
    return a->start + a->bytes <= b->start ? -1 : b->start + b->bytes <= a->start;
}

/* NULL for the host's memory, which shares one address space with the GPU's. */
static block *block_at(const void *memory)
{
    pthread_mutex_lock(&lock);
    block **node = tfind(&(block){.start = (uintptr_t)memory, .bytes = 1}, &blocks, compare_blocks);
    block *found = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

static void release_block(void *resource)
{
    const block *b = resource;
    if (!b->start)
        return;
    pthread_mutex_lock(&lock);
    tdelete(b, &blocks, compare_blocks);
    bool was_last = !blocks;
    pthread_mutex_unlock(&lock);
    pod_pool_give_back(*b);
    if (was_last)
        pod_pool_drop_spares();
}

void *pod_gpu_allocate(pod_arena *arena, size_t bytes)
{
    block *b = pod_arena_resource(arena, sizeof *b, release_block);
    *b = pod_pool_take(arena, bytes ? bytes : 1); /* An empty array has an address too. */
    b->is_blank = false;
    pthread_mutex_lock(&lock);
    bool is_listed = tsearch(b, &blocks, compare_blocks) != NULL;
    pthread_mutex_unlock(&lock);
    if (!is_listed)
        pod_arena_exhaust(arena);
    return (void *)(uintptr_t)b->start; /* NOLINT(performance-no-int-to-ptr) */
}

static block *block_from(const void *memory)
{
    block *b = block_at(memory);
    assert(b && b->start == (uintptr_t)memory);
    return b;
}

void pod_gpu_deallocate(void *memory)
{
    if (!memory)
        return;
    block *b = block_from(memory);
    release_block(b);
    pod_bulk_free(b);
}

void pod_gpu_move(pod_arena *to, void *memory)
{
    pod_bulk_move(to, block_from(memory));
}

void pod_gpu_set_blank(void *memory, bool is_blank)
{
    block_from(memory)->is_blank = is_blank;
}

bool pod_gpu_is_blank(const void *memory)
{
    const block *b = block_at(memory);
    return b && b->is_blank;
}

/* A small upload goes through a ring of pinned memory, so that the host need not wait for it. */
static void stage_upload(const pod_gpu *gpu, void *to, const void *from, size_t bytes)
{
    static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;
    static size_t used_bytes;
    pthread_mutex_lock(&ring_lock);
    if (used_bytes + bytes > POD_STAGING_BYTES) {
        pod_gpu_wait();
        used_bytes = 0;
    }
    const void *staged = memcpy(gpu->staging + used_bytes, from, bytes);
    used_bytes += pod_round_up((int64_t)bytes, 64);
    pod_gpu_did(gpu->driver.upload((uintptr_t)to, staged, bytes, gpu->stream), "take an array");
    pthread_mutex_unlock(&ring_lock);
}

void pod_gpu_copy(void *to, const void *from, size_t bytes)
{
    if (bytes == 0)
        return;
    const pod_gpu *gpu = pod_gpu_enter();
    const pod_cuda_driver *cu = &gpu->driver;
    bool is_to_gpu = block_at(to), is_from_gpu = block_at(from);
    if (is_to_gpu && is_from_gpu) {
        pod_gpu_did(cu->copy((uintptr_t)to, (uintptr_t)from, bytes, gpu->stream), "copy an array");
        return;
    }
    if (is_to_gpu && bytes <= POD_STAGING_BYTES / 4) {
        stage_upload(gpu, to, from, bytes);
        return;
    }
    if (is_to_gpu)
        pod_gpu_did(cu->upload((uintptr_t)to, from, bytes, gpu->stream), "take an array");
    else if (is_from_gpu)
        pod_gpu_did(cu->download(to, (uintptr_t)from, bytes, gpu->stream), "give an array");
    else
        memcpy(to, from, bytes);
    pod_gpu_wait(); /* The host's memory is the caller's again at once. */
    if (!is_to_gpu && pod_gpu_check(&(pod_error){0}) != POD_OK)
        memset(to, 0, bytes); /* It may be read before the failure is. */
}

void pod_gpu_zero(void *memory, size_t bytes)
{
    const pod_gpu *gpu = pod_gpu_enter();
    if (bytes > 0)
        pod_gpu_did(gpu->driver.fill((uintptr_t)memory, 0, bytes, gpu->stream), "clear an array");
}

static void *filled(pod_arena *arena, void *to, const void *from, size_t bytes)
{
    pod_gpu_copy(to, from, bytes);
    pod_gpu_check_job(arena);
    return to;
}

void *pod_gpu_map(pod_arena *arena, void *memory, size_t bytes)
{
    return filled(arena, pod_bulk_alloc(arena, bytes), memory, bytes);
}

void *pod_gpu_borrow(pod_arena *arena, void *memory, size_t bytes)
{
    return filled(arena, pod_gpu_allocate(arena, bytes), memory, bytes);
}

void *pod_gpu_upload(pod_arena *arena, void *bulk, size_t bytes)
{
    void *memory = pod_gpu_borrow(arena, bulk, bytes);
    pod_bulk_free(bulk);
    return memory;
}

void *pod_gpu_download(pod_arena *arena, void *memory, size_t bytes)
{
    void *bulk = pod_gpu_map(arena, memory, bytes);
    pod_gpu_deallocate(memory);
    return bulk;
}
