/* Constant folding. Nothing here allocates by the size of a tensor: a splat is worked out on one
 * element, and other arrays are left alone unless they are small. */
#include "program/op_def.h"
#include "program/passes/passes.h"

/* Enough for indices, keys and shapes. Real arrays stay, so that their work is timed. */
enum { MOST_ELEMENTS = 32, MOST_OPERANDS = 2 + POD_MAX_RANK };

static bool is_small(const pod_value *value)
{
    return pod_type_elements(&value->type) <= MOST_ELEMENTS;
}

static pod_tensor expand(pod_arena *arena, const pod_value *constant)
{
    const pod_tensor *data = &constant->op->constant;
    if (data->type.rank == constant->type.rank)
        return *data;
    pod_tensor tensor = pod_tensor_alloc(arena, &constant->type);
    pod_fill(tensor.data, data->data, pod_dtypes[tensor.type.dtype].bytes,
             pod_type_elements(&tensor.type));
    return tensor;
}

static void become_constant(pod_arena *arena, pod_op *op, const pod_tensor *value)
{
    op->code = POD_OP_CONSTANT;
    op->operands.count = 0;
    op->constant.type = value->type;
    op->constant.data = pod_arena_copy(arena, value->data, 1, pod_type_bytes(&value->type));
}

/* Evaluates `op`, or with `on_scalars` its twin on one element of each operand. */
static pod_status evaluate_in_place(const pod_folder *folder, pod_op *op, bool on_scalars)
{
    pod_arena *scratch = pod_arena_child(folder->arena);
    pod_tensor operands[MOST_OPERANDS], result;
    pod_value scalar = {.type.dtype = op->results.items[0]->type.dtype}, *twin_results = &scalar;
    pod_op twin = *op;
    if (on_scalars) {
        twin.results.items = &twin_results;
        twin.operands.items = POD_NEW(scratch, pod_value *, op->operands.count);
    }
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        operands[i] = on_scalars ? operand->op->constant : expand(scratch, operand);
        if (on_scalars)
            twin.operands.items[i] =
                pod_arena_copy(scratch, &(pod_value){.type = operands[i].type}, 1, sizeof scalar);
    }
    pod_status status =
        folder->evaluate(scratch, folder->context, &twin, operands, &result, folder->err);
    if (status == POD_OK)
        become_constant(folder->arena, op, &result);
    pod_arena_destroy(scratch);
    return status;
}

pod_status pod_fold_op(const pod_folder *folder, pod_op *op)
{
    pod_folding folding = pod_def_of(op)->folding;
    if (folding == POD_FOLD_NEVER || op->operands.count > MOST_OPERANDS)
        return POD_OK;
    bool are_splats = true, are_small = is_small(op->results.items[0]);
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        if (!operand->op || operand->op->code != POD_OP_CONSTANT || operand->spec)
            return POD_OK;
        are_splats &= operand->op->constant.type.rank == 0;
        are_small &= is_small(operand);
    }
    if (are_splats && folding == POD_FOLD_SPLATS)
        become_constant(folder->arena, op, &op->operands.items[0]->op->constant);
    else if (are_splats && op->code == POD_OP_ELEMENTWISE)
        return evaluate_in_place(folder, op, true);
    else if (are_small)
        return evaluate_in_place(folder, op, false);
    return POD_OK;
}

static pod_status fold_block(const pod_folder *folder, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++) {
        pod_op *op = block->ops.items[i];
        POD_TRY(pod_fold_op(folder, op));
        for (int r = 0; r < op->regions.count; r++)
            POD_TRY(fold_block(folder, op->regions.items[r]));
    }
    return POD_OK;
}

pod_status pod_fold_constants(pod_graph *graph, pod_constant_evaluator *evaluate,
                              const void *context, pod_error *err)
{
    return fold_block(&(pod_folder){graph->arena, evaluate, context, err}, graph->main);
}
