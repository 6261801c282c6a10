/* Across slices. Each slice reduce-scatters by the bucket algorithm, each chip all-reduces its own
 * piece with its peers in the other slices, and each slice gathers the result. So only 1 / N of
 * the data crosses the slow network from any chip: with S slices of N chips and b bytes/s a chip,
 * that phase takes 2 (S - 1) V / (S N b). In chunks, it overlaps the others.
 *
 * On a graph with levels it does the same level by level, from the innermost: within a leaf or a
 * board first, so that only 1 / k of the data leaves a block of k chips from any of them. Chips
 * that are all on one level, as on one switch, are cut into two, so that each sends 2 sqrt(N)
 * messages in place of N. */
#include "collectives/algorithm.h"

/* With fewer members, the messages that a second level saves cost less than its step. */
enum { LEAST_LENGTH_TO_CUT = 32 };

/* Only chips that are cabled in a ring pass parts round it. Others send straight to each other,
 * which uses every link between their blocks. */
static bool is_ring(const pod_planner *planner, const pod_grid_dim *dim)
{
    const int *device_at = planner->box->device_at;
    return pod_is_ici_dim(dim) && dim->is_closed &&
           dim->stride <= planner->network->hardware->chip.devices &&
           pod_device_hops(planner->network, device_at[0], device_at[dim->stride]) == 1;
}

static const pod_pattern *pattern_of_level(const pod_planner *planner, const pod_grid_dim *dim)
{
    pod_action action = planner->stage->action;
    return is_ring(planner, dim) || (dim->axis == POD_AXIS_SLICE && action != POD_EXCHANGE)
               ? pod_two_way_pattern(action, dim->is_closed)
               : pod_direct_pattern(action);
}

static const pod_grid *grid_of_levels(const pod_planner *planner)
{
    const pod_grid *box = planner->box;
    int ici_dim_count = 0, dim = 0;
    for (int d = 0; d < box->dim_count; d++) {
        ici_dim_count += pod_is_ici_dim(&box->dims[d]);
        dim = pod_is_ici_dim(&box->dims[d]) ? d : dim;
    }
    const pod_grid_dim *level = &box->dims[dim];
    if (ici_dim_count != 1 || level->length < LEAST_LENGTH_TO_CUT || is_ring(planner, level))
        return box;
    return pod_grid_cut(planner->arena, planner->network, box, dim);
}

static void plan_levels(pod_planner *planner)
{
    const pod_grid *box = grid_of_levels(planner);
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
