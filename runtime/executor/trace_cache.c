#include "runtime/executor/trace_cache.h"

#include "base/progress.h"

#include <stdatomic.h>

/* The traces of a large pod are too large to keep, and its runs are too long for that to matter. */
enum { MOST_KEPT_BYTES = 32 << 20 };

typedef struct kept_trace {
    pod_arena *arena;
    const pod_trace *trace;
} kept_trace;

struct pod_trace_cache {
    int count;
    atomic_llong bytes;
    _Atomic(kept_trace *) kept[];
};

static void release_traces(void *resource)
{
    pod_trace_cache *cache = resource;
    for (int i = 0; i < cache->count; i++)
        if (cache->kept[i])
            pod_arena_release(((kept_trace *)cache->kept[i])->arena);
}

pod_trace_cache *pod_trace_cache_make(pod_arena *arena, int count)
{
    pod_trace_cache *cache =
        pod_arena_resource(arena, sizeof *cache + count * sizeof *cache->kept, release_traces);
    cache->count = count;
    return cache;
}

typedef struct tracing {
    const pod_network *network;
    const pod_schedule *schedule;
    pod_device_range devices;
    const bool *joins;
    kept_trace *made;
} tracing;

static pod_status make_trace(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    tracing *t = context;
    t->made = pod_bulk_alloc(arena, sizeof *t->made);
    *t->made = (kept_trace){
        arena, pod_trace_schedule(arena, t->network, t->schedule, t->devices, t->joins)};
    return POD_OK;
}

const pod_trace *pod_cached_trace(pod_arena *arena, pod_trace_cache *cache, int number,
                                  const pod_network *network, const pod_schedule *schedule,
                                  pod_device_range devices, const bool *joins)
{
    kept_trace *kept = cache->kept[number], *none = NULL;
    if (kept && kept->trace->devices.first == devices.first &&
        kept->trace->devices.count == devices.count)
        return kept->trace;
    tracing t = {network, schedule, devices, joins, NULL};
    pod_monitor part = {.whole = pod_arena_monitor(arena)};
    if (pod_arena_run_and_keep(&part, make_trace, &t, &(pod_error){0}) != POD_OK) {
        pod_checkpoint(arena);
        pod_arena_exhaust(arena);
    }
    const pod_trace *trace = t.made->trace;
    if (cache->bytes + trace->bytes <= MOST_KEPT_BYTES &&
        atomic_compare_exchange_strong(&cache->kept[number], &none, t.made))
        cache->bytes += trace->bytes;
    else
        pod_arena_adopt(arena, t.made->arena);
    return trace;
}
