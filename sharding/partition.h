/* From a program on whole arrays to the one program that every device runs on its shards. */
#ifndef POD_SHARDING_PARTITION_H
#define POD_SHARDING_PARTITION_H

#include "program/graph.h"

/* The arguments and results of the device program are shards: each has `whole` and `spec` set.
 * Adds to `warnings` what the user may want to change. */
pod_graph *pod_partition(pod_arena *arena, const pod_graph *graph, pod_strings *warnings);

#endif
