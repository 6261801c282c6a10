#include "studies/experiment.h"

#include "studies/best_placement.h"
#include "studies/best_routing.h"

pod_status pod_experiment_compile(pod_arena *arena, const pod_experiment *experiment,
                                  const char *last_pass, pod_executable **out, pod_error *err)
{
    pod_compile_options options = experiment->compile;
    options.monitor = pod_arena_monitor(arena);
    pod_compile_extras extras = {.last_pass = last_pass,
                                 .needs_only_times = experiment->needs_only_times,
                                 .schedule = experiment->schedule,
                                 .earlier = experiment->earlier};
    POD_TRY(
        pod_compile_with(experiment->program, experiment->topology, &options, extras, out, err));
    pod_arena_adopt(arena, (*out)->arena);
    return POD_OK;
}

pod_status pod_experiment_simulate(pod_arena *arena, const pod_experiment *experiment,
                                   const pod_executable *compiled, pod_profile **out,
                                   pod_strings *notes, pod_error *err)
{
    pod_simulate_options options = experiment->simulate;
    options.size = sizeof options;
    options.monitor = pod_arena_monitor(arena);
    const int *devices = NULL;
    if (experiment->tries_placements)
        POD_TRY(pod_find_best_placement(
            arena, compiled, &options, (int)pod_max(experiment->threads, 1), &devices, notes, err));
    pod_executable *placed;
    POD_TRY(pod_executable_place(compiled, devices, options.monitor, &placed, err));
    pod_arena_adopt(arena, placed->arena);
    POD_TRY(pod_simulate(placed, &options, out, err));
    pod_arena_adopt(arena, (*out)->arena);
    return pod_find_best_routing(arena, out, err);
}

pod_status pod_experiment_run(pod_arena *arena, const pod_experiment *experiment, pod_profile **out,
                              pod_strings *notes, pod_error *err)
{
    pod_executable *compiled;
    POD_TRY(pod_experiment_compile(arena, experiment, POD_LAST_UNPLACED_PASS, &compiled, err));
    return pod_experiment_simulate(arena, experiment, compiled, out, notes, err);
}
