#include "studies/best_routing.h"

static bool leaves_static_routes(const pod_executable *executable, const pod_network *network)
{
    const pod_collective_instances *all = &executable->collectives.all;
    bool leaves = false;
    for (int i = 0; i < all->count; i++)
        leaves |= all->items[i]->selection->schedule->network != network;
    return leaves;
}

/* Sets *out_tried to the executable, whether it wins or not. */
static pod_status try_routing(pod_arena *arena, pod_routing routing, pod_profile **best,
                              const pod_executable **out_tried, pod_error *err)
{
    pod_simulate_options options = (*best)->options;
    options.size = sizeof options;
    options.monitor = pod_arena_monitor(arena);
    pod_executable base = *(*best)->executable, *executable;
    base.network_options.routing = routing;
    POD_TRY(pod_executable_place(&base, NULL, options.monitor, &executable, err));
    pod_arena_adopt(arena, executable->arena);
    pod_profile *profile;
    POD_TRY(pod_simulate(executable, &options, &profile, err));
    pod_arena_adopt(arena, profile->arena);
    if (profile->summary.time_s < (*best)->summary.time_s)
        *best = profile;
    *out_tried = executable;
    return POD_OK;
}

pod_status pod_find_best_routing(pod_arena *arena, pod_profile **profile, pod_error *err)
{
    const pod_executable *tried = (*profile)->executable;
    const pod_network *network = pod_network_of(tried);
    if (!network->hardware->ici.adaptive_routing || tried->collectives.all.count == 0)
        return POD_OK;
    for (int detour = 0; detour <= network->detours.count; detour++) {
        if (detour > 0)
            POD_TRY(try_routing(arena, (pod_routing){detour, false}, profile, &tried, err));
        if (leaves_static_routes(tried, detour ? network->detours.items[detour - 1] : NULL))
            POD_TRY(try_routing(arena, (pod_routing){detour, true}, profile, &tried, err));
    }
    return POD_OK;
}
