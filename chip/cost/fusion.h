/* The cost model of one fusion on one device, while nothing else runs. */
#ifndef POD_CHIP_COST_FUSION_H
#define POD_CHIP_COST_FUSION_H

#include "chip/cost/cost.h"
#include "chip/cost/memory_spaces.h"

/* What the cost of a fusion depends on, besides the fusion itself. */
typedef struct pod_costing {
    const pod_chip_spec *chip;
    double skipped_share; /* as for pod_dot_cost */
    pod_memory_spaces memory_spaces;
} pod_costing;

/* The fusion must be neither a collective nor control flow. This fails as pod_dot_cost does. */
pod_status pod_fusion_cost(const pod_costing *costing, const pod_fusion *fusion, pod_cost *out,
                           pod_error *err);

/* The scalar unit's time, which is no part of that cost, since it works beside the other units. */
int64_t pod_fusion_scalar_ps(const pod_chip_spec *chip, const pod_fusion *fusion);

/* Whether the fusion runs on the MXUs or the vector unit, and so pays the overhead of a launch. One
 * that does not may still take time on the scalar unit. */
bool pod_fusion_is_launched(const pod_chip_spec *chip, const pod_fusion *fusion);
double pod_read_hbm_bytes(const pod_costing *costing, const pod_read *read);

#endif
