/* Which collectives of a job lose time, and on which links. */
#ifndef POD_STUDIES_JOBS_CAUSES_H
#define POD_STUDIES_JOBS_CAUSES_H

#include "studies/jobs/replay.h"

/* Fills in the lists of each outcome, whose slowdown is known. */
void pod_find_causes(pod_arena *arena, const pod_sharing *sharing, const pod_replay_times *alone,
                     const pod_replay_times *together, pod_job_outcome *outcomes);

#endif
