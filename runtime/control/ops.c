/* An op is evaluated once for each distinct copy of its operands, by the CPU back end's own
 * arithmetic. An elementwise op takes all the copies in one pass. */
#include "runtime/control/ops.h"

#include "base/units.h"
#include "chip/cpu/evaluate.h"
#include "chip/cpu/shard.h"
#include "program/flops.h"
#include "program/reducer.h"

enum { MOST_ELEMENTWISE_OPERANDS = 3, FLOPS_PER_WORK = 4096 };
/* A product of small arrays that takes more than this, over all its copies, is not computed. */
#define MOST_FLOPS 1e9

/* An op, and what its results take over from its operands. */
typedef struct evaluation {
    pod_control_context *context;
    const pod_op *op;
    pod_control *const *operands;
    pod_origin origin;
    unsigned varying;
    bool are_splats;
    bool are_small; /* its results too */
} evaluation;

static evaluation survey(pod_control_context *c, const pod_op *op, pod_control *const *operands)
{
    evaluation e = {c, op, operands, POD_REAL, .are_splats = true, .are_small = true};
    for (int i = 0; i < op->operands.count; i++) {
        pod_origin origin = pod_origin_of(operands[i]);
        if (i == 0 && pod_op_applies(op, POD_FN_SELECT))
            origin = (pod_origin)pod_min(origin, POD_STEERED);
        e.origin = (pod_origin)pod_max(e.origin, origin);
        e.varying |= pod_varying_of(operands[i]);
        e.are_splats &= pod_is_splat(operands[i]);
        e.are_small &= pod_is_small(op->operands.items[i]);
    }
    for (int i = 0; i < op->results.count; i++)
        e.are_small &= pod_is_small(op->results.items[i]);
    if (op->code == POD_OP_PARTITION_ID) {
        e.varying = pod_all_axes_mask(c->mesh);
    } else if (pod_op_depends_on_position(op)) {
        pod_axes axes = pod_spec_axes(&op->sharding->spec);
        e.varying |= pod_axes_mask(&axes);
    }
    return e;
}

static pod_control *make_result(const evaluation *e, int index, bool is_splat)
{
    const pod_type *type = pod_result_type(e->op, index);
    if (e->origin == POD_STANDS_IN && !pod_dtype_is_integer(type->dtype))
        return NULL;
    return pod_control_make(e->context, type, e->varying, is_splat, e->origin);
}

/* An operand's elements, as a vector that lines up with the data of `result`. */
static pod_tensor line_up(pod_arena *scratch, const evaluation *e, int index,
                          const pod_control *result)
{
    const pod_control *operand = e->operands[index];
    int64_t elements = result->is_splat ? 1 : pod_type_elements(pod_result_type(e->op, 0));
    pod_type type = {pod_operand_type(e->op, index)->dtype, 1, {result->copy_count * elements}};
    if (operand && operand->varying == result->varying && operand->is_splat == result->is_splat)
        return (pod_tensor){type, operand->data};
    pod_tensor all = pod_tensor_alloc(scratch, &type), part = {{type.dtype, 1, {elements}}, NULL};
    for (int copy = 0; copy < result->copy_count; copy++) {
        part.data = (char *)all.data + copy * pod_type_bytes(&part.type);
        pod_control_read(e->context, operand,
                         pod_position_of_copy(e->context->mesh, result->varying, copy), &part);
    }
    return all;
}

static pod_status map_elements(const evaluation *e, pod_control **out, pod_error *err)
{
    pod_control *result = *out = make_result(e, 0, e->are_splats);
    if (!result)
        return POD_OK;
    pod_arena *scratch = pod_arena_child(e->context->arena);
    pod_tensor operands[MOST_ELEMENTWISE_OPERANDS] = {0};
    for (int i = 0; i < e->op->operands.count; i++)
        operands[i] = line_up(scratch, e, i, result);
    pod_tensor all = {pod_retype(&operands->type, pod_result_type(e->op, 0)->dtype), result->data};
    POD_TRY(pod_evaluate_into(scratch, &e->context->mxu, e->op, operands, &all, err));
    pod_arena_destroy(scratch);
    pod_control_finish(e->context, result);
    return POD_OK;
}

/* Whatever stands in for a token might be the end token, and would then end its loop at once. */
static bool is_avoided_match(const evaluation *e)
{
    if (!e->context->avoids_matches || e->origin != POD_STANDS_IN ||
        !pod_op_applies(e->op, POD_FN_COMPARE))
        return false;
    pod_dtype dtype = pod_operand_type(e->op, 0)->dtype;
    return pod_dtype_is_integer(dtype) && dtype != POD_BOOL &&
           (e->op->elementwise.comparison == POD_EQ || e->op->elementwise.comparison == POD_NE);
}

static pod_control *mismatch(const evaluation *e)
{
    pod_control *result =
        pod_control_make(e->context, pod_result_type(e->op, 0), 0, true, e->origin);
    *(bool *)result->data = e->op->elementwise.comparison == POD_NE;
    return result;
}

/* What a select does not choose may well have no data. */
static pod_control *choose(const evaluation *e)
{
    bool is_true = *(const bool *)pod_control_at(e->context, e->operands[0], 0);
    return pod_control_weaken(e->context, pod_control_retain(e->operands[is_true ? 1 : 2]),
                              pod_result_type(e->op, 0)->dtype,
                              (pod_origin)pod_min(pod_origin_of(e->operands[0]), POD_STEERED));
}

static pod_control *constant(const evaluation *e)
{
    pod_control *result = make_result(e, 0, e->op->constant.type.rank == 0);
    if (result && result->copy_bytes > 0)
        memcpy(result->data, e->op->constant.data, result->copy_bytes);
    return result;
}

static pod_control *partition_ids(const evaluation *e)
{
    pod_control *ids = make_result(e, 0, true);
    for (int position = 0; ids && position < ids->copy_count; position++)
        pod_store_integer(pod_result_type(e->op, 0)->dtype, ids->data, position, position);
    return pod_control_finish(e->context, ids);
}

/* Reduces a large array of equal integers. Their padding is not known, so the result stands in. */
static pod_control *reduce_splat(evaluation e)
{
    pod_function reducer;
    pod_region_reducer(e.op->regions.items[0], &reducer);
    e.origin = POD_STANDS_IN;
    if (!pod_is_idempotent(reducer) && reducer != POD_FN_ADD)
        return NULL;
    const pod_type *type = pod_operand_type(e.op, 0);
    uint64_t count = 1;
    for (int i = 0; reducer == POD_FN_ADD && type->dtype != POD_BOOL && i < e.op->dims.count; i++)
        count *= type->dims[e.op->dims.at[i]];
    pod_control *result = make_result(&e, 0, true);
    for (int copy = 0; result && copy < result->copy_count; copy++) {
        int position = pod_position_of_copy(e.context->mesh, e.varying, copy);
        const void *element = pod_control_at(e.context, e.operands[0], position);
        char *sum = pod_copy_data(result, copy);
        pod_store_integer(type->dtype, sum, 0,
                          (int64_t)(count * pod_load_integer(type->dtype, element, 0)));
        pod_accumulate(reducer, type->dtype, sum,
                       pod_control_at(e.context, e.operands[1], position), 1, POD_NUMERICS_IEEE);
    }
    return pod_control_finish(e.context, result);
}

static pod_status evaluate_copy(const evaluation *e, int copy, pod_control *const *results,
                                pod_error *err)
{
    const pod_op *op = e->op;
    pod_control_context *c = e->context;
    pod_arena *scratch = pod_arena_child(c->arena);
    int position = pod_position_of_copy(c->mesh, e->varying, copy);
    pod_tensor *operands = POD_NEW(scratch, pod_tensor, op->operands.count);
    pod_tensor *made = POD_NEW(scratch, pod_tensor, op->results.count);
    for (int i = 0; i < op->operands.count; i++) {
        operands[i] = pod_tensor_alloc(scratch, pod_operand_type(op, i));
        pod_control_read(c, e->operands[i], position, &operands[i]);
    }
    if (pod_op_depends_on_position(op))
        *made = pod_evaluate_at(scratch, c->mesh, position, op, operands);
    else
        POD_TRY(pod_evaluate(scratch, &c->mxu, op, operands, made, err));
    for (int i = 0; i < op->results.count; i++)
        if (results[i] && results[i]->copy_bytes > 0)
            memcpy(pod_copy_data(results[i], copy), made[i].data, results[i]->copy_bytes);
    pod_arena_destroy(scratch);
    return POD_OK;
}

static pod_status evaluate_copies(const evaluation *e, pod_control **results, pod_error *err)
{
    int copies = pod_copy_count(e->context->mesh, e->varying);
    double flops = pod_matmul_flops(e->op);
    for (int i = 0; i < e->op->operands.count; i++)
        flops += (double)pod_type_bytes(pod_operand_type(e->op, i));
    bool is_wanted = false;
    for (int i = 0; i < e->op->results.count && copies * flops <= MOST_FLOPS; i++)
        is_wanted |= (results[i] = make_result(e, i, false)) != NULL;
    for (int copy = 0; is_wanted && copy < copies; copy++) {
        e->context->work += 1 + (int64_t)flops / FLOPS_PER_WORK;
        POD_TRY(evaluate_copy(e, copy, results, err));
    }
    for (int i = 0; i < e->op->results.count; i++)
        pod_control_finish(e->context, results[i]);
    return POD_OK;
}

/* Whether the result is the first operand's data as it lies. */
static bool is_view(const evaluation *e)
{
    if (!pod_keeps_splat(e->op))
        return false;
    if (pod_only_reshapes(e->op) || e->op->code == POD_OP_TRANSFER)
        return true;
    return pod_is_splat(e->operands[0]) && (!e->are_small || !pod_op_depends_on_position(e->op));
}

pod_status pod_control_evaluate(pod_control_context *c, const pod_op *op,
                                pod_control *const *operands, pod_control **results, pod_error *err)
{
    evaluation e = survey(c, op, operands);
    if (op->code == POD_OP_CONSTANT)
        *results = constant(&e);
    else if (op->code == POD_OP_PARTITION_ID)
        *results = partition_ids(&e);
    else if (op->code == POD_OP_COLLECTIVE)
        *results = pod_control_collective(c, op, *operands);
    else if (pod_op_applies(op, POD_FN_SELECT) && pod_is_splat(*operands) &&
             !pod_varying_of(*operands))
        *results = choose(&e);
    else if (is_avoided_match(&e))
        *results = mismatch(&e);
    else if (is_view(&e))
        *results = pod_control_retain(*operands);
    else if (op->code == POD_OP_ELEMENTWISE && (e.are_splats || e.are_small))
        return map_elements(&e, results, err);
    else if (e.are_small)
        return evaluate_copies(&e, results, err);
    else if (op->code == POD_OP_REDUCE && e.are_splats)
        *results = reduce_splat(e);
    return POD_OK;
}
