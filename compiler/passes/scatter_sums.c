/* The gradient of a lookup is a scatter into zeros, which is then often added to a running sum. As
 * in XLA, the scatter takes that sum in place of the zeros, and so touches only its own rows. */
#include "compiler/passes/passes.h"
#include "program/reducer.h"
#include "program/rewrite.h"
#include "sharding/emit.h"

typedef struct rewriter {
    pod_graph *graph;
    int first_new_id;
    /* By value id, below first_new_id. */
    const int *uses;
    const pod_block **blocks; /* of the scatters' results */
    bool has_changed;
} rewriter;

static bool is_used_once(const rewriter *r, const pod_value *value)
{
    return value->id < r->first_new_id && r->uses[value->id] == 1;
}

/* The scatter into zeros that gives this value and nothing else, or NULL. */
static const pod_op *scatter_behind(const rewriter *r, const pod_value *value)
{
    while (is_used_once(r, value) && value->op && pod_keeps_order(value->op))
        value = value->op->operands.items[0];
    const pod_op *op = value->op;
    pod_function reducer;
    bool matches = is_used_once(r, value) && op && op->code == POD_OP_SCATTER &&
                   op->results.count == 1 && pod_is_zero(op->operands.items[0]) &&
                   pod_region_reducer(op->regions.items[0], &reducer) && reducer == POD_FN_ADD;
    return matches ? op : NULL;
}

/* The addition becomes a reshape of a new scatter. */
static void scatter_into(pod_builder *builder, pod_op *add, pod_value *sum, const pod_op *scatter)
{
    const pod_type *type = pod_result_type(scatter, 0);
    builder->location = scatter->location;
    pod_value *operands[] = {pod_add_unary(builder, POD_OP_RESHAPE, sum, type),
                             scatter->operands.items[1], scatter->operands.items[2]};
    pod_op *op = pod_add_op(builder, POD_OP_SCATTER, operands, POD_COUNT(operands));
    pod_values own = op->operands;
    *op = *scatter;
    op->operands = own;
    op->results = (pod_values){0};
    add->code = POD_OP_RESHAPE;
    add->operands.items[0] = pod_add_result(builder->graph, op, type);
    add->operands.count = 1;
}

static void rewrite_addition(rewriter *r, pod_builder *builder, pod_op *add)
{
    for (int i = 0; i < 2; i++) {
        const pod_op *scatter = scatter_behind(r, add->operands.items[i]);
        pod_value *sum = add->operands.items[1 - i];
        if (scatter && r->blocks[scatter->results.items[0]->id] == builder->block &&
            !pod_is_offloaded(sum) && !pod_is_offloaded(scatter->results.items[0])) {
            scatter_into(builder, add, sum, scatter);
            r->has_changed = true;
            return;
        }
    }
}

static void rewrite_block(rewriter *r, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = r->graph, .block = block};
    for (int i = 0; i < old.ops.count; i++) {
        pod_op *op = old.ops.items[i];
        for (int region = 0; pod_is_control_flow(op) && region < op->regions.count; region++)
            rewrite_block(r, op->regions.items[region]);
        if (op->code == POD_OP_SCATTER)
            r->blocks[op->results.items[0]->id] = block;
        if (pod_op_applies(op, POD_FN_ADD))
            rewrite_addition(r, &builder, op);
        POD_PUSH(r->graph->arena, &block->ops, op);
    }
}

void pod_scatter_into_sums(pod_graph *graph)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    rewriter r = {.graph = graph,
                  .uses = pod_count_uses(scratch, graph),
                  .first_new_id = graph->value_count,
                  .blocks = POD_NEW(scratch, const pod_block *, graph->value_count)};
    rewrite_block(&r, graph->main);
    pod_arena_destroy(scratch);
    if (r.has_changed)
        pod_remove_dead_code(graph);
}
