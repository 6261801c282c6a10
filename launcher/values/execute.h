/* A command's use of the runtime: its client, its buffers, and what it reports of an execution. */
#ifndef POD_LAUNCHER_VALUES_EXECUTE_H
#define POD_LAUNCHER_VALUES_EXECUTE_H

#include "launcher/invocation.h"
#include "runtime/infeed.h"
#include "simulator/profile.h"

typedef struct pod_runner {
    pod_invocation *inv;
    const pod_profile *profile;
    pod_client client;
    size_t positions;
    pod_buffer **arguments, **results; /* as pod_execute takes them; they go with the arena */
    bool bounds_rounding;              /* for a check, which needs the next field */
    double rounding_error; /* the collectives' bound, of the last execution and over all ranks */
} pod_runner;

/* Refuses a run that does not fit in HBM, with advice. */
pod_status pod_check_hbm(const pod_invocation *inv, const pod_profile *profile, pod_error *err);

/* Refuses a run that the host cannot hold, or whose --out cannot be written. `root_bytes` is what
 * the root rank keeps beside its devices' arrays. */
pod_status pod_runner_start(pod_invocation *inv, const pod_profile *profile, int64_t root_bytes,
                            pod_runner *out, pod_error *err);

pod_sharded_array pod_runner_argument(const pod_runner *runner, int index);
pod_sharded_array pod_runner_result(const pod_runner *runner, int index);

/* Executes once, in place of any earlier results. The first `donated_count` arguments are donated
 * and released. It checks that each link carried the bytes that were simulated. */
pod_status pod_runner_execute(pod_runner *runner, int donated_count, pod_error *err);

#endif
