#include "program/rewrite.h"

void pod_walk(const pod_block *block, pod_op_visitor *visit, void *context)
{
    for (int i = 0; i < block->ops.count; i++) {
        pod_op *op = block->ops.items[i];
        visit(op, context);
        for (int r = 0; r < op->regions.count; r++)
            pod_walk(op->regions.items[r], visit, context);
    }
}

static void count_values(const pod_values *values, int *uses)
{
    for (int i = 0; i < values->count; i++)
        uses[values->items[i]->id]++;
}

static void count_uses_by(pod_op *op, void *uses)
{
    count_values(&op->operands, uses);
    for (int r = 0; r < op->regions.count; r++)
        count_values(&op->regions.items[r]->results, uses);
}

int *pod_count_uses(pod_arena *arena, const pod_graph *graph)
{
    int *uses = POD_NEW(arena, int, graph->value_count);
    pod_walk(graph->main, count_uses_by, uses);
    count_values(&graph->main->results, uses);
    return uses;
}

void pod_remap(pod_values *values, pod_value *const *map)
{
    for (int i = 0; i < values->count; i++)
        if (map[values->items[i]->id])
            values->items[i] = map[values->items[i]->id];
}

static void map_to_copy(const pod_value *value, pod_value *copy, pod_value **map)
{
    copy->name = value->name;
    copy->kind = value->kind;
    copy->is_offloaded = value->is_offloaded;
    copy->spec = value->spec;
    copy->whole = value->whole;
    map[value->id] = copy;
}

static pod_block *clone_block(pod_graph *graph, const pod_block *block, pod_value **map)
{
    pod_builder builder = {.graph = graph, .block = POD_NEW(graph->arena, pod_block, 1)};
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        map_to_copy(argument, pod_add_argument(&builder, &argument->type), map);
    }
    for (int i = 0; i < block->ops.count; i++)
        pod_clone_op(&builder, block->ops.items[i], map);
    for (int i = 0; i < block->results.count; i++)
        POD_PUSH(graph->arena, &builder.block->results, block->results.items[i]);
    pod_remap(&builder.block->results, map);
    return builder.block;
}

pod_op *pod_clone_op(pod_builder *builder, const pod_op *op, pod_value **map)
{
    pod_graph *graph = builder->graph;
    pod_op *copy = pod_add_op(builder, op->code, op->operands.items, op->operands.count);
    pod_op bare = *copy;
    *copy = *op;
    copy->operands = bare.operands;
    copy->results = bare.results;
    copy->regions = bare.regions;
    pod_remap(&copy->operands, map);
    for (int r = 0; r < op->regions.count; r++)
        POD_PUSH(graph->arena, &copy->regions, clone_block(graph, op->regions.items[r], map));
    for (int i = 0; i < op->results.count; i++) {
        const pod_value *result = op->results.items[i];
        map_to_copy(result, pod_add_result(graph, copy, &result->type), map);
    }
    return copy;
}
