/* The time of all the trips through a block, from the schedule of one. */
#ifndef POD_SIMULATOR_TRIPS_H
#define POD_SIMULATOR_TRIPS_H

#include "simulator/scheduler.h"

/* `nodes` are those of `fusions`, which this puts in the order in which they are issued. `region`
 * comes with its passes, and gets the rest. */
pod_status pod_schedule_trips(const pod_scheduler *s, pod_node *nodes, pod_fusions *fusions,
                              pod_region_time *region, pod_times *out, pod_error *err);

#endif
