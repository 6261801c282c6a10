/* An order and levels for a graph that comes with none.
 *
 * A graph that has most of the links of the pod's own mesh keeps the pod's axes. In any other the
 * ends keep the order of their numbers, unless a walk from each to its nearest is much shorter.
 * The blocks of the graph's rotation then make a level, and so do runs that share a switch. */
#include "topologies/wiring/parts.h"

#include "base/divisors.h"
#include "base/units.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SHARE_OF_MESH 0.75
/* The user's numbers may follow a plan that a walk cannot see, so a walk must save this share of
 * their hops. In a large graph without switches, numbers that follow no plan lose far more. */
#define WALK_MUST_SAVE 0.25
#define WALK_MUST_SAVE_WITHOUT_SWITCHES 0.5

enum { NO_NODE = -1, SMALL_GRAPH_ENDS = 64 };

static void set_order(pod_arena *arena, pod_wiring *wiring, const int *end_at)
{
    int *place_of = POD_NEW(arena, int, wiring->end_count);
    for (int place = 0; place < wiring->end_count; place++)
        place_of[end_at[place]] = place;
    wiring->locality.end_at = end_at;
    wiring->locality.place_of = place_of;
}

void pod_keep_numbered_order(pod_arena *arena, pod_wiring *wiring)
{
    int *end_at = POD_NEW(arena, int, wiring->end_count);
    for (int end = 0; end < wiring->end_count; end++)
        end_at[end] = end;
    set_order(arena, wiring, end_at);
}

static bool are_joined(const pod_adjacency *graph, int from, int to)
{
    for (int a = graph->first[from]; a < graph->first[from + 1]; a++)
        if (graph->arcs[a].target == to)
            return true;
    return false;
}

static bool follows_mesh(const pod_adjacency *graph, const pod_ends *ends)
{
    int wanted = 0, found = 0;
    for (int axis = POD_AXES - 1, stride = 1; axis >= 0; stride *= ends->shape[axis--]) {
        for (int end = 0; end < ends->count; end++) {
            if (end / stride % ends->shape[axis] + 1 == ends->shape[axis])
                continue;
            wanted++;
            found += are_joined(graph, end, end + stride);
        }
    }
    return found >= LEAST_SHARE_OF_MESH * wanted;
}

typedef struct walker {
    const pod_adjacency *graph;
    int end_count;
    bool *is_taken;
    int *queue, *hops, *searched_from; /* by node */
} walker;

static int open_neighbours(const walker *w, int node)
{
    int count = 0;
    for (int a = w->graph->first[node]; a < w->graph->first[node + 1]; a++)
        count += w->graph->arcs[a].target < w->end_count && !w->is_taken[w->graph->arcs[a].target];
    return count;
}

/* The nearest end that is not taken. Of several it takes the one with the fewest ways on, as
 * Warnsdorff's rule does, so that few are left stranded. With a `goal`, it searches for that. */
static int find_nearest(walker *w, int from, int goal, int search)
{
    int best = NO_NODE, fewest = INT_MAX;
    w->queue[0] = from;
    w->hops[from] = 0;
    w->searched_from[from] = search;
    for (int head = 0, queued = 1; head < queued; head++) {
        int at = w->queue[head];
        if (best != NO_NODE && w->hops[at] == w->hops[best])
            break;
        for (int a = w->graph->first[at]; a < w->graph->first[at + 1]; a++) {
            int next = w->graph->arcs[a].target;
            if (w->searched_from[next] == search)
                continue;
            w->searched_from[next] = search;
            w->hops[next] = w->hops[at] + 1;
            w->queue[queued++] = next;
            if (next == goal)
                return next;
            if (goal != NO_NODE || next >= w->end_count || w->is_taken[next])
                continue;
            int ways = open_neighbours(w, next);
            if (ways < fewest || (ways == fewest && next < best)) {
                best = next;
                fewest = ways;
            }
        }
    }
    return best;
}

static void choose_order(pod_arena *arena, pod_arena *scratch, const pod_adjacency *graph,
                         pod_wiring *wiring)
{
    int count = wiring->end_count, nodes = graph->node_count, search = 0;
    walker w = {graph,
                count,
                POD_NEW(scratch, bool, count),
                POD_NEW(scratch, int, nodes),
                POD_NEW(scratch, int, nodes),
                POD_NEW(scratch, int, nodes)};
    int *end_at = POD_NEW(arena, int, count);
    double walked_hops = 0, numbered_hops = 0;
    for (int place = 1; place < count; place++) {
        pod_checkpoint(scratch);
        w.is_taken[end_at[place - 1]] = true;
        end_at[place] = find_nearest(&w, end_at[place - 1], NO_NODE, ++search);
        walked_hops += w.hops[end_at[place]];
        numbered_hops += w.hops[find_nearest(&w, place - 1, place, ++search)];
    }
    double must_save = nodes == count && count > SMALL_GRAPH_ENDS ? WALK_MUST_SAVE_WITHOUT_SWITCHES
                                                                  : WALK_MUST_SAVE;
    if (walked_hops <= (1 - must_save) * numbered_hops)
        set_order(arena, wiring, end_at);
}

/* The first switch that the end is joined to, or NO_NODE. */
static int switch_of(const pod_adjacency *graph, int end_count, int end)
{
    int first = INT_MAX;
    for (int a = graph->first[end]; a < graph->first[end + 1]; a++)
        if (graph->arcs[a].target >= end_count)
            first = (int)pod_min(first, graph->arcs[a].target);
    return first == INT_MAX ? NO_NODE : first;
}

/* The longest runs into which the order can be cut so that each stays on one switch. */
static int run_on_one_switch(const pod_adjacency *graph, const pod_wiring *wiring)
{
    const int *end_at = wiring->locality.end_at;
    int64_t run = wiring->end_count;
    for (int place = 1; place < wiring->end_count; place++) {
        int own = switch_of(graph, wiring->end_count, end_at[place]);
        if (own == NO_NODE || own != switch_of(graph, wiring->end_count, end_at[place - 1]))
            run = pod_gcd(run, place);
    }
    return (int)run;
}

/* Even blocks that are no more than stretches of the order spare a large collective most of its
 * messages. */
static void cut_into_levels(const pod_adjacency *graph, pod_wiring *wiring)
{
    pod_locality *locality = &wiring->locality;
    int count = wiring->end_count, run = run_on_one_switch(graph, wiring), level = 0;
    int block = wiring->rotation.places;
    if (run == 1 && (block == 1 || block == count) && count > SMALL_GRAPH_ENDS)
        block = pod_middle_divisor(count);
    if (block > run && block < count && block % run == 0) {
        locality->shape[level] = count / block;
        locality->nouns[level++] = "blocks";
        count = block;
    }
    if (run > 1 && run < count) {
        locality->shape[level] = count / run;
        locality->nouns[level++] = "switches";
        count = run;
    }
    locality->shape[level] = count;
}

/* A cable between ends serves the outermost level in which they differ. One from an end to a switch
 * serves the innermost, and one between switches the outermost. */
static int axis_of(const pod_wiring *wiring, const pod_cable *cable)
{
    const pod_locality *locality = &wiring->locality;
    if (pod_min(cable->from, cable->to) >= wiring->end_count)
        return 0;
    if (pod_max(cable->from, cable->to) >= wiring->end_count)
        return locality->shape[2] > 1 ? 2 : locality->shape[1] > 1;
    int axis = 0, block = wiring->end_count / locality->shape[0];
    while (locality->place_of[cable->from] / block == locality->place_of[cable->to] / block)
        block /= locality->shape[++axis];
    return axis;
}

void pod_find_locality(pod_arena *arena, const pod_ends *ends, pod_wiring *wiring)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_adjacency graph = pod_adjacency_of(scratch, wiring, NULL);
    pod_locality *locality = &wiring->locality;
    *locality = (pod_locality){.shape = {ends->count, 1, 1},
                               .nouns = {ends->plural, ends->plural, ends->plural},
                               .is_mesh = follows_mesh(&graph, ends)};
    pod_keep_numbered_order(arena, wiring);
    if (!locality->is_mesh)
        choose_order(arena, scratch, &graph, wiring);
    pod_find_rotation(arena, wiring);
    if (locality->is_mesh)
        memcpy(locality->shape, ends->shape, sizeof locality->shape);
    else
        cut_into_levels(&graph, wiring);
    for (int c = 0; c < wiring->cables.count; c++)
        wiring->cables.items[c].axis = axis_of(wiring, &wiring->cables.items[c]);
    pod_arena_destroy(scratch);
}
