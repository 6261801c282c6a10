#include "ici/shortest_paths.h"

#include <math.h>

enum { NOT_QUEUED = -1 };

pod_path_finder pod_path_finder_make(pod_arena *arena, const pod_ici_graph *graph)
{
    int nodes = graph->node_count;
    return (pod_path_finder){graph, POD_NEW(arena, int, nodes), POD_NEW(arena, double, nodes),
                             POD_NEW(arena, int, nodes), POD_NEW(arena, int, nodes)};
}

static void put(pod_path_finder *f, int node, int place)
{
    f->heap[place] = node;
    f->places[node] = place;
}

static void sift_up(pod_path_finder *f, int node, int place)
{
    for (; place > 0 && f->distances[f->heap[(place - 1) / 2]] > f->distances[node];
         place = (place - 1) / 2)
        put(f, f->heap[(place - 1) / 2], place);
    put(f, node, place);
}

/* The heap has `count` nodes afterwards. */
static int pop_nearest(pod_path_finder *f, int count)
{
    int nearest = f->heap[0], last = f->heap[count], place = 0;
    for (int child = 1; child < count; place = child, child = 2 * place + 1) {
        child +=
            child + 1 < count && f->distances[f->heap[child + 1]] < f->distances[f->heap[child]];
        if (f->distances[last] <= f->distances[f->heap[child]])
            break;
        put(f, f->heap[child], place);
    }
    put(f, last, place);
    return nearest;
}

void pod_find_paths(pod_path_finder *f, int source, const double *weights)
{
    const pod_ici_graph *graph = f->graph;
    for (int node = 0; node < graph->node_count; node++) {
        f->distances[node] = INFINITY;
        f->places[node] = NOT_QUEUED;
    }
    f->distances[source] = 0;
    put(f, source, 0);
    for (int count = 1; count > 0;) {
        int node = pop_nearest(f, --count);
        for (int i = graph->first_out[node]; i < graph->first_out[node + 1]; i++) {
            int link = graph->out_links[i], next = graph->target[link];
            double distance = f->distances[node] + weights[link];
            if (distance >= f->distances[next])
                continue;
            f->distances[next] = distance;
            f->entry[next] = link;
            sift_up(f, next, f->places[next] == NOT_QUEUED ? count++ : f->places[next]);
        }
    }
}
