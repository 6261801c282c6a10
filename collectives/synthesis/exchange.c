#include "collectives/synthesis/exchange.h"

#include "base/frontier.h"
#include "base/random.h"
#include "collectives/synthesis/prices.h"
#include "ici/graph.h"

#include <math.h>

enum {
    MOST_CHUNKS = 32, /* a message's subject has a bit for each */
    ENOUGH_TREES = 512,
    MOST_PASSES = 4,
    WORK_PER_NODE = 8, /* in a search, in looks at a link */
    WORK_PER_HOP = 4,  /* of a message, from its listing to its timing */
    NO_LINK = -1
};
/* How many times a price grows e-fold, from no load to the highest. One tree moves much load at
 * once, so steeper prices would only swing it from link to link. */
enum { STEEPNESS = 4, STEEPNESS_PER_PASS = 3 };
/* Each hop costs this share of the mean price too, so that idle links make for no long detours. */
#define HOP_PENALTY 0.05

typedef struct branch {
    int link;
    int receivers; /* beyond it */
} branch;

/* The paths of one chunk of one sender. A branch comes before those that it follows on from. */
typedef POD_LIST(branch) path_tree;

/* Of a node that the search at hand has taken. */
typedef struct node_state {
    double cost, crowding; /* of the way to it: as the search found it, and what the tree adds */
    int beyond;            /* the receivers that are reached through it */
    int trunk;             /* the first node on that way */
    /* If it is such a first node: all the receivers that go by it, and what they add to the price.
     */
    int trunk_receivers;
    double trunk_price;
} node_state;

typedef struct balancer {
    pod_arena *arena;
    const pod_network *network;
    const pod_groups *groups;
    pod_ici_graph graph;
    pod_prices prices;
    pod_frontier frontier;
    double hop_price;
    double even_load_ps; /* about, if one chunk of every block were spread over all links alike */
    int *chip_of;        /* by cell */
    int cell_count, chunks;
    path_tree *trees; /* by cell, and then by chunk */
    int64_t hops;     /* of all paths */
    /* By node, for the search at hand. */
    int *in_link, *receivers, *taken;
    bool *is_taken;
    node_state *nodes;
} balancer;

/* The router carries what leaves a slice, and what stays on a chip. */
static bool takes_ici(const balancer *b, int cell, int other)
{
    int chip = b->chip_of[cell], other_chip = b->chip_of[other];
    return chip != other_chip &&
           pod_slice_start(b->network, chip) == pod_slice_start(b->network, other_chip);
}

/* Dijkstra's search, until it has met every receiver. Gives how many nodes it took. */
static int search_from(balancer *b, int cell)
{
    const pod_ici_graph *graph = &b->graph;
    int first = cell - cell % b->groups->size, unmet = 0, count = 0;
    for (int other = first; other < first + b->groups->size; other++) {
        bool receives = takes_ici(b, cell, other);
        b->receivers[b->chip_of[other]] += receives;
        unmet += receives;
    }
    pod_frontier_offer(&b->frontier, b->chip_of[cell], 0);
    while (unmet > 0) {
        pod_frontier_entry at = pod_frontier_take(&b->frontier);
        b->is_taken[b->taken[count++] = at.node] = true;
        int before = count > 1 ? graph->source[b->in_link[at.node]] : b->taken[0];
        b->nodes[at.node] = (node_state){
            .cost = at.cost, .trunk = before == b->taken[0] ? at.node : b->nodes[before].trunk};
        unmet -= b->receivers[at.node];
        for (int i = graph->first_out[at.node]; i < graph->first_out[at.node + 1]; i++) {
            int link = graph->out_links[i], next = graph->target[link];
            if (!b->is_taken[next] &&
                pod_frontier_offer(&b->frontier, next,
                                   at.cost + b->prices.price[link] + b->hop_price))
                b->in_link[next] = link;
        }
    }
    pod_frontier_clear(&b->frontier);
    return count;
}

static void charge_tree(balancer *b, const path_tree *tree, int sign)
{
    for (int i = 0; i < tree->count; i++) {
        pod_prices_charge(&b->prices, tree->items[i].link, sign * tree->items[i].receivers);
        b->hops += (int64_t)sign * tree->items[i].receivers;
    }
}

/* What it adds to the price of the way into a node, if so many of this tree's receivers lie beyond.
 */
static double crowding_price(const balancer *b, int node, int receivers)
{
    return pod_price_after(&b->prices, b->in_link[node], receivers) -
           b->prices.price[b->in_link[node]];
}

static void load_trunk(balancer *b, int trunk, int receivers)
{
    node_state *own = &b->nodes[trunk];
    own->trunk_receivers += receivers;
    own->trunk_price = crowding_price(b, trunk, own->trunk_receivers);
}

static int cheapest_way_in(const balancer *b, int node)
{
    const pod_ici_graph *graph = &b->graph;
    int best = b->in_link[node];
    double least_cost = INFINITY;
    for (int i = graph->first_out[node]; i < graph->first_out[node + 1]; i++) {
        int before = graph->target[graph->out_links[i]], link = graph->reverse[graph->out_links[i]];
        if (!b->is_taken[before] || before == b->taken[0])
            continue;
        const node_state *way = &b->nodes[before];
        double cost =
            way->cost + way->crowding + b->nodes[way->trunk].trunk_price + b->prices.price[link];
        best = cost < least_cost ? link : best;
        least_cost = cost < least_cost ? cost : least_cost;
    }
    return best;
}

/* The search knows nothing of the load that its own tree adds, and would send half of the pod over
 * a link that is only a little cheaper. So from the farthest node back, each chooses its way in
 * again, and counts the receivers that already crowd that way's last link and its first. */
static void attach(balancer *b, int node, int receivers)
{
    node_state *own = &b->nodes[node];
    if (own->trunk == node)
        return;
    load_trunk(b, own->trunk, -own->beyond);
    b->in_link[node] = cheapest_way_in(b, node);
    int before = b->graph.source[b->in_link[node]];
    node_state *way = &b->nodes[before];
    way->beyond += receivers;
    way->crowding = way->trunk == before ? 0 : crowding_price(b, before, way->beyond);
    load_trunk(b, way->trunk, receivers);
}

static void route_tree(balancer *b, int number)
{
    path_tree *tree = &b->trees[number];
    charge_tree(b, tree, -1);
    tree->count = 0;
    for (int i = search_from(b, number / b->chunks) - 1; i >= 0; i--) {
        int node = b->taken[i], receivers = b->receivers[node] + b->nodes[node].beyond;
        b->is_taken[node] = false;
        b->receivers[node] = 0;
        if (i == 0 || receivers == 0)
            continue;
        attach(b, node, receivers);
        POD_PUSH(b->arena, tree, (branch){b->in_link[node], receivers});
    }
    charge_tree(b, tree, 1);
}

static void run_pass(balancer *b, int pass)
{
    int tree_count = b->cell_count * b->chunks, stride = pod_scattering_stride(tree_count);
    for (int done = 0, tree = 0; done < tree_count; done++, tree = (tree + stride) % tree_count) {
        pod_checkpoint(b->arena);
        if (pod_is_time_to_rebase(pass, done, tree_count)) {
            double heading_ps = fmax(pod_highest_load_ps(&b->prices), b->chunks * b->even_load_ps);
            double cost =
                pod_prices_rebase(&b->prices, heading_ps / (STEEPNESS + STEEPNESS_PER_PASS * pass));
            b->hop_price = HOP_PENALTY * cost / (double)pod_max(b->hops, 1);
        }
        route_tree(b, tree);
    }
}

/* The paths do not depend on how much data they carry, so all-to-alls of many sizes share them. */
static void find_paths(balancer *b, int passes)
{
    int tree_count = b->cell_count * b->chunks;
    b->trees = POD_NEW(b->arena, path_tree, tree_count);
    pod_lookup *lookup = pod_network_lookup(b->arena, b->network, "paths");
    POD_LOOKUP_KEY(lookup, b->chunks, passes);
    pod_key_groups(lookup, b->groups);
    bool is_known = pod_lookup_find(lookup);
    for (int pass = 0; !is_known && pass < passes; pass++)
        run_pass(b, pass);
    pod_lookup_transfer(lookup, &b->hops, sizeof b->hops);
    for (int tree = 0; tree < tree_count; tree++)
        POD_LOOKUP_TRANSFER_LIST(lookup, b->arena, &b->trees[tree]);
    pod_lookup_end(lookup);
}

/* A message's subject has a bit for each chunk that it carries. */
typedef struct exchange {
    const int *cell_of; /* by device */
    int size;
} exchange;

static void list_pieces(pod_arena *arena, const void *context, const pod_listed_message *message,
                        pod_pieces *out)
{
    const exchange *e = context;
    for (int chunk = 0, first_piece = out->count; chunk < MOST_CHUNKS; chunk++) {
        if (!(message->subject >> chunk & 1))
            continue;
        if (out->count > first_piece && message->subject >> (chunk - 1) & 1)
            out->items[out->count - 1].chunks++;
        else
            POD_PUSH(arena, out,
                     (pod_piece){.block = e->cell_of[message->to_device] % e->size,
                                 .origin = e->cell_of[message->from_device] % e->size,
                                 .first_chunk = chunk,
                                 .chunks = 1});
    }
}

/* The path of one chunk from the sender at hand to a node. */
typedef struct way {
    int last_link, hops;
    uint64_t hash;
} way;

typedef struct lister {
    const balancer *b;
    const pod_schedule *schedule;
    way *ways; /* by chunk, and then by node */
    int64_t chunk_elements[MOST_CHUNKS];
    pod_listed_message *messages;
    int *links;
    int message_count, link_count;
} lister;

static way *ways_of(const lister *l, int chunk)
{
    return &l->ways[(size_t)chunk * l->b->graph.node_count];
}

static void trace_ways(lister *l, int cell)
{
    const balancer *b = l->b;
    for (int chunk = 0; chunk < b->chunks; chunk++) {
        const path_tree *tree = &b->trees[cell * b->chunks + chunk];
        way *ways = ways_of(l, chunk);
        ways[b->chip_of[cell]] = (way){.last_link = NO_LINK};
        for (int i = tree->count - 1; i >= 0; i--) {
            int link = tree->items[i].link;
            way before = ways[b->graph.source[link]];
            ways[b->graph.target[link]] =
                (way){link, before.hops + 1, pod_scramble(before.hash + (uint64_t)link + 1)};
        }
    }
}

static void add_path(lister *l, pod_listed_message *message, int chunk, int node)
{
    const way *ways = ways_of(l, chunk);
    message->first_link = l->link_count;
    l->link_count += message->link_count = ways[node].hops;
    for (; ways[node].hops > 0; node = l->b->graph.source[ways[node].last_link])
        l->links[message->first_link + ways[node].hops - 1] = ways[node].last_link;
}

/* Chunks that take the same path go as one message. */
static void list_block(lister *l, int cell, int other)
{
    const balancer *b = l->b;
    bool has_paths = takes_ici(b, cell, other);
    int node = b->chip_of[other];
    uint32_t listed = 0;
    for (int chunk = 0; chunk < b->chunks; chunk++) {
        if (listed >> chunk & 1)
            continue;
        pod_listed_message message = {.from_device = b->groups->members[cell],
                                      .to_device = b->groups->members[other]};
        int64_t elements = 0;
        for (int later = chunk; later < b->chunks; later++) {
            if (has_paths && ways_of(l, later)[node].hash != ways_of(l, chunk)[node].hash)
                continue;
            message.subject |= UINT32_C(1) << later;
            elements += l->chunk_elements[later];
        }
        listed |= message.subject;
        message.bytes = pod_packed_bytes(l->schedule->collective.dtype, elements);
        if (has_paths)
            add_path(l, &message, chunk, node);
        l->messages[l->message_count++] = message;
    }
}

static pod_listing list_messages(pod_arena *arena, const balancer *b, const pod_schedule *schedule)
{
    int size = b->groups->size;
    size_t most_messages = (size_t)b->cell_count * size * b->chunks;
    lister l = {.b = b,
                .schedule = schedule,
                .ways = POD_NEW(b->arena, way, (size_t)b->chunks * b->graph.node_count),
                .messages = pod_bulk_alloc(arena, most_messages * sizeof *l.messages),
                .links = pod_bulk_alloc(arena, b->hops * sizeof *l.links)};
    for (int chunk = 0; chunk < b->chunks; chunk++)
        l.chunk_elements[chunk] = pod_chunk_elements(schedule, chunk, 1);
    for (int cell = 0; cell < b->cell_count; cell++) {
        trace_ways(&l, cell);
        for (int other = cell - cell % size, end = other + size; other < end; other++)
            if (other != cell)
                list_block(&l, cell, other);
    }
    exchange e = {pod_groups_index(arena, b->groups, b->network->device_count), size};
    return (pod_listing){.messages = l.messages,
                         .message_count = l.message_count,
                         .step_count = 1,
                         .links = l.links,
                         .list_pieces = list_pieces,
                         .context = pod_arena_copy(arena, &e, 1, sizeof e)};
}

static balancer make_balancer(pod_arena *arena, const pod_network *network,
                              const pod_groups *groups)
{
    pod_ici_graph graph = pod_ici_graph_of(arena, network);
    balancer b = {.arena = arena,
                  .network = network,
                  .groups = groups,
                  .graph = graph,
                  .prices = pod_prices_make(arena, network),
                  .frontier = pod_frontier_make(arena, graph.node_count),
                  .cell_count = groups->count * groups->size,
                  .chunks = 1,
                  .in_link = POD_NEW(arena, int, graph.node_count),
                  .receivers = POD_NEW(arena, int, graph.node_count),
                  .taken = POD_NEW(arena, int, graph.node_count),
                  .is_taken = POD_NEW(arena, bool, graph.node_count),
                  .nodes = POD_NEW(arena, node_state, graph.node_count)};
    b.chip_of = POD_NEW(arena, int, b.cell_count);
    for (int cell = 0; cell < b.cell_count; cell++)
        b.chip_of[cell] = pod_working_chip(network, groups->members[cell]);
    return b;
}

/* The work for one chunk of every block, judged by the first sender's paths. */
typedef struct chunk_work {
    double to_search, to_list;
} chunk_work;

static chunk_work sample_work(balancer *b)
{
    path_tree tree = {0};
    b->trees = &tree;
    pod_prices_rebase(&b->prices, 0);
    route_tree(b, 0);
    double nodes = (double)b->graph.node_count / b->network->torus.spec.count;
    double links = (double)b->graph.first_out[b->graph.node_count] / b->network->torus.spec.count;
    chunk_work work = {b->cell_count * (links + WORK_PER_NODE * nodes),
                       b->cell_count * WORK_PER_HOP * (double)(b->hops + b->groups->size)};
    double bytes_per_ps = 0;
    for (int i = 0; i < b->graph.first_out[b->graph.node_count]; i++)
        bytes_per_ps += 1 / b->network->links[b->graph.out_links[i]].ps_per_byte;
    b->even_load_ps = b->hops > 0 ? b->cell_count * (double)b->hops / bytes_per_ps : 0;
    charge_tree(b, &tree, -1);
    b->trees = NULL;
    return work;
}

bool pod_list_exchange(pod_arena *arena, const pod_network *network, double ample_work,
                       double most_work, pod_schedule *schedule, pod_listing *out)
{
    balancer b = make_balancer(pod_arena_child(arena), network, &schedule->collective.groups);
    chunk_work work = sample_work(&b);
    bool is_affordable = work.to_search + work.to_list <= most_work;
    if (is_affordable) {
        double wanted = fmin(MOST_CHUNKS, ceil((double)ENOUGH_TREES / b.groups->size));
        double affordable = ample_work / (MOST_PASSES * work.to_search + work.to_list);
        b.chunks = (int)fmax(1, fmin(fmin(wanted, affordable), (double)schedule->block_elements));
        double passes = fmin(MOST_PASSES, (ample_work / b.chunks - work.to_list) / work.to_search);
        find_paths(&b, (int)fmax(passes, 1));
        schedule->chunks_per_block = b.chunks;
        *out = list_messages(arena, &b, schedule);
    }
    pod_arena_destroy(b.arena);
    return is_affordable;
}
