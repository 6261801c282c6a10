#include "sharding/partition.h"

#include "sharding/shards.h"
#include "sharding/strategy.h"

static void partition_ops(pod_shards *shards, const pod_block *block);

/* Padding must add nothing to a sum. */
static pod_value *clear_padding(pod_shards *shards, const pod_rule *rule, int operand,
                                pod_value *shard)
{
    const pod_graph *graph = shards->builder.graph;
    pod_sharding_op padding = {*shard->spec, shard->whole->type};
    bool sums_padding = false;
    for (int d = 0; d < shard->type.rank; d++) {
        int factor = rule->factor_of[operand][d];
        sums_padding |= factor != POD_STAYS_WHOLE && rule->is_summed[factor] &&
                        padding.whole.dims[d] % pod_axes_size(graph->mesh, &padding.spec.dims[d]);
    }
    if (!sums_padding)
        return shard;
    pod_value *cleared = pod_add_unary(&shards->builder, POD_OP_FILL_PADDING, shard, &shard->type);
    cleared->op->sharding = pod_arena_copy(graph->arena, &padding, 1, sizeof padding);
    return cleared;
}

static pod_block *copy_region(pod_shards *shards, const pod_block *region)
{
    pod_builder outer = shards->builder;
    pod_block *copy = shards->builder.block = POD_NEW(outer.graph->arena, pod_block, 1);
    for (int i = 0; i < region->arguments.count; i++)
        pod_shards_define(shards, region->arguments.items[i], &(pod_spec){0},
                          pod_add_argument(&shards->builder, &region->arguments.items[i]->type));
    partition_ops(shards, region);
    for (int i = 0; i < region->results.count; i++)
        POD_PUSH(outer.graph->arena, &copy->results,
                 shards->forms[region->results.items[i]->id].items[0]);
    shards->builder = outer;
    return copy;
}

static void partition_by_rule(pod_shards *shards, const pod_op *op)
{
    pod_graph *graph = shards->builder.graph;
    pod_arena *scratch = pod_arena_child(graph->arena);
    int operand_count = op->operands.count;
    const pod_spec **specs = POD_NEW(scratch, const pod_spec *, operand_count + op->results.count);
    pod_spec *wanted = POD_NEW(scratch, pod_spec, op->results.count);
    for (int i = 0; i < operand_count; i++)
        specs[i] = shards->forms[op->operands.items[i]->id].items[0]->spec;
    for (int i = 0; i < op->results.count; i++) {
        wanted[i] = pod_plain_spec(graph->mesh, op->results.items[i]->spec);
        specs[operand_count + i] = op->results.items[i]->spec ? &wanted[i] : NULL;
    }
    pod_rule rule = pod_rule_of(scratch, op);
    pod_strategy strategy = pod_choose_strategy(graph->mesh, op, &rule, specs);

    const char *purpose = pod_format(scratch, "for %s", pod_op_name(op));
    pod_value **operands = POD_NEW(scratch, pod_value *, operand_count);
    for (int i = 0; i < operand_count; i++) {
        pod_layout layout = pod_strategy_layout(op, &rule, &strategy, i);
        operands[i] = clear_padding(
            shards, &rule, i, pod_shards_get(shards, op->operands.items[i], &layout.spec, purpose));
    }
    pod_op *local = pod_add_op(&shards->builder, op->code, operands, operand_count),
           attributes = *op;
    attributes.operands = local->operands;
    attributes.results = local->results;
    attributes.regions = local->regions;
    *local = attributes;
    for (int i = 0; i < op->regions.count; i++)
        POD_PUSH(graph->arena, &local->regions, copy_region(shards, op->regions.items[i]));
    for (int i = 0; i < op->results.count; i++) {
        const pod_value *result = op->results.items[i];
        pod_layout layout = pod_strategy_layout(op, &rule, &strategy, operand_count + i);
        pod_type type = pod_shard_type(graph->mesh, &layout.spec, &result->type);
        const pod_spec *to = result->spec ? &wanted[i] : &layout.spec;
        pod_value *shard = pod_add_result(graph, local, &type);
        shard->name = result->name;
        pod_shards_define(shards, result, to,
                          pod_shards_move(shards, result, shard, layout, to, "as asked"));
    }
    pod_arena_destroy(scratch);
}

static void partition_constraint(pod_shards *shards, const pod_op *op)
{
    const pod_value *result = op->results.items[0];
    pod_spec spec = pod_plain_spec(shards->builder.graph->mesh, result->spec);
    POD_PUSH(shards->builder.graph->arena, &shards->forms[result->id],
             pod_shards_get(shards, op->operands.items[0], &spec, "as asked"));
}

/* The same shard, as the value on the other side of a region's boundary. */
static void rename_shard(pod_shards *shards, pod_value *shard, const pod_value *value,
                         const pod_spec *spec)
{
    pod_shards_define(shards, value, spec,
                      pod_add_unary(&shards->builder, POD_OP_RESHAPE, shard, &shard->type));
}

static void partition_manual(pod_shards *shards, const pod_op *op)
{
    const pod_mesh *mesh = shards->builder.graph->mesh;
    const pod_block *region = op->regions.items[0];
    for (int i = 0; i < op->operands.count; i++) {
        pod_spec spec = pod_plain_spec(mesh, &op->manual->in_specs[i]);
        rename_shard(shards, pod_shards_get(shards, op->operands.items[i], &spec, "for shard_map"),
                     region->arguments.items[i], &(pod_spec){0});
    }
    partition_ops(shards, region);
    for (int i = 0; i < op->results.count; i++) {
        pod_spec spec = pod_plain_spec(mesh, &op->manual->out_specs[i]);
        rename_shard(shards, shards->forms[region->results.items[i]->id].items[0],
                     op->results.items[i], &spec);
    }
}

static void partition_ops(pod_shards *shards, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        shards->builder.location = op->location;
        if (op->code == POD_OP_SHARDING_CONSTRAINT)
            partition_constraint(shards, op);
        else if (op->code == POD_OP_MANUAL_COMPUTATION)
            partition_manual(shards, op);
        else
            partition_by_rule(shards, op);
    }
}

pod_graph *pod_partition(pod_arena *arena, const pod_graph *graph, pod_strings *warnings)
{
    (void)warnings;
    pod_graph *program = pod_graph_create(arena, graph->mesh);
    pod_shards shards = {.builder = {program, program->main, NULL},
                         .forms = POD_NEW(arena, pod_values, graph->value_count)};
    for (int i = 0; i < graph->main->arguments.count; i++) {
        const pod_value *argument = graph->main->arguments.items[i];
        pod_spec spec = pod_plain_spec(graph->mesh, argument->spec);
        pod_type type = pod_shard_type(graph->mesh, &spec, &argument->type);
        pod_shards_define(&shards, argument, &spec, pod_add_argument(&shards.builder, &type));
    }
    partition_ops(&shards, graph->main);
    for (int i = 0; i < graph->main->results.count; i++)
        POD_PUSH(arena, &program->main->results,
                 shards.forms[graph->main->results.items[i]->id].items[0]);
    return program;
}
