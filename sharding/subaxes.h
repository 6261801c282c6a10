/* Splitting a mesh axis in two, so that its parts can shard different dimensions. */
#ifndef POD_SHARDING_SUBAXES_H
#define POD_SHARDING_SUBAXES_H

#include "program/graph.h"

/* Replaces `axis` by a major part of that size and a minor one, in the mesh and wherever the graph
 * names it. Positions, and so a placement, stay as they are. The mesh must have room for it. */
void pod_split_axis(pod_arena *arena, pod_graph *graph, int axis, int major_size);

#endif
