/* All of a run's memory belongs to a tree of arenas, and goes when its arena does.
 *
 * Allocation never returns NULL: when the host has no more, control jumps back to pod_arena_run,
 * which frees the tree and reports it. So an arena serves only the thread that runs its job, and
 * never the inside of a parallel region. */
#ifndef POD_BASE_ARENA_H
#define POD_BASE_ARENA_H

#include "base/status.h"

#include <stddef.h>

typedef struct pod_arena pod_arena;
typedef struct pod_file_guard pod_file_guard;
typedef pod_status pod_arena_job(pod_arena *arena, void *context, pod_error *err);

/* Runs `job` in a fresh arena, and frees it. Gives POD_ECANNOT if the host's memory ran out. Every
 * job runs in the default mode of base/thread_mode.h. */
pod_status pod_arena_run(pod_arena_job *job, void *context, pod_error *err);

/* The same for a job that can be followed and cancelled, as base/progress.h tells. `monitor` may
 * be NULL. */
pod_status pod_arena_run_monitored(pod_monitor *monitor, pod_arena_job *job, void *context,
                                   pod_error *err);

/* Runs a job that makes an object of podsim.h. If the job succeeds, its arena is kept with one
 * reference, and the job must have stored it in the object. Nothing more may be allocated from a
 * kept arena, so any thread may read it. `monitor` may be NULL. */
pod_status pod_arena_run_and_keep(pod_monitor *monitor, pod_arena_job *job, void *context,
                                  pod_error *err);
/* The last reference frees a kept arena. These four take NULL for an object that has none, since
 * it lives in an arena that outlasts its users. */
void pod_arena_release(pod_arena *kept);
/* Takes a new reference, which the caller releases. */
void pod_arena_retain(pod_arena *kept);
/* Takes a new reference, which `arena` releases when it goes. */
void pod_arena_hold(pod_arena *arena, pod_arena *kept);
/* Hands the caller's reference over to `arena`. */
void pod_arena_adopt(pod_arena *arena, pod_arena *kept);

/* A memo is what was worked out from a kept object, and goes with it. Any thread may ask for one.
 * If there is none for `key`, `make` is called in a new arena and gives it. Threads that ask at the
 * same time may each make one, but all get the same. `arena` is the caller's. */
typedef const void *pod_memo_maker(pod_arena *arena, const void *context);
const void *pod_arena_memo(pod_arena *arena, pod_arena *kept, const void *key, pod_memo_maker *make,
                           const void *context);

pod_monitor *pod_arena_monitor(const pod_arena *arena) __attribute__((returns_nonnull));
/* Leaves the job here if it has been cancelled. */
void pod_checkpoint(pod_arena *arena);
/* Leaves the job here, as if it had been cancelled. */
_Noreturn void pod_arena_cancel(pod_arena *arena);

/* The guard of base/file_guard.h, or NULL. A child takes its parent's. */
pod_file_guard *pod_arena_guard(const pod_arena *arena);
void pod_arena_set_guard(pod_arena *arena, pod_file_guard *guard);

/* An arena for scratch work. Destroying it early is optional: it also goes with its parent. */
pod_arena *pod_arena_child(pod_arena *parent);
void pod_arena_destroy(pod_arena *child);

/* Zeroed memory for `count` items. */
void *pod_arena_alloc(pod_arena *arena, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull));
void *pod_arena_copy(pod_arena *arena, const void *items, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull));
#define POD_NEW(arena, type, count) ((type *)pod_arena_alloc(arena, count, sizeof(type)))

/* Ends the arena's run as a failed allocation does. */
_Noreturn void pod_arena_exhaust(pod_arena *arena);
/* Ends it with POD_ECANNOT and another message, as when a GPU is full or has failed. */
_Noreturn void pod_arena_fail(pod_arena *arena, const pod_error *cause);
/* Sets what the run's message advises if memory runs out from here on. The text is copied. */
void pod_arena_advise(pod_arena *arena, const char *advice);

/* Uninitialised bulk memory on a cache line, which can be given back early. NULL may be freed. */
void *pod_bulk_alloc(pod_arena *arena, size_t bytes) __attribute__((returns_nonnull));
void pod_bulk_free(void *buffer);
/* Hands a buffer to another arena, even of another run. No other thread may be using either. */
void pod_bulk_move(pod_arena *to, void *buffer);

/* Zeroed memory that stands for something else, such as an open file. `release` is called on it
 * when the arena goes, however the job ended, and before any older memory is freed. */
void *pod_arena_resource(pod_arena *arena, size_t bytes, void (*release)(void *resource))
    __attribute__((returns_nonnull));

/* A growing array, empty when zeroed:  POD_LIST(int) ids = {0};  POD_PUSH(arena, &ids, 7); */
#define POD_LIST(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type takes no parentheses */         \
        int count, capacity;                                                                       \
    }
#define POD_PUSH(arena, list, ...)                                                                 \
    do {                                                                                           \
        if (!(list)->items || (list)->count == (list)->capacity)                                   \
            (list)->items =                                                                        \
                pod_arena_grow(arena, (list)->items, &(list)->capacity, sizeof *(list)->items);    \
        (list)->items[(list)->count] = (__VA_ARGS__);                                              \
        (list)->count++;                                                                           \
    } while (0)
/* For POD_PUSH: a copy of a full list's items, with twice the room. */
void *pod_arena_grow(pod_arena *arena, const void *items, int *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

#define POD_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

#endif
