/* From the options of train, prefill and decode to what they ask for. */
#ifndef POD_STUDIES_MODEL_OPTIONS_H
#define POD_STUDIES_MODEL_OPTIONS_H

#include "studies/study.h"
#include "workloads/model/recipe.h"

typedef struct pod_model_job {
    pod_model model;
    pod_recipe recipe;
    pod_mesh *mesh; /* not yet placed; its axes are some of POD_PARALLELISM_NAMES, in any order */
    int steps;      /* of training, with values */
    double token_budget;      /* 0 if none is given */
    double usd_per_chip_hour; /* of --price; 0 if none is given */
    double latency_limit_s;   /* on a step of serving; 0 if none is given */
} pod_model_job;

/* Every rank calls this, and gets the same job. It has passed pod_recipe_check. */
pod_status pod_read_model_job(pod_study *study, pod_model_job *out, pod_error *err);

#endif
