#include "sharding/partition.h"

#include "program/rewrite.h"
#include "sharding/generated.h"
#include "sharding/partitioner.h"
#include "sharding/unreduced.h"

/* A splat, iota or broadcast costs nothing where it is used, and so is made there. Anything else
 * stays where the program put it, outside the loops that use it. */
static void generate(pod_partitioner *p, const pod_value *value, const pod_spec *spec)
{
    const pod_op *op = value->op;
    bool is_free = pod_is_free_to_make(op);
    const char *location = p->shards.builder.location;
    pod_shard_scope *user =
        pod_shards_enter(&p->shards, is_free ? p->shards.scope : p->scopes[value->id]);
    p->shards.builder.location = op->location;
    pod_partition_by_rule(p, op, spec);
    p->shards.builder.location = location;
    pod_shards_enter(&p->shards, user);
}

pod_value *pod_partition_fetch(pod_partitioner *p, const pod_value *value, const pod_spec *spec,
                               const char *purpose)
{
    if (p->is_generated[value->id] && !pod_shards_find(&p->shards, value, spec))
        generate(p, value, spec);
    pod_sum_terms(p, value, spec, purpose);
    return pod_shards_get(&p->shards, value, spec, purpose);
}

pod_spec pod_partition_own_spec(const pod_partitioner *p, const pod_value *value)
{
    if (p->terms[value->id])
        return p->terms[value->id]->sharding.spec;
    return p->is_generated[value->id] ? (pod_spec){0}
                                      : *p->shards.known[value->id].items[0].shard->spec;
}

void pod_partition_settle(pod_partitioner *p, const pod_value *value, pod_unsettled made,
                          const pod_spec *wanted)
{
    pod_spec to = wanted ? *wanted : made.sharding.spec;
    bool is_asked = value->spec && !value->spec->open_dims;
    const char *purpose = is_asked ? "as asked" : "for the ops that use it";
    made.shard->name = value->name;
    if (p->unreduced[value->id]) {
        pod_partial_spec sharding = pod_declared_spec(p, value, &to);
        pod_value *terms = pod_move_terms(p, value, made, &sharding, purpose);
        pod_define_terms(p, value, (pod_unsettled){terms, sharding});
        return;
    }
    pod_value *shard = pod_shards_move(&p->shards, value, made.shard, made.sharding, &to, purpose);
    pod_shards_define(&p->shards, value, &to, shard);
    if (!made.sharding.unreduced && shard != made.shard) /* later ops may prefer it as it was */
        pod_shards_define(&p->shards, value, &made.sharding.spec, made.shard);
    bool was_whole = !made.sharding.unreduced && !pod_spec_mask(&made.sharding.spec);
    if ((was_whole || !pod_spec_mask(&to)) && !p->shards.scope->is_private &&
        !p->is_generated[value->id])
        pod_warn_of_replication(&p->shards.warnings, &p->shards.builder, value);
}

void pod_partition_ops(pod_partitioner *p, const pod_block *block)
{
    pod_find_summands(p, block);
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        int first_new = p->shards.builder.block->ops.count;
        p->shards.builder.location = op->location;
        if (op->results.count && p->is_generated[op->results.items[0]->id])
            p->scopes[op->results.items[0]->id] = p->shards.scope;
        else if (op->code == POD_OP_SHARDING_CONSTRAINT)
            pod_partition_constraint(p, op);
        else if (op->code == POD_OP_MANUAL_COMPUTATION)
            pod_partition_manual(p, op);
        else if (op->code == POD_OP_WHILE || op->code == POD_OP_CASE ||
                 op->code == POD_OP_OPTIMIZATION_BARRIER)
            pod_partition_flow(p, op);
        else if (pod_axes_kept_unreduced(p, op) || !pod_partition_roll(p, op))
            pod_partition_by_rule(p, op, NULL);
        pod_name_ops(p->shards.builder.block, first_new, op->name);
    }
}

/* The runtime learns from the spec of an argument or a result that each device holds one term of a
 * sum, or another device's shard. */
static void label(pod_partitioner *p, pod_value *shard, const pod_value *value,
                  pod_partial_spec sharding)
{
    sharding.spec.open_dims = 0;
    sharding.spec.unreduced = sharding.unreduced;
    shard->spec =
        pod_arena_copy(p->shards.builder.graph->arena, &sharding.spec, 1, sizeof sharding.spec);
    shard->whole = value;
    shard->name = value->name;
}

static void add_argument(pod_partitioner *p, const pod_value *argument)
{
    pod_partial_spec sharding = pod_declared_spec(p, argument, argument->spec);
    pod_type type = pod_shard_type(p->mesh, &sharding.spec, &argument->type);
    pod_value *shard = pod_add_argument(&p->shards.builder, &type);
    shard->is_donated = argument->is_donated;
    if (argument->spec && argument->spec->roles) {
        label(p, shard, argument, (pod_partial_spec){.spec = *argument->spec});
        shard = pod_shards_permute(&p->shards, shard, argument->spec->roles,
                                   "an argument lies on the devices in another order");
    }
    pod_define_terms(p, argument, (pod_unsettled){shard, sharding});
    if (sharding.unreduced)
        label(p, shard, argument, sharding);
    else if (!pod_spec_mask(&sharding.spec))
        pod_warn_of_replication(&p->shards.warnings, &p->shards.builder, argument);
}

static pod_value *fetch_reordered(pod_partitioner *p, const pod_value *result)
{
    pod_spec spec = pod_plain_spec(p->mesh, result->spec);
    pod_groups roles = {1, p->mesh->device_count, result->spec->roles};
    pod_value *shard =
        pod_shards_permute(&p->shards, pod_partition_fetch(p, result, &spec, "as a result"),
                           pod_groups_index(p->shards.builder.graph->arena, &roles, roles.size),
                           "a result lies on the devices in another order");
    label(p, shard, result, (pod_partial_spec){.spec = *result->spec});
    return shard;
}

static pod_value *fetch_result(pod_partitioner *p, const pod_value *result)
{
    if (result->spec && result->spec->roles)
        return fetch_reordered(p, result);
    const pod_unsettled *terms = p->terms[result->id];
    if (!terms) {
        pod_spec spec = pod_partition_own_spec(p, result);
        return pod_partition_fetch(p, result, &spec, "as a result");
    }
    pod_value *shard = terms->shard;
    if (shard->whole && shard->whole != result) /* it keeps the label that it has */
        shard = pod_add_unary(&p->shards.builder, POD_OP_RESHAPE, shard, &shard->type);
    label(p, shard, result, terms->sharding);
    return shard;
}

pod_graph *pod_partition(pod_arena *arena, const pod_graph *graph, pod_strings *warnings)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_graph *device_graph = pod_graph_create(arena, graph->mesh);
    int count = graph->value_count;
    pod_partitioner p = {.shards = {.scratch = scratch,
                                    .builder = {device_graph, device_graph->main, NULL},
                                    .scope = &(pod_shard_scope){.block = device_graph->main},
                                    .known = POD_NEW(scratch, pod_known_shards, count)},
                         .mesh = graph->mesh,
                         .costs = {.arena = scratch, .mesh = graph->mesh},
                         .uses = pod_count_uses(scratch, graph),
                         .is_generated = pod_find_generated(scratch, graph),
                         .scopes = POD_NEW(scratch, pod_shard_scope *, count),
                         .is_summand = POD_NEW(scratch, bool, count),
                         .partials = POD_NEW(scratch, pod_unsettled *, count),
                         .terms = POD_NEW(scratch, pod_unsettled *, count)};
    p.unreduced = pod_find_unreduced(scratch, graph, p.uses, p.is_generated);
    for (int i = 0; i < graph->main->arguments.count; i++)
        add_argument(&p, graph->main->arguments.items[i]);
    pod_partition_ops(&p, graph->main);
    for (int i = 0; i < graph->main->results.count; i++) {
        pod_value *shard = fetch_result(&p, graph->main->results.items[i]);
        POD_PUSH(arena, &device_graph->main->results, shard);
    }
    for (int i = 0; i < p.shards.warnings.count; i++)
        POD_PUSH(arena, warnings, p.shards.warnings.items[i].text);
    pod_arena_destroy(scratch);
    /* A result is resharded when it is made, though its users may then prefer it as it was. */
    pod_remove_dead_code(device_graph);
    return device_graph;
}
