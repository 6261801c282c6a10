/* Later layers win: a built-in generation, the user's file, flags, --ideal, then settings. */
#include "topologies/load.h"

#include "base/units.h"
#include "topologies/config.h"
#include "topologies/migrate.h"
#include "topologies/names.h"
#include "topologies/networks.h"
#include "topologies/slice.h"
#include "topologies/software.h"

#include <math.h>
#include <string.h>

/* A chip's HBM before a layer is applied. */
typedef struct earlier_hbm {
    double gib, reserved_gib;
    const char *reserve_place;
} earlier_hbm;

static earlier_hbm hbm_of(const pod_draft *draft)
{
    const pod_chip_spec *chip = &draft->hardware.chip;
    return (earlier_hbm){chip->hbm_gib, chip->hbm_reserved_gib,
                         pod_draft_place(draft, &chip->hbm_reserved_gib)};
}

/* A layer that does not set the reserve keeps the earlier one. If it shrinks HBM, the reserve
 * shrinks in proportion, so that a program always has some room. */
static void inherit_reserve(pod_draft *draft, earlier_hbm earlier)
{
    pod_chip_spec *chip = &draft->hardware.chip;
    const char *place = pod_draft_place(draft, &chip->hbm_reserved_gib);
    if (earlier.reserved_gib > 0 && (!place || place == earlier.reserve_place))
        chip->hbm_reserved_gib = earlier.reserved_gib * fmin(1, chip->hbm_gib / earlier.gib);
}

/* The reserve is the runtime's, so a file with no base has that of the generation that it names. */
static earlier_hbm hbm_of_generation(pod_arena *arena, const char *generation)
{
    pod_draft built_in;
    if (!generation || pod_draft_from_name(arena, generation, &built_in, &(pod_error){0}) != POD_OK)
        return (earlier_hbm){0};
    return hbm_of(&built_in);
}

static pod_status draft_from_file(pod_arena *arena, const char *name, const char *text,
                                  pod_draft *out, pod_error *err)
{
    if (strlen(text) > POD_MOST_POD_FILE_BYTES + strlen("\n"))
        return pod_fail(err, POD_EINVAL, "%s is above the limit of %s for a pod file", name,
                        pod_format_bytes(arena, POD_MOST_POD_FILE_BYTES));
    pod_config config;
    POD_TRY(pod_config_parse(arena, name, text, &config, err));
    const char *base_pod = pod_config_base_pod(&config);
    if (base_pod)
        POD_TRY_AT(pod_draft_from_name(arena, base_pod, out, err), err, "%s: base",
                   config.base.place);
    else if (config.base.value)
        POD_TRY(pod_draft_from_common(arena, out, err));
    earlier_hbm of_base = hbm_of(out);
    POD_TRY(pod_config_apply(arena, &config, out, err));
    inherit_reserve(out, base_pod ? of_base : hbm_of_generation(arena, out->hardware.generation));
    out->file_version = config.version;
    out->hardware.file_text = pod_format(arena, "%s", text);
    return POD_OK;
}

static pod_status apply_setting(pod_arena *arena, const char *setting, pod_draft *draft,
                                pod_error *err)
{
    pod_strings sides = pod_split(arena, setting, '=');
    /* A network's parameters have equals signs of their own. */
    if (sides.count > 2 && pod_matches_any(arena, "*.network", sides.items[0]))
        sides.items[1] = strchr(setting, '=') + 1;
    else if (sides.count != 2)
        return pod_fail(err, POD_EINVAL,
                        "--set takes KEY=VALUE, as in chip.hbm_gib=32, not '%.200s'", setting);
    return pod_draft_set(arena, draft, sides.items[0], sides.items[1], "--set", err);
}

static pod_status apply_choice(pod_arena *arena, const pod_choice *choice, pod_draft *draft,
                               pod_error *err)
{
    pod_strings routings = pod_split(arena, "static,adaptive", ',');
    int adapts = false;
    if (choice->routing)
        POD_TRY_AT(pod_choose(arena, "value", choice->routing, &routings, &adapts, err), err,
                   "--routing");
    const pod_config_line flags[] = {
        {"slice.shape", choice->shape, "--shape"},
        {"slice.wrap", choice->wrap, "--wrap"},
        {"slice.count", choice->slices ? pod_format(arena, "%d", choice->slices) : NULL,
         "--slices"},
        {"slice.twist", choice->twist ? "true" : NULL, "--twist"},
        {"ici.network", choice->network, "--network"},
        {"dcn.network", choice->dcn_network, "--dcn-network"},
        {"ici.adaptive_routing", choice->routing ? pod_format(arena, "%d", adapts) : NULL,
         "--routing"},
    };
    for (int i = 0; i < POD_COUNT(flags); i++)
        if (flags[i].value)
            POD_TRY(pod_draft_set(arena, draft, flags[i].key, flags[i].value, flags[i].place, err));
    POD_TRY(pod_draft_set_software(arena, draft, choice->software, choice->software_text, err));
    if (choice->ideal)
        POD_TRY(pod_draft_make_ideal(arena, draft, err));
    earlier_hbm earlier = hbm_of(draft);
    for (int i = 0; i < choice->settings.count; i++)
        POD_TRY(apply_setting(arena, choice->settings.items[i], draft, err));
    inherit_reserve(draft, earlier);
    return POD_OK;
}

static pod_status check_devices(const pod_draft *draft, pod_error *err)
{
    const pod_chip_spec *chip = &draft->hardware.chip;
    const pod_link_spec *link = &draft->hardware.ici.core;
    if (chip->cores % chip->devices != 0)
        return pod_fail(
            err, POD_EINVAL,
            "chip.cores = %d (%s) cannot be shared by chip.devices = %d (%s); make it a "
            "multiple",
            chip->cores, pod_draft_place(draft, &chip->cores), chip->devices,
            pod_draft_place(draft, &chip->devices));
    if (chip->devices > 1 && !(pod_draft_place(draft, &link->link_gbytes_per_s) &&
                               pod_draft_place(draft, &link->hop_latency_us)))
        return pod_fail(err, POD_EINVAL,
                        "%s: two devices on a chip need a link; set ici.core.link_gbytes_per_s and "
                        "ici.core.hop_latency_us",
                        pod_draft_place(draft, &chip->devices));
    return POD_OK;
}

static pod_status check_reserve(const pod_draft *draft, pod_error *err)
{
    const pod_chip_spec *chip = &draft->hardware.chip;
    if (chip->hbm_reserved_gib < chip->hbm_gib)
        return POD_OK;
    return pod_fail(err, POD_EINVAL,
                    "%s: chip.hbm_reserved_gib = %g leaves a program none of chip.hbm_gib = %g "
                    "(%s); make it less",
                    pod_draft_place(draft, &chip->hbm_reserved_gib), chip->hbm_reserved_gib,
                    chip->hbm_gib, pod_draft_place(draft, &chip->hbm_gib));
}

pod_status pod_hardware_load(pod_arena *arena, const pod_choice *choice, pod_hardware *out,
                             pod_strings *notes, pod_error *err)
{
    if (!choice->pod || !*choice->pod)
        return pod_fail(err, POD_EINVAL, "no pod is named; add one, as in --pod v5e-16");
    if (!choice->file_text && pod_looks_like_path(choice->pod))
        return pod_fail(err, POD_EINVAL,
                        "'%.200s' looks like a path, but the library opens no files; give the "
                        "file's text as pod_file",
                        choice->pod);
    pod_draft draft = {0};
    if (choice->file_text)
        POD_TRY(draft_from_file(arena, choice->pod, choice->file_text, &draft, err));
    else
        POD_TRY(pod_draft_from_name(arena, choice->pod, &draft, err));
    draft.hardware.name = pod_format(arena, "%s", choice->pod);
    POD_TRY(apply_choice(arena, choice, &draft, err));
    POD_TRY(pod_draft_complete(arena, &draft, err));
    pod_draft_migrate(arena, &draft, choice->is_for_programs, notes);
    POD_TRY(check_devices(&draft, err));
    POD_TRY(check_reserve(&draft, err));
    POD_TRY(pod_draft_drop_torus(&draft, err));
    POD_TRY(pod_draft_settle_slice(arena, &draft, notes, err));
    POD_TRY(pod_draft_wire(arena, choice, &draft, notes, err));
    if (strcmp(draft.hardware.assumed, "none") != 0)
        POD_PUSH(arena, notes,
                 pod_format(arena, "these figures of %s are not published, and are assumed: %s",
                            draft.hardware.generation, draft.hardware.assumed));
    *out = draft.hardware;
    return POD_OK;
}
