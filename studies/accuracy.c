#include "studies/accuracy.h"

#include "topologies/changes.h"
#include "topologies/names.h"

#include <string.h>

const char *pod_timing_kind_name(pod_arena *arena, pod_timing_kind kind)
{
    return pod_split(arena, POD_TIMING_KIND_NAMES, ',').items[kind];
}

static bool states_errors(const pod_config *config)
{
    for (int i = 0; i < config->assignments.count; i++)
        if (pod_key_is_in(config->assignments.items[i].key, "accuracy"))
            return true;
    return false;
}

static bool has_same_errors(const pod_hardware *a, const pod_hardware *b)
{
    int timings = 0;
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++) {
        const pod_accuracy *own = &a->accuracy[kind], *other = &b->accuracy[kind];
        if (own->timings != other->timings || own->error != other->error)
            return false;
        timings += own->timings;
    }
    return timings > 0;
}

/* The pod that the errors were measured on: the base that they come from, or the built-in pod whose
 * file they were copied with, or else the file that states them. */
static const char *measured_pod(pod_arena *arena, const pod_hardware *hardware,
                                const pod_config *config)
{
    if (!states_errors(config)) /* the base's size and twist are not those of the timings */
        return pod_config_base_pod(config) ? pod_split(arena, config->base.value, '-').items[0]
                                           : hardware->generation;
    for (const pod_built_in_file *file = pod_built_in_files; file->path; file++) {
        pod_draft built_in;
        if (pod_draft_from_built_in(arena, file, &built_in, &(pod_error){0}) == POD_OK &&
            has_same_errors(hardware, &built_in.hardware))
            return built_in.hardware.generation;
    }
    return hardware->name;
}

static pod_status add_hardware_changes(pod_arena *arena, const pod_predicted_run *run,
                                       pod_strings *changes, pod_error *err)
{
    const pod_hardware *hardware = &run->topology->hardware;
    pod_config config = {.base.value = hardware->name};
    if (run->pod_file)
        POD_TRY(pod_config_parse(arena, hardware->name, run->pod_file, &config, err));
    const char *name = measured_pod(arena, hardware, &config);
    pod_choice choice = {.pod = name,
                         .file_text = name == hardware->name ? run->pod_file : NULL,
                         .network = "torus",
                         .dcn_network = "flat",
                         .shape =
                             pod_shape_format(arena, hardware->slice.shape, hardware->slice.axes)};
    pod_hardware measured;
    POD_TRY(pod_hardware_load(arena, &choice, &measured, &(pod_strings){0}, err));

    const char *checksum = measured.calibrated_checksum;
    pod_strings keys = pod_changed_keys(arena, hardware, &measured);
    if (strcmp(checksum, "none") != 0 && strcmp(checksum, pod_config_checksum(arena, &config)) != 0)
        POD_PUSH(arena, changes, "hardware that was edited after it was calibrated");
    else if (keys.count > 0)
        POD_PUSH(arena, changes,
                 keys.count == 1 ? pod_format(arena, "another %s", keys.items[0])
                                 : "other hardware");
    if (hardware->ici.network.wiring || hardware->dcn.network.wiring ||
        hardware->slice.twist != measured.slice.twist ||
        memcmp(hardware->slice.wrap, measured.slice.wrap, sizeof measured.slice.wrap) != 0)
        POD_PUSH(arena, changes, "other wiring");
    return POD_OK;
}

static void add_what_ifs(pod_arena *arena, const pod_predicted_run *run, pod_strings *changes)
{
    const struct {
        bool applies;
        const char *words;
    } what_ifs[] = {{run->topology->failed.count > 0, "dead parts"},
                    {run->topology->slowed.count > 0, "slow parts"},
                    {run->skips_zero_tiles, "--skip-zero-tiles"},
                    {run->has_set_algorithm, "a set algorithm"},
                    {run->forbids_overlap, "--overlap off"}};
    for (int i = 0; i < POD_COUNT(what_ifs); i++)
        if (what_ifs[i].applies)
            POD_PUSH(arena, changes, what_ifs[i].words);
}

/* Only timings that reused their operands can show a chip.resident_mib. A calibration tells whether
 * it fitted one, or took it over from elsewhere, only in the comment beside it. */
static bool has_fitted_residency(pod_arena *arena, const char *pod_file)
{
    pod_strings lines = pod_split(arena, pod_file, '\n');
    for (int i = 0; i < lines.count; i++)
        if (pod_matches_any(arena, "resident_mib*#*fitted to *", lines.items[i]))
            return true;
    return false;
}

/* Gives NULL unless the measured matmuls reused their operands. */
static const char *reuse_in_timings(pod_arena *arena, const pod_predicted_run *run)
{
    pod_draft built_in;
    const pod_hardware *hardware = &run->topology->hardware;
    if (pod_draft_from_name(arena, hardware->generation, &built_in, &(pod_error){0}) == POD_OK &&
        has_same_errors(hardware, &built_in.hardware))
        return built_in.hardware.chip.resident_mib > 0 ? "most had --same-operands" : NULL;
    return run->pod_file && hardware->accuracy[POD_TIMED_MATMUL].timings > 0 &&
                   has_fitted_residency(arena, run->pod_file)
               ? "the fit is to reused ones, as with --same-operands"
               : NULL;
}

/* No kind of run but a matmul has been timed on the same operands again. */
static void add_operand_reuse(pod_arena *arena, const pod_predicted_run *run, pod_strings *changes)
{
    if (run->topology->hardware.chip.resident_mib == 0)
        return;
    const char *reuse = run->kind == POD_TIMED_MATMUL ? reuse_in_timings(arena, run) : NULL;
    if (reuse && !run->has_same_operands)
        POD_PUSH(arena, changes, pod_format(arena, "new operands (%s)", reuse));
    if (!reuse && run->has_same_operands)
        POD_PUSH(arena, changes, "--same-operands");
}

pod_strings pod_unmeasured_traits(pod_arena *arena, const pod_predicted_run *run)
{
    const pod_hardware *hardware = &run->topology->hardware;
    const pod_accuracy *known = &hardware->accuracy[run->kind];
    const char *op = run->collective;
    pod_strings changes = {0}, timed_ops = pod_split(arena, hardware->timed_collectives, ',');
    if (op && known->timings > 0 && pod_strings_find(&timed_ops, op) < 0)
        POD_PUSH(arena, &changes, pod_format(arena, "another collective (%s)", op));
    if (known->most_chips > 0 && pod_topology_chip_count(run->topology) > known->most_chips)
        POD_PUSH(arena, &changes,
                 pod_format(arena, "more chips (they had at most %d)", known->most_chips));
    if (add_hardware_changes(arena, run, &changes, &(pod_error){0}) != POD_OK)
        POD_PUSH(arena, &changes, "other hardware");
    add_what_ifs(arena, run, &changes);
    add_operand_reuse(arena, run, &changes);
    return changes;
}
