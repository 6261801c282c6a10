/* The bits of a sum of floats depend on its order. On a pod that is small enough to be run with
 * values, this follows the collective's own schedule, as that run does. */
#include "runtime/control/ops.h"

#include "program/reducer.h"
#include "runtime/executor/collective_buffer.h"
#include "runtime/executor/collective_executor.h"

enum { MOST_DEVICES = 64, WORK_PER_DEVICE = 32 };

const pod_schedule *pod_schedule_of_sum(const pod_control_context *c, const pod_op *op)
{
    pod_collective_kind kind = op->collective->kind;
    if ((kind != POD_ALL_REDUCE && kind != POD_REDUCE_SCATTER) ||
        pod_is_idempotent(op->collective->reducer) ||
        pod_dtype_is_integer(pod_operand_type(op, 0)->dtype) ||
        pod_network_of(c->executable)->device_count > MOST_DEVICES)
        return NULL;
    /* The slice has a copy of the op, which shares its attributes. */
    const pod_collective_instances *all = &c->executable->collectives.all;
    for (int i = 0; i < all->count; i++)
        if (all->items[i]->op->collective == op->collective &&
            pod_type_equal(pod_operand_type(all->items[i]->op, 0), pod_operand_type(op, 0)))
            return all->items[i]->selection->schedule;
    return NULL;
}

/* The operand at a position, as the schedule's blocks. */
static pod_block_array read_blocks(pod_arena *arena, pod_control_context *c,
                                   const pod_control *operand, int position,
                                   const pod_block_layout *layout)
{
    pod_tensor term = pod_tensor_alloc(arena, &layout->type);
    pod_control_read(c, operand, position, &term);
    pod_block_array blocks = {term.data, layout->row, layout->stride};
    if (layout->needs_copy) {
        blocks.data = pod_bulk_alloc(arena, pod_block_copy_bytes(layout));
        pod_cut_blocks(&pod_cpu_backend, layout, term.data, blocks.data);
    }
    return blocks;
}

/* Gives the operands and the results, which are as the trace numbers them. */
static pod_traced_collective run_schedule(pod_arena *arena, pod_control_context *c,
                                          const pod_op *op, const pod_schedule *schedule,
                                          const pod_control *operand)
{
    const pod_network *network = pod_network_of(c->executable);
    const pod_groups *groups = &op->collective->groups;
    bool joins[MOST_DEVICES] = {0};
    for (int i = 0; i < groups->count * groups->size; i++)
        joins[c->mesh->device_at[groups->members[i]]] = true;
    const pod_trace *trace = pod_trace_schedule(
        arena, network, schedule, (pod_device_range){0, network->device_count}, joins);
    pod_block_array *arrays = pod_trace_arrays(arena, trace);
    pod_block_layout in = pod_operand_layout(op, schedule), out = pod_result_layout(op, schedule);
    for (int i = 0; i < groups->count * groups->size; i++)
        arrays[c->mesh->device_at[groups->members[i]]] =
            read_blocks(arena, c, operand, groups->members[i], &in);
    for (int r = 0; r < trace->result_count; r++)
        arrays[network->device_count + r] = (pod_block_array){
            pod_bulk_alloc(arena, pod_block_copy_bytes(&out)), out.row, out.stride};
    pod_traced_collective traced = {network, schedule, trace, op->collective->reducer,
                                    arrays,  NULL};
    pod_compute compute = {&pod_cpu_backend, c->mxu.kernel, 1, c->mxu.numerics, POD_SUMS_EXACT};
    pod_run_trace(arena, NULL, &compute, &traced);
    return traced;
}

pod_control *pod_sum_by_schedule(pod_control_context *c, const pod_op *op,
                                 const pod_schedule *schedule, const pod_control *operand)
{
    pod_control *sum = pod_control_make(c, pod_result_type(op, 0), pod_all_axes_mask(c->mesh),
                                        false, operand->origin);
    if (!sum)
        return NULL;
    pod_arena *scratch = pod_arena_child(c->arena);
    const pod_groups *groups = &op->collective->groups;
    pod_traced_collective traced = run_schedule(scratch, c, op, schedule, operand);
    const pod_block_array *results = traced.arrays + traced.network->device_count;
    pod_block_layout layout = pod_result_layout(op, schedule);
    memset(sum->data, 0, sum->copy_count * sum->copy_bytes);
    for (int i = 0; i < groups->count * groups->size; i++) {
        int position = groups->members[i];
        int result = traced.trace->result_of[c->mesh->device_at[position]];
        pod_paste_blocks(&pod_cpu_backend, &layout, pod_copy_data(sum, position),
                         results[result].data);
    }
    c->work += (int64_t)c->mesh->device_count * WORK_PER_DEVICE;
    pod_arena_destroy(scratch);
    return pod_control_finish(c, sum);
}
