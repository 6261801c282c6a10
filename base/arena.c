#include "base/arena.h"

#include "base/pages.h"
#include "base/progress.h"
#include "base/thread_mode.h"

#include <limits.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE_BYTES = 64, CHUNK_BYTES = 64 * 1024 };

#ifndef __has_feature
/* NOLINTNEXTLINE(bugprone-reserved-identifier): clang's, which gcc 12 lacks */
#define __has_feature(name) 0
#endif

/* Small allocations share a chunk, and large ones come from the pool of pages. Under
 * AddressSanitizer each is a block of its exact size, so that overruns are seen. */
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define LARGEST_SHARED_BYTES ((size_t)0)
#define LEAST_PAGED_BYTES SIZE_MAX
#define ALIGNS_BY_HAND false
#else
#define LARGEST_SHARED_BYTES ((size_t)CHUNK_BYTES / 8)
#define LEAST_PAGED_BYTES ((size_t)CHUNK_BYTES * 2)
#define ALIGNS_BY_HAND true /* glibc's memalign is several times as slow as its malloc */
#endif

/* Stands on the cache line before each buffer. An arena is a resource of its parent. */
typedef struct header {
    struct header *previous, *next;
    void (*release)(void *resource); /* or NULL */
    size_t bytes;                    /* with the header */
    void *block;                     /* malloc's, or NULL if this is from the pool of pages */
} header;

/* What a tree of arenas shares. */
typedef struct run {
    jmp_buf way_out;
    pod_monitor *monitor;
    pod_error *err;
} run;
enum { EXHAUSTED = 1, CANCELLED, FAILED };

/* It lies in its own kept arena. */
typedef struct memo {
    const void *key, *value;
    pod_arena *arena;
    struct memo *next;
} memo;

struct pod_arena {
    header buffers; /* the head of a circular list, the newest first */
    char *spare;    /* the latest chunk, which is given out from its end */
    size_t spare_bytes;
    run *run;              /* NULL once a kept arena's job has ended */
    atomic_int references; /* to a kept arena */
    _Atomic(memo *) memos; /* the newest first */
    pod_file_guard *guard;
};

static header *header_of(void *buffer)
{
    return (header *)((char *)buffer - CACHE_LINE_BYTES);
}

static void open_arena(pod_arena *arena, run *owner)
{
    *arena = (pod_arena){.buffers = {.previous = &arena->buffers, .next = &arena->buffers},
                         .run = owner};
}

/* NULL if the host has no more. */
static header *allocate(size_t bytes)
{
    void *block = NULL;
    header *start = NULL;
    if (bytes >= LEAST_PAGED_BYTES) {
        start = pod_pages_take(bytes);
    } else if (ALIGNS_BY_HAND) {
        block = malloc(bytes + CACHE_LINE_BYTES - 1);
        start = block ? (header *)((char *)block + -(uintptr_t)block % CACHE_LINE_BYTES) : NULL;
    } else if (posix_memalign(&block, CACHE_LINE_BYTES, bytes) == 0) {
        start = block;
    }
    if (start)
        *start = (header){.bytes = bytes, .block = block};
    return start;
}

static void deallocate(header *buffer)
{
    if (buffer->block)
        free(buffer->block);
    else
        pod_pages_give_back(buffer, buffer->bytes);
}

static void attach(pod_arena *arena, header *added)
{
    added->previous = &arena->buffers;
    added->next = arena->buffers.next;
    added->previous->next = added->next->previous = added;
}

static header *detach(header *removed)
{
    removed->previous->next = removed->next;
    removed->next->previous = removed->previous;
    return removed;
}

static void free_buffers(void *resource)
{
    pod_arena *arena = resource;
    for (memo *at = arena->memos, *next; at; at = next) {
        next = at->next;
        pod_arena_release(at->arena);
    }
    for (header *at = arena->buffers.next, *next; at != &arena->buffers; at = next) {
        next = at->next;
        if (at->release)
            at->release((char *)at + CACHE_LINE_BYTES);
        deallocate(at);
    }
}

static pod_status run_to_end(pod_arena *arena, pod_arena_job *job, void *context, pod_error *err)
{
    arena->run->err = err;
    switch (setjmp(arena->run->way_out)) {
    case FAILED:
        return POD_ECANNOT;
    case EXHAUSTED:
        return pod_fail(err, POD_ECANNOT, POD_NO_MEMORY_TEXT "%s%s",
                        *arena->run->monitor->advice ? "; " : "", arena->run->monitor->advice);
    case CANCELLED:
        return pod_fail(err, POD_ECANCELLED, "the run was cancelled");
    default:
        pod_checkpoint(arena);
        return job(arena, context, err);
    }
}

static pod_status run_guarded(pod_arena *arena, pod_arena_job *job, void *context, pod_error *err)
{
    pod_thread_mode callers;
    pod_use_default_mode(&callers);
    pod_status status = run_to_end(arena, job, context, err);
    pod_restore_mode(&callers);
    return status;
}

pod_status pod_arena_run_monitored(pod_monitor *monitor, pod_arena_job *job, void *context,
                                   pod_error *err)
{
    pod_monitor unwatched = {0};
    run shared = {.monitor = monitor ? monitor : &unwatched};
    pod_arena arena;
    open_arena(&arena, &shared);
    pod_status status = run_guarded(&arena, job, context, err);
    free_buffers(&arena);
    return status;
}

pod_status pod_arena_run(pod_arena_job *job, void *context, pod_error *err)
{
    return pod_arena_run_monitored(NULL, job, context, err);
}

pod_status pod_arena_run_and_keep(pod_monitor *monitor, pod_arena_job *job, void *context,
                                  pod_error *err)
{
    pod_arena *arena = malloc(sizeof *arena);
    if (!arena)
        return pod_fail_no_memory(err);
    pod_monitor unwatched = {0};
    run shared = {.monitor = monitor ? monitor : &unwatched};
    open_arena(arena, &shared);
    arena->references = 1;
    pod_status status = run_guarded(arena, job, context, err);
    arena->run = NULL;
    if (status != POD_OK)
        pod_arena_release(arena);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): the job has stored the arena */
}

void pod_arena_release(pod_arena *kept)
{
    if (kept && --kept->references == 0) {
        free_buffers(kept);
        free(kept);
    }
}

static void release_held(void *resource)
{
    pod_arena_release(*(pod_arena **)resource);
}

void pod_arena_adopt(pod_arena *arena, pod_arena *kept)
{
    header *added = allocate(CACHE_LINE_BYTES + sizeof kept);
    if (!added) {
        pod_arena_release(kept);
        pod_arena_exhaust(arena);
    }
    added->release = release_held;
    *(pod_arena **)((char *)added + CACHE_LINE_BYTES) = kept;
    attach(arena, added);
}

void pod_arena_retain(pod_arena *kept)
{
    if (kept)
        kept->references++;
}

void pod_arena_hold(pod_arena *arena, pod_arena *kept)
{
    if (!kept)
        return;
    kept->references++;
    pod_arena_adopt(arena, kept);
}

typedef struct memo_job {
    pod_memo_maker *make;
    const void *context;
    memo *made;
} memo_job;

static pod_status make_memo(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    memo_job *job = context;
    job->made = POD_NEW(arena, memo, 1);
    *job->made = (memo){.value = job->make(arena, job->context), .arena = arena};
    return POD_OK;
}

static const memo *find_memo(const memo *first, const void *key)
{
    while (first && first->key != key)
        first = first->next;
    return first;
}

const void *pod_arena_memo(pod_arena *arena, pod_arena *kept, const void *key, pod_memo_maker *make,
                           const void *context)
{
    memo *first = kept->memos;
    const memo *found = find_memo(first, key);
    if (found)
        return found->value;
    memo_job job = {make, context, NULL};
    pod_monitor advised = {0};
    memcpy(advised.advice, arena->run->monitor->advice, sizeof advised.advice);
    pod_error cause;
    if (pod_arena_run_and_keep(&advised, make_memo, &job, &cause) != POD_OK)
        pod_arena_fail(arena, &cause);
    job.made->key = key;
    for (; !found; found = find_memo(first, key)) {
        job.made->next = first;
        if (atomic_compare_exchange_strong(&kept->memos, &first, job.made))
            return job.made->value;
    }
    pod_arena_release(job.made->arena);
    return found->value;
}

pod_monitor *pod_arena_monitor(const pod_arena *arena)
{
    return arena->run->monitor;
}

pod_file_guard *pod_arena_guard(const pod_arena *arena)
{
    return arena->guard;
}

void pod_arena_set_guard(pod_arena *arena, pod_file_guard *guard)
{
    arena->guard = guard;
}

void pod_checkpoint(pod_arena *arena)
{
    if (pod_monitor_is_cancelled(arena->run->monitor))
        pod_arena_cancel(arena);
}

void pod_arena_cancel(pod_arena *arena)
{
    longjmp(arena->run->way_out, CANCELLED);
}

pod_arena *pod_arena_child(pod_arena *parent)
{
    pod_checkpoint(parent);
    pod_arena *child = pod_arena_resource(parent, sizeof *child, free_buffers);
    open_arena(child, parent->run);
    child->guard = parent->guard;
    return child;
}

void pod_arena_destroy(pod_arena *child)
{
    free_buffers(child);
    pod_bulk_free(child);
}

void pod_arena_exhaust(pod_arena *arena)
{
    longjmp(arena->run->way_out, EXHAUSTED);
}

void pod_arena_fail(pod_arena *arena, const pod_error *cause)
{
    *arena->run->err = *cause;
    longjmp(arena->run->way_out, FAILED);
}

void pod_arena_advise(pod_arena *arena, const char *advice)
{
    snprintf(arena->run->monitor->advice, sizeof arena->run->monitor->advice, "%s", advice);
}

void *pod_bulk_alloc(pod_arena *arena, size_t bytes)
{
    header *added = bytes <= PTRDIFF_MAX / 2 ? allocate(CACHE_LINE_BYTES + bytes) : NULL;
    if (!added)
        pod_arena_exhaust(arena);
    attach(arena, added);
    return (char *)added + CACHE_LINE_BYTES;
}

void pod_bulk_free(void *buffer)
{
    if (buffer)
        deallocate(detach(header_of(buffer)));
}

void pod_bulk_move(pod_arena *to, void *buffer)
{
    attach(to, detach(header_of(buffer)));
}

void *pod_arena_resource(pod_arena *arena, size_t bytes, void (*release)(void *resource))
{
    void *resource = memset(pod_bulk_alloc(arena, bytes), 0, bytes);
    header_of(resource)->release = release;
    return resource;
}

void *pod_arena_alloc(pod_arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes))
        pod_arena_exhaust(arena);
    if (bytes > LARGEST_SHARED_BYTES)
        return memset(pod_bulk_alloc(arena, bytes), 0, bytes);

    bytes += -bytes % alignof(max_align_t);
    if (!arena->spare || bytes > arena->spare_bytes) {
        /* Most arenas hold a little scratch for a moment, so the first chunk is a small one. */
        size_t chunk_bytes = arena->spare ? CHUNK_BYTES : LARGEST_SHARED_BYTES;
        arena->spare = pod_bulk_alloc(arena, chunk_bytes);
        arena->spare_bytes = chunk_bytes;
    }
    arena->spare_bytes -= bytes;
    return memset(arena->spare + arena->spare_bytes, 0, bytes);
}

void *pod_arena_copy(pod_arena *arena, const void *items, size_t count, size_t item_bytes)
{
    void *copy = pod_arena_alloc(arena, count, item_bytes);
    return count ? memcpy(copy, items, count * item_bytes) : copy;
}

void *pod_arena_grow(pod_arena *arena, const void *items, int *capacity, size_t item_bytes)
{
    int old_capacity = *capacity;
    if (old_capacity > INT_MAX / 2)
        pod_arena_exhaust(arena);
    *capacity = old_capacity ? 2 * old_capacity : 4;
    void *grown = pod_arena_alloc(arena, *capacity, item_bytes);
    return items ? memcpy(grown, items, old_capacity * item_bytes) : grown;
}
