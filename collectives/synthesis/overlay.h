/* The ways by which the members of a group may pass data to each other. Switches, and chips outside
 * the group, can only forward it, so an arc is a whole path from one member to another.
 *
 * Every link between two members is an arc. Of the paths through other nodes there are too many, so
 * the overlay takes a few for each member, which between them cross all the links near the group.
 * Members are named by their cells: their places in the collective's list of members. */
#ifndef POD_COLLECTIVES_SYNTHESIS_OVERLAY_H
#define POD_COLLECTIVES_SYNTHESIS_OVERLAY_H

#include "ici/network.h"
#include "program/collective.h"

/* A link, and the share of an arc's data that crosses it. */
typedef struct pod_crossing {
    int link;
    float share;
} pod_crossing;

typedef struct pod_overlay_arc {
    int from_cell, to_cell;
    int first_crossing, crossing_count;
    bool is_routed; /* by the router, as between slices; otherwise the crossings are its path */
    int64_t latency_ps, tail_ps; /* as in a pod_path */
} pod_overlay_arc;

/* Arc a ^ 1 runs the other way from arc a. Each group is connected. */
typedef struct pod_overlay {
    POD_LIST(pod_overlay_arc) arcs;
    POD_LIST(pod_crossing) crossings;
    /* The arcs that leave cell c are out_arcs[first_out[c]] up to first_out[c + 1]. */
    int *first_out, *out_arcs;
} pod_overlay;

pod_overlay pod_overlay_of(pod_arena *arena, const pod_network *network, const pod_groups *groups);

#endif
