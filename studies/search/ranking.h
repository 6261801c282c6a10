/* The order of merit of a search's plans. */
#ifndef POD_STUDIES_SEARCH_RANKING_H
#define POD_STUDIES_SEARCH_RANKING_H

#include "studies/search/trials.h"

/* The best timed plan of each layout, best first. Those that are not feasible come last, and those
 * that did not run are left out. */
pod_trials pod_search_ranking(const pod_search *search);
/* The cost is infinite if no feasible plan has that place. */
double pod_cost_at(const pod_trials *ranking, int place);

/* A trial and the keys that it is sorted by, the most significant first. Less is better. */
typedef struct pod_ranked_trial {
    pod_trial *trial;
    int tier;
    double cost, tie_break;
    int order;
} pod_ranked_trial;

void pod_sort_ranked(pod_ranked_trial *all, int count);
bool pod_ranks_before(const pod_ranked_trial *a, const pod_ranked_trial *b);

/* Sorts `all`, and returns the first `most` of its trials. */
pod_trials pod_best_trials(pod_arena *arena, pod_ranked_trial *all, int count, int most);

#endif
