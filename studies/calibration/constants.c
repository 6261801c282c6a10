#include "studies/calibration/constants.h"

#include "topologies/keys.h"

#include <string.h>

// clang-format off
const pod_constant pod_constants[] = {
    /* key                        typical spread least most  stage             is_switch */
    {"ici.link_efficiency",       0.95,   1.1,   0.05, 1,    POD_FIT_LINKS,    false},
    {"ici.step_overhead_us",      0.6,    2,     0.01, 100,  POD_FIT_LINKS,    false},
    {"ici.launch_overhead_us",    4,      2,     0.01, 1000, POD_FIT_LINKS,    false},
    {"dcn.efficiency",            0.6,    1.4,   0.05, 1,    POD_FIT_LINKS,    false},
    {"chip.mxu_efficiency",       0.92,   1.1,   0.05, 1,    POD_FIT_CHIP,     false},
    {"chip.hbm_efficiency",       0.88,   1.1,   0.05, 1,    POD_FIT_CHIP,     false},
    {"chip.op_overhead_us",       0.9,    2,     0.01, 1000, POD_FIT_CHIP,     false},
    {"chip.window_mib",           5,      3,     0.01, 128,  POD_FIT_CHIP,     false},
    {"chip.resident_mib",         0,      2,     0,    16,   POD_FIT_CHIP,     true},
    {"chip.program_efficiency",   0.9,    1.1,   0.05, 1,    POD_FIT_PROGRAMS, false},
    {"chip.attention_efficiency", 0.75,   1.3,   0.05, 1,    POD_FIT_PROGRAMS, false},
    {"ici.core_ps_per_byte",      3,      1.5,   0.01, 100,  POD_FIT_PROGRAMS, false},
    {"dcn.core_share",            0.6,    1.4,   0.01, 0.8,  POD_FIT_PROGRAMS, false},
    {"dcn.straggler_share",       0.02,   2,     1e-4, 1,    POD_FIT_PROGRAMS, false},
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

int pod_constant_find(const char *key)
{
    for (int c = 0; c < pod_constant_count; c++)
        if (strcmp(pod_constants[c].key, key) == 0)
            return c;
    return -1;
}

pod_constant_values pod_constants_of(const pod_hardware *hardware)
{
    pod_constant_values values = {0};
    for (const pod_key *key = pod_keys; key < pod_keys + pod_key_count; key++) {
        int c = pod_constant_find(key->name);
        if (c >= 0)
            values.at[c] = *(const double *)((const char *)hardware + key->offset);
    }
    return values;
}
