#include "launcher/script/program.h"

#include "launcher/compile.h"
#include "launcher/dump.h"
#include "launcher/script/call_times.h"
#include "launcher/values/admission.h"
#include "launcher/xla_flags.h"
#include "studies/best_routing.h"

#include <stdlib.h>

typedef struct compiling {
    pod_script *script;
    const pod_script_source *source;
    pod_script_program *made;
} compiling;

static const char *module_name(pod_arena *arena, const char *text)
{
    const char *at = strstr(text, "module @");
    if (!at)
        return "program";
    at += strlen("module @");
    bool is_quoted = *at == '"';
    at += is_quoted;
    return pod_format(arena, "%.*s", (int)strcspn(at, is_quoted ? "\"" : " {\n"), at);
}

/* An op that has no source line is located in the program's text, by the program's name. */
static const char *last_source_line(pod_arena *arena, const pod_block *main, const char *name)
{
    const char *in_text = pod_format(arena, "%s:", name);
    for (int t = main->ops.count - 1; t >= 0; t--) {
        const char *location = main->ops.items[t]->location;
        if (location && strncmp(location, in_text, strlen(in_text)) != 0)
            return pod_format(arena, "%s", location);
    }
    return NULL;
}

static const bool *spell_out(pod_arena *arena, const bool *flags, int given_count, int count)
{
    bool *each = POD_NEW(arena, bool, count);
    for (int i = 0; i < count; i++)
        each[i] = given_count == 1 ? flags[0] : i < given_count && flags[i];
    return each;
}

static void measure_arrays(pod_script_program *program)
{
    const pod_executable *e = program->executable;
    for (int i = 0; i < pod_executable_argument_count(e); i++)
        program->argument_bytes += pod_array_hbm_bytes(
            &e->topology->hardware.chip, &e->arguments[i].shard, e->arguments[i].memory);
    program->result_hbm_bytes = POD_NEW(program->arena, int64_t, pod_executable_result_count(e));
    for (int i = 0; i < pod_executable_result_count(e); i++) {
        program->result_hbm_bytes[i] = pod_array_hbm_bytes(
            &e->topology->hardware.chip, &e->results[i].shard, e->results[i].memory);
        program->result_bytes += program->result_hbm_bytes[i];
        program->result_dram_bytes +=
            pod_array_dram_bytes(&e->results[i].shard, e->results[i].memory);
    }
}

static double added_host_bytes(pod_arena *arena, const pod_executable *executable)
{
    const pod_graph *graph = executable->device_graph;
    pod_arena *scratch = pod_arena_child(arena);
    int64_t peak_bytes = pod_assign_buffers(scratch, &executable->topology->hardware.chip, graph,
                                            executable->fusions, POD_ON_HOST)
                             .peak_bytes;
    pod_arena_destroy(scratch);
    return (double)pod_max(0, peak_bytes - pod_values_bytes(&graph->main->arguments)) *
           graph->mesh->device_count;
}

static pod_status check_fit(const pod_script_program *program, pod_error *err)
{
    if (program->profile->summary.fits)
        return POD_OK;
    return pod_fail(err, POD_ECANNOT,
                    "out of HBM: in %s, %s. Shard them over more chips, or time it anyway with "
                    "--set chip.hbm_gib=N",
                    program->name, pod_describe_overflow(program->arena, program->profile));
}

static pod_status compile(pod_arena *arena, void *context, pod_error *err)
{
    compiling *c = context;
    pod_script_program *made = c->made = POD_NEW(arena, pod_script_program, 1);
    made->arena = arena;
    made->name = module_name(arena, c->source->text);
    pod_invocation inv = c->script->invocation;
    inv.arena = arena;
    inv.notes = inv.warnings = (pod_strings){0};

    pod_program *program;
    pod_parse_options parse = {.size = sizeof parse, .name = made->name, .keeps_tokens = true};
    POD_TRY(pod_program_parse(c->source->text, &parse, &program, err));
    pod_adopt_program(&inv, program);
    pod_experiment experiment = c->script->experiment;
    experiment.program = program;
    experiment.compile.devices = c->source->devices;
    experiment.compile.device_count = c->source->device_count;
    experiment.compile.shards_as_jax = true;
    /* A script may set XLA's flags as it runs, and where it sets none, XLA's default holds. */
    if (!pod_option_given(inv.request, POD_OPT_SHARD_RNG))
        experiment.compile.shards_rng = pod_rng_sharding_of_options(arena, &c->source->xla_flags,
                                                                    POD_RNG_REPLICATED, &inv.notes);
    pod_note_unused_options(arena, &c->source->xla_flags, &inv.notes);
    const pod_block *main = program->graph->main;
    made->location = last_source_line(arena, main, made->name);
    experiment.compile.open_arguments = spell_out(
        arena, c->source->open_arguments, c->source->open_argument_count, main->arguments.count);
    experiment.compile.open_results = spell_out(arena, c->source->open_results,
                                                c->source->open_result_count, main->results.count);
    experiment.compile.monitor = experiment.simulate.monitor = NULL;

    pod_executable *compiled;
    pod_profile *profile;
    POD_TRY(pod_experiment_compile(arena, &experiment, NULL, &compiled, err));
    POD_TRY(pod_simulate(compiled, &experiment.simulate, &profile, err));
    pod_arena_adopt(arena, profile->arena);
    POD_TRY(pod_find_best_routing(arena, &profile, err));
    const pod_executable *executable = made->executable = profile->executable;
    made->profile = profile;
    if (c->script->dumped_pass)
        POD_TRY(pod_dump_beside_run(&inv, &experiment, profile, c->script->dumped_pass, &made->dump,
                                    err));
    POD_TRY(check_fit(made, err));
    if (inv.computes_values) {
        POD_TRY(pod_admit_program(&inv, executable->device_graph, err));
        made->added_host_bytes = added_host_bytes(arena, executable);
    }
    made->notes = inv.notes;
    made->call_times = pod_call_times_make(arena, executable);
    measure_arrays(made);

    pod_driver *driver = c->script->driver;
    pod_compilation compilation = {.name = made->name,
                                   .text = c->source->text,
                                   .keeps_tokens = parse.keeps_tokens,
                                   .program = program,
                                   .options = &experiment.compile,
                                   .executable = executable};
    return driver->load(driver, &compilation, &made->loaded, err);
}

pod_status pod_script_compile(pod_script *script, const pod_script_source *source,
                              pod_script_program **out, pod_error *err)
{
    compiling c = {script, source, NULL};
    pod_ledger_entry *entry = calloc(1, sizeof *entry);
    pod_status status =
        entry ? pod_arena_run_and_keep(NULL, compile, &c, err) : pod_fail_no_memory(err);
    if (status == POD_OK)
        c.made->entry = entry;
    else
        free(entry);
    pod_workers_stop();
    *out = status == POD_OK ? c.made : NULL;
    return status;
}

void pod_script_unload(pod_script *script, pod_script_program *program)
{
    script->driver->unload(script->driver, program->loaded);
    pod_retire_program(script, program);
    pod_arena_release(program->arena);
}
