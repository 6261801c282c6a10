/* The plans that a search found, why the best wins, and what became of the rest. */
#include "studies/search/search.h"

#include "base/units.h"

#include <math.h>

/* What the report of a search takes from that of a plan. */
static const char *const figures[] = {"time_s",
                                      "fits",
                                      "hbm_peak_bytes",
                                      "hbm_capacity_bytes",
                                      "flops",
                                      "mfu",
                                      "bound",
                                      "time",
                                      "mesh",
                                      "recipe",
                                      "pipeline",
                                      "memory",
                                      "communication",
                                      "tokens",
                                      "tokens_per_s",
                                      "tokens_per_s_per_chip",
                                      "meets_latency",
                                      "fits_host",
                                      "time_per_token_s",
                                      "usd_per_million_tokens",
                                      "price",
                                      "budget"};

static void copy_figures(json_object *from, json_object *to)
{
    for (int i = 0; i < POD_COUNT(figures); i++)
        if (pod_json_at(from, figures[i]))
            pod_json_put(to, figures[i], json_object_get(pod_json_at(from, figures[i])));
}

/* What sets the plan apart from the others: its einsum, or the flags that the search chose. */
static const char *choice_of(const pod_search *search, const pod_trial *trial)
{
    const pod_request *request = &trial->outcome->request;
    pod_strings words = {0};
    if (request->operands.count)
        POD_PUSH(search->arena, &words, request->operands.items[0]);
    for (int i = 0; i < POD_OPTION_COUNT; i++) {
        pod_option option = (pod_option)((POD_OPT_MESH + i) % POD_OPTION_COUNT);
        const char *value = pod_option_value(request, option),
                   *given = pod_option_value(&search->base, option);
        bool is_shown = option == POD_OPT_MESH && !words.count;
        if (value && (is_shown || !given || strcmp(given, value) != 0))
            POD_PUSH(search->arena, &words,
                     pod_format(search->arena, "%s%s%s", pod_options[option].name,
                                *value ? " " : "", value));
    }
    return pod_join(search->arena, &words, " ");
}

static void describe_plan(const pod_search *search, const pod_trial *trial, json_object *entry)
{
    const pod_outcome *outcome = trial->outcome;
    pod_strings words = pod_request_words(search->arena, &outcome->request);
    copy_figures(outcome->report, entry);
    pod_json_put_text(entry, "choice", choice_of(search, trial));
    pod_json_put_texts(entry, "args", &words);
    pod_json_put_text(entry, "jax", pod_jax_code(search, outcome));
    if (search->space->describe)
        search->space->describe(search, trial, entry);
}

static double cost_of(const pod_trial *trial)
{
    return trial->outcome->demand.time_s / trial->work;
}

/* Names the part of the time in which the two differ most. */
static const char *compare(const pod_search *search, const pod_trial *best, const pod_trial *other,
                           const char *title)
{
    static const char *const parts[][2] = {{"time.compute_s", "computing"},
                                           {"time.network_s", "on communication"},
                                           {"time.memory_s", "waiting for HBM"},
                                           {"time.host_s", "waiting for the host"},
                                           {"time.overhead_s", "starting ops"}};
    pod_arena *arena = search->arena;
    const pod_outcome *outcome = other->outcome;
    title = pod_format(arena, "%s (%s)", title, choice_of(search, other));
    if (!outcome->fits)
        return pod_format(
            arena, "%s needs %s of HBM, %s too much", title,
            pod_format_bytes(arena, outcome->demand.hbm_bytes),
            pod_format_bytes(arena, outcome->demand.hbm_bytes - search->capacity_bytes));
    if (!outcome->fits_host)
        return pod_format(arena, "%s offloads more than the hosts can hold", title);
    if (!outcome->meets_latency)
        return pod_format(arena, "%s takes %s, which is above --latency", title,
                          pod_format_seconds(arena, outcome->demand.time_s));
    double excess = cost_of(other) / cost_of(best) - 1;
    if (!(excess > 0))
        return pod_format(arena, "%s is as fast, and needs %s HBM", title,
                          outcome->demand.hbm_bytes > best->outcome->demand.hbm_bytes ? "more"
                                                                                      : "as much");
    if (other->work != best->work)
        return pod_format(arena, "%s gives %.3g%% fewer tokens a second", title,
                          100 * excess / (1 + excess));
    int widest = 0;
    double gaps_s[POD_COUNT(parts)];
    for (int i = 0; i < POD_COUNT(parts); i++) {
        gaps_s[i] = pod_json_real(outcome->report, parts[i][0]) -
                    pod_json_real(best->outcome->report, parts[i][0]);
        widest = gaps_s[i] > gaps_s[widest] ? i : widest;
    }
    return pod_format(arena, "%s takes %s: it spends %s more %s", title,
                      excess < 0.99 ? pod_format(arena, "%.2g%% longer", 100 * excess)
                                    : pod_format(arena, "%.3g times as long", 1 + excess),
                      pod_format_seconds(arena, fmax(gaps_s[widest], 0)), parts[widest][1]);
}

static const char *verdict(const pod_search *search, const pod_trial *best)
{
    pod_arena *arena = search->arena;
    const pod_outcome *outcome = best->outcome;
    if (!outcome->fits)
        return pod_format(arena,
                          "no plan fits: the smallest needs %s of HBM on a device that has %s, so "
                          "try %.2g times the chips, or smaller arrays",
                          pod_format_bytes(arena, outcome->demand.hbm_bytes),
                          pod_format_bytes(arena, search->capacity_bytes),
                          exp2(ceil(log2(outcome->demand.hbm_bytes / search->capacity_bytes))));
    if (!outcome->fits_host)
        return "no plan fits: those that fit in HBM offload more than the hosts can hold";
    if (!outcome->meets_latency)
        return pod_format(arena, "no plan meets --latency: the fastest that fits takes %s",
                          pod_format_seconds(arena, outcome->demand.time_s));
    double share = outcome->demand.time_s > 0 ? 100 / outcome->demand.time_s : 0;
    return pod_format(arena,
                      "it spends %.0f%% of its time computing and %.0f%% on communication, and "
                      "fills %.0f%% of HBM",
                      share * pod_json_real(outcome->report, "time.compute_s"),
                      share * pod_json_real(outcome->report, "time.network_s"),
                      100 * outcome->demand.hbm_bytes / search->capacity_bytes);
}

static void explain_best(const pod_search *search, const pod_trials *ranking)
{
    const pod_trial *best = ranking->items[0], *usual = NULL, *faster = NULL;
    json_object *why = pod_json_put_array(search->study->report, "why");
    pod_json_put_text(why, NULL, verdict(search, best));
    if (!pod_trial_is_feasible(best))
        return;
    for (int i = 0; i < search->timed.count; i++) {
        const pod_trial *trial = search->timed.items[i];
        if (trial->outcome->status != POD_OK)
            continue;
        usual = trial->is_usual ? trial : usual;
        if (cost_of(trial) < cost_of(best) &&
            (!faster || trial->outcome->demand.hbm_bytes < faster->outcome->demand.hbm_bytes))
            faster = trial;
    }
    const pod_trial *next = ranking->count > 1 ? ranking->items[1] : NULL;
    if (next)
        pod_json_put_text(why, NULL, compare(search, best, next, "the next best"));
    if (usual && usual != best && usual != next)
        pod_json_put_text(
            why, NULL,
            compare(search, best, usual,
                    search->base.operands.count ? "the einsum as written" : "the default"));
    if (faster && faster != usual && faster != next)
        pod_json_put_text(why, NULL, compare(search, best, faster, "a faster plan"));
}

static void describe_rejects(pod_search *search)
{
    for (int i = 0; i < search->timed.count; i++) {
        const pod_trial *trial = search->timed.items[i];
        const pod_outcome *outcome = trial->outcome;
        if (pod_trial_is_feasible(trial))
            continue;
        pod_reject *reject =
            pod_search_reject(search, outcome->status != POD_OK ? "plans that could not be timed"
                                      : outcome->fits && outcome->fits_host
                                          ? "plans that were timed, and miss --latency"
                                          : "plans that were timed, and do not fit");
        if (!reject->example)
            reject->example = pod_format(search->arena, "%s%s%s", choice_of(search, trial),
                                         outcome->status == POD_OK ? "" : ": ",
                                         outcome->status == POD_OK ? "" : outcome->error.message);
    }
    json_object *entries = pod_json_put_array(search->study->report, "rejected");
    for (int n = 0; n < search->rejects.count; n++) {
        const pod_reject *r = &search->rejects.items[n];
        json_object *entry = pod_json_put_object(entries, NULL);
        pod_json_put_text(entry, "reason", r->reason);
        pod_json_put_integer(entry, "count", r->count);
        pod_json_put_text(entry, "example", r->example);
    }
}

static void describe_coverage(const pod_search *search, const pod_trial *best)
{
    int open = 0;
    for (int i = 0; i < search->waiting.count; i++) {
        const pod_trial *trial = search->waiting.items[i];
        open += trial->least.hbm_bytes <= search->capacity_bytes &&
                trial->least.time_s <= search->latency_limit_s &&
                (!pod_trial_is_feasible(best) || trial->least.time_s / trial->work < cost_of(best));
    }
    json_object *coverage = pod_json_put_object(search->study->report, "search");
    pod_json_put_integer(coverage, "timed", search->timed.count);
    pod_json_put_integer(coverage, "untried", open);
    pod_json_put_bool(coverage, "is_complete", open == 0);
}

void pod_describe_search(pod_search *search, const pod_trials *ranking)
{
    json_object *report = search->study->report;
    const pod_trial *best = ranking->items[0];
    pod_json_put_text(report, "command", pod_command_names[POD_SEARCH]);
    pod_json_put_text(report, "searched", pod_command_names[search->base.command]);
    copy_figures(best->outcome->report, report);
    if (pod_json_at(best->outcome->report, "model"))
        pod_json_put(report, "model", json_object_get(pod_json_at(best->outcome->report, "model")));
    json_object *plans = pod_json_put_array(report, "plans");
    for (int i = 0; i < pod_min(ranking->count, search->top); i++)
        if (pod_trial_is_feasible(ranking->items[i]) || !pod_trial_is_feasible(best))
            describe_plan(search, ranking->items[i], pod_json_put_object(plans, NULL));
    explain_best(search, ranking);
    describe_rejects(search);
    describe_coverage(search, best);
}
