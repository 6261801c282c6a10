#include "chip/cpu/evaluate.h"

#include "chip/cpu/ops/evaluators.h"

#include <assert.h>

enum { MOST_REGIONS = 2 };

typedef struct evaluator {
    pod_evaluator *run;
    enum { NO_SCRATCH, SCRATCH } needs;
} evaluator;

/* There is no default, so that the compiler names an op that is missing. */
/* NOLINTNEXTLINE(readability-function-size): it has a case for each op. */
static evaluator evaluator_of(const pod_op *op)
{
    switch (op->code) {
    case POD_OP_CONSTANT:
        return (evaluator){pod_evaluate_constant, NO_SCRATCH};
    case POD_OP_IOTA:
        return (evaluator){pod_evaluate_iota, SCRATCH};
    case POD_OP_ELEMENTWISE:
        return (evaluator){pod_evaluate_elementwise, SCRATCH};
    case POD_OP_BITCAST_CONVERT:
        return (evaluator){pod_evaluate_bitcast, SCRATCH};
    case POD_OP_RESHAPE:
    case POD_OP_COPY:
    case POD_OP_TRANSFER:
        return (evaluator){pod_evaluate_copy, NO_SCRATCH};
    case POD_OP_BROADCAST_IN_DIM:
    case POD_OP_TRANSPOSE:
    case POD_OP_REVERSE:
    case POD_OP_SLICE:
    case POD_OP_DYNAMIC_SLICE:
        return (evaluator){pod_evaluate_view, NO_SCRATCH};
    case POD_OP_DYNAMIC_UPDATE_SLICE:
        return (evaluator){pod_evaluate_dynamic_update_slice, NO_SCRATCH};
    case POD_OP_PAD:
        return (evaluator){pod_evaluate_pad, NO_SCRATCH};
    case POD_OP_CONCATENATE:
        return (evaluator){pod_evaluate_concatenate, NO_SCRATCH};
    case POD_OP_GATHER:
        return (evaluator){pod_evaluate_gather, NO_SCRATCH};
    case POD_OP_SCATTER:
        return (evaluator){pod_evaluate_scatter, SCRATCH};
    case POD_OP_RAGGED_DOT:
        return (evaluator){pod_evaluate_ragged_dot, SCRATCH};
    case POD_OP_CONVOLUTION:
        return (evaluator){pod_evaluate_convolution, SCRATCH};
    case POD_OP_REDUCE:
        return (evaluator){pod_evaluate_reduce, SCRATCH};
    case POD_OP_REDUCE_WINDOW:
        return (evaluator){pod_evaluate_reduce_window, SCRATCH};
    case POD_OP_SELECT_AND_SCATTER:
        return (evaluator){pod_evaluate_select_and_scatter, SCRATCH};
    case POD_OP_SORT:
        return (evaluator){pod_evaluate_sort, SCRATCH};
    case POD_OP_TOP_K:
        return (evaluator){pod_evaluate_top_k, SCRATCH};
    case POD_OP_RNG_BIT_GENERATOR:
        return (evaluator){pod_evaluate_rng, NO_SCRATCH};
    case POD_OP_ATTENTION:
        return (evaluator){pod_evaluate_attention, SCRATCH};
    case POD_OP_FFT:
        return (evaluator){pod_evaluate_fft, SCRATCH};
    case POD_OP_CHOLESKY:
        return (evaluator){pod_evaluate_cholesky, SCRATCH};
    case POD_OP_TRIANGULAR_SOLVE:
        return (evaluator){pod_evaluate_triangular_solve, SCRATCH};
    case POD_OP_QR:
        return (evaluator){pod_evaluate_qr, SCRATCH};
    case POD_OP_HOUSEHOLDER_PRODUCT:
        return (evaluator){pod_evaluate_householder_product, SCRATCH};
    case POD_OP_LU:
        return (evaluator){pod_evaluate_lu, SCRATCH};
    case POD_OP_EIGH:
        return (evaluator){pod_evaluate_eigh, SCRATCH};
    /* pod_evaluate does these two itself. */
    case POD_OP_DOT_GENERAL:
    case POD_OP_CHECK:
    /* These need more than their operands, and are the runtime's. */
    case POD_OP_SEND:
    case POD_OP_RECV:
    case POD_OP_WHILE:
    case POD_OP_CASE:
    case POD_OP_CALL:
    case POD_OP_KERNEL:
    case POD_OP_OPTIMIZATION_BARRIER:
    case POD_OP_PARTITION_ID:
    case POD_OP_COLLECTIVE:
    case POD_OP_SHARDING_CONSTRAINT:
    case POD_OP_MANUAL_COMPUTATION:
    case POD_OP_INSPECT_SHARDING:
    case POD_OP_TAKE_SHARD:
    case POD_OP_FILL_PADDING:
    case POD_OPCODE_COUNT:
        break;
    }
    return (evaluator){NULL, NO_SCRATCH};
}

bool pod_can_evaluate(const pod_op *op)
{
    return op->code == POD_OP_DOT_GENERAL || op->code == POD_OP_CHECK || evaluator_of(op).run;
}

static pod_status run_evaluator(pod_arena *scratch, const pod_mxu *mxu, const pod_op *op,
                                const pod_tensor *operands, const pod_tensor *results,
                                pod_error *err)
{
    pod_evaluator *run = evaluator_of(op).run;
    assert(run && op->regions.count <= MOST_REGIONS);
    pod_region regions[MOST_REGIONS];
    for (int i = 0; i < op->regions.count; i++)
        POD_TRY(pod_region_prepare(scratch, op->regions.items[i], mxu->numerics, &regions[i], err));
    if (pod_type_elements(&results->type) > 0)
        run(&(pod_evaluation){op, operands, results, mxu, scratch, regions});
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
    pod_arena *scratch = evaluator_of(op).needs == SCRATCH ? pod_arena_child(arena) : NULL;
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

pod_status pod_evaluate_for_folding(pod_arena *arena, const void *context, const pod_op *op,
                                    const pod_tensor *operands, pod_tensor *results, pod_error *err)
{
    return pod_evaluate(arena, context, op, operands, results, err);
}

pod_status pod_refuse_kernel_values(const pod_op *kernel, pod_error *err)
{
    if (kernel->kernel->why_no_values)
        return pod_fail(err, POD_ECANNOT,
                        "the Pallas kernel '%.80s' can be timed, but gives no values: %.300s",
                        pod_op_name(kernel), kernel->kernel->why_no_values);
    return pod_fail(err, POD_ECANNOT,
                    "the Pallas kernel '%.80s' gives no values from a program's text; time it with "
                    "--time-only, or run its script with `python -m podsim`",
                    pod_op_name(kernel));
}

pod_status pod_check_regions(pod_arena *arena, const pod_block *block, pod_error *err)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        if (op->code == POD_OP_KERNEL && op->regions.count == 0)
            return locate(op, pod_refuse_kernel_values(op, err), err);
        for (int r = 0; r < op->regions.count; r++) {
            pod_region region;
            if (!evaluator_of(op).run)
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
