/* Sets of nodes that may have a narrow cut around them. There are too many sets to try them all, so
 * these are found by rules of thumb. Any set gives a true bound. */
#ifndef POD_COLLECTIVES_BOUNDS_CUTS_H
#define POD_COLLECTIVES_BOUNDS_CUTS_H

#include "collectives/bounds/cable_graph.h"

typedef struct pod_cut {
    const int *nodes; /* on one side */
    int node_count;
    int cable_count;
    double bytes_per_ps; /* of those cables together, each way */
} pod_cut;

/* Two sets that become one. The second one's nodes follow the first one's. */
typedef struct pod_merger {
    pod_cut joined;
    int first, second; /* where the two start within `merged_order` */
} pod_merger;

typedef struct pod_cuts {
    pod_cut *around; /* by node: that node alone */
    /* One that has the same `nodes` as the one before it has more of them. */
    POD_LIST(pod_cut) grown;
    /* From each node alone to the whole graph, the most strongly joined sets first. */
    POD_LIST(pod_merger) mergers;
    const int *merged_order;
} pod_cuts;

/* On a torus the sets are single chips, rows, planes, slabs and slices. If `searches`, there are
 * also sets that are grown from many seeds, one subtree, and the mergers, as far as a few
 * milliseconds allow. */
pod_cuts pod_find_cuts(pod_arena *arena, const pod_network *network, const pod_cable_graph *graph,
                       bool searches);

#endif
