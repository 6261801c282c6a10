/* Every command compiles and simulates its program here, as the flags ask. */
#ifndef POD_LAUNCHER_COMPILE_H
#define POD_LAUNCHER_COMPILE_H

#include "launcher/invocation.h"
#include "studies/experiment.h"

/* Hands a new program over to the invocation's arena, and its notes to the report. */
void pod_adopt_program(pod_invocation *inv, pod_program *program);
/* pod_program_build, and then the above. */
pod_status pod_build_program(pod_invocation *inv, pod_graph_builder *build, void *context,
                             const pod_program **out, pod_error *err);

/* The topology and the options that the flags ask for, with no program yet. */
pod_status pod_read_experiment_options(pod_invocation *inv, pod_experiment *out, pod_error *err);
/* The same for a program, whose mesh it places. */
pod_status pod_read_experiment(pod_invocation *inv, const pod_program *program, pod_experiment *out,
                               pod_error *err);

/* Runs that experiment, and describes its profile in the report. After --dump, *out is NULL and the
 * report holds the text instead. */
pod_status pod_compile_and_simulate(pod_invocation *inv, const pod_program *program,
                                    pod_profile **out, pod_error *err);

#endif
