/* Matmuls, in the operands' type or in 8 bits with one scale for each operand. */
#include "frontends/tracer/array.h"

#include "program/uneven.h"

#include <assert.h>

/* So that an array of zeros has a scale to divide by. */
#define LEAST_MAGNITUDE 1e-12

double pod_largest_code(pod_dtype dtype)
{
    assert(pod_is_quantised(dtype));
    return pod_dtype_largest(dtype);
}

void pod_quantise(pod_array *x, pod_dtype dtype, pod_array *scale)
{
    double most = pod_largest_code(dtype);
    pod_array *plain = pod_detach(x);
    if (!scale) {
        pod_array *largest =
            pod_cast(pod_reduce_max(pod_unary(POD_FN_ABS, plain), x->axes), POD_F32);
        scale =
            pod_mul_scalar(pod_binary_scalar(POD_FN_MAXIMUM, largest, LEAST_MAGNITUDE), 1 / most);
    }
    x->scale = pod_cast(scale, POD_F32);
    pod_array *inverse = pod_div(pod_scalar(x->tracer, POD_F32, 1), x->scale);
    pod_array *codes = pod_clamp(pod_mul(pod_cast(plain, POD_F32), inverse), -most, most);
    x->codes =
        pod_cast(dtype == POD_I8 ? pod_unary(POD_FN_ROUND_NEAREST_EVEN, codes) : codes, dtype);
}

pod_array *pod_dequantise(pod_array *codes, pod_array *scale)
{
    pod_array *x = pod_mul(pod_cast(codes, pod_dtype_of(scale)), scale);
    x->codes = codes;
    x->scale = pod_cast(scale, POD_F32);
    return x;
}

void pod_mark_useful_work(const pod_tracer *t, pod_op *op)
{
    op->wasted_share = t->pass == POD_RECOMPUTING ? 1 : 1 - t->scope.useful_share;
    op->idle_share = t->scope.idle_share;
    op->cached_sequences = t->scope.cached_sequences;
}

static pod_array *dot(pod_array *a, pod_array *b, pod_logical_axes axes, pod_dtype result_dtype)
{
    pod_op *op = pod_trace_op(POD_OP_DOT_GENERAL, (pod_array *[]){a, b}, 2);
    pod_mark_useful_work(a->tracer, op);
    pod_shape shape = {.type.dtype = result_dtype};
    for (int d = 0; d < a->axes.count; d++) {
        int partner = pod_find_dim(b->axes, a->axes.at[d]);
        if (partner < 0)
            continue;
        bool is_summed = pod_has_dim(axes, a->axes.at[d]);
        pod_dims *sides = is_summed ? op->dot.contracting : op->dot.batch;
        sides[POD_LHS].at[sides[POD_LHS].count++] = d;
        sides[POD_RHS].at[sides[POD_RHS].count++] = partner;
        if (!is_summed)
            pod_shape_add(&shape, a->axes.at[d], a->value->type.dims[d]);
    }
    pod_shape_merge(&shape, a, axes);
    pod_shape_merge(&shape, b, axes);
    return pod_trace_result(a->tracer, op, &shape);
}

/* The shape, followed by those of x's dimensions that `axes` names, in that order. */
static pod_shape followed_by(pod_shape shape, const pod_array *x, pod_logical_axes axes)
{
    for (int i = 0; i < axes.count; i++)
        pod_shape_add(&shape, axes.at[i], pod_size_of(x, axes.at[i]));
    return shape;
}

/* The dimensions that both have, and that are not summed. */
static pod_shape batch_of(const pod_array *a, const pod_array *b, pod_logical_axes axes)
{
    pod_shape batch = {0};
    for (int d = 0; d < a->axes.count; d++)
        if (pod_has_dim(b->axes, a->axes.at[d]) && !pod_has_dim(axes, a->axes.at[d]))
            pod_shape_add(&batch, a->axes.at[d], pod_size_of(a, a->axes.at[d]));
    return batch;
}

/* The one axis of x that the shape lacks, apart from `known`. */
static pod_logical_axis other_axis(const pod_array *x, pod_shape shape, pod_logical_axis known)
{
    int rank = shape.type.rank;
    pod_shape_merge(&shape, x, AXES(known));
    assert(shape.type.rank == rank + 1);
    return shape.axes.at[rank];
}

/* program/ops/ragged_dot.c gives the order of the dimensions, and their names here. */
static pod_array *ragged_dot(const pod_row_groups *groups, pod_array *a, pod_array *b,
                             pod_logical_axes axes, pod_dtype result_dtype)
{
    pod_logical_axis m = groups->row_axis, g = groups->group_axis;
    bool sums_rows = pod_has_dim(axes, m);
    pod_shape batch = batch_of(a, b, axes), lists = batch;
    pod_shape_merge(&lists, groups->sizes, AXES(g));
    pod_logical_axis k = other_axis(a, lists, m);
    pod_shape lhs = followed_by(lists, a, AXES(m, k));
    pod_shape sizes = followed_by(lists, groups->sizes, AXES(g));
    pod_logical_axis n = other_axis(b, lhs, g);
    pod_shape rows = followed_by(followed_by(lists, a, AXES(m)), b, AXES(n));
    pod_shape matrices = followed_by(batch, groups->sizes, AXES(g));
    matrices = followed_by(followed_by(matrices, a, AXES(k)), b, AXES(n));

    pod_array *operands[3];
    operands[POD_LHS] = pod_align_to(pod_detach(a), &lhs);
    operands[POD_RHS] = pod_align_to(pod_detach(b), sums_rows ? &rows : &matrices);
    operands[POD_GROUP_SIZES] = pod_align_to(groups->sizes, &sizes);
    pod_op *op = pod_trace_op(POD_OP_RAGGED_DOT, operands, POD_COUNT(operands));
    pod_tiles tiles = groups->tiles;
    if (k == groups->column_axis)
        tiles = (pod_tiles){tiles.rows, tiles.columns, tiles.depth};
    op->ragged_dot = (pod_ragged_dot){.batch_rank = batch.type.rank,
                                      .sums_rows = sums_rows,
                                      .is_fusible = groups->fuses && !tiles.rows,
                                      .filled_rows = groups->filled_rows,
                                      .tiling = tiles.rows ? POD_GIVEN_TILES : POD_TUNED_TILES,
                                      .tiles = tiles};
    pod_mark_useful_work(a->tracer, op);
    if (groups->shares)
        pod_mark_uneven(a->tracer->builder.graph, op, groups->uneven_axis, groups->shares);
    pod_shape result = sums_rows ? matrices : rows;
    result.type.dtype = result_dtype;
    return pod_trace_result(a->tracer, op, &result);
}

static pod_array *codes_of(pod_array *x, pod_dtype dtype)
{
    if (x->codes && pod_dtype_is_sub_byte(pod_dtype_of(x->codes)) &&
        pod_dtype_holds(dtype, pod_dtype_of(x->codes)))
        return pod_cast(x->codes, dtype);
    if (!x->codes || pod_dtype_of(x->codes) != dtype)
        pod_quantise(x, dtype, NULL);
    return x->codes;
}

/* How a product was made, for its gradients to be made alike. */
typedef struct product {
    pod_dtype dtype;
    const pod_row_groups *groups;
} product;

static pod_array *contract(const product *p, pod_array *a, pod_array *b, pod_logical_axes axes,
                           pod_dtype sum_dtype);

/* As in AQT, an int8 weight's gradient is summed over the devices in int32, before it is scaled. */
static void contract_adjoint(pod_array *y, pod_array *gradient)
{
    const product *p = y->context;
    pod_array *a = y->inputs[0], *b = y->inputs[1];
    pod_shape only_a = pod_shape_without(a, b->axes), only_b = pod_shape_without(b, a->axes);
    pod_add_gradient(a, pod_contract_in(p->dtype, p->groups, gradient, b, only_b.axes));
    pod_dtype sum_dtype = p->dtype == POD_I8 && !p->groups ? POD_I32 : pod_dtype_of(a);
    pod_add_gradient(b, contract(p, a, gradient, only_a.axes, sum_dtype));
}

static pod_array *multiply(const pod_row_groups *groups, pod_array *a, pod_array *b,
                           pod_logical_axes axes, pod_dtype result_dtype)
{
    return groups ? ragged_dot(groups, a, b, axes, result_dtype) : dot(a, b, axes, result_dtype);
}

static pod_array *contract(const product *p, pod_array *a, pod_array *b, pod_logical_axes axes,
                           pod_dtype sum_dtype)
{
    if (!pod_is_quantised(p->dtype))
        return multiply(p->groups, a, b, axes, sum_dtype);
    pod_array *a_codes = codes_of(a, p->dtype), *b_codes = codes_of(b, p->dtype);
    pod_array *scale = pod_cast(pod_mul(a->scale, b->scale), pod_dtype_of(a));
    pod_array *sums = multiply(p->groups, a_codes, b_codes, axes, sum_dtype);
    return pod_mul(pod_cast(sums, pod_dtype_of(a)), scale);
}

pod_array *pod_contract_in(pod_dtype dtype, const pod_row_groups *groups, pod_array *a,
                           pod_array *b, pod_logical_axes axes)
{
    pod_array *y = contract(&(product){dtype, groups}, a, b, axes, pod_dtype_of(a));
    y->context = pod_arena_copy(a->tracer->arena, &(product){dtype, groups}, 1, sizeof(product));
    return pod_record(y, contract_adjoint, a, b, NULL);
}

pod_array *pod_contract(pod_array *a, pod_array *b, pod_logical_axes axes)
{
    return pod_contract_in(pod_dtype_of(a), NULL, a, b, axes);
}
