/* Under adaptive routing each collective takes its own fastest routes. Those may cross more axes or
 * more chips, and so hold up the rest of the program. This tries the whole program on each narrower
 * choice of routes as well. */
#ifndef POD_STUDIES_BEST_ROUTING_H
#define POD_STUDIES_BEST_ROUTING_H

#include "simulator/profile.h"

/* Replaces *profile if a narrower choice is faster. The new one goes with `arena`. */
pod_status pod_find_best_routing(pod_arena *arena, pod_profile **profile, pod_error *err);

#endif
