/* Jobs that are too large to simulate, moved onto a miniature of the pod (ici/miniature.h).
 *
 * A row of the miniature has fewer members, so a phase along it has fewer steps or messages. Each
 * is stretched to take as long as all those that it stands for. Where lanes and groups leave each
 * other's links alone that gives the full pod's time; where they meet, it gives it within 1%. */
#ifndef POD_COLLECTIVES_PRICING_MINIATURE_H
#define POD_COLLECTIVES_PRICING_MINIATURE_H

#include "collectives/pricing/engine.h"

typedef struct pod_shrunk_jobs {
    const pod_network *network; /* NULL if the jobs have no miniature that is much smaller */
    pod_job *jobs;
} pod_shrunk_jobs;

pod_shrunk_jobs pod_shrink_jobs(pod_arena *arena, const pod_network *network, const pod_job *jobs,
                                int job_count);

#endif
