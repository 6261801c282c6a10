/* The report of jobs that share links. */
#ifndef POD_REPORT_JSON_JOBS_H
#define POD_REPORT_JSON_JOBS_H

#include "report/json/json.h"
#include "studies/jobs/jobs.h"

/* A job as the user gave it. */
typedef struct pod_job_record {
    const char *chips;
    int chip_count;
    pod_strings args;
} pod_job_record;

/* Adds "engine", "shared_links" and "jobs". */
void pod_describe_jobs(pod_arena *arena, const pod_placed_job *jobs, const pod_job_record *records,
                       int job_count, const pod_jobs_outcome *outcome, json_object *report);

#endif
