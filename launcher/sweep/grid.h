/* The runs of a sweep: every combination of the lists in a request. */
#ifndef POD_LAUNCHER_SWEEP_GRID_H
#define POD_LAUNCHER_SWEEP_GRID_H

#include "launcher/request/request.h"

enum { POD_MOST_POINTS = 10 * 1000 };

/* One thing that varies, or that could: a flag given once is a variable with one value. */
typedef struct pod_sweep_variable {
    const char *name; /* "pod", "ici.hop_latency_us", "I" */
    pod_option option;
    const char *prefix; /* before each value: "I=" */
    pod_strings values;
    bool can_be_off; /* so that the value "off" leaves the flag out */
} pod_sweep_variable;

typedef struct pod_sweep_grid {
    pod_request fixed;
    POD_LIST(pod_sweep_variable) variables; /* the last changes fastest */
    int point_count;
} pod_sweep_grid;

pod_status pod_sweep_grid_make(pod_arena *arena, const pod_request *request, pod_sweep_grid *out,
                               pod_error *err);

const char *pod_sweep_value(const pod_sweep_grid *grid, int point, int variable);
/* A number that is the same for all points that agree in the variables for which `counts` holds. */
int pod_sweep_group(const pod_sweep_grid *grid, int point,
                    bool (*counts)(const pod_sweep_variable *));
pod_request pod_sweep_request(pod_arena *arena, const pod_sweep_grid *grid, int point);

#endif
