#include "studies/search/candidates.h"

#include "studies/search/ranking.h"

#include <math.h>

static double higher(double a, double b)
{
    return a > b ? a : b;
}

static void sum_up(pod_layout_plans *layout)
{
    pod_layout_plans sums = {.waiting = layout->waiting, .lowest_estimated_cost = INFINITY};
    for (int i = 0; i < layout->waiting.count; i++) {
        const pod_candidate *own = &layout->waiting.items[i];
        double estimated_cost = own->estimate.time_s / own->work;
        sums.has_default |= own->is_default;
        sums.highest_bound =
            (pod_demand){higher(sums.highest_bound.time_s, own->bound.time_s),
                         higher(sums.highest_bound.hbm_bytes, own->bound.hbm_bytes)};
        sums.highest_least_cost = higher(sums.highest_least_cost, pod_least_cost(own));
        if (estimated_cost < sums.lowest_estimated_cost)
            sums.lowest_estimated_cost = estimated_cost;
    }
    *layout = sums;
}

void pod_search_offer(pod_search *search, const pod_candidate *candidates, int count)
{
    pod_layout_plans layout = {
        .waiting = {pod_arena_copy(search->arena, candidates, count, sizeof *candidates), count,
                    count}};
    sum_up(&layout);
    POD_PUSH(search->arena, &search->layouts, layout);
    search->waiting_count += count;
}

pod_trial *pod_trial_of(const pod_search *search, int layout, pod_candidate *candidate)
{
    if (candidate->trial)
        return candidate->trial;
    pod_trial *trial = candidate->trial = POD_NEW(search->arena, pod_trial, 1);
    *trial = (pod_trial){.layout = layout,
                         .is_default = candidate->is_default,
                         .work = candidate->work,
                         .estimate = candidate->estimate};
    search->space.describe(search, candidate, trial);
    return trial;
}

static void keep_first(pod_search *search, pod_layout_plans *layout, int count)
{
    search->waiting_count -= layout->waiting.count - count;
    layout->waiting.count = count;
    sum_up(layout);
}

void pod_stop_waiting(pod_search *search, const pod_trials *trials)
{
    for (int t = 0; t < trials->count; t++) {
        pod_layout_plans *layout = &search->layouts.items[trials->items[t]->layout];
        int kept = 0;
        for (int i = 0; i < layout->waiting.count; i++)
            if (layout->waiting.items[i].trial != trials->items[t])
                layout->waiting.items[kept++] = layout->waiting.items[i];
        keep_first(search, layout, kept);
    }
}

pod_trials pod_take_all(pod_search *search)
{
    pod_trials all = {0};
    for (int number = 0; number < search->layouts.count; number++) {
        pod_layout_plans *layout = &search->layouts.items[number];
        for (int i = 0; i < layout->waiting.count; i++)
            POD_PUSH(search->arena, &all, pod_trial_of(search, number, &layout->waiting.items[i]));
        keep_first(search, layout, 0);
    }
    return all;
}

/* There is no reason if the plan may yet be listed. */
static const char *reason_to_drop(const pod_search *search, pod_demand bound, double least_cost,
                                  double cost_to_beat)
{
    if (bound.hbm_bytes > search->capacity_bytes)
        return "plans that cannot fit, since what they must keep fills HBM";
    if (bound.time_s > search->latency_limit_s)
        return "plans that cannot meet --latency, even at the chips' peak rates";
    if (least_cost > cost_to_beat)
        return "plans that cannot win, even at the chips' peak rates";
    return NULL;
}

static void prune_layout(pod_search *search, pod_layout_plans *layout, double cost_to_beat)
{
    if (!reason_to_drop(search, layout->highest_bound, layout->highest_least_cost, cost_to_beat))
        return;
    int kept = 0;
    for (int i = 0; i < layout->waiting.count; i++) {
        const pod_candidate *own = &layout->waiting.items[i];
        const char *reason = reason_to_drop(search, own->bound, pod_least_cost(own), cost_to_beat);
        if (reason && !own->is_default)
            pod_search_reject(search, reason);
        else
            layout->waiting.items[kept++] = *own;
    }
    keep_first(search, layout, kept);
}

void pod_prune(pod_search *search)
{
    pod_trials ranking = pod_search_ranking(search);
    if (!isfinite(
            pod_cost_at(&ranking, 0))) /* Until one is feasible, the nearest miss is wanted. */
        return;
    /* To be listed, a plan must beat both the last on the list and the best of its layout. */
    double *to_beat = pod_bulk_alloc(search->arena, search->layouts.count * sizeof *to_beat);
    double last_cost = pod_cost_at(&ranking, search->options.top - 1);
    for (int layout = 0; layout < search->layouts.count; layout++)
        to_beat[layout] = last_cost;
    for (int i = 0; i < ranking.count; i++)
        to_beat[ranking.items[i]->layout] = fmin(last_cost, pod_cost_at(&ranking, i));
    for (int layout = 0; layout < search->layouts.count; layout++)
        prune_layout(search, &search->layouts.items[layout], to_beat[layout]);
    pod_bulk_free(to_beat);
}

int pod_count_contenders(const pod_search *search, double cost)
{
    int count = 0;
    for (int layout = 0; layout < search->layouts.count; layout++) {
        const pod_candidates *waiting = &search->layouts.items[layout].waiting;
        for (int i = 0; i < waiting->count; i++) {
            const pod_candidate *own = &waiting->items[i];
            count += !reason_to_drop(search, own->bound, 0, 0) && pod_least_cost(own) < cost;
        }
    }
    return count;
}
