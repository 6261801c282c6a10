#include "base/progress.h"

#include <stdlib.h>

pod_monitor *pod_monitor_create(void)
{
    return calloc(1, sizeof(pod_monitor));
}

void pod_monitor_destroy(pod_monitor *monitor)
{
    free(monitor);
}

pod_progress pod_monitor_read(const pod_monitor *monitor)
{
    const char *stage = monitor->stage;
    int64_t done = monitor->done, total = monitor->total;
    /* A stage may have begun between those reads. */
    return (pod_progress){stage ? stage : "", total && done > total ? total : done, total};
}

void pod_monitor_cancel(pod_monitor *monitor)
{
    monitor->is_cancelled = true;
}

bool pod_monitor_is_cancelled(const pod_monitor *monitor)
{
    while (monitor && !monitor->is_cancelled)
        monitor = monitor->whole;
    return monitor != NULL;
}

void pod_progress_begin(pod_arena *arena, const char *stage, int64_t total)
{
    pod_monitor *monitor = pod_arena_monitor(arena);
    monitor->done = 0;
    monitor->total = total;
    monitor->stage = stage;
    pod_checkpoint(arena);
}

void pod_progress_add(pod_arena *arena, int64_t done)
{
    pod_arena_monitor(arena)->done += done;
    pod_checkpoint(arena);
}

pod_status pod_run_part(const pod_arena *whole, pod_arena_job *job, void *context, pod_error *err)
{
    pod_monitor part = {.whole = pod_arena_monitor(whole)};
    pod_status status = pod_arena_run_monitored(&part, job, context, err);
    pod_arena_monitor(whole)->done++;
    return status;
}
