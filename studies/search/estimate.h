/* The heuristic of a search: rough estimates that say which plan to time next, and nothing else.
 * A poor one costs trials, and may let the budget run out before the best plan is timed. It cannot
 * rule a plan out, or change a figure in a report, and --exhaustive does without it. */
#ifndef POD_STUDIES_SEARCH_ESTIMATE_H
#define POD_STUDIES_SEARCH_ESTIMATE_H

#include "frontends/einsum.h"
#include "studies/search/model_sums.h"
#include "studies/search/search.h"

/* What plans have in common that differ only in what they keep and offload. */
typedef struct pod_family_estimate {
    const pod_model_sums *sums;
    const pod_hardware *hardware;
    double bubble, weight_bytes, copied_cache_bytes;
    double hbm_s, weights_s, blocking_s; /* of traffic, without any to the host */
} pod_family_estimate;
pod_family_estimate pod_estimate_family(const pod_model_sums *sums, const pod_run_config *run,
                                        const pod_hardware *hardware);
/* `run` is of that family, and `bound` is its own, from pod_least_demand. */
pod_demand pod_estimate_model(const pod_family_estimate *family, const pod_run_config *run,
                              pod_demand bound);

/* `arrays` has the shardings of the einsum's operands and then of its result, and `work` the mesh
 * axes that split each label of the product. */
pod_demand pod_estimate_einsum(const pod_einsum *einsum, const pod_einsum_array *arrays,
                               const pod_axes *work, const pod_hardware *hardware);

#endif
