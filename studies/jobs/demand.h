/* What each shared traffic asks of the shared links over time, as the message engine shows when it
 * runs that traffic alone. */
#ifndef POD_STUDIES_JOBS_DEMAND_H
#define POD_STUDIES_JOBS_DEMAND_H

#include "studies/jobs/traffic.h"

typedef struct pod_link_demand {
    int link;     /* among the shared links */
    double load;  /* the share of the time in which the link is busy */
    double flows; /* on it then: the harmonic mean, which sets what a rival flow gets */
} pod_link_demand;

/* Some steps of a schedule. Of links that all segments treat alike, it lists only one. */
typedef struct pod_segment {
    double alone_ps;
    bool is_last; /* of its traffic */
    POD_LIST(pod_link_demand) links;
} pod_segment;

typedef struct pod_demands {
    POD_LIST(pod_segment) segments;
    int *first_segment; /* by traffic; that one is the launch, and uses no link */
    int link_count;
} pod_demands;

pod_status pod_measure_demands(pod_arena *arena, const pod_sharing *sharing, pod_demands *out,
                               pod_error *err);

#endif
