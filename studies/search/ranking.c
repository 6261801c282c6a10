#include "studies/search/ranking.h"

#include <math.h>
#include <stdlib.h>

bool pod_trial_is_feasible(const pod_trial *trial)
{
    const pod_trial_outcome *outcome = trial->outcome;
    return outcome->status == POD_OK && outcome->summary.fits && outcome->summary.fits_host &&
           outcome->meets_latency;
}

double pod_trial_cost(const pod_trial *trial)
{
    return trial->outcome->demand.time_s / trial->work;
}

static int best_first(const void *a, const void *b)
{
    const pod_ranked_trial *left = a, *right = b;
    if (left->tier != right->tier)
        return left->tier - right->tier;
    if (left->cost != right->cost)
        return left->cost < right->cost ? -1 : 1;
    if (left->tie_break != right->tie_break)
        return left->tie_break < right->tie_break ? -1 : 1;
    return left->order - right->order;
}

void pod_sort_ranked(pod_ranked_trial *all, int count)
{
    qsort(all, count, sizeof *all, best_first);
}

bool pod_ranks_before(const pod_ranked_trial *a, const pod_ranked_trial *b)
{
    return best_first(a, b) < 0;
}

pod_trials pod_best_trials(pod_arena *arena, pod_ranked_trial *all, int count, int most)
{
    pod_sort_ranked(all, count);
    pod_trials trials = {0};
    for (int i = 0; i < pod_min(count, most); i++)
        POD_PUSH(arena, &trials, all[i].trial);
    return trials;
}

/* A plan that is not feasible is judged by what it lacks. */
static pod_ranked_trial rank_by_outcome(pod_trial *trial, int order)
{
    enum { FEASIBLE, FITS_IN_HBM, TOO_LARGE };
    pod_demand demand = trial->outcome->demand;
    if (pod_trial_is_feasible(trial))
        return (pod_ranked_trial){trial, FEASIBLE, pod_trial_cost(trial), demand.hbm_bytes, order};
    if (trial->outcome->summary.fits)
        return (pod_ranked_trial){trial, FITS_IN_HBM, demand.time_s, demand.hbm_bytes, order};
    return (pod_ranked_trial){trial, TOO_LARGE, demand.hbm_bytes, demand.time_s, order};
}

pod_trials pod_search_ranking(const pod_search *search)
{
    pod_arena *scratch = pod_arena_child(search->arena);
    pod_ranked_trial *all = POD_NEW(scratch, pod_ranked_trial, search->timed.count);
    int count = 0, kept = 0;
    for (int i = 0; i < search->timed.count; i++)
        if (search->timed.items[i]->outcome->status == POD_OK)
            all[count++] = rank_by_outcome(search->timed.items[i], i);
    pod_trials ranking = pod_best_trials(search->arena, all, count, count);
    bool *is_listed = POD_NEW(scratch, bool, search->layouts.count);
    for (int i = 0; i < ranking.count; i++) {
        pod_trial *trial = ranking.items[i];
        if (!is_listed[trial->layout])
            ranking.items[kept++] = trial;
        is_listed[trial->layout] = true;
    }
    ranking.count = kept;
    pod_arena_destroy(scratch);
    return ranking;
}

double pod_cost_at(const pod_trials *ranking, int place)
{
    return place < ranking->count && pod_trial_is_feasible(ranking->items[place])
               ? pod_trial_cost(ranking->items[place])
               : INFINITY;
}
