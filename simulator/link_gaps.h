/* Finds the times of the transfers that serve another trip of a loop. */
#ifndef POD_SIMULATOR_LINK_GAPS_H
#define POD_SIMULATOR_LINK_GAPS_H

#include "simulator/scheduler.h"

/* Nothing in the trip waits for a shifted node, nor it for anything. So each takes the first gap in
 * which its links are free for long enough. The other nodes have their times. */
void pod_fill_link_gaps(pod_arena *scratch, pod_node *nodes, int count);

/* For how long at least one of the collectives is under way. */
int64_t pod_network_busy_ps(pod_arena *scratch, pod_node *nodes, int count);

#endif
