/* What the flags say about the kind of a run, and so about the accuracy of its time. */
#ifndef POD_LAUNCHER_ACCURACY_H
#define POD_LAUNCHER_ACCURACY_H

#include "launcher/invocation.h"
#include "launcher/jobs/list.h"
#include "studies/accuracy.h"

/* A pod_timing_kind, or -1 for a command that predicts no time of its own. */
int pod_timing_kind_of(pod_arena *arena, const pod_request *request);
/* NULL unless the request is for a collective. */
const char *pod_collective_asked_for(pod_arena *arena, const pod_request *request);

/* Adds "accuracy" to the report, if the command has timed something. */
void pod_report_accuracy(pod_invocation *inv);
/* The same for `jobs`, with the range of the kind of job that is least certain. */
void pod_report_accuracy_of_jobs(pod_invocation *inv, const pod_job_entries *jobs);

#endif
