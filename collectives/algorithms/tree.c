/* Binomial tree, rooted at the first member. A broadcast takes ceil(log2 n) steps of the whole
 * buffer, V / w each, and an all-reduce is the same tree up and then down. An all-gather collects
 * the parts at the root, then sends each subtree those that it lacks. */
#include "collectives/algorithm.h"

/* At the level of `span`, a parent is a multiple of twice that, and its child `span` further on.
 * It is a power of two. */
static int relative(const pod_row *row, int span, int position, int *out)
{
    out[0] = position ^ span;
    return (position & (span - 1)) == 0 && out[0] < row->length;
}

static int span_going_down(const pod_row *row, int step)
{
    return 1 << (pod_doubling_steps(row) - 1 - step);
}

static int broadcast_partner(const pod_row *row, int step, int position, int *out)
{
    return relative(row, span_going_down(row, step), position, out);
}

static bool broadcast_carries(const pod_row *row, int step, int from, int to, pod_chunk_range *out)
{
    (void)step;
    *out = pod_parts(0, row->length);
    return from < to;
}

static int up_and_down(const pod_row *row)
{
    return 2 * pod_doubling_steps(row);
}

static int gather_span(const pod_row *row, int step)
{
    return step < pod_doubling_steps(row) ? 1 << step
                                          : span_going_down(row, step - pod_doubling_steps(row));
}

static int gather_partner(const pod_row *row, int step, int position, int *out)
{
    return relative(row, gather_span(row, step), position, out);
}

static bool gather_carries(const pod_row *row, int step, int from, int to, pod_chunk_range *out)
{
    bool is_going_up = step < pod_doubling_steps(row);
    int child = (int)pod_max(from, to);
    int subtree = (int)pod_min(gather_span(row, step), row->length - child);
    *out =
        is_going_up ? pod_parts(child, subtree) : pod_parts(child + subtree, row->length - subtree);
    return is_going_up == (from == child);
}

void pod_plan_tree(pod_planner *planner)
{
    static const pod_pattern broadcast = {pod_doubling_steps, broadcast_partner, broadcast_carries,
                                          .symmetry = POD_SYMMETRY_NONE};
    static const pod_pattern gather = {up_and_down, gather_partner, gather_carries,
                                       .symmetry = POD_SYMMETRY_NONE};
    const pod_collective *collective = planner->collective;
    const pod_grid *listed =
        pod_grid_as_listed(planner->arena, planner->network, &collective->groups);
    planner->stage->is_whole =
        collective->kind == POD_ALL_REDUCE || collective->kind == POD_BROADCAST;
    pod_add_phase(pod_add_channel(planner, listed, 1),
                  planner->stage->is_whole ? &broadcast : &gather, 0);
}
