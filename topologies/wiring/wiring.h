/* A network that is not a torus, as a list of cables between its ends and its switches.
 *
 * The ends are a slice's chips or, between slices, the slices. Nodes count the ends first, and then
 * the switches. */
#ifndef POD_TOPOLOGIES_WIRING_WIRING_H
#define POD_TOPOLOGIES_WIRING_WIRING_H

#include "base/text.h"
#include "topologies/hardware.h"

#include <stdint.h>

/* A routing table has an entry for each end and each node. */
enum { POD_MOST_GRAPH_ENDS = 10240, POD_MOST_SWITCHES = 4096, POD_MOST_CABLES = 1 << 17 };
enum { POD_MOST_LINK_FILE_BYTES = 16 << 20 };

/* It has this rate each way. */
typedef struct pod_cable {
    int from, to;
    double gbytes_per_s, latency_us;
    int axis; /* the level of the layout that it serves */
} pod_cable;

/* An order of the ends in which neighbours are near, cut into a box of levels. The first level is
 * the outermost, such as a fat tree's leaves, and the last counts the ends within a block. */
typedef struct pod_locality {
    int shape[POD_AXES];
    const char *nouns[POD_AXES]; /* what each level counts, such as "boards" */
    bool is_mesh;                /* the cables follow the pod's own axes, which are the levels */
    const int *end_at, *place_of;
} pod_locality;

/* Turning that order by so many places leaves the graph as it is, and `steps` such turns make a
 * circle. The arcs (pod_adjacency) are listed in runs of `steps`, each the image of the one before.
 */
typedef struct pod_rotation {
    int steps; /* 1 if the graph has no such symmetry */
    int places;
    const int *arc_at, *place_of_arc;
} pod_rotation;

typedef struct pod_wiring {
    const char *description; /* "a fat tree of 8 leaves ..." */
    int end_count;
    pod_strings switches;
    POD_LIST(pod_cable) cables;
    pod_locality locality;
    pod_rotation rotation;
} pod_wiring;

static inline int pod_wiring_node_count(const pod_wiring *wiring)
{
    return wiring->end_count + wiring->switches.count;
}

/* The end that stands so many places further on, from 0 to a whole circle. */
static inline int pod_turned_end(const pod_wiring *wiring, int end, int places)
{
    int place = wiring->locality.place_of[end] + places;
    return wiring->locality.end_at[place < wiring->end_count ? place : place - wiring->end_count];
}

static inline int pod_turned_arc(const pod_rotation *rotation, int arc, int steps)
{
    int place = rotation->place_of_arc[arc];
    bool wraps = place % rotation->steps + steps >= rotation->steps;
    return rotation->arc_at[place + steps - (wraps ? rotation->steps : 0)];
}

/* Whether the slices are graphs whose levels are not the axes of the pod's shape. */
static inline bool pod_has_levels(const pod_hardware *hardware)
{
    return hardware->ici.network.wiring && !hardware->ici.network.wiring->locality.is_mesh;
}

/* As a link file has it: "7" or "switch:leaf0". */
char *pod_wiring_node_name(pod_arena *arena, const pod_wiring *wiring, int node);

/* The cables of node n are arcs[first[n]] up to first[n + 1]. Arc 2c runs along cable c from its
 * `from` to its `to`, and arc 2c + 1 runs back. */
typedef struct pod_arc {
    int id, target;
} pod_arc;
typedef struct pod_adjacency {
    int node_count;
    int *first;
    pod_arc *arcs;
} pod_adjacency;

/* `is_left_out` is by cable, and may be NULL. */
pod_adjacency pod_adjacency_of(pod_arena *arena, const pod_wiring *wiring, const bool *is_left_out);

enum { POD_UNREACHED = UINT16_MAX };
/* Sets each node's hops from `source`, or POD_UNREACHED. `queue` is scratch, and has room for all.
 */
void pod_count_hops(const pod_adjacency *adjacency, int source, uint16_t *hops, int *queue);

/* Whether the name is a link file's, and not a generator's. */
bool pod_names_link_file(const char *name);

/* Sets the `wiring` of both of the hardware's networks, from their names and their files' text. */
pod_status pod_hardware_wire(pod_arena *arena, pod_hardware *hardware, pod_strings *notes,
                             pod_error *err);

#endif
