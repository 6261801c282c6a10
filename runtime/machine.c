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
                                       .local_count = local_count,
                                       .numerics = mxu->numerics},
                             .devices = POD_NEW(arena, pod_device, local_count),
                             .last_result_of = POD_NEW(arena, int, program->value_count),
                             .most_trips = -1,
                             .device_count = 1,
                             .position_of = POD_NEW(arena, int, 1)};
    for (int local = 0; local < local_count; local++)
        machine->devices[local] = (pod_device){
            .mesh = program->mesh, .registers = pod_registers_make(arena, program->value_count)};
    for (int i = 0; i < program->main->results.count; i++)
        machine->last_result_of[program->main->results.items[i]->id] = i;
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
    int64_t devices = pod_max(machine->mover.local_count, 1);
    int64_t at_work = pod_min(devices, machine->mxu->threads);
    return pod_saturating_add(
        pod_plan_memory(arena, machine->program, machine->routines.tasks, POD_ON_HOST).peak_bytes,
        machine->routines.scratch_bytes / devices * at_work);
}

double pod_machine_mxu_flops_per_s(const pod_machine *machine)
{
    double flops = 0, seconds = 0;
    for (int local = 0; local < machine->mover.local_count; local++) {
        flops += machine->devices[local].mxu_flops;
        seconds += machine->devices[local].mxu_s;
    }
    return seconds > 0 ? flops / seconds : 0;
}

double pod_machine_zero_tile_share(const pod_machine *machine)
{
    double least = INFINITY;
    for (int local = 0; local < machine->mover.local_count; local++) {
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

pod_status pod_machine_run(pod_machine *machine, const pod_observer *observer, pod_error *err)
{
    pod_machine_settle(machine);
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
