/* What each link of a pod carries in a step, and which chips are most worth a look. */
#ifndef POD_REPORT_VIEWS_LOADS_H
#define POD_REPORT_VIEWS_LOADS_H

#include "simulator/profile.h"

typedef struct pod_loads {
    const pod_network *network, *healthy; /* the second without the faults */
    const int64_t *bytes;                 /* by link */
    /* All the chips: the one with the busiest link, those at a fault, one of each other kind, and
     * then those whose links carry just what an earlier one's do. */
    int *chips;
    int kind_count; /* of the chips before those */
} pod_loads;

/* `profile` is NULL for a pod at rest. */
pod_loads pod_find_loads(pod_arena *arena, const pod_network *network, const pod_profile *profile);

/* A chip's links are those of its ports, and then on a graph those on which it sends. */
int pod_chip_link_count(const pod_loads *loads, int chip);
int pod_chip_link(const pod_loads *loads, int chip, int index);

static inline bool pod_link_exists(const pod_loads *loads, int link)
{
    return loads->healthy->links[link].ps_per_byte > 0;
}

/* 1 for a healthy link, or where there is none, and 0 for a dead one. */
double pod_link_speed(const pod_loads *loads, int link);

static inline double pod_link_busy_ps(const pod_loads *loads, int link)
{
    return (double)loads->bytes[link] * loads->network->links[link].ps_per_byte;
}

#endif
