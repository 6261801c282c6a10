#include "studies/calibration/constants.h"

#include "base/arena.h"

#include <string.h>

#define KEY(field) .key = #field, .offset = offsetof(pod_hardware, field)
#define FITTED(field, value, factor, from, to)                                                     \
    {                                                                                              \
        KEY(field), .typical = (value), .spread = (factor), .least = (from), .most = (to)          \
    }

/* To add a constant, give it a row here and a line in topologies/common.cfg. Its typical value and
 * spread are the prior of measurements/refit.py: what is known without the timings. */
// clang-format off
const pod_constant pod_constants[] = {
    /*     key                         typical spread least most */
    FITTED(chip.mxu_efficiency,        0.92,   1.1,   0.05, 1),
    FITTED(chip.hbm_efficiency,        0.88,   1.1,   0.05, 1),
    FITTED(chip.hbm_burst_gib,         2,      3,     0.01, 1000),
    FITTED(chip.hbm_sustained_share,   1,      1.2,   0.05, 1),
    FITTED(chip.op_overhead_us,        0.9,    2,     0.01, 1000),
    FITTED(chip.window_mib,            5,      3,     0.01, 128),
    {KEY(chip.resident_mib), .spread = 2, .most = 16, .is_switch = true},
    FITTED(chip.issue_overhead_us,     0.1,    2,     0.001, 1000),

    /* These priors are rough counts of instructions, at four to a cycle, but were chosen with the
     * timings in view. Only the last is independent: XLA's code for two fusions on v6e leaves a
     * fifth and two fifths of the shorter work exposed. */
    FITTED(chip.cycles_per_lane_op,    2,      1.5,   0.1,  100),
    FITTED(chip.range_reduction_ops,   80,     1.5,   1,    1000),
    FITTED(chip.cycles_per_window_tap, 1,      1.5,   0.1,  100),
    FITTED(chip.cycles_per_patch_tap,  0.5,    1.5,   0.01, 100),
    FITTED(chip.cycles_per_sort_layer, 1,      1.5,   0.1,  100),
    FITTED(chip.exposed_vector_share,  0.35,   1.5,   0.01, 1),

    FITTED(chip.grid_step_us,          0.12,   2,     1e-3, 100),
    FITTED(chip.score_ops,             5,      2,     0.1,  100),
    FITTED(chip.mask_ops,              5,      2,     0.1,  100),
    FITTED(chip.query_ops,             5000,   2,     1,    1e6),
    /* In kernel-times.csv, a ragged dot of 8 rows takes tpu7x 10 us longer than its traffic. */
    FITTED(chip.group_setup_us,        10,     2,     0.01, 1000),

    FITTED(software.host_us_per_run,   1000,   3,     0.01, 1e6),
    FITTED(software.attention_efficiency, 0.7, 1.4,   0.05, 1),
    /* An HBM read in link-fits.csv starts in 0.5 us. */
    FITTED(software.us_per_sequence,   0.5,    2,     0.001, 1000),

    FITTED(ici.link_efficiency,        0.95,   1.1,   0.05, 1),
    FITTED(ici.step_overhead_us,       0.6,    2,     0.01, 100),
    FITTED(ici.launch_overhead_us,     2,      2,     0.01, 1000),
    FITTED(ici.barrier_us_per_hop,     0.92,   1.5,   0.01, 100),

    FITTED(ici.core_ps_per_byte,       0.7,    2,     0.01, 100),
    /* At 1 overlap would gain nothing, and the fit would go there to make up for other losses. */
    FITTED(ici.core_share,             0.6,    1.4,   0.01, 0.8),

    FITTED(dcn.efficiency,             0.6,    1.4,   0.05, 1),
    FITTED(dcn.core_share,             0.6,    1.4,   0.01, 1),

    FITTED(compiler.slack_matmuls,     8,      2,     0.01, 100),
};
// clang-format on
const int pod_constant_count = POD_COUNT(pod_constants);
_Static_assert(POD_COUNT(pod_constants) <= POD_MOST_CONSTANTS, "the values have room for all");

int pod_constant_find(const char *key)
{
    for (int c = 0; c < pod_constant_count; c++)
        if (strcmp(pod_constants[c].key, key) == 0)
            return c;
    return -1;
}

double *pod_constant_in(pod_hardware *hardware, int constant)
{
    return (double *)((char *)hardware + pod_constants[constant].offset);
}

pod_constant_values pod_constants_of(const pod_hardware *hardware)
{
    pod_constant_values values = {0};
    for (int c = 0; c < pod_constant_count; c++)
        values.at[c] = *(const double *)((const char *)hardware + pod_constants[c].offset);
    return values;
}
