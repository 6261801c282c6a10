/* A time that was taken on real TPUs, with the experiment that predicts it. */
#ifndef POD_STUDIES_CALIBRATION_TIMING_H
#define POD_STUDIES_CALIBRATION_TIMING_H

#include "studies/calibration/constants.h"
#include "studies/experiment.h"

/* What cross-validation leaves out whole. */
typedef enum pod_grouping {
    POD_BY_MODEL, /* or by description, where there is no model */
    POD_BY_SOURCE,
    POD_GROUPINGS
} pod_grouping;

typedef struct pod_timing {
    const char *file_name; /* this and `line` are for messages */
    int line;
    const char *op; /* the op of a profile that it stands for, or NULL */
    const char *description;
    pod_timing_kind kind;
    const char *collective; /* such as "all-gather", if that is its kind */
    pod_experiment experiment;
    pod_constant_set own_constants; /* these keep the values that the experiment's pod has */
    double measured_s;
    const char *groups[POD_GROUPINGS];
} pod_timing;
typedef POD_LIST(pod_timing) pod_timings;

#endif
