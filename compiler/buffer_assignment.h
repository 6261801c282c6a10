/* Buffer assignment: the most memory that one device holds at once, and the arrays that fill it
 * then. */
#ifndef POD_COMPILER_BUFFER_ASSIGNMENT_H
#define POD_COMPILER_BUFFER_ASSIGNMENT_H

#include "program/fusion.h"
#include "topologies/hardware.h"

typedef enum pod_buffer_place {
    POD_IN_HBM,    /* tiled; arguments stay unless they are donated */
    POD_OFFLOADED, /* dense; only the arrays that the program keeps in the host's memory */
    POD_ON_HOST    /* dense, as the executor holds them */
} pod_buffer_place;

typedef struct pod_held_array {
    const pod_value *value;
    const pod_value *origin; /* which gives its label: for a loop's state, what it started as */
    int64_t bytes;
} pod_held_array;

typedef struct pod_buffer_assignment {
    int64_t peak_bytes;
    POD_LIST(pod_held_array) arrays; /* at the peak, largest first */
    const int64_t *held_bytes;       /* by fusion id, while it runs */
} pod_buffer_assignment;

/* The fusions have their liveness, and run in the order in which they stand. */
pod_buffer_assignment pod_assign_buffers(pod_arena *arena, const pod_chip_spec *chip,
                                         const pod_graph *graph, const pod_fusions *fusions,
                                         pod_buffer_place kind);

/* "A bf16[256,1024]", "A after all-gather bf16[256,4096]", "tanh at model.py:7 f32[8,8]" */
char *pod_array_label(pod_arena *arena, const pod_value *value);

#endif
