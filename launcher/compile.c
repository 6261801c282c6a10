#include "launcher/compile.h"

#include "base/progress.h"
#include "chip/cuda/dump.h"
#include "chip/cuda/products/flushing.h"
#include "launcher/remarks.h"
#include "launcher/schedule_file/schedule_file.h"
#include "launcher/values/admission.h"
#include "launcher/xla_flags.h"
#include "report/json/describe.h"
#include "studies/experiment.h"

#include <strings.h>

/* What --dump can print after the compiler's passes: the simulator's order, its liveness and
 * its buffers, and then what a GPU would run. */
#define ORDER "schedule"
#define LIVENESS "liveness"
#define BUFFERS "buffers"
#define CUDA "cuda"
#define CUDA_HEADERS "cuda-headers"
#define PTX "ptx"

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

pod_status pod_read_dumped_pass(const pod_invocation *inv, const char **out, pod_error *err)
{
    pod_strings names = pod_pass_names(inv->arena);
    POD_PUSH(inv->arena, &names, ORDER);
    POD_PUSH(inv->arena, &names, LIVENESS);
    POD_PUSH(inv->arena, &names, BUFFERS);
    POD_PUSH(inv->arena, &names, CUDA);
    POD_PUSH(inv->arena, &names, CUDA_HEADERS);
    POD_PUSH(inv->arena, &names, PTX);
    int index = -1;
    POD_TRY(pod_option_choice(inv->arena, inv->request, POD_OPT_DUMP,
                              pod_join(inv->arena, &names, ","), &index, err));
    *out = pod_strings_at(&names, index);
    return POD_OK;
}

static bool shows_kernels(const char *dumped)
{
    return strcasecmp(dumped, CUDA) == 0 || strcasecmp(dumped, CUDA_HEADERS) == 0 ||
           strcasecmp(dumped, PTX) == 0;
}

bool pod_dumps_kernels(const pod_request *request)
{
    const char *dumped = pod_option_value(request, POD_OPT_DUMP);
    return dumped && shows_kernels(dumped);
}

static bool comes_after_timing(const char *dumped)
{
    return strcmp(dumped, ORDER) == 0 || strcmp(dumped, LIVENESS) == 0 ||
           strcmp(dumped, BUFFERS) == 0 || shows_kernels(dumped);
}

static pod_status format_timed(const pod_invocation *inv, const pod_profile *profile,
                               const char *dumped, const char **out, pod_error *err)
{
    pod_arena *arena = inv->arena;
    const pod_executable *executable = profile->executable;
    pod_cuda_planner planner = {.arena = arena,
                                .flushing = pod_find_flushing(arena, executable->fusions->block),
                                .mesh = executable->device_graph->mesh,
                                .numerics = executable->numerics,
                                .sums = inv->compute.sums};
    if (strcmp(dumped, PTX) == 0)
        return pod_cuda_format_ptx(&planner, executable->fusions, out, err);
    if (strcmp(dumped, CUDA) == 0)
        *out = pod_cuda_format_source(&planner, executable->fusions);
    else if (strcmp(dumped, CUDA_HEADERS) == 0)
        *out = pod_cuda_format_headers(arena);
    else if (strcmp(dumped, BUFFERS) == 0)
        *out = pod_buffers_format(arena, &profile->memory);
    else
        *out = pod_fusions_format(arena, profile->timeline.order, strcmp(dumped, LIVENESS) == 0);
    return POD_OK;
}

pod_status pod_dump_beside_run(const pod_invocation *inv, const pod_experiment *experiment,
                               const pod_profile *profile, const char *dumped, const char **out,
                               pod_error *err)
{
    if (comes_after_timing(dumped))
        return format_timed(inv, profile, dumped, out, err);
    pod_arena *arena = inv->arena;
    pod_executable *partial;
    POD_TRY(pod_experiment_compile(arena, experiment, dumped, &partial, err));
    *out = pod_executable_format(arena, partial);
    return POD_OK;
}

static pod_status dump(pod_invocation *inv, bool is_timed, const char *text)
{
    static const pod_option for_timing[] = {
        POD_OPT_ALGORITHM, POD_OPT_OVERLAP,         POD_OPT_JITTER,       POD_OPT_ENGINE,
        POD_OPT_TRIPS,     POD_OPT_SKIP_ZERO_TILES, POD_OPT_SAME_OPERANDS};
    static const pod_option for_report[] = {POD_OPT_TOKENS, POD_OPT_PRICE, POD_OPT_LATENCY,
                                            POD_OPT_CHIP_MTBF};
    for (int i = 0; !is_timed && i < POD_COUNT(for_timing); i++)
        pod_warn_if_idle(inv, for_timing[i], "--dump stops before the program is timed");
    for (int i = 0; i < POD_COUNT(for_report); i++)
        pod_warn_if_idle(inv, for_report[i], "--dump stops before the report");
    pod_json_put_text(inv->report, "dump", text);
    return POD_OK;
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
    bool is_timed = !dumped || comes_after_timing(dumped);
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
        return dump(inv, is_timed, pod_executable_format(inv->arena, executable));

    /* Selecting the collectives' schedules can take long, so a run that is too large ends first. */
    if (inv->computes_values)
        POD_TRY(pod_admit_values(inv, executable->device_graph, err));
    pod_profile *profile;
    POD_TRY(
        pod_experiment_simulate(inv->arena, &experiment, executable, &profile, &inv->notes, err));
    if (dumped) {
        const char *text;
        POD_TRY(format_timed(inv, profile, dumped, &text, err));
        return dump(inv, is_timed, text);
    }
    pod_remark_on_profile(inv, profile);
    if (pod_is_root(inv))
        pod_describe_profile(inv->arena, profile, inv->report);
    inv->figures = pod_figures_of(&profile->summary, &profile->timeline.times);
    inv->profile = *out = profile;
    return POD_OK;
}
