/* What a plan of a model needs, known without running it. Neither figure is ever reported. */
#ifndef POD_STUDIES_SEARCH_DEMAND_H
#define POD_STUDIES_SEARCH_DEMAND_H

#include "studies/search/search.h"
#include "workloads/model/recipe.h"

/* Sums over a model's layers. */
typedef struct pod_model_sums {
    const pod_model *model;
    double params, expert_params, table_params, logit_params;
    double met_params[POD_CHECKPOINT_COUNT]; /* by a token, in the matmuls that give each */
    double widths[POD_CHECKPOINT_COUNT];     /* of each, for a token */
    double keys_seen;                        /* by a query, on average */
} pod_model_sums;

/* Of the recipe, only the phase, the sequence and the capacity factor count. */
pod_model_sums pod_sum_model(pod_arena *arena, const pod_model *model, const pod_recipe *recipe);

/* No run takes less: the chips' peak rates, and only the arrays that must be held at once. */
pod_demand pod_least_demand(const pod_model_sums *sums, const pod_recipe *recipe,
                            const pod_hardware *hardware);
/* Rough, and good only for choosing what to time next. */
pod_demand pod_guess_demand(const pod_model_sums *sums, const pod_recipe *recipe,
                            const pod_hardware *hardware);

#endif
