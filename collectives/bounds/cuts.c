#include "collectives/bounds/cuts.h"

#include "base/frontier.h"
#include "base/units.h"

#include <string.h>

enum { MOST_SEEDS = 64, MOST_GROWN_CABLES = 200000, MOST_MERGED_CABLES = 1 << 24, NONE = -1 };

typedef struct finder {
    pod_arena *arena, *scratch;
    const pod_cable_graph *graph;
    pod_cuts cuts;
    int *set_of, set; /* a node is in the set at hand if it has that set's number */
    int *nodes;       /* of that set */
    pod_cut cut;      /* around it */
} finder;

static void begin_set(finder *f)
{
    f->set++;
    f->nodes = POD_NEW(f->arena, int, f->graph->node_count);
    f->cut = (pod_cut){.nodes = f->nodes};
}

static void take_in(finder *f, int node)
{
    const pod_cable_graph *graph = f->graph;
    f->set_of[node] = f->set;
    f->nodes[f->cut.node_count++] = node;
    for (int i = graph->first_at[node]; i < graph->first_at[node + 1]; i++) {
        const pod_graph_cable *cable = &graph->cables.items[graph->at_node[i]];
        int sign = f->set_of[pod_far_end(cable, node)] == f->set ? -1 : 1;
        f->cut.cable_count += sign;
        f->cut.bytes_per_ps += sign * cable->bytes_per_ps;
    }
}

static void keep_cut(finder *f)
{
    if (f->cut.cable_count > 0)
        POD_PUSH(f->arena, &f->cuts.grown, f->cut);
}

static void cut_out_each_node(finder *f)
{
    f->cuts.around = POD_NEW(f->arena, pod_cut, f->graph->node_count);
    begin_set(f);
    for (int node = 0; node < f->graph->node_count; node++, f->set++, f->nodes++) {
        f->cut = (pod_cut){.nodes = f->nodes};
        take_in(f, node);
        f->cuts.around[node] = f->cut;
    }
}

/* A row of the first slice along `axis`, then its plane, and then plane after plane. */
static void sweep_torus(finder *f, const pod_torus *torus, int axis)
{
    const int *shape = torus->spec.shape;
    int second = (axis + 1) % POD_AXES, third = (axis + 2) % POD_AXES;
    begin_set(f);
    pod_vector place;
    for (int *at = place.at, plane = 0; plane < (shape[third] + 1) / 2; plane++) {
        for (at[third] = plane, at[second] = 0; at[second] < shape[second]; at[second]++) {
            for (at[axis] = 0; at[axis] < shape[axis]; at[axis]++)
                take_in(f, pod_torus_chip(torus, place));
            if (plane == 0 || at[second] + 1 == shape[second])
                keep_cut(f);
        }
    }
}

/* Slice after slice, each with its hosts. */
static void sweep_slices(finder *f, int slice_count)
{
    const pod_cable_graph *graph = f->graph;
    int *first_of_slice = POD_NEW(f->scratch, int, slice_count);
    int *next = POD_NEW(f->scratch, int, graph->node_count);
    memset(first_of_slice, NONE, slice_count * sizeof *first_of_slice);
    for (int node = graph->node_count - 1; node >= 0; node--) {
        if (graph->slice_of[node] == NONE)
            continue;
        next[node] = first_of_slice[graph->slice_of[node]];
        first_of_slice[graph->slice_of[node]] = node;
    }
    begin_set(f);
    for (int slice = 0; slice + 1 < slice_count; slice++) {
        for (int node = first_of_slice[slice]; node != NONE; node = next[node])
            take_in(f, node);
        keep_cut(f);
    }
}

/* The set always takes the node that has the largest share of its bandwidth into the set. */
static void grow_from(finder *f, int seed, pod_frontier *frontier, double *inward)
{
    const pod_cable_graph *graph = f->graph;
    memset(inward, 0, graph->node_count * sizeof *inward);
    begin_set(f);
    pod_frontier_offer(frontier, seed, 0);
    while (frontier->count > 0) {
        int node = pod_frontier_take(frontier).node;
        take_in(f, node);
        keep_cut(f);
        for (int i = graph->first_at[node]; i < graph->first_at[node + 1]; i++) {
            const pod_graph_cable *cable = &graph->cables.items[graph->at_node[i]];
            int next = pod_far_end(cable, node);
            inward[next] += cable->bytes_per_ps;
            if (f->set_of[next] != f->set)
                pod_frontier_offer(frontier, next,
                                   -inward[next] / f->cuts.around[next].bytes_per_ps);
        }
    }
}

static void grow_from_seeds(finder *f)
{
    int node_count = f->graph->node_count;
    int64_t seeds = pod_min(pod_min(MOST_SEEDS, node_count),
                            MOST_GROWN_CABLES / pod_max(f->graph->cables.count, 1));
    pod_frontier frontier = pod_frontier_make(f->scratch, node_count);
    double *inward = POD_NEW(f->scratch, double, node_count);
    for (int i = 0; i < seeds; i++)
        grow_from(f, (int)((int64_t)i * node_count / seeds), &frontier, inward);
}

/* A depth-first tree from node 0. Each subtree is a run of `order`. */
typedef struct search_tree {
    int *order, count;
    int *place, *parent; /* by node; a place counts from 1, and is 0 for a node out of reach */
} search_tree;

static search_tree search_depth_first(pod_arena *arena, const pod_cable_graph *graph)
{
    int nodes = graph->node_count;
    search_tree tree = {POD_NEW(arena, int, nodes), 1, POD_NEW(arena, int, nodes),
                        POD_NEW(arena, int, nodes)};
    int *next_at = pod_arena_copy(arena, graph->first_at, nodes, sizeof(int));
    tree.place[0] = 1;
    tree.parent[0] = NONE;
    for (int node = 0; node != NONE;) {
        if (next_at[node] == graph->first_at[node + 1]) {
            node = tree.parent[node];
            continue;
        }
        int far = pod_far_end(&graph->cables.items[graph->at_node[next_at[node]++]], node);
        if (tree.place[far] > 0)
            continue;
        tree.order[tree.count++] = far;
        tree.place[far] = tree.count;
        tree.parent[far] = node;
        node = far;
    }
    return tree;
}

/* Growing a set misses the trunk of a large tree. In a depth-first tree every cable joins a node to
 * its ancestor, so one pass gives the cut around every subtree. This keeps the sparsest. */
static void cut_off_subtree(finder *f, int chip_count)
{
    const pod_cable_graph *graph = f->graph;
    search_tree tree = search_depth_first(f->scratch, graph);
    struct subtree {
        int node_count, chip_count;
        double bytes_per_ps;
    } *subtrees = POD_NEW(f->scratch, struct subtree, graph->node_count);
    for (int i = 0; i < graph->cables.count; i++) {
        const pod_graph_cable *cable = &graph->cables.items[i];
        bool is_first_above = tree.place[cable->ends[0]] < tree.place[cable->ends[1]];
        subtrees[cable->ends[is_first_above]].bytes_per_ps += cable->bytes_per_ps;
        subtrees[cable->ends[!is_first_above]].bytes_per_ps -= cable->bytes_per_ps;
    }
    int best = NONE;
    double most_pairs_per_rate = 0;
    for (int i = tree.count - 1; i > 0; i--) {
        struct subtree *own = &subtrees[tree.order[i]], *up = &subtrees[tree.parent[tree.order[i]]];
        up->node_count += ++own->node_count;
        up->chip_count += own->chip_count += tree.order[i] < chip_count;
        up->bytes_per_ps += own->bytes_per_ps;
        double pairs = (double)own->chip_count * (chip_count - own->chip_count);
        if (pairs > most_pairs_per_rate * own->bytes_per_ps) {
            most_pairs_per_rate = pairs / own->bytes_per_ps;
            best = i;
        }
    }
    begin_set(f);
    for (int i = 0; best != NONE && i < subtrees[tree.order[best]].node_count; i++)
        take_in(f, tree.order[best + i]);
    keep_cut(f);
}

/* All the cables between two sets, each of which goes by the name of its first node. */
typedef struct bundle {
    int sets[2];
    int cable_count;
    double bytes_per_ps;
} bundle;

typedef struct merging {
    bundle *bundles;
    int bundle_count;
    pod_cut *cuts;    /* by set */
    int *next, *last; /* the nodes of each set, as a list */
    int *bundle_to;   /* by set: 1 + the bundle that joins it to the one at hand */
} merging;

/* Renames `gone` as `kept`, and joins the bundles that then run side by side. Gives the one inside.
 */
static bundle join_bundles(merging *m, int kept, int gone)
{
    bundle inside = {0};
    int count = 0;
    for (int i = 0; i < m->bundle_count; i++) {
        bundle own = m->bundles[i], *same = NULL;
        for (int end = 0; end < 2; end++)
            own.sets[end] = own.sets[end] == gone ? kept : own.sets[end];
        int other = own.sets[0] + own.sets[1] - kept;
        if (own.sets[0] == kept || own.sets[1] == kept) {
            int *known = &m->bundle_to[other];
            same = other == kept ? &inside : *known ? &m->bundles[*known - 1] : NULL;
            *known = same ? *known : count + 1;
        }
        if (same) {
            same->cable_count += own.cable_count;
            same->bytes_per_ps += own.bytes_per_ps;
        } else {
            m->bundles[count++] = own;
        }
    }
    m->bundle_count = count;
    return inside;
}

/* Until the order is known, a merger names its two sets. */
static void merge_strongest(finder *f, merging *m)
{
    const bundle *strongest = m->bundles;
    for (const bundle *own = m->bundles; own < m->bundles + m->bundle_count; own++)
        strongest = own->bytes_per_ps > strongest->bytes_per_ps ? own : strongest;
    int kept = strongest->sets[0], gone = strongest->sets[1];
    memset(m->bundle_to, 0, f->graph->node_count * sizeof *m->bundle_to);
    bundle inside = join_bundles(m, kept, gone);
    pod_cut *cut = &m->cuts[kept];
    cut->node_count += m->cuts[gone].node_count;
    cut->cable_count += m->cuts[gone].cable_count - 2 * inside.cable_count;
    cut->bytes_per_ps += m->cuts[gone].bytes_per_ps - 2 * inside.bytes_per_ps;
    m->cuts[gone].node_count = 0;
    m->next[m->last[kept]] = gone;
    m->last[kept] = m->last[gone];
    POD_PUSH(f->arena, &f->cuts.mergers, (pod_merger){*cut, kept, gone});
}

static void order_mergers(finder *f, const merging *m)
{
    int node_count = f->graph->node_count, count = 0;
    int *order = POD_NEW(f->arena, int, node_count), *place = POD_NEW(f->scratch, int, node_count);
    for (int set = 0; set < node_count; set++)
        for (int node = set; m->cuts[set].node_count > 0 && node != NONE; node = m->next[node])
            order[place[node] = count++] = node;
    f->cuts.merged_order = order;
    for (int i = 0; i < f->cuts.mergers.count; i++) {
        pod_merger *merger = &f->cuts.mergers.items[i];
        merger->first = place[merger->first];
        merger->second = place[merger->second];
        merger->joined.nodes = order + merger->first;
    }
}

static void merge_all(finder *f)
{
    const pod_cable_graph *graph = f->graph;
    int node_count = graph->node_count;
    merging m = {.bundles = POD_NEW(f->scratch, bundle, graph->cables.count),
                 .bundle_count = graph->cables.count,
                 .cuts = pod_arena_copy(f->scratch, f->cuts.around, node_count, sizeof(pod_cut)),
                 .next = POD_NEW(f->scratch, int, node_count),
                 .last = POD_NEW(f->scratch, int, node_count),
                 .bundle_to = POD_NEW(f->scratch, int, node_count)};
    for (int i = 0; i < graph->cables.count; i++) {
        const pod_graph_cable *cable = &graph->cables.items[i];
        m.bundles[i] = (bundle){{cable->ends[0], cable->ends[1]}, 1, cable->bytes_per_ps};
    }
    for (int node = 0; node < node_count; node++) {
        m.next[node] = NONE;
        m.last[node] = node;
    }
    while (m.bundle_count > 0)
        merge_strongest(f, &m);
    order_mergers(f, &m);
}

pod_cuts pod_find_cuts(pod_arena *arena, const pod_network *network, const pod_cable_graph *graph,
                       bool searches)
{
    finder f = {.arena = arena, .scratch = pod_arena_child(arena), .graph = graph};
    f.set_of = POD_NEW(f.scratch, int, graph->node_count);
    cut_out_each_node(&f);
    for (int axis = 0; axis < POD_AXES; axis++)
        sweep_torus(&f, &network->torus, axis);
    sweep_slices(&f, network->torus.spec.count);
    if (searches) {
        grow_from_seeds(&f);
        cut_off_subtree(&f, network->chip_count);
    }
    if (searches && (int64_t)graph->node_count * graph->cables.count <= MOST_MERGED_CABLES)
        merge_all(&f);
    pod_arena_destroy(f.scratch);
    return f.cuts;
}
