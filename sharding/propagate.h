/* Works out a sharding for the values that the user left open. */
#ifndef POD_SHARDING_PROPAGATE_H
#define POD_SHARDING_PROPAGATE_H

#include "program/graph.h"

/* Sets `spec` on the values of a graph without calls. A closed dimension never changes. */
void pod_propagate(pod_arena *arena, pod_graph *graph);

#endif
