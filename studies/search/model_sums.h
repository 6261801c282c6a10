/* How much a plan of a model computes and holds. The amounts are read off the model's graph for one
 * sequence on one device, and then scaled to each plan. The bounds and the estimates both use them.
 */
#ifndef POD_STUDIES_SEARCH_MODEL_SUMS_H
#define POD_STUDIES_SEARCH_MODEL_SUMS_H

#include "frontends/model/run_config.h"
#include "topologies/hardware.h"

typedef struct pod_matmul_work {
    double quantisable_flops; /* of the products that --dtype int8 or fp8 quantises */
    double other_flops;
} pod_matmul_work;

/* Sums over all the layers. A checkpoint is an activation that training can keep. */
typedef struct pod_model_sums {
    const pod_model *model;
    int64_t pipeline_periods, period_layers;
    double params, expert_params, logit_params;
    double matmul_params;                /* that one token meets */
    double widths[POD_CHECKPOINT_COUNT]; /* elements of each checkpoint, for one token */

    /* These are for one step of one sequence. */
    pod_matmul_work useful;
    pod_matmul_work recomputed[POD_CHECKPOINT_COUNT]; /* if that checkpoint is not kept */
    double cache_elements;
} pod_model_sums;

/* Only the run's phase, sequence length and capacity factor count. A sequence that the model cannot
 * take leaves the graph's sums at zero, so the bounds stay true and the trials report the error. */
pod_model_sums pod_sum_model(pod_arena *arena, const pod_model *model, const pod_run_config *run);

/* The next four give one device's share, in an even split. */

/* Times a step's matmuls, recomputed ones too, at the datasheet's rate. */
double pod_matmul_time_s(const pod_model_sums *sums, const pod_run_config *run,
                         const pod_chip_spec *chip);
double pod_stored_params(const pod_model_sums *sums, const pod_run_config *run);
/* Leaves out the copies that tp may make. */
double pod_kv_cache_bytes(const pod_model_sums *sums, const pod_run_config *run);
/* Counts the checkpoints that a forward pass leaves in HBM, or on the host. */
double pod_checkpoint_bytes(const pod_model_sums *sums, const pod_run_config *run, bool on_host);

/* Gives the layers' time with a pipeline's bubble, over their time without. */
double pod_bubble_factor(const pod_model_sums *sums, const pod_run_config *run);

#endif
