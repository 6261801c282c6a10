/* What to expect of a real run, from how it differs from those that were timed. */
#ifndef POD_STUDIES_ACCURACY_H
#define POD_STUDIES_ACCURACY_H

#include "ici/topology.h"

/* What bears on the accuracy of a predicted time. Traits are phrases, such as "a pipeline". */
typedef struct pod_predicted_run {
    const pod_topology *topology;
    pod_timing_kind kind;
    const char *collective; /* the op, if the kind is POD_TIMED_COLLECTIVE; or else NULL */
    pod_strings traits;     /* that timed runs may have had too */
    pod_strings what_ifs;   /* that no timed run has had */
    bool is_ideal;
} pod_predicted_run;

typedef struct pod_expectation {
    pod_strings untimed; /* what the run has that none of the timed ones had */
    double spread;       /* four in five real runs lie within a factor of 1 + spread */
} pod_expectation;

const char *pod_timing_kind_name(pod_arena *arena, pod_timing_kind kind);

/* Whether its errors come from `podsim calibrate`, and not from the published timings. */
bool pod_is_calibrated(const pod_hardware *hardware);

pod_expectation pod_expectation_of(pod_arena *arena, const pod_predicted_run *run);

#endif
