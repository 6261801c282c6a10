/* Many runs, side by side on the host's threads. */
#ifndef POD_STUDIES_SWEEP_SWEEP_H
#define POD_STUDIES_SWEEP_SWEEP_H

#include "studies/sweep/figures.h"

typedef struct pod_point_result {
    pod_figures figures;
    int chips;
    const char *generation, *accuracy; /* either may be NULL */
    pod_strings notes, warnings;
} pod_point_result;

typedef struct pod_sweep_point {
    /* The caller sets these two to any numbers. Points have the same `series` if they differ only
     * in their pod, and the same `task` if they have one model and one length of sequence. */
    int series, task;

    pod_status status;
    const char *error; /* NULL if the status is POD_OK */
    pod_point_result result;
} pod_sweep_point;

typedef struct pod_sweep {
    pod_sweep_point *points;
    int count;
} pod_sweep;

/* Runs one point, on any thread. `arena` is its own, and *out may point into it. A job that fails
 * may still give a result. */
typedef pod_status pod_point_job(pod_arena *arena, void *context, int index, pod_point_result *out,
                                 pod_error *err);

/* Starts the points in `order`, and runs them all, even if some fail. Their texts then last as long
 * as `arena`. */
void pod_run_sweep(pod_arena *arena, pod_sweep *sweep, const int *order, int threads,
                   pod_point_job *job, void *context);

#endif
