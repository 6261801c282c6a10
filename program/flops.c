#include "program/flops.h"

#include "program/op_def.h"

#include <math.h>

pod_dot_size pod_matmul_size(const pod_op *op)
{
    return pod_def_of(op)->matmul_size(op);
}

bool pod_op_is_product(const pod_op *op)
{
    return pod_def_of(op)->matmul_size || pod_def_of(op)->matmul_flops;
}

double pod_matmul_flops(const pod_op *op)
{
    const pod_op_def *def = pod_def_of(op);
    if (def->matmul_flops)
        return def->matmul_flops(op);
    return def->matmul_size ? pod_dot_flops(def->matmul_size(op)) : 0;
}

double pod_vector_ops(const pod_op *op)
{
    return pod_def_of(op)->vector_ops ? pod_def_of(op)->vector_ops(op) : 0;
}

double pod_op_bytes(const pod_op *op)
{
    double bytes = 0;
    for (int i = 0; i < op->operands.count; i++)
        bytes += (double)pod_type_packed_bytes(pod_operand_type(op, i));
    for (int i = 0; i < op->results.count; i++)
        bytes += (double)pod_type_packed_bytes(pod_result_type(op, i));
    return bytes;
}

/* jax.checkpoint makes its ops again under this name. */
bool pod_is_recomputed(const pod_op *op)
{
    return op->name && strstr(op->name, "rematted_computation");
}

static double block_flops(const pod_mesh *mesh, const pod_block *block, const pod_flow *flow,
                          int assumed_trips);

static double op_flops(const pod_mesh *mesh, const pod_op *op, const pod_flow *flow,
                       int assumed_trips)
{
    double flops = 0;
    switch (op->code) {
    case POD_OP_MANUAL_COMPUTATION:
        return pod_axes_size(mesh, &op->manual->axes) *
               block_flops(mesh, op->regions.items[0], flow, assumed_trips);
    case POD_OP_WHILE:
    case POD_OP_CASE: {
        bool adds_up = op->code == POD_OP_WHILE || pod_flow_follows(flow, op);
        for (int r = 0; r < op->regions.count; r++) {
            double own = pod_region_passes(flow, assumed_trips, op, r) *
                         block_flops(mesh, op->regions.items[r], flow, assumed_trips);
            flops = adds_up ? flops + own : fmax(flops, own);
        }
        return flops;
    }
    default:
        return pod_is_recomputed(op) ? 0 : pod_matmul_flops(op) * (1 - op->wasted_share);
    }
}

static double block_flops(const pod_mesh *mesh, const pod_block *block, const pod_flow *flow,
                          int assumed_trips)
{
    double flops = 0;
    for (int i = 0; i < block->ops.count; i++)
        flops += op_flops(mesh, block->ops.items[i], flow, assumed_trips);
    return flops;
}

double pod_useful_flops_in(const pod_graph *graph, const pod_flow *flow, int assumed_trips)
{
    return block_flops(graph->mesh, graph->main, flow, assumed_trips);
}

double pod_useful_flops(const pod_graph *graph, int assumed_trips)
{
    return pod_useful_flops_in(graph, &(pod_flow){0}, assumed_trips);
}

static bool is_transcendental(pod_function function)
{
    const pod_function_info *info = &pod_functions[function];
    return info->transcendentals + info->range_reductions > 0 && function != POD_FN_DIVIDE &&
           function != POD_FN_REMAINDER;
}

static double window_elements(const pod_op *op)
{
    double count = 1;
    for (int d = 0; d < pod_operand_type(op, 0)->rank; d++)
        count *= (double)op->window->dims[d].size;
    return count;
}

/* A kernel's region only gives its values, and its arithmetic is in its own figure. */
static double region_runs(const pod_op *op, int region, int assumed_trips)
{
    if (op->code == POD_OP_WHILE || op->code == POD_OP_CASE)
        return pod_region_passes(&(pod_flow){0}, assumed_trips, op, region);
    if (op->code == POD_OP_KERNEL)
        return 0;
    double input = (double)pod_type_elements(pod_operand_type(op, 0));
    double output = (double)pod_type_elements(pod_result_type(op, 0));
    switch (op->code) {
    case POD_OP_REDUCE:
        return fmax(input - output, 0);
    case POD_OP_REDUCE_WINDOW:
        return output * (window_elements(op) - 1);
    case POD_OP_SELECT_AND_SCATTER:
        return (double)pod_type_elements(pod_operand_type(op, 1)) *
               (region == 0 ? window_elements(op) - 1 : 1);
    case POD_OP_SCATTER:
        return (double)pod_type_elements(pod_operand_type(op, op->operands.count - 1));
    case POD_OP_SORT:
        return input * ceil(log2(fmax((double)pod_operand_type(op, 0)->dims[op->dim], 1)));
    default:
        return 0;
    }
}

static pod_arithmetic op_arithmetic(const pod_op *op, int assumed_trips)
{
    if (op->code == POD_OP_ELEMENTWISE) {
        double count = (double)pod_type_elements(pod_result_type(op, 0));
        return is_transcendental(op->elementwise.function) ? (pod_arithmetic){0, count}
                                                           : (pod_arithmetic){count, 0};
    }
    pod_arithmetic sum = {pod_matmul_flops(op), 0};
    for (int r = 0; r < op->regions.count; r++) {
        double runs = region_runs(op, r, assumed_trips);
        pod_arithmetic each = pod_count_arithmetic(op->regions.items[r], assumed_trips);
        if (op->code == POD_OP_CASE)
            sum = (pod_arithmetic){fmax(sum.flops, runs * each.flops),
                                   fmax(sum.transcendentals, runs * each.transcendentals)};
        else
            sum = (pod_arithmetic){sum.flops + runs * each.flops,
                                   sum.transcendentals + runs * each.transcendentals};
    }
    return sum;
}

pod_arithmetic pod_count_arithmetic(const pod_block *block, int assumed_trips)
{
    pod_arithmetic sum = {0};
    for (int i = 0; i < block->ops.count; i++) {
        pod_arithmetic own = op_arithmetic(block->ops.items[i], assumed_trips);
        sum.flops += own.flops;
        sum.transcendentals += own.transcendentals;
    }
    return sum;
}
