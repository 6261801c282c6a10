/* The time that schedules take, and the bytes that they put on each link.
 *
 * Four shortcuts stand in for the message engine where they hold:
 *   symmetry          one chip is simulated for all that are alike (ici/quotient.h)
 *   single step       such a stage needs only a tally on each link (ici/single_step.h)
 *   lockstep          a step that all devices end together is simulated once for its repeats
 *   reduced topology  a smaller pod is simulated for a large one (extrapolation.h)
 * Reports call the second "burst" and the fourth "miniature".
 * All give the engine's bytes. The first three give its time, and the last comes within 1%. */
#ifndef POD_COLLECTIVES_TIMING_TIMING_H
#define POD_COLLECTIVES_TIMING_TIMING_H

#include "collectives/timing/loads.h"

typedef enum pod_shortcut {
    POD_BY_SYMMETRY = 1,
    POD_BY_SINGLE_STEP = 2,
    POD_BY_LOCKSTEP = 4,
    POD_BY_REDUCED_TOPOLOGY = 8
} pod_shortcut;
enum { POD_SHORTCUT_COUNT = 4 };
extern const char *const pod_shortcut_names[POD_SHORTCUT_COUNT]; /* by bit */

typedef struct pod_timing_limits {
    bool forbids_shortcuts;
    int64_t deadline_ps; /* past it, the time is given as POD_FOREVER_PS */
    double most_flows;   /* past it, nothing is simulated and the time is marked too_large */
    double most_promising_flows; /* in place of that, if it looks well within the deadline */
} pod_timing_limits;

typedef struct pod_network_time {
    int64_t time_ps;  /* until the last schedule ends */
    int64_t *ends_ps; /* by schedule */
    bool too_large;
    unsigned shortcuts;
    pod_link_loads loads;
} pod_network_time;

/* The schedules start together, and share whatever links they have in common. They may be
 * outlines. On a network with a cache, the loads may be left out unless there is one schedule, and
 * it ends in time. */
pod_status pod_time_schedules(pod_arena *arena, const pod_network *network,
                              const pod_schedule *const *schedules, int count,
                              pod_timing_limits limits, pod_network_time *out, pod_error *err);

/* Adds `times` the timed bytes to a table indexed by link. */
void pod_count_link_bytes(const pod_network_time *timing, int64_t times, int64_t *link_bytes);

#endif
