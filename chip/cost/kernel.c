#include "chip/cost/kernel.h"

#include "base/units.h"
#include "chip/cost/attention.h"
#include "chip/cost/grid.h"
#include "chip/cost/grouped_matmul.h"

#include <math.h>

/* An estimate does not say what the FLOPs are, so they are taken to be matmuls in bf16. */
static pod_cost estimated_cost(const pod_chip_spec *chip, const pod_cost_estimate *estimate)
{
    double vector_ops = estimate->transcendentals * pod_transcendental_ops(chip);
    pod_cost cost = pod_vector_cost(chip, (int64_t)fmin(vector_ops, 0x1p62),
                                    (int64_t)fmin(estimate->hbm_bytes, 0x1p62));
    double flops_per_s = pod_peak_flops_per_s(chip) * chip->mxu_efficiency;
    cost.compute_ps =
        pod_max(cost.compute_ps, pod_ceil_ps(estimate->flops * POD_PS_PER_S / flops_per_s));
    cost.padded_flops = estimate->flops;
    return cost;
}

pod_status pod_kernel_cost(const pod_chip_spec *chip, const pod_op *op, pod_cost *out,
                           pod_error *err)
{
    switch (op->kernel->kind) {
    case POD_KERNEL_ATTENTION:
        *out = pod_attention_cost(chip, &op->kernel->attention);
        break;
    case POD_KERNEL_GROUPED_MATMUL:
        *out = pod_grouped_matmul_cost(chip, &op->kernel->grouped, 0);
        break;
    case POD_KERNEL_ESTIMATE:
        *out = estimated_cost(chip, &op->kernel->estimate);
        break;
    case POD_KERNEL_GRID:
        return pod_grid_cost(chip, op->kernel, out, err);
    }
    return POD_OK;
}
