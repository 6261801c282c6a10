/* Matmuls, in the operands' type or in 8 bits. */
#include "frontends/tracer/array.h"

#include "program/uneven.h"

#include <assert.h>

/* So that an array of zeros has a scale to divide by. */
#define LEAST_MAGNITUDE 1e-12
/* An odd number near 2^31 / phi, whose multiples spread evenly over 32 bits. */
#define HASH_FACTOR 1327217885.0

double pod_largest_code(pod_dtype dtype)
{
    assert(pod_is_quantised(dtype));
    return pod_dtype_largest(dtype);
}

pod_array *pod_scale_along(pod_array *x, pod_dtype dtype, pod_logical_axes axes)
{
    pod_array *largest =
        pod_cast(pod_reduce_max(pod_unary(POD_FN_ABS, pod_detach(x)), axes), POD_F32);
    return pod_mul_scalar(pod_binary_scalar(POD_FN_MAXIMUM, largest, LEAST_MAGNITUDE),
                          1 / pod_largest_code(dtype));
}

void pod_quantise(pod_array *x, pod_dtype dtype, pod_array *scale)
{
    double most = pod_largest_code(dtype);
    pod_array *plain = pod_detach(x);
    scale = scale ? scale : pod_scale_along(x, dtype, x->axes);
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

/* Gives noise from -1/2 to 1/2. It is a hash of each element's place, so that no sharding changes
 * it, and of the scale, so that it differs from step to step. */
static pod_array *rounding_noise(const pod_array *x, pod_array *scale)
{
    pod_array *bits = pod_cast(pod_mul_scalar(pod_unary(POD_FN_LOG, scale), 0x1p16), POD_I32);
    for (int d = 0; d < x->axes.count; d++) {
        pod_array *place = pod_iota(x->tracer, x->axes.at[d], x->value->type.dims[d]);
        bits = pod_mul_scalar(pod_add(bits, place), HASH_FACTOR);
    }
    for (int round = 0; round < 2; round++) {
        pod_array *high = pod_binary_scalar(POD_FN_SHIFT_RIGHT_LOGICAL, bits, 16);
        bits = pod_mul_scalar(pod_binary(POD_FN_XOR, bits, high), HASH_FACTOR);
    }
    return pod_mul_scalar(pod_cast(bits, POD_F32), 0x1p-32);
}

/* A gradient is rounded stochastically, so that its small elements count too. */
static pod_array *by_channel(pod_array *x, pod_logical_axes axes, bool is_gradient)
{
    if (x->backward_form)
        return x->backward_form;
    pod_array *scale = pod_scale_along(x, POD_I8, axes), *y = pod_detach(x);
    if (is_gradient)
        y = pod_add(pod_cast(y, POD_F32), pod_mul(rounding_noise(x, scale), scale));
    pod_quantise(y, POD_I8, scale);
    return y;
}

/* As in AQT, a backward product in int8 quantises its operands anew, with a scale for each row or
 * column. The result keeps its int32 sums as its codes. */
static pod_array *contract_by_channel(pod_array *a, pod_array *b, pod_logical_axes axes,
                                      const pod_array *gradient)
{
    pod_dtype dtype = pod_dtype_of(a);
    a = by_channel(a, axes, a == gradient);
    b = by_channel(b, axes, b == gradient);
    pod_array *scale = pod_mul(pod_cast(a->scale, dtype), pod_cast(b->scale, dtype));
    pod_array *y = pod_mul(dot(a->codes, b->codes, axes, dtype), scale);
    y->codes = dot(a->codes, b->codes, axes, POD_I32);
    y->scale = scale;
    return y;
}

static pod_array *contract_backwards(const product *p, pod_array *a, pod_array *b,
                                     pod_logical_axes axes, const pod_array *gradient)
{
    return p->dtype == POD_I8 && !p->groups ? contract_by_channel(a, b, axes, gradient)
                                            : pod_contract_in(p->dtype, p->groups, a, b, axes);
}

static void contract_adjoint(pod_array *y, pod_array *gradient)
{
    const product *p = y->context;
    pod_array *a = y->inputs[0], *b = y->inputs[1];
    pod_shape only_a = pod_shape_without(a, b->axes), only_b = pod_shape_without(b, a->axes);
    pod_add_gradient(a, contract_backwards(p, gradient, b, only_b.axes, gradient));
    pod_add_gradient(b, contract_backwards(p, a, gradient, only_a.axes, gradient));
}

static pod_array *multiply(const pod_row_groups *groups, pod_array *a, pod_array *b,
                           pod_logical_axes axes, pod_dtype result_dtype)
{
    return groups ? ragged_dot(groups, a, b, axes, result_dtype) : dot(a, b, axes, result_dtype);
}

pod_array *pod_contract_in(pod_dtype dtype, const pod_row_groups *groups, pod_array *a,
                           pod_array *b, pod_logical_axes axes)
{
    pod_dtype result_dtype = pod_dtype_of(a);
    pod_array *y;
    if (pod_is_quantised(dtype)) {
        if (a->tracer->scales_each_token && !a->codes)
            pod_quantise(a, dtype, pod_scale_along(a, dtype, axes));
        pod_array *a_codes = codes_of(a, dtype), *b_codes = codes_of(b, dtype);
        pod_array *scale = pod_cast(pod_mul(a->scale, b->scale), result_dtype);
        y = pod_mul(multiply(groups, a_codes, b_codes, axes, result_dtype), scale);
    } else {
        y = multiply(groups, a, b, axes, result_dtype);
    }
    y->context = pod_arena_copy(a->tracer->arena, &(product){dtype, groups}, 1, sizeof(product));
    return pod_record(y, contract_adjoint, a, b, NULL);
}

pod_array *pod_contract(pod_array *a, pod_array *b, pod_logical_axes axes)
{
    return pod_contract_in(pod_dtype_of(a), NULL, a, b, axes);
}
