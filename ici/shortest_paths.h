/* Dijkstra's algorithm on the ICI, with a weight for each link. */
#ifndef POD_ICI_SHORTEST_PATHS_H
#define POD_ICI_SHORTEST_PATHS_H

#include "base/frontier.h"
#include "ici/graph.h"

typedef struct pod_path_finder {
    const pod_ici_graph *graph;
    int *entry; /* by node: the last link of its path from the source */
    double *distances;
    pod_frontier frontier; /* scratch */
} pod_path_finder;

pod_path_finder pod_path_finder_make(pod_arena *arena, const pod_ici_graph *graph);

/* Sets `entry` for every node that the source can reach. The weights are by link, and positive. */
void pod_find_paths(pod_path_finder *finder, int source, const double *weights);

#endif
