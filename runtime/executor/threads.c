/* Shares a rank's threads among its devices. If the devices are many, each works on a thread of its
 * own. If not, they take turns and each op uses all threads, which is slower but leaves none idle.
 */
#include "runtime/executor/state.h"

#include "base/progress.h"
#include "base/workers.h"

/* Below this many elements, waking the threads costs more than it saves: on a busy host it can take
 * a millisecond. */
enum { LEAST_SHARED_ELEMENTS = 1024 * 1024 };

/* Each thread takes whole devices only if that keeps the threads busy for this share of the time.
 */
#define LEAST_BUSY_SHARE 0.8

/* A job for each active device of this rank. */
typedef struct device_loop {
    const pod_executor *executor;
    const bool *is_active;
    pod_device_job *job;
    const void *context;
    const pod_compute *compute;
    atomic_bool has_failed;
} device_loop;

typedef struct device_call {
    const device_loop *loop;
    int local;
} device_call;

static pod_status make_call(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    const device_call *call = context;
    call->loop->job(arena, call->loop->context, call->local, call->loop->compute);
    return POD_OK;
}

static int count_concurrent_devices(const pod_executor *e, const bool *is_active, double elements)
{
    int devices = 0, threads = e->compute.threads;
    FOR_EACH_ACTIVE (local, e, is_active)
        devices++;
    if (e->observer || e->compute.backend->has_own_memory ||
        elements * devices < LEAST_SHARED_ELEMENTS)
        return 1;
    bool fills_threads = devices >= LEAST_BUSY_SHARE * (double)pod_round_up(devices, threads);
    return fills_threads || elements < LEAST_SHARED_ELEMENTS ? (int)pod_min(devices, threads) : 1;
}

/* An arena serves one thread, so each call gets its own. */
static void call_in_own_arena(void *context, int local)
{
    device_loop *loop = context;
    const pod_executor *e = loop->executor;
    if (!loop->is_active[e->first_device + local])
        return;
    pod_monitor part = {.whole = pod_arena_monitor(e->arena)};
    pod_error unread;
    if (pod_arena_run_monitored(&part, make_call, &(device_call){loop, local}, &unread) != POD_OK)
        loop->has_failed = true;
}

static void call_in_parallel(device_loop *loop)
{
    const pod_executor *e = loop->executor;
    pod_parallel_for(e->compute.threads, e->local_count, call_in_own_arena, loop);
    pod_checkpoint(e->arena);
    if (loop->has_failed) /* No one cancelled, so a thread ran out of memory. */
        pod_arena_exhaust(e->arena);
}

void pod_on_each_device(pod_executor *executor, const bool *is_active, double elements,
                        pod_device_job *job, const void *context)
{
    int concurrent = count_concurrent_devices(executor, is_active, elements);
    pod_compute compute = executor->compute;
    if (concurrent > 1 || elements < LEAST_SHARED_ELEMENTS)
        compute.threads = 1;
    if (concurrent > 1) {
        call_in_parallel(&(device_loop){executor, is_active, job, context, &compute, false});
        return;
    }
    FOR_EACH_ACTIVE (local, executor, is_active)
        job(executor->arena, context, local, &compute);
}
