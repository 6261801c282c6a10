#include "ici/shortest_paths.h"

#include <math.h>

pod_path_finder pod_path_finder_make(pod_arena *arena, const pod_ici_graph *graph)
{
    int nodes = graph->node_count;
    return (pod_path_finder){graph, POD_NEW(arena, int, nodes), POD_NEW(arena, double, nodes),
                             pod_frontier_make(arena, nodes)};
}

void pod_find_paths(pod_path_finder *f, int source, const double *weights)
{
    const pod_ici_graph *graph = f->graph;
    for (int node = 0; node < graph->node_count; node++)
        f->distances[node] = INFINITY;
    f->distances[source] = 0;
    pod_frontier_offer(&f->frontier, source, 0);
    while (f->frontier.count > 0) {
        int node = pod_frontier_take(&f->frontier).node;
        for (int i = graph->first_out[node]; i < graph->first_out[node + 1]; i++) {
            int link = graph->out_links[i], next = graph->target[link];
            double distance = f->distances[node] + weights[link];
            if (distance >= f->distances[next])
                continue;
            f->distances[next] = distance;
            f->entry[next] = link;
            pod_frontier_offer(&f->frontier, next, distance);
        }
    }
}
