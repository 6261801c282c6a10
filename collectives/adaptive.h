/* Adaptive routing: the fastest schedule for a collective on any of the routes that it may take. */
#ifndef POD_COLLECTIVES_ADAPTIVE_H
#define POD_COLLECTIVES_ADAPTIVE_H

#include "collectives/select.h"

/* Which routes a program's collectives may choose among. Zeroed, it allows all that the pod has. */
typedef struct pod_routing {
    int detour; /* 0 for the pod's own network; else all keep to its detour of this number, from 1
                 */
    bool is_static; /* on that network, even if the pod's routing is adaptive */
} pod_routing;

/* As pod_select_schedule. A schedule that leaves the static routes has its own `network`. */
pod_status pod_select_routed_schedule(pod_arena *arena, const pod_network *network,
                                      pod_routing routing, const pod_collective *collective,
                                      const pod_algorithm *algorithm, pod_selection *out,
                                      pod_error *err);

/* "static", "detour" or "spread". */
const char *pod_routes_name(const pod_schedule *schedule);

#endif
