#include "launcher/cli/completion.h"

#include "base/dtype.h"
#include "chip/cpu/mxu/mxu.h"
#include "collectives/algorithm.h"
#include "frontends/model/catalogue.h"
#include "launcher/cli/commands.h"
#include "launcher/dump.h"
#include "topologies/names.h"
#include "topologies/software.h"
#include "topologies/wiring/generators.h"

#include <inttypes.h>
#include <string.h>

typedef struct offers {
    pod_arena *arena;
    const char *typed;
    const char *lead; /* "--pod=", where the value shares its flag's word */
    pod_strings lines;
} offers;

static void offer(offers *o, const char *word, const char *meaning)
{
    if (strncmp(word, o->typed, strlen(o->typed)) == 0)
        pod_strings_include(o->arena, &o->lines,
                            pod_format(o->arena, "%s%s%s%s\n", o->lead, word, meaning ? "\t" : "",
                                       meaning ? meaning : ""));
}

static void offer_slice(offers *o, const pod_draft *draft, int64_t chips)
{
    offer(o,
          pod_format(o->arena, "%s-%" PRId64, draft->hardware.generation,
                     chips * draft->cloud.number_per_chip),
          NULL);
}

static void offer_names(offers *o, pod_strings names)
{
    for (int i = 0; i < names.count; i++)
        offer(o, names.items[i], NULL);
}

static void offer_pods(offers *o)
{
    for (const pod_built_in_file *file = pod_built_in_files; file->path; file++) {
        const char *name = pod_split(o->arena, strrchr(file->path, '/') + 1, '.').items[0];
        pod_draft draft;
        if (pod_draft_from_name(o->arena, name, &draft, &(pod_error){0}) != POD_OK)
            continue;
        for (int i = 0; i < draft.cloud.shapes.count; i++)
            offer_slice(o, &draft, pod_shape_chips(draft.cloud.shapes.items[i].lengths));
        for (int64_t cubes = 1; cubes <= draft.hardware.ocs.cubes_per_slice; cubes *= 2)
            offer_slice(o, &draft, cubes * POD_CUBE_CHIPS);
    }
}

static void offer_values(offers *o, pod_option option)
{
    const char *value_name = pod_options[option].value_name;
    pod_strings choices = pod_split(o->arena, value_name, '|');
    for (int i = 0; choices.count > 1 && i < choices.count; i++)
        offer(o, choices.items[i], NULL);
    for (int i = 0; strcmp(value_name, "TYPE") == 0 && i < POD_DTYPE_COUNT; i++)
        offer(o, pod_dtypes[i].name, NULL);
    for (int i = 0; option == POD_OPT_ALGORITHM && pod_algorithms[i].name; i++)
        offer(o, pod_algorithms[i].name, NULL);
    for (int i = 0; option == POD_OPT_SET && i < pod_key_count; i++)
        offer(o, pod_format(o->arena, "%s=", pod_keys[i].name), NULL);
    for (int i = 0; option == POD_OPT_MODEL && pod_known_models[i].name; i++)
        offer(o, pod_known_models[i].name, NULL);
    if (option == POD_OPT_NETWORK || option == POD_OPT_DCN_NETWORK)
        offer_names(o, pod_network_names(o->arena, option == POD_OPT_NETWORK ? "torus" : "flat"));
    if (option == POD_OPT_DUMP)
        offer_names(o, pod_dump_names(o->arena));
    if (option == POD_OPT_KERNEL)
        offer_names(o, pod_kernel_names(o->arena));
    if (option == POD_OPT_POD)
        offer_pods(o);
    if (option == POD_OPT_SOFTWARE)
        offer_names(o, pod_software_names(o->arena));
}

static void offer_flags(offers *o, const pod_request *request)
{
    for (pod_option option = 0; option < POD_OPTION_COUNT; option++)
        if (pod_request_takes(request, option))
            offer(o, pod_options[option].name, pod_options[option].help);
    offer(o, "--help", "list this command's options");
}

/* Those that the parser would take next. */
static void offer_commands(offers *o, const pod_strings *before)
{
    for (int command = 0; command < POD_COMMAND_COUNT; command++) {
        pod_strings words = {before->items, before->count, before->count};
        POD_PUSH(o->arena, &words, pod_command_names[command]);
        /* An operand to most commands, and a command to a sweep or a search. */
        POD_PUSH(o->arena, &words, pod_command_names[POD_MATMUL]);
        if (pod_request_parse(o->arena, &words, &(pod_request){0}, &(pod_error){0}) == POD_OK)
            offer(o, pod_command_names[command], pod_command_helps[command].summary);
    }
    if (before->count == 0 && *o->typed == '-') {
        offer(o, "--help", "list the commands");
        offer(o, "--version", NULL);
    }
}

static bool takes_value(const pod_request *request, const char *flag, pod_option *out)
{
    *out = pod_option_named(flag);
    return *out < POD_OPTION_COUNT && pod_request_takes(request, *out) &&
           pod_options[*out].value_name;
}

static void offer_arguments(offers *o, const pod_request *request, const char *previous)
{
    const char *equals = strchr(o->typed, '=');
    int flag_length = equals ? (int)(equals - o->typed) : 0;
    const char *flag = pod_format(o->arena, "%.*s", flag_length, o->typed);
    pod_option option;
    if (takes_value(request, previous, &option)) {
        offer_values(o, option);
    } else if (equals && takes_value(request, flag, &option)) {
        o->lead = pod_format(o->arena, "%s=", flag);
        o->typed = equals + 1;
        offer_values(o, option);
    } else if (*o->typed == '-') {
        offer_flags(o, request);
    } else if (request->command == POD_COLLECTIVE || request->command == POD_COMPARE) {
        for (int kind = 0; kind < POD_COLLECTIVE_KINDS; kind++)
            offer(o, pod_collective_names[kind], NULL);
    } else if (request->command == POD_MODELS) {
        offer_values(o, POD_OPT_MODEL);
    }
}

const char *pod_completions(pod_arena *arena, const pod_strings *words)
{
    if (words->count == 0)
        return "";
    int last = words->count - 1;
    offers o = {.arena = arena, .typed = words->items[last], .lead = ""};
    /* The options so far may be wrong or unfinished, so only the words before them are parsed. */
    pod_strings leading = {.items = words->items};
    while (leading.count < last && *words->items[leading.count] != '-')
        leading.capacity = ++leading.count;
    pod_request request;
    if (last > 0 && pod_request_parse(arena, &leading, &request, &(pod_error){0}) == POD_OK)
        offer_arguments(&o, &request, words->items[last - 1]);
    else if (leading.count == last)
        offer_commands(&o, &leading);
    return pod_join(arena, &o.lines, "");
}
