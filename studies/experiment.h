/* One timing of one program on one pod: the unit that every study repeats. */
#ifndef POD_STUDIES_EXPERIMENT_H
#define POD_STUDIES_EXPERIMENT_H

#include "simulator/profile.h"

/* It borrows all that it points to. The monitors in its options are not used. */
typedef struct pod_experiment {
    const pod_topology *topology;
    const pod_program *program;
    pod_compile_options compile;
    pod_simulate_options simulate;
    bool tries_placements;          /* and keeps the fastest */
    int threads;                    /* for those, which does not change the result; 0 counts as 1 */
    bool needs_only_times;          /* and not the messages or loads of its collectives */
    const pod_send_table *schedule; /* of the program's one collective; may be NULL */
    const pod_executable *earlier;  /* may be NULL; see pod_compile_extras */
} pod_experiment;

/* Compiles and simulates. The profile goes with `arena`. Adds any note on the placement. */
pod_status pod_experiment_run(pod_arena *arena, const pod_experiment *experiment, pod_profile **out,
                              pod_strings *notes, pod_error *err);

/* Its two halves, for a caller that looks at the program in between. The first stops after
 * `last_pass`, and the second needs that to have been POD_LAST_UNPLACED_PASS. */
pod_status pod_experiment_compile(pod_arena *arena, const pod_experiment *experiment,
                                  const char *last_pass, pod_executable **out, pod_error *err);
pod_status pod_experiment_simulate(pod_arena *arena, const pod_experiment *experiment,
                                   const pod_executable *compiled, pod_profile **out,
                                   pod_strings *notes, pod_error *err);

#endif
