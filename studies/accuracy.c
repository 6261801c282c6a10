#include "studies/accuracy.h"

#include "topologies/changes.h"
#include "topologies/software.h"

#include <math.h>
#include <string.h>

const char *pod_timing_kind_name(pod_arena *arena, pod_timing_kind kind)
{
    return pod_split(arena, POD_TIMING_KIND_NAMES, ',').items[kind];
}

bool pod_is_calibrated(const pod_hardware *hardware)
{
    return strcmp(hardware->calibrated_checksum, "none") != 0;
}

static bool is_listed(pod_arena *arena, const char *name, const char *list)
{
    pod_strings names = pod_split(arena, list, ',');
    return pod_strings_find(&names, name) >= 0;
}

/* The pod that the errors were measured on, in the run's shape: a calibration as it was written, or
 * else the built-in generation. A base's size and twist are not those of the timings. */
static pod_status load_timed_pod(pod_arena *arena, const pod_predicted_run *run,
                                 const pod_config *config, pod_hardware *out, pod_error *err)
{
    const pod_hardware *hardware = &run->topology->hardware;
    const char *base = pod_config_base_pod(config);
    pod_strings stacks = pod_software_names(arena);
    pod_choice choice = {
        .pod = base ? pod_split(arena, base, '-').items[0] : hardware->generation,
        .file_text = pod_is_calibrated(hardware) ? hardware->file_text : NULL,
        .is_for_programs = run->kind != POD_TIMED_MATMUL && run->kind != POD_TIMED_COLLECTIVE,
        .network = "torus",
        .dcn_network = "flat",
        .shape = pod_shape_format(arena, hardware->slice.shape, hardware->slice.axes)};
    if (pod_strings_find(&stacks, hardware->software.name) >= 0)
        choice.software = hardware->software.name;
    return pod_hardware_load(arena, &choice, out, &(pod_strings){0}, err);
}

/* A user's own stack is a trait already, so its constants are no further change. */
static pod_strings changed_keys(pod_arena *arena, const pod_hardware *own,
                                const pod_hardware *timed)
{
    pod_strings all = pod_changed_keys(arena, own, timed), keys = {0};
    bool is_timed_stack = strcmp(own->software.name, timed->software.name) == 0;
    for (int i = 0; i < all.count; i++)
        if (is_timed_stack || !pod_key_is_in(all.items[i], "software"))
            POD_PUSH(arena, &keys, all.items[i]);
    return keys;
}

static pod_status add_hardware_changes(pod_arena *arena, const pod_predicted_run *run,
                                       pod_strings *changes, pod_error *err)
{
    const pod_hardware *hardware = &run->topology->hardware;
    pod_config config;
    pod_hardware timed;
    POD_TRY(pod_config_of(arena, hardware, &config, err));
    POD_TRY(load_timed_pod(arena, run, &config, &timed, err));
    pod_strings keys = changed_keys(arena, hardware, &timed);
    if (pod_is_calibrated(&timed) &&
        strcmp(timed.calibrated_checksum, pod_config_checksum(arena, &config)) != 0)
        POD_PUSH(arena, changes, "hardware that was edited after it was calibrated");
    else if (keys.count > 0)
        POD_PUSH(arena, changes,
                 keys.count == 1 ? pod_format(arena, "another %s", keys.items[0])
                                 : "other hardware");
    if (hardware->ici.network.wiring || hardware->dcn.network.wiring)
        POD_PUSH(arena, changes, "another network");
    else if (hardware->slice.twist != timed.slice.twist ||
             memcmp(hardware->slice.wrap, timed.slice.wrap, sizeof timed.slice.wrap) != 0)
        POD_PUSH(arena, changes, "other wiring");
    return POD_OK;
}

/* A calibration adds its own generation, collectives and sizes to the published runs' traits. */
static void add_untimed_traits(pod_arena *arena, const pod_predicted_run *run, pod_strings *untimed)
{
    const pod_hardware *hardware = &run->topology->hardware;
    const pod_accuracy *known = &hardware->accuracy[run->kind];
    bool has_own_timings = pod_is_calibrated(hardware) && known->timings > 0;
    if (!has_own_timings && !is_listed(arena, hardware->generation, known->traits))
        POD_PUSH(arena, untimed,
                 pod_format(arena, "another generation (%s)", hardware->generation));
    if (run->collective && known->timings > 0 &&
        !is_listed(arena, run->collective, hardware->timed_collectives))
        POD_PUSH(arena, untimed, pod_format(arena, "another collective (%s)", run->collective));
    if (known->most_chips > 0 && pod_topology_chip_count(run->topology) > known->most_chips)
        POD_PUSH(arena, untimed,
                 pod_format(arena, "more chips (they had at most %d)", known->most_chips));
    for (int i = 0; i < run->traits.count; i++)
        if (!is_listed(arena, run->traits.items[i], known->traits))
            POD_PUSH(arena, untimed, run->traits.items[i]);
}

pod_expectation pod_expectation_of(pod_arena *arena, const pod_predicted_run *run)
{
    const pod_hardware *hardware = &run->topology->hardware;
    pod_strings untimed = {0};
    add_untimed_traits(arena, run, &untimed);
    if (add_hardware_changes(arena, run, &untimed, &(pod_error){0}) != POD_OK)
        POD_PUSH(arena, &untimed, "other hardware");
    for (int i = 0; i < run->what_ifs.count; i++)
        POD_PUSH(arena, &untimed, run->what_ifs.items[i]);
    /* Each trait brings an error of its own, so their logarithms add in squares. */
    double log_spread = hypot(log1p(hardware->accuracy[run->kind].spread),
                              sqrt(untimed.count) * log1p(hardware->untimed_spread));
    return (pod_expectation){untimed, expm1(log_spread)};
}
