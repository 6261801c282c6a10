/* Runs a block on every active device of this rank. Between two fusions that need them all, each
 * device works alone. */
#include "runtime/executor/state.h"

#include "base/progress.h"

static void show_results(pod_executor *e, const pod_values *results, const pod_device *device)
{
    pod_arena *scratch = pod_arena_child(e->arena);
    for (int i = 0; i < results->count; i++) {
        pod_tensor tensor = pod_device_map(scratch, e->compute.backend,
                                           pod_table_tensor(&device->table, results->items[i]));
        e->observer->see(e->observer->context, results->items[i], device->position, &tensor);
    }
    pod_arena_destroy(scratch);
}

static void finish_fusion(pod_executor *e, const pod_fusion *fusion, int local)
{
    pod_device *device = &e->devices[local];
    if (e->observer)
        show_results(e, &fusion->writes, device);
    for (int i = 0; i < fusion->frees.count; i++)
        pod_table_clear(&device->table, fusion->frees.items[i]);
}

static bool needs_everyone(const pod_fusion *fusion)
{
    return fusion->communicates || fusion->calls_host || pod_runs_blocks(fusion->op);
}

/* Checks and observed fusions go one by one, so that the same fault is always found first. */
static bool may_join_stretch(const pod_executor *e, const pod_fusion *fusion)
{
    return !e->observer && !needs_everyone(fusion) && fusion->op->code != POD_OP_CHECK;
}

/* Runs the fusions from `first` that each device can do alone, and gives the one after them. */
static const pod_thunk *run_alone(pod_executor *e, const pod_thunk *first,
                                  const pod_thunk *block_end, const bool *is_active)
{
    const pod_thunk *end = first;
    bool goes_alone = !may_join_stretch(e, first->fusion);
    pod_stretch_begin(e, is_active);
    do
        pod_stretch_add(e, end++);
    while (!goes_alone && end < block_end && may_join_stretch(e, end->fusion) &&
           !pod_stretch_is_full(&e->stretch));
    pod_stretch_run(e, goes_alone);
    if (e->observer)
        FOR_EACH_ACTIVE (local, e, is_active)
            finish_fusion(e, first->fusion, local);
    return end;
}

static void run_together(pod_executor *e, const pod_thunk *thunk, const bool *is_active)
{
    pod_opcode code = thunk->fusion->op->code;
    if (code == POD_OP_COLLECTIVE)
        pod_execute_collective(e, thunk, is_active);
    else if (pod_is_host_transfer(thunk->fusion->op))
        pod_execute_host_transfer(e, thunk->fusion->op, is_active);
    else if (code == POD_OP_WHILE)
        pod_execute_while(e, thunk, is_active);
    else if (code == POD_OP_KERNEL)
        pod_execute_kernel(e, thunk, is_active);
    else
        pod_execute_case(e, thunk, is_active);
    FOR_EACH_ACTIVE (local, e, is_active)
        finish_fusion(e, thunk->fusion, local);
}

void pod_execute_block(pod_executor *executor, const pod_thunks *block, const bool *is_active)
{
    const pod_thunk *end = block->items + block->count;
    for (const pod_thunk *at = block->items, *next; at < end; at = next) {
        next = at + 1;
        if (needs_everyone(at->fusion))
            run_together(executor, at, is_active);
        else
            next = run_alone(executor, at, end, is_active);
        pod_progress_add(executor->arena, block == &executor->program->main ? next - at : 0);
    }
}
