/* podsim search: a space of plans, and the choice of which to time.
 *
 * Every time and every size that a search reports comes from a whole run of the command. Formulas
 * only rule a plan out, where they are true bounds, or say which to try next. */
#ifndef POD_STUDIES_SEARCH_SEARCH_H
#define POD_STUDIES_SEARCH_SEARCH_H

#include "studies/study.h"

enum { POD_SEARCH_COORDINATES = 12, POD_SEARCH_LEADERS = 3 /* that get a closer look */ };

typedef struct pod_demand {
    double time_s, hbm_bytes;
} pod_demand;

typedef struct pod_trial {
    const void *plan; /* what the space makes a request from */
    int layout;       /* plans that shard alike share one, and only their best is listed */
    bool is_usual;    /* what the command does by itself, and so always timed */
    double work;      /* plans are ranked by their time over this */
    pod_demand least, guess;
    float at[POD_SEARCH_COORDINATES]; /* plans that are near each other behave alike */

    struct pod_outcome *outcome; /* NULL until it is timed */
    const struct pod_trial *nearest_timed;
    float nearest_distance;
    bool has_timed_kin;
} pod_trial;

typedef struct pod_outcome {
    pod_request request;
    pod_status status;
    pod_error error;
    json_object *report;
    pod_demand demand;
    bool fits, fits_host, meets_latency;
} pod_outcome;

typedef struct pod_reject {
    const char *reason, *example;
    int64_t count;
} pod_reject;

typedef struct pod_search pod_search;

typedef struct pod_space {
    /* Adds the plan's flags to the request. */
    void (*spell)(const pod_search *search, const void *plan, pod_request *request);
    /* Adds to the plan's entry in the report. */
    void (*describe)(const pod_search *search, const pod_trial *trial, json_object *entry);
    /* Adds plans like this one that are too many to offer for all. May be NULL. */
    void (*vary)(pod_search *search, const pod_trial *trial);
} pod_space;

typedef POD_LIST(pod_trial *) pod_trials;

struct pod_search {
    pod_study *study;
    pod_arena *arena;
    pod_request base; /* what all plans have in common */
    const pod_space *space;
    void *context;
    pod_trials waiting, timed;
    int layout_count;
    POD_LIST(pod_reject) rejects;
    double capacity_bytes, latency_limit_s;
    int top, budget; /* of plans to list, and to time */
    bool is_exhaustive;
    bool ranks_by_rate;   /* of tokens, so that a pipeline counts as kept full */
    json_object *reports; /* owns those of the outcomes */
};

/* Each sets the space and offers its plans. */
pod_status pod_search_model(pod_search *search, pod_error *err);
pod_status pod_search_matmul(pod_search *search, pod_error *err);

void pod_search_offer(pod_search *search, pod_trial trial);
/* Counts one more. The entry's example is NULL until a caller sets it. */
pod_reject *pod_search_reject(pod_search *search, const char *reason);

/* Times the most promising plans, until the budget is spent or no other can be listed. */
void pod_search_explore(pod_search *search);
/* Times these, side by side. A trial with no outcome gets its request from the space. */
void pod_search_time(pod_search *search, const pod_trials *trials);

bool pod_trial_is_feasible(const pod_trial *trial);
/* The best plan of each layout, best first. Those that are not feasible come last. */
pod_trials pod_search_ranking(const pod_search *search);

void pod_describe_search(pod_search *search, const pod_trials *ranking);
/* Python that makes the plan's mesh, and names the sharding of each input. */
const char *pod_jax_code(const pod_search *search, const pod_outcome *outcome);

#endif
