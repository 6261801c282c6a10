/* The most memory that one device holds at once, and the arrays that fill it then. */
#ifndef POD_RUNTIME_MEMORY_PLAN_H
#define POD_RUNTIME_MEMORY_PLAN_H

#include "program/tasks.h"

typedef enum pod_memory_kind {
    POD_IN_HBM, /* tiled; arguments stay unless they are donated */
    POD_ON_HOST /* dense, as the executor holds them */
} pod_memory_kind;

typedef struct pod_held_array {
    const pod_value *value;
    int64_t bytes;
} pod_held_array;

typedef struct pod_memory_plan {
    int64_t peak_bytes;
    POD_LIST(pod_held_array) arrays; /* at the peak, largest first */
} pod_memory_plan;

/* The tasks' deaths must be marked. */
pod_memory_plan pod_plan_memory(pod_arena *arena, const pod_graph *program, const pod_tasks *tasks,
                                pod_memory_kind kind);

/* "A bf16[256,1024]", "A after all-gather bf16[256,4096]", "tanh at model.py:7 f32[8,8]" */
char *pod_array_label(pod_arena *arena, const pod_value *value);

#endif
