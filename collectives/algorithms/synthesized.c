/* A schedule made for the network at hand, whatever its wiring, speeds and faults. An all-to-all
 * takes balanced routes (synthesis/exchange.h), and the others are pipelined through packed trees
 * (synthesis/forest.h). A large one takes little more than the narrowest cut needs. */
#include "collectives/algorithm.h"
#include "collectives/synthesis/exchange.h"
#include "collectives/synthesis/pipeline.h"

#include <math.h>

enum {
    ENOUGH_TREES = 256, /* of a group, for each link's load to be set finely */
    ENOUGH_TREES_AMONG_GROUPS = 64,
    SHARES_PER_STEP = 4,
    MOST_PASSES = 3,
    TRIES = 3,
    WORK_PER_BRANCH = 16, /* in looks at a link */
    WORK_PER_FLOW = 60
};

/* Work is counted in looks at a link. Where there is time, a schedule gets about half a second's
 * worth. One that needs more for even a single pass gets that, up to the limit. */
#define AMPLE_WORK 1e8
#define MOST_WORK 1e9
/* Trees get this share of it. They are packed again at other depths only within the second. */
#define PACKING_SHARE 0.6
#define RETRY_SHARE 0.06

/* In the order in which they are tried, for a large collective and for a small one. A high penalty
 * gives trees of few steps, and a low one those with the lowest loads. */
static const double depth_penalties[2][TRIES] = {{0.2, 2, 0.03}, {4, 1, 0.2}};

/* Of growing one tree for each block. */
static double work_of_share(const pod_collective *collective, const pod_overlay *overlay)
{
    int ways = pod_goes_up_trees(collective->kind) + pod_goes_down_trees(collective->kind);
    double cells = (double)collective->groups.count * collective->groups.size;
    return pod_forest_blocks(collective) *
           (WORK_PER_BRANCH * cells + ways * overlay->crossings.count / 2.0);
}

double pod_least_synthesis_work(const pod_collective *collective)
{
    return work_of_share(collective, &(pod_overlay){0});
}

/* A small collective needs few: it is enough that a tree's share is through in part of a step. */
static double trees_wanted(const pod_planner *planner, const pod_overlay *overlay)
{
    double slowest_ps_per_byte = 0, step_ps = INFINITY;
    for (int i = 0; i < overlay->crossings.count; i++)
        slowest_ps_per_byte =
            fmax(slowest_ps_per_byte,
                 planner->network->links[overlay->crossings.items[i].link].ps_per_byte);
    for (int i = 0; i < overlay->arcs.count; i++)
        step_ps = fmin(step_ps, (double)overlay->arcs.items[i].latency_ps + 1);
    double buffer_ps = (double)pod_collective_bytes(planner->collective) * slowest_ps_per_byte;
    return fmin(ENOUGH_TREES, SHARES_PER_STEP * buffer_ps / step_ps);
}

/* Growing `ample_shares` trees for each block would be ample work. */
static pod_listing list_best_forest(const pod_planner *planner, pod_arena *scratch,
                                    const pod_overlay *overlay, double ample_shares)
{
    const pod_collective *collective = planner->collective;
    double trees = trees_wanted(planner, overlay), shares = fmax(1, PACKING_SHARE * ample_shares);
    bool is_small = trees < ENOUGH_TREES;
    trees = fmin(trees, collective->groups.count > 1 ? ENOUGH_TREES_AMONG_GROUPS : ENOUGH_TREES);
    double wanted = fmin(ceil(trees / planner->schedule->block_count),
                         (double)planner->schedule->block_elements);
    pod_packing packing = {.trees_per_block = (int)fmax(1, fmin(wanted, shares / MOST_PASSES))};
    packing.passes =
        (int)fmin(is_small ? MOST_PASSES - 1 : MOST_PASSES, shares / packing.trees_per_block);
    int tries =
        (int)fmin(TRIES, RETRY_SHARE * ample_shares / packing.trees_per_block / packing.passes);
    pod_forest best = {0};
    pod_pipeline fastest = {0};
    for (int i = 0; i < TRIES && (i == 0 || i < tries); i++) {
        packing.depth_penalty = depth_penalties[is_small][i];
        pod_forest forest = pod_pack_trees(scratch, planner->network, collective, overlay, packing);
        pod_pipeline pipeline = pod_choose_pipeline(scratch, planner->network, collective, &forest,
                                                    AMPLE_WORK / WORK_PER_FLOW);
        if (i == 0 || pipeline.estimated_ps < fastest.estimated_ps) {
            best = forest;
            fastest = pipeline;
        }
    }
    return pod_list_pipeline(planner->arena, &best, fastest.chunks, planner->schedule);
}

static bool list_trees(const pod_planner *planner, double most_work, pod_listing *out)
{
    const pod_collective *collective = planner->collective;
    pod_arena *scratch = pod_arena_child(planner->arena);
    pod_overlay overlay = pod_overlay_of(scratch, planner->network, &collective->groups);
    double work = work_of_share(collective, &overlay);
    bool is_affordable = work <= most_work;
    if (is_affordable)
        *out = list_best_forest(planner, scratch, &overlay, AMPLE_WORK / work);
    pod_arena_destroy(scratch);
    return is_affordable;
}

void pod_plan_synthesized(pod_planner *planner)
{
    const pod_collective *collective = planner->collective;
    pod_schedule *schedule = planner->schedule;
    schedule->block_count = pod_forest_blocks(collective);
    schedule->block_elements = pod_ceil_div(collective->elements, schedule->block_count);
    double most_work = planner->most_work > 0 ? planner->most_work : MOST_WORK;
    planner->is_too_large = pod_least_synthesis_work(collective) > most_work;
    if (planner->is_too_large)
        return;
    pod_listing listing;
    planner->is_too_large = collective->kind == POD_ALL_TO_ALL
                                ? !pod_list_exchange(planner->arena, planner->network, AMPLE_WORK,
                                                     most_work, schedule, &listing)
                                : !list_trees(planner, most_work, &listing);
    if (planner->is_too_large)
        return;
    pod_stage *stage = &schedule->stages[schedule->stage_count++];
    *stage = (pod_stage){.action = pod_listed_action(collective->kind), .dtype = collective->dtype};
    POD_PUSH(planner->arena, &stage->channels,
             (pod_channel){.grid = pod_grid_as_listed(planner->arena, planner->network,
                                                      &collective->groups)});
    pod_add_listed_phase(planner->arena, planner->network, stage->channels.items, listing);
}
