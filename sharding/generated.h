/* Arrays that a few cheap ops generate from scalars and constants: splats, iotas, masks. They have
 * no sharding of their own. Each device builds the shard that a use asks for, so they are never
 * whole or sent, and two uses of one do not pull each other's shardings together. */
#ifndef POD_SHARDING_GENERATED_H
#define POD_SHARDING_GENERATED_H

#include "program/graph.h"

/* By value id. A scalar, or a value with a spec, is never one. */
bool *pod_find_generated(pod_arena *arena, const pod_graph *graph);

#endif
