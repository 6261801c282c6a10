#include "studies/search/bounds.h"

#include "chip/cost/cost.h"

#include <math.h>

enum { MOST_PASSES = 4 /* of a matmul, in a step of training */ };

/* The logits are outside the pipeline, so the bubble does not stretch their share of the work. That
 * share is overstated here, by the most that any matmul's passes or type could outweigh another's.
 */
static double least_compute_s(const pod_model_sums *sums, const pod_run_config *run,
                              const pod_chip_spec *chip)
{
    double logit_share = fmin(1, MOST_PASSES * sums->logit_params / sums->matmul_params);
    double bubble = pod_bubble_factor(sums, run) - 1;
    return pod_matmul_time_s(sums, run, chip) * (1 + bubble * (1 - logit_share));
}

/* A step reads the cache, and at least the weights that one token meets. */
static double least_memory_s(const pod_model_sums *sums, const pod_run_config *run,
                             const pod_chip_spec *chip)
{
    double weight_bytes =
        pod_stored_params(sums, run) * sums->matmul_params / sums->params * pod_param_bytes(run);
    return (weight_bytes + pod_kv_cache_bytes(sums, run)) / pod_peak_hbm_bytes_per_s(chip);
}

static double least_hbm_bytes(const pod_model_sums *sums, const pod_run_config *run)
{
    double moment_bytes =
        pod_least_moment_bytes(run) / (run->shards_optimizer ? run->degrees[POD_DP] : 1);
    return pod_stored_params(sums, run) * (pod_param_bytes(run) + moment_bytes) +
           pod_kv_cache_bytes(sums, run) + pod_checkpoint_bytes(sums, run, false);
}

pod_demand pod_least_demand(const pod_model_sums *sums, const pod_run_config *run,
                            const pod_chip_spec *chip)
{
    return (pod_demand){fmax(least_compute_s(sums, run, chip), least_memory_s(sums, run, chip)),
                        least_hbm_bytes(sums, run)};
}
