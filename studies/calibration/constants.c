#include "studies/calibration/constants.h"

#include "base/arena.h"

// clang-format off
const pod_constant pod_constants[] = {
    /* key                        stage             typical spread least most */
    {"ici.link_efficiency",       POD_FIT_LINKS,    0.95,   1.1,   0.05, 1,    false},
    {"ici.step_overhead_us",      POD_FIT_LINKS,    0.6,    2,     0.01, 100,  false},
    {"ici.launch_overhead_us",    POD_FIT_LINKS,    4,      2,     0.01, 1000, false},
    {"dcn.efficiency",            POD_FIT_LINKS,    0.6,    1.4,   0.05, 1,    false},
    {"chip.mxu_efficiency",       POD_FIT_CHIP,     0.92,   1.1,   0.05, 1,    false},
    {"chip.hbm_efficiency",       POD_FIT_CHIP,     0.88,   1.1,   0.05, 1,    false},
    {"chip.op_overhead_us",       POD_FIT_CHIP,     0.9,    2,     0.01, 1000, false},
    {"chip.window_mib",           POD_FIT_CHIP,     5,      3,     0.01, 128,  false},
    {"chip.resident_mib",         POD_FIT_CHIP,     0,      2,     0,    16,   true},
    {"chip.program_efficiency",   POD_FIT_PROGRAMS, 0.9,    1.1,   0.05, 1,    false},
    {"chip.attention_efficiency", POD_FIT_PROGRAMS, 0.75,   1.3,   0.05, 1,    false},
    {"ici.core_share",            POD_FIT_PROGRAMS, 0.25,   2,     0.01, 0.8,  false},
    {"dcn.core_share",            POD_FIT_PROGRAMS, 0.6,    1.4,   0.01, 0.8,  false},
    {"dcn.straggler_share",       POD_FIT_PROGRAMS, 0.02,   2,     1e-4, 1,    false},
};
// clang-format on
const int pod_constant_count = POD_COUNT(pod_constants);
_Static_assert(POD_COUNT(pod_constants) <= POD_MOST_CONSTANTS, "the values have room for all");

pod_fit_stage pod_stage_of(pod_timing_kind kind)
{
    return kind == POD_TIMED_COLLECTIVE ? POD_FIT_LINKS
           : kind == POD_TIMED_MATMUL   ? POD_FIT_CHIP
                                        : POD_FIT_PROGRAMS;
}
