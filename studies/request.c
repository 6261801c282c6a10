#include "studies/request.h"

#include "base/units.h"

#include <string.h>

pod_status pod_command_find(pod_arena *arena, const char *name, pod_command *out, pod_error *err)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COMMAND_COUNT; i++)
        POD_PUSH(arena, &names, pod_command_names[i]);
    int choice;
    POD_TRY(pod_choose(arena, "command", name, &names, &choice, err));
    *out = (pod_command)choice;
    return POD_OK;
}

static bool takes(const pod_request *request, int option)
{
    return pod_options[option].commands &
           (1U << request->command | (unsigned)request->is_sweep << POD_SWEEP |
            (unsigned)request->is_search << POD_SEARCH);
}

pod_status pod_option_find(pod_arena *arena, const pod_request *request, const char *name,
                           pod_option *out, pod_error *err)
{
    const char *command = pod_command_names[request->command];
    pod_strings names = {0};
    for (*out = 0; *out < POD_OPTION_COUNT; ++*out) {
        if (strcmp(name, pod_options[*out].name) == 0)
            return takes(request, *out)
                       ? POD_OK
                       : pod_fail(err, POD_EINVAL, "%s does not take %s; see 'podsim %s --help'",
                                  command, name, command);
        if (takes(request, *out))
            POD_PUSH(arena, &names, pod_options[*out].name);
    }
    const char *suggestion = pod_closest(arena, name, &names)
                                 ? pod_suggest(arena, name, &names)
                                 : pod_format(arena, "see 'podsim %s --help'", command);
    return pod_fail(err, POD_EINVAL, "unknown flag '%.200s'; %s", name, suggestion);
}

static pod_status add_value(pod_arena *arena, pod_request *request, pod_option option,
                            const char *value, pod_error *err)
{
    const pod_option_info *info = &pod_options[option];
    const char *earlier = pod_option_value(request, option);
    if (earlier && info->form != POD_REPEATS && strcmp(earlier, value) == 0)
        return POD_OK;
    if (earlier && info->form != POD_REPEATS && !request->is_sweep &&
        request->command != POD_COMPARE)
        return pod_fail(
            err, POD_EINVAL,
            "%s is given twice, as '%s' and '%s'; keep one, or try both with 'podsim sweep'",
            info->name, earlier, value);
    POD_PUSH(arena, &request->values[option], value);
    return POD_OK;
}

/* option = name | name "=" value | name value.  Moves *at past what it reads. */
static pod_status parse_option(pod_arena *arena, const pod_strings *words, int *at,
                               pod_request *request, pod_error *err)
{
    const char *word = words->items[(*at)++], *equals = strchr(word, '=');
    const char *name = equals ? pod_format(arena, "%.*s", (int)(equals - word), word) : word;
    pod_option option;
    POD_TRY(pod_option_find(arena, request, name, &option, err));
    const char *value_name = pod_options[option].value_name;
    if (!value_name && equals)
        return pod_fail(err, POD_EINVAL, "%s takes no value", name);
    if (!value_name)
        return add_value(arena, request, option, "", err);
    const char *value = equals ? equals + 1 : *at < words->count ? words->items[(*at)++] : "";
    if (!*value || (!equals && strncmp(value, "--", 2) == 0))
        return pod_fail(err, POD_EINVAL, "%s needs a value: %s %s", name, name, value_name);
    return add_value(arena, request, option, value, err);
}

/* commands = ["sweep"] ["search"] command.  Moves *at past them. */
static pod_status parse_commands(pod_arena *arena, const pod_strings *words, int *at,
                                 pod_request *out, pod_error *err)
{
    while (*at < words->count && words->items[*at][0] != '-') {
        POD_TRY(pod_command_find(arena, words->items[(*at)++], &out->command, err));
        if (out->command == POD_SWEEP && *at == 1)
            out->is_sweep = true;
        else if (out->command == POD_SEARCH && !out->is_search)
            out->is_search = true;
        else if (out->command == POD_SWEEP || out->command == POD_SEARCH)
            break;
        else
            return POD_OK;
    }
    return pod_fail(err, POD_EINVAL, "a command must come first, as in 'podsim %s%s'",
                    out->is_sweep ? "sweep " : "",
                    out->is_search ? "search train --model llama-3-8b" : "topo --pod v5e-16");
}

pod_status pod_request_parse(pod_arena *arena, const pod_strings *words, pod_request *out,
                             pod_error *err)
{
    *out = (pod_request){0};
    int at = 0;
    POD_TRY(parse_commands(arena, words, &at, out, err));
    const char *command = pod_command_names[out->command];
    if (out->is_search && out->command != POD_MATMUL && !pod_is_model_command(out->command))
        return pod_fail(err, POD_EINVAL, "search takes train, prefill, decode or matmul, not %s",
                        command);
    if (out->is_sweep && (out->command == POD_MODELS || out->command == POD_CALIBRATE))
        return pod_fail(err, POD_EINVAL, "%s has nothing to sweep", command);
    while (at < words->count) {
        /* A pasted MaxText command line starts with python3 -m. */
        bool is_pasted = pod_is_model_command(out->command) && strcmp(words->items[at], "-m") == 0;
        if (words->items[at][0] == '-' && !is_pasted)
            POD_TRY(parse_option(arena, words, &at, out, err));
        else
            POD_PUSH(arena, &out->operands, words->items[at++]);
    }
    if (pod_option_value(out, POD_OPT_CSV) && pod_option_value(out, POD_OPT_JSON))
        return pod_fail(err, POD_EINVAL, "choose --csv or --json, not both");
    return POD_OK;
}

pod_strings pod_request_words(pod_arena *arena, const pod_request *request)
{
    pod_strings words = {0};
    if (request->is_search)
        POD_PUSH(arena, &words, pod_command_names[POD_SEARCH]);
    POD_PUSH(arena, &words, pod_command_names[request->command]);
    for (int i = 0; i < request->operands.count; i++)
        POD_PUSH(arena, &words, request->operands.items[i]);
    for (int option = 0; option < POD_OPTION_COUNT; option++) {
        for (int i = 0; i < request->values[option].count; i++) {
            POD_PUSH(arena, &words, pod_options[option].name);
            if (pod_options[option].value_name)
                POD_PUSH(arena, &words, request->values[option].items[i]);
        }
    }
    return words;
}

void pod_option_set(pod_arena *arena, pod_request *request, pod_option option, const char *value)
{
    request->values[option] = (pod_strings){0};
    if (value)
        POD_PUSH(arena, &request->values[option], value);
}

pod_status pod_blame_option(pod_option option, pod_status status, pod_error *err)
{
    if (status != POD_OK)
        pod_error_locate(err, "%s", pod_options[option].name);
    return status;
}

pod_status pod_option_integer(const pod_request *request, pod_option option, int least, int most,
                              int *out, pod_error *err)
{
    const char *text = pod_option_value(request, option);
    int64_t number = *out;
    if (text)
        POD_TRY(pod_blame_option(option, pod_parse_integer(text, least, most, &number, err), err));
    *out = (int)number;
    return POD_OK;
}

pod_status pod_option_choice(pod_arena *arena, const pod_request *request, pod_option option,
                             const char *choices, int *out, pod_error *err)
{
    const char *text = pod_option_value(request, option);
    pod_strings known = pod_split(arena, choices, ',');
    return text ? pod_blame_option(option, pod_choose(arena, "value", text, &known, out, err), err)
                : POD_OK;
}
