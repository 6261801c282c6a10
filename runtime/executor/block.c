/* Runs a block on every active device of this rank. Between two fusions that need them all, each
 * device works alone. */
#include "runtime/executor/state.h"

#include "base/progress.h"

/* Thunks [first, end), which need no other device. */
typedef struct stretch {
    pod_executor *executor;
    const pod_thunk *first, *end;
} stretch;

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

static void launch_thunk(pod_arena *arena, pod_executor *e, pod_device *device,
                         const pod_compute *compute, const pod_thunk *thunk)
{
    const pod_fusion *fusion = thunk->fusion;
    pod_buffer_table *table = &device->table;
    for (int i = 0; i < fusion->reads.count; i++)
        device->reads[i] = pod_table_data(table, fusion->reads.items[i].value);
    int overwritten = thunk->prepared->overwritten;
    const pod_value *old = overwritten < 0 ? NULL : fusion->reads.items[overwritten].value;
    pod_launch launch = {.fusion = thunk->prepared,
                         .mesh = e->program->graph->mesh,
                         .position = device->position,
                         .reads = device->reads,
                         .is_in_place = old && pod_table_is_alone(table, old),
                         .results = device->results,
                         .counters = &device->counters};
    pod_error error;
    pod_status status = compute->backend->launch(arena, compute, &launch, &error);
    if (status != POD_OK)
        pod_executor_fail(e, status, NULL, error.message);
    const pod_values *results = &fusion->writes;
    if (launch.is_in_place)
        pod_table_copy(table, results->items[0], old);
    for (int i = launch.is_in_place; i < results->count; i++)
        pod_table_set(arena, table, results->items[i], device->results[i]);
}

static void run_stretch(pod_arena *arena, const void *context, int local,
                        const pod_compute *compute)
{
    const stretch *s = context;
    pod_device *device = &s->executor->devices[local];
    for (const pod_thunk *thunk = s->first; thunk < s->end; thunk++) {
        const pod_op *op = thunk->fusion->op;
        pod_checkpoint(arena);
        if (pod_only_renames(thunk->fusion))
            for (int i = 0; i < op->results.count; i++)
                pod_table_copy(&device->table, op->results.items[i], op->operands.items[i]);
        else
            launch_thunk(arena, s->executor, device, compute, thunk);
        finish_fusion(s->executor, thunk->fusion, local);
    }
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
    stretch s = {e, first, first};
    double elements = 0;
    for (; s.end < block_end && may_join_stretch(e, s.end->fusion); s.end++)
        elements += s.end->prepared->work_elements;
    if (s.end == first)
        s.end++;
    pod_on_each_device(e, is_active, elements, run_stretch, &s);
    return s.end;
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
