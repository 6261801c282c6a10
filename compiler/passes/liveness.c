/* Buffer liveness: one backward walk, in which the first sight of a value is its last use. */
#include "compiler/passes/passes.h"

typedef struct liveness {
    pod_arena *arena;
    bool hands_to_branches;
    /* By value id: the block that has yet to free it. NULL for a block's result. */
    const pod_block **owning_blocks;
} liveness;

/* Takes the value from the block, and tells whether the block had it. */
static bool disown(const liveness *l, const pod_block *block, const pod_value *value)
{
    if (l->owning_blocks[value->id] != block)
        return false;
    l->owning_blocks[value->id] = NULL;
    return true;
}

static void set_owning_block(const liveness *l, const pod_block *block, const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        l->owning_blocks[values->items[i]->id] = block;
}

static void find_frees(const liveness *l, const pod_block *block, pod_fusion *fusion)
{
    const pod_values *results = &fusion->writes;
    fusion->frees.count = 0;
    for (int i = 0; i < fusion->reads.count; i++)
        if (disown(l, block, fusion->reads.items[i].value))
            POD_PUSH(l->arena, &fusion->frees, fusion->reads.items[i].value);
    for (int i = 0; i < results->count; i++)
        if (disown(l, block, results->items[i]))
            POD_PUSH(l->arena, &fusion->frees, results->items[i]);
    pod_sort_frees(fusion);
}

static void mark_block(const liveness *l, pod_fusions *fusions);

/* A device runs only one branch, so each branch owns the values whose last use is the case. */
static void mark_branch(const liveness *l, const pod_fusion *fusion, pod_fusions *branch)
{
    const pod_value_list *frees = &fusion->frees;
    for (int i = 0; i < frees->count; i++)
        if (frees->items[i]->op != fusion->op)
            l->owning_blocks[frees->items[i]->id] = branch->block;
    mark_block(l, branch);
    branch->unneeded.count = 0;
    for (int i = 0; i < frees->count; i++)
        if (disown(l, branch->block, frees->items[i]))
            POD_PUSH(l->arena, &branch->unneeded, frees->items[i]);
}

static void mark_block(const liveness *l, pod_fusions *fusions)
{
    const pod_block *block = fusions->block;
    set_owning_block(l, block, &block->arguments);
    for (int t = 0; t < fusions->list.count; t++)
        set_owning_block(l, block, &fusions->list.items[t].writes);
    for (int i = 0; i < block->results.count; i++)
        disown(l, block, block->results.items[i]);

    for (int t = fusions->list.count - 1; t >= 0; t--) {
        pod_fusion *fusion = &fusions->list.items[t];
        find_frees(l, block, fusion);
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++) {
            if (fusion->op->code == POD_OP_CASE && l->hands_to_branches)
                mark_branch(l, fusion, &fusion->regions[r]);
            else
                mark_block(l, &fusion->regions[r]);
        }
        if (fusion->body)
            mark_block(l, fusion->body);
    }
}

void pod_analyse_liveness(pod_arena *arena, const pod_graph *graph, pod_fusions *fusions)
{
    liveness l = {arena, true, POD_NEW(arena, const pod_block *, graph->value_count)};
    mark_block(&l, fusions);
}

void pod_analyse_joint_liveness(pod_arena *arena, const pod_graph *graph, pod_fusions *fusions)
{
    liveness l = {arena, false, POD_NEW(arena, const pod_block *, graph->value_count)};
    mark_block(&l, fusions);
}
