/* The ops that are loops over an operand, and store it in a box within their result. */
#include "chip/cuda/emitter/emitter.h"

#include <assert.h>

/* Along dimension d it begins at `unit` times the scalar starts[d], or at 0 if that is NULL. */
typedef struct box {
    const pod_type *shape;
    const pod_cuda_array *whole;
    pod_cuda_node *const *starts;
    int64_t unit;
} box;

static pod_index place_in_box(pod_cuda_builder *k, pod_index flat, const void *context)
{
    const box *b = context;
    pod_index coordinates[POD_MAX_RANK];
    pod_index_unravel(&k->scope.atoms, flat, b->shape, coordinates);
    for (int d = 0; d < b->shape->rank; d++) {
        if (!b->starts[d])
            continue;
        int64_t most = (b->whole->type.dims[d] - b->shape->dims[d]) / b->unit;
        pod_index start = pod_cuda_clamped_start(k, b->starts[d], pod_index_constant(0), most);
        coordinates[d] = pod_index_add(&k->scope.atoms, coordinates[d], b->unit, start);
    }
    return pod_index_ravel(&k->scope.atoms, coordinates, &b->whole->type);
}

static void emit_box(pod_cuda_emitter *e, pod_cuda_node *node, box b)
{
    pod_cuda_emit_writes(e, node->elements, &(pod_cuda_output){node, b.whole->buffer, false},
                         place_in_box, &b);
}

void pod_cuda_emit_update_slice(pod_cuda_emitter *e, const pod_op *op,
                                pod_cuda_node *const *operands, const pod_cuda_array *results)
{
    emit_box(e, operands[1], (box){pod_operand_type(op, 1), results, operands + 2, 1});
}

/* The starts are data and not text, so that pieces of one shape share a kernel. */
void pod_cuda_emit_concatenate(pod_cuda_emitter *e, const pod_op *op,
                               pod_cuda_node *const *operands, const pod_cuda_array *results)
{
    int64_t *starts = POD_NEW(e->arena, int64_t, op->operands.count + 1);
    int64_t unit = results->type.dims[op->dim];
    for (int i = 0; i < op->operands.count; i++)
        unit = pod_gcd(unit, pod_operand_type(op, i)->dims[op->dim]);
    assert(unit > 0);
    for (int i = 0; i < op->operands.count; i++) {
        pod_cuda_node *along[POD_MAX_RANK] = {0};
        along[op->dim] = pod_cuda_stored_node(
            e, pod_cuda_constant(e->p, (pod_tensor){{.dtype = POD_I64}, &starts[i]}));
        emit_box(e, operands[i], (box){pod_operand_type(op, i), results, along, unit});
        starts[i + 1] = starts[i] + pod_operand_type(op, i)->dims[op->dim] / unit;
    }
}
