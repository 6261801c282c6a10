/* The schedules of collectives on one network, shared between compilations. Choosing schedules
 * takes most of a compilation's time, and the plans of a search ask for many of the same ones. */
#ifndef POD_COMPILER_SCHEDULE_CACHE_H
#define POD_COMPILER_SCHEDULE_CACHE_H

#include "compiler/collectives.h"

/* It goes with `arena`. Any number of threads may use it, each with an arena of its own, as long as
 * they compile for the same network and the same pod_network_options. */
pod_schedule_cache *pod_schedule_cache_create(pod_arena *arena);

/* `placed` has groups of device ids. The selection that this gives has no loads of links, which
 * would be too large to keep; `out_use` has all that the timeline needs of them. A synthesized
 * schedule comes as an outline, which pod_time_together fills in. */
bool pod_schedule_cache_find(pod_schedule_cache *cache, pod_arena *arena,
                             const pod_network *network, pod_routing routing,
                             const pod_collective *placed, pod_selection *out_selection,
                             pod_link_use *out_use);
void pod_schedule_cache_add(pod_schedule_cache *cache, pod_arena *arena, pod_routing routing,
                            const pod_selection *selection, pod_link_use use);

#endif
