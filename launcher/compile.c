#include "launcher/compile.h"

#include "base/progress.h"
#include "launcher/dump.h"
#include "launcher/remarks.h"
#include "launcher/schedule_file/schedule_file.h"
#include "launcher/values/admission.h"
#include "launcher/xla_flags.h"
#include "report/json/describe.h"
#include "studies/experiment.h"

static pod_status read_share(const pod_invocation *inv, pod_option option, double *out,
                             pod_error *err)
{
    const char *text = pod_option_value(inv->request, option);
    if (text && (pod_parse_real(text, out, err) != POD_OK || *out < 0 || *out > 1))
        return pod_fail(err, POD_EINVAL,
                        "%s: '%.200s' is not a share from 0 to 1; write 25%% as 0.25",
                        pod_options[option].name, text);
    return POD_OK;
}

static pod_status read_skipped_share(pod_invocation *inv, double *out, pod_error *err)
{
    POD_TRY(read_share(inv, POD_OPT_SKIP_ZERO_TILES, out, err));
    if (*out > 0)
        pod_note(inv,
                 "the MXUs are timed as if %g%% of their tiles of weights were all zero "
                 "and skipped; no real TPU does that",
                 100 * *out);
    return POD_OK;
}

/* Only a program's text can hold an rng_bit_generator. */
static pod_status read_rng_sharding(pod_invocation *inv, pod_rng_sharding *out, pod_error *err)
{
    int choice = POD_RNG_BY_KEYS;
    POD_TRY(pod_option_choice(inv->arena, inv->request, POD_OPT_SHARD_RNG, "auto,on,off", &choice,
                              err));
    *out = (pod_rng_sharding)choice;
    if (*out == POD_RNG_BY_KEYS && inv->request->command == POD_RUN)
        *out = pod_rng_sharding_of_environment(inv->arena, POD_RNG_BY_KEYS, &inv->notes);
    return POD_OK;
}

static pod_status read_compile_options(pod_invocation *inv, pod_compile_options *out,
                                       pod_error *err)
{
    const pod_request *request = inv->request;
    int forbids_shortcuts = false;
    POD_TRY(pod_option_choice(inv->arena, request, POD_OPT_ENGINE, "auto,messages",
                              &forbids_shortcuts, err));
    *out = (pod_compile_options){.size = sizeof *out,
                                 .algorithm = pod_option_value(request, POD_OPT_ALGORITHM),
                                 .numerics = inv->compute.numerics,
                                 .forbids_shortcuts = forbids_shortcuts,
                                 .has_assumed_trips = pod_option_given(request, POD_OPT_TRIPS),
                                 .monitor = pod_arena_monitor(inv->arena)};
    POD_TRY(read_rng_sharding(inv, &out->shards_rng, err));
    return pod_option_integer(request, POD_OPT_TRIPS, 0, INT32_MAX, &out->assumed_trips, err);
}

static pod_status read_simulate_options(pod_invocation *inv, pod_simulate_options *out,
                                        pod_error *err)
{
    int overlaps = true;
    POD_TRY(pod_option_choice(inv->arena, inv->request, POD_OPT_OVERLAP, "off,on", &overlaps, err));
    *out = (pod_simulate_options){.size = sizeof *out,
                                  .forbids_overlap = !overlaps,
                                  .has_same_operands =
                                      pod_option_given(inv->request, POD_OPT_SAME_OPERANDS),
                                  .monitor = pod_arena_monitor(inv->arena),
                                  .seed = inv->seed};
    POD_TRY(read_share(inv, POD_OPT_JITTER, &out->jitter, err));
    return read_skipped_share(inv, &out->skipped_share, err);
}

void pod_adopt_program(pod_invocation *inv, pod_program *program)
{
    pod_arena_adopt(inv->arena, program->arena);
    for (int i = 0; i < program->notes.count; i++)
        POD_PUSH(inv->arena, &inv->notes, program->notes.items[i]);
}

pod_status pod_build_program(pod_invocation *inv, pod_graph_builder *build, void *context,
                             const pod_program **out, pod_error *err)
{
    pod_program *program;
    POD_TRY(pod_program_build(build, context, pod_arena_monitor(inv->arena), &program, err));
    pod_adopt_program(inv, program);
    *out = program;
    return POD_OK;
}

pod_status pod_read_experiment_options(pod_invocation *inv, pod_experiment *out, pod_error *err)
{
    *out = (pod_experiment){.topology = inv->topology,
                            .tries_placements = pod_wants_best_placement(inv),
                            .threads = inv->host->threads};
    POD_TRY(read_compile_options(inv, &out->compile, err));
    POD_TRY(pod_read_schedule(inv, &out->schedule, err));
    return read_simulate_options(inv, &out->simulate, err);
}

pod_status pod_read_experiment(pod_invocation *inv, const pod_program *program, pod_experiment *out,
                               pod_error *err)
{
    POD_TRY(pod_read_experiment_options(inv, out, err));
    out->program = program;
    /* The root rank places the mesh for all, since that may take a file. */
    pod_mesh *mesh = pod_mesh_copy(inv->arena, program->graph->mesh);
    POD_TRY(pod_place_as_asked(inv, mesh, err));
    out->compile.devices = mesh->device_at;
    out->compile.device_count = mesh->device_count;
    return POD_OK;
}

pod_status pod_compile_and_simulate(pod_invocation *inv, const pod_program *program,
                                    pod_profile **out, pod_error *err)
{
    pod_experiment experiment;
    const char *dumped;
    *out = NULL;
    pod_progress_begin(inv->arena, "planning", 0);
    POD_TRY(pod_read_experiment(inv, program, &experiment, err));
    POD_TRY(pod_read_dumped_pass(inv, &dumped, err));
    bool is_timed = !dumped || pod_dumps_after_timing(dumped);
    pod_executable *executable;
    experiment.earlier = inv->groundwork.compiled;
    POD_TRY(pod_experiment_compile(inv->arena, &experiment,
                                   is_timed ? POD_LAST_UNPLACED_PASS : dumped, &executable, err));
    inv->groundwork.compiled = executable;
    /* A model's shardings are podsim's own, and its report advises in terms of its flags. */
    bool is_model = pod_is_model_command(inv->request->command);
    for (int i = 0; !is_model && i < executable->warnings.count; i++)
        POD_PUSH(inv->arena, &inv->warnings, executable->warnings.items[i]);
    for (int i = 0; i < executable->notes.count; i++)
        POD_PUSH(inv->arena, &inv->notes, executable->notes.items[i]);
    if (!is_timed)
        return pod_report_dump(inv, is_timed, pod_executable_format(inv->arena, executable));

    /* Selecting the collectives' schedules can take long, so a run that is too large ends first. */
    if (inv->computes_values)
        POD_TRY(pod_admit_values(inv, executable->device_graph, err));
    pod_profile *profile;
    POD_TRY(
        pod_experiment_simulate(inv->arena, &experiment, executable, &profile, &inv->notes, err));
    if (dumped) {
        const char *text;
        POD_TRY(pod_dump_timed(inv, profile, dumped, &text, err));
        return pod_report_dump(inv, is_timed, text);
    }
    pod_remark_on_profile(inv, profile);
    if (pod_is_root(inv))
        pod_describe_profile(inv->arena, profile, inv->report);
    inv->figures = pod_figures_of(&profile->summary, &profile->timeline.times);
    inv->profile = *out = profile;
    return POD_OK;
}
