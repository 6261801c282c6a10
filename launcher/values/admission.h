/* Whether this host can compute a run's values, decided before any work on them. */
#ifndef POD_LAUNCHER_VALUES_ADMISSION_H
#define POD_LAUNCHER_VALUES_ADMISSION_H

#include "launcher/invocation.h"
#include "program/graph.h"

/* Refuses a device program that no host could run. */
pod_status pod_admit_program(const pod_invocation *inv, const pod_graph *program, pod_error *err);
/* Refuses what the device program alone shows to be out of reach, since simulating it may take
 * seconds. All ranks call this, and get the same status. */
pod_status pod_admit_values(const pod_invocation *inv, const pod_graph *program, pod_error *err);

/* Each rank needs `own_bytes` of its back end's memory, and the root `root_bytes` of the host's.
 * The status is this rank's alone. */
pod_status pod_check_memory(const pod_invocation *inv, double own_bytes, int64_t root_bytes,
                            pod_error *err);

int64_t pod_values_bytes(const pod_values *values);

/* Ends advice to use --time-only, by naming the flags of this run that cannot go with it. */
const char *pod_time_only_proviso(const pod_invocation *inv);

#endif
