#include "sharding/shards.h"

#include "sharding/mesh.h"

pod_spec pod_plain_spec(const pod_mesh *mesh, const pod_spec *spec)
{
    pod_spec plain = {0};
    for (int d = 0; spec && d < POD_MAX_RANK; d++)
        for (int i = 0; i < spec->dims[d].count; i++)
            if (mesh->sizes[spec->dims[d].at[i]] > 1)
                pod_axes_add(&plain.dims[d], spec->dims[d].at[i]);
    return plain;
}

void pod_shards_define(pod_shards *shards, const pod_value *value, const pod_spec *spec,
                       pod_value *shard)
{
    pod_arena *arena = shards->builder.graph->arena;
    shard->whole = value;
    shard->name = value->name;
    shard->spec = pod_arena_copy(arena, spec, 1, sizeof *spec);
    POD_PUSH(arena, &shards->forms[value->id], shard);
}

/* One list of members serves all collectives over the same axes. */
static pod_groups groups_over(pod_shards *shards, const pod_axes *axes)
{
    const pod_graph *graph = shards->builder.graph;
    for (int i = 0; i < shards->groups.count; i++)
        if (pod_axes_equal(&shards->groups.items[i].axes, axes))
            return shards->groups.items[i].groups;
    pod_groups groups = pod_mesh_groups(graph->arena, graph->mesh, axes);
    POD_PUSH(graph->arena, &shards->groups, (pod_known_groups){*axes, groups});
    return groups;
}

static const char *reason_for(const pod_graph *graph, const pod_value *value,
                              const pod_layout *from, const pod_reshard_step *step,
                              const char *purpose)
{
    const char *name = value->name ? value->name
                       : value->op ? pod_op_name(value->op)
                                   : "an argument";
    const char *after = pod_spec_format(graph->arena, graph->mesh, &step->after.spec, &value->type);
    if (from->unreduced)
        return pod_format(graph->arena, "sums the partial results of %s into %s", name, after);
    return pod_format(graph->arena, "%s is %s and must be %s %s", name,
                      pod_spec_format(graph->arena, graph->mesh, &from->spec, &value->type), after,
                      purpose);
}

static const pod_collective_op *collective_of(pod_shards *shards, const pod_layout *from,
                                              const pod_reshard_step *step, const char *reason)
{
    const pod_graph *graph = shards->builder.graph;
    pod_collective_op *collective = POD_NEW(graph->arena, pod_collective_op, 1);
    *collective = (pod_collective_op){.kind = step->kind,
                                      .groups = groups_over(shards, &step->axes),
                                      .reducer = POD_FN_ADD,
                                      .axes = step->axes,
                                      .reason = reason};
    if (step->kind == POD_PERMUTE)
        collective->targets = pod_reshard_targets(graph->arena, graph->mesh, &from->spec, step);
    for (int d = 0; step->kind != POD_PERMUTE && d < POD_MAX_RANK; d++) {
        collective->split[d] = pod_axes_size(graph->mesh, &step->added.dims[d]);
        collective->concat[d] = pod_axes_size(graph->mesh, &step->removed.dims[d]);
    }
    return collective;
}

pod_value *pod_shards_move(pod_shards *shards, const pod_value *value, pod_value *shard,
                           pod_layout from, const pod_spec *to, const char *purpose)
{
    const pod_graph *graph = shards->builder.graph;
    for (pod_reshard_step step; pod_reshard_next(graph->mesh, &value->type, &from, to, &step);
         from = step.after) {
        pod_type type = pod_shard_type(graph->mesh, &step.after.spec, &value->type);
        shard = pod_add_unary(&shards->builder,
                              step.is_local ? POD_OP_TAKE_SHARD : POD_OP_COLLECTIVE, shard, &type);
        shard->name = value->name;
        if (step.is_local)
            shard->op->sharding = pod_arena_copy(
                graph->arena, &(pod_sharding_op){.spec = step.added}, 1, sizeof(pod_sharding_op));
        else
            shard->op->collective = collective_of(shards, &from, &step,
                                                  reason_for(graph, value, &from, &step, purpose));
    }
    return shard;
}

pod_value *pod_shards_get(pod_shards *shards, const pod_value *value, const pod_spec *spec,
                          const char *purpose)
{
    const pod_values *forms = &shards->forms[value->id];
    for (int i = 0; i < forms->count; i++)
        if (pod_spec_equal(forms->items[i]->spec, spec))
            return forms->items[i];
    pod_value *own = forms->items[0];
    pod_value *moved =
        pod_shards_move(shards, value, own, (pod_layout){*own->spec, 0}, spec, purpose);
    pod_shards_define(shards, value, spec, moved);
    return moved;
}
