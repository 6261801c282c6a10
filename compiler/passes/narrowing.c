/* XLA's propagation of bf16. The MXUs round f32 operands to bf16 at the default precision, so an
 * array that only they read is stored as bf16. Its values are unchanged here, since the matmul
 * rounds them anyway. */
#include "compiler/passes/passes.h"

#include "program/flops.h"

/* The vector unit keeps all bits, and does products with a vector and depthwise convolutions. */
static bool rounds_operands(const pod_op *op)
{
    if (op->code == POD_OP_CONVOLUTION)
        return op->convolution->precision == POD_PRECISION_DEFAULT &&
               pod_matmul_size(op).columns > 1;
    return op->code == POD_OP_DOT_GENERAL && op->dot.precision == POD_PRECISION_DEFAULT &&
           !op->dot.keeps_all_bits;
}

static bool only_moves(const pod_op *op)
{
    return pod_is_bitcast(op) || op->code == POD_OP_COPY || op->code == POD_OP_SLICE ||
           op->code == POD_OP_PAD || op->code == POD_OP_CONCATENATE;
}

/* A bitcast shows its operand's memory, so it is as narrow as that is. */
static bool can_narrow(const pod_op *op)
{
    return pod_is_bitcast(op)
               ? op->operands.items[0]->layout.is_narrowed
               : only_moves(op) || op->code == POD_OP_ELEMENTWISE ||
                     op->code == POD_OP_DOT_GENERAL || op->code == POD_OP_CONVOLUTION;
}

static void narrow_block(const pod_block *block, bool *needs_all_bits)
{
    for (int i = 0; i < block->results.count; i++)
        needs_all_bits[block->results.items[i]->id] = true;
    for (int n = block->ops.count - 1; n >= 0; n--) {
        const pod_op *op = block->ops.items[n];
        for (int r = 0; pod_is_control_flow(op) && r < op->regions.count; r++)
            narrow_block(op->regions.items[r], needs_all_bits);
        bool rounds =
            only_moves(op) ? !needs_all_bits[op->results.items[0]->id] : rounds_operands(op);
        for (int i = 0; i < op->operands.count; i++)
            needs_all_bits[op->operands.items[i]->id] |= !rounds;
    }
    for (int n = 0; n < block->ops.count; n++) {
        const pod_op *op = block->ops.items[n];
        pod_value *result = op->results.count == 1 ? op->results.items[0] : NULL;
        if (result && result->type.dtype == POD_F32 && !needs_all_bits[result->id])
            result->layout.is_narrowed = can_narrow(op);
    }
}

void pod_narrow_matmul_operands(pod_graph *device_graph)
{
    pod_arena *scratch = pod_arena_child(device_graph->arena);
    narrow_block(device_graph->main, POD_NEW(scratch, bool, device_graph->value_count));
    pod_arena_destroy(scratch);
}
