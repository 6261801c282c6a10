/* Runs each op of a block on every active device of this rank. */
#include "runtime/machine_state.h"

#include "chip/evaluate.h"
#include "program/flops.h"
#include "runtime/blocks.h"

/* Whether the task may overwrite the array of its first operand. */
static bool owns_operand(const pod_machine *m, const pod_task *task, int local)
{
    const pod_value *operand = task->op->operands.items[0];
    return (*pod_register(&m->registers, operand, local))->names == 1 && pod_dies_in(task, operand);
}

static pod_tensor operand_of(const pod_machine *m, const pod_op *op, int index, int local)
{
    return pod_register_tensor(&m->registers, op->operands.items[index], local);
}

static pod_tensor take_shard(const pod_machine *m, const pod_op *op, int local, int position)
{
    const pod_type *type = &op->results.items[0]->type;
    pod_tensor whole = operand_of(m, op, 0, local);
    int64_t start[POD_MAX_RANK];
    pod_shard_start(m->program->mesh, &op->sharding->spec, type, position, start);
    return pod_tensor_window(m->arena, &whole, start, type);
}

static pod_tensor fill_padding(const pod_machine *m, const pod_op *op, int local, int position)
{
    pod_tensor shard = operand_of(m, op, 0, local),
               filled = pod_tensor_zeros(m->arena, &shard.type);
    int64_t start[POD_MAX_RANK], strides[POD_MAX_RANK];
    pod_type_strides(&shard.type, strides);
    if (op->operands.count > 1)
        pod_copy_strided(filled.data, strides, operand_of(m, op, 1, local).data,
                         (int64_t[POD_MAX_RANK]){0}, &shard.type);
    pod_shard_start(m->program->mesh, &op->sharding->spec, &shard.type, position, start);
    pod_type real = shard.type;
    for (int d = 0; d < real.rank; d++)
        real.dims[d] = pod_max(0, pod_min(real.dims[d], op->sharding->whole.dims[d] - start[d]));
    pod_copy_strided(filled.data, strides, shard.data, strides, &real);
    return filled;
}

/* Without this, a scan would copy its whole stack of outputs on every trip. */
static void update_in_place(pod_machine *m, const pod_op *op, int local)
{
    pod_tensor array = operand_of(m, op, 0, local), update = operand_of(m, op, 1, local);
    int64_t start[POD_MAX_RANK];
    for (int d = 0; d < array.type.rank; d++) {
        pod_tensor index = operand_of(m, op, 2 + d, local);
        double last = (double)(array.type.dims[d] - update.type.dims[d]);
        double wanted = pod_load_real(index.type.dtype, index.data, 0);
        start[d] = (int64_t)(wanted < 0 ? 0 : wanted > last ? last : wanted);
    }
    if (update.data != array.data)
        pod_tensor_paste(&array, start, &update);
    pod_register_copy(&m->registers, op->results.items[0], op->operands.items[0], local);
}

static void evaluate(pod_machine *m, const pod_op *op, int local)
{
    int operand_count = op->operands.count;
    pod_tensor *tensors =
        pod_buffer_alloc(m->arena, (operand_count + op->results.count) * sizeof *tensors);
    for (int i = 0; i < operand_count; i++)
        tensors[i] = operand_of(m, op, i, local);
    pod_mxu mxu = *m->mxu;
    mxu.tally = m->tallies ? &m->tallies[local] : NULL;
    pod_error error;
    pod_status status = pod_evaluate(m->arena, &mxu, op, tensors, tensors + operand_count, &error);
    if (status != POD_OK)
        pod_machine_fail(m, status, NULL, error.message);
    for (int i = 0; i < op->results.count; i++)
        pod_register_set(&m->registers, op->results.items[i], local,
                         tensors[operand_count + i].data);
    pod_buffer_free(tensors);
}

static void multiply(pod_machine *m, const pod_op *op, int local)
{
    double start_s = pod_wall_clock_s();
    evaluate(m, op, local);
    m->mxu_s += pod_wall_clock_s() - start_s;
    m->mxu_flops += pod_dot_flops(pod_matmul_size(op));
}

static void run_on_device(pod_machine *m, const pod_task *task, int local)
{
    const pod_op *op = task->op;
    int position = m->position_of[m->mover.first_device + local];
    pod_tensor made;
    switch (op->code) {
    case POD_OP_RESHAPE:
    case POD_OP_OPTIMIZATION_BARRIER:
    case POD_OP_SHARDING_CONSTRAINT:
        for (int i = 0; i < op->results.count; i++)
            pod_register_copy(&m->registers, op->results.items[i], op->operands.items[i], local);
        return;
    case POD_OP_PARTITION_ID:
        made = pod_tensor_alloc(m->arena, &op->results.items[0]->type);
        pod_store_integer(made.type.dtype, made.data, 0, position);
        break;
    case POD_OP_TAKE_SHARD:
        made = take_shard(m, op, local, position);
        break;
    case POD_OP_FILL_PADDING:
        made = fill_padding(m, op, local, position);
        break;
    default:
        if (op->code == POD_OP_DYNAMIC_UPDATE_SLICE && owns_operand(m, task, local))
            update_in_place(m, op, local);
        else if (task->matmul)
            multiply(m, op, local);
        else
            evaluate(m, op, local);
        return;
    }
    pod_register_set(&m->registers, op->results.items[0], local, made.data);
}

/* All ranks know who is active here, so all find the same fault. */
static void check_attendance(pod_machine *m, const pod_op *op, const pod_groups *groups,
                             const bool *is_active, bool *joins)
{
    for (int g = 0; g < groups->count; g++) {
        const int *members = &groups->members[g * groups->size];
        int present = 0, absentee = 0;
        for (int i = 0; i < groups->size; i++) {
            present += is_active[members[i]];
            absentee = is_active[members[i]] ? absentee : members[i];
        }
        for (int i = 0; i < groups->size; i++)
            joins[members[i]] = present == groups->size;
        if (0 < present && present < groups->size)
            pod_machine_fail(m, POD_EINVAL, op,
                             pod_format(m->arena,
                                        "only %d of the %d devices of a group reach this %s, and "
                                        "device %d does not; a real pod would hang. Its branch or "
                                        "loop must go the same way on them all",
                                        present, groups->size, pod_op_name(op),
                                        m->position_of[absentee]));
    }
}

static void run_collective(pod_machine *m, const pod_task *task, const bool *is_active)
{
    const pod_op *op = task->op;
    const pod_schedule *schedule = pod_exchange_of(&m->plan->exchanges, op)->winner->schedule;
    const pod_groups *groups = &schedule->collective.groups;
    pod_arena *scratch = pod_arena_child(m->arena);
    bool *joins = POD_NEW(scratch, bool, m->device_count);
    check_attendance(m, op, groups, is_active, joins);
    const int *index = pod_groups_index(scratch, groups, m->device_count) + m->mover.first_device;
    void **buffers = POD_NEW(scratch, void *, m->mover.device_count);
    FOR_EACH_ACTIVE (local, m, joins) {
        pod_tensor operand = operand_of(m, op, 0, local);
        buffers[local] =
            pod_blocks_from_operand(m->arena, op, schedule, index[local] % groups->size, &operand,
                                    owns_operand(m, task, local));
        (*pod_register(&m->registers, op->operands.items[0], local))->data = operand.data;
    }
    pod_move(&m->mover, schedule, op->collective->reducer, joins, buffers);
    const pod_value *result = op->results.items[0];
    FOR_EACH_ACTIVE (local, m, is_active) {
        pod_tensor made = buffers[local]
                              ? pod_blocks_to_result(m->arena, op, schedule,
                                                     index[local] % groups->size, buffers[local])
                              : pod_tensor_zeros(m->arena, &result->type);
        pod_register_set(&m->registers, result, local, made.data);
    }
    pod_arena_destroy(scratch);
}

static void finish_task(pod_machine *m, const pod_task *task, int local)
{
    for (int i = 0; m->observer && i < task->op->results.count; i++) {
        const pod_value *result = task->op->results.items[i];
        pod_tensor tensor = pod_register_tensor(&m->registers, result, local);
        m->observer->see(m->observer->context, result,
                         m->position_of[m->mover.first_device + local], &tensor);
    }
    for (int i = 0; i < task->dying.count; i++)
        pod_register_clear(&m->registers, task->dying.items[i], local);
}

void pod_execute_block(pod_machine *machine, const pod_tasks *tasks, const bool *is_active)
{
    for (int t = 0; t < tasks->list.count; t++) {
        const pod_task *task = &tasks->list.items[t];
        pod_opcode code = task->op->code;
        if (code == POD_OP_COLLECTIVE)
            run_collective(machine, task, is_active);
        else if (code == POD_OP_WHILE)
            pod_execute_while(machine, task, is_active);
        else if (code == POD_OP_CASE)
            pod_execute_case(machine, task, is_active);
        FOR_EACH_ACTIVE (local, machine, is_active) {
            if (!task->communicates && !task->regions)
                run_on_device(machine, task, local);
            finish_task(machine, task, local);
        }
    }
}
