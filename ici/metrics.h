/* Figures of merit of one slice, faults included: distances.c and bisection.c. */
#ifndef POD_ICI_METRICS_H
#define POD_ICI_METRICS_H

#include "ici/network.h"

typedef struct pod_distances {
    int diameter_hops;
    bool is_sampled;  /* from only some chips of a very large slice with dead links */
    double mean_hops; /* between two different chips */
} pod_distances;

/* On a multislice with faults, of the slice whose diameter is largest. */
pod_distances pod_slice_distances(pod_arena *arena, const pod_network *network);

/* The narrowest flat cut that halves the slice, or nearly so across an odd axis. */
typedef struct pod_bisection {
    pod_axis axis;
    int links;
    double bytes_per_s; /* one way, before the fitted link efficiency */
} pod_bisection;
pod_bisection pod_slice_bisection(pod_arena *arena, const pod_network *network);

/* graph_metrics.c has the two for a graph. Its cuts halve one of its levels, so a narrower one may
 * exist. */
pod_distances pod_graph_distances(const pod_network *network);
pod_bisection pod_graph_bisection(pod_arena *arena, const pod_network *network);

#endif
