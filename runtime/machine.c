#include "runtime/machine_state.h"

#include <math.h>

static pod_machine *create(pod_arena *arena, const pod_graph *program, const pod_mxu *mxu,
                           pod_ranks ranks, int local_count)
{
    pod_machine *machine = POD_NEW(arena, pod_machine, 1);
    *machine =
        (pod_machine){.arena = arena,
                      .program = program,
                      .mxu = mxu,
                      .ranks = ranks,
                      .tasks = pod_fuse(arena, program, false),
                      .mover = {.arena = arena,
                                .ranks = &machine->ranks,
                                .device_count = local_count,
                                .numerics = mxu->numerics},
                      .registers = pod_registers_make(arena, program->value_count, local_count),
                      .most_trips = -1,
                      .device_count = 1,
                      .position_of = POD_NEW(arena, int, 1)};
    pod_mark_deaths(arena, program, machine->tasks);
    return machine;
}

pod_machine *pod_machine_create(pod_arena *arena, const pod_plan *plan, const pod_ranks *ranks,
                                const pod_mxu *mxu)
{
    const pod_network *network = plan->network;
    int first = pod_first_device_of_rank(ranks, network, ranks->rank);
    int end = pod_first_device_of_rank(ranks, network, ranks->rank + 1);
    pod_machine *machine = create(arena, plan->program, mxu, *ranks, end - first);
    pod_groups everyone = {1, network->device_count, plan->program->mesh->device_at};
    machine->plan = plan;
    machine->device_count = network->device_count;
    machine->position_of = pod_groups_index(arena, &everyone, network->device_count);
    machine->mover.network = network;
    machine->mover.first_device = first;
    machine->mover.link_bytes = POD_NEW(arena, int64_t, network->link_count);
    machine->tallies = POD_NEW(arena, pod_tile_tally, end - first);
    for (int local = 0; local < end - first; local++)
        machine->tallies[local].side = network->hardware->chip.mxu_side;
    return machine;
}

pod_machine *pod_machine_unsharded(pod_arena *arena, const pod_graph *graph, const pod_mxu *mxu)
{
    return create(arena, graph, mxu, pod_ranks_alone(), 1);
}

const pod_graph *pod_machine_program(const pod_machine *machine)
{
    return machine->program;
}

int64_t pod_machine_device_bytes(pod_arena *arena, const pod_machine *machine)
{
    return pod_plan_memory(arena, machine->program, machine->tasks, POD_ON_HOST).peak_bytes;
}

double pod_machine_mxu_flops_per_s(const pod_machine *machine)
{
    return machine->mxu_s > 0 ? machine->mxu_flops / machine->mxu_s : 0;
}

double pod_machine_zero_tile_share(const pod_machine *machine)
{
    double least = INFINITY;
    for (int local = 0; local < machine->mover.device_count; local++) {
        const pod_tile_tally *tally = &machine->tallies[local];
        if (tally->all > 0)
            least = fmin(least, tally->zero / tally->all);
    }
    return -pod_ranks_max(&machine->ranks, -least);
}

int64_t pod_machine_most_trips(const pod_machine *machine)
{
    return machine->most_trips;
}

pod_mover *pod_machine_mover(pod_machine *machine)
{
    return &machine->mover;
}

void pod_machine_fail(pod_machine *machine, pod_status status, const pod_op *op, const char *cause)
{
    if (machine->status != POD_OK)
        return;
    machine->status = status;
    pod_error_set(&machine->error, "%s", cause);
    if (op && op->location)
        pod_error_locate(&machine->error, "%s", op->location);
}

/* Gives the rank that hosts a position, and the device's index there. */
static int locate(const pod_machine *machine, int position, int *out_local)
{
    int device = machine->plan ? machine->program->mesh->device_at[position] : 0;
    *out_local = device - machine->mover.first_device;
    return machine->plan ? pod_rank_of_device(&machine->ranks, machine->plan->network, device) : 0;
}

/* Sends a tensor from one rank to another, where it gets new memory. */
static void carry(pod_machine *machine, int from_rank, int to_rank, pod_tensor *tensor)
{
    int rank = machine->ranks.rank;
    if (from_rank == to_rank || (rank != from_rank && rank != to_rank))
        return;
    if (rank == to_rank)
        *tensor = pod_tensor_alloc(machine->arena, &tensor->type);
    pod_transfer transfer = {rank == to_rank ? from_rank : to_rank, rank == from_rank, tensor->data,
                             pod_type_bytes(&tensor->type)};
    pod_exchange(machine->arena, &machine->ranks, &transfer, 1);
    if (rank == from_rank)
        pod_tensor_free(tensor);
}

void pod_machine_give(pod_machine *machine, int argument, int position, pod_tensor shard)
{
    const pod_value *value = machine->program->main->arguments.items[argument];
    int local, host = locate(machine, position, &local);
    shard.type = value->type;
    carry(machine, POD_ROOT_RANK, host, &shard);
    if (host == machine->ranks.rank)
        pod_register_set(&machine->registers, value, local, shard.data);
}

pod_status pod_machine_run(pod_machine *machine, const pod_observer *observer, pod_error *err)
{
    bool *everyone = POD_NEW(machine->arena, bool, machine->device_count);
    memset(everyone, true, machine->device_count);
    machine->observer = observer;
    pod_execute_block(machine, machine->tasks, everyone);
    if (machine->status != POD_OK)
        *err = machine->error;
    return pod_ranks_agree(&machine->ranks, machine->status, err);
}

static bool is_returned_later(const pod_values *results, int index)
{
    for (int i = index + 1; i < results->count; i++)
        if (results->items[i] == results->items[index])
            return true;
    return false;
}

pod_tensor pod_machine_take(pod_machine *machine, int result, int position)
{
    const pod_values *results = &machine->program->main->results;
    const pod_value *value = results->items[result];
    pod_tensor shard = {.type = value->type};
    int local, host = locate(machine, position, &local);
    if (host == machine->ranks.rank) {
        pod_array *array = *pod_register(&machine->registers, value, local);
        shard.data = array->data;
        if (array->names == 1 && !is_returned_later(results, result))
            array->data = NULL;
        else
            shard =
                pod_tensor_convert(machine->arena, &shard, value->type.dtype, POD_NUMERICS_IEEE);
    }
    carry(machine, host, POD_ROOT_RANK, &shard);
    return shard;
}
