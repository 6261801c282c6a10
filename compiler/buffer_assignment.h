/* Buffer assignment: the memory that one device needs, and the arrays that fill it when the most
 * are live. */
#ifndef POD_COMPILER_BUFFER_ASSIGNMENT_H
#define POD_COMPILER_BUFFER_ASSIGNMENT_H

#include "compiler/heap.h"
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

enum { POD_TO_THE_END = -1 };

/* Fusions are numbered from 1 as they begin, and those of a loop count once. */
typedef struct pod_buffer_use {
    const pod_value *value; /* the first array in the buffer */
    int first, last;        /* the fusions during which it is live */
    bool is_slot;           /* it holds a loop's state */
} pod_buffer_use;

typedef struct pod_buffer_assignment {
    int64_t peak_bytes;              /* in HBM, this has the gaps between the buffers too */
    POD_LIST(pod_held_array) arrays; /* at the peak, largest first */
    const int64_t *held_bytes;       /* by fusion id, while it runs */
    pod_heap heap;
    const pod_buffer_use *uses; /* of each buffer of the heap */
} pod_buffer_assignment;

/* The fusions have their liveness, and run in the order in which they stand. */
pod_buffer_assignment pod_assign_buffers(pod_arena *arena, const pod_chip_spec *chip,
                                         const pod_graph *graph, const pod_fusions *fusions,
                                         pod_buffer_place kind);

/* Whether the result can take the room of an operand of its size. */
bool pod_can_overwrite_operand(const pod_fusion *fusion);

/* Prints a line for each buffer in HBM, in the order of their offsets. */
char *pod_buffers_format(pod_arena *arena, const pod_buffer_assignment *assignment);

/* "A bf16[256,1024]", "A after all-gather bf16[256,4096]", "tanh at model.py:7 f32[8,8]" */
char *pod_array_label(pod_arena *arena, const pod_value *value);

#endif
