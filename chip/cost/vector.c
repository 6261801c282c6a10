/* An op takes its instructions once for each register of its array, padding included. Work within a
 * lane is cheap. Combining the lanes of a row, or copying one number to them all, goes through a
 * slower unit. */
#include "chip/cost/vector.h"

#include "base/units.h"
#include "chip/cost/convolution.h"
#include "chip/cost/movement.h"
#include "chip/cost/sparse_core.h"
#include "chip/cost/window.h"
#include "chip/memory.h"
#include "program/flops.h"
#include "program/op_def.h"

#include <math.h>

static double elements_of(const pod_value *value)
{
    return (double)pod_type_elements(&value->type);
}

static double register_elements(const pod_chip_spec *chip)
{
    return chip->sublanes * POD_LANES;
}

/* Narrow elements are unpacked to whole words. */
static double registers_of(const pod_chip_spec *chip, const pod_value *value)
{
    pod_type words = pod_retype(&value->type, POD_F32);
    return (double)pod_bytes_in_layout(chip, &words, pod_layout_of(chip, value)) / 4 /
           register_elements(chip);
}

/* One instruction serves a register of the `array`'s rows. Between them, they have only so many
 * `numbers` to give or to take. */
static double lane_ops(const pod_chip_spec *chip, const pod_value *array, const pod_value *numbers)
{
    double row_elements = (double)array->type.dims[pod_layout_of(chip, array).lanes];
    return fmin(elements_of(array) / fmax(row_elements, 1) / chip->sublanes, elements_of(numbers));
}

static pod_instructions broadcast_instructions(const pod_chip_spec *chip, const pod_op *op)
{
    const pod_value *source = op->operands.items[0], *result = op->results.items[0];
    if (elements_of(source) <= 1 || elements_of(source) == elements_of(result))
        return (pod_instructions){0};
    int from = pod_dims_find(&op->dims, pod_layout_of(chip, result).lanes);
    bool fills_lanes = from < 0 || source->type.dims[from] == 1;
    return (pod_instructions){.lane = fills_lanes ? lane_ops(chip, result, source) : 0};
}

/* Registers are first combined with each other, and only then the lanes of what remains. */
static pod_instructions reduce_instructions(const pod_chip_spec *chip, const pod_op *op)
{
    const pod_value *input = op->operands.items[0];
    pod_instructions sum = {0};
    pod_add_instructions(&sum, pod_region_instructions(chip, op->regions.items[0]),
                         registers_of(chip, input));
    if (pod_dims_find(&op->dims, pod_layout_of(chip, input).lanes) >= 0)
        sum.lane = op->results.count * lane_ops(chip, input, op->results.items[0]);
    return sum;
}

/* A bitonic network. Every one of the `arrays` goes through each of its layers. With `bins`, one
 * layer over all the elements first finds the best of each bin, and only those go on. */
static pod_instructions sort_instructions(const pod_chip_spec *chip, const pod_value *keys, int dim,
                                          int arrays, int64_t bins)
{
    double length = fmax(1, (double)keys->type.dims[dim]);
    double sorted = bins > 0 ? fmin((double)bins, length) : length, levels = ceil(log2(sorted));
    double layers = (bins > 0) + levels * (levels + 1) / 2 * sorted / length;
    return (pod_instructions){.loop_cycles = registers_of(chip, keys) * arrays * layers *
                                             chip->cycles_per_sort_layer};
}

/* While a core fetches a piece of a row, all its ALUs wait. */
static pod_instructions indexing_instructions(const pod_chip_spec *chip, const pod_op *op)
{
    return (pod_instructions){.alu = pod_vector_ops(op) / register_elements(chip),
                              .loop_cycles =
                                  pod_indexed_pieces(chip, op) * chip->cycles_per_gathered_row};
}

/* No op of the fusion works on more than `most_elements`. */
static pod_instructions op_instructions(const pod_chip_spec *chip, const pod_op *op,
                                        double most_elements)
{
    pod_instructions sum = {0};
    switch (op->code) {
    case POD_OP_ELEMENTWISE: {
        const pod_value *result = op->results.items[0];
        double share = fmin(1, most_elements / fmax(elements_of(result), 1));
        if (elements_of(result) > 1) /* The scalar unit has the others. */
            pod_add_instructions(&sum, pod_instructions_of(chip, op),
                                 registers_of(chip, result) * share);
        return sum;
    }
    case POD_OP_BROADCAST_IN_DIM:
        return broadcast_instructions(chip, op);
    case POD_OP_COPY:
        return (pod_instructions){.lane = registers_of(chip, op->results.items[0]) *
                                          pod_copy_passes(chip, op)};
    case POD_OP_REDUCE:
        return reduce_instructions(chip, op);
    case POD_OP_REDUCE_WINDOW:
    case POD_OP_SELECT_AND_SCATTER:
        return pod_window_instructions(chip, op);
    case POD_OP_CONVOLUTION:
        return pod_convolution_instructions(chip, op);
    case POD_OP_GATHER:
    case POD_OP_SCATTER:
        return indexing_instructions(chip, op);
    case POD_OP_SORT:
        return sort_instructions(chip, op->operands.items[0], op->dim, op->operands.count,
                                 op->bins);
    case POD_OP_TOP_K: /* XLA sorts the values with their indices. */
        return sort_instructions(chip, op->operands.items[0], pod_operand_type(op, 0)->rank - 1, 2,
                                 0);
    default:
        return (pod_instructions){.alu = pod_vector_ops(op) / register_elements(chip)};
    }
}

bool pod_op_computes(const pod_op *op)
{
    switch (op->code) {
    case POD_OP_ELEMENTWISE:
    case POD_OP_REDUCE:
    case POD_OP_REDUCE_WINDOW:
    case POD_OP_SELECT_AND_SCATTER:
    case POD_OP_SORT:
    case POD_OP_TOP_K:
        return true;
    default:
        return pod_vector_ops(op) > 0;
    }
}

/* The largest array that the fusion loops over. An op under a slice computes no more than that. */
static double most_elements_of(const pod_fusion *fusion)
{
    double most = 0;
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_op *op = fusion->ops.items[i];
        bool takes_all = pod_def_of(op)->fusion < POD_FUSION_POINTWISE;
        for (int k = 0; takes_all && k < op->operands.count; k++)
            most = fmax(most, elements_of(op->operands.items[k]));
        for (int k = 0; (takes_all || op == fusion->op) && k < op->results.count; k++)
            most = fmax(most, elements_of(op->results.items[k]));
    }
    return most;
}

static bool is_one_number(const pod_value *value)
{
    const pod_op *op = value->op;
    if (op && op->code == POD_OP_BROADCAST_IN_DIM)
        return is_one_number(op->operands.items[0]);
    return elements_of(value) == 1 ||
           (op && op->code == POD_OP_CONSTANT && op->constant.type.rank == 0);
}

/* XLA moves a scale of a matmul's operand to the smallest of the matmul's three arrays. */
static double most_elements_for(const pod_op *op, const pod_op *matmul, double most_elements)
{
    if (!matmul || !pod_op_applies(op, POD_FN_MULTIPLY))
        return most_elements;
    pod_value *const *factors = op->operands.items, *const *sides = matmul->operands.items;
    bool is_side = op->results.items[0] == sides[POD_LHS] || op->results.items[0] == sides[POD_RHS];
    if (!is_side || !(is_one_number(factors[0]) || is_one_number(factors[1])))
        return most_elements;
    return fmin(elements_of(matmul->results.items[0]),
                fmin(elements_of(sides[POD_LHS]), elements_of(sides[POD_RHS])));
}

/* An instruction unpacks each register of narrow elements. The MXUs take their own type packed. */
static double unpacking_ops(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    double ops = 0;
    for (int i = 0; i < fusion->reads.count; i++) {
        const pod_read *read = &fusion->reads.items[i];
        pod_dtype dtype = read->value->type.dtype;
        bool feeds_mxus = fusion->matmul && dtype == pod_operand_type(fusion->matmul, 0)->dtype;
        if (pod_dtypes[dtype].bits < 32 && !feeds_mxus)
            ops += (double)read->elements / register_elements(chip);
    }
    return ops;
}

static double packing_ops(const pod_chip_spec *chip, const pod_fusion *fusion)
{
    double ops = 0;
    for (int i = 0; i < fusion->writes.count; i++) {
        const pod_value *value = fusion->writes.items[i];
        if (value->op->code == POD_OP_ELEMENTWISE && pod_dtypes[value->type.dtype].bits < 32)
            ops += registers_of(chip, value);
    }
    return ops;
}

double pod_fusion_vector_ops(const pod_chip_spec *chip, const pod_fusion *fusion,
                             const pod_op *left_out)
{
    pod_instructions sum = {0};
    double most_elements = most_elements_of(fusion);
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_op *op = fusion->ops.items[i];
        double most = most_elements_for(op, fusion->matmul, most_elements);
        if (op != left_out)
            pod_add_instructions(&sum, op_instructions(chip, op, most), 1);
    }
    if (sum.alu > 0)
        sum.alu += unpacking_ops(chip, fusion) + packing_ops(chip, fusion);
    return pod_issue_cycles(chip, sum) * chip->vector_alus * register_elements(chip);
}
