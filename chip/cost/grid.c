/* Pallas moves the blocks of the next step while this one computes, and within a step the MXUs, the
 * vector unit and the scalar unit work side by side. So
 *
 *     time = first and last blocks + the sum over steps of max(slowest unit + overhead, copies).
 *
 * A device's cores share the steps of parallel dimensions, and its HBM. */
#include "chip/cost/grid.h"

#include "base/units.h"

#include <inttypes.h>
#include <math.h>

static double hbm_ps(const pod_chip_spec *chip, double bytes)
{
    return bytes * POD_PS_PER_S / pod_hbm_bytes_per_s(chip);
}

static pod_mxu_time matmul_time(const pod_chip_spec *core, const pod_kernel_grid *grid,
                                const pod_grid_steps *steps)
{
    pod_mxu_time total = {0};
    for (int i = 0; i < grid->dots.count; i++) {
        const pod_grid_dot *dot = &grid->dots.items[i];
        pod_dot_work work = {.size = dot->size, .dtype = dot->dtype, .precision = dot->precision};
        pod_mxu_time time = pod_blocks_mxu_time(core, work, steps->count * steps->dot_counts[i]);
        total.ps += time.ps;
        total.padded_flops += time.padded_flops;
    }
    return total;
}

/* The time that one core would take for all of the steps, if it never waited for HBM. */
static double core_ps(const pod_chip_spec *core, const pod_grid_steps *steps, double mxu_ps)
{
    double step_ps = fmax(
        pod_vector_ps(core, steps->vector_ops + steps->slow_ops * pod_transcendental_ops(core)),
        (double)pod_scalar_ps(core, steps->scalar_ops));
    return fmax(mxu_ps, steps->count * step_ps) +
           pod_grid_ps(core, steps->count * (1 + steps->waits));
}

static pod_status check_vmem(const pod_chip_spec *chip, const pod_kernel_call *kernel,
                             pod_error *err)
{
    int64_t capacity_bytes = (int64_t)(chip->vmem_mib_per_core * (double)POD_MIB);
    if (kernel->grid.vmem_bytes <= capacity_bytes)
        return POD_OK;
    return pod_fail(err, POD_ECANNOT,
                    "the blocks and scratch of kernel '%.80s' take %" PRId64
                    " bytes, and a core's VMEM holds %" PRId64 "; give it smaller blocks",
                    kernel->name, kernel->grid.vmem_bytes, capacity_bytes);
}

pod_status pod_grid_cost(const pod_chip_spec *chip, const pod_kernel_call *kernel, pod_cost *out,
                         pod_error *err)
{
    POD_TRY(check_vmem(chip, kernel, err));
    const pod_kernel_grid *grid = &kernel->grid;
    pod_chip_spec core = *chip;
    core.cores = core.devices;
    double busiest_share = (double)pod_ceil_div(grid->parallel_steps, chip->cores / chip->devices) /
                           (double)grid->parallel_steps;

    double bytes = (double)grid->exposed_bytes, total_ps = hbm_ps(chip, bytes);
    double compute_ps = 0, padded_flops = 0;
    for (int i = 0; i < grid->steps.count; i++) {
        const pod_grid_steps *steps = &grid->steps.items[i];
        pod_mxu_time mxu = matmul_time(&core, grid, steps);
        double busy_ps = core_ps(&core, steps, mxu.ps) * busiest_share;
        total_ps += fmax(busy_ps, hbm_ps(chip, steps->count * steps->overlapped_bytes)) +
                    hbm_ps(chip, steps->count * steps->awaited_bytes);
        bytes += steps->count * (steps->overlapped_bytes + steps->awaited_bytes);
        compute_ps += busy_ps;
        padded_flops += mxu.padded_flops;
    }
    *out = pod_stream_cost(chip, bytes);
    out->compute_ps = pod_ceil_ps(compute_ps);
    out->window_share = 0;
    pod_stall_cost(out, total_ps);
    out->vmem_bytes = grid->vmem_bytes;
    out->padded_flops = padded_flops;
    return POD_OK;
}
