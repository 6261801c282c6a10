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

static void run_schedule(pod_arena *arena, const pod_control_context *c, const pod_op *op,
                         const pod_schedule *schedule, void **buffers)
{
    const pod_network *network = pod_network_of(c->executable);
    bool joins[MOST_DEVICES];
    for (int device = 0; device < MOST_DEVICES; device++)
        joins[device] = buffers[device] != NULL;
    pod_ranks alone = pod_ranks_alone();
    pod_error unused;
    pod_collective_executor executor = {
        .epoch = &(pod_epoch){.arena = arena, .ranks = &alone, .err = &unused},
        .compute =
            &(pod_compute){&pod_cpu_backend, c->mxu.kernel, 1, c->mxu.numerics, POD_SUMS_EXACT},
        .network = network,
        .local_count = network->device_count,
        .link_bytes = POD_NEW(arena, int64_t, network->link_count)};
    pod_run_schedule(&executor, schedule, op->collective->reducer, joins, buffers);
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
    const int *positions = groups->members, *devices = c->mesh->device_at;
    pod_tensor term = pod_tensor_alloc(scratch, pod_operand_type(op, 0));
    void *buffers[MOST_DEVICES] = {0};
    for (int i = 0; i < groups->count * groups->size; i++) {
        pod_control_read(c, operand, positions[i], &term);
        buffers[devices[positions[i]]] = pod_blocks_from_operand(scratch, &pod_cpu_backend, op,
                                                                 schedule, i % groups->size, &term);
    }
    run_schedule(scratch, c, op, schedule, buffers);
    memset(sum->data, 0, sum->copy_count * sum->copy_bytes);
    for (int i = 0; i < groups->count * groups->size; i++)
        memcpy(pod_copy_data(sum, positions[i]),
               pod_blocks_to_result(scratch, &pod_cpu_backend, op, schedule, i % groups->size,
                                    buffers[devices[positions[i]]]),
               sum->copy_bytes);
    c->work += (int64_t)c->mesh->device_count * WORK_PER_DEVICE;
    pod_arena_destroy(scratch);
    return pod_control_finish(c, sum);
}
