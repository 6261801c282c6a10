/* Best first, in rounds. A plan's guess is corrected by how wrong the guess was for the nearest
 * plan that has been timed. Every other round is kept for layouts that are still untried, in case
 * the guesses are unfair to them. Rounds have a fixed size, so the number of threads does not show.
 */
#include "studies/search/search.h"

#include "base/progress.h"
#include "base/units.h"

#include <math.h>
#include <stdlib.h>

enum { ROUND = 8, KIN_PARTS = 8 };
/* How fast a timed plan stops telling of others, with their distance. */
#define FADING 0.4

void pod_search_offer(pod_search *search, pod_trial trial)
{
    pod_trial *copy = pod_arena_copy(search->arena, &trial, 1, sizeof trial);
    copy->outcome = NULL;
    copy->nearest_timed = NULL;
    search->layout_count = (int)pod_max(search->layout_count, trial.layout + 1);
    POD_PUSH(search->arena, &search->waiting, copy);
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

static pod_status run_trial(pod_arena *arena, void *context, pod_error *err)
{
    static const char *const bulky[] = {"collectives", "steps", "largest_arrays", "pod"};
    pod_outcome *outcome = context;
    pod_host host = {.ranks = pod_ranks_alone(), .threads = 1};
    pod_request request = outcome->request;
    request.is_trial = true;
    pod_option_set(arena, &request, POD_OPT_TIME_ONLY, "");
    POD_TRY(pod_study_run(arena, &request, &host, outcome->report, err));
    for (int i = 0; i < POD_COUNT(bulky); i++)
        json_object_object_del(outcome->report, bulky[i]);
    return POD_OK;
}

static bool holds_unless_denied(json_object *report, const char *key)
{
    return !pod_json_at(report, key) || json_object_get_boolean(pod_json_at(report, key));
}

static void read_outcome(const pod_search *search, pod_outcome *outcome)
{
    json_object *report = outcome->report;
    bool has_rate = search->ranks_by_rate && pod_json_at(report, "time_per_token_s");
    outcome->demand = (pod_demand){pod_json_real(report, has_rate ? "time_per_token_s" : "time_s"),
                                   pod_json_real(report, "hbm_peak_bytes")};
    outcome->fits = holds_unless_denied(report, "fits");
    outcome->fits_host = holds_unless_denied(report, "fits_host");
    outcome->meets_latency = holds_unless_denied(report, "meets_latency");
}

void pod_search_time(pod_search *search, const pod_trials *trials)
{
    for (int i = 0; i < trials->count; i++) {
        pod_trial *trial = trials->items[i];
        if (!trial->outcome) {
            trial->outcome = POD_NEW(search->arena, pod_outcome, 1);
            trial->outcome->request = search->base;
            search->space->spell(search, trial->plan, &trial->outcome->request);
        }
        trial->outcome->report = pod_json_put_object(search->reports, NULL);
        POD_PUSH(search->arena, &search->timed, trial);
    }
#pragma omp parallel for schedule(dynamic) num_threads(search->study->host->threads)
    for (int i = 0; i < trials->count; i++) {
        pod_outcome *outcome = trials->items[i]->outcome;
        outcome->status = pod_run_part(search->arena, run_trial, outcome, &outcome->error);
        read_outcome(search, outcome);
    }
    pod_checkpoint(search->arena);
}

bool pod_trial_is_feasible(const pod_trial *trial)
{
    const pod_outcome *outcome = trial->outcome;
    return outcome->status == POD_OK && outcome->fits && outcome->fits_host &&
           outcome->meets_latency;
}

typedef struct ranked {
    int tier, order;
    double cost, tie_break;
    pod_trial *trial;
} ranked;

static int best_first(const void *a, const void *b)
{
    const ranked *left = a, *right = b;
    if (left->tier != right->tier)
        return left->tier - right->tier;
    if (left->cost != right->cost)
        return left->cost < right->cost ? -1 : 1;
    if (left->tie_break != right->tie_break)
        return left->tie_break < right->tie_break ? -1 : 1;
    return left->order - right->order;
}

/* Keeps the best of each layout, up to `most` in all. */
static pod_trials best_of_layouts(pod_arena *arena, const pod_search *search, ranked *all,
                                  int count, int most)
{
    pod_arena *scratch = pod_arena_child(arena);
    ranked *bests = POD_NEW(scratch, ranked, search->layout_count);
    for (int i = 0; i < count; i++) {
        ranked *best = &bests[all[i].trial->layout];
        if (!best->trial || best_first(&all[i], best) < 0)
            *best = all[i];
    }
    count = 0;
    for (int layout = 0; layout < search->layout_count; layout++)
        if (bests[layout].trial)
            all[count++] = bests[layout];
    pod_arena_destroy(scratch);
    qsort(all, count, sizeof *all, best_first);
    pod_trials trials = {0};
    for (int i = 0; i < pod_min(count, most); i++)
        POD_PUSH(arena, &trials, all[i].trial);
    return trials;
}

pod_trials pod_search_ranking(const pod_search *search)
{
    ranked *all = pod_buffer_alloc(search->arena, (search->timed.count + 1) * sizeof *all);
    int count = 0;
    for (int i = 0; i < search->timed.count; i++) {
        pod_trial *trial = search->timed.items[i];
        pod_demand demand = trial->outcome->demand;
        if (pod_trial_is_feasible(trial))
            all[count++] = (ranked){0, i, demand.time_s / trial->work, demand.hbm_bytes, trial};
        else if (trial->outcome->status == POD_OK && trial->outcome->fits)
            all[count++] = (ranked){1, i, demand.time_s, demand.hbm_bytes, trial};
        else if (trial->outcome->status == POD_OK)
            all[count++] = (ranked){2, i, demand.hbm_bytes, demand.time_s, trial};
    }
    pod_trials ranking = best_of_layouts(search->arena, search, all, count, count);
    pod_buffer_free(all);
    return ranking;
}

static float distance_between(const pod_trial *a, const pod_trial *b)
{
    float distance = 0;
    for (int c = 0; c < POD_SEARCH_COORDINATES; c++)
        distance += fabsf(a->at[c] - b->at[c]);
    return distance;
}

static void learn_from(pod_search *search, const pod_trial *timed)
{
    for (int i = 0; timed->outcome->status == POD_OK && i < search->waiting.count; i++) {
        pod_trial *trial = search->waiting.items[i];
        float distance = distance_between(trial, timed);
        if (!trial->nearest_timed || distance < trial->nearest_distance) {
            trial->nearest_timed = timed;
            trial->nearest_distance = distance;
        }
    }
}

static double blend(double near, double far, double trust)
{
    return far + (near - far) * trust;
}

/* Far from all timed plans, the guess is taken to be as good as it was for the best. */
static double promise_of(const pod_search *search, const pod_trial *trial, const pod_trial *best)
{
    pod_demand expected = trial->guess;
    const pod_trial *near = trial->nearest_timed;
    if (near && best) {
        double trust = 1 / (1 + FADING * trial->nearest_distance * trial->nearest_distance);
        double near_bytes = near->outcome->demand.hbm_bytes / near->guess.hbm_bytes;
        expected.time_s *= blend(near->outcome->demand.time_s / near->guess.time_s,
                                 best->outcome->demand.time_s / best->guess.time_s, trust);
        expected.hbm_bytes *= blend(near_bytes, fmin(near_bytes, 1), trust);
    }
    double excess = fmax(1, expected.hbm_bytes / search->capacity_bytes) *
                    fmax(1, expected.time_s / search->latency_limit_s);
    excess *= excess;
    return expected.time_s / trial->work * excess * excess;
}

static double cost_at(const pod_trials *ranking, int place)
{
    const pod_trial *trial = place >= 0 && place < ranking->count ? ranking->items[place] : NULL;
    return trial && pod_trial_is_feasible(trial) ? trial->outcome->demand.time_s / trial->work
                                                 : INFINITY;
}

/* Drops the plans that are timed, or whose bounds keep them off the list. */
static void thin_out(pod_search *search, const pod_trials *ranking, const double *layout_costs)
{
    double last_cost = cost_at(ranking, search->top - 1);
    bool has_feasible = isfinite(cost_at(ranking, 0));
    int kept = 0;
    for (int i = 0; i < search->waiting.count; i++) {
        pod_trial *trial = search->waiting.items[i];
        if (trial->outcome)
            continue;
        const char *reason = NULL;
        if (has_feasible && trial->least.hbm_bytes > search->capacity_bytes)
            reason = "plans that cannot fit, since what they must keep fills HBM";
        else if (has_feasible && trial->least.time_s > search->latency_limit_s)
            reason = "plans that cannot meet --latency, even at the chips' peak rates";
        else if (trial->least.time_s / trial->work > fmin(last_cost, layout_costs[trial->layout]))
            reason = "plans that cannot win, even at the chips' peak rates";
        if (reason && !search->is_exhaustive && !trial->is_usual)
            pod_search_reject(search, reason);
        else
            search->waiting.items[kept++] = trial;
    }
    search->waiting.count = kept;
}

static pod_trials choose_round(pod_search *search, int size, bool wants_new_layouts)
{
    pod_arena *scratch = pod_arena_child(search->arena);
    pod_trials ranking = pod_search_ranking(search);
    double *layout_costs = POD_NEW(scratch, double, search->layout_count);
    for (int layout = 0; layout < search->layout_count; layout++)
        layout_costs[layout] = INFINITY;
    bool *is_tried = POD_NEW(scratch, bool, search->layout_count);
    for (int i = 0; i < ranking.count; i++) {
        layout_costs[ranking.items[i]->layout] = cost_at(&ranking, i);
        is_tried[ranking.items[i]->layout] = true;
    }
    thin_out(search, &ranking, layout_costs);
    double best_cost = cost_at(&ranking, 0);
    ranked *all = POD_NEW(scratch, ranked, search->waiting.count);
    for (int i = 0; i < search->waiting.count; i++) {
        pod_trial *trial = search->waiting.items[i];
        double promise = promise_of(search, trial, ranking.count ? ranking.items[0] : NULL);
        bool can_win = trial->least.time_s / trial->work < best_cost;
        int tier = trial->is_usual                                ? 0
                   : !can_win                                     ? 3
                   : wants_new_layouts && is_tried[trial->layout] ? 2
                                                                  : 1;
        all[i] = (ranked){tier, i, promise, trial->guess.hbm_bytes, trial};
    }
    pod_trials round = best_of_layouts(search->arena, search, all, search->waiting.count, size);
    pod_arena_destroy(scratch);
    return round;
}

/* The guesses are at their worst between plans of one layout, so a leader's nearest kin are
 * timed whatever they promise. */
static pod_trials choose_kin(pod_search *search, const pod_trial *best)
{
    POD_LIST(ranked) kin = {0};
    for (int i = 0; i < search->waiting.count; i++) {
        pod_trial *trial = search->waiting.items[i];
        if (trial->layout == best->layout)
            POD_PUSH(search->arena, &kin,
                     (ranked){0, i, distance_between(trial, best), trial->guess.time_s, trial});
    }
    if (kin.count > 1)
        qsort(kin.items, kin.count, sizeof *kin.items, best_first);
    pod_trials round = {0};
    for (int i = 0; i < pod_min(kin.count, pod_min(search->budget / KIN_PARTS, ROUND)); i++)
        POD_PUSH(search->arena, &round, kin.items[i].trial);
    return round;
}

/* The first of the leaders whose kin have not been timed; NULL if there is none. */
static pod_trial *next_to_climb_from(const pod_search *search)
{
    pod_trials ranking = pod_search_ranking(search);
    for (int i = 0; i < ranking.count && i < POD_SEARCH_LEADERS; i++)
        if (!ranking.items[i]->has_timed_kin)
            return ranking.items[i];
    return NULL;
}

static void climb_from_leaders(pod_search *search)
{
    for (pod_trial *leader; (leader = next_to_climb_from(search));) {
        pod_trials round = choose_kin(search, leader);
        leader->has_timed_kin = true;
        pod_search_time(search, &round);
        choose_round(search, 0, false); /* which thins out the plans that wait */
    }
}

void pod_search_explore(pod_search *search)
{
    if (search->is_exhaustive) {
        pod_search_time(search, &search->waiting);
        search->waiting = (pod_trials){0};
    }
    for (bool wants_new_layouts = true;; wants_new_layouts = !wants_new_layouts) {
        int left = (int)pod_max(search->budget - search->timed.count, 0);
        pod_trials round = choose_round(search, (int)pod_min(left, ROUND), wants_new_layouts);
        if (!round.count)
            break;
        pod_search_time(search, &round);
        for (int i = 0; i < round.count; i++)
            learn_from(search, round.items[i]);
    }
    climb_from_leaders(search);
}
