#include "simulator/in_flight.h"

#include "compiler/buffer_assignment.h"

typedef struct holder {
    pod_arena *arena;
    const pod_event *events;
    pod_fusion **last_holders; /* by value id: the fusion that has to free it, if it is in flight */
} holder;

static bool is_asynchronous(const pod_fusion *fusion)
{
    return fusion->op->code == POD_OP_COLLECTIVE || pod_crosses_pcie(fusion->op);
}

/* The cores start their fusions in order, so the first that is too late ends the search. */
static pod_fusion *last_beside(const holder *h, pod_fusion *sender, const pod_fusion *end)
{
    pod_fusion *last = sender;
    for (pod_fusion *fusion = sender + 1; fusion < end; fusion++) {
        if (h->events[fusion->id].start_ps < h->events[sender->id].end_ps)
            last = fusion;
        else if (!is_asynchronous(fusion))
            break;
    }
    return last;
}

static void hold_reads(const holder *h, pod_fusion *sender, const pod_fusion *end)
{
    pod_fusion *last = last_beside(h, sender, end);
    for (int i = 0; i < sender->reads.count; i++) {
        pod_fusion **holder_of = &h->last_holders[sender->reads.items[i].value->id];
        if (!*holder_of || *holder_of < last)
            *holder_of = last;
    }
}

static void postpone_frees(const holder *h, pod_fusion *fusion)
{
    int kept = 0;
    for (int i = 0; i < fusion->frees.count; i++) {
        const pod_value *value = fusion->frees.items[i];
        pod_fusion *last = h->last_holders[value->id];
        if (last && last > fusion)
            POD_PUSH(h->arena, &last->frees, value);
        else
            fusion->frees.items[kept++] = value;
    }
    fusion->frees.count = kept;
}

static void hold_in_block(const holder *h, const pod_fusions *block)
{
    pod_fusion *first = block->list.items, *end = first + block->list.count;
    for (pod_fusion *fusion = first; fusion < end; fusion++) {
        /* What works in place stays live as its own result. */
        if (is_asynchronous(fusion) && !pod_can_overwrite_operand(fusion))
            hold_reads(h, fusion, end);
        if (fusion->op->code != POD_OP_CASE) /* Its branches have been given its frees. */
            postpone_frees(h, fusion);
        pod_sort_frees(fusion);
    }
    for (pod_fusion *fusion = first; fusion < end; fusion++)
        for (int i = 0; i < fusion->reads.count; i++)
            h->last_holders[fusion->reads.items[i].value->id] = NULL;
    for (pod_fusion *fusion = first; fusion < end; fusion++)
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            hold_in_block(h, &fusion->regions[r]);
}

void pod_hold_operands_in_flight(pod_arena *arena, const pod_graph *graph, pod_timeline *timeline)
{
    holder h = {arena, timeline->events, POD_NEW(arena, pod_fusion *, graph->value_count)};
    hold_in_block(&h, timeline->order);
}
