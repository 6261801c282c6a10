/* Jobs that run side by side on one pod, and slow each other down on the links that they share.
 *
 * Each job repeats its step, and follows its own timeline (replay.h). Only the collectives that
 * cross a shared link are timed again, by one of two engines (network.h). A job's slowdown is the
 * ratio of its mean step among the others to its step alone, on the same engine. */
#ifndef POD_STUDIES_JOBS_JOBS_H
#define POD_STUDIES_JOBS_JOBS_H

#include "simulator/profile.h"

enum { POD_MOST_JOBS = 64 };

/* The jobs of one study have the same links, and no chip in common. */
typedef struct pod_placed_job {
    const char *name;
    const pod_profile *profile; /* alone on the pod, with its tasks listed */
    int64_t delay_ps;           /* before its first step */
} pod_placed_job;

#define POD_JOBS_ENGINE_NAMES "auto,messages,fluid"
typedef enum pod_jobs_engine {
    POD_JOBS_AUTO, /* messages, if that takes no more than a few seconds */
    POD_JOBS_BY_MESSAGES,
    POD_JOBS_AS_FLUID
} pod_jobs_engine;

typedef struct pod_jobs_options {
    pod_jobs_engine engine;
    int steps; /* that each job takes at least, once all have started */
} pod_jobs_options;

/* Collectives of one job that send the same bytes between the same devices. */
typedef struct pod_delayed_traffic {
    const pod_collective_info *first;
    double runs; /* in a step */
    double alone_s, shared_s;
} pod_delayed_traffic;

/* Loads are shares of the time, while all the jobs run. */
typedef struct pod_contested_link {
    int link;
    int alike; /* further links with the same loads */
    double own_load, others_load;
    uint64_t others; /* a bit for each other job on it */
} pod_contested_link;

typedef struct pod_job_outcome {
    double slowdown;
    double longest_slowdown;                /* of any one step */
    int shared_links;                       /* that it uses */
    POD_LIST(pod_delayed_traffic) traffics; /* the one that loses most comes first */
    POD_LIST(pod_contested_link) links;     /* the few that do most to slow it, likewise */
} pod_job_outcome;

typedef struct pod_jobs_outcome {
    pod_job_outcome *jobs;
    int shared_links;
    pod_jobs_engine engine; /* never auto */
} pod_jobs_outcome;

pod_status pod_share_links(pod_arena *arena, const pod_placed_job *jobs, int job_count,
                           pod_jobs_options options, pod_jobs_outcome *out, pod_error *err);

#endif
