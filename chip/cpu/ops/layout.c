/* The ops that move elements without looking at them. */
#include "chip/cpu/ops/layout.h"

#include "base/sub_byte.h"
#include "base/units.h"
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/window.h"

static void store_result(const pod_evaluation *e, pod_view view)
{
    pod_view_pack(e->mxu->threads, e->results->data, &view);
}

void pod_evaluate_constant(const pod_evaluation *e)
{
    if (e->op->constant.type.rank == 0)
        pod_tensor_fill(e->results, e->op->constant.data);
    else
        store_result(e, pod_view_of(&e->op->constant));
}

pod_view pod_view_iota(pod_arena *arena, const pod_op *op, pod_numerics numerics)
{
    const pod_type *type = &op->results.items[0]->type;
    int64_t length = type->dims[op->dim];
    pod_tensor line = pod_tensor_alloc(arena, &(pod_type){type->dtype, 1, {length}});
    pod_map convert = {{.function = POD_FN_CONVERT}, POD_I64, type->dtype, numerics};
    for (int64_t done = 0; done < length; done += POD_MAP_LANES) {
        int64_t numbers[POD_MAP_LANES], count = pod_min(POD_MAP_LANES, length - done);
        for (int64_t i = 0; i < count; i++)
            numbers[i] = done + i;
        pod_map_lanes(&convert, pod_element(&line, done), (const void *[]){numbers}, (int)count);
    }
    pod_view view = {.type = *type, .data = line.data};
    view.strides[op->dim] = 1;
    return view;
}

void pod_evaluate_iota(const pod_evaluation *e)
{
    store_result(e, pod_view_iota(e->scratch, e->op, e->mxu->numerics));
}

void pod_evaluate_copy(const pod_evaluation *e)
{
    if (e->results->data != e->operands->data)
        memcpy(e->results->data, e->operands->data, pod_type_bytes(&e->results->type));
}

/* The low bits of a wide element come first, as in memory. */
void pod_evaluate_bitcast(const pod_evaluation *e)
{
    const pod_type *from = &e->operands->type, *to = &e->results->type;
    bool packs = pod_dtype_is_sub_byte(from->dtype), unpacks = pod_dtype_is_sub_byte(to->dtype);
    if (!packs && !unpacks) {
        pod_evaluate_copy(e);
        return;
    }
    void *packed = !packs     ? e->operands->data
                   : !unpacks ? e->results->data
                              : pod_bulk_alloc(e->scratch, pod_type_packed_bytes(from));
    if (packs)
        pod_pack_bits(from->dtype, packed, 0, e->operands->data, pod_type_elements(from));
    if (unpacks)
        pod_unpack_bits(to->dtype, e->results->data, packed, pod_type_elements(to));
}

int64_t pod_clamped_start(pod_dtype dtype, void *start, int64_t most)
{
    return pod_max(pod_min(pod_load_index(&(pod_tensor){{.dtype = dtype}, start}, 0), most), 0);
}

static pod_view clamped_box(pod_view view, const pod_tensor *starts, const pod_type *shape)
{
    for (int d = 0; d < shape->rank; d++) {
        int64_t most = view.type.dims[d] - shape->dims[d];
        int64_t start = starts ? pod_clamped_start(starts[d].type.dtype, starts[d].data, most) : 0;
        pod_view_slice(&view, d, start, shape->dims[d], 1);
    }
    return view;
}

bool pod_op_is_view(const pod_op *op)
{
    return op->code == POD_OP_BROADCAST_IN_DIM || op->code == POD_OP_TRANSPOSE ||
           op->code == POD_OP_REVERSE || op->code == POD_OP_SLICE ||
           op->code == POD_OP_DYNAMIC_SLICE;
}

pod_view pod_view_through(const pod_op *op, pod_view operand, const pod_tensor *starts)
{
    const pod_type *type = &op->results.items[0]->type;
    switch (op->code) {
    case POD_OP_BROADCAST_IN_DIM:
        return pod_view_broadcast(&operand, &op->dims, type);
    case POD_OP_TRANSPOSE:
        return pod_view_permute(&operand, &op->dims);
    case POD_OP_REVERSE:
        for (const int *d = op->dims.at; d < op->dims.at + op->dims.count; d++)
            pod_view_slice(&operand, *d, type->dims[*d] - 1, type->dims[*d], -1);
        return operand;
    case POD_OP_SLICE:
        for (int d = 0; d < type->rank; d++)
            pod_view_slice(&operand, d, op->slice->start[d], type->dims[d], op->slice->stride[d]);
        return operand;
    default:
        return clamped_box(operand, starts, type);
    }
}

void pod_evaluate_view(const pod_evaluation *e)
{
    store_result(e, pod_view_through(e->op, pod_view_of(e->operands), e->operands + 1));
}

void pod_evaluate_dynamic_update_slice(const pod_evaluation *e)
{
    const pod_tensor *update = &e->operands[1];
    pod_evaluate_copy(e);
    pod_view_copy(e->mxu->threads,
                  clamped_box(pod_view_of(e->results), e->operands + 2, &update->type),
                  pod_view_of(update));
}

/* Padding is a window of one tap. */
void pod_evaluate_pad(const pod_evaluation *e)
{
    pod_window window;
    for (int d = 0; d < e->results->type.rank; d++)
        window.dims[d] = (struct pod_window_dim){
            .stride = 1, .low = e->op->pad->low[d], .base_dilation = e->op->pad->interior[d] + 1};
    pod_tensor_fill(e->results, e->operands[1].data);
    pod_window_copy(e->mxu->threads, pod_view_of(e->results), pod_view_of(e->operands), &window,
                    (int64_t[POD_MAX_RANK]){0});
}

void pod_evaluate_concatenate(const pod_evaluation *e)
{
    int64_t start = 0;
    for (int i = 0; i < e->op->operands.count; i++) {
        int64_t size = e->operands[i].type.dims[e->op->dim];
        pod_view part = pod_view_of(e->results);
        pod_view_slice(&part, e->op->dim, start, size, 1);
        pod_view_copy(e->mxu->threads, part, pod_view_of(&e->operands[i]));
        start += size;
    }
}
