#include "collectives/outline.h"

#include <string.h>

/* It points only to what lasts as long as the cache. */
typedef struct outline {
    const char *algorithm;
    const pod_network *detour; /* or NULL */
    int chunks;
    unsigned shortcuts;
    int64_t time_ps, least_ps;
    size_t untried_bytes;
} outline;

static outline sum_up(const pod_selection *selection, const char *untried)
{
    const pod_schedule *schedule = selection->schedule;
    return (outline){.algorithm = schedule->algorithm,
                     .detour = schedule->network,
                     .chunks = schedule->chunks,
                     .shortcuts = selection->timing.shortcuts,
                     .time_ps = selection->timing.time_ps,
                     .least_ps = schedule->least_ps,
                     .untried_bytes = strlen(untried) + 1};
}

static pod_selection selection_of(pod_arena *arena, const pod_collective *collective, outline known,
                                  const char *untried)
{
    pod_schedule schedule = {.collective = *collective,
                             .algorithm = known.algorithm,
                             .chunks = known.chunks,
                             .least_ps = known.least_ps,
                             .is_outline = true,
                             .network = known.detour};
    return (pod_selection){.schedule = pod_arena_copy(arena, &schedule, 1, sizeof schedule),
                           .timing = {.time_ps = known.time_ps, .shortcuts = known.shortcuts},
                           .untried =
                               *untried ? pod_split(arena, untried, '\n') : (pod_strings){0}};
}

pod_selection pod_outline_of(pod_arena *arena, const pod_selection *selection)
{
    const char *untried = pod_join(arena, &selection->untried, "\n");
    return selection_of(arena, &selection->schedule->collective, sum_up(selection, untried),
                        untried);
}

void pod_transfer_selection(pod_lookup *lookup, pod_arena *arena, const pod_collective *collective,
                            pod_selection *selection)
{
    const char *untried = pod_join(arena, &selection->untried, "\n");
    outline own = selection->schedule ? sum_up(selection, untried) : (outline){0};
    pod_lookup_transfer(lookup, &own, sizeof own);
    untried = pod_lookup_transfer_array(lookup, arena, untried, own.untried_bytes);
    if (!selection->schedule)
        *selection = selection_of(arena, collective, own, untried);
}
