/* The traces of a program's collectives, which its later trips and runs use again. Any thread may
 * use a cache. */
#ifndef POD_RUNTIME_EXECUTOR_TRACE_CACHE_H
#define POD_RUNTIME_EXECUTOR_TRACE_CACHE_H

#include "runtime/executor/collective_trace.h"

typedef struct pod_trace_cache pod_trace_cache;

/* It has a place for each number below `count`. */
pod_trace_cache *pod_trace_cache_make(pod_arena *arena, int count);

/* pod_trace_schedule, where all groups join and a number always comes with the same schedule. The
 * trace lasts as long as both `arena` and the cache. */
const pod_trace *pod_cached_trace(pod_arena *arena, pod_trace_cache *cache, int number,
                                  const pod_network *network, const pod_schedule *schedule,
                                  pod_device_range devices, const bool *joins);

#endif
