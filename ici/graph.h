/* The ICI of any pod as a directed graph, whatever generated it.
 *
 * The nodes are the pod's chips, by their own numbers, and then its switches. Links keep the ids
 * that they have in the network, which holds their rates. No link joins two slices. */
#ifndef POD_ICI_GRAPH_H
#define POD_ICI_GRAPH_H

#include "ici/network.h"

enum { POD_NO_NODE = -1 };

typedef struct pod_ici_graph {
    int node_count;
    /* By link. The ends are POD_NO_NODE where the id is not that of a working ICI link. */
    int *source, *target;
    int *reverse; /* the other direction of the same cable */
    /* The working links that leave node n are out_links[first_out[n]] up to first_out[n + 1]. */
    int *first_out, *out_links;
} pod_ici_graph;

pod_ici_graph pod_ici_graph_of(pod_arena *arena, const pod_network *network);

#endif
