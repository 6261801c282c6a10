/* Makes nodes, and decides which are too dear to compute where they are used. */
#include "chip/cuda/emitter/emitter.h"

enum {
    /* It bounds a kernel's code, and its parameters too, of which CUDA allows 512. */
    LARGEST_SIZE = 384,
    /* Below this many elements, another launch costs more than computing some of them again. */
    LEAST_WORTH_A_LAUNCH = 32 * 1024
};

static pod_cuda_node *new_node(pod_cuda_emitter *e, const pod_type *type)
{
    pod_cuda_node *node = POD_NEW(e->arena, pod_cuda_node, 1);
    *node = (pod_cuda_node){.id = e->node_count++,
                            .dtype = type->dtype,
                            .elements = pod_type_elements(type),
                            .buffer = POD_NOT_STORED,
                            .size = 1};
    return node;
}

pod_cuda_node *pod_cuda_stored_node(pod_cuda_emitter *e, pod_cuda_array array)
{
    pod_cuda_node *node = new_node(e, &array.type);
    node->buffer = array.buffer;
    return node;
}

static bool is_inline(const pod_cuda_node *node)
{
    return node->buffer == POD_NOT_STORED;
}

static int size_of(const pod_cuda_node *node)
{
    return is_inline(node) ? node->size : 1;
}

/* Elementwise ops share the elements of their operands. Any other op may ask for new ones. */
static int count_expressions(const pod_cuda_emitter *e, pod_cuda_node *node)
{
    if (node->mark == e->mark)
        return 0;
    node->mark = e->mark;
    if (!is_inline(node))
        return 1;
    bool shares = node->op && node->op->code == POD_OP_ELEMENTWISE;
    int count = 1;
    for (int i = 0; i < node->operand_count; i++) {
        pod_cuda_node *operand = node->operands[i];
        bool joins_bits = node->op && node->op->code == POD_OP_BITCAST_CONVERT;
        bool takes_vectors = node->op && node->op->code == POD_OP_GATHER && i == 1;
        int times = joins_bits      ? (int)pod_ceil_div(pod_dtypes[node->dtype].bits,
                                                        pod_dtypes[operand->dtype].bits)
                    : takes_vectors ? node->op->indexing->start_index_map.count
                                    : 1;
        count += shares ? count_expressions(e, operand) : times * size_of(operand);
    }
    return count;
}

static void bound_size(pod_cuda_emitter *e, pod_cuda_node *node)
{
    for (;;) {
        e->mark++;
        node->size = count_expressions(e, node);
        pod_cuda_node *largest = NULL;
        for (int i = 0; i < node->operand_count; i++)
            if (size_of(node->operands[i]) > (largest ? largest->size : 1))
                largest = node->operands[i];
        if (node->size <= LARGEST_SIZE || !largest)
            return;
        pod_cuda_materialise(e, largest);
    }
}

static bool is_costly(const pod_op *op)
{
    if (!op || op->code != POD_OP_ELEMENTWISE)
        return false;
    const pod_function_info *info = &pod_functions[op->elementwise.function];
    return !pod_dtype_is_integer(pod_result_type(op, 0)->dtype) &&
           (info->transcendentals > 0 || info->range_reductions > 0);
}

static pod_cuda_node *connect(pod_cuda_emitter *e, pod_cuda_node *node, pod_cuda_node **operands,
                              int count)
{
    node->operands = pod_arena_copy(e->arena, operands, count, sizeof *operands);
    node->operand_count = count;
    for (int i = 0; i < count; i++)
        if (operands[i]->is_costly &&
            node->elements >= pod_max(LEAST_WORTH_A_LAUNCH, 4 * operands[i]->elements))
            pod_cuda_materialise(e, operands[i]);
    bound_size(e, node);
    node->is_costly = is_costly(node->op);
    for (int i = 0; i < count; i++)
        node->is_costly |= is_inline(operands[i]) && operands[i]->is_costly;
    return node;
}

pod_cuda_node *pod_cuda_view_node(pod_cuda_emitter *e, pod_cuda_node *from, const pod_type *type,
                                  int64_t offset, const int64_t *strides)
{
    pod_cuda_node *node = new_node(e, type);
    int64_t *merged = POD_NEW(e->arena, int64_t, POD_MAX_RANK);
    for (int d = 0; d < type->rank; d++)
        merged[d] = strides[d];
    node->view_shape = *type;
    pod_merge_dims(&node->view_shape, merged, (int64_t[POD_MAX_RANK]){0});
    bool keeps_order = node->view_shape.rank == 0 || (node->view_shape.rank == 1 && merged[0] == 1);
    if (keeps_order && from->elements == node->elements && from->dtype == node->dtype)
        return from;
    node->strides = merged;
    node->offset = offset;
    return connect(e, node, &from, 1);
}

static pod_cuda_node *view_of_op(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node *operand)
{
    const pod_type *from = pod_operand_type(op, 0), *to = pod_result_type(op, 0);
    int64_t own[POD_MAX_RANK], strides[POD_MAX_RANK] = {0}, offset = 0;
    pod_type_strides(from, own);
    for (int d = 0; d < from->rank; d++) {
        if (op->code == POD_OP_BROADCAST_IN_DIM) {
            strides[op->dims.at[d]] = from->dims[d] == 1 ? 0 : own[d];
        } else if (op->code == POD_OP_TRANSPOSE) {
            strides[d] = own[op->dims.at[d]];
        } else if (op->code == POD_OP_SLICE) {
            strides[d] = to->dims[d] > 1 ? own[d] * op->slice->stride[d] : 0;
            offset += own[d] * op->slice->start[d];
        } else {
            bool is_reversed = pod_dims_find(&op->dims, d) >= 0;
            strides[d] = is_reversed ? -own[d] : own[d];
            offset += is_reversed ? own[d] * (from->dims[d] - 1) : 0;
        }
    }
    return pod_cuda_view_node(e, operand, to, offset, strides);
}

pod_cuda_node *pod_cuda_op_node(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node **operands)
{
    if (op->code == POD_OP_BROADCAST_IN_DIM || op->code == POD_OP_TRANSPOSE ||
        op->code == POD_OP_SLICE || op->code == POD_OP_REVERSE)
        return view_of_op(e, op, operands[0]);
    if (op->code == POD_OP_CONSTANT && op->constant.type.rank > 0)
        return pod_cuda_stored_node(e, pod_cuda_constant(e->p, op->constant));
    pod_cuda_node *node = new_node(e, pod_result_type(op, 0));
    node->op = op;
    return connect(e, node, operands, op->operands.count);
}

static bool reaches(const pod_cuda_emitter *e, pod_cuda_node *node, int buffer)
{
    if (!is_inline(node) || node->mark == e->mark)
        return node->buffer == buffer;
    node->mark = e->mark;
    for (int i = 0; i < node->operand_count; i++)
        if (reaches(e, node->operands[i], buffer))
            return true;
    return false;
}

bool pod_cuda_loads_from(pod_cuda_emitter *e, pod_cuda_node *node, int buffer)
{
    e->mark++;
    return reaches(e, node, buffer);
}
