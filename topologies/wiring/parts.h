/* The makers of a wiring. */
#ifndef POD_TOPOLOGIES_WIRING_PARTS_H
#define POD_TOPOLOGIES_WIRING_PARTS_H

#include "topologies/wiring/wiring.h"

/* What is to be wired. */
typedef struct pod_ends {
    int count;
    const char *noun, *plural; /* "chip" or "slice" */
    const char *default_name;  /* of the network that they have without a wiring */
    int ports;                 /* of each */
    pod_link_spec port;
    int shape[POD_AXES]; /* in which they are numbered */
} pod_ends;

/* generators.c. network = name (":" key "=" number)* */
pod_status pod_generate_wiring(pod_arena *arena, const char *text, const pod_ends *ends,
                               pod_wiring *out, pod_error *err);

/* link_file.c. `name` is the file's, and serves only for messages. */
pod_status pod_read_link_file(pod_arena *arena, const char *name, const char *text,
                              const pod_ends *ends, pod_wiring *out, pod_strings *notes,
                              pod_error *err);

/* locality.c. Finds an order, its rotation and levels in a connected graph, and gives each cable
 * its level. */
void pod_find_locality(pod_arena *arena, const pod_ends *ends, pod_wiring *wiring);
/* The ends stay in the order of their numbers. */
void pod_keep_numbered_order(pod_arena *arena, pod_wiring *wiring);

/* rotation.c, for a connected graph that has its order. */
void pod_find_rotation(pod_arena *arena, pod_wiring *wiring);

#endif
