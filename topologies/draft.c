/* Keys' values, from text into a draft and back. */
#include "base/units.h"
#include "topologies/keys.h"
#include "topologies/load.h"
#include "topologies/names.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static void *field_of(pod_draft *draft, const pod_key *key)
{
    return (char *)draft + key->offset;
}

static pod_status parse_number(const pod_key *key, const char *text, void *field, pod_error *err)
{
    double value;
    bool is_whole = key->type == POD_KEY_INTEGER;
    if (pod_parse_real(text, &value, err) != POD_OK || (is_whole && value != floor(value)) ||
        ((value < key->least || value > key->most) && !(key->may_be_zero && value == 0)))
        return pod_fail(err, POD_EINVAL, "'%.200s' is not %sa %snumber from %g to %g", text,
                        key->may_be_zero ? "0 or " : "", is_whole ? "whole " : "", key->least,
                        key->most);
    if (is_whole)
        *(int *)field = (int)value;
    else
        *(double *)field = fabs(value); /* not -0 */
    return POD_OK;
}

static pod_status parse_bool(const char *text, bool *out, pod_error *err)
{
    *out = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (!*out && strcasecmp(text, "false") != 0 && strcmp(text, "0") != 0)
        return pod_fail(err, POD_EINVAL, "'%.200s' is not true or false", text);
    return POD_OK;
}

static pod_strings split_list(pod_arena *arena, const char *text)
{
    return *text ? pod_split(arena, text, ',') : (pod_strings){0};
}

static pod_status parse_shapes(pod_arena *arena, const char *text, pod_shapes *out, pod_error *err)
{
    pod_strings texts = split_list(arena, text);
    *out = (pod_shapes){POD_NEW(arena, pod_slice_shape, texts.count), texts.count, texts.count};
    for (int i = 0; i < texts.count; i++)
        POD_TRY(pod_shape_parse(arena, texts.items[i], out->items[i].lengths, err));
    return POD_OK;
}

static pod_status parse_value(pod_arena *arena, const pod_key *key, const char *text, void *field,
                              pod_error *err)
{
    switch (key->type) {
    case POD_KEY_BOOL:
        return parse_bool(text, field, err);
    case POD_KEY_NAME:
        *(const char **)field = pod_format(arena, "%s", text);
        return *text ? POD_OK : pod_fail(err, POD_EINVAL, "the name is empty");
    case POD_KEY_NAMES:
        *(pod_strings *)field = split_list(arena, text);
        return POD_OK;
    case POD_KEY_SHAPE:
        return pod_shape_parse(arena, text, field, err);
    case POD_KEY_SHAPES:
        return parse_shapes(arena, text, field, err);
    case POD_KEY_WRAP:
        return pod_wrap_parse(arena, text, field, err);
    default:
        return parse_number(key, text, field, err);
    }
}

static pod_status set_key(pod_arena *arena, pod_draft *draft, const char *name, const char *value,
                          const char *place, pod_error *err)
{
    const pod_key *key;
    POD_TRY_AT(pod_key_find(arena, name, &key, err), err, "%s", place);
    POD_TRY_AT(parse_value(arena, key, value, field_of(draft, key), err), err, "%s: %s", place,
               name);
    if (!draft->places)
        draft->places = POD_NEW(arena, const char *, pod_key_count);
    draft->places[key - pod_keys] = place;
    return POD_OK;
}

pod_status pod_draft_set(pod_arena *arena, pod_draft *draft, const char *name, const char *value,
                         const char *place, pod_error *err)
{
    const char *suffix = pod_twist_suffix(value);
    if (strcmp(name, "slice.shape") != 0 || !*suffix)
        return set_key(arena, draft, name, value, place, err);
    POD_TRY(set_key(arena, draft, "slice.twist",
                    strcasecmp(suffix, "_twisted") == 0 ? "true" : "false", place, err));
    return set_key(arena, draft, name, pod_format(arena, "%.*s", (int)(suffix - value), value),
                   place, err);
}

const char *pod_draft_place(const pod_draft *draft, const void *field)
{
    for (int k = 0; draft->places && k < pod_key_count; k++)
        if ((const char *)draft + pod_keys[k].offset == field)
            return draft->places[k];
    return NULL;
}

pod_status pod_draft_make_ideal(pod_arena *arena, pod_draft *draft, pod_error *err)
{
    for (const pod_key *key = pod_keys; key < pod_keys + pod_key_count; key++) {
        if (!key->ideal)
            continue;
        POD_TRY(pod_draft_set(arena, draft, key->name, key->ideal, "--ideal", err));
        /* An axis follows ici's own key again, which a setting may yet move. */
        if (key->parent)
            draft->places[key - pod_keys] = NULL;
    }
    return POD_OK;
}

static const char *format_value(pod_arena *arena, const pod_key *key, const pod_hardware *hardware)
{
    const void *field = (const char *)hardware + key->offset;
    switch (key->type) {
    case POD_KEY_INTEGER:
        return pod_format(arena, "%d", *(const int *)field);
    case POD_KEY_REAL:
        return pod_format(arena, "%.15g", *(const double *)field);
    case POD_KEY_BOOL:
        return *(const bool *)field ? "true" : "false";
    case POD_KEY_SHAPE:
        return pod_shape_format(arena, field, hardware->slice.axes);
    case POD_KEY_WRAP:
        return pod_wrap_format(arena, field);
    default:
        return *(const char *const *)field;
    }
}

/* Reads common.cfg into `common` on first need, which only a file without a base has. */
static pod_status take_common(pod_arena *arena, const pod_key *key, pod_draft *common,
                              pod_draft *draft, pod_strings *missing, pod_error *err)
{
    if (!common->places)
        POD_TRY(pod_draft_from_common(arena, common, err));
    if (common->places[key - pod_keys])
        return parse_value(arena, key, format_value(arena, key, &common->hardware),
                           field_of(draft, key), err);
    POD_PUSH(arena, missing, key->name);
    return POD_OK;
}

pod_status pod_draft_complete(pod_arena *arena, pod_draft *draft, pod_error *err)
{
    pod_strings missing = {0};
    pod_draft common = {0};
    for (const pod_key *key = pod_keys; key < pod_keys + pod_key_count; key++) {
        void *field = field_of(draft, key);
        if (pod_draft_place(draft, field))
            continue;
        if (key->fallback) {
            POD_TRY(parse_value(arena, key, key->fallback, field, err));
        } else if (key->parent) {
            const pod_key *parent;
            POD_TRY(pod_key_find(arena, key->parent, &parent, err));
            *(double *)field = *(double *)field_of(draft, parent);
        } else if (!key->is_optional) {
            POD_TRY(take_common(arena, key, &common, draft, &missing, err));
        }
    }
    if (missing.count)
        return pod_fail(err, POD_EINVAL,
                        "%.400s lacks %s; set them, or start from a built-in pod with a line such "
                        "as base = \"v5e\";",
                        draft->hardware.name, pod_join(arena, &missing, ", "));
    return POD_OK;
}

pod_key_values pod_hardware_describe(pod_arena *arena, const pod_hardware *hardware)
{
    _Static_assert(offsetof(pod_draft, hardware) == 0, "offsets in a draft serve for its hardware");
    pod_key_values values = {0};
    for (const pod_key *key = pod_keys; key < pod_keys + pod_key_count; key++)
        if (key->offset < sizeof *hardware)
            POD_PUSH(arena, &values,
                     (pod_key_value){key->name, format_value(arena, key, hardware),
                                     pod_key_is_number(key)});
    return values;
}
