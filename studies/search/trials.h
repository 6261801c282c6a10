/* A search under way: its plans on their way from offered to timed. */
#ifndef POD_STUDIES_SEARCH_TRIALS_H
#define POD_STUDIES_SEARCH_TRIALS_H

#include "studies/search/search.h"

typedef struct pod_search pod_search;

/* A plan that waits to be timed. A large pod has half a million, and few of them are ever looked at
 * closely, so each has only its figures until then. */
typedef struct pod_candidate {
    pod_demand bound, estimate;
    double work;
    const void *family; /* with `variant`, this tells the space which plan it is */
    int variant;
    bool is_default;
    pod_trial *trial; /* NULL until it is needed */
} pod_candidate;
typedef POD_LIST(pod_candidate) pod_candidates;

/* The plans that shard alike. Its figures let a pass over all plans skip most layouts. */
typedef struct pod_layout_plans {
    pod_candidates waiting;
    bool has_default;
    /* None that waits has a higher bound or least cost than these, or a lower estimated cost. */
    pod_demand highest_bound;
    double highest_least_cost, lowest_estimated_cost;
} pod_layout_plans;

typedef struct pod_search_space {
    /* Sets the plan and the coordinates of a candidate's trial. */
    void (*describe)(const pod_search *search, const pod_candidate *candidate, pod_trial *trial);
    /* Builds a plan's program and runs it as `setup` says, on any thread. The profile goes with
     * `scratch`, as may the outcome's notes. A model's space also sets the outcome's job and
     * metrics, in the outcome's own arena. */
    pod_status (*simulate)(pod_arena *scratch, const pod_search *search, const void *plan,
                           const pod_experiment *setup, pod_trial_outcome *outcome,
                           pod_profile **out, pod_error *err);
    /* Adds to `variants` the plans like this one that are too many to offer for every plan. It may
     * be NULL. */
    void (*refine)(const pod_search *search, const pod_trial *trial, pod_trials *variants);
    void *context;
} pod_search_space;

struct pod_search {
    pod_arena *arena;
    pod_search_options options;
    const pod_hardware *hardware;
    int device_count;
    double capacity_bytes, latency_limit_s;
    pod_search_space space;
    bool ranks_by_rate; /* of tokens, so that a decoding pipeline counts as kept full */
    POD_LIST(pod_layout_plans) layouts;
    int waiting_count;
    pod_trials timed;
    pod_rejects rejects;
};

/* A space calls these in order: it makes a search, offers at least one plan, and runs it. The run
 * fails only if no plan can be timed. */
pod_search pod_search_make(pod_arena *arena, const pod_search_options *options,
                           pod_search_space space);
/* Adds a layout with a copy of these plans. */
void pod_search_offer(pod_search *search, const pod_candidate *candidates, int count);
pod_status pod_search_run(pod_search *search, pod_findings *out, pod_error *err);

/* Counts one more plan that is set aside for this reason. */
pod_reject *pod_search_reject(pod_search *search, const char *reason);

/* Times the most promising plans, until the budget is spent or no other can be listed. */
void pod_search_explore(pod_search *search);
/* Times these plans side by side, and gives each its outcome. */
void pod_search_time(pod_search *search, const pod_trials *trials);
/* Simulates a timed plan again, on the same devices, for the whole of its profile. */
pod_status pod_search_profile(const pod_search *search, const pod_trial *trial,
                              const pod_profile **out, pod_error *err);

#endif
