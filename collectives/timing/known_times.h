/* The times of schedules, in the network's cache.
 *
 * A written schedule's key is its messages, and not the collective that they serve. So collectives
 * whose members differ only in their order share the times of all that goes along the axes. */
#ifndef POD_COLLECTIVES_TIMING_KNOWN_TIMES_H
#define POD_COLLECTIVES_TIMING_KNOWN_TIMES_H

#include "collectives/timing/timing.h"

/* Begins a lookup, with its whole key. It is NULL for a user's table of sends, and for spread
 * routes. */
pod_lookup *pod_look_up_time(pod_arena *arena, const pod_network *network,
                             const pod_schedule *const *schedules, int count,
                             pod_timing_limits limits);

/* `time` has room for the ends of `count` schedules. Its loads are on `network`. */
void pod_transfer_time(pod_lookup *lookup, pod_arena *arena, const pod_network *network, int count,
                       pod_network_time *time);

#endif
