/* Timings from a JAX profile. A profile has no program to simulate, so each of its costliest ops
 * becomes a timing of a matmul or a collective that does the same work. */
#ifndef POD_LAUNCHER_CALIBRATION_TRACED_TIMINGS_H
#define POD_LAUNCHER_CALIBRATION_TRACED_TIMINGS_H

#include "launcher/calibration/timings.h"

/* Adds to `rows`. With a NULL `pod`, the profile names the generation. */
pod_status pod_read_traced_timings(pod_arena *arena, const char *path, const char *pod,
                                   pod_timing_rows *rows, pod_strings *notes, pod_error *err);

#endif
