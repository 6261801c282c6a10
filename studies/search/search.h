/* A search times the plans of a space, and ranks them.
 *
 * Every time and every size that a search reports comes from a trial, which builds one plan's
 * program, compiles it and simulates it. But a large pod has too many plans to try them all, so
 * each is offered with two figures that take no simulation. Its bound (bounds.h) may rule it out,
 * and its estimate (estimate.h) says how soon to try it. Neither is ever reported.
 *
 *   model.c, einsum.c   offer the plans of a space, and build their programs
 *   candidates.c        keeps those that wait, and drops those that cannot be listed
 *   explore.c           chooses the next plans to time
 *   trials.c            times them
 *   ranking.c           orders them
 *   search.c            runs all that, and sums up what it found */
#ifndef POD_STUDIES_SEARCH_SEARCH_H
#define POD_STUDIES_SEARCH_SEARCH_H

#include "studies/model/metrics.h"

typedef struct pod_search_options {
    pod_experiment setup; /* for every trial; it has no program */
    bool holds_placement; /* so that no other placement is tried for the best plans */
    int top;              /* how many plans to list */
    int budget;           /* how many to time before refining the best; 0 to suit the pod */
    bool is_exhaustive;   /* times every plan, whatever the budget */
    int threads;          /* which do not change the result */
} pod_search_options;

/* What one step of a plan takes, on the slowest and the fullest device. */
typedef struct pod_demand {
    double time_s, hbm_bytes;
} pod_demand;

typedef struct pod_sharded_array {
    const char *name;
    pod_type whole;
    pod_spec spec;
} pod_sharded_array;
typedef POD_LIST(pod_sharded_array) pod_sharded_arrays;

/* What a search keeps of a plan's profile, since the profiles of all plans would fill the host. */
typedef struct pod_trial_outcome {
    pod_arena *arena; /* kept; it holds all that the fields point to */
    pod_status status;
    pod_error error; /* if the plan could not be timed; then no later field is set */
    pod_demand demand;
    pod_summary summary;
    pod_times times;
    const pod_mesh *mesh; /* placed, and with any axis that the program split */
    pod_sharded_arrays arguments, results;
    pod_strings notes; /* on the placement */
    bool meets_latency;
    const pod_model_job *job; /* NULL unless the plan is a model's */
    pod_model_metrics metrics;
} pod_trial_outcome;

typedef enum pod_trial_placement {
    POD_PLACE_AS_SET_UP,
    POD_PLACE_FOLDED,
    POD_PLACE_BEST
} pod_trial_placement;

enum { POD_SEARCH_COORDINATES = 13 };

typedef struct pod_trial {
    const void *plan; /* a pod_run_config or a pod_einsum_plan, according to the space */
    pod_trial_placement placement;
    int layout;      /* plans that shard alike share one, and only their best is listed */
    bool is_default; /* it is what would run without a search, and so is always timed */
    double work;     /* plans are ranked by their time over this: a model's batch, or else 1 */
    pod_demand estimate;
    float coordinates[POD_SEARCH_COORDINATES]; /* plans that are near each other behave alike */
    pod_trial_outcome *outcome;                /* NULL until it is timed */

    /* Only explore.c uses these. */
    const struct pod_trial *nearest_timed;
    float nearest_distance;
    int compared_count; /* of the timed plans, those among which that is the nearest */
    bool has_timed_neighbours;
} pod_trial;
typedef POD_LIST(pod_trial *) pod_trials;

/* These take a trial that has been timed. It is feasible if it ran, fits and meets the latency
 * limit. Its cost is its time for a unit of work, whether it is feasible or not. */
bool pod_trial_is_feasible(const pod_trial *trial);
double pod_trial_cost(const pod_trial *trial);

/* The plans that were set aside for one reason. At most one kind of example is set. */
typedef struct pod_reject {
    const char *reason;
    int64_t count;
    const pod_trial *example;
    const char *example_mesh; /* "fsdp=2,tp=8" */
} pod_reject;
typedef POD_LIST(pod_reject) pod_rejects;

typedef struct pod_findings {
    /* The best plan of each layout, best first. They are all feasible, or else none is. */
    pod_trials plans;
    const pod_profile *profile; /* of the first of them */
    bool ranks_by_rate;         /* of tokens, since the plans differ in their batch */

    /* These explain why the best plan wins. Each may be NULL, and two may be the same. */
    const pod_trial *next_best;
    const pod_trial *by_default;
    const pod_trial *faster; /* of the faster plans, none feasible, the one with the least HBM */

    pod_rejects rejects;
    int timed_count;
    int untried_count; /* of the plans whose bounds would let them win */
    pod_strings notes; /* on the space */
} pod_findings;

#endif
