#include "launcher/dump.h"

#include "chip/cuda/dump.h"
#include "chip/cuda/products/flushing.h"

#include <strings.h>

/* What --dump can print after the compiler's passes: the simulator's order, its liveness and
 * its buffers, and then what a GPU would run. */
#define ORDER "schedule"
#define LIVENESS "liveness"
#define BUFFERS "buffers"
#define CUDA "cuda"
#define CUDA_HEADERS "cuda-headers"
#define PTX "ptx"

pod_strings pod_dump_names(pod_arena *arena)
{
    pod_strings names = pod_pass_names(arena);
    POD_PUSH(arena, &names, ORDER);
    POD_PUSH(arena, &names, LIVENESS);
    POD_PUSH(arena, &names, BUFFERS);
    POD_PUSH(arena, &names, CUDA);
    POD_PUSH(arena, &names, CUDA_HEADERS);
    POD_PUSH(arena, &names, PTX);
    return names;
}

pod_status pod_read_dumped_pass(const pod_invocation *inv, const char **out, pod_error *err)
{
    pod_strings names = pod_dump_names(inv->arena);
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

bool pod_dumps_after_timing(const char *dumped)
{
    return strcmp(dumped, ORDER) == 0 || strcmp(dumped, LIVENESS) == 0 ||
           strcmp(dumped, BUFFERS) == 0 || shows_kernels(dumped);
}

pod_status pod_dump_timed(const pod_invocation *inv, const pod_profile *profile, const char *dumped,
                          const char **out, pod_error *err)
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
    if (pod_dumps_after_timing(dumped))
        return pod_dump_timed(inv, profile, dumped, out, err);
    pod_arena *arena = inv->arena;
    pod_executable *partial;
    POD_TRY(pod_experiment_compile(arena, experiment, dumped, &partial, err));
    *out = pod_executable_format(arena, partial);
    return POD_OK;
}

pod_status pod_report_dump(pod_invocation *inv, bool is_timed, const char *text)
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
