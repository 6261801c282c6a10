/* Timings sent down the road, each under constants of its own. */
#ifndef POD_STUDIES_CALIBRATION_TRIALS_H
#define POD_STUDIES_CALIBRATION_TRIALS_H

#include "studies/calibration/constants.h"
#include "studies/calibration/timings.h"

typedef struct pod_bench {
    pod_arena *arena;
    int threads;
    pod_strings settings;        /* the user's, which hold for every run */
    pod_constant_values present; /* those of the pod that is calibrated */
    int run_count;
} pod_bench;

typedef struct pod_trial {
    const pod_timing *timing;
    pod_constant_values values;
    double predicted_s; /* set by the run, as is the next */
    int chips;
} pod_trial;

/* Side by side on the host's threads. An error names the timing's line. */
pod_status pod_run_trials(pod_bench *bench, pod_trial *trials, int count, pod_error *err);

#endif
