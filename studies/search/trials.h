/* The plans of a search on their way from offered to timed, and their order of merit. */
#ifndef POD_STUDIES_SEARCH_TRIALS_H
#define POD_STUDIES_SEARCH_TRIALS_H

#include "studies/search/search.h"

/* Adds it to those that wait. */
void pod_search_offer(pod_search *search, pod_trial *trial);
/* Counts one more. The entry's example is NULL until a caller sets it. */
pod_reject *pod_search_reject(pod_search *search, const char *reason);

/* Times these, side by side. A trial that has an outcome already brings its own request. */
void pod_search_time(pod_search *search, const pod_trials *trials);

/* Of a trial that is timed: whether it ran, fits and meets the latency; and its time for a unit of
 * work, whether it is feasible or not. */
bool pod_trial_is_feasible(const pod_trial *trial);
double pod_trial_cost(const pod_trial *trial);

static inline double pod_trial_least_cost(const pod_trial *trial)
{
    return trial->bound.time_s / trial->work;
}

/* The best timed plan of each layout, best first. Those that are not feasible come last, and those
 * that did not run are left out. */
pod_trials pod_search_ranking(const pod_search *search);

/* A trial and the keys that it is sorted by, the most significant first. Less is better. */
typedef struct pod_ranked_trial {
    pod_trial *trial;
    int tier;
    double cost, tie_break;
    int order;
} pod_ranked_trial;

/* The first `most`, in order. Both overwrite `all`. The second takes at most one of a layout. */
pod_trials pod_best_trials(pod_arena *arena, pod_ranked_trial *all, int count, int most);
pod_trials pod_best_of_layouts(const pod_search *search, pod_ranked_trial *all, int count,
                               int most);

#endif
