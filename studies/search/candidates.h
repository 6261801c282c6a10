/* The plans of a search that wait to be timed. */
#ifndef POD_STUDIES_SEARCH_CANDIDATES_H
#define POD_STUDIES_SEARCH_CANDIDATES_H

#include "studies/search/trials.h"

/* No run of the plan can have a lower pod_trial_cost than this. */
static inline double pod_least_cost(const pod_candidate *candidate)
{
    return candidate->bound.time_s / candidate->work;
}

/* Makes the candidate's trial, if it has none yet. */
pod_trial *pod_trial_of(const pod_search *search, int layout, pod_candidate *candidate);

/* Each takes plans from those that wait. */
void pod_stop_waiting(pod_search *search, const pod_trials *trials);
pod_trials pod_take_all(pod_search *search);
/* This one rejects those whose bounds keep them off the list. */
void pod_prune(pod_search *search);

/* Counts those whose bounds would let them be feasible, and cost less than `cost`. */
int pod_count_contenders(const pod_search *search, double cost);

#endif
