#include "runtime/executor/weight.h"

#include "base/map.h"
#include "chip/cpu/shard.h"

typedef POD_LIST(int64_t) recipe_key;

struct pod_weight_finder {
    pod_arena *arena;
    const pod_compute *compute;
    const pod_fusion **needed_by; /* by value: the last fusion whose weight was found to need it */
    pod_map recipes;
};

pod_weight_finder *pod_weight_finder_make(pod_arena *arena, const pod_compute *compute,
                                          const pod_graph *graph)
{
    pod_weight_finder *finder = POD_NEW(arena, pod_weight_finder, 1);
    *finder = (pod_weight_finder){
        arena, compute, .needed_by = POD_NEW(arena, const pod_fusion *, graph->value_count)};
    return finder;
}

/* Fills in what follows from the ops that make the weight. */
static void trace_back(const pod_weight_finder *f, const pod_fusion *fusion,
                       pod_weight_recipe *recipe)
{
    f->needed_by[fusion->matmul->operands.items[POD_RHS]->id] = fusion;
    for (int i = fusion->ops.count - 1; i >= 0; i--) {
        const pod_op *op = fusion->ops.items[i];
        bool is_needed = false;
        for (int r = 0; r < op->results.count; r++)
            is_needed |= f->needed_by[op->results.items[r]->id] == fusion;
        if (!is_needed)
            continue;
        for (int k = 0; k < op->operands.count; k++)
            f->needed_by[op->operands.items[k]->id] = fusion;
        if (pod_op_depends_on_position(op))
            POD_PUSH(f->arena, &recipe->placed_ops, op);
        recipe->is_computed |= op->code == POD_OP_ELEMENTWISE;
    }
    for (int i = 0; i < fusion->reads.count; i++)
        if (f->needed_by[fusion->reads.items[i].value->id] == fusion)
            POD_PUSH(f->arena, &recipe->sources, fusion->reads.items[i].value);
}

static void add_dims(pod_arena *arena, recipe_key *key, const pod_dims *dims)
{
    POD_PUSH(arena, key, dims->count);
    for (int i = 0; i < dims->count; i++)
        POD_PUSH(arena, key, dims->at[i]);
}

static recipe_key key_of(pod_arena *arena, const pod_op *op, const pod_value_list *sources)
{
    recipe_key key = {0};
    POD_PUSH(arena, &key, op->operands.items[POD_RHS]->id);
    POD_PUSH(arena, &key, op->dot.keeps_all_bits ? POD_PRECISION_HIGHEST : op->dot.precision);
    add_dims(arena, &key, &op->dot.batch[POD_RHS]);
    add_dims(arena, &key, &op->dot.contracting[POD_RHS]);
    for (int i = 0; i < sources->count; i++)
        POD_PUSH(arena, &key, sources->items[i]->id);
    return key;
}

const pod_weight_recipe *pod_find_weight(pod_weight_finder *finder, const pod_fusion *fusion,
                                         bool is_in_loop)
{
    const pod_backend *backend = finder->compute->backend;
    const pod_op *dot = fusion->matmul;
    if (!backend->pack || !dot || dot->code != POD_OP_DOT_GENERAL)
        return NULL;
    pod_weight_recipe found = {.repeats = is_in_loop};
    trace_back(finder, fusion, &found);
    found.is_only_moved = !found.is_computed && pod_operand_type(dot, POD_RHS)->dtype == POD_BF16;
    found.packed_bytes = backend->packed_bytes(finder->compute, dot, found.is_computed);
    if (found.packed_bytes == 0 || found.packed_bytes > POD_MOST_PACKED_BYTES ||
        found.sources.count == 0 || found.sources.count > POD_MOST_WEIGHT_SOURCES)
        return NULL;
    recipe_key key = key_of(finder->arena, dot, &found.sources);
    void **slot =
        pod_map_slot(finder->arena, &finder->recipes, key.items, key.count * sizeof *key.items);
    if (*slot)
        ((pod_weight_recipe *)*slot)->repeats = true;
    else
        *slot = pod_arena_copy(finder->arena, &found, 1, sizeof found);
    return *slot;
}
