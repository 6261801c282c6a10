/* What a network's cache keeps of a selection: which schedule won, its time, and what was not
 * tried. Its messages and its links' loads would be too large to keep for every collective. */
#ifndef POD_COLLECTIVES_OUTLINE_H
#define POD_COLLECTIVES_OUTLINE_H

#include "collectives/select.h"

/* Spread routes cannot be laid out again from an outline. */
static inline bool pod_can_outline(const pod_schedule *schedule)
{
    return !schedule->network || !schedule->network->routes;
}

/* A copy in `arena`, with an outline for pod_fill_in_schedule, and with no loads. It borrows the
 * collective's groups. */
pod_selection pod_outline_of(pod_arena *arena, const pod_selection *selection);

/* A selection that has a schedule goes into the lookup. One that has none comes out of it, as
 * pod_outline_of would give it. */
void pod_transfer_selection(pod_lookup *lookup, pod_arena *arena, const pod_collective *collective,
                            pod_selection *selection);

#endif
