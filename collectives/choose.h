/* The fastest schedule for a collective. */
#ifndef POD_COLLECTIVES_CHOOSE_H
#define POD_COLLECTIVES_CHOOSE_H

#include "collectives/algorithm.h"
#include "collectives/pricing/price.h"

typedef struct pod_winner {
    const pod_schedule *schedule;
    pod_price price;     /* with the network to itself */
    pod_strings untried; /* algorithms that would take too long to simulate on this pod */
} pod_winner;

/* Tries `algorithm`, or every one if that is NULL. The collective's groups hold device ids, and
 * must outlive the schedule. */
pod_status pod_choose_schedule(pod_arena *arena, const pod_network *network,
                               const pod_collective *collective, const pod_algorithm *algorithm,
                               pod_winner *out, pod_error *err);

#endif
