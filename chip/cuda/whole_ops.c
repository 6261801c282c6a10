/* Plans the fusions that hold only constants and ops with a lowering, and refuses the others. */
#include "base/map.h"
#include "chip/cuda/lowerings.h"

static pod_cuda_array *array_of(pod_cuda_planner *p, pod_map *arrays, const pod_value *value)
{
    void **slot = pod_map_slot(p->arena, arrays, &value->id, sizeof value->id);
    if (!*slot) {
        pod_cuda_array made = pod_cuda_temporary(p, value->type);
        *slot = pod_arena_copy(p->arena, &made, 1, sizeof made);
    }
    return *slot;
}

static pod_cuda_array *arrays_of(pod_cuda_planner *p, pod_map *arrays, const pod_values *values)
{
    pod_cuda_array *list = POD_NEW(p->arena, pod_cuda_array, values->count);
    for (int i = 0; i < values->count; i++)
        list[i] = *array_of(p, arrays, values->items[i]);
    return list;
}

static void bind(pod_cuda_planner *p, pod_map *arrays, const pod_value *value,
                 pod_cuda_buffer_kind kind, int index)
{
    int b = array_of(p, arrays, value)->buffer;
    p->plan.buffers.items[b].kind = kind;
    p->plan.buffers.items[b].index = index;
}

pod_cuda_plan pod_cuda_plan_fusion(pod_cuda_planner *p, const pod_fusion *fusion)
{
    p->plan = (pod_cuda_plan){.overwritten = -1};
    pod_opcode code = fusion->op->code;
    if (code == POD_OP_COLLECTIVE || code == POD_OP_CHECK || pod_is_host_transfer(fusion->op))
        return p->plan;
    pod_map arrays = {0};
    for (int i = 0; i < fusion->reads.count; i++)
        bind(p, &arrays, fusion->reads.items[i].value, POD_CUDA_READ, i);
    for (int i = 0; i < fusion->writes.count; i++)
        bind(p, &arrays, fusion->writes.items[i], POD_CUDA_WRITE, i);
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_op *op = fusion->ops.items[i];
        pod_cuda_lowering *lower = pod_cuda_lowering_of(op);
        if (lower) {
            lower(p, op, arrays_of(p, &arrays, &op->operands), arrays_of(p, &arrays, &op->results));
        } else if (op->code == POD_OP_CONSTANT && op != fusion->op &&
                   pod_type_equal(&op->constant.type, pod_result_type(op, 0))) {
            *array_of(p, &arrays, op->results.items[0]) = pod_cuda_constant(p, op->constant);
        } else {
            pod_error cause;
            pod_error_set(&cause, "the cuda back end cannot compute %s", pod_op_name(op));
            pod_arena_fail(p->arena, &cause);
        }
    }
    return p->plan;
}
