/* podsim search, from its options to its report. */
#include "studies/search/search.h"

#include "base/progress.h"
#include "base/units.h"
#include "chip/memory.h"

#include <math.h>

enum { DEFAULT_TOP = 10, MOST_TOP = 100 * 1000 };
/* Large pods take longer to simulate, and so get fewer plans. */
enum { SMALL_POD_DEVICES = 64, SMALL_POD_BUDGET = 160, LEAST_BUDGET = 64 };

static int usual_budget(int devices)
{
    double share = sqrt(fmin(1, (double)SMALL_POD_DEVICES / devices));
    return (int)fmax(LEAST_BUDGET, SMALL_POD_BUDGET * share);
}

static pod_status read_options(pod_search *search, pod_error *err)
{
    static const pod_option for_one_run[] = {POD_OPT_VALUES, POD_OPT_VERIFY, POD_OPT_IN,
                                             POD_OPT_OUT,    POD_OPT_DUMP,   POD_OPT_TRACE};
    static const pod_option own[] = {POD_OPT_TOP,    POD_OPT_BUDGET,   POD_OPT_EXHAUSTIVE,
                                     POD_OPT_JSON,   POD_OPT_THREADS,  POD_OPT_CSV,
                                     POD_OPT_REPORT, POD_OPT_TIME_ONLY};
    const pod_request *request = search->study->request;
    for (int i = 0; i < POD_COUNT(for_one_run); i++)
        if (pod_option_value(request, for_one_run[i]))
            return pod_fail(err, POD_EINVAL,
                            "%s is for a single run; add it to a plan that the search finds",
                            pod_options[for_one_run[i]].name);

    search->is_exhaustive = pod_option_value(request, POD_OPT_EXHAUSTIVE);
    if (search->is_exhaustive && pod_option_value(request, POD_OPT_BUDGET))
        return pod_fail(err, POD_EINVAL, "choose --budget or --exhaustive, not both");
    search->top = DEFAULT_TOP;
    search->budget = usual_budget(search->study->network->device_count);
    POD_TRY(pod_option_integer(request, POD_OPT_TOP, 1, MOST_TOP, &search->top, err));
    POD_TRY(pod_option_integer(request, POD_OPT_BUDGET, 1, INT32_MAX, &search->budget, err));
    search->base = *request;
    search->base.is_search = false;
    for (int i = 0; i < POD_COUNT(own); i++)
        pod_option_set(search->arena, &search->base, own[i], NULL);
    if (request->command == POD_MATMUL)
        pod_option_set(search->arena, &search->base, POD_OPT_TIME_ONLY, "");
    return POD_OK;
}

static void add_placement(pod_search *search, const pod_trial *leader, const char *method,
                          pod_trials *round)
{
    pod_trial *trial = pod_arena_copy(search->arena, leader, 1, sizeof *leader);
    trial->is_usual = false;
    trial->outcome = POD_NEW(search->arena, pod_outcome, 1);
    trial->outcome->request = leader->outcome->request;
    pod_option_set(search->arena, &trial->outcome->request, POD_OPT_PLACEMENT, method);
    POD_PUSH(search->arena, round, trial);
}

/* The best few plans get the choices that are too many to try on all. */
static void refine_leaders(pod_search *search)
{
    pod_trials ranking = pod_search_ranking(search), others = search->waiting, round = {0};
    search->waiting = (pod_trials){0};
    for (int i = 0; search->space->vary && i < pod_min(ranking.count, POD_SEARCH_LEADERS); i++)
        if (pod_trial_is_feasible(ranking.items[i]))
            search->space->vary(search, ranking.items[i]);
    pod_search_time(search, &search->waiting);
    search->waiting = others;

    ranking = pod_search_ranking(search);
    for (int i = 0; i < pod_min(ranking.count, POD_SEARCH_LEADERS); i++) {
        const pod_request *request = &ranking.items[i]->outcome->request;
        if (!pod_option_value(request, POD_OPT_MESH) ||
            pod_option_value(request, POD_OPT_PLACEMENT) || !ranking.items[i]->outcome->fits)
            continue;
        bool is_small = search->study->network->device_count <= SMALL_POD_DEVICES * (i ? 1 : 4);
        add_placement(search, ranking.items[i],
                      is_small || search->is_exhaustive ? "best" : "folded", &round);
    }
    pod_search_time(search, &round);
}

static void carry_remarks(pod_arena *arena, json_object *report, const char *key,
                          pod_strings *remarks)
{
    pod_strings theirs = pod_json_texts(arena, report, key);
    for (int i = 0; i < theirs.count; i++)
        pod_strings_include(arena, remarks, pod_format(arena, "%s", theirs.items[i]));
}

static pod_status run_search(pod_search *search, pod_error *err)
{
    pod_study *study = search->study;
    POD_TRY(read_options(search, err));
    POD_TRY((study->request->command == POD_MATMUL ? pod_search_matmul : pod_search_model)(search,
                                                                                           err));
    pod_progress_begin(search->arena, "searching",
                       search->is_exhaustive ? search->waiting.count
                                             : pod_min(search->budget, search->waiting.count));
    pod_search_explore(search);
    refine_leaders(search);
    pod_trials ranking = pod_search_ranking(search);
    if (!ranking.count) {
        *err = search->timed.items[0]->outcome->error;
        return search->timed.items[0]->outcome->status;
    }
    carry_remarks(search->arena, ranking.items[0]->outcome->report, "notes", &study->notes);
    carry_remarks(search->arena, ranking.items[0]->outcome->report, "warnings", &study->warnings);
    pod_describe_search(search, &ranking);
    return POD_OK;
}

pod_status pod_study_search(pod_study *study, pod_error *err)
{
    const pod_host *host = study->host;
    if (!pod_is_root(study))
        return pod_ranks_agree(&host->ranks, POD_OK, err);
    pod_host alone = {.ranks = pod_ranks_alone(), .threads = host->threads};
    study->host = &alone;
    /* The report holds the runs' own, so that they go with it however the search ends. */
    pod_search search = {.study = study,
                         .arena = study->arena,
                         .capacity_bytes = (double)pod_hbm_capacity_bytes(&study->hardware.chip),
                         .latency_limit_s = INFINITY,
                         .reports = pod_json_put_array(study->report, "runs")};
    pod_status status = run_search(&search, err);
    json_object_object_del(study->report, "runs");
    study->host = host;
    return pod_ranks_agree(&host->ranks, status, err);
}
