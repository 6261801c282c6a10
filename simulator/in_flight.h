/* The memory that asynchronous collectives and transfers hold between their start and their end. */
#ifndef POD_SIMULATOR_IN_FLIGHT_H
#define POD_SIMULATOR_IN_FLIGHT_H

#include "simulator/timeline.h"

/* Changes the liveness of the timeline's order, so that an operand is freed only after the last
 * fusion that starts while it is still being sent. */
void pod_hold_operands_in_flight(pod_arena *arena, const pod_graph *graph, pod_timeline *timeline);

#endif
