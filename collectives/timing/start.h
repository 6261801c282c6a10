/* The time before a collective's first step: its launch, and a barrier. No device may write into
 * another's buffer until that one has said that it is ready. */
#ifndef POD_COLLECTIVES_TIMING_START_H
#define POD_COLLECTIVES_TIMING_START_H

#include "ici/network.h"
#include "program/collective.h"

/* The same for every algorithm. The groups are of devices. */
int64_t pod_collective_start_ps(pod_arena *arena, const pod_network *network,
                                const pod_collective *collective);

#endif
