/* The networks that have a name. */
#ifndef POD_TOPOLOGIES_WIRING_GENERATORS_H
#define POD_TOPOLOGIES_WIRING_GENERATORS_H

#include "topologies/wiring/parts.h"

/* The generators' names, and last that of the network that needs no wiring. */
pod_strings pod_network_names(pod_arena *arena, const char *default_name);

#endif
