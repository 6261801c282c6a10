/* The pod file that a calibration leaves. */
#ifndef POD_STUDIES_CALIBRATION_POD_FILE_H
#define POD_STUDIES_CALIBRATION_POD_FILE_H

#include "studies/json.h"

/* The pod `base` with the user's `settings`, and the constants and errors of the report. */
pod_status pod_write_calibrated_pod(pod_arena *arena, const char *path, const char *base,
                                    const pod_strings *settings, json_object *report,
                                    pod_error *err);

#endif
