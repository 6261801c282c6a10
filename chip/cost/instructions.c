#include "chip/cost/instructions.h"

#include <math.h>

void pod_add_instructions(pod_instructions *sum, pod_instructions part, double times)
{
    sum->alu += part.alu * times;
    sum->transcendental += part.transcendental * times;
    sum->lane += part.lane * times;
    sum->loop_cycles += part.loop_cycles * times;
}

double pod_issue_cycles(const pod_chip_spec *chip, pod_instructions instructions)
{
    double other_units = fmax(instructions.transcendental * chip->cycles_per_transcendental,
                              instructions.lane * chip->cycles_per_lane_op);
    return fmax(instructions.alu / chip->vector_alus, other_units) + instructions.loop_cycles;
}

static bool is_broadcast(const pod_value *value)
{
    const pod_op *op = value->op;
    return op && (op->code == POD_OP_CONSTANT ||
                  (op->code == POD_OP_BROADCAST_IN_DIM &&
                   pod_type_elements(pod_operand_type(op, 0)) < pod_type_elements(&value->type)));
}

/* A fusion computes narrow floats in f32, so widening one takes nothing there. */
static bool changes_no_register(const pod_op *op)
{
    return op->elementwise.function == POD_FN_CONVERT &&
           pod_dtype_is(pod_operand_type(op, 0)->dtype, POD_FLOATS) &&
           pod_result_type(op, 0)->dtype == POD_F32;
}

/* A wider number is a pair of 32-bit ones. Arithmetic combines each of one operand's parts with
 * each of the other's. */
static double parts_squared(pod_dtype dtype)
{
    double parts = ceil(pod_dtypes[dtype].bytes / 4.0);
    return parts * parts;
}

pod_instructions pod_instructions_of(const pod_chip_spec *chip, const pod_op *op)
{
    pod_instructions sum = {0};
    if (changes_no_register(op))
        return sum;
    const pod_value *last = op->operands.items[op->operands.count - 1];
    pod_dtype dtype = last->type.dtype;
    const pod_function_info *info = &pod_functions[op->elementwise.function];
    /* A divisor that many elements share is inverted once. */
    if (op->elementwise.function == POD_FN_DIVIDE && is_broadcast(last))
        info = &pod_functions[pod_dtype_is(dtype, POD_INEXACT) ? POD_FN_MULTIPLY : POD_FN_MULHI];
    pod_instructions each = {.alu = info->integer_alu_ops};
    if (pod_dtype_is(dtype, POD_INEXACT))
        each = (pod_instructions){.alu = info->alu_ops +
                                         info->range_reductions * chip->range_reduction_ops,
                                  .transcendental = info->transcendentals};
    pod_add_instructions(&sum, each, parts_squared(dtype));
    return sum;
}

pod_instructions pod_region_instructions(const pod_chip_spec *chip, const pod_block *region)
{
    pod_instructions sum = {0};
    for (int i = 0; i < region->ops.count; i++)
        if (region->ops.items[i]->code == POD_OP_ELEMENTWISE)
            pod_add_instructions(&sum, pod_instructions_of(chip, region->ops.items[i]), 1);
    return sum;
}
