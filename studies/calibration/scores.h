/* How well a fit predicts each kind of timing. */
#ifndef POD_STUDIES_CALIBRATION_SCORES_H
#define POD_STUDIES_CALIBRATION_SCORES_H

#include "studies/calibration/fit.h"

typedef struct pod_scores {
    pod_accuracy accuracy[POD_TIMING_KINDS];
    double error_before[POD_TIMING_KINDS];
    const char *timed_collectives; /* as the pod file has them */
} pod_scores;

pod_scores pod_score_fit(pod_arena *arena, const pod_hardware *before, const pod_timings *timings,
                         const pod_fit *fit);

#endif
