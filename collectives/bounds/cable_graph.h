/* The network as a graph without directions, on which bounds are found. A cable counts with the
 * faster of its two ways, so that a bound on this graph holds on the network. */
#ifndef POD_COLLECTIVES_BOUNDS_CABLE_GRAPH_H
#define POD_COLLECTIVES_BOUNDS_CABLE_GRAPH_H

#include "ici/network.h"

typedef struct pod_graph_cable {
    int ends[2];
    double bytes_per_ps, latency_ps;
} pod_graph_cable;

/* The first nodes are the chips. */
typedef struct pod_cable_graph {
    int node_count;
    POD_LIST(pod_graph_cable) cables;
    /* The cables at node n are at_node[first_at[n]] up to first_at[n + 1]. */
    int *first_at, *at_node;
    int *slice_of; /* by node; -1 for one that belongs to no slice */
} pod_cable_graph;

/* Traffic that stays within slices never takes PCIe, so that is left out unless `joins_slices`. */
pod_cable_graph pod_cable_graph_of(pod_arena *arena, const pod_network *network, bool joins_slices);

static inline int pod_far_end(const pod_graph_cable *cable, int node)
{
    return cable->ends[0] + cable->ends[1] - node;
}

/* Sets the distance of each node from `source`, by a length for each cable. One that is out of
 * reach gets INFINITY. */
void pod_find_distances(pod_arena *arena, const pod_cable_graph *graph, const double *lengths,
                        int source, double *distances);

#endif
