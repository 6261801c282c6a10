/* Finds the least number of places by which the ends' order can be turned, so that the graph stays
 * the same. Turning a fat tree by one leaf moves each leaf to the next, and leaves the spines. */
#include "topologies/wiring/parts.h"

#include "base/random.h"

#include <stdlib.h>

enum { UNKNOWN = -1 };

/* A node or an arc, under a key that its image must match. */
typedef struct keyed {
    uint64_t key;
    int id;
} keyed;

typedef struct finder {
    const pod_wiring *wiring;
    pod_adjacency graph;
    int *tiers; /* by node: its hops from the nearest end */
    int *queue; /* the nodes, tier by tier */
    int *node_image, *arc_image;
    keyed *own, *moved; /* scratch */
} finder;

static int by_key(const void *left, const void *right)
{
    const keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->id - b->id;
}

/* Pairs each moved item with the one that has its key. Of several, the k-th goes with the k-th. */
static bool match(finder *f, int count, int *image)
{
    qsort(f->own, count, sizeof *f->own, by_key);
    qsort(f->moved, count, sizeof *f->moved, by_key);
    for (int i = 0; i < count; i++) {
        if (f->own[i].key != f->moved[i].key)
            return false;
        image[f->moved[i].id] = f->own[i].id;
    }
    return true;
}

static void find_tiers(finder *f)
{
    int queued = f->wiring->end_count;
    for (int node = 0; node < f->graph.node_count; node++) {
        f->tiers[node] = node < queued ? 0 : UNKNOWN;
        f->queue[node] = node;
    }
    for (int head = 0; head < queued; head++) {
        int at = f->queue[head];
        for (int a = f->graph.first[at]; a < f->graph.first[at + 1]; a++) {
            int next = f->graph.arcs[a].target;
            if (f->tiers[next] == UNKNOWN) {
                f->tiers[next] = f->tiers[at] + 1;
                f->queue[queued++] = next;
            }
        }
    }
}

/* A switch is known by its neighbours in the tier below, whose images are known already. */
static bool map_switches(finder *f)
{
    for (int first = f->wiring->end_count, count; first < f->graph.node_count; first += count) {
        int tier = f->tiers[f->queue[first]];
        for (count = 0;
             first + count < f->graph.node_count && f->tiers[f->queue[first + count]] == tier;
             count++) {
            int node = f->queue[first + count];
            f->own[count] = f->moved[count] = (keyed){0, node};
            for (int a = f->graph.first[node]; a < f->graph.first[node + 1]; a++) {
                int below = f->graph.arcs[a].target;
                if (f->tiers[below] >= tier)
                    continue;
                f->own[count].key += pod_scramble((uint64_t)below + 1);
                f->moved[count].key += pod_scramble((uint64_t)f->node_image[below] + 1);
            }
        }
        if (!match(f, count, f->node_image))
            return false;
    }
    return true;
}

static bool map_arcs(finder *f)
{
    const pod_cable *cables = f->wiring->cables.items;
    int count = 2 * f->wiring->cables.count;
    for (int arc = 0; arc < count; arc++) {
        int from = arc % 2 ? cables[arc / 2].to : cables[arc / 2].from;
        int to = arc % 2 ? cables[arc / 2].from : cables[arc / 2].to;
        f->own[arc] = (keyed){(uint64_t)from << 32 | (uint64_t)to, arc};
        f->moved[arc] =
            (keyed){(uint64_t)f->node_image[from] << 32 | (uint64_t)f->node_image[to], arc};
    }
    bool holds = match(f, count, f->arc_image);
    for (int arc = 0; holds && arc < count; arc++) {
        const pod_cable *own = &cables[arc / 2], *image = &cables[f->arc_image[arc] / 2];
        holds = own->gbytes_per_s == image->gbytes_per_s && own->latency_us == image->latency_us;
    }
    return holds;
}

/* A quick look, which rules out most numbers of places. */
static bool keeps_degrees_and_neighbours(const finder *f)
{
    const pod_adjacency *graph = &f->graph;
    for (int end = 0; end < f->wiring->end_count; end++) {
        int image = f->node_image[end];
        uint64_t sum = 0;
        for (int a = graph->first[end]; a < graph->first[end + 1]; a++)
            sum += graph->arcs[a].target < f->wiring->end_count
                       ? (uint64_t)f->node_image[graph->arcs[a].target]
                       : UINT32_MAX;
        for (int a = graph->first[image]; a < graph->first[image + 1]; a++)
            sum -= graph->arcs[a].target < f->wiring->end_count ? (uint64_t)graph->arcs[a].target
                                                                : UINT32_MAX;
        if (sum != 0)
            return false;
    }
    return true;
}

/* Fails if some arc comes back early, as one between two spines would. */
static bool list_orbits(const finder *f, int steps, int *arc_at, int *place_of_arc)
{
    int count = 2 * f->wiring->cables.count, listed = 0;
    for (int arc = 0; arc < count; arc++)
        place_of_arc[arc] = UNKNOWN;
    for (int first = 0; first < count; first++) {
        if (place_of_arc[first] != UNKNOWN)
            continue;
        int length = 0;
        for (int arc = first; place_of_arc[arc] == UNKNOWN; arc = f->arc_image[arc], length++) {
            place_of_arc[arc] = listed;
            arc_at[listed++] = arc;
        }
        if (length != steps)
            return false;
    }
    return true;
}

void pod_find_rotation(pod_arena *arena, pod_wiring *wiring)
{
    pod_arena *scratch = pod_arena_child(arena);
    int ends = wiring->end_count, nodes = pod_wiring_node_count(wiring),
        arcs = 2 * wiring->cables.count;
    finder f = {wiring,
                pod_adjacency_of(scratch, wiring, NULL),
                POD_NEW(scratch, int, nodes),
                POD_NEW(scratch, int, nodes),
                POD_NEW(scratch, int, nodes),
                POD_NEW(scratch, int, arcs),
                POD_NEW(scratch, keyed, nodes + arcs),
                POD_NEW(scratch, keyed, nodes + arcs)};
    int *arc_at = POD_NEW(arena, int, arcs), *place_of_arc = POD_NEW(arena, int, arcs);
    find_tiers(&f);
    wiring->rotation = (pod_rotation){.steps = 1, .places = ends};
    for (int places = 1; places < ends && wiring->rotation.steps == 1; places++) {
        if (ends % places)
            continue;
        for (int end = 0; end < ends; end++)
            f.node_image[end] = pod_turned_end(wiring, end, places);
        if (keeps_degrees_and_neighbours(&f) && map_switches(&f) && map_arcs(&f) &&
            list_orbits(&f, ends / places, arc_at, place_of_arc))
            wiring->rotation = (pod_rotation){ends / places, places, arc_at, place_of_arc};
    }
    pod_arena_destroy(scratch);
}
