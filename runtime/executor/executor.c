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
    e->collectives =
        (pod_collective_executor){.epoch = e->epoch,
                                  .compute = &e->compute,
                                  .network = network,
                                  .first_device = e->first_device,
                                  .local_count = e->local_count,
                                  .link_bytes = POD_NEW(e->arena, int64_t, network->link_count)};
}

static pod_device make_device(const pod_executor *e, int position)
{
    const pod_loaded_program *program = e->program;
    return (pod_device){
        .position = position,
        .counters.meter = e->meter,
        .table = pod_table_make(e->arena, e->compute.backend, program->graph->value_count),
        .reads = POD_NEW(e->arena, void *, program->most_reads),
        .results = POD_NEW(e->arena, void *, program->most_results)};
}

pod_executor *pod_executor_create(pod_epoch *epoch, const pod_compute *compute,
                                  const pod_loaded_program *program,
                                  const pod_executable *executable)
{
    static const int only_zero[] = {0};
    const pod_graph *graph = program->graph;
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
                        .last_result_of = POD_NEW(epoch->arena, int, graph->value_count),
                        .meter = pod_meter_make(epoch->arena),
                        .most_trips = -1};
    if (executable)
        place_on_pod(e);
    e->devices = POD_NEW(e->arena, pod_device, e->local_count);
    for (int local = 0; local < e->local_count; local++)
        if (e->position_of[e->first_device + local] != POD_NO_MEMBER)
            e->devices[local] = make_device(e, e->position_of[e->first_device + local]);
    for (int i = 0; i < graph->main->results.count; i++)
        e->last_result_of[graph->main->results.items[i]->id] = i;
    return e;
}

void pod_executor_count_zero_tiles(pod_executor *executor)
{
    for (int local = 0; local < executor->local_count; local++)
        executor->devices[local].counters.tiles.side =
            executor->collectives.network->hardware->chip.mxu_side;
}

void pod_executor_connect_host(pod_executor *executor, const pod_host_callbacks *host)
{
    executor->host = host;
}

static pod_buffer_table *table_at(const pod_executor *e, int position)
{
    return &e->devices[e->device_at[position] - e->first_device].table;
}

void pod_executor_lend(pod_executor *executor, int argument, int position, void *memory)
{
    pod_table_borrow(executor->arena, table_at(executor, position),
                     executor->program->graph->main->arguments.items[argument], memory);
}

void pod_executor_donate(pod_executor *executor, int argument, int position)
{
    pod_table_adopt(table_at(executor, position),
                    executor->program->graph->main->arguments.items[argument]);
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

/* The result is a copy if anything else still needs its array. */
void *pod_executor_take(pod_executor *executor, int result, int position)
{
    const pod_value *value = executor->program->graph->main->results.items[result];
    pod_buffer_table *table = table_at(executor, position);
    bool is_last_use = executor->last_result_of[value->id] == result;
    if (is_last_use && pod_table_is_alone(table, value))
        return pod_table_take(executor->arena, table, value);
    void *copy = pod_device_clone(executor->arena, table->backend, pod_table_data(table, value),
                                  pod_type_bytes(&value->type));
    if (is_last_use)
        pod_table_clear(table, value);
    return copy;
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

    const pod_collective_executor *collectives = &executor->collectives;
    stats->rounding_error = collectives->rounding_error;
    stats->moved_bytes = 0;
    for (int link = 0; link < collectives->network->link_count; link++) {
        stats->moved_bytes += collectives->link_bytes[link];
        if (stats->link_bytes)
            stats->link_bytes[link] = collectives->link_bytes[link];
    }
}
