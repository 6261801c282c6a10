/* The rules of XLA's algebraic simplifier that spare a device work and change no bit. They run
 * after partitioning, so they also tidy what that wrote, and cannot change a sharding. An op that
 * does nothing becomes a reshape to its own shape, which its users then pass over. */
#include "compiler/passes/passes.h"

#include "base/convert.h"
#include "program/reducer.h"
#include "program/rewrite.h"

#include <math.h>

static bool is_made_by(const pod_value *value, pod_opcode code)
{
    return value->op && value->op->code == code;
}

/* A loop's counters are scalars, and their form tells its trips. The host's arrays stay apart. */
static bool may_change(const pod_op *op)
{
    bool may = op->results.count == 1 && op->operands.count > 0 && !op->runs_on_host &&
               pod_type_elements(pod_result_type(op, 0)) > 1 &&
               !pod_is_offloaded(op->results.items[0]);
    for (int i = 0; may && i < op->operands.count; i++)
        may = !pod_is_offloaded(op->operands.items[i]);
    return may;
}

static void become_reshape(pod_op *op, pod_value *operand)
{
    op->code = POD_OP_RESHAPE;
    op->operands.items[0] = operand;
    op->operands.count = 1;
    op->regions = (pod_blocks){0};
}

/* ---- Arithmetic */

static bool is_splat_of(const pod_value *value, double number)
{
    const pod_op *op = value->op;
    while (op && (op->code == POD_OP_BROADCAST_IN_DIM || op->code == POD_OP_TAKE_SHARD))
        op = op->operands.items[0]->op;
    if (!op || op->code != POD_OP_CONSTANT || op->constant.type.rank > 0 || op->is_uninitialized ||
        pod_dtype_is(value->type.dtype, POD_COMPLEXES))
        return false;
    double own = pod_load_real(value->type.dtype, op->constant.data, 0);
    return own == number &&
           (!pod_dtype_is(value->type.dtype, POD_FLOATS) || !signbit(own) == !signbit(number));
}

/* Arithmetic flushes subnormals, so it is only idle on an array that has none left. */
static bool is_flushed(const pod_value *value)
{
    const pod_op *op = value->op;
    while (op && (op->code == POD_OP_RESHAPE || op->code == POD_OP_TRANSPOSE ||
                  op->code == POD_OP_BROADCAST_IN_DIM))
        op = op->operands.items[0]->op;
    pod_function reducer;
    return !pod_dtype_is(value->type.dtype, POD_INEXACT) || pod_op_applies(op, POD_FN_ADD) ||
           pod_op_applies(op, POD_FN_SUBTRACT) || pod_op_applies(op, POD_FN_MULTIPLY) ||
           pod_op_applies(op, POD_FN_DIVIDE) || (op && op->code == POD_OP_DOT_GENERAL) ||
           (op && op->code == POD_OP_REDUCE && pod_region_reducer(op->regions.items[0], &reducer));
}

/* Whether `function` of any x and this value is x. A float sum needs -0, as -0 + 0 is not -0. */
static bool is_neutral(pod_function function, const pod_value *value)
{
    switch (function) {
    case POD_FN_ADD:
        return is_splat_of(value, -0.0);
    case POD_FN_SUBTRACT:
    case POD_FN_OR:
    case POD_FN_XOR:
        return is_splat_of(value, 0);
    case POD_FN_MULTIPLY:
    case POD_FN_DIVIDE:
        return is_splat_of(value, 1);
    case POD_FN_AND:
        return value->type.dtype == POD_BOOL && is_splat_of(value, 1);
    case POD_FN_MAXIMUM:
        return is_splat_of(value, -INFINITY);
    case POD_FN_MINIMUM:
        return is_splat_of(value, INFINITY);
    default:
        return false;
    }
}

/* The array that a convert gives back unchanged, or NULL. */
static pod_value *unconverted(const pod_op *convert)
{
    pod_value *operand = convert->operands.items[0];
    pod_dtype dtype = pod_result_type(convert, 0)->dtype;
    if (operand->type.dtype == dtype)
        return operand;
    pod_value *source =
        pod_op_applies(operand->op, POD_FN_CONVERT) ? operand->op->operands.items[0] : NULL;
    bool are_real =
        !pod_dtype_is(dtype, POD_COMPLEXES) && !pod_dtype_is(operand->type.dtype, POD_COMPLEXES);
    return source && source->type.dtype == dtype && are_real &&
                   pod_dtype_is_integer(dtype) == pod_dtype_is_integer(operand->type.dtype) &&
                   pod_dtype_holds(operand->type.dtype, dtype)
               ? source
               : NULL;
}

/* The array that an elementwise op gives back unchanged, or NULL. */
static pod_value *unchanged_by(const pod_op *op)
{
    pod_function function = op->elementwise.function;
    pod_value *const *x = op->operands.items, *same = NULL;
    if (function == POD_FN_SELECT)
        return is_splat_of(x[0], 1) || x[1] == x[2] ? x[1] : is_splat_of(x[0], 0) ? x[2] : NULL;
    if (function == POD_FN_CONVERT)
        same = unconverted(op);
    else if (op->operands.count == 2 && is_neutral(function, x[1]))
        same = x[0];
    else if (op->operands.count == 2 && function != POD_FN_SUBTRACT && function != POD_FN_DIVIDE &&
             is_neutral(function, x[0]))
        same = x[1];
    return same && is_flushed(same) ? same : NULL;
}

static bool reduces_nothing(const pod_op *op)
{
    pod_function reducer;
    return pod_type_elements(pod_operand_type(op, 0)) ==
               pod_type_elements(pod_result_type(op, 0)) &&
           pod_operand_type(op, 0)->dtype == pod_result_type(op, 0)->dtype &&
           pod_region_reducer(op->regions.items[0], &reducer) &&
           is_neutral(reducer, op->operands.items[1]) && is_flushed(op->operands.items[0]);
}

/* ---- Broadcasts */

static bool dims_equal(const pod_dims *a, const pod_dims *b)
{
    bool equal = a->count == b->count;
    for (int i = 0; equal && i < a->count; i++)
        equal = a->at[i] == b->at[i];
    return equal;
}

static bool is_splat(const pod_value *value)
{
    return is_made_by(value, POD_OP_CONSTANT) && value->op->constant.type.rank == 0 &&
           !value->op->is_uninitialized;
}

/* The broadcast that all of the op's operands share, splats aside; or NULL. */
static const pod_op *shared_broadcast(const pod_op *op)
{
    const pod_op *shared = NULL;
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        if (is_splat(operand))
            continue;
        if (!is_made_by(operand, POD_OP_BROADCAST_IN_DIM) || operand->type.rank == 0)
            return NULL;
        shared = shared ? shared : operand->op;
        const pod_type *source = pod_operand_type(operand->op, 0);
        pod_type expected = pod_retype(pod_operand_type(shared, 0), source->dtype);
        if (!dims_equal(&shared->dims, &operand->op->dims) || !pod_type_equal(source, &expected))
            return NULL;
    }
    bool grows = shared && pod_type_elements(pod_operand_type(shared, 0)) <
                               pod_type_elements(pod_result_type(op, 0));
    return grows ? shared : NULL;
}

/* f(broadcast(a), broadcast(b)) becomes broadcast(f(a, b)). */
static void sink_broadcast(pod_builder *builder, pod_op *op, const pod_op *broadcast)
{
    const pod_type *shape = pod_operand_type(broadcast, 0);
    for (int i = 0; i < op->operands.count; i++) {
        pod_value **operand = &op->operands.items[i];
        pod_type type = pod_retype(shape, (*operand)->type.dtype);
        *operand =
            is_splat(*operand)
                ? pod_add_result(builder->graph, pod_add_draft(builder, (*operand)->op), &type)
                : (*operand)->op->operands.items[0];
    }
    pod_type type = pod_retype(shape, pod_result_type(op, 0)->dtype);
    op->operands.items[0] = pod_add_result(builder->graph, pod_add_draft(builder, op), &type);
    op->operands.count = 1;
    op->code = POD_OP_BROADCAST_IN_DIM;
    op->dims = broadcast->dims;
}

/* ---- Changes of shape */

/* Two reshapes, two transposes or two broadcasts in a row are one. */
static void join_with_operand(pod_op *op)
{
    const pod_value *operand = op->operands.items[0];
    if (!is_made_by(operand, op->code) || operand->kind || !may_change(operand->op))
        return;
    pod_dims first = operand->op->dims, second = op->dims;
    op->operands.items[0] = operand->op->operands.items[0];
    for (int d = 0; op->code == POD_OP_TRANSPOSE && d < second.count; d++)
        op->dims.at[d] = first.at[second.at[d]];
    if (op->code == POD_OP_BROADCAST_IN_DIM) {
        op->dims.count = first.count;
        for (int d = 0; d < first.count; d++)
            op->dims.at[d] = second.at[first.at[d]];
    }
}

/* The operand that the op gives back with its elements in their order, or NULL. */
static pod_value *restated_by(const pod_op *op)
{
    pod_value *first = op->operands.items[0];
    switch (op->code) {
    case POD_OP_ELEMENTWISE:
        first = unchanged_by(op);
        return first && pod_type_equal(&first->type, pod_result_type(op, 0)) ? first : NULL;
    case POD_OP_REDUCE:
        return reduces_nothing(op) ? first : NULL;
    case POD_OP_TRANSPOSE:
    case POD_OP_BROADCAST_IN_DIM:
        return pod_keeps_order(op) ? first : NULL;
    case POD_OP_SLICE:
    case POD_OP_DYNAMIC_SLICE:
        return pod_type_equal(&first->type, pod_result_type(op, 0)) ? first : NULL;
    case POD_OP_CONCATENATE:
        return op->operands.count == 1 ? first : NULL;
    default:
        return NULL;
    }
}

static void simplify_op(pod_builder *builder, pod_op *op)
{
    if (op->code == POD_OP_TRANSPOSE || op->code == POD_OP_BROADCAST_IN_DIM)
        join_with_operand(op);
    pod_value *restated = restated_by(op);
    const pod_op *broadcast = op->code == POD_OP_ELEMENTWISE ? shared_broadcast(op) : NULL;
    if (restated)
        become_reshape(op, restated);
    else if (broadcast)
        sink_broadcast(builder, op, broadcast);
    if (op->code == POD_OP_RESHAPE)
        join_with_operand(op);
}

/* A value with a name stays, since reports go by it. */
static bool is_idle(const pod_value *value)
{
    return is_made_by(value, POD_OP_RESHAPE) && !value->name && !value->kind &&
           may_change(value->op) && pod_type_equal(&value->type, pod_operand_type(value->op, 0));
}

static void simplify_block(pod_graph *graph, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = graph, .block = block};
    for (int n = 0; n < old.ops.count; n++) {
        pod_op *op = old.ops.items[n];
        for (int i = 0; i < op->operands.count; i++)
            if (is_idle(op->operands.items[i]))
                op->operands.items[i] = op->operands.items[i]->op->operands.items[0];
        builder.location = op->location;
        if (may_change(op))
            simplify_op(&builder, op);
        for (int r = 0; pod_is_control_flow(op) && r < op->regions.count; r++)
            simplify_block(graph, op->regions.items[r]);
        POD_PUSH(graph->arena, &block->ops, op);
    }
}

void pod_apply_identities(pod_graph *device_graph)
{
    simplify_block(device_graph, device_graph->main);
    pod_remove_dead_code(device_graph);
}
