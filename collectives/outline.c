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

static void put_selection(pod_lookup *lookup, pod_arena *arena, const pod_selection *selection)
{
    const pod_schedule *schedule = selection->schedule;
    const char *untried = pod_join(arena, &selection->untried, "\n");
    outline own = {.algorithm = schedule->algorithm,
                   .detour = schedule->network,
                   .chunks = schedule->chunks,
                   .shortcuts = selection->timing.shortcuts,
                   .time_ps = selection->timing.time_ps,
                   .least_ps = schedule->least_ps,
                   .untried_bytes = strlen(untried)};
    pod_lookup_transfer(lookup, &own, sizeof own);
    pod_lookup_transfer_array(lookup, arena, untried, own.untried_bytes);
}

static pod_selection take_selection(pod_lookup *lookup, pod_arena *arena,
                                    const pod_collective *collective)
{
    outline known;
    pod_lookup_transfer(lookup, &known, sizeof known);
    char *untried = POD_NEW(arena, char, known.untried_bytes + 1);
    pod_lookup_transfer(lookup, untried, known.untried_bytes);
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

void pod_transfer_selection(pod_lookup *lookup, pod_arena *arena, const pod_collective *collective,
                            pod_selection *selection)
{
    if (selection->schedule)
        put_selection(lookup, arena, selection);
    else
        *selection = take_selection(lookup, arena, collective);
}
