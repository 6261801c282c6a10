/* Works out a sharding for the values that the user left open, forwards and backwards. */
#ifndef POD_SHARDING_PROPAGATE_H
#define POD_SHARDING_PROPAGATE_H

#include "program/graph.h"

/* Sets `spec` on the arrays of a graph without calls, but for those of generated.h, which loops
 * also stop carrying. A closed dimension never changes, and an open one only gains axes.
 *
 * Where a reshape needs it, an axis of the mesh is split in place as subaxes.h does. Place the mesh
 * first, so that it is placed by the user's own axes. */
void pod_propagate(pod_arena *arena, pod_graph *graph);

#endif
