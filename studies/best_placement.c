#include "studies/best_placement.h"

#include "base/progress.h"
#include "base/workers.h"
#include "sharding/placement/placement.h"
#include "simulator/profile.h"

enum { MOST_PLACEMENTS = 32 };

typedef struct placement_run {
    const pod_executable *base;
    const int *devices;
    pod_simulate_options options;
    const pod_arena *whole; /* of which the run is a part */
    double time_s;
    pod_status status;
    pod_error error;
} placement_run;

static pod_status time_placement(pod_arena *arena, void *context, pod_error *err)
{
    placement_run *run = context;
    run->options.monitor = pod_arena_monitor(arena);
    pod_executable timed = *run->base, *placed;
    timed.network_options.needs_only_times = true;
    pod_profile *profile;
    POD_TRY(pod_executable_place(&timed, run->devices, run->options.monitor, &placed, err));
    pod_status status = pod_simulate(placed, &run->options, &profile, err);
    run->time_s = status == POD_OK ? profile->summary.time_s : 0;
    pod_profile_release(profile);
    pod_executable_release(placed);
    return status;
}

static void run_placement(void *context, int index)
{
    placement_run *run = (placement_run *)context + index;
    run->status = pod_run_part(run->whole, time_placement, run, &run->error);
}

pod_status pod_find_best_placement(pod_arena *arena, const pod_executable *executable,
                                   const pod_simulate_options *options, int threads,
                                   const int **out_devices, pod_strings *notes, pod_error *err)
{
    pod_placements candidates = pod_placement_candidates(arena, &executable->topology->hardware,
                                                         executable->graph->mesh, MOST_PLACEMENTS);
    placement_run *runs = POD_NEW(arena, placement_run, candidates.count);
    for (int i = 0; i < candidates.count; i++)
        runs[i] =
            (placement_run){executable, candidates.items[i].device_at, *options, .whole = arena};
    pod_progress_begin(arena, "trying placements", candidates.count);
    pod_parallel_for(threads, candidates.count, run_placement, runs);
    pod_checkpoint(arena);
    int best = 0;
    for (int i = 0; i < candidates.count; i++) {
        if (runs[i].status != POD_OK) {
            *err = runs[i].error;
            return runs[i].status;
        }
        best = runs[i].time_s < runs[best].time_s ? i : best;
    }
    *out_devices = candidates.items[best].device_at;
    POD_PUSH(arena, notes,
             pod_format(arena, "the best of %d placements is %s; the default takes %s",
                        candidates.count, candidates.items[best].description,
                        pod_format_seconds(arena, runs[0].time_s)));
    return POD_OK;
}
