#include "studies/search/ranking.h"

#include "base/progress.h"
#include "chip/memory.h"
#include "studies/search/candidates.h"

#include <math.h>

/* Large pods take longer to simulate, and so get fewer plans. */
enum { SMALL_POD_DEVICES = 64, SMALL_POD_BUDGET = 160, LEAST_BUDGET = 64 };

static int default_budget(int devices)
{
    double share = sqrt(fmin(1, (double)SMALL_POD_DEVICES / devices));
    return (int)fmax(LEAST_BUDGET, SMALL_POD_BUDGET * share);
}

pod_search pod_search_make(pod_arena *arena, const pod_search_options *options,
                           pod_search_space space)
{
    const pod_topology *topology = options->setup.topology;
    pod_search search = {.arena = arena,
                         .options = *options,
                         .hardware = &topology->hardware,
                         .device_count = topology->network->device_count,
                         .capacity_bytes = (double)pod_hbm_capacity_bytes(&topology->hardware.chip),
                         .latency_limit_s = INFINITY,
                         .space = space};
    search.options.setup.needs_only_times = true;
    if (!options->budget)
        search.options.budget = default_budget(search.device_count);
    return search;
}

pod_reject *pod_search_reject(pod_search *search, const char *reason)
{
    int i = 0;
    while (i < search->rejects.count && strcmp(search->rejects.items[i].reason, reason) != 0)
        i++;
    if (i == search->rejects.count)
        POD_PUSH(search->arena, &search->rejects, (pod_reject){.reason = reason});
    search->rejects.items[i].count++;
    return &search->rejects.items[i];
}

static const char *reason_against(const pod_trial_outcome *outcome)
{
    if (outcome->status != POD_OK)
        return "plans that could not be timed";
    if (!outcome->summary.fits || !outcome->summary.fits_host)
        return "plans that were timed, and do not fit";
    return "plans that were timed, and miss --latency";
}

static void reject_infeasible(pod_search *search)
{
    for (int i = 0; i < search->timed.count; i++) {
        const pod_trial *trial = search->timed.items[i];
        if (pod_trial_is_feasible(trial))
            continue;
        pod_reject *reject = pod_search_reject(search, reason_against(trial->outcome));
        if (!reject->example)
            reject->example = trial;
    }
}

static void find_rivals(const pod_search *search, const pod_trials *ranking, pod_findings *found)
{
    found->next_best = ranking->count > 1 ? ranking->items[1] : NULL;
    for (int i = 0; i < search->timed.count; i++) {
        const pod_trial *trial = search->timed.items[i];
        if (trial->outcome->status != POD_OK)
            continue;
        if (trial->is_default)
            found->by_default = trial;
        if (pod_trial_cost(trial) < pod_trial_cost(ranking->items[0]) &&
            (!found->faster ||
             trial->outcome->demand.hbm_bytes < found->faster->outcome->demand.hbm_bytes))
            found->faster = trial;
    }
}

/* A plan that is not feasible is listed only if none is. */
static pod_trials list_plans(const pod_trials *ranking, int top)
{
    pod_trials listed = *ranking;
    listed.count = (int)pod_min(ranking->count, top);
    if (pod_trial_is_feasible(listed.items[0]))
        while (!pod_trial_is_feasible(listed.items[listed.count - 1]))
            listed.count--;
    return listed;
}

pod_status pod_search_run(pod_search *search, pod_findings *out, pod_error *err)
{
    const pod_search_options *options = &search->options;
    int offered = search->waiting_count;
    pod_progress_begin(search->arena, "searching",
                       options->is_exhaustive ? offered : pod_min(options->budget, offered));
    pod_search_explore(search);
    out->timed_count = search->timed.count;
    pod_trials ranking = pod_search_ranking(search);
    if (!ranking.count) { /* Every plan failed, most likely for one reason. */
        *err = search->timed.items[0]->outcome->error;
        return search->timed.items[0]->outcome->status;
    }
    out->plans = list_plans(&ranking, options->top);
    out->ranks_by_rate = search->ranks_by_rate;
    out->untried_count = pod_count_contenders(search, pod_cost_at(&ranking, 0));
    find_rivals(search, &ranking, out);
    reject_infeasible(search);
    out->rejects = search->rejects;
    return pod_search_profile(search, ranking.items[0], &out->profile, err);
}
