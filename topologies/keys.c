/* The one table of keys. Its ranges keep every later product and quotient finite.
 *
 * A rate has its value in common.cfg and not here. A fallback only says "no loss" or "none", for a
 * file that has no base. */
#include "topologies/keys.h"

#include "topologies/load.h"

#include <string.h>

enum { MAX_CUBES = POD_MAX_CHIPS / POD_CUBE_CHIPS };

/* Where a key's value goes, and its type. A rule is not part of the hardware. */
#define KEY(key, field, kind) .name = (key), .offset = offsetof(pod_draft, field), .type = (kind)
#define HARDWARE(field, kind) KEY(#field, hardware.field, kind)
#define RULE(field, kind) KEY(#field, field, kind), .is_optional = true

#define RANGE(from, to) .least = (from), .most = (to)
#define INTEGER(field, from, to) HARDWARE(field, POD_KEY_INTEGER), RANGE(from, to)
#define REAL(field, range) HARDWARE(field, POD_KEY_REAL), range

/* The kinds of number. */
#define AMOUNT RANGE(1e-3, 1e9)
#define DELAY RANGE(0, 1e6)
#define OR_NONE .may_be_zero = true, .is_optional = true
#define EFFICIENCY RANGE(1e-3, 1), .fallback = "1", .ideal = "1"
#define OVERHEAD DELAY, .fallback = "0", .ideal = "0"
#define LOSS RANGE(0, 1), .fallback = "0", .ideal = "0"

/* Keys whose names are not those of their fields. */
#define LINK(group, link, member, ...)                                                             \
    KEY("ici." group #member, hardware.ici.link.member, POD_KEY_REAL), __VA_ARGS__
#define AXIS(group, link, member, range) LINK(group, link, member, range), .parent = "ici." #member
#define RETIRED(group, member, ...)                                                                \
    KEY(#group "." #member, hardware.retired.member, POD_KEY_REAL), __VA_ARGS__
#define SPREAD(field) KEY("accuracy." #field, hardware.field, POD_KEY_REAL), RANGE(0, 1e9)
#define FIGURE(name, kind, member, type)                                                           \
    KEY("accuracy." #name "." #member, hardware.accuracy[kind].member, type), RANGE(0, 1e9)
#define SCORE(name, kind, member, type)                                                            \
    {                                                                                              \
        FIGURE(name, kind, member, type), .fallback = "0"                                          \
    }
#define ACCURACY(name, kind)                                                                       \
    SCORE(name, kind, timings, POD_KEY_INTEGER), SCORE(name, kind, models, POD_KEY_INTEGER),       \
        SCORE(name, kind, most_chips, POD_KEY_INTEGER), SCORE(name, kind, error, POD_KEY_REAL),    \
        SCORE(name, kind, held_out_error, POD_KEY_REAL),                                           \
        SCORE(name, kind, source_held_out_error, POD_KEY_REAL),                                    \
        {FIGURE(name, kind, spread, POD_KEY_REAL)},                                                \
    {                                                                                              \
        FIGURE(name, kind, traits, POD_KEY_NAME)                                                   \
    }

const pod_key pod_keys[] = {
    {HARDWARE(generation, POD_KEY_NAME), .fallback = "custom"},
    {HARDWARE(assumed, POD_KEY_NAME), .fallback = "none"},

    {HARDWARE(slice.shape, POD_KEY_SHAPE), .is_optional = true},
    {HARDWARE(slice.wrap, POD_KEY_WRAP), .is_optional = true},
    {HARDWARE(slice.twist, POD_KEY_BOOL), .is_optional = true},
    {INTEGER(slice.count, 1, POD_MAX_CHIPS), .fallback = "1"},

    {INTEGER(chip.cores, 1, 16)},
    {INTEGER(chip.devices, 1, 2)},
    {INTEGER(chip.mxus_per_core, 1, 64)},
    {INTEGER(chip.mxu_side, 8, 1024)},
    {INTEGER(chip.macs_per_cell_per_cycle, 1, 16), .fallback = "1"},
    {INTEGER(chip.weight_rows_per_beat, 1, 1024), .fallback = "1"},
    {REAL(chip.clock_mhz, AMOUNT)},
    {REAL(chip.int8_speedup, RANGE(1e-3, 64)), OR_NONE},
    {REAL(chip.fp8_speedup, RANGE(1e-3, 64)), OR_NONE},
    {REAL(chip.int4_speedup, RANGE(1e-3, 64)), OR_NONE},
    {REAL(chip.fp4_speedup, RANGE(1e-3, 64)), OR_NONE},
    {INTEGER(chip.sublanes, 8, 64), .fallback = "8"},
    {INTEGER(chip.vector_alus, 1, 1024)},
    {REAL(chip.cycles_per_transcendental, DELAY)},
    {REAL(chip.cycles_per_lane_op, DELAY)},
    {REAL(chip.range_reduction_ops, DELAY)},
    {REAL(chip.cycles_per_window_tap, DELAY)},
    {REAL(chip.cycles_per_patch_tap, DELAY), .ideal = "0"},
    {REAL(chip.cycles_per_sort_layer, DELAY)},
    {REAL(chip.exposed_vector_share, RANGE(0, 1)), .ideal = "0"},
    {REAL(chip.cycles_per_scalar_op, DELAY)},
    {INTEGER(chip.scalar_table_elements, 1, 1 << 30)},
    {REAL(chip.cycles_per_gathered_row, DELAY)},
    {INTEGER(chip.sparse_cores, 0, 64), .is_optional = true},
    {HARDWARE(chip.offloads_lookups, POD_KEY_BOOL), .is_optional = true},
    {REAL(chip.sparse_core_mrows_per_s, AMOUNT)},
    {INTEGER(chip.sparse_core_granule_bytes, 1, 4096)},
    {REAL(chip.vmem_mib_per_core, AMOUNT)},
    {REAL(chip.scoped_vmem_mib_per_core, RANGE(0, 1e9)), .ideal = "0"},
    {REAL(chip.vmem_gbytes_per_s, AMOUNT)},
    {REAL(chip.spare_vmem_share, RANGE(0, 1)), .fallback = "0"},
    {REAL(chip.hbm_gib, RANGE(1e-6, 1e9))},
    {REAL(chip.hbm_reserved_gib, RANGE(0, 1e9)), .is_optional = true},
    {REAL(chip.hbm_gbytes_per_s, AMOUNT)},
    {REAL(chip.mxu_efficiency, EFFICIENCY)},
    {REAL(chip.hbm_efficiency, EFFICIENCY)},
    {REAL(chip.hbm_burst_gib, DELAY)},
    {REAL(chip.hbm_sustained_share, RANGE(1e-3, 1)), .ideal = "1"},
    {REAL(chip.op_overhead_us, OVERHEAD)},
    {REAL(chip.issue_overhead_us, DELAY), .ideal = "0"},
    {RETIRED(chip, program_efficiency, EFFICIENCY)},
    {RETIRED(chip, attention_efficiency, EFFICIENCY)},
    {REAL(chip.grid_step_us, DELAY), .ideal = "0"},
    {REAL(chip.score_ops, DELAY)},
    {REAL(chip.mask_ops, DELAY), .ideal = "0"},
    {REAL(chip.query_ops, DELAY), .ideal = "0"},
    {REAL(chip.group_setup_us, OVERHEAD)},
    {HARDWARE(chip.expands_ragged_dots, POD_KEY_BOOL), .is_optional = true},
    {REAL(chip.window_mib, OVERHEAD)},
    {REAL(chip.resident_mib, OVERHEAD)},

    {KEY("ici.network", hardware.ici.network.name, POD_KEY_NAME), .fallback = "torus"},
    {HARDWARE(ici.adaptive_routing, POD_KEY_BOOL), .is_optional = true},
    {LINK("", axis_default, link_gbytes_per_s, AMOUNT)},
    {LINK("", axis_default, hop_latency_us, DELAY), .ideal = "1"},
    {AXIS("x.", axis[0], link_gbytes_per_s, AMOUNT)},
    {AXIS("x.", axis[0], hop_latency_us, DELAY), .ideal = "1"},
    {AXIS("y.", axis[1], link_gbytes_per_s, AMOUNT)},
    {AXIS("y.", axis[1], hop_latency_us, DELAY), .ideal = "1"},
    {AXIS("z.", axis[2], link_gbytes_per_s, AMOUNT)},
    {AXIS("z.", axis[2], hop_latency_us, DELAY), .ideal = "1"},
    {AXIS("core.", core, link_gbytes_per_s, AMOUNT)},
    {AXIS("core.", core, hop_latency_us, DELAY)},
    {REAL(ici.link_efficiency, EFFICIENCY)},
    {REAL(ici.step_overhead_us, OVERHEAD)},
    {REAL(ici.launch_overhead_us, OVERHEAD)},
    {REAL(ici.barrier_us_per_hop, OVERHEAD)},
    {INTEGER(ici.barrier_line_members, 1, POD_MAX_CHIPS)},
    {REAL(ici.core_ps_per_byte, OVERHEAD)},
    {REAL(ici.core_share, LOSS)},
    {HARDWARE(ici.offloads_collectives, POD_KEY_BOOL), .is_optional = true},

    {HARDWARE(host.shape, POD_KEY_SHAPE)},
    {INTEGER(host.chips_per_vm, 0, POD_MAX_CHIPS), .is_optional = true},
    {REAL(host.pcie_gbytes_per_s_per_chip, AMOUNT)},
    {REAL(host.memory_gib_per_chip, AMOUNT), OR_NONE},

    {KEY("dcn.network", hardware.dcn.network.name, POD_KEY_NAME), .fallback = "flat"},
    {REAL(dcn.gbytes_per_s_per_chip, AMOUNT)},
    {REAL(dcn.gbytes_per_s_per_slice, AMOUNT), OR_NONE},
    {REAL(dcn.latency_us, DELAY)},
    {REAL(dcn.efficiency, EFFICIENCY)},
    {REAL(dcn.core_share, LOSS)},
    {RETIRED(dcn, straggler_share, LOSS)},

    {HARDWARE(software.name, POD_KEY_NAME), .fallback = "custom"},
    {REAL(software.host_us_per_run, OVERHEAD)},
    {REAL(software.attention_efficiency, EFFICIENCY)},
    {REAL(software.us_per_sequence, OVERHEAD)},

    {INTEGER(compiler.lookahead_fusions, 1, 4096)},
    {REAL(compiler.ahead_hbm_share, RANGE(0, 1))},
    {REAL(compiler.combined_mib, RANGE(0, 1e9))},
    {REAL(compiler.slack_matmuls, RANGE(0, 1000)), .ideal = "0"},

    {INTEGER(ocs.cubes, 0, MAX_CUBES), .is_optional = true},
    {INTEGER(ocs.cubes_per_slice, 0, MAX_CUBES), .is_optional = true},

    {REAL(price.usd_per_chip_hour, AMOUNT), OR_NONE},
    {INTEGER(price.year_month, 200001, 999912), OR_NONE},

    {KEY("accuracy.checksum", hardware.calibrated_checksum, POD_KEY_NAME), .fallback = "none"},
    {SPREAD(untimed_spread)},
    {SPREAD(memory_spread)},
    ACCURACY(matmul, POD_TIMED_MATMUL),
    ACCURACY(collective, POD_TIMED_COLLECTIVE),
    {KEY("accuracy.collective.ops", hardware.timed_collectives, POD_KEY_NAME), .fallback = "none"},
    ACCURACY(train, POD_TIMED_TRAIN),
    ACCURACY(prefill, POD_TIMED_PREFILL),
    ACCURACY(decode, POD_TIMED_DECODE),
    ACCURACY(run, POD_TIMED_RUN),

    {RULE(torus.axes, POD_KEY_INTEGER), RANGE(2, POD_AXES), .fallback = "2"},
    {RULE(torus.wrap_length, POD_KEY_INTEGER), RANGE(0, POD_MAX_CHIPS)},
    {RULE(torus.wrap_whole_cubes, POD_KEY_BOOL)},

    {RULE(cloud.aliases, POD_KEY_NAMES)},
    {RULE(cloud.number_per_chip, POD_KEY_INTEGER), RANGE(1, 16), .fallback = "1"},
    {RULE(cloud.shapes, POD_KEY_SHAPES)},
    {RULE(cloud.default_shape, POD_KEY_SHAPE)},
    {RULE(cloud.offers_twist, POD_KEY_BOOL)},
};
const int pod_key_count = POD_COUNT(pod_keys);

bool pod_key_is_in(const char *key, const char *group)
{
    size_t length = strlen(group);
    return strncmp(key, group, length) == 0 && (key[length] == '.' || !key[length]);
}

bool pod_key_is_group(const char *name)
{
    size_t length = strlen(name);
    for (int k = 0; k < pod_key_count; k++)
        if (strncmp(pod_keys[k].name, name, length) == 0 && pod_keys[k].name[length] == '.')
            return true;
    return false;
}

/* The keys and groups that lie directly under `prefix`, which is "" or ends in a dot. */
static pod_strings members_of(pod_arena *arena, const char *prefix)
{
    pod_strings members = {0};
    size_t length = strlen(prefix);
    for (int k = 0; k < pod_key_count; k++) {
        const char *name = pod_keys[k].name;
        if (strncmp(name, prefix, length) != 0)
            continue;
        char *member = pod_format(arena, "%.*s", (int)strcspn(name + length, "."), name + length);
        pod_strings_include(arena, &members, member);
    }
    return members;
}

/* Looks at the first part of the name that is wrong: it may be misplaced, or else misspelt. */
static const char *suggest_key(pod_arena *arena, const char *name)
{
    pod_strings parts = pod_split(arena, name, '.');
    const char *leaf = parts.items[parts.count - 1], *prefix = "";
    int wrong = 0;
    while (wrong + 1 < parts.count &&
           pod_key_is_group(pod_format(arena, "%s%s", prefix, parts.items[wrong])))
        prefix = pod_format(arena, "%s%s.", prefix, parts.items[wrong++]);
    for (int k = 0; k < pod_key_count; k++) {
        const char *dot = strrchr(pod_keys[k].name, '.');
        if (wrong + 1 == parts.count && strcmp(dot ? dot + 1 : pod_keys[k].name, leaf) == 0)
            return pod_format(arena, "did you mean '%s'?", pod_keys[k].name);
    }
    pod_strings members = members_of(arena, prefix);
    if (!*prefix) {
        POD_PUSH(arena, &members, "base");
        POD_PUSH(arena, &members, "version");
    }
    return pod_suggest(arena, parts.items[wrong], &members);
}

pod_status pod_key_find(pod_arena *arena, const char *name, const pod_key **out, pod_error *err)
{
    for (*out = pod_keys; *out < pod_keys + pod_key_count; ++*out)
        if (strcmp((*out)->name, name) == 0)
            return POD_OK;
    if (pod_key_is_group(name)) {
        pod_strings members = members_of(arena, pod_format(arena, "%s.", name));
        return pod_fail(err, POD_EINVAL, "'%s' is a group, which takes no value; its keys are %s",
                        name, pod_join(arena, &members, ", "));
    }
    if (strcmp(name, "base") == 0 || strcmp(name, "version") == 0)
        return pod_fail(err, POD_EINVAL, "'%s' can be set only in a pod file", name);
    return pod_fail(err, POD_EINVAL, "unknown key '%.200s'; %s", name, suggest_key(arena, name));
}
