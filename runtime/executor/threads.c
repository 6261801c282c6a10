/* Shares a rank's threads among its devices. If the devices are many, each works on a thread of its
 * own. If not, they take turns and each op uses all threads, which is slower but leaves none idle.
 */
#include "runtime/executor/state.h"

#include "base/progress.h"

/* That repay waking the threads, which on a busy host can take a millisecond. */
enum { LEAST_SHARED_ELEMENTS = 1024 * 1024 };

/* Of the threads' time, if each takes whole devices. */
#define LEAST_BUSY_SHARE 0.8

typedef struct device_call {
    pod_device_job *job;
    const void *context;
    int local;
    const pod_mxu *mxu;
} device_call;

static pod_status make_call(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    const device_call *call = context;
    call->job(arena, call->context, call->local, call->mxu);
    return POD_OK;
}

static int count_concurrent_devices(const pod_executor *e, const bool *is_active, double elements)
{
    int devices = 0, threads = e->mxu->threads;
    FOR_EACH_ACTIVE (local, e, is_active)
        devices++;
    if (e->observer || elements * devices < LEAST_SHARED_ELEMENTS)
        return 1;
    bool fills_threads = devices >= LEAST_BUSY_SHARE * (double)pod_round_up(devices, threads);
    return fills_threads || elements < LEAST_SHARED_ELEMENTS ? (int)pod_min(devices, threads) : 1;
}

/* An arena serves one thread, so each call gets its own. */
static void call_in_parallel(pod_executor *e, const bool *is_active, device_call call)
{
    int failures = 0;
#pragma omp parallel for num_threads(e->mxu->threads) schedule(dynamic) firstprivate(call) reduction(+ : failures)
    for (int local = 0; local < e->mover.local_count; local++) {
        pod_monitor part = {.whole = pod_arena_monitor(e->arena)};
        pod_error unread;
        call.local = local;
        if (is_active[e->mover.first_device + local])
            failures += pod_arena_run_monitored(&part, make_call, &call, &unread) != POD_OK;
    }
    pod_checkpoint(e->arena);
    if (failures > 0) /* no one cancelled, so a thread ran out of memory */
        pod_arena_exhaust(e->arena);
}

void pod_on_each_device(pod_executor *executor, const bool *is_active, double elements,
                        pod_device_job *job, const void *context)
{
    int concurrent = count_concurrent_devices(executor, is_active, elements);
    pod_mxu mxu = *executor->mxu;
    if (concurrent > 1 || elements < LEAST_SHARED_ELEMENTS)
        mxu.threads = 1;
    FOR_EACH_ACTIVE (local, executor, is_active)
        executor->devices[local].concurrent_devices = concurrent;
    if (concurrent > 1) {
        call_in_parallel(executor, is_active, (device_call){job, context, .mxu = &mxu});
        return;
    }
    FOR_EACH_ACTIVE (local, executor, is_active)
        job(executor->arena, context, local, &mxu);
}
