/* Jobs follow their tasks (simulator/tasks.h) step after step, with one clock for all the devices
 * of a job. A transfer on no shared link takes its usual time. The others ask the network. */
#ifndef POD_STUDIES_JOBS_REPLAY_H
#define POD_STUDIES_JOBS_REPLAY_H

#include "studies/jobs/network.h"

typedef struct pod_tally {
    int64_t count;
    double sum_ps, longest_ps;
} pod_tally;

static inline double pod_mean_ps(const pod_tally *tally)
{
    return tally->count > 0 ? tally->sum_ps / (double)tally->count : 0;
}

/* Only what begins after all the jobs have started is counted. */
typedef struct pod_replay_times {
    pod_tally *steps;    /* by job */
    pod_tally *traffics; /* by shared traffic */
} pod_replay_times;

/* Fails if so many tasks would take too long. */
pod_status pod_check_replay_length(double tasks, pod_error *err);

/* Runs the jobs that have a bit in `jobs` until each has taken so many steps. */
pod_status pod_replay_jobs(pod_arena *arena, const pod_sharing *sharing, uint64_t jobs, int steps,
                           pod_shared_network *network, pod_replay_times *times, pod_error *err);

#endif
