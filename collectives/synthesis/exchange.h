/* An all-to-all in one step, on routes that keep the busiest link's load low. Each block is cut
 * into chunks, and each chunk of a sender follows one tree of cheapest paths to all receivers. */
#ifndef POD_COLLECTIVES_SYNTHESIS_EXCHANGE_H
#define POD_COLLECTIVES_SYNTHESIS_EXCHANGE_H

#include "collectives/listing.h"

/* Sets the schedule's chunks, and gives its messages. It stops improving them at about
 * `ample_work` looks at a link, and gives false if the least would take more than `most_work`. */
bool pod_list_exchange(pod_arena *arena, const pod_network *network, double ample_work,
                       double most_work, pod_schedule *schedule, pod_listing *out);

#endif
