/* Runs the tasks of a stretch on the rank's threads. One thread takes a device through all of its
 * tasks, which keeps its arrays in that core's cache. A shared task goes to the first device that
 * reaches it. Threads that have no device, or that wait for a shared result, help with the ops of
 * the others. */
#include "runtime/executor/state.h"

#include "base/progress.h"
#include "base/workers.h"

/* Starting the threads can take a millisecond, so a run first does this much work without them.
 * After that they are worth waking for much less. */
enum { ELEMENTS_BEFORE_THREADS = 1024 * 1024, LEAST_SHARED_ELEMENTS = 64 * 1024 };

typedef struct stretch_run {
    pod_executor *executor;
    const pod_stretch *stretch;
    int threads;
    atomic_int busy_devices; /* that have not finished, and are not waiting */
    atomic_bool has_failed;
} stretch_run;

/* One device's way through the stretch. */
typedef struct walk {
    stretch_run *run;
    int index; /* among the active devices */
    const pod_table_entry *awaited;
} walk;

int pod_threads_for(pod_executor *executor, double elements)
{
    executor->work_elements += elements;
    bool is_worth_it =
        elements >= LEAST_SHARED_ELEMENTS && executor->work_elements >= ELEMENTS_BEFORE_THREADS;
    return is_worth_it && !executor->compute.backend->has_own_memory ? executor->compute.threads
                                                                     : 1;
}

/* How many threads an op may expect. Devices start in waves of one for each thread, and those of a
 * last wave that is not full share all the threads. So do the devices of a shared task. */
static int threads_of_task(const walk *w, const pod_task *task)
{
    int threads = w->run->threads, devices = w->run->stretch->locals.count;
    if (threads == 1)
        return 1;
    int last_wave = devices % threads;
    int64_t in_wave = w->index >= devices - last_wave ? pod_ceil_div(threads, last_wave) : 1;
    int64_t of_sharers = pod_ceil_div((int64_t)threads * task->sharers, devices);
    return (int)pod_max(pod_max(in_wave, of_sharers), threads / w->run->busy_devices);
}

static bool wait_is_over(void *context)
{
    const walk *w = context;
    return w->awaited->is_ready || w->run->has_failed;
}

static void *await(pod_arena *arena, walk *w, const pod_table_entry *entry)
{
    if (!entry->is_ready) {
        w->awaited = entry;
        w->run->busy_devices--;
        pod_workers_help_until(wait_is_over, w);
        w->run->busy_devices++;
        if (!entry->is_ready)
            pod_arena_cancel(arena);
    }
    return entry->data;
}

/* The result may take the memory of a read that nothing else will use. */
static pod_table_entry *find_overwritten(const pod_task *task, pod_table_entry *const *reads)
{
    int index = task->thunk->prepared->overwritten;
    pod_table_entry *old = index < 0 ? NULL : reads[index];
    return old && old->names == 0 && !old->owner && old->users == 1 ? old : NULL;
}

/* Whichever task comes first packs the weight, with the help of the threads that wait for it. */
static const void *pack_once(pod_arena *arena, walk *w, pod_table_entry *packed,
                             const pod_launch *launch)
{
    pod_executor *e = w->run->executor;
    if (!packed->is_taken && !atomic_exchange(&packed->is_taken, true)) {
        pod_compute compute = e->compute;
        compute.threads = w->run->threads;
        pod_entry_fill(e->hbm, packed, compute.backend->pack(arena, &compute, launch));
        if (e->hbm->is_contended)
            pod_workers_announce();
    }
    return await(arena, w, packed);
}

static void run_task(pod_arena *arena, walk *w, const pod_task *task)
{
    pod_executor *e = w->run->executor;
    const pod_stretch *s = w->run->stretch;
    const pod_device *room = &e->devices[s->locals.items[w->index]];
    int read_count = task->thunk->fusion->reads.count, count = task->thunk->fusion->writes.count;
    pod_table_entry **reads = &s->entries.items[task->first_entry], **results = reads + read_count;
    for (int i = 0; i < read_count; i++)
        room->reads[i] = await(arena, w, reads[i]);
    pod_table_entry *old = find_overwritten(task, reads);
    pod_launch launch = {.fusion = task->thunk->prepared,
                         .mesh = e->program->graph->mesh,
                         .position = e->devices[task->local].position,
                         .reads = room->reads,
                         .is_in_place = old != NULL,
                         .results = room->results,
                         .counters = &e->devices[task->local].counters};
    launch.packed = task->packed ? pack_once(arena, w, task->packed, &launch) : NULL;
    pod_compute compute = e->compute;
    compute.threads = threads_of_task(w, task);
    pod_error error;
    pod_status status = compute.backend->launch(arena, &compute, &launch, &error);
    if (status != POD_OK)
        pod_executor_fail(e, status, NULL, error.message);
    if (old) {
        room->results[0] = old->data;
        old->data = NULL;
    }
    for (int i = 0; i < count; i++)
        pod_entry_fill(e->hbm, results[i], room->results[i]);
    if (task->sharers > 1 && e->hbm->is_contended)
        pod_workers_announce();
    for (int i = 0; i < read_count + count; i++)
        pod_entry_end_use(arena, e->hbm, reads[i]);
    if (task->packed)
        pod_entry_end_use(arena, e->hbm, task->packed);
}

static pod_status walk_device(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    walk *w = context;
    const pod_stretch *s = w->run->stretch;
    for (int at = w->index; at < s->task_of.count && !w->run->has_failed; at += s->locals.count) {
        pod_task *task = &s->tasks.items[s->task_of.items[at]];
        if (task->sharers > 1 && (task->is_taken || atomic_exchange(&task->is_taken, true)))
            continue;
        pod_checkpoint(arena);
        run_task(arena, w, task);
    }
    return POD_OK;
}

/* An arena serves one thread, so each walk gets its own. */
static void walk_in_own_arena(void *context, int index)
{
    stretch_run *run = context;
    pod_monitor part = {.whole = pod_arena_monitor(run->executor->arena)};
    pod_error unread;
    if (pod_arena_run_monitored(&part, walk_device, &(walk){run, index, NULL}, &unread) != POD_OK) {
        run->has_failed = true;
        pod_workers_announce();
    }
    run->busy_devices--;
}

static void walk_in_parallel(stretch_run *run)
{
    pod_executor *e = run->executor;
    run->threads = pod_workers_start(run->threads);
    e->hbm->is_contended = true;
    pod_parallel_for(run->threads, run->stretch->locals.count, walk_in_own_arena, run);
    e->hbm->is_contended = false;
    pod_checkpoint(e->arena);
    if (run->has_failed) /* No one cancelled, so a thread ran out of memory. */
        pod_arena_exhaust(e->arena);
}

void pod_stretch_run(pod_executor *executor, bool is_in_order)
{
    const pod_stretch *s = &executor->stretch;
    stretch_run run = {executor, s, pod_threads_for(executor, s->work_elements), 1, false};
    if (run.threads > 1 && s->locals.count > 1 && !is_in_order) {
        run.busy_devices = s->locals.count;
        walk_in_parallel(&run);
        return;
    }
    for (int index = 0; index < s->locals.count; index++)
        walk_device(executor->arena, &(walk){&run, index, NULL}, NULL);
}
