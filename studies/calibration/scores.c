#include "studies/calibration/scores.h"

#include "base/units.h"

#include <math.h>
#include <stdlib.h>

#define COVERAGE 0.8
enum { FEWEST_MODELS = 10 }; /* that can narrow the range which the pod had */

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The factor, less 1, that one more left-out timing stays within four times in five. */
static double spread_of(pod_arena *arena, const pod_timings *timings, const pod_fit *fit,
                        pod_timing_kind kind)
{
    POD_LIST(double) factors = {0};
    for (int i = 0; i < timings->count; i++) {
        double ratio = fit->predictions[i].held_out_s[POD_BY_MODEL] / timings->items[i].measured_s;
        if (timings->items[i].kind == kind)
            POD_PUSH(arena, &factors, fmax(ratio, 1 / ratio));
    }
    if (factors.count == 0)
        return 0;
    qsort(factors.items, factors.count, sizeof(double), ascending);
    return factors.items[(int)fmin(ceil(COVERAGE * (factors.count + 1)), factors.count) - 1] - 1;
}

/* The stand-ins for a profile's ops are too much alike to narrow a range. */
static void set_spreads(pod_arena *arena, const pod_hardware *before, const pod_timings *timings,
                        const pod_fit *fit, pod_scores *scores)
{
    bool has_stand_ins = false;
    for (int i = 0; i < timings->count; i++)
        has_stand_ins |= timings->items[i].op != NULL;
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++) {
        pod_accuracy *score = &scores->accuracy[kind];
        bool may_narrow = !has_stand_ins && score->models >= FEWEST_MODELS;
        score->spread = fmax(spread_of(arena, timings, fit, kind),
                             may_narrow ? 0 : before->accuracy[kind].spread);
    }
}

pod_scores pod_score_fit(pod_arena *arena, const pod_hardware *before, const pod_timings *timings,
                         const pod_fit *fit)
{
    pod_scores scores = {0};
    pod_strings models[POD_TIMING_KINDS] = {0}, ops = {0};
    for (int i = 0; i < timings->count; i++)
        scores.accuracy[timings->items[i].kind].timings++;
    for (int i = 0; i < timings->count; i++) {
        const pod_timing *timing = &timings->items[i];
        const pod_prediction *predicted = &fit->predictions[i];
        pod_accuracy *score = &scores.accuracy[timing->kind];
        double measured_s = timing->measured_s, weight = 1 / measured_s / score->timings;
        scores.error_before[timing->kind] += weight * fabs(predicted->before_s - measured_s);
        score->error += weight * fabs(predicted->fitted_s - measured_s);
        score->held_out_error += weight * fabs(predicted->held_out_s[POD_BY_MODEL] - measured_s);
        score->source_held_out_error +=
            weight * fabs(predicted->held_out_s[POD_BY_SOURCE] - measured_s);
        score->most_chips =
            (int)pod_max(score->most_chips, pod_topology_chip_count(timing->experiment.topology));
        pod_strings_include(arena, &models[timing->kind], timing->groups[POD_BY_MODEL]);
        score->models = models[timing->kind].count;
        if (timing->collective)
            pod_strings_include(arena, &ops, timing->collective);
    }
    set_spreads(arena, before, timings, fit, &scores);
    scores.timed_collectives = ops.count ? pod_join(arena, &ops, ",") : "none";
    return scores;
}
