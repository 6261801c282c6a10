/* A time that no schedule of a collective can beat on a network, and the reason. It takes the links
 * at their rates and latencies, and leaves out the overheads. It holds for any schedule in which
 * members copy and add, and all other nodes only forward. */
#ifndef POD_COLLECTIVES_BOUNDS_BOUND_H
#define POD_COLLECTIVES_BOUNDS_BOUND_H

#include "ici/network.h"
#include "program/collective.h"

typedef enum pod_bound_kind {
    POD_BOUND_NONE,      /* nothing has to cross a link */
    POD_BOUND_CUT,       /* bytes must cross the links around a set of chips */
    POD_BOUND_PARTITION, /* an all-reduce must bring bytes into the parts of the pod */
    POD_BOUND_DISTANCE,  /* an all-to-all's blocks must cross so many links each */
    POD_BOUND_LATENCY,   /* between two chips */
    POD_BOUND_CORE,      /* bytes must cross from one device of a chip to the other */
    POD_BOUND_KINDS
} pod_bound_kind;
extern const char *const pod_bound_names[POD_BOUND_KINDS];

typedef struct pod_bound {
    int64_t time_ps;
    pod_bound_kind kind;
    /* But for a latency: so many bytes must cross so many links, which have this rate together. */
    double bytes, bytes_per_s;
    int link_count, part_count;
    POD_LIST(int) chips; /* in order: the smaller side of a cut, or the two ends of a latency */
} pod_bound;

/* Whether the pod is wired as the written algorithms, and a torus's own cuts, take it to be. */
static inline bool pod_is_healthy_torus(const pod_network *network)
{
    return !pod_is_graph(network) && !network->dcn && !network->has_faults;
}

/* Keeps what it has learnt of the network, for one thread. */
typedef struct pod_bounder pod_bounder;

/* If `searches`, it looks for cuts beyond a torus's own, as a graph or a damaged torus needs. */
pod_bounder *pod_bounder_create(pod_arena *arena, const pod_network *network, bool searches);

/* The collective's groups hold device ids. The bound goes with the bounder's arena. */
pod_bound pod_lower_bound(pod_bounder *bounder, const pod_collective *collective);

#endif
