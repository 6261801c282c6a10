#include "report/json/calibration.h"

#include "studies/accuracy.h"

#include <math.h>

static const char *const held_out_names[POD_GROUPINGS] = {"model_held_out", "source_held_out"};

static void describe_constants(const pod_calibration *c, json_object *constants)
{
    pod_constant_values before = pod_constants_of(c->hardware);
    for (int i = 0; i < pod_constant_count; i++) {
        if (isnan(c->fit.values.at[i]))
            continue;
        json_object *entry = pod_json_put_object(constants, NULL);
        pod_json_put_text(entry, "key", pod_constants[i].key);
        pod_json_put_real(entry, "before", before.at[i]);
        pod_json_put_real(entry, "fitted", c->fit.values.at[i]);
        pod_json_put_integer(entry, "timings", c->fit.evidence[i]);
    }
}

static void describe_timings(pod_arena *arena, const pod_calibration *c, json_object *rows)
{
    for (int i = 0; i < c->timings->count; i++) {
        const pod_timing *timing = &c->timings->items[i];
        const pod_prediction *prediction = &c->fit.predictions[i];
        json_object *row = pod_json_put_object(rows, NULL);
        pod_json_put_integer(row, "line", timing->line);
        if (timing->op)
            pod_json_put_text(row, "op", timing->op);
        pod_json_put_text(row, "kind", pod_timing_kind_name(arena, timing->kind));
        pod_json_put_text(row, "args", timing->description);
        pod_json_put_real(row, "measured_s", timing->measured_s);
        pod_json_put_real(row, "before_s", prediction->before_s);
        pod_json_put_real(row, "fitted_s", prediction->fitted_s);
        for (pod_grouping g = 0; g < POD_GROUPINGS; g++)
            pod_json_put_real(row, pod_format(arena, "%s_s", held_out_names[g]),
                              prediction->held_out_s[g]);
    }
}

static void describe_errors(pod_arena *arena, const pod_calibration *c, json_object *errors)
{
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++) {
        const pod_accuracy *score = &c->scores.accuracy[kind];
        if (score->timings == 0)
            continue;
        const char *name = pod_timing_kind_name(arena, kind);
        json_object *entry = pod_json_put_object(errors, name);
        pod_json_put_text(entry, "kind", name);
        pod_json_put_integer(entry, "timings", score->timings);
        pod_json_put_integer(entry, "models", score->models);
        pod_json_put_integer(entry, "most_chips", score->most_chips);
        if (kind == POD_TIMED_COLLECTIVE)
            pod_json_put_text(entry, "ops", c->scores.timed_collectives);
        pod_json_put_real(entry, "before", c->scores.error_before[kind]);
        pod_json_put_real(entry, "fitted", score->error);
        pod_json_put_real(entry, held_out_names[POD_BY_MODEL], score->held_out_error);
        pod_json_put_real(entry, held_out_names[POD_BY_SOURCE], score->source_held_out_error);
    }
}

void pod_describe_calibration(pod_arena *arena, const pod_calibration *calibration,
                              json_object *report)
{
    pod_json_put_text(report, "generation", calibration->hardware->generation);
    pod_json_put_integer(report, "runs", calibration->run_count);
    describe_constants(calibration, pod_json_put_array(report, "constants"));
    describe_errors(arena, calibration, pod_json_put_object(report, "errors"));
    describe_timings(arena, calibration, pod_json_put_array(report, "timings"));
}
