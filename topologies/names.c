#include "topologies/names.h"

#include "base/units.h"
#include "topologies/config.h"
#include "topologies/load.h"

#include <string.h>
#include <strings.h>

static bool is_called(const pod_draft *draft, const char *name)
{
    for (int i = 0; i < draft->cloud.aliases.count; i++)
        if (strcasecmp(draft->cloud.aliases.items[i], name) == 0)
            return true;
    return strcasecmp(draft->hardware.generation, name) == 0;
}

/* The pod that was meant by "v5e16", "tpu-v5e-16" or "tpu7-16", or NULL. */
static const char *guess_pod(pod_arena *arena, const char *pod, const char *stem,
                             const pod_strings *spellings)
{
    /* "v5" or "v9" is one letter away from too many to choose. */
    const char *meant = strlen(stem) > 2 ? pod_closest(arena, stem, spellings) : NULL;
    const char *rest = strchr(pod, '-');
    for (const char *at = pod; *at; at++) {
        for (int i = 0; i < spellings->count && !(meant && rest); i++) {
            if (strncasecmp(at, spellings->items[i], strlen(spellings->items[i])) == 0) {
                meant = spellings->items[i];
                rest = at + strlen(meant);
            }
        }
    }
    const char *size = rest ? strpbrk(rest, "0123456789") : NULL;
    return meant && size ? pod_format(arena, "%s-%s", meant, size) : meant;
}

pod_status pod_draft_from_common(pod_arena *arena, pod_draft *out, pod_error *err)
{
    pod_config config;
    *out = (pod_draft){0};
    POD_TRY(pod_config_parse(arena, pod_common_file->path, pod_common_file->text, &config, err));
    return pod_config_apply(arena, &config, out, err);
}

pod_status pod_draft_from_built_in(pod_arena *arena, const pod_built_in_file *file, pod_draft *out,
                                   pod_error *err)
{
    pod_config config;
    POD_TRY(pod_draft_from_common(arena, out, err));
    out->hardware.name = file->path;
    POD_TRY(pod_config_parse(arena, file->path, file->text, &config, err));
    POD_TRY(pod_config_apply(arena, &config, out, err));
    return pod_draft_complete(arena, out, err);
}

static pod_status find_generation(pod_arena *arena, const char *pod, pod_draft *out, pod_error *err)
{
    const char *name = pod_split(arena, pod, '-').items[0];
    /* A file is named after its generation, so that only an alias needs them all read. */
    const char *own_path = pod_format(arena, "topologies/%s.cfg", name);
    for (const pod_built_in_file *file = pod_built_in_files; file->path; file++)
        if (strcasecmp(file->path, own_path) == 0)
            return pod_draft_from_built_in(arena, file, out, err);
    pod_strings known = {0}, spellings = {0};
    for (const pod_built_in_file *file = pod_built_in_files; file->path; file++) {
        POD_TRY(pod_draft_from_built_in(arena, file, out, err));
        if (is_called(out, name))
            return POD_OK;
        POD_PUSH(arena, &known, out->hardware.generation);
        POD_PUSH(arena, &spellings, out->hardware.generation);
        for (int i = 0; i < out->cloud.aliases.count; i++)
            POD_PUSH(arena, &spellings, out->cloud.aliases.items[i]);
    }
    const char *guess = guess_pod(arena, pod, name, &spellings);
    if (guess)
        return pod_fail(err, POD_EINVAL, "unknown pod '%.200s'; did you mean '%.200s'?", pod,
                        guess);
    return pod_fail(err, POD_EINVAL,
                    "unknown generation '%.200s'; have %s. A pod is a name such as v5e-16, a "
                    "shape such as v5p-4x4x8, or a .cfg file",
                    name, pod_join(arena, &known, ", "));
}

/* Whether Cloud's rules give a shape to a slice of so many chips. */
static bool find_shape(pod_arena *arena, const pod_draft *draft, int64_t chips,
                       pod_slice_shape *out)
{
    for (int i = 0; i < draft->cloud.shapes.count; i++) {
        *out = draft->cloud.shapes.items[i];
        if (pod_shape_chips(out->lengths) == chips)
            return true;
    }
    if (!draft->hardware.ocs.cubes || chips == 0 || chips % POD_CUBE_CHIPS != 0 ||
        chips > POD_MAX_CHIPS)
        return false;
    *out = pod_shapes_of_cubes(arena, (int)(chips / POD_CUBE_CHIPS)).items[0];
    return true;
}

static pod_status fail_number(pod_arena *arena, const pod_draft *draft, int64_t number,
                              pod_error *err)
{
    const char *generation = draft->hardware.generation;
    int per_chip = draft->cloud.number_per_chip;
    pod_strings nearest = {0};
    pod_slice_shape shape;
    for (int step = -1; step <= 1; step += 2) {
        int64_t chips = pod_min(number / per_chip, POD_MAX_CHIPS) + (step > 0);
        while (chips > 0 && chips <= POD_MAX_CHIPS && !find_shape(arena, draft, chips, &shape))
            chips += step;
        if (chips > 0 && chips <= POD_MAX_CHIPS)
            POD_PUSH(arena, &nearest,
                     pod_format(arena, "%s-%d", generation, (int)chips * per_chip));
    }
    POD_PUSH(arena, &nearest,
             pod_format(arena, "any shape, as in %s-%s", generation,
                        pod_shape_format(arena, (int[]){2, 3, 1}, draft->torus.axes)));
    return pod_fail(err, POD_EINVAL, "no %s slice has that number of %s; use %s", generation,
                    per_chip > 1 ? "TensorCores" : "chips", pod_join(arena, &nearest, " or "));
}

pod_status pod_draft_from_name(pod_arena *arena, const char *name, pod_draft *out, pod_error *err)
{
    const char *dash = strchr(name, '-'), *place = pod_format(arena, "pod '%.200s'", name);
    POD_TRY(find_generation(arena, name, out, err));
    if (!dash)
        return POD_OK;
    const char *suffix = pod_twist_suffix(dash + 1);
    const char *size = pod_format(arena, "%.*s", (int)(suffix - dash - 1), dash + 1);
    int64_t number;
    if (pod_parse_integer(size, 0, INT64_MAX, &number, err) == POD_OK) {
        pod_slice_shape shape = {0};
        int per_chip = out->cloud.number_per_chip;
        if (number % per_chip != 0 || !find_shape(arena, out, number / per_chip, &shape))
            POD_TRY_AT(fail_number(arena, out, number, err), err, "%s", place);
        size = pod_shape_format(arena, shape.lengths, POD_AXES);
    }
    return pod_draft_set(arena, out, "slice.shape", pod_format(arena, "%s%s", size, suffix), place,
                         err);
}

const char *pod_device_kind(pod_arena *arena, const char *generation)
{
    static const struct {
        const char *generation, *kind;
    } irregular[] = {{"v5e", "TPU v5 lite"}, {"v5p", "TPU v5"},  {"v6e", "TPU v6 lite"},
                     {"tpu7x", "TPU7x"},     {"tpu8t", "TPU8t"}, {"tpu8i", "TPU8i"}};
    for (int i = 0; i < POD_COUNT(irregular); i++)
        if (strcmp(generation, irregular[i].generation) == 0)
            return irregular[i].kind;
    return pod_format(arena, "TPU %s", generation);
}

const char *pod_generation_of_device(pod_arena *arena, const char *kind)
{
    const char *space = strchr(kind, ' ');
    for (const pod_built_in_file *file = pod_built_in_files; file->path; file++) {
        pod_draft draft;
        if (pod_draft_from_built_in(arena, file, &draft, &(pod_error){0}) == POD_OK &&
            (strcasecmp(kind, pod_device_kind(arena, draft.hardware.generation)) == 0 ||
             (space && is_called(&draft, space + 1))))
            return draft.hardware.generation;
    }
    return NULL;
}
