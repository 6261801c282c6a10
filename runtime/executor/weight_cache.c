/* Chooses the launches that share a packed weight. A weight is known by its recipe and by the
 * entries of its sources, never by an address. An entry's array does not change while it has a
 * name, and a weight is forgotten as soon as any of its sources has none. So none can go stale. */
#include "runtime/executor/state.h"

/* To pack ahead costs more than to pack a block at a time, in the cache. So a weight must first
 * have this many launches, and more if each of them would save little. */
enum { LEAST_LAUNCHES = 3, LEAST_LAUNCHES_IF_MOVED = 8 };

/* A weight's place in the list of one of its sources. */
struct pod_weight_link {
    pod_cached_weight *weight;
    pod_table_entry *source;
    pod_weight_link *next, **from;
};

struct pod_cached_weight {
    const pod_weight_recipe *recipe;
    int64_t piece;
    pod_weight_link links[POD_MOST_WEIGHT_SOURCES];
    pod_table_entry *packed; /* may be NULL */
    int launches;            /* so far, up to LEAST_LAUNCHES_IF_MOVED */
    int waiting;             /* the launches of the fusion at hand that have yet to get it */
    bool is_passing;         /* it serves only that fusion */
    pod_cached_weight *next_spare;
};

static void forget(pod_hbm *hbm, pod_cached_weight *weight)
{
    for (int i = 0; i < weight->recipe->sources.count; i++) {
        const pod_weight_link *link = &weight->links[i];
        *link->from = link->next;
        if (link->next)
            link->next->from = link->from;
    }
    if (weight->packed) {
        hbm->packed_bytes -= weight->is_passing ? 0 : weight->recipe->packed_bytes;
        pod_entry_drop_name(hbm, weight->packed);
    }
    weight->next_spare = hbm->spare_weights;
    hbm->spare_weights = weight;
}

void pod_forget_weights(pod_hbm *hbm, pod_table_entry *source)
{
    while (source->weights)
        forget(hbm, source->weights->weight);
}

static pod_cached_weight *add_weight(const pod_buffer_table *table, const pod_weight_recipe *recipe,
                                     int64_t piece)
{
    pod_hbm *hbm = table->hbm;
    pod_cached_weight *weight =
        hbm->spare_weights ? hbm->spare_weights : POD_NEW(hbm->arena, pod_cached_weight, 1);
    hbm->spare_weights = weight->next_spare;
    *weight = (pod_cached_weight){recipe, piece, .is_passing = !recipe->repeats};
    for (int i = 0; i < recipe->sources.count; i++) {
        pod_table_entry *source = pod_table_entry_of(table, recipe->sources.items[i]);
        pod_weight_link *link = &weight->links[i];
        *link = (pod_weight_link){weight, source, source->weights, &source->weights};
        if (link->next)
            link->next->from = &link->next;
        source->weights = link;
    }
    return weight;
}

static bool has_same_sources(const pod_cached_weight *weight, const pod_buffer_table *table)
{
    for (int i = 0; i < weight->recipe->sources.count; i++)
        if (weight->links[i].source != pod_table_entry_of(table, weight->recipe->sources.items[i]))
            return false;
    return true;
}

/* The source with the fewest names has the shortest list, as a rule. */
static pod_cached_weight *weight_of(const pod_executor *e, const pod_task *task)
{
    const pod_weight_recipe *recipe = task->thunk->weight;
    const pod_device *device = &e->devices[task->local];
    int64_t piece = pod_piece_at(&recipe->placed_ops, e->program->graph->mesh, device->position);
    const pod_table_entry *rarest = pod_table_entry_of(&device->table, recipe->sources.items[0]);
    for (int i = 1; i < recipe->sources.count; i++) {
        const pod_table_entry *source =
            pod_table_entry_of(&device->table, recipe->sources.items[i]);
        rarest = source->names < rarest->names ? source : rarest;
    }
    for (const pod_weight_link *link = rarest->weights; link; link = link->next)
        if (link->weight->recipe == recipe && link->weight->piece == piece &&
            has_same_sources(link->weight, &device->table))
            return link->weight;
    return add_weight(&device->table, recipe, piece);
}

/* Devices that share a weight pack it even if there is no room to keep it afterwards. */
static void consider_packing(pod_executor *e, pod_cached_weight *weight)
{
    int64_t bytes = weight->recipe->packed_bytes;
    bool has_room = e->hbm->packed_bytes + bytes <= POD_MOST_PACKED_BYTES;
    int launches = weight->waiting + (has_room ? weight->launches : 0);
    bool shares_arithmetic = weight->recipe->is_computed && weight->waiting > 1;
    if (!shares_arithmetic &&
        launches < (weight->recipe->is_only_moved ? LEAST_LAUNCHES_IF_MOVED : LEAST_LAUNCHES))
        return;
    weight->packed = pod_entry_make(e->hbm);
    weight->packed->names = 1;
    weight->is_passing |= !has_room;
    e->hbm->packed_bytes += weight->is_passing ? 0 : bytes;
    e->stretch.shared_bytes += bytes;
}

void pod_share_weights(pod_executor *executor, pod_task *tasks, int count)
{
    for (int t = 0; t < count; t++)
        weight_of(executor, &tasks[t])->waiting++;
    for (int t = 0; t < count; t++) {
        pod_cached_weight *weight = weight_of(executor, &tasks[t]);
        if (!weight->packed)
            consider_packing(executor, weight);
        tasks[t].packed = weight->packed;
        if (weight->packed)
            weight->packed->users++;
        weight->launches += weight->launches < LEAST_LAUNCHES_IF_MOVED;
        if (--weight->waiting == 0 && weight->is_passing)
            forget(executor->hbm, weight);
    }
}
