#include "collectives/algorithm.h"

#include <stdlib.h>
#include <string.h>

#define ROW(...) {__VA_ARGS__},
const pod_algorithm pod_algorithms[] = {POD_ALGORITHMS(ROW){0}};

pod_status pod_algorithm_find(pod_arena *arena, const char *name, const pod_algorithm **out,
                              pod_error *err)
{
    pod_strings names = {0};
    for (const pod_algorithm *algorithm = pod_algorithms; algorithm->name; algorithm++)
        POD_PUSH(arena, &names, algorithm->name);
    POD_PUSH(arena, &names, "auto");
    int choice;
    POD_TRY(pod_choose(arena, "algorithm", name, &names, &choice, err));
    *out = pod_algorithms[choice].name ? &pod_algorithms[choice] : NULL;
    return POD_OK;
}

const pod_algorithm *pod_synthesizer(void)
{
    const pod_algorithm *algorithm = pod_algorithms;
    while (!algorithm->is_synthesized)
        algorithm++;
    return algorithm;
}

bool pod_algorithm_does(const pod_algorithm *algorithm, pod_collective_kind kind)
{
    if (kind == POD_PERMUTE)
        return algorithm->has_permute;
    return kind != POD_ALL_TO_ALL || algorithm->has_all_to_all;
}

static int alphabetically(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

pod_strings pod_algorithms_for(pod_arena *arena, pod_collective_kind kind)
{
    pod_strings names = {0};
    for (const pod_algorithm *algorithm = pod_algorithms; algorithm->name; algorithm++)
        if (pod_algorithm_does(algorithm, kind))
            POD_PUSH(arena, &names, algorithm->name);
    if (names.count > 1)
        qsort(names.items, names.count, sizeof *names.items, alphabetically);
    return names;
}

pod_channel *pod_add_channel(pod_planner *planner, const pod_grid *grid, double share)
{
    POD_PUSH(planner->arena, &planner->shares, share);
    POD_PUSH(planner->arena, &planner->stage->channels, (pod_channel){.grid = grid});
    return &planner->stage->channels.items[planner->stage->channels.count - 1];
}

pod_phase *pod_add_phase(pod_channel *channel, const pod_pattern *pattern, int dim)
{
    pod_phase *phase = &channel->phases[channel->phase_count++];
    const pod_grid_dim *along = &channel->grid->dims[dim];
    *phase = (pod_phase){.pattern = pattern,
                         .row = {.length = along->length, .is_closed = along->is_closed},
                         .dim = dim};
    phase->step_count = pattern->steps(&phase->row);
    return phase;
}

/* Puts the phases in the order in which they run, and works out what a device holds in each. */
static void order_phases(pod_channel *channel, pod_action action)
{
    pod_channel added = *channel;
    unsigned settled_dims = 0;
    int blocks = channel->grid->size;
    for (int i = 0; i < channel->phase_count; i++) {
        pod_phase *phase =
            &channel->phases[action == POD_GATHER ? channel->phase_count - 1 - i : i];
        *phase = added.phases[i];
        phase->settled_dims = settled_dims;
        phase->blocks_per_part = blocks / phase->row.length;
        if (action != POD_EXCHANGE) {
            settled_dims |= 1U << phase->dim;
            blocks = phase->blocks_per_part;
        }
    }
}

/* Channels that get no elements are dropped, but one stays: even an empty collective takes time. */
static void share_out_blocks(pod_planner *planner, int64_t block_elements)
{
    pod_stage *stage = planner->stage;
    double total = 0, so_far = 0;
    for (int i = 0; i < stage->channels.count; i++)
        total += planner->shares.items[i];
    int kept = 0;
    int64_t taken = 0;
    for (int i = 0; i < stage->channels.count; i++) {
        pod_channel channel = stage->channels.items[i];
        so_far += planner->shares.items[i];
        channel.first_element = taken;
        channel.elements = (int64_t)((double)block_elements * (so_far / total) + 0.5) - taken;
        if (channel.elements > 0 || (block_elements == 0 && kept == 0)) {
            taken += channel.elements;
            stage->channels.items[kept++] = channel;
        }
    }
    stage->channels.count = kept;
}

static void add_stage(pod_planner *planner, pod_schedule *schedule, void (*plan)(pod_planner *),
                      pod_action action)
{
    const pod_collective *collective = planner->collective;
    pod_stage *stage = planner->stage = &schedule->stages[schedule->stage_count++];
    *stage = (pod_stage){.action = action, .dtype = collective->dtype};
    planner->shares.count = 0;
    plan(planner);
    schedule->block_count = stage->is_whole ? 1 : collective->groups.size;
    schedule->block_elements = pod_ceil_div(collective->elements, schedule->block_count);
    share_out_blocks(planner, schedule->block_elements);
    for (int i = 0; i < stage->channels.count; i++)
        order_phases(&stage->channels.items[i], action);
}

pod_schedule *pod_plan_schedule(pod_planner *planner, const pod_algorithm *algorithm)
{
    const pod_collective *collective = planner->collective;
    pod_collective_kind kind = collective->kind;
    pod_schedule *schedule = planner->schedule = POD_NEW(planner->arena, pod_schedule, 1);
    *schedule = (pod_schedule){.collective = *collective,
                               .algorithm = algorithm->name,
                               .chunks = planner->chunks,
                               .least_ps = planner->least_ps,
                               .block_elements = collective->elements,
                               .block_count = 1};
    if (kind == POD_PERMUTE) {
        add_stage(planner, schedule, algorithm->plan, POD_EXCHANGE);
        return schedule;
    }
    if (collective->groups.size == 1)
        return schedule;
    if (algorithm->is_synthesized) {
        algorithm->plan(planner);
        return schedule;
    }
    if (kind == POD_REDUCE_SCATTER || kind == POD_ALL_REDUCE)
        add_stage(planner, schedule, algorithm->plan, POD_REDUCE);
    if (kind == POD_BROADCAST && !algorithm->has_broadcast)
        add_stage(planner, schedule, pod_plan_scatter, POD_SCATTER);
    if (kind != POD_REDUCE_SCATTER)
        add_stage(planner, schedule, algorithm->plan,
                  kind == POD_ALL_TO_ALL ? POD_EXCHANGE : POD_GATHER);
    return schedule;
}

const pod_schedule *pod_fill_in_schedule(pod_arena *arena, const pod_network *network,
                                         const pod_schedule *schedule)
{
    if (!schedule->is_outline)
        return schedule;
    const pod_algorithm *algorithm = pod_algorithms;
    while (algorithm->name != schedule->algorithm)
        algorithm++;
    network = pod_network_for(schedule, network);
    pod_planner planner = {.arena = arena,
                           .network = network,
                           .collective = &schedule->collective,
                           .box = pod_grid_along_axes(arena, network, &schedule->collective.groups),
                           .chunks = algorithm->is_synthesized ? 1 : schedule->chunks,
                           .least_ps = schedule->least_ps};
    pod_schedule *whole = pod_plan_schedule(&planner, algorithm);
    whole->network = schedule->network;
    return whole;
}
