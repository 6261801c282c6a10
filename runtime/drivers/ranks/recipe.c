/* Each rank compiles a program again from its text, since an executable is a web of pointers. */
#include "runtime/drivers/ranks/protocol.h"

#include "compiler/executable.h"

#include <stdlib.h>
#include <string.h>

enum { DEVICES, OPEN_ARGUMENTS, OPEN_RESULTS, ALGORITHM, NAME, TEXT, PART_COUNT };

/* The parts follow it in their order. One that has no bytes stands for NULL. */
typedef struct header {
    size_t part_bytes[PART_COUNT];
    pod_compile_options options; /* whose pointers are the root's, and must all be replaced */
    pod_routing routing;
    bool keeps_tokens;
} header;

static size_t text_bytes(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static header describe(const pod_compilation *compilation)
{
    const pod_compile_options *options = compilation->options;
    const pod_executable *executable = compilation->executable;
    size_t arguments = pod_executable_argument_count(executable);
    size_t results = pod_executable_result_count(executable);
    return (header){
        .part_bytes = {[DEVICES] = pod_executable_device_count(executable) * sizeof(int),
                       [OPEN_ARGUMENTS] = options->open_arguments ? arguments : 0,
                       [OPEN_RESULTS] = options->open_results ? results : 0,
                       [ALGORITHM] = text_bytes(options->algorithm),
                       [NAME] = text_bytes(compilation->name),
                       [TEXT] = text_bytes(compilation->text)},
        .options = *options,
        .routing = executable->network_options.routing,
        .keeps_tokens = compilation->keeps_tokens};
}

void *pod_write_recipe(const pod_compilation *compilation, size_t *out_bytes)
{
    const void *parts[] = {[DEVICES] = compilation->executable->graph->mesh->device_at,
                           [OPEN_ARGUMENTS] = compilation->options->open_arguments,
                           [OPEN_RESULTS] = compilation->options->open_results,
                           [ALGORITHM] = compilation->options->algorithm,
                           [NAME] = compilation->name,
                           [TEXT] = compilation->text};
    header h = describe(compilation);
    *out_bytes = sizeof h;
    for (int i = 0; i < PART_COUNT; i++)
        *out_bytes += h.part_bytes[i];
    header *recipe = malloc(*out_bytes);
    if (!recipe)
        return NULL;
    *recipe = h;
    char *at = (char *)(recipe + 1);
    for (int i = 0; i < PART_COUNT; at += h.part_bytes[i++])
        if (parts[i])
            memcpy(at, parts[i], h.part_bytes[i]);
    return recipe;
}

pod_status pod_compile_recipe(pod_arena *arena, const void *recipe, const pod_topology *topology,
                              const pod_executable **out, pod_error *err)
{
    const header *h = recipe;
    const void *parts[PART_COUNT];
    const char *at = (const char *)(h + 1);
    for (int i = 0; i < PART_COUNT; at += h->part_bytes[i++])
        parts[i] = h->part_bytes[i] ? at : NULL;

    pod_parse_options parse = {
        .size = sizeof parse, .name = parts[NAME], .keeps_tokens = h->keeps_tokens};
    pod_compile_options compile = h->options;
    compile.size = sizeof compile;
    compile.devices = parts[DEVICES];
    compile.device_count = (int)(h->part_bytes[DEVICES] / sizeof(int));
    compile.placement = NULL;
    compile.algorithm = parts[ALGORITHM];
    compile.monitor = NULL;
    compile.open_arguments = parts[OPEN_ARGUMENTS];
    compile.open_results = parts[OPEN_RESULTS];
    pod_program *program;
    pod_executable *executable;
    POD_TRY(pod_program_parse(parts[TEXT], &parse, &program, err));
    pod_status status = pod_compile_with(
        program, topology, &compile, (pod_compile_extras){.routing = h->routing}, &executable, err);
    pod_program_release(program);
    POD_TRY(status);
    pod_arena_adopt(arena, executable->arena);
    *out = executable;
    return POD_OK;
}

int pod_rank_that_runs(const pod_client *client, const pod_executable *executable)
{
    int rank = pod_client_rank_of(client, pod_executable_device(executable, 0));
    for (int position = 1; position < pod_executable_device_count(executable); position++)
        if (pod_client_rank_of(client, pod_executable_device(executable, position)) != rank)
            return POD_EVERY_RANK;
    return rank;
}
