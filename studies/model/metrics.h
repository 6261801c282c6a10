/* A profile in a model's terms: tokens, memory by kind, communication by mesh axis, and cost. */
#ifndef POD_STUDIES_MODEL_METRICS_H
#define POD_STUDIES_MODEL_METRICS_H

#include "studies/model/job.h"

enum { POD_MEMORY_KIND_COUNT = 8 };
/* The kinds of frontends/transformer/build.h, and last "temporaries" for all other arrays. */
extern const char *const pod_memory_kinds[POD_MEMORY_KIND_COUNT];

/* What the fullest device holds when its HBM is fullest. The parts add up to the peak. */
typedef struct pod_model_memory {
    int64_t bytes[POD_MEMORY_KIND_COUNT];
    int64_t padding_bytes;
    int64_t slack_bytes; /* of the heap, which no live array fills */
} pod_model_memory;

/* The sum of a step's collectives over one set of mesh axes. */
typedef struct pod_axis_traffic {
    const char *over; /* "fsdp,tp" */
    unsigned kinds;   /* a bit for each pod_collective_kind */
    bool crosses_slices;
    double bytes, time_s, exposed_s;
    double share_of_work; /* `time_s` over the time in which the device is not waiting */
    /* The traffic of weights and gradients does not grow with the batch, and the work does. At
     * this many tokens a step, they take as long as each other. It is NAN for other traffic. */
    double critical_tokens;
} pod_axis_traffic;
typedef POD_LIST(pod_axis_traffic) pod_axis_traffics;

typedef struct pod_model_cost {
    double usd_per_chip_hour; /* 0 if no price is known, and then so are the other dollars */
    int price_year_month;     /* 202401 for a list price of that month; or else 0 */
    double usd_per_million_tokens;
    double budget_days, budget_chip_hours, budget_usd; /* for the job's token budget */
    /* If chips can fail, all the figures above include that, and are INFINITY for a job that makes
     * no progress. */
    pod_goodput goodput;
    double checkpoint_bytes;
} pod_model_cost;

typedef struct pod_model_metrics {
    double period_s; /* between steps, with any pipeline kept full */
    double tokens;   /* of one step */
    double tokens_per_s, tokens_per_s_per_chip, tflops_per_s_per_chip;
    bool meets_latency;       /* true if the job has no limit */
    int64_t pipelined_layers; /* as in pod_model_step */
    double bubble_share;
    pod_model_memory memory;
    pod_axis_traffics communication; /* the longest first */
    pod_model_cost cost;
} pod_model_metrics;

/* `profile` is that of `step`. The result points into `arena` only, so it may outlive both. */
pod_model_metrics pod_measure_model(pod_arena *arena, const pod_model_job *job,
                                    const pod_model_step *step, const pod_profile *profile);

#endif
