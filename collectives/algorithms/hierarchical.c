/* Across slices. Each slice reduce-scatters by the bucket algorithm, each chip all-reduces its own
 * piece with its peers in the other slices, and each slice gathers the result. So only 1 / N of
 * the data crosses the slow network from any chip: with S slices of N chips and b bytes/s a chip,
 * that phase takes 2 (S - 1) V / (S N b). In chunks, it overlaps the others.
 *
 * On a graph with levels it does the same level by level, from the innermost: within a leaf or a
 * board first, so that only 1 / k of the data leaves a block of k chips from any of them. */
#include "collectives/algorithm.h"

/* Only chips that are cabled in a ring pass parts round it. Others send straight to each other,
 * which uses every link between their blocks. */
static const pod_pattern *pattern_of_level(const pod_planner *planner, const pod_grid_dim *dim)
{
    const int *device_at = planner->box->device_at;
    pod_action action = planner->stage->action;
    bool is_ring = pod_is_ici_dim(dim) && dim->is_closed &&
                   dim->stride <= planner->network->hardware->chip.devices &&
                   pod_device_hops(planner->network, device_at[0], device_at[dim->stride]) == 1;
    return is_ring || (dim->axis == POD_AXIS_SLICE && action != POD_EXCHANGE)
               ? pod_two_way_pattern(action, dim->is_closed)
               : pod_direct_pattern(action);
}

static void plan_levels(pod_planner *planner)
{
    const pod_grid *box = planner->box;
    planner->is_redundant = box->dim_count == 1;
    planner->can_pipeline = box->dim_count > 1;
    planner->stage->is_pipelined = planner->chunks > 1;
    for (int chunk = 0; chunk < planner->chunks; chunk++) {
        pod_channel *channel = pod_add_channel(planner, box, 1);
        channel->first_wave = chunk;
        for (int d = box->dim_count - 1; d >= 0; d--)
            pod_add_phase(channel, pattern_of_level(planner, &box->dims[d]), d);
    }
}

void pod_plan_hierarchical(pod_planner *planner)
{
    const pod_grid *box = planner->box;
    if (pod_has_levels(planner->network->hardware)) {
        plan_levels(planner);
        return;
    }
    planner->is_redundant = box->dim_count == 1 || box->dims[0].axis != POD_AXIS_SLICE;
    pod_plan_colours(planner, true);
}
