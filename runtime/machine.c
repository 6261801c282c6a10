#include "runtime/machine_state.h"

#include "base/progress.h"

#include <math.h>

static pod_routines routines_of(pod_arena *arena, const pod_graph *program, bool fuses)
{
    pod_tasks *tasks = pod_fuse(arena, program, fuses);
    pod_mark_deaths(arena, program, tasks);
    return pod_plan_routines(arena, program, tasks);
}

static pod_machine *create(pod_arena *arena, const pod_graph *program, const pod_mxu *mxu,
                           pod_ranks ranks, int local_count)
{
    pod_machine *machine = POD_NEW(arena, pod_machine, 1);
    *machine = (pod_machine){.arena = arena,
                             .program = program,
                             .mxu = mxu,
                             .ranks = ranks,
                             .routines = routines_of(arena, program, true),
                             .mover = {.arena = arena,
                                       .ranks = &machine->ranks,
                                       .device_count = local_count,
                                       .numerics = mxu->numerics},
                             .devices = POD_NEW(arena, pod_device, local_count),
                             .most_trips = -1,
                             .device_count = 1,
                             .position_of = POD_NEW(arena, int, 1)};
    for (int local = 0; local < local_count; local++)
        machine->devices[local] = (pod_device){
            .mesh = program->mesh, .registers = pod_registers_make(arena, program->value_count)};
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
    for (int local = 0; local < end - first; local++) {
        machine->devices[local].position = machine->position_of[first + local];
        machine->devices[local].tally.side = network->hardware->chip.mxu_side;
    }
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
    int64_t devices = pod_max(machine->mover.device_count, 1);
    int64_t at_work = pod_min(devices, machine->mxu->threads);
    return pod_saturating_add(
        pod_plan_memory(arena, machine->program, machine->routines.tasks, POD_ON_HOST).peak_bytes,
        machine->routines.scratch_bytes / devices * at_work);
}

double pod_machine_mxu_flops_per_s(const pod_machine *machine)
{
    double flops = 0, seconds = 0;
    for (int local = 0; local < machine->mover.device_count; local++) {
        flops += machine->devices[local].mxu_flops;
        seconds += machine->devices[local].mxu_s;
    }
    return seconds > 0 ? flops / seconds : 0;
}

double pod_machine_zero_tile_share(const pod_machine *machine)
{
    double least = INFINITY;
    for (int local = 0; local < machine->mover.device_count; local++) {
        const pod_tile_tally *tally = &machine->devices[local].tally;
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
        pod_register_set(machine->arena, &machine->devices[local].registers, value, shard.data);
}

pod_status pod_machine_run(pod_machine *machine, const pod_observer *observer, pod_error *err)
{
    bool *everyone = POD_NEW(machine->arena, bool, machine->device_count);
    memset(everyone, true, machine->device_count);
    machine->observer = observer;
    if (observer) /* it sees the values that fusion would hide */
        machine->routines = routines_of(machine->arena, machine->program, false);
    pod_progress_begin(machine->arena, machine->plan && !observer ? "computing values" : "checking",
                       machine->routines.tasks->list.count);
    pod_execute_block(machine, &machine->routines, everyone);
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
        pod_registers *registers = &machine->devices[local].registers;
        bool is_last = !is_returned_later(results, result);
        shard = pod_register_tensor(registers, value);
        if (is_last && pod_register_is_alone(registers, value))
            shard.data = pod_register_take(machine->arena, registers, value);
        else
            shard =
                pod_tensor_convert(machine->arena, &shard, value->type.dtype, POD_NUMERICS_IEEE);
        if (is_last)
            pod_register_clear(registers, value);
    }
    carry(machine, host, POD_ROOT_RANK, &shard);
    return shard;
}
