#include "ici/fabric.h"

#include "base/random.h"
#include "base/units.h"

#include <assert.h>

/* An all-to-all has a message for each pair of ends, so a large graph affords fewer paths for each.
 * The sender's own links are all used in any case. */
enum { SMALL_GRAPH_ENDS = 256, SMALL_GRAPH_PATHS = 16, LARGE_GRAPH_PATHS = 4, MOST_PATHS = 64 };
/* Of the ways on from one node, any past these are not used. */
enum { MOST_WAYS = 1024 };
/* Uneven shares are whole numbers of so many parts, which keeps the sizes on one link few. */
enum { PARTS = 240 };

const pod_fabric *pod_fabric_make(pod_arena *arena, const pod_wiring *wiring,
                                  const bool *is_left_out)
{
    size_t nodes = pod_wiring_node_count(wiring);
    uint16_t *hops = pod_bulk_alloc(arena, wiring->end_count * nodes * sizeof *hops);
    pod_fabric *fabric = POD_NEW(arena, pod_fabric, 1);
    *fabric = (pod_fabric){wiring, pod_adjacency_of(arena, wiring, is_left_out), hops, true,
                           !is_left_out};
    int *queue = POD_NEW(arena, int, nodes);
    for (int end = 0; end < wiring->end_count; end++) {
        pod_checkpoint(arena);
        pod_count_hops(&fabric->working, end, hops + end * nodes, queue);
    }
    const pod_cable *cables = wiring->cables.items;
    for (int c = 1; c < wiring->cables.count; c++)
        fabric->has_one_rate &= cables[c].gbytes_per_s == cables[0].gbytes_per_s;
    return fabric;
}

const pod_fabric *pod_fabric_without_dead(pod_arena *arena, const pod_fabric *fabric,
                                          const pod_link *links)
{
    int count = fabric->wiring->cables.count;
    bool *is_dead = POD_NEW(arena, bool, count), has_any = false;
    for (int c = 0; c < count; c++)
        has_any |= is_dead[c] = links[2 * c].ps_per_byte == 0;
    return has_any ? pod_fabric_make(arena, fabric->wiring, is_dead) : fabric;
}

/* One message on its way down the table. */
typedef struct descent {
    pod_router *router;
    const pod_fabric *fabric;
    const uint16_t *hops;
    int first_link;
    int steps;  /* of the rotation, which turn each arc into place */
    int sender; /* whose links are all used; -1 for a message that cannot be split */
    int to;
    pod_arc *ways;              /* scratch */
    double weights[MOST_PATHS]; /* by path */
} descent;

/* One of its branches. */
typedef struct branch {
    int node;
    int paths;     /* that it may yet become */
    uint32_t turn; /* picks among more ways than it has paths */
    double share, least_gbytes_per_s;
} branch;

/* Lists the node's arcs that lead closer, and gives how many. Which they are cannot be foreseen, so
 * the loops have no branch. The last hop is found from the receiver, since a switch has many arcs.
 */
static int list_closer(const descent *d, int node, pod_arc *out)
{
    const pod_adjacency *graph = &d->fabric->working;
    int own_hops = d->hops[node], from = own_hops == 1 ? d->to : node, count = 0;
    const pod_arc *arc = graph->arcs + graph->first[from],
                  *end = graph->arcs + graph->first[from + 1];
    if (own_hops == 1) {
        for (; arc < end && count < MOST_WAYS; arc++) {
            out[count] = (pod_arc){arc->id ^ 1, from};
            count += arc->target == node;
        }
        return count;
    }
    for (; arc < end && count < MOST_WAYS; arc++) {
        out[count] = *arc;
        count += d->hops[arc->target] < own_hops;
    }
    return count;
}

static void cross(descent *d, branch *b, pod_arc arc)
{
    int id = d->steps ? pod_turned_arc(&d->fabric->wiring->rotation, arc.id, d->steps) : arc.id;
    pod_router_add_link(d->router, d->first_link + id);
    b->node = arc.target;
    if (!d->fabric->has_one_rate) {
        double rate = d->fabric->wiring->cables.items[arc.id / 2].gbytes_per_s;
        b->least_gbytes_per_s = rate < b->least_gbytes_per_s ? rate : b->least_gbytes_per_s;
    }
}

/* Sets `taken` to the ways that the branch takes from its node, and gives how many they are. */
static int choose_ways(descent *d, branch *b, pod_arc taken[MOST_PATHS])
{
    int ways = list_closer(d, b->node, d->ways), start = 0;
    assert(ways > 0);
    if (b->node == d->sender)
        b->paths = (int)pod_min(pod_max(b->paths, ways), MOST_PATHS);
    int count = (int)pod_min(ways, b->paths);
    if (count < ways) {
        uint32_t spread = b->turn * (uint32_t)count;
        start = (int)(spread % (uint32_t)ways);
        b->turn = spread / (uint32_t)ways;
    }
    taken[0] = d->ways[start];
    for (int i = 1; i < count; i++)
        taken[i] = d->ways[start + i < ways ? start + i : start + i - ways];
    return count;
}

static void descend(descent *d, branch b)
{
    pod_router *router = d->router;
    pod_arc taken[MOST_PATHS];
    int count = 1;
    while (b.node != d->to && (count = choose_ways(d, &b, taken)) == 1)
        cross(d, &b, taken[0]);
    if (count == 1) {
        d->weights[router->paths.count - 1] = b.share * b.least_gbytes_per_s;
        return;
    }
    pod_path stem = router->paths.items[router->paths.count - 1];
    for (int i = 0; i < count; i++) {
        if (i > 0)
            pod_router_copy_path(router, stem);
        branch next = {b.node, b.paths / count, b.turn + i, b.share / count, b.least_gbytes_per_s};
        cross(d, &next, taken[i]);
        descend(d, next);
    }
}

/* Each fork is even, but a path with a slower link gets less in proportion. */
static void weigh_bytes(const descent *d, int64_t bytes)
{
    pod_path *paths = d->router->paths.items;
    int count = d->router->paths.count;
    double total = 0, so_far = 0;
    for (int i = 0; i < count; i++)
        total += d->weights[i];
    int64_t given = 0;
    for (int i = 0; i < count; i++) {
        so_far += d->weights[i];
        double share = so_far / total;
        if (!d->fabric->has_one_rate)
            share = (int)(share * PARTS + 0.5) / (double)PARTS;
        int64_t due = i + 1 == count ? bytes : (int64_t)((double)bytes * share + 0.5);
        paths[i].bytes = due - given;
        given = due;
    }
}

void pod_route_over_fabric(pod_router *router, const pod_fabric *fabric, int first_link, int from,
                           int to, int64_t bytes)
{
    const pod_wiring *wiring = fabric->wiring;
    int steps = fabric->is_whole ? wiring->locality.place_of[from] / wiring->rotation.places : 0;
    int places_back = wiring->end_count - steps * wiring->rotation.places;
    from = pod_turned_end(wiring, from, places_back);
    to = pod_turned_end(wiring, to, places_back);
    pod_arc ways[MOST_WAYS];
    descent d = {router,     fabric, pod_hops_to(fabric, to),
                 first_link, steps,  bytes > 1 ? from : -1,
                 to,         ways,   {0}};
    int most_paths = wiring->end_count <= SMALL_GRAPH_ENDS ? SMALL_GRAPH_PATHS : LARGE_GRAPH_PATHS;
    /* Without switches, forks follow each other closely, and only a hash has the bits for all. */
    uint32_t turn = wiring->switches.count
                        ? (uint32_t)wiring->locality.place_of[to]
                        : (uint32_t)pod_scramble((uint64_t)from << 32 | (uint64_t)to);
    descend(&d, (branch){from, bytes > 1 ? most_paths : 1, turn, 1, 1e9});
    weigh_bytes(&d, bytes);
}
