#include "studies/sweep/grid.h"

#include "base/units.h"

#include <inttypes.h>
#include <string.h>

static const char *size_text(pod_arena *arena, int64_t bytes)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    for (; unit + 1 < POD_COUNT(units) && bytes % 1024 == 0; unit++)
        bytes /= 1024;
    return pod_format(arena, "%" PRId64 "%s", bytes, units[unit]);
}

/* range = [stem] first ".." [stem] last ["*" factor].  Each value is twice the one before, unless
 * told. Only a pod has a stem, such as "v5p-". */
static pod_status add_range(pod_arena *arena, pod_sweep_variable *variable, const char *item,
                            size_t stem_length, pod_error *err)
{
    pod_strings halves = pod_split(arena, item + stem_length, '*');
    const char *ends = halves.items[0], *dots = strstr(ends, "..");
    int64_t first, last, factor = 2;
    if (!dots || halves.count > 2 ||
        pod_parse_bytes(pod_format(arena, "%.*s", (int)(dots - ends), ends), &first, err) ||
        pod_parse_bytes(dots + 2 + (strncmp(dots + 2, item, stem_length) == 0 ? stem_length : 0),
                        &last, err) ||
        (halves.count == 2 && pod_parse_integer(halves.items[1], 2, 1024, &factor, err)) ||
        first < 1 || last < first)
        return pod_fail(err, POD_EINVAL,
                        "%s: '%s' is not a range; write 1..16, or 1KiB..1GiB*4 to step by 4",
                        pod_options[variable->option].name, item);
    for (int64_t value = first; value <= last; value *= factor)
        POD_PUSH(arena, &variable->values,
                 variable->option == POD_OPT_BYTES
                     ? size_text(arena, value)
                     : pod_format(arena, "%.*s%" PRId64, (int)stem_length, item, value));
    return POD_OK;
}

static pod_status add_items(pod_arena *arena, pod_sweep_variable *variable, pod_strings items,
                            pod_error *err)
{
    for (int i = 0; i < items.count; i++) {
        const char *item = items.items[i];
        if (!*item)
            return pod_fail(err, POD_EINVAL, "%s: the list has an empty item",
                            pod_options[variable->option].name);
        size_t stem_length =
            variable->option == POD_OPT_POD && strchr(item, '-') && !strchr(item, '/')
                ? strcspn(item, "-") + 1
                : 0;
        if ('0' <= item[stem_length] && item[stem_length] <= '9' && strstr(item, ".."))
            POD_TRY(add_range(arena, variable, item, stem_length, err));
        else
            POD_PUSH(arena, &variable->values, item);
    }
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
        POD_TRY(
            add_items(arena, variable, (pod_strings){&sides.items[sides.count - 1], 1, 1}, err));
    }
    return POD_OK;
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
    static const pod_option whole_sweep[] = {POD_OPT_JSON,      POD_OPT_CSV,   POD_OPT_THREADS,
                                             POD_OPT_OUT,       POD_OPT_DUMP,  POD_OPT_VALUES,
                                             POD_OPT_TIME_ONLY, POD_OPT_VERIFY};
    for (int i = 0; i < POD_COUNT(whole_sweep); i++)
        if (option == whole_sweep[i])
            return pod_fail(err, POD_EINVAL, "--vary: %s cannot differ between the runs of a sweep",
                            flag);
    bool is_switch = !pod_options[option].value_name;
    pod_sweep_variable *variable = add_variable(arena, grid, option, NULL);
    variable->can_be_off = is_switch || strcmp(pod_options[option].value_name, "on|off") != 0;
    bool splits_at_commas =
        !strchr(equals, ';') && (is_switch || pod_options[option].form == POD_ONE_WORD);
    POD_TRY(add_items(arena, variable, pod_split(arena, equals + 1, splits_at_commas ? ',' : ';'),
                      err));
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
                POD_TRY(add_items(arena, variable, pod_split(arena, value, ','), err));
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

pod_request pod_sweep_request(pod_arena *arena, const pod_sweep_grid *grid, int point)
{
    pod_request request = grid->fixed;
    for (int option = 0; option < POD_OPTION_COUNT;
         option++) /* so that adding to a list copies it */
        request.values[option].capacity = request.values[option].count;
    for (int i = 0; i < grid->variables.count; i++) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        const char *value = pod_sweep_value(grid, point, i);
        if (!variable->can_be_off || strcmp(value, "off") != 0)
            POD_PUSH(arena, &request.values[variable->option],
                     pod_format(arena, "%s%s", variable->prefix, value));
    }
    pod_strings *dims = &request.values[POD_OPT_DIMS];
    if (dims->count > 1) {
        dims->items[0] = pod_join(arena, dims, ",");
        dims->count = 1;
    }
    return request;
}
