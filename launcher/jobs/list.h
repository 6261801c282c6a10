/* The jobs that the operands of `podsim jobs` name: each is a command line or a CSV file of them.
 */
#ifndef POD_LAUNCHER_JOBS_LIST_H
#define POD_LAUNCHER_JOBS_LIST_H

#include "launcher/request/request.h"

typedef struct pod_job_entry {
    const char *place; /* for messages: "jobs.csv:3", or "job 2" */
    const char *name, *chips;
    double delay_s;
    pod_request request; /* without the job's own three flags */
} pod_job_entry;
typedef POD_LIST(pod_job_entry) pod_job_entries;

pod_status pod_read_jobs(pod_arena *arena, const pod_strings *operands, pod_job_entries *out,
                         pod_error *err);

#endif
