/* Each tree is the cheapest that Prim's method finds at the prices that the other trees have left.
 * A pipeline through a deep tree is slow to fill, so depth has a price too. */
#include "collectives/synthesis/forest.h"

#include "base/frontier.h"
#include "base/units.h"
#include "collectives/grid.h"
#include "collectives/synthesis/prices.h"

#include <math.h>

enum { OUTSIDE = -1 };
/* How many times a price grows e-fold, from no load to the highest. */
enum { STEEPNESS = 30, STEEPNESS_PER_PASS = 15 };
/* An offer is made anew if the tree's own branches have since made it this much dearer. */
#define STALE_FACTOR 1.1

/* An arc as the search needs it, with all that the collective puts on the links by using it. */
typedef struct offer {
    int arc, member;
    int first_crossing, end_crossing;
} offer;

typedef struct packer {
    const pod_groups *groups;
    const pod_overlay *overlay;
    pod_forest forest;
    offer *offers; /* in the order of the overlay's out_arcs */
    int *offer_of_arc;
    POD_LIST(pod_crossing) crossings;
    pod_prices prices;
    pod_frontier frontier;
    double level_price;
    /* Of the tree at hand. */
    pod_branch *branches;
    int first_cell;
} packer;

static void add_crossings(pod_arena *arena, packer *p, int arc)
{
    const pod_overlay_arc *own = &p->overlay->arcs.items[arc];
    for (int i = 0; i < own->crossing_count; i++)
        POD_PUSH(arena, &p->crossings, p->overlay->crossings.items[own->first_crossing + i]);
}

static void list_offers(pod_arena *arena, packer *p, pod_collective_kind kind)
{
    int count = p->overlay->arcs.count;
    p->offers = POD_NEW(arena, offer, count);
    p->offer_of_arc = POD_NEW(arena, int, count);
    for (int i = 0; i < count; i++) {
        int arc = p->overlay->out_arcs[i], first = p->crossings.count;
        if (pod_goes_down_trees(kind))
            add_crossings(arena, p, arc);
        if (pod_goes_up_trees(kind))
            add_crossings(arena, p, arc ^ 1);
        p->offers[i] = (offer){arc, p->overlay->arcs.items[arc].to_cell % p->groups->size, first,
                               p->crossings.count};
        p->offer_of_arc[arc] = i;
    }
}

static double cost_of(const packer *p, const offer *made, int parent_depth)
{
    double cost = p->level_price * parent_depth;
    for (int i = made->first_crossing; i < made->end_crossing; i++)
        cost += p->crossings.items[i].share * p->prices.price[p->crossings.items[i].link];
    return cost;
}

static void charge(packer *p, int arc, double chunks)
{
    const offer *made = &p->offers[p->offer_of_arc[arc]];
    for (int i = made->first_crossing; i < made->end_crossing; i++)
        pod_prices_charge(&p->prices, p->crossings.items[i].link,
                          chunks * p->crossings.items[i].share);
}

static void make_offer(packer *p, const offer *made, int parent_depth)
{
    if (pod_frontier_offer(&p->frontier, made->member, cost_of(p, made, parent_depth)))
        p->branches[made->member].arc = made->arc;
}

static void join_tree(packer *p, int member, int depth)
{
    const int *first_out = &p->overlay->first_out[p->first_cell + member];
    p->branches[member].depth = depth;
    for (const offer *made = p->offers + first_out[0]; made < p->offers + first_out[1]; made++)
        if (p->branches[made->member].depth == OUTSIDE)
            make_offer(p, made, depth);
}

static void renew_offers(packer *p, int member)
{
    const int *first_out = &p->overlay->first_out[p->first_cell + member];
    for (const offer *back = p->offers + first_out[0]; back < p->offers + first_out[1]; back++)
        if (p->branches[back->member].depth != OUTSIDE)
            make_offer(p, &p->offers[p->offer_of_arc[back->arc ^ 1]],
                       p->branches[back->member].depth);
}

static void grow_tree(packer *p, int root)
{
    for (int member = 0; member < p->groups->size; member++)
        p->branches[member].depth = OUTSIDE;
    join_tree(p, root, 0);
    while (p->frontier.count > 0) {
        pod_frontier_entry next = pod_frontier_take(&p->frontier);
        int arc = p->branches[next.node].arc;
        int parent_depth = p->branches[p->overlay->arcs.items[arc].from_cell - p->first_cell].depth;
        if (cost_of(p, &p->offers[p->offer_of_arc[arc]], parent_depth) > STALE_FACTOR * next.cost) {
            renew_offers(p, next.node);
            continue;
        }
        charge(p, arc, 1);
        join_tree(p, next.node, parent_depth + 1);
    }
}

static void fell_tree(packer *p)
{
    for (int member = 0; member < p->groups->size; member++)
        if (p->branches[member].depth > 0)
            charge(p, p->branches[member].arc, -1);
}

static double least_offer_price(const packer *p)
{
    double least = INFINITY;
    for (int i = 0; i < p->overlay->arcs.count; i++) {
        double price = cost_of(p, &p->offers[i], 0);
        least = price > 0 && price < least ? price : least;
    }
    return isfinite(least) ? least : 1;
}

/* Prices are scaled to the load that the busiest link is heading for, and steepen pass by pass. */
static void rebase(packer *p, pod_packing packing, int pass, int standing_trees)
{
    double heading_ps =
        pod_highest_load_ps(&p->prices) * p->forest.tree_count / (double)pod_max(standing_trees, 1);
    double cost =
        pod_prices_rebase(&p->prices, heading_ps / (STEEPNESS + STEEPNESS_PER_PASS * pass));
    double branch_price =
        cost > 0 ? cost / standing_trees / (p->groups->size - 1) : least_offer_price(p);
    p->level_price = packing.depth_penalty * branch_price;
}

static void run_pass(pod_arena *arena, packer *p, pod_packing packing, int pass)
{
    const pod_forest *forest = &p->forest;
    int stride = pod_scattering_stride(forest->tree_count);
    for (int done = 0, tree = 0; done < forest->tree_count;
         done++, tree = (tree + stride) % forest->tree_count) {
        pod_checkpoint(arena);
        if (pod_is_time_to_rebase(pass, done, forest->tree_count))
            rebase(p, packing, pass, pass == 0 ? done : forest->tree_count);
        p->branches = &forest->branches[(size_t)tree * p->groups->size];
        p->first_cell = tree % p->groups->count * p->groups->size;
        if (pass > 0)
            fell_tree(p);
        grow_tree(p, tree / p->groups->count % forest->block_count);
    }
}

static pod_branch *grow_forest(pod_arena *arena, const pod_network *network,
                               const pod_collective *collective, pod_forest forest,
                               pod_packing packing)
{
    const pod_groups *groups = &collective->groups;
    forest.branches = POD_NEW(arena, pod_branch, (size_t)forest.tree_count * groups->size);
    pod_arena *scratch = pod_arena_child(arena);
    packer p = {.groups = groups,
                .overlay = forest.overlay,
                .forest = forest,
                .prices = pod_prices_make(scratch, network),
                .frontier = pod_frontier_make(scratch, groups->size)};
    list_offers(scratch, &p, collective->kind);
    for (int pass = 0; pass < packing.passes; pass++)
        run_pass(scratch, &p, packing, pass);
    pod_arena_destroy(scratch);
    return forest.branches;
}

/* The trees do not depend on how much data they carry, so collectives of many sizes share them. */
pod_forest pod_pack_trees(pod_arena *arena, const pod_network *network,
                          const pod_collective *collective, const pod_overlay *overlay,
                          pod_packing packing)
{
    const pod_groups *groups = &collective->groups;
    pod_forest forest = {.overlay = overlay,
                         .trees_per_block = packing.trees_per_block,
                         .block_count = pod_forest_blocks(collective)};
    forest.tree_count = forest.trees_per_block * forest.block_count * groups->count;
    size_t branch_count = (size_t)forest.tree_count * groups->size;
    pod_lookup *lookup = pod_network_lookup(arena, network, "forest");
    POD_LOOKUP_KEY(lookup, collective->kind, packing.trees_per_block, packing.passes);
    pod_lookup_key(lookup, &packing.depth_penalty, sizeof packing.depth_penalty);
    pod_key_groups(lookup, groups);
    if (!pod_lookup_find(lookup))
        forest.branches = grow_forest(arena, network, collective, forest, packing);
    forest.branches = pod_lookup_transfer_array(lookup, arena, forest.branches,
                                                branch_count * sizeof *forest.branches);
    pod_lookup_end(lookup);
    for (size_t i = 0; i < branch_count; i++)
        forest.depth = (int)pod_max(forest.depth, forest.branches[i].depth);
    return forest;
}
