#include "program/rewrite.h"

void pod_walk(const pod_block *block, pod_op_visitor *visit, void *context)
{
    for (int i = 0; i < block->ops.count; i++) {
        pod_op *op = block->ops.items[i];
        visit(op, context);
        for (int r = 0; r < op->regions.count; r++)
            pod_walk(op->regions.items[r], visit, context);
    }
}

pod_block pod_take_ops(pod_block *block)
{
    pod_block old = *block;
    block->ops.items = NULL;
    block->ops.count = block->ops.capacity = 0;
    return old;
}

bool pod_keeps_order(const pod_op *op)
{
    if (op->code != POD_OP_TRANSPOSE && op->code != POD_OP_BROADCAST_IN_DIM)
        return pod_only_reshapes(op);
    const pod_type *from = pod_operand_type(op, 0), *to = pod_result_type(op, 0);
    const pod_type *listed = op->code == POD_OP_TRANSPOSE ? to : from;
    for (int i = 0, previous = -1; i < op->dims.count; i++) {
        if (listed->dims[i] > 1 && op->dims.at[i] < previous)
            return false;
        previous = listed->dims[i] > 1 ? op->dims.at[i] : previous;
    }
    return pod_type_elements(from) == pod_type_elements(to);
}

static void count_values(const pod_values *values, int *uses)
{
    for (int i = 0; i < values->count; i++)
        uses[values->items[i]->id]++;
}

static void count_uses_by(pod_op *op, void *uses)
{
    count_values(&op->operands, uses);
    for (int r = 0; r < op->regions.count; r++)
        count_values(&op->regions.items[r]->results, uses);
}

int *pod_count_uses(pod_arena *arena, const pod_graph *graph)
{
    int *uses = POD_NEW(arena, int, graph->value_count);
    pod_walk(graph->main, count_uses_by, uses);
    count_values(&graph->main->results, uses);
    return uses;
}

void pod_remap(pod_values *values, pod_value *const *map)
{
    for (int i = 0; i < values->count; i++)
        if (map[values->items[i]->id])
            values->items[i] = map[values->items[i]->id];
}
