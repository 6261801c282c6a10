/* The shared links, as the jobs see them: a collective is started, and some time later it ends. */
#ifndef POD_STUDIES_JOBS_NETWORK_H
#define POD_STUDIES_JOBS_NETWORK_H

#include "studies/jobs/traffic.h"

typedef struct pod_shared_network pod_shared_network;
struct pod_shared_network {
    /* `tag` is the caller's name for this run of the traffic. No run starts before the last end. */
    void (*start)(pod_shared_network *network, int traffic, int64_t start_ps, int tag);
    /* Runs to the next end. Gives false if nothing is under way. */
    bool (*next)(pod_shared_network *network, int *out_tag, int64_t *out_end_ps);
};

/* The reference: the message engine sends every message of every run. */
pod_shared_network *pod_network_of_messages(pod_arena *arena, const pod_sharing *sharing);
/* The flows that it would simulate for one run. */
double pod_flows_of_traffic(pod_arena *arena, const pod_sharing *sharing, int traffic);

/* The approximation: each run presses on the links as its demand says, and is slowed as a whole. */
struct pod_demands;
pod_shared_network *pod_network_of_fluid(pod_arena *arena, const struct pod_demands *demands);

pod_job pod_job_of_traffic(const pod_sharing *sharing, int traffic);

#endif
