#include "chip/evaluate.h"

#include "program/reducer.h"

static pod_tensor broadcast(pod_arena *arena, const pod_tensor *from, const pod_dims *dims,
                            const pod_type *type)
{
    int64_t strides[POD_MAX_RANK] = {0}, from_strides[POD_MAX_RANK] = {0};
    pod_type_strides(&from->type, strides);
    for (int d = 0; d < from->type.rank; d++)
        from_strides[dims->at[d]] = from->type.dims[d] == 1 ? 0 : strides[d];
    pod_tensor to = pod_tensor_alloc(arena, type);
    pod_type_strides(type, strides);
    pod_copy_strided(to.data, strides, from->data, from_strides, type);
    return to;
}

static pod_tensor sum(pod_arena *arena, const pod_mxu *mxu, const pod_op *op,
                      const pod_tensor *operands)
{
    pod_dims order = op->dims;
    int64_t rows = 1;
    for (int d = 0; d < operands->type.rank; d++)
        if (pod_dims_find(&op->dims, d) < 0)
            order.at[order.count++] = d;
        else
            rows *= operands->type.dims[d];
    pod_tensor moved = pod_tensor_transpose(arena, operands, &order);
    pod_tensor to = broadcast(arena, &operands[1], &order, &op->results.items[0]->type);
    for (int64_t row = 0; row < rows; row++)
        pod_accumulate(POD_FN_ADD, to.type.dtype, to.data,
                       (char *)moved.data + row * pod_type_bytes(&to.type),
                       pod_type_elements(&to.type), mxu->numerics);
    pod_tensor_free(&moved);
    return to;
}

pod_status pod_evaluate(pod_arena *arena, const pod_mxu *mxu, const pod_op *op,
                        const pod_tensor *operands, pod_tensor *results, pod_error *err)
{
    const pod_type *type = op->results.count ? &op->results.items[0]->type : NULL;
    pod_function reducer;
    if (op->code == POD_OP_CONSTANT)
        *results = broadcast(arena, &op->constant, &(pod_dims){0, {0, 1, 2, 3, 4, 5, 6, 7}}, type);
    else if (op->code == POD_OP_TRANSPOSE)
        *results = pod_tensor_transpose(arena, operands, &op->dims);
    else if (op->code == POD_OP_BROADCAST_IN_DIM)
        *results = broadcast(arena, operands, &op->dims, type);
    else if (op->code == POD_OP_ELEMENTWISE && op->elementwise.function == POD_FN_CONVERT)
        *results = pod_tensor_convert(arena, operands, type->dtype, mxu->numerics);
    else if (op->code == POD_OP_DOT_GENERAL)
        *results = pod_mxu_dot(arena, mxu, &op->dot, &operands[0], &operands[1], type->dtype);
    else if (op->code == POD_OP_REDUCE && pod_region_reducer(op->regions.items[0], &reducer) &&
             reducer == POD_FN_ADD)
        *results = sum(arena, mxu, op, operands);
    else
        return pod_fail(err, POD_EINVAL, "cannot evaluate %s", pod_op_name(op));
    return POD_OK;
}

void pod_accumulate(pod_function reducer, pod_dtype dtype, void *into, const void *from,
                    int64_t count, pod_numerics numerics)
{
    (void)reducer, (void)numerics;
    for (int64_t i = 0; i < count; i++)
        if (pod_dtype_is_integer(dtype))
            pod_store_integer(dtype, into, i,
                              (int64_t)((uint64_t)pod_load_integer(dtype, into, i) +
                                        (uint64_t)pod_load_integer(dtype, from, i)));
        else
            pod_store_real(dtype, into, i,
                           pod_load_real(dtype, into, i) + pod_load_real(dtype, from, i));
}
