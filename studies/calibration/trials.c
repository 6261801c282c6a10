#include "studies/calibration/trials.h"

#include "base/progress.h"
#include "studies/study.h"

#include <math.h>

typedef struct run {
    const pod_bench *bench;
    pod_trial *trial;
    json_object *report;
    pod_status status;
    pod_error error;
} run;

/* Later settings win, so a row's own come last. */
static pod_request request_of(pod_arena *arena, const run *r)
{
    pod_request request = r->trial->timing->request;
    pod_strings settings = {0};
    for (int c = 0; c < pod_constant_count; c++) {
        double value =
            isnan(r->trial->values.at[c]) ? r->bench->present.at[c] : r->trial->values.at[c];
        POD_PUSH(arena, &settings, pod_format(arena, "%s=%.9g", pod_constants[c].key, value));
    }
    const pod_strings *given[] = {&r->bench->settings, &request.values[POD_OPT_SET]};
    for (int g = 0; g < POD_COUNT(given); g++)
        for (int i = 0; i < given[g]->count; i++)
            POD_PUSH(arena, &settings, given[g]->items[i]);
    request.is_trial = true;
    request.values[POD_OPT_SET] = settings;
    pod_option_set(arena, &request, POD_OPT_TIME_ONLY, "");
    return request;
}

static pod_status run_trial(pod_arena *arena, void *context, pod_error *err)
{
    const run *r = context;
    pod_request request = request_of(arena, r);
    pod_host host = {.ranks = pod_ranks_alone(), .threads = 1};
    POD_TRY(pod_study_run(arena, &request, &host, r->report, err));
    r->trial->predicted_s = pod_json_real(r->report, "time_s");
    r->trial->chips = (int)pod_json_real(r->report, "pod.chips");
    if (r->trial->predicted_s <= 0)
        return pod_fail(err, POD_EINVAL, "this run has nothing to do, so it cannot be timed");
    return POD_OK;
}

pod_status pod_run_trials(pod_bench *bench, pod_trial *trials, int count, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(bench->arena);
    run *runs = POD_NEW(scratch, run, count);
#pragma omp parallel for schedule(dynamic) num_threads(bench->threads)
    for (int i = 0; i < count; i++) {
        run *r = &runs[i];
        *r = (run){.bench = bench, .trial = &trials[i], .report = json_object_new_object()};
        r->status = pod_run_part(bench->arena, run_trial, r, &r->error);
        json_object_put(r->report);
    }
    bench->run_count += count;
    for (const run *r = runs; r < runs + count; r++) {
        if (r->status != POD_OK) {
            *err = r->error;
            pod_error_locate(err, "%s:%d", r->trial->timing->path, r->trial->timing->line);
            return r->status;
        }
    }
    pod_arena_destroy(scratch);
    return POD_OK;
}
