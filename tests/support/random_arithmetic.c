/* The families of ops that compute. */
#include "tests/support/random_maker.h"

/* Sometimes the difference of two, which may stay a partial sum. */
pod_value *random_dot(maker *m, pod_value *x)
{
    pod_dot numbers = {0};
    pod_type other = {x->type.dtype, 1, {some_size(m)}};
    pod_dims shared = some_dims(m, x->type.rank);
    for (int i = 0; i < shared.count; i++) {
        pod_dims *pair = below(m, 4) ? numbers.contracting : numbers.batch;
        pair[POD_LHS].at[pair[POD_LHS].count++] = shared.at[i];
        pair[POD_RHS].at[pair[POD_RHS].count++] = other.rank;
        other.dims[other.rank++] = x->type.dims[shared.at[i]];
    }
    pod_value *rhs = like(m, &other), *product = multiply(m, &numbers, x, rhs);
    if (below(m, 2))
        return product;
    pod_value *second = multiply(m, &numbers, binary(m, x), rhs);
    second = make(m, POD_OP_RESHAPE, OPERANDS(random_reshape(m, second)), &second->type);
    return pod_add_binary(&m->b, POD_FN_SUBTRACT, below(m, 2) ? product : constrain(m, product),
                          second);
}

/* Sets *size to the number of windows. */
static pod_window_dim some_window(const maker *m, int64_t *size, bool dilates)
{
    pod_window_dim w = {1, 1, 0, 0, 1, 1, false};
    if (below(m, 3)) {
        w.size = below(m, 4) ? 1 + below(m, 3) : *size;
        w.stride += below(m, 2) ? 0 : 1 + below(m, 2);
        w.low = below(m, 2);
        w.high = below(m, 2);
        w.base_dilation += dilates && !below(m, 6);
        w.window_dilation += dilates && !below(m, 4);
    }
    int64_t extent = (w.size - 1) * w.window_dilation + 1;
    int64_t padded = (*size - 1) * w.base_dilation + 1 + w.low + w.high;
    w.high += pod_max(0, extent - padded);
    *size = pod_max(0, padded - extent) / w.stride + 1;
    return w;
}

pod_value *random_convolution(maker *m, pod_value *x)
{
    if (x->type.rank < 3)
        return random_broadcast(m, x);
    pod_convolution *conv = POD_NEW(arena, pod_convolution, 1);
    conv->input = conv->kernel = conv->output = random_order(x->type.rank, m->random);
    const int *at = conv->input.at;
    int grouped = below(m, 2);
    int64_t groups = below(m, 2) ? 1 : some_size(m);
    while (groups > 1 && x->type.dims[at[grouped]] % groups)
        groups--;
    conv->batch_groups = grouped == 0 ? groups : 1;
    conv->feature_groups = grouped == 1 ? groups : 1;
    pod_type kernel = x->type, type = x->type;
    kernel.dims[at[0]] = type.dims[at[1]] = groups * (1 + below(m, 4));
    kernel.dims[at[1]] /= conv->feature_groups;
    type.dims[at[0]] /= conv->batch_groups;
    for (int i = 2; i < type.rank; i++) {
        conv->window.dims[i - 2] = some_window(m, &type.dims[at[i]], true);
        kernel.dims[at[i]] = conv->window.dims[i - 2].size;
    }
    pod_value *result = make(m, POD_OP_CONVOLUTION, OPERANDS(x, like(m, &kernel)), &type);
    result->op->convolution = conv;
    return result;
}

pod_value *random_pool(maker *m, pod_value *x)
{
    pod_window *window = POD_NEW(arena, pod_window, 1);
    pod_type type = x->type;
    bool is_gradient = below(m, 2);
    for (int d = 0; d < type.rank; d++)
        window->dims[d] = some_window(m, &type.dims[d], !is_gradient);
    pod_value *zero = number_for(m, &type, 0);
    pod_value *result = is_gradient ? make(m, POD_OP_SELECT_AND_SCATTER,
                                           OPERANDS(x, like(m, &type), zero), &x->type)
                                    : make(m, POD_OP_REDUCE_WINDOW, OPERANDS(x, zero), &type);
    result->op->window = window;
    if (is_gradient)
        combine_with(m, result->op, POD_FN_COMPARE);
    combine_with(m, result->op, below(m, 4) ? POD_FN_ADD : POD_FN_MAXIMUM);
    return result;
}

static pod_type without(const pod_type *whole, const pod_dims *dims)
{
    pod_type type = {.dtype = whole->dtype};
    for (int d = 0; d < whole->rank; d++)
        if (pod_dims_find(dims, d) < 0)
            type.dims[type.rank++] = whole->dims[d];
    return type;
}

pod_value *random_reduce(maker *m, pod_value *x)
{
    pod_dims dims = some_dims(m, x->type.rank);
    pod_type type = without(&x->type, &dims);
    pod_value *result =
        make(m, POD_OP_REDUCE, OPERANDS(x, number_for(m, &type, 3 * below(m, 3))), &type);
    result->op->dims = dims;
    combine_with(m, result->op, below(m, 8) ? some_reducer(m, type.dtype) : POD_FN_SUBTRACT);
    return result;
}

pod_value *random_argmax(maker *m, pod_value *x)
{
    pod_dims dims = some_dims(m, x->type.rank);
    pod_type type = without(&x->type, &dims);
    pod_type places = pod_retype(&x->type, POD_I32), place = pod_retype(&type, POD_I32);
    pod_value *indices = iota(m, &places, dims.at[0]), *least = number_for(m, &type, INT32_MIN);
    pod_op *op = make(m, POD_OP_REDUCE, OPERANDS(x, indices, least, number(m, 0)), &type)->op;
    op->dims = dims;
    maker r = region_of(m, op, NULL, 0);
    for (int i = 0; i < 4; i++)
        pod_add_argument(&r.b, pod_operand_type(op, 2 + i % 2));
    pod_value **a = r.b.block->arguments.items;
    pod_value *is_tied = pod_add_compare(&r.b, POD_EQ, a[0], a[2]);
    pod_value *is_earlier = pod_add_compare(&r.b, POD_LT, a[1], a[3]);
    pod_value *wins =
        pod_add_select(&r.b, is_tied, is_earlier, pod_add_compare(&r.b, POD_GT, a[0], a[2]));
    yield(&r, pod_add_select(&r.b, wins, a[0], a[2]));
    yield(&r, pod_add_select(&r.b, wins, a[1], a[3]));
    return pod_add_result(m->b.graph, op, &place);
}

pod_value *random_sort(maker *m, pod_value *x)
{
    pod_value *result = make(m, POD_OP_SORT, OPERANDS(x), &x->type);
    result->op->dim = below(m, x->type.rank);
    combine_with(m, result->op, POD_FN_COMPARE);
    return result;
}

pod_value *random_top_k(maker *m, pod_value *x)
{
    pod_type type = x->type;
    type.dims[type.rank - 1] = 1 + below(m, pod_min(2, type.dims[type.rank - 1]));
    pod_type places = pod_retype(&type, POD_I32);
    return pod_add_result(m->b.graph, make(m, POD_OP_TOP_K, OPERANDS(x), &type)->op, &places);
}

/* These two work in floats, but shard no sum. */

pod_value *random_fft(maker *m, pod_value *x)
{
    pod_fft fft = {.kind = below(m, 2) ? POD_FFT : POD_IFFT};
    fft.rank = 1 + below(m, pod_min(2, x->type.rank));
    for (int i = 0; i < fft.rank; i++)
        fft.lengths[i] = x->type.dims[x->type.rank - fft.rank + i];
    pod_value *signal = pod_add_convert(&m->b, x, POD_C64);
    pod_value *spectrum = make(m, POD_OP_FFT, OPERANDS(signal), &signal->type);
    spectrum->op->fft = fft;
    return pod_add_convert(&m->b, spectrum, POD_I32);
}

/* Few random matrices have a Cholesky factor. The NaN of the others becomes 0. */
pod_value *random_triangular(maker *m, pod_value *x)
{
    if (x->type.rank < 2)
        return random_broadcast(m, x);
    pod_triangular_solve solve = {.is_left = below(m, 2), .is_lower = true};
    pod_type square = x->type;
    int64_t *sides = &square.dims[square.rank - 2];
    sides[0] = sides[1] = sides[solve.is_left ? 0 : 1];
    pod_value *a = pod_add_convert(&m->b, like(m, &square), POD_F32);
    if (below(m, 2)) {
        a = make(m, POD_OP_CHOLESKY, OPERANDS(a), &a->type);
        a->op->is_lower = true;
    }
    pod_value *b = pod_add_convert(&m->b, x, POD_F32);
    pod_value *solution = make(m, POD_OP_TRIANGULAR_SOLVE, OPERANDS(a, b), &b->type);
    solution->op->solve = solve;
    return pod_add_convert(&m->b, solution, POD_I32);
}
