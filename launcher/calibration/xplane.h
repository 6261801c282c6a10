/* The ops that one TPU ran, from the .xplane.pb file that jax.profiler writes. */
#ifndef POD_LAUNCHER_CALIBRATION_XPLANE_H
#define POD_LAUNCHER_CALIBRATION_XPLANE_H

#include "launcher/calibration/hlo_line.h"

typedef struct pod_traced_op {
    const char *name, *category; /* such as "fusion.12" and "convolution fusion" */
    pod_hlo_line hlo;
    double flops; /* as many in bf16 would take as long */
    double hbm_bytes;
    /* Its runs; but not those of an asynchronous op that had finished before it was waited for. */
    double least_s, median_s, total_s;
} pod_traced_op;

typedef struct pod_trace {
    const char *path;
    const char *device_kind; /* such as "TPU v5 Lite"; or "" */
    double programs_s;       /* the time in which the device ran any program */
    POD_LIST(pod_traced_op) ops;
} pod_trace;

/* Whether the path is meant as a profile: a folder, or a file that ends as a profiler's do. */
bool pod_is_profile(pod_arena *arena, const char *path);

/* A folder stands for the latest profile in it. */
pod_status pod_read_profile(pod_arena *arena, const char *path, pod_trace *out, pod_error *err);

#endif
