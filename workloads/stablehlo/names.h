/* A hash table from names to pointers, empty when zeroed. */
#ifndef POD_WORKLOADS_STABLEHLO_NAMES_H
#define POD_WORKLOADS_STABLEHLO_NAMES_H

#include "base/arena.h"

typedef struct pod_names {
    struct pod_name **slots;
    size_t count, capacity;
} pod_names;

/* Where the meaning of `name` is kept, which stays put. It holds NULL for a new name. */
void **pod_meaning(pod_arena *arena, pod_names *names, const char *name);

#endif
