/* What --dump prints. */
#ifndef POD_LAUNCHER_DUMP_H
#define POD_LAUNCHER_DUMP_H

#include "launcher/invocation.h"
#include "studies/experiment.h"

/* All that it takes, in the order of the pipeline. */
pod_strings pod_dump_names(pod_arena *arena);
/* Gives NULL without --dump. */
pod_status pod_read_dumped_pass(const pod_invocation *inv, const char **out, pod_error *err);
/* Whether --dump asks for what a GPU would run, which depends on the numerics and the sums. */
bool pod_dumps_kernels(const pod_request *request);
/* The text that --dump asks for, of an experiment that has been run to its profile. */
pod_status pod_dump_beside_run(const pod_invocation *inv, const pod_experiment *experiment,
                               const pod_profile *profile, const char *dumped, const char **out,
                               pod_error *err);

/* Whether the text needs a profile. If so, the next function gives it. */
bool pod_dumps_after_timing(const char *dumped);
pod_status pod_dump_timed(const pod_invocation *inv, const pod_profile *profile, const char *dumped,
                          const char **out, pod_error *err);
/* Makes the text the report, and warns of the flags that it leaves idle. */
pod_status pod_report_dump(pod_invocation *inv, bool is_timed, const char *text);

#endif
