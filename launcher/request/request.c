#include "launcher/request/request.h"

#include "base/units.h"
#include "launcher/request/flag_advice.h"

#include <string.h>
#include <strings.h>
#include <unistr.h>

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

bool pod_request_takes(const pod_request *request, pod_option option)
{
    return pod_command_takes(request->command, option) ||
           (request->is_script && pod_is_script_option(option)) ||
           (request->is_sweep && pod_command_takes(POD_SWEEP, option)) ||
           (request->is_search && pod_command_takes(POD_SEARCH, option));
}

pod_status pod_option_find(pod_arena *arena, const pod_request *request, const char *flag,
                           pod_option *out, pod_error *err)
{
    *out = pod_option_named(flag);
    if (*out == POD_OPTION_COUNT)
        return pod_fail(err, POD_EINVAL, "unknown flag '%.200s'; %s", flag,
                        pod_advise_on_flag(arena, request, flag));
    if (!pod_request_takes(request, *out))
        return pod_fail(err, POD_EINVAL, "%s does not take %s; %s",
                        request->is_script ? "a script" : pod_command_names[request->command], flag,
                        pod_advise_on_flag(arena, request, flag));
    return POD_OK;
}

static pod_status add_value(pod_arena *arena, pod_request *request, pod_option option,
                            const char *value, pod_error *err)
{
    const pod_option_info *info = &pod_options[option];
    const char *earlier = pod_option_value(request, option);
    bool is_again = earlier && info->form != POD_REPEATS;
    bool takes_lists = request->is_sweep || request->command == POD_COMPARE;
    if (is_again && strcmp(earlier, value) == 0)
        return POD_OK;
    if (is_again && !takes_lists)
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
    const char *value = equals ? equals + 1 : "";
    if (!equals && *at < words->count && strncmp(words->items[*at], "--", 2) != 0)
        value = words->items[(*at)++];
    if (!*value)
        return pod_fail(err, POD_EINVAL, "%s needs a value: %s %s", name, name, value_name);
    return add_value(arena, request, option, value, err);
}

static bool skip_command(const pod_strings *words, int *at, pod_command command)
{
    bool is_there =
        *at < words->count && strcasecmp(words->items[*at], pod_command_names[command]) == 0;
    *at += is_there;
    return is_there;
}

/* commands = ["sweep"] ["search"] command.  Moves *at past them. */
static pod_status parse_commands(pod_arena *arena, const pod_strings *words, int *at,
                                 pod_request *out, pod_error *err)
{
    out->is_sweep = skip_command(words, at, POD_SWEEP);
    out->is_search = skip_command(words, at, POD_SEARCH);
    if (*at < words->count && words->items[*at][0] != '-') {
        POD_TRY(pod_command_find(arena, words->items[(*at)++], &out->command, err));
        if (out->command != POD_SWEEP && out->command != POD_SEARCH)
            return POD_OK;
    }
    return pod_fail(err, POD_EINVAL,
                    "a command must come first, as in 'podsim %s%s'; 'podsim --help' lists them",
                    out->is_sweep ? "sweep " : "",
                    out->is_search ? "search train --model llama-3-8b" : "topo --pod v5e-16");
}

static pod_status check_utf8(const pod_strings *words, pod_error *err)
{
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const char *bad = (const char *)u8_check((const uint8_t *)word, strlen(word));
        if (bad)
            return pod_fail(
                err, POD_EINVAL,
                "argument %d is not UTF-8 after '%.*s'; if it is a path, rename the file", i + 1,
                (int)(bad - word), word);
    }
    return POD_OK;
}

pod_status pod_request_parse(pod_arena *arena, const pod_strings *words, pod_request *out,
                             pod_error *err)
{
    *out = (pod_request){0};
    int at = 0;
    POD_TRY(check_utf8(words, err));
    POD_TRY(parse_commands(arena, words, &at, out, err));
    const char *command = pod_command_names[out->command];
    if (out->is_search && out->command != POD_MATMUL && !pod_is_model_command(out->command))
        return pod_fail(err, POD_EINVAL, "search takes train, prefill, decode or matmul, not %s",
                        command);
    if (out->is_sweep &&
        (out->command == POD_MODELS || out->command == POD_CALIBRATE || out->command == POD_JOBS))
        return pod_fail(err, POD_EINVAL, "%s has nothing to sweep", command);
    while (at < words->count) {
        /* A pasted MaxText command line starts with python3 -m. */
        bool is_pasted = pod_is_model_command(out->command) && strcmp(words->items[at], "-m") == 0;
        if (words->items[at][0] == '-' && !is_pasted)
            POD_TRY(parse_option(arena, words, &at, out, err));
        else
            POD_PUSH(arena, &out->operands, words->items[at++]);
    }
    if (pod_option_given(out, POD_OPT_CSV) && pod_option_given(out, POD_OPT_JSON))
        return pod_fail(err, POD_EINVAL, "choose --csv or --json, not both");
    return POD_OK;
}

pod_status pod_script_request_parse(pod_arena *arena, const pod_strings *words, pod_request *out,
                                    pod_error *err)
{
    *out = (pod_request){.command = POD_RUN, .is_script = true};
    int at = 0;
    while (at < words->count && words->items[at][0] == '-' && strcmp(words->items[at], "-m") != 0)
        POD_TRY(parse_option(arena, words, &at, out, err));
    POD_TRY(check_utf8(&(pod_strings){words->items, at, 0}, err));
    while (at < words->count)
        POD_PUSH(arena, &out->operands, words->items[at++]);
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
