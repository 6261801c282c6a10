/* The families of ops that move elements about. */
#include "tests/support/random_maker.h"

pod_value *random_barrier(maker *m, pod_value *x)
{
    return make(m, POD_OP_OPTIMIZATION_BARRIER, OPERANDS(x), &x->type);
}

pod_value *random_bitcast(maker *m, pod_value *x)
{
    pod_type bytes = x->type;
    bytes.dtype = POD_U8;
    bytes.dims[bytes.rank++] = 4;
    pod_value *cut = constrain(m, make(m, POD_OP_BITCAST_CONVERT, OPERANDS(x), &bytes));
    return make(m, POD_OP_BITCAST_CONVERT, OPERANDS(cut), &x->type);
}

pod_value *random_broadcast(maker *m, pod_value *x)
{
    pod_type type = {x->type.dtype, x->type.rank + 1, {0}};
    pod_dims dims = random_order(type.rank, m->random);
    type.dims[dims.at[--dims.count]] = some_size(m);
    for (int d = 0; d < dims.count; d++)
        type.dims[dims.at[d]] = x->type.dims[d] > 1 ? x->type.dims[d] : 1 + below(m, 4);
    return pod_add_broadcast(&m->b, x, dims, &type);
}

pod_value *random_reshape(maker *m, pod_value *x)
{
    pod_type type = {x->type.dtype, 1 + below(m, MOST_RANK), {0}};
    int64_t left = pod_type_elements(&x->type);
    for (int d = 0; d < type.rank; left /= type.dims[d++]) {
        type.dims[d] = d == type.rank - 1 ? left : some_size(m);
        while (left % type.dims[d])
            type.dims[d]--;
    }
    return make(m, POD_OP_RESHAPE, OPERANDS(x), &type);
}

pod_value *random_transpose(maker *m, pod_value *x)
{
    pod_dims order = random_order(x->type.rank, m->random);
    pod_type type = x->type;
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = x->type.dims[order.at[d]];
    pod_value *result = make(m, POD_OP_TRANSPOSE, OPERANDS(x), &type);
    result->op->dims = order;
    return result;
}

pod_value *random_reverse(maker *m, pod_value *x)
{
    pod_value *result = make(m, POD_OP_REVERSE, OPERANDS(x), &x->type);
    result->op->dims = some_dims(m, x->type.rank);
    return result;
}

pod_value *random_slice(maker *m, pod_value *x)
{
    pod_slice *box = POD_NEW(arena, pod_slice, 1);
    pod_type type = x->type;
    for (int d = 0; d < type.rank; d++) {
        box->stride[d] = 1 + !below(m, 4);
        box->start[d] = below(m, 2) ? 0 : below(m, type.dims[d]);
        type.dims[d] = pod_ceil_div(type.dims[d] - box->start[d], box->stride[d]);
        type.dims[d] -= below(m, 3) ? 0 : below(m, type.dims[d]);
    }
    pod_value *result = make(m, POD_OP_SLICE, OPERANDS(x), &type);
    result->op->slice = box;
    return result;
}

pod_value *random_pad(maker *m, pod_value *x)
{
    pod_pad *edges = POD_NEW(arena, pod_pad, 1);
    pod_type type = x->type;
    pod_dims dims = some_dims(m, type.rank);
    for (int i = 0; i < dims.count; i++) {
        int d = dims.at[i];
        edges->low[d] = below(m, 5) - 1;
        edges->interior[d] = !below(m, 5);
        type.dims[d] = pod_max(1, type.dims[d] + edges->interior[d] * (type.dims[d] - 1) +
                                      edges->low[d] + below(m, 5) - 1);
    }
    pod_value *result = make(m, POD_OP_PAD, OPERANDS(x, number_for(m, &type, 5)), &type);
    result->op->pad = edges;
    return result;
}

pod_value *random_concatenate(maker *m, pod_value *x)
{
    pod_type other = x->type;
    int dim = below(m, other.rank);
    other.dims[dim] = some_size(m);
    pod_value *parts[] = {like(m, &other), x, x};
    int first = below(m, 2);
    return pod_add_concatenate(&m->b, parts + first, 2 + (!first && below(m, 2)), dim);
}

pod_value *random_roll(maker *m, pod_value *x)
{
    int dim = below(m, x->type.rank);
    int64_t size = x->type.dims[dim], cut = below(m, size);
    if (!cut)
        return random_concatenate(m, x);
    pod_value *parts[] = {pod_add_slice(&m->b, x, dim, cut, size), NULL};
    parts[1] = pod_add_slice(&m->b, x, dim, 0, cut);
    return pod_add_concatenate(&m->b, parts, 2, dim);
}

static int64_t some_extent(const maker *m, int64_t size)
{
    return !below(m, 3) ? size : !below(m, 3) ? 1 : 1 + below(m, size);
}

pod_value *random_dynamic_slice_or_update(maker *m, pod_value *x)
{
    pod_value *operands[2 + MOST_RANK] = {x};
    pod_type part = x->type;
    int count = 1, is_update = below(m, 2);
    for (int d = 0; d < part.rank; d++)
        part.dims[d] = some_extent(m, part.dims[d]);
    if (is_update)
        operands[count++] = like(m, &part);
    for (int d = 0; d < part.rank; d++)
        operands[count++] = below(m, 2) ? number(m, below(m, x->type.dims[d] + 1) - 1)
                                        : like(m, &(pod_type){.dtype = POD_I32});
    return is_update ? make(m, POD_OP_DYNAMIC_UPDATE_SLICE, operands, count, &x->type)
                     : make(m, POD_OP_DYNAMIC_SLICE, operands, count, &part);
}

/* Each dimension of x is a batch, collapsed or a window; the slices have the lookups first. */
pod_value *random_gather_or_scatter(maker *m, pod_value *x)
{
    pod_indexing *ix = POD_NEW(arena, pod_indexing, 1);
    pod_type lookups = {POD_I32, 1, {some_size(m)}}, window = {0};
    for (int d = 0, indexed = below(m, x->type.rank); d < x->type.rank; d++) {
        if (d != indexed && !below(m, 3)) {
            ix->operand_batching_dims.at[ix->operand_batching_dims.count++] = d;
            ix->indices_batching_dims.at[ix->indices_batching_dims.count++] = lookups.rank;
            lookups.dims[lookups.rank++] = x->type.dims[d];
            continue;
        }
        bool is_indexed = d == indexed || !below(m, 3);
        if (is_indexed)
            ix->start_index_map.at[ix->start_index_map.count++] = d;
        if (below(m, 4) < (is_indexed ? 3 : 1))
            ix->collapsed_dims.at[ix->collapsed_dims.count++] = d;
        else
            window.dims[window.rank++] = some_extent(m, x->type.dims[d]);
    }
    pod_type slices = pod_retype(&lookups, x->type.dtype);
    for (int d = 0; d < window.rank; d++) {
        ix->offset_dims.at[ix->offset_dims.count++] = slices.rank;
        slices.dims[slices.rank++] = window.dims[d];
    }
    ix->index_vector_dim = lookups.rank;
    if (ix->start_index_map.count > 1 || below(m, 2))
        lookups.dims[lookups.rank++] = ix->start_index_map.count;
    pod_value *indices = like(m, &lookups), *result;
    if (below(m, 2)) {
        result = make(m, POD_OP_GATHER, OPERANDS(x, indices), &slices);
    } else {
        result = make(m, POD_OP_SCATTER, OPERANDS(x, indices, like(m, &slices)), &x->type);
        combine_with(m, result->op, below(m, 4) ? some_reducer(m, x->type.dtype) : POD_FN_SELECT);
    }
    result->op->indexing = ix;
    return result;
}
