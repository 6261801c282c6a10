#include "launcher/sweep/grid.h"

#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_FACTOR = 1024 };

static const char *size_text(pod_arena *arena, int64_t bytes)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    for (; unit + 1 < POD_COUNT(units) && bytes % 1024 == 0; unit++)
        bytes /= 1024;
    return pod_format(arena, "%" PRId64 "%s", bytes, units[unit]);
}

typedef struct range {
    int64_t first, last, factor;
} range;

/* range = [stem] first ".." [stem] last ["*" factor].  Only a pod has a stem, such as "v5p-". */
static bool parse_range(pod_arena *arena, const char *item, size_t stem_length, range *out)
{
    pod_error ignored;
    pod_strings halves = pod_split(arena, item + stem_length, '*');
    const char *ends = halves.items[0], *dots = strstr(ends, "..");
    if (!dots || halves.count > 2)
        return false;
    const char *first = pod_format(arena, "%.*s", (int)(dots - ends), ends), *last = dots + 2;
    if (strncmp(last, item, stem_length) == 0)
        last += stem_length;
    const char *factor = halves.count == 2 ? halves.items[1] : "2";
    return pod_parse_bytes(first, &out->first, &ignored) == POD_OK &&
           pod_parse_bytes(last, &out->last, &ignored) == POD_OK &&
           pod_parse_integer(factor, 2, MOST_FACTOR, &out->factor, &ignored) == POD_OK &&
           1 <= out->first && out->first <= out->last;
}

static pod_status add_item(pod_arena *arena, pod_sweep_variable *variable, const char *item,
                           pod_error *err)
{
    const char *flag = pod_options[variable->option].name;
    if (!*item)
        return pod_fail(err, POD_EINVAL, "%s: the list has an empty item", flag);
    bool has_stem = variable->option == POD_OPT_POD && strchr(item, '-') && !strchr(item, '/');
    size_t stem_length = has_stem ? strcspn(item, "-") + 1 : 0;
    if (!isdigit((unsigned char)item[stem_length]) || !strstr(item, "..")) {
        POD_PUSH(arena, &variable->values, item);
        return POD_OK;
    }
    range r;
    if (!parse_range(arena, item, stem_length, &r))
        return pod_fail(err, POD_EINVAL,
                        "%s: '%s' is not a range; write 1..16, or 1KiB..1GiB*4 to step by 4", flag,
                        item);
    for (int64_t value = r.first;; value *= r.factor) {
        POD_PUSH(arena, &variable->values,
                 variable->option == POD_OPT_BYTES
                     ? size_text(arena, value)
                     : pod_format(arena, "%.*s%" PRId64, (int)stem_length, item, value));
        if (value > r.last / r.factor)
            return POD_OK;
    }
}

static pod_status add_list(pod_arena *arena, pod_sweep_variable *variable, const char *text,
                           char separator, pod_error *err)
{
    pod_strings items = pod_split(arena, text, separator);
    for (int i = 0; i < items.count; i++)
        POD_TRY(add_item(arena, variable, items.items[i], err));
    return POD_OK;
}

static pod_sweep_variable *add_variable(pod_arena *arena, pod_sweep_grid *grid, pod_option option,
                                        const char *key)
{
    POD_PUSH(arena, &grid->variables,
             (pod_sweep_variable){.name = key ? key : pod_options[option].name + 2,
                                  .option = option,
                                  .prefix = key ? pod_format(arena, "%s=", key) : ""});
    return &grid->variables.items[grid->variables.count - 1];
}

/* In "I=1,2,J=4", an item without a key is one more value of the key before it. */
static pod_status add_keyed_lists(pod_arena *arena, pod_sweep_grid *grid, pod_option option,
                                  const char *text, pod_error *err)
{
    pod_strings items = pod_split(arena, text, ',');
    pod_sweep_variable *variable = NULL;
    for (int i = 0; i < items.count; i++) {
        pod_strings sides = pod_split(arena, items.items[i], '=');
        if (sides.count == 2)
            variable = add_variable(arena, grid, option, sides.items[0]);
        if (!variable || sides.count > 2)
            return pod_fail(err, POD_EINVAL, "%s: '%s' is not KEY=VALUE,VALUE,...",
                            pod_options[option].name, text);
        POD_TRY(add_item(arena, variable, sides.items[sides.count - 1], err));
    }
    return POD_OK;
}

static bool may_vary(pod_option option)
{
    static const pod_option of_whole_sweep[] = {POD_OPT_JSON,      POD_OPT_CSV,   POD_OPT_THREADS,
                                                POD_OPT_OUT,       POD_OPT_DUMP,  POD_OPT_VALUES,
                                                POD_OPT_TIME_ONLY, POD_OPT_VERIFY};
    for (int i = 0; i < POD_COUNT(of_whole_sweep); i++)
        if (option == of_whole_sweep[i])
            return false;
    return true;
}

static pod_status add_varied_flag(pod_arena *arena, pod_sweep_grid *grid, const char *text,
                                  pod_error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return pod_fail(err, POD_EINVAL, "--vary: '%s' is not FLAG=A;B, as in 'twist=off;on'",
                        text);
    text += strspn(text, "-");
    pod_option option;
    const char *flag = pod_format(arena, "--%.*s", (int)(equals - text), text);
    POD_TRY(pod_blame_option(POD_OPT_VARY, pod_option_find(arena, &grid->fixed, flag, &option, err),
                             err));
    if (!may_vary(option))
        return pod_fail(err, POD_EINVAL, "--vary: %s cannot differ between the runs of a sweep",
                        flag);
    bool is_switch = !pod_options[option].value_name;
    pod_sweep_variable *variable = add_variable(arena, grid, option, NULL);
    variable->can_be_off = is_switch || strcmp(pod_options[option].value_name, "on|off") != 0;
    bool splits_at_commas =
        !strchr(equals, ';') && (is_switch || pod_options[option].form == POD_ONE_WORD);
    POD_TRY(add_list(arena, variable, equals + 1, splits_at_commas ? ',' : ';', err));
    for (int i = 0; is_switch && i < variable->values.count; i++)
        if (strcmp(variable->values.items[i], "on") != 0 &&
            strcmp(variable->values.items[i], "off") != 0)
            return pod_fail(err, POD_EINVAL, "--vary: %s is on or off, not '%s'", flag,
                            variable->values.items[i]);
    return POD_OK;
}

static pod_status add_option(pod_arena *arena, pod_sweep_grid *grid, pod_option option,
                             const pod_strings *values, pod_error *err)
{
    if (pod_options[option].form == POD_REPEATS && option != POD_OPT_SET &&
        option != POD_OPT_VARY) {
        grid->fixed.values[option] = *values;
        return POD_OK;
    }
    pod_sweep_variable *variable = NULL;
    for (int i = 0; i < values->count; i++) {
        const char *value = values->items[i];
        if (option == POD_OPT_VARY) {
            POD_TRY(add_varied_flag(arena, grid, value, err));
        } else if (option == POD_OPT_SET || (option == POD_OPT_DIMS && values->count == 1)) {
            POD_TRY(add_keyed_lists(arena, grid, option, value, err));
        } else {
            variable = variable ? variable : add_variable(arena, grid, option, NULL);
            if (pod_options[option].form == POD_ONE_WORD ||
                (option == POD_OPT_MODEL && !strchr(value, '=')))
                POD_TRY(add_list(arena, variable, value, ',', err));
            else
                POD_PUSH(arena, &variable->values, value);
        }
    }
    return POD_OK;
}

static pod_status count_points(pod_sweep_grid *grid, pod_error *err)
{
    int64_t count = 1;
    for (int i = 0; i < grid->variables.count; i++) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        for (const pod_sweep_variable *other = grid->variables.items; other < variable; other++)
            if (other->option == variable->option && strcmp(other->prefix, variable->prefix) == 0 &&
                (pod_options[variable->option].form != POD_REPEATS || *other->prefix))
                return pod_fail(err, POD_EINVAL, "%s has two lists; give all its values in one",
                                variable->name);
        count = pod_saturating_times(count, variable->values.count);
    }
    if (count > POD_MOST_POINTS)
        return pod_fail(err, POD_EINVAL, "the lists make %" PRId64 " runs, above the limit of %d",
                        count, POD_MOST_POINTS);
    grid->point_count = (int)count;
    return POD_OK;
}

pod_status pod_sweep_grid_make(pod_arena *arena, const pod_request *request, pod_sweep_grid *out,
                               pod_error *err)
{
    *out = (pod_sweep_grid){.fixed = {.command = request->command,
                                      .is_search = request->is_search,
                                      .operands = request->operands}};
    /* The pod's own options come first, so that they change slowest. */
    for (int i = 0; i < POD_OPTION_COUNT; i++) {
        pod_option option = (pod_option)((POD_OPT_POD + i) % POD_OPTION_COUNT);
        if (option != POD_OPT_JSON && option != POD_OPT_CSV && option != POD_OPT_THREADS)
            POD_TRY(add_option(arena, out, option, &request->values[option], err));
    }
    return count_points(out, err);
}

const char *pod_sweep_value(const pod_sweep_grid *grid, int point, int variable)
{
    for (int later = grid->variables.count - 1; later > variable; later--)
        point /= grid->variables.items[later].values.count;
    const pod_strings *values = &grid->variables.items[variable].values;
    return values->items[point % values->count];
}

int pod_sweep_group(const pod_sweep_grid *grid, int point,
                    bool (*counts)(const pod_sweep_variable *))
{
    int group = 0;
    for (int i = grid->variables.count - 1, stride = 1; i >= 0; i--) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        group += counts(variable) ? point / stride % variable->values.count * stride : 0;
        stride *= variable->values.count;
    }
    return group;
}

pod_request pod_sweep_request(pod_arena *arena, const pod_sweep_grid *grid, int point)
{
    pod_request request = grid->fixed;
    /* A full list is copied when it grows, so the grid's own lists stay as they are. */
    for (int option = 0; option < POD_OPTION_COUNT; option++)
        request.values[option].capacity = request.values[option].count;
    for (int i = 0; i < grid->variables.count; i++) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        const char *value = pod_sweep_value(grid, point, i);
        if (!variable->can_be_off || strcmp(value, "off") != 0)
            POD_PUSH(arena, &request.values[variable->option],
                     pod_format(arena, "%s%s", variable->prefix, value));
    }
    /* Each dimension was a variable of its own, and the command wants them in one word. */
    pod_strings *dims = &request.values[POD_OPT_DIMS];
    if (dims->count > 1) {
        dims->items[0] = pod_join(arena, dims, ",");
        dims->count = 1;
    }
    return request;
}
