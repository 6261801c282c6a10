/* What a report or a script's summary says of how its values were computed. */
#ifndef POD_LAUNCHER_VALUES_DESCRIBE_COMPUTE_H
#define POD_LAUNCHER_VALUES_DESCRIBE_COMPUTE_H

#include "launcher/invocation.h"

/* Starts the report's `host`, and gives it. Adds a note if fast sums were asked for in vain. */
json_object *pod_describe_compute(pod_invocation *inv);

#endif
