/* The pod file that a calibration leaves. */
#ifndef POD_STUDIES_CALIBRATION_POD_FILE_H
#define POD_STUDIES_CALIBRATION_POD_FILE_H

#include "studies/calibration/scores.h"
#include "topologies/config.h"

/* Each part wins over those before it. */
typedef struct pod_calibrated_pod {
    const char *timings_path;
    const pod_config *start;
    const pod_strings *settings;
    const pod_fit *fit;
    const pod_scores *scores;
} pod_calibrated_pod;

pod_status pod_write_calibrated_pod(pod_arena *arena, const char *path,
                                    const pod_calibrated_pod *pod, pod_error *err);

#endif
