#include "ici/single_step.h"

#include "ici/flows.h"

#include <stdlib.h>

/* The flows of one size on one link. */
typedef struct tally {
    int64_t bytes, count;
    int64_t longest_tail_ps;
} tally;
enum { UNUSED = -1, FIRST_SLOTS = 4 };

/* A hash table by size, since routes over uneven links make hundreds of sizes. */
typedef struct tallies {
    tally *items;
    int slots, used; /* the first is a power of two */
} tallies;

struct pod_single_step {
    pod_arena *arena;
    const pod_quotient *quotient;
    tallies *links; /* by link class */
    int64_t longest_latency_ps;
};

pod_single_step *pod_single_step_create(pod_arena *arena, const pod_quotient *quotient)
{
    pod_single_step *batch = POD_NEW(arena, pod_single_step, 1);
    *batch = (pod_single_step){arena, quotient,
                               POD_NEW(arena, tallies, pod_link_class_count(quotient)), 0};
    return batch;
}

static tally *slot_of(const tallies *link, int64_t bytes)
{
    unsigned at = (unsigned)((uint64_t)bytes * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    for (;; at++) {
        tally *slot = &link->items[at & (unsigned)(link->slots - 1)];
        if (slot->bytes == bytes || slot->bytes == UNUSED)
            return slot;
    }
}

static void grow(pod_arena *arena, tallies *link)
{
    tallies old = *link;
    link->slots = old.slots ? 2 * old.slots : FIRST_SLOTS;
    link->items = POD_NEW(arena, tally, link->slots);
    for (int i = 0; i < link->slots; i++)
        link->items[i].bytes = UNUSED;
    for (int i = 0; i < old.slots; i++)
        if (old.items[i].bytes != UNUSED)
            *slot_of(link, old.items[i].bytes) = old.items[i];
}

static tally *tally_of(pod_arena *arena, tallies *link, int64_t bytes)
{
    tally *slot = link->slots ? slot_of(link, bytes) : NULL;
    if (slot && slot->bytes == bytes)
        return slot;
    if (4 * ++link->used > 3 * link->slots)
        grow(arena, link);
    slot = slot_of(link, bytes);
    slot->bytes = bytes;
    return slot;
}

static void add_flows(pod_single_step *batch, const pod_router *router, int count)
{
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        batch->longest_latency_ps = pod_max(batch->longest_latency_ps, path->latency_ps);
        for (int hop = 0; hop < path->count; hop++) {
            tallies *link = &batch->links[pod_link_class(batch->quotient,
                                                         router->links.items[path->first + hop])];
            tally *own = tally_of(batch->arena, link, path->bytes);
            own->count += count;
            own->longest_tail_ps = pod_max(own->longest_tail_ps, path->tail_ps);
        }
    }
}

void pod_single_step_send(pod_single_step *batch, const pod_router *router)
{
    add_flows(batch, router, 1);
}

void pod_single_step_withdraw(pod_single_step *batch, const pod_router *router)
{
    add_flows(batch, router, -1);
}

pod_single_step *pod_single_step_expand(const pod_single_step *batch, const pod_quotient *identity)
{
    pod_single_step *whole = pod_single_step_create(batch->arena, identity);
    whole->longest_latency_ps = batch->longest_latency_ps;
    for (int link = 0; link < identity->network->link_count; link++) {
        const tallies *model = &batch->links[pod_link_class(batch->quotient, link)];
        if (model->slots > 0)
            whole->links[link] =
                (tallies){pod_arena_copy(batch->arena, model->items, model->slots, sizeof(tally)),
                          model->slots, model->used};
    }
    return whole;
}

static int by_size(const void *left, const void *right)
{
    const tally *a = left, *b = right;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* By the time a flow ends, each other flow has had as much of the link, or all that it needed.
 * `sorted` is scratch. */
static int64_t last_arrival_ps(const pod_single_step *batch, int id, tally *sorted)
{
    const tallies *link = &batch->links[id];
    int64_t running = 0, ended_ps = 0, last_ps = 0;
    int sizes = 0;
    for (int i = 0; i < link->slots; i++) {
        if (link->items[i].count > 0)
            sorted[sizes++] = link->items[i];
        running += link->items[i].count;
    }
    if (sizes > 1)
        qsort(sorted, sizes, sizeof *sorted, by_size);
    for (const tally *ending = sorted; ending < sorted + sizes; running -= ending++->count) {
        int64_t work_ps = pod_link_work_ps(batch->quotient, pod_simulated_link(batch->quotient, id),
                                           ending->bytes);
        int64_t end_ps = pod_add_ps(ended_ps, pod_times_ps(work_ps, running));
        last_ps = pod_max(last_ps, pod_add_ps(end_ps, ending->longest_tail_ps));
        ended_ps = pod_add_ps(ended_ps, pod_times_ps(work_ps, ending->count));
    }
    return last_ps;
}

int64_t pod_single_step_ps(const pod_single_step *batch)
{
    int link_count = pod_link_class_count(batch->quotient);
    int64_t last_ps = batch->longest_latency_ps, most_sizes = 0;
    for (int id = 0; id < link_count; id++)
        most_sizes = pod_max(most_sizes, batch->links[id].used);
    tally *sorted = POD_NEW(batch->arena, tally, most_sizes);
    for (int id = 0; id < link_count; id++)
        last_ps = pod_max(last_ps, last_arrival_ps(batch, id, sorted));
    return last_ps;
}

void pod_single_step_count_bytes(const pod_single_step *batch, int64_t *class_bytes)
{
    for (int id = 0; id < pod_link_class_count(batch->quotient); id++) {
        const tallies *link = &batch->links[id];
        int copies = pod_flow_copies(batch->quotient, pod_simulated_link(batch->quotient, id));
        for (int i = 0; i < link->slots; i++)
            class_bytes[id] += link->items[i].bytes * link->items[i].count * copies;
    }
}
