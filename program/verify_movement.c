/* The rules of the ops that move elements about. */
#include "program/verify_parts.h"

#include <inttypes.h>

/* Attributes and operands say nothing of the result's sizes, only of its rank and elements. */
static pod_status require_result_like_operand(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0), *result = pod_result_type(v, 0);
    POD_REQUIRE(v, result->rank == operand->rank, "it cannot turn %s into %s",
                pod_type_text(v, operand), pod_type_text(v, result));
    return pod_require_result(v, 0, pod_retype(result, operand->dtype));
}

pod_status pod_verify_bitcast(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0);
    pod_type type = pod_retype(operand, pod_result_type(v, 0)->dtype);
    int from_bytes = pod_dtypes[operand->dtype].bytes, to_bytes = pod_dtypes[type.dtype].bytes;
    POD_REQUIRE(v, (operand->dtype == POD_BOOL) == (type.dtype == POD_BOOL),
                "booleans have no bits to reinterpret");
    if (from_bytes > to_bytes) {
        POD_REQUIRE(v, type.rank < POD_MAX_RANK, "its result has too many dimensions");
        type.dims[type.rank++] = from_bytes / to_bytes;
    } else if (from_bytes < to_bytes) {
        POD_REQUIRE(v, type.rank > 0 && type.dims[type.rank - 1] == to_bytes / from_bytes,
                    "the last dimension of %s should be %d", pod_type_text(v, operand),
                    to_bytes / from_bytes);
        type.dims[--type.rank] = 0;
    }
    return pod_require_result(v, 0, type);
}

static pod_status require_dim_for_each(const pod_verifier *v, int rank)
{
    const pod_dims *dims = &v->op->dims;
    POD_REQUIRE(v, dims->count == pod_operand_type(v, 0)->rank, "it lists %d dimensions for %s",
                dims->count, pod_type_text(v, pod_operand_type(v, 0)));
    return pod_require_dims(v, "listed", dims, rank, &(unsigned){0});
}

pod_status pod_verify_broadcast(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0);
    pod_type type = pod_retype(pod_result_type(v, 0), operand->dtype);
    POD_TRY(require_dim_for_each(v, type.rank));
    for (int d = 0; d < operand->rank; d++)
        if (operand->dims[d] != 1)
            type.dims[v->op->dims.at[d]] = operand->dims[d];
    return pod_require_result(v, 0, type);
}

pod_status pod_verify_reshape(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0), *result = pod_result_type(v, 0);
    POD_REQUIRE(v, pod_type_elements(operand) == pod_type_elements(result),
                "%s and %s differ in their number of elements", pod_type_text(v, operand),
                pod_type_text(v, result));
    return pod_require_result(v, 0, pod_retype(result, operand->dtype));
}

pod_status pod_verify_transpose(const pod_verifier *v)
{
    pod_type type = *pod_operand_type(v, 0);
    POD_TRY(require_dim_for_each(v, type.rank));
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = pod_operand_type(v, 0)->dims[v->op->dims.at[d]];
    return pod_require_result(v, 0, type);
}

pod_status pod_verify_reverse(const pod_verifier *v)
{
    POD_TRY(pod_require_dims(v, "reversed", &v->op->dims, pod_operand_type(v, 0)->rank,
                             &(unsigned){0}));
    return pod_require_result(v, 0, *pod_operand_type(v, 0));
}

pod_status pod_verify_slice(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0);
    const pod_slice *slice = v->op->slice;
    POD_TRY(require_result_like_operand(v));
    for (int d = 0; d < operand->rank; d++)
        POD_REQUIRE(v,
                    pod_is_within(slice->start[d], 0) && pod_is_within(slice->stride[d], 1) &&
                        slice->start[d] +
                                pod_dilate(pod_result_type(v, 0)->dims[d], slice->stride[d]) <=
                            operand->dims[d],
                    "its range does not lie in dimension %d of %s", d, pod_type_text(v, operand));
    return POD_OK;
}

static bool is_index_type(pod_dtype dtype)
{
    return dtype != POD_BOOL && pod_dtype_is_integer(dtype);
}

/* `part` fits in operand 0, at a corner that the operands from `first` on give. */
static pod_status require_corner(const pod_verifier *v, const pod_type *part, int first)
{
    const pod_type *operand = pod_operand_type(v, 0);
    for (int d = 0; d < operand->rank; d++) {
        const pod_type *start = pod_operand_type(v, first + d);
        POD_REQUIRE(v, start->rank == 0 && is_index_type(start->dtype),
                    "start index %d is %s, not an integer scalar", d, pod_type_text(v, start));
    }
    bool fits = part->rank == operand->rank && part->dtype == operand->dtype;
    for (int d = 0; fits && d < operand->rank; d++)
        fits = part->dims[d] <= operand->dims[d];
    POD_REQUIRE(v, fits, "%s is not a part of %s", pod_type_text(v, part),
                pod_type_text(v, operand));
    return POD_OK;
}

pod_status pod_verify_dynamic_slice(const pod_verifier *v)
{
    POD_REQUIRE(v, v->op->operands.count == 1 + pod_operand_type(v, 0)->rank,
                "it needs a start index for each dimension");
    return require_corner(v, pod_result_type(v, 0), 1);
}

pod_status pod_verify_dynamic_update(const pod_verifier *v)
{
    POD_REQUIRE(v, v->op->operands.count == 2 + pod_operand_type(v, 0)->rank,
                "it needs an update, and a start index for each dimension");
    POD_TRY(require_corner(v, pod_operand_type(v, 1), 2));
    return pod_require_result(v, 0, *pod_operand_type(v, 0));
}

pod_status pod_verify_pad(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0);
    const pod_pad *pad = v->op->pad;
    POD_TRY(pod_require_operand(v, 1, (pod_type){.dtype = operand->dtype}));
    for (int d = 0; d < operand->rank; d++)
        POD_REQUIRE(v,
                    pod_is_within(pad->low[d], -POD_MAX_SIZE) &&
                        pod_is_within(pad->interior[d], 0) &&
                        pod_is_within(pod_dilate(operand->dims[d], pad->interior[d] + 1), 0),
                    "the padding of dimension %d is out of range", d);
    return require_result_like_operand(v);
}

pod_status pod_verify_concatenate(const pod_verifier *v)
{
    pod_type type = *pod_operand_type(v, 0);
    int dim = v->op->dim;
    int64_t size = 0;
    POD_TRY(pod_require_dims(v, "joined", &(pod_dims){1, {dim}}, type.rank, &(unsigned){0}));
    for (int i = 0; i < v->op->operands.count; i++) {
        type.dims[dim] = pod_operand_type(v, i)->dims[dim];
        POD_TRY(pod_require_operand(v, i, type));
        size += type.dims[dim];
        POD_REQUIRE(v, size <= POD_MAX_SIZE, "its result is too large");
    }
    type.dims[dim] = size;
    return pod_require_result(v, 0, type);
}

static bool is_ascending(const pod_dims *dims)
{
    for (int i = 1; i < dims->count; i++)
        if (dims->at[i] <= dims->at[i - 1])
            return false;
    return true;
}

/* The dimension numbers suit the operand and the indices. */
static pod_status require_indexing(const pod_verifier *v, const pod_type *indices)
{
    const pod_indexing *x = v->op->indexing;
    const pod_type *operand = pod_operand_type(v, 0);
    int vector_dim = x->index_vector_dim;
    POD_REQUIRE(v, is_index_type(indices->dtype), "its indices are not integers");
    POD_REQUIRE(v, vector_dim >= 0 && vector_dim <= indices->rank,
                "index_vector_dim is out of range");
    int64_t vector_size = vector_dim < indices->rank ? indices->dims[vector_dim] : 1;
    POD_REQUIRE(v, vector_size == x->start_index_map.count,
                "each index has %" PRId64 " numbers, for %d dimensions", vector_size,
                x->start_index_map.count);

    unsigned batching = 0;
    POD_TRY(pod_require_dims(v, "batching", &x->operand_batching_dims, operand->rank, &batching));
    POD_TRY(
        pod_require_dims(v, "collapsed", &x->collapsed_dims, operand->rank, &(unsigned){batching}));
    POD_TRY(pod_require_dims(v, "indexed", &x->start_index_map, operand->rank, &batching));
    POD_TRY(pod_require_dims(v, "the indices' batching", &x->indices_batching_dims, indices->rank,
                             &(unsigned){1U << vector_dim}));
    bool batches_agree = x->operand_batching_dims.count == x->indices_batching_dims.count;
    for (int i = 0; batches_agree && i < x->operand_batching_dims.count; i++)
        batches_agree = operand->dims[x->operand_batching_dims.at[i]] ==
                        indices->dims[x->indices_batching_dims.at[i]];
    POD_REQUIRE(v, batches_agree, "the batching dimensions of its operand and indices differ");
    POD_REQUIRE(v,
                is_ascending(&x->offset_dims) && x->offset_dims.count + x->collapsed_dims.count +
                                                         x->operand_batching_dims.count ==
                                                     operand->rank,
                "its window, collapsed and batching dimensions do not make up %s",
                pod_type_text(v, operand));
    return POD_OK;
}

/* Checks that the windows of `slices`, a gather's result or a scatter's updates, fit in the
 * operand, and sets its other dimensions to those of the indices. */
static pod_status shape_slices(const pod_verifier *v, const pod_type *indices, pod_type *slices)
{
    const pod_indexing *x = v->op->indexing;
    const pod_type *operand = pod_operand_type(v, 0);
    POD_TRY(require_indexing(v, indices));
    int rank = x->offset_dims.count + indices->rank - (x->index_vector_dim < indices->rank);
    POD_REQUIRE(v, slices->rank == rank, "%s should have %d dimensions", pod_type_text(v, slices),
                rank);
    unsigned offsets = 0;
    POD_TRY(pod_require_dims(v, "window", &x->offset_dims, rank, &offsets));
    for (int d = 0, operand_dim = 0, indices_dim = 0; d < rank; d++)
        if (offsets >> d & 1) {
            while (pod_dims_find(&x->collapsed_dims, operand_dim) >= 0 ||
                   pod_dims_find(&x->operand_batching_dims, operand_dim) >= 0)
                operand_dim++;
            POD_REQUIRE(v, slices->dims[d] <= operand->dims[operand_dim],
                        "its window is larger than dimension %d of %s", operand_dim,
                        pod_type_text(v, operand));
            operand_dim++;
        } else {
            indices_dim += indices_dim == x->index_vector_dim;
            slices->dims[d] = indices->dims[indices_dim++];
        }
    return POD_OK;
}

pod_status pod_verify_gather(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v, 0);
    pod_type type = pod_retype(pod_result_type(v, 0), operand->dtype);
    POD_TRY(shape_slices(v, pod_operand_type(v, 1), &type));
    POD_TRY(pod_type_check(&type, v->err));
    POD_REQUIRE(v, pod_type_elements(operand) > 0 || pod_type_elements(&type) == 0,
                "there is nothing to take from %s", pod_type_text(v, operand));
    return pod_require_result(v, 0, type);
}

pod_status pod_verify_scatter(const pod_verifier *v)
{
    int count = v->op->results.count;
    POD_REQUIRE(v, v->op->operands.count == 2 * count + 1,
                "it needs indices, and an input and updates for each result");
    pod_type updates = *pod_operand_type(v, count + 1);
    POD_TRY(shape_slices(v, pod_operand_type(v, count), &updates));
    POD_TRY(pod_require_one_shape(v, count));
    for (int i = 0; i < count; i++) {
        const pod_type *input = pod_operand_type(v, i);
        POD_TRY(pod_require_operand(v, count + 1 + i, pod_retype(&updates, input->dtype)));
        POD_TRY(pod_require_result(v, i, *input));
    }
    return pod_require_combiner(v, 0, count);
}
