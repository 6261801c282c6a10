#include "studies/calibration/warnings.h"

#include "studies/accuracy.h"

#include <math.h>

/* A mean error, and the ratio of one timing to its prediction, that call for a warning. */
#define LARGE_ERROR 0.15
#define STRAY_FACTOR 3.0
/* A fit this close has not been held back by a limit. */
#define SMALL_ERROR 0.05
/* A matmul that is predicted to take this many times as long may have reused its operands. */
#define SLOW_FACTOR 1.5
#define PROFILE_HINT                                                                               \
    "the profile's ops may have shared links, or run on another shape or placement than podsim "   \
    "assumed"
#define TABLE_HINT                                                                                 \
    "check that measured_s is in seconds and of the device alone, and that args describes the run"

static void warn_of_limits(const pod_fit_setup *setup, const pod_fit *fit, pod_strings *warnings)
{
    pod_strings limited = {0};
    for (int c = 0; c < pod_constant_count; c++) {
        const pod_constant *constant = &pod_constants[c];
        double value = fit->values.at[c];
        if (!constant->is_switch && setup->present.at[c] > 0 && value != setup->present.at[c] &&
            (value <= constant->least || value >= constant->most))
            POD_PUSH(setup->arena, &limited,
                     pod_format(setup->arena, "%s = %g", constant->key, value));
    }
    if (limited.count > 0)
        POD_PUSH(setup->arena, warnings,
                 pod_format(setup->arena, "the fit ran into the limit of %s",
                            pod_join(setup->arena, &limited, " and of ")));
}

static void warn_of_strays(pod_arena *arena, const pod_timings *timings, const pod_fit *fit,
                           pod_strings *warnings)
{
    int count = 0;
    const char *which = NULL;
    double worst = 1;
    for (int i = 0; i < timings->count; i++) {
        double ratio = timings->items[i].measured_s / fit->predictions[i].fitted_s;
        count += fabs(log(ratio)) > log(STRAY_FACTOR);
        if (fabs(log(ratio)) > fabs(log(worst))) {
            worst = ratio;
            which = timings->items[i].op ? pod_format(arena, "of %.100s", timings->items[i].op)
                                         : pod_format(arena, "on line %d", timings->items[i].line);
        }
    }
    if (count > 0)
        POD_PUSH(
            arena, warnings,
            pod_format(arena, "the timing %s is %.3g times its prediction%s", which, worst,
                       count > 1 ? pod_format(arena, ", and %d more are far off", count - 1) : ""));
}

/* The timing as if it had reused its operands, on a pod that can keep them on the chip. */
static pod_fit_run with_same_operands(const pod_fit_setup *setup, const pod_timing *timing,
                                      const pod_fit *fit)
{
    pod_timing *changed = pod_arena_copy(setup->arena, timing, 1, sizeof *timing);
    changed->experiment.simulate.has_same_operands = true;
    pod_fit_run run = {changed, fit->values, 0};
    int resident = pod_constant_find("chip.resident_mib");
    run.values.at[resident] = fmax(setup->present.at[resident], pod_constants[resident].most);
    return run;
}

/* A benchmark loop often reuses its operands, so that a thin matmul hardly reads HBM. That is taken
 * to be the cause of a miss if it accounts for at least half of it. */
static pod_status warn_of_reused_operands(pod_fit_setup *setup, const pod_timings *timings,
                                          const pod_fit *fit, pod_strings *warnings, pod_error *err)
{
    int count = 0, first_line = 0;
    for (int i = 0; i < timings->count; i++) {
        const pod_timing *timing = &timings->items[i];
        double factor = fit->predictions[i].fitted_s / timing->measured_s;
        if (timing->kind != POD_TIMED_MATMUL || timing->op ||
            timing->experiment.simulate.has_same_operands || factor < SLOW_FACTOR)
            continue;
        pod_fit_run run = with_same_operands(setup, timing, fit);
        POD_TRY(pod_predict_timings(setup, &run, 1, err));
        if (fabs(log(run.predicted_s / timing->measured_s)) <= log(factor) / 2 && count++ == 0)
            first_line = timing->line;
    }
    pod_arena *arena = setup->arena;
    if (count > 0)
        POD_PUSH(arena, warnings,
                 pod_format(arena,
                            "the matmul on line %d%s ran much faster than predicted, as if an "
                            "operand had stayed on the chip; if the benchmark reused its operands, "
                            "add --same-operands to args",
                            first_line,
                            count > 1 ? pod_format(arena, " and %d more", count - 1) : ""));
    return POD_OK;
}

pod_status pod_warn_of_fit(pod_fit_setup *setup, const pod_timings *timings, const pod_fit *fit,
                           const pod_scores *scores, pod_strings *out, pod_error *err)
{
    pod_arena *arena = setup->arena;
    *out = (pod_strings){0};
    double worst_error = 0;
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++)
        worst_error = fmax(worst_error, scores->accuracy[kind].error);
    if (worst_error > SMALL_ERROR)
        warn_of_limits(setup, fit, out);
    warn_of_strays(arena, timings, fit, out);
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++)
        if (scores->accuracy[kind].error > LARGE_ERROR)
            POD_PUSH(arena, out,
                     pod_format(arena, "the %s timings are still %.0f%% off after the fit",
                                pod_timing_kind_name(arena, kind),
                                100 * scores->accuracy[kind].error));
    if (out->count == 0)
        return POD_OK;
    bool has_table = false;
    for (int i = 0; i < timings->count; i++)
        has_table |= !timings->items[i].op;
    const char **last = &out->items[out->count - 1];
    *last = pod_format(arena, "%s; %s", *last, has_table ? TABLE_HINT : PROFILE_HINT);
    return warn_of_reused_operands(setup, timings, fit, out, err);
}
