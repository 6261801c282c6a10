#include "runtime/executor/state.h"

#include "base/progress.h"

#include <math.h>

static void place_on_pod(pod_executor *e)
{
    const pod_ranks *ranks = e->epoch->ranks;
    const pod_network *network = pod_network_of(e->executable);
    const pod_mesh *mesh = e->program->graph->mesh;
    pod_groups everyone = {1, mesh->device_count, mesh->device_at};
    e->device_count = network->device_count;
    e->device_at = mesh->device_at;
    e->position_of = pod_groups_index(e->arena, &everyone, network->device_count);
    e->first_device = pod_first_device_of_rank(ranks, network, ranks->rank);
    e->local_count = pod_first_device_of_rank(ranks, network, ranks->rank + 1) - e->first_device;
    e->network = network;
    e->link_bytes = POD_NEW(e->arena, int64_t, network->link_count);
}

static pod_device make_device(const pod_executor *e, int position)
{
    const pod_loaded_program *program = e->program;
    return (pod_device){
        .position = position,
        .table = {e->hbm, POD_NEW(e->arena, pod_table_entry *, program->graph->value_count)},
        .reads = POD_NEW(e->arena, void *, program->most_reads),
        .results = POD_NEW(e->arena, void *, program->most_results)};
}

pod_executor *pod_executor_create(pod_epoch *epoch, const pod_compute *compute,
                                  const pod_loaded_program *program,
                                  const pod_executable *executable)
{
    static const int only_zero[] = {0};
    pod_executor *e = POD_NEW(epoch->arena, pod_executor, 1);
    *e = (pod_executor){.arena = epoch->arena,
                        .epoch = epoch,
                        .program = program,
                        .executable = executable,
                        .compute = *compute,
                        .device_count = 1,
                        .device_at = only_zero,
                        .position_of = only_zero,
                        .local_count = 1,
                        .hbm = pod_hbm_make(epoch->arena, compute->backend),
                        .shares = true,
                        .most_trips = -1};
    if (executable)
        place_on_pod(e);
    e->devices = POD_NEW(e->arena, pod_device, e->local_count);
    for (int local = 0; local < e->local_count; local++)
        if (e->position_of[e->first_device + local] != POD_NO_MEMBER)
            e->devices[local] = make_device(e, e->position_of[e->first_device + local]);
    return e;
}

void pod_executor_count_zero_tiles(pod_executor *executor)
{
    executor->shares = false;
    for (int local = 0; local < executor->local_count; local++)
        executor->devices[local].counters.tiles.side = executor->network->hardware->chip.mxu_side;
}

static void finish_work(void *backend)
{
    (*(const pod_backend **)backend)->synchronise();
}

/* A back end may write to the meter until its work is done, however the run ends. */
void pod_executor_measure_mxu(pod_executor *executor)
{
    executor->meter = pod_meter_make(executor->arena);
    const pod_backend **backend =
        pod_arena_resource(executor->arena, sizeof(pod_backend *), finish_work);
    *backend = executor->compute.backend;
    for (int local = 0; local < executor->local_count; local++)
        executor->devices[local].counters.meter = executor->meter;
}

void pod_executor_bound_rounding(pod_executor *executor)
{
    executor->bounds_rounding = true;
}

void pod_executor_connect_host(pod_executor *executor, const pod_host_callbacks *host)
{
    executor->host = host;
}

static pod_buffer_table *table_at(const pod_executor *e, int position)
{
    return &e->devices[e->device_at[position] - e->first_device].table;
}

pod_table_entry *pod_executor_lend(pod_executor *executor, int argument, int position, void *memory,
                                   void *owner, bool may_repeat)
{
    void *unlisted = NULL;
    void **listed = may_repeat
                        ? pod_map_slot(executor->arena, &executor->lent, &memory, sizeof memory)
                        : &unlisted;
    pod_table_entry *entry = *listed;
    if (!entry) {
        *listed = entry = pod_entry_make(executor->hbm);
        *entry = (pod_table_entry){.data = memory, .owner = owner, .is_ready = true};
    }
    pod_table_name(table_at(executor, position),
                   executor->program->graph->main->arguments.items[argument], entry);
    return entry;
}

void pod_executor_adopt(pod_executor *executor, pod_table_entry *entry)
{
    entry->owner = NULL;
    pod_entry_fill(executor->hbm, entry, entry->data);
}

void pod_executor_fail(pod_executor *executor, pod_status status, const pod_op *op,
                       const char *cause)
{
    pod_status no_failure = POD_OK;
    if (!atomic_compare_exchange_strong(&executor->status, &no_failure, status))
        return;
    pod_error_set(&executor->error, "%s", cause);
    if (op && op->location)
        pod_error_locate(&executor->error, "%s", op->location);
}

pod_status pod_executor_run(pod_executor *executor, const pod_observer *observer, pod_error *err)
{
    bool *is_in_mesh = POD_NEW(executor->arena, bool, executor->device_count);
    for (int device = 0; device < executor->device_count; device++)
        is_in_mesh[device] = executor->position_of[device] != POD_NO_MEMBER;
    executor->observer = observer;
    pod_progress_begin(executor->arena,
                       executor->executable && !observer ? "computing values" : "checking",
                       executor->program->main.count);
    pod_execute_block(executor, &executor->program->main, is_in_mesh);
    executor->compute.backend->synchronise();
    POD_TRY(pod_backend_check(executor->compute.backend, err));
    if (executor->status != POD_OK)
        *err = executor->error;
    return executor->status;
}

pod_table_entry *pod_executor_result(const pod_executor *executor, int result, int position)
{
    return pod_table_entry_of(table_at(executor, position),
                              executor->program->graph->main->results.items[result]);
}

void pod_executor_stats(const pod_executor *executor, pod_execute_stats *stats)
{
    stats->zero_tile_share = INFINITY;
    for (int local = 0; local < executor->local_count; local++) {
        const pod_device *device = &executor->devices[local];
        const pod_tile_tally *tiles = &device->counters.tiles;
        if (tiles->all > 0)
            stats->zero_tile_share = fmin(stats->zero_tile_share, tiles->zero / tiles->all);
    }
    stats->mxu_flops_per_s = pod_meter_flops_per_s(executor->meter);
    stats->most_trips = executor->most_trips;

    stats->rounding_error = executor->rounding_error;
    stats->moved_bytes = 0;
    for (int link = 0; link < executor->network->link_count; link++) {
        stats->moved_bytes += executor->link_bytes[link];
        if (stats->link_bytes)
            stats->link_bytes[link] = executor->link_bytes[link];
    }
}
