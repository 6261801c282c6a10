/* The MXU reads an operand in any order of its dimensions, so a dot can take the operand of a
 * transpose in place of its result. Each sum keeps its order, and nothing is copied. */
#include "chip/cpu/steps.h"

static bool holds(const pod_fusion *fusion, const pod_op *op)
{
    for (int i = 0; i < fusion->ops.count; i++)
        if (fusion->ops.items[i] == op)
            return true;
    return false;
}

static bool is_used(const pod_fusion *fusion, const pod_value *value)
{
    bool found = false;
    for (int i = 0; i < fusion->writes.count; i++)
        found |= fusion->writes.items[i] == value;
    for (int i = 0; i < fusion->ops.count; i++)
        for (int k = 0; k < fusion->ops.items[i]->operands.count; k++)
            found |= fusion->ops.items[i]->operands.items[k] == value;
    return found;
}

/* The free dimensions must stay in their order, which is that of the result. */
static bool can_fold(const pod_fusion *fusion, pod_side side)
{
    const pod_value *operand = fusion->matmul->operands.items[side];
    const pod_op *transpose = operand->op;
    if (!transpose || transpose->code != POD_OP_TRANSPOSE || !holds(fusion, transpose))
        return false;
    pod_dims free = pod_dot_free_dims(&fusion->matmul->dot, side, operand->type.rank);
    for (int i = 1; i < free.count; i++)
        if (transpose->dims.at[free.at[i]] < transpose->dims.at[free.at[i - 1]])
            return false;
    return true;
}

static void renumber(pod_dims *dims, const pod_dims *order)
{
    for (int i = 0; i < dims->count; i++)
        dims->at[i] = order->at[dims->at[i]];
}

static const pod_fusion *fold(pod_arena *arena, const pod_fusion *fusion, pod_side side)
{
    const pod_op *transpose = fusion->matmul->operands.items[side]->op;
    pod_op *dot = pod_arena_copy(arena, fusion->matmul, 1, sizeof *dot);
    dot->operands.items =
        pod_arena_copy(arena, dot->operands.items, 2, sizeof *dot->operands.items);
    dot->operands.items[side] = transpose->operands.items[0];
    renumber(&dot->dot.batch[side], &transpose->dims);
    renumber(&dot->dot.contracting[side], &transpose->dims);

    pod_fusion *folded = pod_arena_copy(arena, fusion, 1, sizeof *folded);
    const pod_op **ops = POD_NEW(arena, const pod_op *, fusion->ops.count);
    for (int i = 0; i < fusion->ops.count; i++)
        ops[i] = fusion->ops.items[i] == fusion->matmul ? dot : fusion->ops.items[i];
    folded->ops.items = ops;
    folded->op = fusion->op == fusion->matmul ? dot : fusion->op;
    folded->matmul = dot;

    bool stays = is_used(folded, transpose->results.items[0]);
    folded->ops.count = 0;
    for (int i = 0; i < fusion->ops.count; i++)
        if (stays || ops[i] != transpose)
            ops[folded->ops.count++] = ops[i];
    return folded;
}

const pod_fusion *pod_fold_transposes(pod_arena *arena, const pod_fusion *fusion)
{
    if (!fusion->matmul || fusion->matmul->code != POD_OP_DOT_GENERAL)
        return fusion;
    for (pod_side side = POD_LHS; side <= POD_RHS; side++)
        while (can_fold(fusion, side))
            fusion = fold(arena, fusion, side);
    return fusion;
}
