#include "chip/evaluate.h"

#include "chip/ops/evaluators.h"

#include <assert.h>

enum { MOST_REGIONS = 2 };

static const struct {
    pod_evaluator *run;
    bool needs_scratch;
} evaluators[POD_OPCODE_COUNT] = {
    [POD_OP_CONSTANT] = {pod_evaluate_constant, false},
    [POD_OP_IOTA] = {pod_evaluate_iota, true},
    [POD_OP_ELEMENTWISE] = {pod_evaluate_elementwise, true},
    [POD_OP_BITCAST_CONVERT] = {pod_evaluate_copy, false},
    [POD_OP_BROADCAST_IN_DIM] = {pod_evaluate_view, false},
    [POD_OP_RESHAPE] = {pod_evaluate_copy, false},
    [POD_OP_TRANSPOSE] = {pod_evaluate_view, false},
    [POD_OP_REVERSE] = {pod_evaluate_view, false},
    [POD_OP_SLICE] = {pod_evaluate_view, false},
    [POD_OP_DYNAMIC_SLICE] = {pod_evaluate_view, false},
    [POD_OP_DYNAMIC_UPDATE_SLICE] = {pod_evaluate_dynamic_update_slice, false},
    [POD_OP_PAD] = {pod_evaluate_pad, false},
    [POD_OP_CONCATENATE] = {pod_evaluate_concatenate, false},
    [POD_OP_GATHER] = {pod_evaluate_gather, false},
    [POD_OP_SCATTER] = {pod_evaluate_scatter, true},
    [POD_OP_CONVOLUTION] = {pod_evaluate_convolution, true},
    [POD_OP_REDUCE] = {pod_evaluate_reduce, true},
    [POD_OP_REDUCE_WINDOW] = {pod_evaluate_reduce_window, true},
    [POD_OP_SELECT_AND_SCATTER] = {pod_evaluate_select_and_scatter, true},
    [POD_OP_SORT] = {pod_evaluate_sort, true},
    [POD_OP_TOP_K] = {pod_evaluate_top_k, true},
    [POD_OP_RNG_BIT_GENERATOR] = {pod_evaluate_rng, false},
    [POD_OP_ATTENTION] = {pod_evaluate_attention, true},
    [POD_OP_TRANSFER] = {pod_evaluate_copy, false},
};

static pod_status run_evaluator(pod_arena *scratch, const pod_mxu *mxu, const pod_op *op,
                                const pod_tensor *operands, const pod_tensor *results,
                                pod_error *err)
{
    assert(evaluators[op->code].run && op->regions.count <= MOST_REGIONS);
    pod_region regions[MOST_REGIONS];
    for (int i = 0; i < op->regions.count; i++)
        POD_TRY(pod_region_prepare(scratch, op->regions.items[i], mxu->numerics, &regions[i], err));
    if (pod_type_elements(&results->type) > 0)
        evaluators[op->code].run(&(pod_evaluation){op, operands, results, mxu, scratch, regions});
    return POD_OK;
}

static pod_status locate(const pod_op *op, pod_status status, pod_error *err)
{
    if (status != POD_OK && op->location)
        pod_error_locate(err, "%s", op->location);
    return status;
}

pod_status pod_evaluate_into(pod_arena *arena, const pod_mxu *mxu, const pod_op *op,
                             const pod_tensor *operands, const pod_tensor *results, pod_error *err)
{
    pod_arena *scratch = evaluators[op->code].needs_scratch ? pod_arena_child(arena) : NULL;
    pod_status status = run_evaluator(scratch, mxu, op, operands, results, err);
    if (scratch)
        pod_arena_destroy(scratch);
    return locate(op, status, err);
}

pod_status pod_evaluate(pod_arena *arena, const pod_mxu *mxu, const pod_op *op,
                        const pod_tensor *operands, pod_tensor *results, pod_error *err)
{
    if (op->code == POD_OP_DOT_GENERAL) {
        *results = pod_mxu_dot(arena, mxu, &op->dot, &operands[0], &operands[1],
                               op->results.items[0]->type.dtype);
        return POD_OK;
    }
    if (op->code == POD_OP_CHECK)
        return locate(op, pod_evaluate_check(arena, &op->check, &operands[0], &operands[1], err),
                      err);
    for (int i = 0; i < op->results.count; i++)
        results[i] = pod_tensor_alloc(arena, &op->results.items[i]->type);
    return pod_evaluate_into(arena, mxu, op, operands, results, err);
}

pod_status pod_check_regions(pod_arena *arena, const pod_block *block, pod_error *err)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        for (int r = 0; r < op->regions.count; r++) {
            pod_region region;
            if (!evaluators[op->code].run)
                POD_TRY(pod_check_regions(arena, op->regions.items[r], err));
            else
                POD_TRY(locate(op,
                               pod_region_prepare(arena, op->regions.items[r], POD_NUMERICS_IEEE,
                                                  &region, err),
                               err));
        }
    }
    return POD_OK;
}

void pod_accumulate(pod_function reducer, pod_dtype dtype, void *into, const void *from,
                    int64_t count, pod_numerics numerics)
{
    pod_map_pairs(&(pod_map){{.function = reducer}, dtype, dtype, numerics}, into, into, from,
                  count);
}
