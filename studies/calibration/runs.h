/* Predictions of timings, each a whole run of podsim under constants of its own. */
#ifndef POD_STUDIES_CALIBRATION_RUNS_H
#define POD_STUDIES_CALIBRATION_RUNS_H

#include "studies/calibration/constants.h"
#include "studies/calibration/timings.h"

/* What all the runs of one calibration share. */
typedef struct pod_fit_setup {
    pod_arena *arena;
    int threads;
    pod_strings settings;        /* the user's, which hold for every run */
    pod_constant_values present; /* those of the pod that is calibrated */
    int run_count;               /* so far */
} pod_fit_setup;

typedef struct pod_fit_run {
    const pod_timing *timing;
    pod_constant_values values;
    double predicted_s; /* set by the run, as is the next */
    int chips;
} pod_fit_run;

/* Side by side on the host's threads. An error names the timing's line. */
pod_status pod_predict_timings(pod_fit_setup *setup, pod_fit_run *runs, int count, pod_error *err);

#endif
