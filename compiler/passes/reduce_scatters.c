/* The gradient of a shard_map's replicated operand is all-reduced, even if each device then keeps
 * only its shard. As in XLA, that becomes a reduce-scatter. */
#include "compiler/passes/passes.h"
#include "program/rewrite.h"
#include "sharding/mesh.h"

#include <string.h>

typedef struct rewriter {
    pod_graph *graph;
    /* By value id, for the values that the graph began with. */
    const int *uses;
    const pod_op **sums;      /* the all-reduce that only this value needs */
    const pod_block **blocks; /* of the values that have such a sum */
    bool has_changed;
} rewriter;

static bool spans_its_axes(const rewriter *r, const pod_collective_op *sum)
{
    pod_groups groups = pod_mesh_groups(r->graph->arena, r->graph->mesh, &sum->axes);
    return groups.count == sum->groups.count && groups.size == sum->groups.size &&
           memcmp(groups.members, sum->groups.members, sizeof(int) * groups.count * groups.size) ==
               0;
}

static pod_collective_op *over_axes(const rewriter *r, const pod_collective_op *sum,
                                    pod_collective_kind kind, pod_axes axes)
{
    pod_collective_op made = {.kind = kind,
                              .groups = pod_mesh_groups(r->graph->arena, r->graph->mesh, &axes),
                              .reducer = sum->reducer,
                              .axes = axes,
                              .reason = sum->reason};
    return pod_arena_copy(r->graph->arena, &made, 1, sizeof made);
}

/* The take_shard becomes the reduce-scatter, or the all-reduce over the axes that are left. */
static void scatter_instead(rewriter *r, pod_builder *builder, pod_op *take, const pod_op *sum)
{
    const pod_spec *spec = &take->sharding->spec;
    const pod_type *shard = pod_result_type(take, 0), *whole = pod_operand_type(take, 0);
    pod_axes axes = pod_spec_axes(spec);
    unsigned summed = pod_axes_mask(&sum->collective->axes), cut = pod_axes_mask(&axes);
    int pieces = pod_axes_size(r->graph->mesh, &axes);
    if (pieces == 1 || cut & ~summed ||
        pod_type_elements(shard) * pieces != pod_type_elements(whole) ||
        !spans_its_axes(r, sum->collective))
        return;
    pod_collective_op *last = over_axes(r, sum->collective, POD_REDUCE_SCATTER, axes);
    for (int d = 0; d < shard->rank; d++)
        last->split[d] = pod_axes_size(r->graph->mesh, &spec->dims[d]);
    pod_value *operand = sum->operands.items[0];
    pod_axes left = pod_axes_of_mask(summed & ~cut);
    take->location = builder->location = sum->location;
    if (pod_axes_size(r->graph->mesh, &left) > 1) {
        operand = pod_add_unary(builder, POD_OP_COLLECTIVE, operand, shard);
        operand->op->collective = last;
        last = over_axes(r, sum->collective, POD_ALL_REDUCE, left);
    }
    take->code = POD_OP_COLLECTIVE;
    take->collective = last;
    take->operands.items[0] = operand;
    r->has_changed = true;
}

static void rewrite_block(rewriter *r, pod_block *block);

static void visit(rewriter *r, pod_builder *builder, pod_op *op)
{
    for (int i = 0; pod_is_control_flow(op) && i < op->regions.count; i++)
        rewrite_block(r, op->regions.items[i]);
    if (op->operands.count != 1 || op->results.count != 1)
        return;
    const pod_value *operand = op->operands.items[0], *result = op->results.items[0];
    const pod_op *sum = r->sums[operand->id];
    if (op->code == POD_OP_COLLECTIVE && op->collective->kind == POD_ALL_REDUCE)
        sum = op;
    else if (op->code == POD_OP_TAKE_SHARD && sum && r->blocks[operand->id] == builder->block)
        scatter_instead(r, builder, op, sum);
    bool restates = op->code == POD_OP_RESHAPE && pod_type_equal(&operand->type, &result->type) &&
                    r->blocks[operand->id] == builder->block;
    if ((sum == op || restates) && r->uses[result->id] == 1) {
        r->sums[result->id] = sum;
        r->blocks[result->id] = builder->block;
    }
}

static void rewrite_block(rewriter *r, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = r->graph, .block = block};
    for (int i = 0; i < old.ops.count; i++) {
        visit(r, &builder, old.ops.items[i]);
        POD_PUSH(r->graph->arena, &block->ops, old.ops.items[i]);
    }
}

void pod_create_reduce_scatters(pod_graph *graph)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    rewriter r = {.graph = graph,
                  .uses = pod_count_uses(scratch, graph),
                  .sums = POD_NEW(scratch, const pod_op *, graph->value_count),
                  .blocks = POD_NEW(scratch, const pod_block *, graph->value_count)};
    rewrite_block(&r, graph->main);
    pod_arena_destroy(scratch);
    if (r.has_changed)
        pod_remove_dead_code(graph);
}
