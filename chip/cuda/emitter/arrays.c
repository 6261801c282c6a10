#include "chip/cuda/arrays.h"

#include "chip/cuda/emitter/emitter.h"

void pod_cuda_copy_view(pod_cuda_planner *p, pod_cuda_array to, pod_cuda_array from, int64_t offset,
                        const int64_t *strides)
{
    pod_cuda_emitter e = {.p = p, .arena = p->arena};
    pod_cuda_emit_copy(
        &e, pod_cuda_view_node(&e, pod_cuda_stored_node(&e, from), &to.type, offset, strides),
        to.buffer);
}

void pod_cuda_copy(pod_cuda_planner *p, pod_cuda_array to, pod_cuda_array from)
{
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(&to.type, strides);
    pod_cuda_copy_view(p, to, from, 0, strides);
}

pod_cuda_array pod_cuda_transpose(pod_cuda_planner *p, pod_cuda_array from, const pod_dims *order,
                                  pod_dtype dtype)
{
    pod_type type = pod_retype(&from.type, dtype);
    int64_t own[POD_MAX_RANK], strides[POD_MAX_RANK];
    pod_type_strides(&from.type, own);
    for (int d = 0; d < type.rank; d++) {
        type.dims[d] = from.type.dims[order->at[d]];
        strides[d] = own[order->at[d]];
    }
    pod_cuda_emitter e = {.p = p, .arena = p->arena};
    pod_cuda_node *node = pod_cuda_view_node(&e, pod_cuda_stored_node(&e, from), &type, 0, strides);
    pod_cuda_materialise(&e, node);
    return (pod_cuda_array){type, node->buffer};
}

void pod_cuda_fill_zeros(pod_cuda_planner *p, pod_cuda_array to)
{
    uint64_t zero[2] = {0};
    pod_value result = {.type = to.type}, *results = &result;
    pod_op splat = {.code = POD_OP_CONSTANT,
                    .results = {&results, 1, 1},
                    .constant = {{.dtype = to.type.dtype}, zero}};
    pod_cuda_emitter e = {.p = p, .arena = p->arena};
    pod_cuda_emit_copy(&e, pod_cuda_op_node(&e, &splat, NULL), to.buffer);
}
