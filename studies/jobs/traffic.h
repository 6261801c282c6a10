/* The links that carry more than one job, and the collectives that cross them. */
#ifndef POD_STUDIES_JOBS_TRAFFIC_H
#define POD_STUDIES_JOBS_TRAFFIC_H

#include "studies/jobs/jobs.h"

enum { POD_NOT_SHARED = -1 };

/* The collectives of one job that have one schedule. */
typedef struct pod_shared_traffic {
    int job;
    const pod_selection *selection;
    const pod_collective_info *first;
    int64_t launch_ps; /* before the first step of its schedule */
    double runs;       /* in a step of the job */
} pod_shared_traffic;

typedef struct pod_sharing {
    const pod_network *network;
    const pod_placed_job *jobs;
    int job_count;
    POD_LIST(int) links;
    uint64_t *users; /* by shared link: a bit for each job */
    POD_LIST(pod_shared_traffic) traffics;
    int **traffic_of; /* by job and its traffic_index: the shared traffic, or POD_NOT_SHARED */
} pod_sharing;

pod_sharing pod_find_sharing(pod_arena *arena, const pod_placed_job *jobs, int job_count);

/* How long each shared link takes over one run of the traffic. */
double *pod_shared_work_ps(pod_arena *arena, const pod_sharing *sharing, int traffic);

#endif
