#include "collectives/synthesis/overlay.h"

#include "base/disjoint_sets.h"
#include "base/map.h"
#include "base/random.h"
#include "base/units.h"
#include "collectives/grid.h"
#include "ici/graph.h"
#include "ici/route.h"

#include <math.h>
#include <stdlib.h>

enum {
    PATHS_PER_MEMBER = 8,
    CABLES_PER_PATH = 8, /* that are looked at, from the group outwards */
    MOST_ROUNDS = 16,
    MOST_PATHS_PER_ROUND = 8, /* through one fast cable */
    SLICE_STRIDES = 4,
    PROBE_BYTES = 1 << 20,
    UNREACHED = -1
};

typedef struct keyed {
    uint64_t key;
    int item;
} keyed;

/* What is known of a node, for the group at hand. */
typedef struct node_state {
    int hops;                       /* from the nearest member */
    int first_member, member_count; /* within `members` */
    int path_number;                /* of the latest path through it */
} node_state;

typedef struct builder {
    pod_arena *arena, *scratch;
    const pod_network *network;
    const pod_groups *groups;
    pod_ici_graph graph;
    pod_router router;
    pod_random random;
    pod_overlay overlay;
    pod_map known; /* the hashes of the arcs */
    node_state *nodes;
    int *path_counts;            /* by link */
    pod_disjoint_sets connected; /* of cells */
    keyed *members;              /* the group's cells, in order of chip */
    POD_LIST(int) reached;
    POD_LIST(keyed) cables; /* a link of each, the nearest to the group first */
    POD_LIST(int) path;
    int path_number;
} builder;

static int by_key(const void *left, const void *right)
{
    const keyed *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->item - b->item;
}

/* Adds an arc on the router's latest route. */
static void add_arc(builder *b, int from_cell, int to_cell, bool is_routed)
{
    const pod_router *router = &b->router;
    pod_overlay_arc arc = {from_cell, to_cell, b->overlay.crossings.count, .is_routed = is_routed};
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        arc.latency_ps = pod_max(arc.latency_ps, path->latency_ps);
        arc.tail_ps = pod_max(arc.tail_ps, path->tail_ps);
        arc.crossing_count += path->count;
        for (int i = 0; i < path->count; i++)
            POD_PUSH(b->arena, &b->overlay.crossings,
                     (pod_crossing){router->links.items[path->first + i],
                                    (float)path->bytes / (float)PROBE_BYTES});
    }
    POD_PUSH(b->arena, &b->overlay.arcs, arc);
    pod_join_sets(b->connected, from_cell, to_cell);
}

/* Whether two members have no arc yet by the way that has this hash. From now on they have. */
static bool is_new(builder *b, int cell, int other, uint64_t way)
{
    const uint64_t key[] = {pod_min(cell, other), pod_max(cell, other), way};
    void **slot = pod_map_slot(b->scratch, &b->known, key, sizeof key);
    bool was_known = *slot;
    *slot = b;
    return !was_known && cell != other;
}

static void join_by_router(builder *b, int cell, int other)
{
    if (!is_new(b, cell, other, 0))
        return;
    const int *devices = b->groups->members;
    pod_route(&b->router, devices[cell], devices[other], PROBE_BYTES);
    add_arc(b, cell, other, true);
    pod_route(&b->router, devices[other], devices[cell], PROBE_BYTES);
    add_arc(b, other, cell, true);
}

static void turn_path_round(builder *b)
{
    int *links = b->path.items;
    for (int i = 0, j = b->path.count - 1; i <= j; i++, j--) {
        int first = links[i];
        links[i] = b->graph.reverse[links[j]];
        links[j] = b->graph.reverse[first];
    }
}

/* Each member on the chip at one end of the path gets a partner at the other. */
static void join_by_path(builder *b)
{
    uint64_t way = 1;
    for (int i = 0; i < b->path.count; i++) {
        int link = b->path.items[i], reverse = b->graph.reverse[link];
        way += pod_scramble((uint64_t)link) + pod_scramble((uint64_t)reverse);
        b->path_counts[reverse] = ++b->path_counts[link];
    }
    const node_state *start = &b->nodes[b->graph.source[b->path.items[0]]];
    const node_state *end = &b->nodes[b->graph.target[b->path.items[b->path.count - 1]]];
    for (int i = 0; i < pod_max(start->member_count, end->member_count); i++) {
        int cells[] = {b->members[start->first_member + i % start->member_count].item,
                       b->members[end->first_member + i % end->member_count].item};
        if (!is_new(b, cells[0], cells[1], way))
            continue;
        for (int side = 0; side < 2; side++) {
            pod_route_along(&b->router, b->path.items, b->path.count, PROBE_BYTES);
            add_arc(b, cells[side], cells[!side], false);
            turn_path_round(b);
        }
    }
}

/* Extends the path to a nearest member that is not on it, mostly over links that few paths use for
 * their speed. Gives false at a dead end. */
static bool walk_to_member(builder *b)
{
    const pod_ici_graph *graph = &b->graph;
    for (int at = graph->target[b->path.items[b->path.count - 1]]; b->nodes[at].hops > 0;) {
        int best = -1;
        double least_cost = INFINITY;
        for (int i = graph->first_out[at]; i < graph->first_out[at + 1]; i++) {
            int link = graph->out_links[i];
            const node_state *next = &b->nodes[graph->target[link]];
            if (next->hops != b->nodes[at].hops - 1 || next->path_number == b->path_number)
                continue;
            double cost = (b->path_counts[link] + 1 + 2 * pod_random_unit(&b->random)) *
                          b->network->links[link].ps_per_byte;
            best = cost < least_cost ? link : best;
            least_cost = cost < least_cost ? cost : least_cost;
        }
        if (best < 0)
            return false;
        POD_PUSH(b->scratch, &b->path, best);
        at = graph->target[best];
        b->nodes[at].path_number = b->path_number;
    }
    return true;
}

static void add_path_through(builder *b, int link)
{
    b->path.count = 0;
    POD_PUSH(b->scratch, &b->path, link);
    b->nodes[b->graph.source[link]].path_number = ++b->path_number;
    b->nodes[b->graph.target[link]].path_number = b->path_number;
    if (!walk_to_member(b))
        return;
    turn_path_round(b);
    if (walk_to_member(b))
        join_by_path(b);
}

static void reach(builder *b, int node, int hops)
{
    if (b->nodes[node].hops != UNREACHED)
        return;
    b->nodes[node] = (node_state){.hops = hops};
    POD_PUSH(b->scratch, &b->reached, node);
}

static void find_members(builder *b, int group)
{
    for (int i = 0; i < b->reached.count; i++)
        b->nodes[b->reached.items[i]].hops = UNREACHED;
    b->reached.count = 0;
    int size = b->groups->size;
    for (int i = 0, cell = group * size; i < size; i++, cell++)
        b->members[i] = (keyed){pod_working_chip(b->network, b->groups->members[cell]), cell};
    qsort(b->members, size, sizeof *b->members, by_key);
    for (int i = size - 1; i >= 0; i--) {
        int chip = (int)b->members[i].key;
        reach(b, chip, 0);
        b->nodes[chip].first_member = i;
        b->nodes[chip].member_count++;
    }
}

/* A search outwards from all members at once, which ends with the ring in which it has enough. */
static void find_cables(builder *b)
{
    const pod_ici_graph *graph = &b->graph;
    int enough = b->groups->size * PATHS_PER_MEMBER * CABLES_PER_PATH, last_hops = INT32_MAX;
    b->cables.count = 0;
    for (int head = 0; head < b->reached.count; head++) {
        int at = b->reached.items[head], hops = b->nodes[at].hops;
        if (hops > last_hops)
            break;
        for (int i = graph->first_out[at]; i < graph->first_out[at + 1]; i++) {
            int link = graph->out_links[i];
            reach(b, graph->target[link], hops + 1);
            uint64_t length = hops + b->nodes[graph->target[link]].hops;
            bool is_first_way = length == 2 * (uint64_t)hops ? link < graph->reverse[link]
                                                             : length > 2 * (uint64_t)hops;
            if (is_first_way)
                POD_PUSH(b->scratch, &b->cables,
                         (keyed){length << 32 | pod_random_bits(&b->random) >> 32, link});
        }
        last_hops = b->cables.count >= enough ? hops : last_hops;
    }
    if (b->cables.count > 1)
        qsort(b->cables.items, b->cables.count, sizeof(keyed), by_key);
}

/* In each round, a cable gets paths in proportion to its speed, and at least one. */
static void cover_cables(builder *b)
{
    const pod_link *links = b->network->links;
    const keyed *first = b->cables.items, *end = first + b->cables.count;
    for (; first < end && first->key >> 32 == 0; first++)
        add_path_through(b, first->item);
    int most_arcs = b->overlay.arcs.count + 2 * b->groups->size * PATHS_PER_MEMBER;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (const keyed *cable = first; cable < end && b->overlay.arcs.count < most_arcs;
             cable++) {
            double speed = links[first->item].ps_per_byte / links[cable->item].ps_per_byte;
            for (int i = 0; i < fmin(speed, MOST_PATHS_PER_ROUND); i++)
                add_path_through(b, cable->item);
        }
    }
}

/* Each member gets a partner in the next slice, and in a few that lie ever further on. */
static void join_slices(builder *b)
{
    int size = b->groups->size, slice_count = 0;
    int *starts = POD_NEW(b->scratch, int, size + 1);
    for (int i = 0; i < size; i++)
        if (i == 0 ||
            pod_slice_start(b->network, (int)b->members[i].key) > (int)b->members[i - 1].key)
            starts[slice_count++] = i;
    starts[slice_count] = size;
    int factor = slice_count > 2 << SLICE_STRIDES ? 4 : 2;
    for (int n = 0, stride = 1; n < SLICE_STRIDES && 2 * stride <= slice_count;
         n++, stride *= factor) {
        for (int slice = 0; slice < slice_count; slice++) {
            const int *far = &starts[(slice + stride) % slice_count];
            for (int i = starts[slice]; i < starts[slice + 1]; i++)
                join_by_router(b, b->members[i].item,
                               b->members[far[0] + (i - starts[slice]) % (far[1] - far[0])].item);
        }
    }
}

/* Joins the devices of one chip, and whatever is still apart. */
static void join_the_rest(builder *b)
{
    for (const keyed *member = b->members + 1; member < b->members + b->groups->size; member++)
        if (member[-1].key == member->key ||
            pod_set_of(b->connected, member[-1].item) != pod_set_of(b->connected, member->item))
            join_by_router(b, member[-1].item, member->item);
}

static void sort_by_sender(pod_arena *arena, pod_overlay *overlay, int cell_count)
{
    int *first = overlay->first_out = POD_NEW(arena, int, cell_count + 2);
    overlay->out_arcs = POD_NEW(arena, int, overlay->arcs.count);
    for (int arc = 0; arc < overlay->arcs.count; arc++)
        first[overlay->arcs.items[arc].from_cell + 2]++;
    for (int cell = 0; cell < cell_count; cell++)
        first[cell + 2] += first[cell + 1];
    for (int arc = 0; arc < overlay->arcs.count; arc++)
        overlay->out_arcs[first[overlay->arcs.items[arc].from_cell + 1]++] = arc;
}

static pod_overlay build_overlay(pod_arena *arena, const pod_network *network,
                                 const pod_groups *groups)
{
    pod_arena *scratch = pod_arena_child(arena);
    int cell_count = groups->count * groups->size;
    builder b = {.arena = arena,
                 .scratch = scratch,
                 .network = network,
                 .groups = groups,
                 .graph = pod_ici_graph_of(scratch, network),
                 .router = pod_router_make(scratch, network),
                 .path_counts = POD_NEW(scratch, int, network->link_count),
                 .connected = pod_disjoint_sets_make(scratch, cell_count),
                 .members = POD_NEW(scratch, keyed, groups->size)};
    b.nodes = POD_NEW(scratch, node_state, b.graph.node_count);
    for (int node = 0; node < b.graph.node_count; node++)
        b.nodes[node].hops = UNREACHED;
    for (int group = 0; group < groups->count; group++) {
        pod_checkpoint(arena);
        find_members(&b, group);
        find_cables(&b);
        if (b.cables.count > 0)
            cover_cables(&b);
        join_slices(&b);
        join_the_rest(&b);
    }
    sort_by_sender(arena, &b.overlay, cell_count);
    pod_arena_destroy(scratch);
    return b.overlay;
}

pod_overlay pod_overlay_of(pod_arena *arena, const pod_network *network, const pod_groups *groups)
{
    pod_lookup *lookup = pod_network_lookup(arena, network, "overlay");
    pod_key_groups(lookup, groups);
    pod_overlay o =
        pod_lookup_find(lookup) ? (pod_overlay){0} : build_overlay(arena, network, groups);
    POD_LOOKUP_TRANSFER_LIST(lookup, arena, &o.arcs);
    POD_LOOKUP_TRANSFER_LIST(lookup, arena, &o.crossings);
    o.first_out = pod_lookup_transfer_array(lookup, arena, o.first_out,
                                            (groups->count * groups->size + 1) * sizeof(int));
    o.out_arcs = pod_lookup_transfer_array(lookup, arena, o.out_arcs, o.arcs.count * sizeof(int));
    pod_lookup_end(lookup);
    return o;
}
