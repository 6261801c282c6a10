/* Which plans to time, in three steps:
 *   1. Best first, in rounds, until the budget is spent. A plan's estimate is corrected by how
 * wrong the estimate was for the nearest plan that has been timed. Every other round is kept for
 *      layouts that are still untried, in case the estimates are unfair to them.
 *   2. Hill climbing from the leaders, within their layouts, where the estimates are at their
 * worst.
 *   3. For the leaders alone, the choices that are too many to try on all.
 * Rounds have a fixed size, so the number of threads does not show. */
#include "studies/search/ranking.h"

#include "base/units.h"
#include "studies/search/candidates.h"

#include <math.h>

enum { ROUND_SIZE = 8, LEADERS = 3 };
/* One step of a climb takes at most one part in this many of the budget. */
enum { BUDGET_PARTS_FOR_A_STEP = 8 };
/* Finding the best placement takes 32 simulations, so on larger pods the folded one stands in. */
enum { MOST_DEVICES_TO_PLACE_WINNER = 256, MOST_DEVICES_TO_PLACE_OTHERS = 64 };
/* A timed plan says less about another as the square of their distance grows, at this rate. */
#define TRUST_FADING 0.4
/* Rounding must not lift the least cost that a plan may be expected to have above the one it has.
 */
#define ROUNDING_MARGIN 0.999

/* ---- What a plan promises */

static float distance_between(const pod_trial *a, const pod_trial *b)
{
    float distance = 0;
    for (int c = 0; c < POD_SEARCH_COORDINATES; c++)
        distance += fabsf(a->coordinates[c] - b->coordinates[c]);
    return distance;
}

static void find_nearest_timed(const pod_search *search, pod_trial *trial)
{
    for (; trial->compared_count < search->timed.count; trial->compared_count++) {
        const pod_trial *timed = search->timed.items[trial->compared_count];
        float distance = distance_between(trial, timed);
        if (timed->outcome->status == POD_OK &&
            (!trial->nearest_timed || distance < trial->nearest_distance)) {
            trial->nearest_timed = timed;
            trial->nearest_distance = distance;
        }
    }
}

/* What a timed plan took, over its estimate. */
static pod_demand ratios_of(const pod_trial *timed)
{
    return (pod_demand){timed->outcome->demand.time_s / timed->estimate.time_s,
                        timed->outcome->demand.hbm_bytes / timed->estimate.hbm_bytes};
}

static double blend(double near, double far, double trust)
{
    return far + (near - far) * trust;
}

/* Far from all timed plans, an estimate of time is taken to be as good as it was for the best plan,
 * and one of memory not to be too low. */
static pod_demand corrected_estimate(const pod_trial *trial, const pod_trial *best)
{
    const pod_trial *near = trial->nearest_timed;
    if (!near || !best)
        return trial->estimate;
    double trust = 1 / (1 + TRUST_FADING * trial->nearest_distance * trial->nearest_distance);
    pod_demand ratios = ratios_of(near);
    return (pod_demand){
        trial->estimate.time_s * blend(ratios.time_s, ratios_of(best).time_s, trust),
        trial->estimate.hbm_bytes * blend(ratios.hbm_bytes, fmin(ratios.hbm_bytes, 1), trust)};
}

/* No estimate is corrected by less than these factors. */
static pod_demand least_ratios(const pod_search *search, const pod_trial *best)
{
    pod_demand least = {best ? ratios_of(best).time_s : 1, 1};
    for (int i = 0; i < search->timed.count; i++) {
        if (search->timed.items[i]->outcome->status != POD_OK)
            continue;
        pod_demand own = ratios_of(search->timed.items[i]);
        least = (pod_demand){fmin(least.time_s, own.time_s), fmin(least.hbm_bytes, own.hbm_bytes)};
    }
    return (pod_demand){ROUNDING_MARGIN * least.time_s, ROUNDING_MARGIN * least.hbm_bytes};
}

/* The estimate may be wrong, so a plan that seems to miss a limit is not ruled out, but pays the
 * fourth power of its excess. */
static double expected_cost(const pod_search *search, pod_demand expected, double work)
{
    double excess = fmax(1, expected.hbm_bytes / search->capacity_bytes) *
                    fmax(1, expected.time_s / search->latency_limit_s);
    double squared = excess * excess;
    return expected.time_s / work * squared * squared;
}

/* ---- 1. Best first */

enum { DEFAULT_PLAN, MAY_WIN, HAS_TRIED_LAYOUT, CANNOT_WIN, NO_PLAN };

/* A round takes the best plan of each of the best layouts. To correct every plan's estimate would
 * take longer than the round itself, so that is done only for those that could be among them. */
typedef struct chooser {
    const pod_search *search;
    const pod_trial *best; /* so far; may be NULL */
    double best_cost;
    pod_demand least_ratios;
    int *tier_of_layout;
    int size, count;
    pod_ranked_trial chosen[ROUND_SIZE + 1]; /* in order */
} chooser;

static bool is_behind(int tier, double least_cost, const pod_ranked_trial *rival)
{
    return tier != rival->tier ? tier > rival->tier : least_cost > rival->cost;
}

static bool misses_round(const chooser *c, int tier, double least_cost)
{
    return c->count == c->size && is_behind(tier, least_cost, &c->chosen[c->size - 1]);
}

/* It has no trial if none of the layout's plans could be in the round. */
static pod_ranked_trial best_of_layout(const chooser *c, int layout)
{
    const pod_candidates *waiting = &c->search->layouts.items[layout].waiting;
    pod_ranked_trial best = {.tier = NO_PLAN};
    for (int i = 0; i < waiting->count; i++) {
        pod_candidate *own = &waiting->items[i];
        int tier = own->is_default                       ? DEFAULT_PLAN
                   : pod_least_cost(own) >= c->best_cost ? CANNOT_WIN
                                                         : c->tier_of_layout[layout];
        pod_demand least = {own->estimate.time_s * c->least_ratios.time_s,
                            own->estimate.hbm_bytes * c->least_ratios.hbm_bytes};
        double least_cost = expected_cost(c->search, least, own->work);
        if (is_behind(tier, least_cost, &best) || misses_round(c, tier, least_cost))
            continue;
        pod_trial *trial = pod_trial_of(c->search, layout, own);
        find_nearest_timed(c->search, trial);
        double cost = expected_cost(c->search, corrected_estimate(trial, c->best), own->work);
        pod_ranked_trial ranked = {trial, tier, cost, own->estimate.hbm_bytes, layout};
        if (pod_ranks_before(&ranked, &best))
            best = ranked;
    }
    return best;
}

/* Each has the best tier and the least cost that any of its plans could have. */
static pod_ranked_trial *rank_layouts(pod_arena *arena, const chooser *c)
{
    int count = c->search->layouts.count;
    pod_ranked_trial *all = POD_NEW(arena, pod_ranked_trial, count);
    for (int i = 0; i < count; i++) {
        const pod_layout_plans *layout = &c->search->layouts.items[i];
        all[i] =
            (pod_ranked_trial){.tier = layout->has_default ? DEFAULT_PLAN : c->tier_of_layout[i],
                               .cost = layout->lowest_estimated_cost * c->least_ratios.time_s,
                               .order = i};
    }
    pod_sort_ranked(all, count);
    return all;
}

static pod_trials choose_round(const pod_search *search, int size, bool wants_new_layouts)
{
    pod_arena *scratch = pod_arena_child(search->arena);
    pod_trials ranking = pod_search_ranking(search);
    const pod_trial *best = ranking.count ? ranking.items[0] : NULL;
    chooser c = {search,
                 best,
                 pod_cost_at(&ranking, 0),
                 least_ratios(search, best),
                 POD_NEW(scratch, int, search->layouts.count),
                 .size = size};
    for (int layout = 0; layout < search->layouts.count; layout++)
        c.tier_of_layout[layout] = MAY_WIN;
    for (int i = 0; wants_new_layouts && i < ranking.count; i++)
        c.tier_of_layout[ranking.items[i]->layout] = HAS_TRIED_LAYOUT;
    const pod_ranked_trial *next = rank_layouts(scratch, &c), *end = next + search->layouts.count;
    for (; next < end && !misses_round(&c, next->tier, next->cost); next++) {
        c.chosen[c.count] = best_of_layout(&c, next->order);
        c.count += c.chosen[c.count].trial != NULL;
        pod_sort_ranked(c.chosen, c.count);
        c.count = (int)pod_min(c.count, size);
    }
    pod_arena_destroy(scratch);
    return pod_best_trials(search->arena, c.chosen, c.count, size);
}

static void time_and_prune(pod_search *search, const pod_trials *trials)
{
    pod_stop_waiting(search, trials);
    pod_search_time(search, trials);
    pod_prune(search);
}

static void spend_budget(pod_search *search)
{
    for (int number = 0; search->waiting_count && search->timed.count < search->options.budget;
         number++) {
        int size = (int)pod_min(search->options.budget - search->timed.count, ROUND_SIZE);
        pod_trials round = choose_round(search, size, number % 2 == 0);
        time_and_prune(search, &round);
    }
}

/* ---- 2. Hill climbing */

static pod_trials nearest_of_layout(const pod_search *search, const pod_trial *leader)
{
    const pod_candidates *waiting = &search->layouts.items[leader->layout].waiting;
    int count = waiting->count;
    pod_ranked_trial *all = pod_bulk_alloc(search->arena, count * sizeof *all);
    for (int i = 0; i < count; i++) {
        pod_trial *trial = pod_trial_of(search, leader->layout, &waiting->items[i]);
        all[i] = (pod_ranked_trial){trial, 0, distance_between(trial, leader),
                                    trial->estimate.time_s, i};
    }
    int most = (int)pod_min(search->options.budget / BUDGET_PARTS_FOR_A_STEP, ROUND_SIZE);
    pod_trials nearest = pod_best_trials(search->arena, all, count, most);
    pod_bulk_free(all);
    return nearest;
}

static pod_trials leaders_of(const pod_search *search)
{
    pod_trials leaders = pod_search_ranking(search);
    leaders.count = (int)pod_min(leaders.count, LEADERS);
    return leaders;
}

/* This returns NULL once every leader has beaten its neighbours. */
static pod_trial *next_to_climb_from(const pod_search *search)
{
    pod_trials leaders = leaders_of(search);
    for (int i = 0; i < leaders.count; i++)
        if (!leaders.items[i]->has_timed_neighbours)
            return leaders.items[i];
    return NULL;
}

static void climb_from_leaders(pod_search *search)
{
    for (pod_trial *leader; (leader = next_to_climb_from(search));) {
        pod_trials neighbours = nearest_of_layout(search, leader);
        leader->has_timed_neighbours = true;
        time_and_prune(search, &neighbours);
    }
}

/* ---- 3. Refinements */

static void refine_leaders(pod_search *search)
{
    pod_trials leaders = leaders_of(search), variants = {0};
    for (int i = 0; i < leaders.count; i++)
        if (pod_trial_is_feasible(leaders.items[i]))
            search->space.refine(search, leaders.items[i], &variants);
    pod_search_time(search, &variants);
}

static void place_leaders(pod_search *search)
{
    pod_trials leaders = leaders_of(search), placed = {0};
    for (int i = 0; i < leaders.count; i++) {
        if (!leaders.items[i]->outcome->summary.fits)
            continue;
        int most_devices = i == 0 ? MOST_DEVICES_TO_PLACE_WINNER : MOST_DEVICES_TO_PLACE_OTHERS;
        bool tries_all = search->options.is_exhaustive || search->device_count <= most_devices;
        pod_trial *trial = pod_arena_copy(search->arena, leaders.items[i], 1, sizeof *trial);
        trial->is_default = false;
        trial->placement = tries_all ? POD_PLACE_BEST : POD_PLACE_FOLDED;
        POD_PUSH(search->arena, &placed, trial);
    }
    pod_search_time(search, &placed);
}

void pod_search_explore(pod_search *search)
{
    if (search->options.is_exhaustive) {
        pod_trials all = pod_take_all(search);
        pod_search_time(search, &all);
    } else {
        spend_budget(search);
        climb_from_leaders(search);
    }
    if (search->space.refine)
        refine_leaders(search);
    if (!search->options.holds_placement)
        place_leaders(search);
}
