/* A file of times that were taken on real TPUs, each with the command line that describes the run.
 */
#ifndef POD_LAUNCHER_CALIBRATION_TIMINGS_H
#define POD_LAUNCHER_CALIBRATION_TIMINGS_H

#include "launcher/request/request.h"
#include "studies/calibration/timing.h"

typedef struct pod_timing_row {
    pod_timing timing; /* without its experiment, since only some rows will need one */
    pod_request request;
    pod_hardware hardware; /* of the pod that it names, without its settings */
} pod_timing_row;
typedef POD_LIST(pod_timing_row) pod_timing_rows;

/* Adds the rows of a CSV file with the columns args, measured_s and perhaps source. A row that
 * names no pod ran on `default_pod`, which may be NULL. */
pod_status pod_read_timings(pod_arena *arena, const char *path, const char *default_pod,
                            pod_timing_rows *out, pod_error *err);

/* Fills in a row whose timing has only its place, description, time and source. */
pod_status pod_complete_row(pod_arena *arena, const char *default_pod, pod_timing_row *row,
                            pod_error *err);

/* The row's timing with its experiment. The row's own --set wins over `settings`. */
pod_status pod_timing_of_row(pod_arena *arena, const pod_timing_row *row,
                             const pod_strings *settings, pod_timing *out, pod_error *err);

/* The constants that some KEY=VALUE settings give. */
pod_constant_set pod_constants_set_by(pod_arena *arena, const pod_strings *settings);

#endif
