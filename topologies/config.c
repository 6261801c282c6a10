#include "topologies/config.h"

#include "base/units.h"
#include "base/utf8.h"
#include "topologies/names.h"

#include <libconfig.h>
#include <locale.h>
#include <string.h>

#define SYNTAX                                                                                     \
    "a number takes no unit (key = 1.5;), text such as a shape goes in plain double quotes (key "  \
    "= "                                                                                           \
    "\"4x4\";), and keys nest in groups (chip = { hbm_gib = 32; };)"

typedef struct reader {
    pod_arena *arena;
    const char *name; /* of the file */
    pod_config *config;
    pod_error *err;
} reader;

/* The libconfig types that may spell each type of key. */
#define SPELT(type) (1U << CONFIG_TYPE_##type)
#define AS_NUMBER (SPELT(INT) | SPELT(INT64) | SPELT(FLOAT))
#define AS_TEXTS (SPELT(STRING) | SPELT(ARRAY) | SPELT(LIST))
static const struct {
    unsigned types;
    const char *description;
} spellings[] = {
    [POD_KEY_INTEGER] = {AS_NUMBER, "a whole number, without quotes"},
    [POD_KEY_REAL] = {AS_NUMBER, "a number, without quotes"},
    [POD_KEY_BOOL] = {SPELT(BOOL), "true or false, without quotes"},
    [POD_KEY_NAME] = {SPELT(STRING), "a name in double quotes"},
    [POD_KEY_NAMES] = {AS_TEXTS, "a list of names, such as [\"a\", \"b\"]"},
    [POD_KEY_SHAPE] = {AS_TEXTS, "a shape, such as \"4x4x8\" or [4, 4, 8]"},
    [POD_KEY_SHAPES] = {AS_TEXTS, "a list of shapes, such as [\"2x2\", \"2x4\"]"},
    [POD_KEY_WRAP] = {AS_TEXTS | SPELT(BOOL), "\"none\", \"all\", or axes such as \"x,z\""},
};

static const char *place_of(const reader *r, const config_setting_t *setting)
{
    return pod_format(r->arena, "%s:%u", r->name, config_setting_source_line(setting));
}

/* NULL for a group or a list. */
static const char *scalar_text(pod_arena *arena, const config_setting_t *setting)
{
    switch (config_setting_type(setting)) {
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        return pod_format(arena, "%lld", config_setting_get_int64(setting));
    case CONFIG_TYPE_FLOAT:
        return pod_format(arena, "%.15g", config_setting_get_float(setting));
    case CONFIG_TYPE_BOOL:
        return config_setting_get_bool(setting) ? "true" : "false";
    case CONFIG_TYPE_STRING:
        return pod_format(arena, "%s", config_setting_get_string(setting));
    default:
        return NULL;
    }
}

/* NULL unless the setting is a scalar or a flat list. */
static const char *value_text(pod_arena *arena, const config_setting_t *setting)
{
    if (!config_setting_is_array(setting) && !config_setting_is_list(setting))
        return scalar_text(arena, setting);
    pod_strings items = {0};
    for (int i = 0; i < config_setting_length(setting); i++) {
        const char *item = scalar_text(arena, config_setting_get_elem(setting, i));
        if (!item)
            return NULL;
        POD_PUSH(arena, &items, item);
    }
    return pod_join(arena, &items, ",");
}

static pod_status read_value(const reader *r, const config_setting_t *setting, const char *name,
                             pod_key_type type, pod_config_line *out)
{
    *out = (pod_config_line){name, value_text(r->arena, setting), place_of(r, setting)};
    if (!out->value || !(spellings[type].types & 1U << config_setting_type(setting)))
        return pod_fail(r->err, POD_EINVAL, "%s: %s must be %s", out->place, name,
                        spellings[type].description);
    return POD_OK;
}

/* Goes only into known groups, which bounds the depth. */
static pod_status read_group(const reader *r, const config_setting_t *group, const char *prefix)
{
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *setting = config_setting_get_elem(group, i);
        const char *name = pod_format(r->arena, "%s%s", prefix, config_setting_name(setting));
        if (config_setting_is_group(setting) && pod_key_is_group(name)) {
            POD_TRY(read_group(r, setting, pod_format(r->arena, "%s.", name)));
        } else if (strcmp(name, "base") == 0) {
            POD_TRY(read_value(r, setting, name, POD_KEY_NAME, &r->config->base));
        } else if (strcmp(name, "version") != 0) {
            const pod_key *key;
            pod_config_line assignment;
            POD_TRY_AT(pod_key_find(r->arena, name, &key, r->err), r->err, "%s",
                       place_of(r, setting));
            POD_TRY(read_value(r, setting, name, key->type, &assignment));
            POD_PUSH(r->arena, &r->config->assignments, assignment);
        }
    }
    return POD_OK;
}

/* Comes before all else, since a newer file's keys would only be called unknown. */
static pod_status check_version(const reader *r, const config_setting_t *setting)
{
    pod_config_line version;
    int64_t number;
    POD_TRY(read_value(r, setting, "version", POD_KEY_INTEGER, &version));
    if (pod_parse_integer(version.value, 1, INT32_MAX, &number, r->err) != POD_OK)
        return pod_fail(r->err, POD_EINVAL, "%s: there is no version %s; write version = %d;",
                        version.place, version.value, POD_CONFIG_VERSION);
    if (number > POD_CONFIG_VERSION)
        return pod_fail(r->err, POD_EINVAL,
                        "%s: this file has version %s, but this podsim reads only up to %d; use a "
                        "newer podsim",
                        version.place, version.value, POD_CONFIG_VERSION);
    r->config->version = (int)number;
    return POD_OK;
}

static pod_status fail_syntax(const reader *r, const config_t *parsed, const char *text)
{
    pod_strings lines = pod_split(r->arena, text, '\n');
    int line = config_error_line(parsed);
    if (line < 1 || line >= lines.count)
        return pod_fail(r->err, POD_EINVAL, "%s:%d: the file ends too soon; close each { and [",
                        r->name, lines.count - 1);
    const char *cause = config_error_text(parsed);
    const char *fix = strstr(cause, "duplicate")    ? "set each key and open each group only once"
                      : strstr(cause, "mismatched") ? "give all items of a list one type"
                                                    : SYNTAX;
    return pod_fail(r->err, POD_EINVAL, "%s:%d: %s in or before '%.200s'; %s", r->name, line, cause,
                    lines.items[line - 1], fix);
}

static pod_status read_config(const reader *r, config_t *parsed, const char *text)
{
    locale_t own = uselocale((locale_t)0);
    bool is_read = config_read_string(parsed, text);
    uselocale(own); /* libconfig leaves the thread in the process's locale. */
    if (!is_read)
        return fail_syntax(r, parsed, text);
    const config_setting_t *version = config_lookup(parsed, "version");
    if (version)
        POD_TRY(check_version(r, version));
    return read_group(r, config_root_setting(parsed), "");
}

static void destroy_parsed(void *parsed)
{
    config_destroy(parsed);
}

pod_status pod_config_parse(pod_arena *arena, const char *name, const char *text, pod_config *out,
                            pod_error *err)
{
    char *plain;
    POD_TRY(pod_plain_text(arena, name, text, strlen(text), &plain, err));
    POD_TRY(pod_config_screen(arena, name, plain, err));
    *out = (pod_config){.version = 1};
    pod_arena *scratch = pod_arena_child(arena);
    config_t *parsed = pod_arena_resource(scratch, sizeof *parsed, destroy_parsed);
    config_init(parsed);
    pod_status status = read_config(&(reader){arena, name, out, err}, parsed, plain);
    pod_arena_destroy(scratch);
    return status;
}

pod_status pod_config_of(pod_arena *arena, const pod_hardware *hardware, pod_config *out,
                         pod_error *err)
{
    if (hardware->file_text)
        return pod_config_parse(arena, hardware->name, hardware->file_text, out, err);
    *out = (pod_config){.base = {"base", hardware->name, "--pod"}};
    return POD_OK;
}

const char *pod_config_base_pod(const pod_config *config)
{
    const char *base = config->base.value;
    return base && strcmp(base, POD_COMMON_BASE) != 0 ? base : NULL;
}

pod_status pod_config_apply(pod_arena *arena, const pod_config *config, pod_draft *draft,
                            pod_error *err)
{
    for (int i = 0; i < config->assignments.count; i++) {
        const pod_config_line *line = &config->assignments.items[i];
        POD_TRY(pod_draft_set(arena, draft, line->key, line->value, line->place, err));
    }
    return POD_OK;
}
