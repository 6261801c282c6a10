/* Routes that even out the load of a given traffic over the ICI, by longer paths too. */
#ifndef POD_ICI_SPREAD_H
#define POD_ICI_SPREAD_H

#include "ici/route_table.h"

/* All that one chip sends to the others of its slice. */
typedef struct pod_chip_demand {
    int receiver_count;
    int *receivers; /* in rising order; the table borrows them */
    int64_t *bytes;
} pod_chip_demand;

/* Whether the pod is small enough for so many senders to be spread in a few seconds. */
bool pod_can_spread(const pod_network *network, int sender_count);

/* `demands` are by chip. Gives NULL unless the busiest link then has clearly less to do than on the
 * static routes, and less than `limit_ps`. */
const pod_route_table *pod_spread_routes(pod_arena *arena, const pod_network *network,
                                         const pod_chip_demand *demands, int64_t limit_ps);

#endif
