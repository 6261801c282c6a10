#include "program/flops.h"

#include "program/trips.h"

#include <math.h>

pod_dot_size pod_matmul_size(const pod_op *op)
{
    const pod_type *lhs = &op->operands.items[0]->type, *rhs = &op->operands.items[1]->type;
    if (op->code == POD_OP_DOT_GENERAL)
        return pod_dot_size_of(&op->dot, lhs, rhs);
    const pod_convolution *convolution = op->convolution;
    int64_t features = rhs->dims[convolution->kernel.at[0]];
    if (features == 0)
        return (pod_dot_size){0};
    int64_t groups = convolution->feature_groups * convolution->batch_groups;
    return (pod_dot_size){.batch = groups,
                          .rows = pod_type_elements(&op->results.items[0]->type) / features,
                          .depth = pod_type_elements(rhs) / features,
                          .columns = features / groups};
}

/* Each pass has two matmuls that are not recomputation. */
static double attention_flops(const pod_op *op)
{
    pod_attention_size size = pod_attention_size_of(&op->operands.items[POD_QUERY]->type,
                                                    &op->operands.items[POD_VALUE]->type);
    pod_dot_size both = {size.batch, size.group * size.queries, size.head_dim + size.value_dim,
                         size.keys};
    return pod_dot_flops(both) * pod_visible_share(size.keys, op->attention.window);
}

double pod_matmul_flops(const pod_op *op)
{
    if (op->code == POD_OP_DOT_GENERAL || op->code == POD_OP_CONVOLUTION)
        return pod_dot_flops(pod_matmul_size(op));
    return op->code == POD_OP_ATTENTION ? attention_flops(op) : 0;
}

/* jax.checkpoint makes its ops again under this name. */
static bool is_recomputed(const pod_op *op)
{
    return op->name && strstr(op->name, "rematted_computation");
}

static double block_flops(const pod_mesh *mesh, const pod_block *block, int assumed_trips);

static double op_flops(const pod_mesh *mesh, const pod_op *op, int assumed_trips)
{
    double flops = 0;
    switch (op->code) {
    case POD_OP_MANUAL_COMPUTATION:
        return pod_axes_size(mesh, &op->manual->axes) *
               block_flops(mesh, op->regions.items[0], assumed_trips);
    case POD_OP_WHILE: {
        int64_t known = pod_trip_count(op);
        double trips = known == POD_UNKNOWN_TRIPS ? assumed_trips : (double)known;
        return (trips + 1) * block_flops(mesh, op->regions.items[0], assumed_trips) +
               trips * block_flops(mesh, op->regions.items[1], assumed_trips);
    }
    case POD_OP_CASE:
        for (int r = 0; r < op->regions.count; r++)
            flops = fmax(flops, block_flops(mesh, op->regions.items[r], assumed_trips));
        return flops;
    default:
        return is_recomputed(op) ? 0 : pod_matmul_flops(op) * (1 - op->wasted_share);
    }
}

static double block_flops(const pod_mesh *mesh, const pod_block *block, int assumed_trips)
{
    double flops = 0;
    for (int i = 0; i < block->ops.count; i++)
        flops += op_flops(mesh, block->ops.items[i], assumed_trips);
    return flops;
}

double pod_useful_flops(const pod_graph *graph, int assumed_trips)
{
    return block_flops(graph->mesh, graph->main, assumed_trips);
}
