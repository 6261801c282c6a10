/* Across slices. Each slice reduce-scatters by the bucket algorithm, each chip all-reduces its own
 * piece with its peers in the other slices, and each slice gathers the result. So only 1 / N of
 * the data crosses the slow network from any chip: with S slices of N chips and b bytes/s a chip,
 * that phase takes 2 (S - 1) V / (S N b). In chunks, it overlaps the others. */
#include "collectives/algorithm.h"

void pod_plan_hierarchical(pod_planner *planner)
{
    const pod_grid *box = planner->box;
    planner->is_redundant = box->dim_count == 1 || box->dims[0].axis != POD_AXIS_SLICE;
    pod_plan_colours(planner, true);
}
