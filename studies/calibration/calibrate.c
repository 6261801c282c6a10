#include "studies/calibration/calibrate.h"

#include "base/file.h"
#include "studies/accuracy.h"
#include "studies/calibration/fit.h"
#include "studies/calibration/pod_file.h"
#include "topologies/load.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const held_out_names[POD_GROUPINGS] = {"model_held_out", "source_held_out"};

typedef struct calibration {
    pod_arena *arena;
    const pod_request *request;
    const char *path, *pod;
    pod_hardware hardware; /* before the fit */
    pod_timings timings;   /* of its generation */
    pod_fit fit;
    pod_strings notes;
} calibration;

static pod_status load_pod(calibration *c, pod_error *err)
{
    if (strpbrk(c->pod, "./"))
        return pod_fail(err, POD_EINVAL,
                        "--pod: calibrate starts from a built-in generation, such as v5e, and not "
                        "from a file; give other hardware with --set");
    pod_choice choice = {.pod = c->pod, .settings = c->request->values[POD_OPT_SET]};
    return pod_hardware_load(c->arena, &choice, &c->hardware, &(pod_strings){0}, err);
}

static pod_status choose_timings(calibration *c, pod_error *err)
{
    if (c->pod)
        POD_TRY(load_pod(c, err));
    pod_timings all;
    POD_TRY(pod_read_timings(c->arena, c->path, c->pod, &all, err));
    pod_strings generations = {0};
    for (int i = 0; i < all.count; i++)
        pod_strings_include(c->arena, &generations, all.items[i].generation);
    assert(generations.count > 0);
    const char *names = pod_join(c->arena, &generations, ", ");
    if (!c->pod && generations.count > 1)
        return pod_fail(err, POD_EINVAL, "%s has timings of %s; choose one, as in --pod %s",
                        c->path, names, generations.items[0]);
    if (!c->pod) {
        c->pod = generations.items[0];
        POD_TRY(load_pod(c, err));
    }
    for (int i = 0; i < all.count; i++)
        if (strcmp(all.items[i].generation, c->hardware.generation) == 0)
            POD_PUSH(c->arena, &c->timings, all.items[i]);
    if (c->timings.count == 0)
        return pod_fail(err, POD_EINVAL, "%s has no timings of %s, only of %s", c->path,
                        c->hardware.generation, names);
    if (c->timings.count < all.count)
        POD_PUSH(c->arena, &c->notes,
                 pod_format(c->arena, "%d of the %d timings are of other generations, and not used",
                            all.count - c->timings.count, all.count));
    return POD_OK;
}

/* Before the fit, so that no time is lost on a file that cannot be written. */
static pod_status check_output(const calibration *c, const char *path, pod_error *err)
{
    struct stat input, output;
    if (stat(c->path, &input) == 0 && stat(path, &output) == 0 && input.st_dev == output.st_dev &&
        input.st_ino == output.st_ino)
        return pod_fail(err, POD_EINVAL, "--out %s would replace the timings; name a .cfg file",
                        path);
    pod_new_file file;
    POD_TRY(pod_new_file_open(c->arena, path, &file, err));
    pod_new_file_discard(&file);
    return POD_OK;
}

static void describe_constants(const calibration *c, json_object *constants)
{
    pod_key_values keys = pod_hardware_describe(c->arena, &c->hardware);
    for (int i = 0; i < pod_constant_count; i++) {
        if (isnan(c->fit.values.at[i]))
            continue;
        const pod_key_value *before = keys.items;
        while (strcmp(before->key, pod_constants[i].key) != 0)
            before++;
        json_object *entry = pod_json_put_object(constants, NULL);
        pod_json_put_text(entry, "key", before->key);
        pod_json_put_real(entry, "before", strtod(before->value, NULL));
        pod_json_put_real(entry, "fitted", c->fit.values.at[i]);
        pod_json_put_integer(entry, "timings", c->fit.evidence[i]);
    }
}

static void describe_timings(const calibration *c, json_object *rows)
{
    for (int i = 0; i < c->timings.count; i++) {
        const pod_timing *timing = &c->timings.items[i];
        const pod_prediction *prediction = &c->fit.predictions[i];
        json_object *row = pod_json_put_object(rows, NULL);
        pod_json_put_integer(row, "line", timing->line);
        pod_json_put_text(row, "kind", pod_timing_kind_name(c->arena, timing->kind));
        pod_json_put_text(row, "args", timing->args);
        pod_json_put_real(row, "measured_s", timing->measured_s);
        pod_json_put_real(row, "before_s", prediction->before_s);
        pod_json_put_real(row, "fitted_s", prediction->fitted_s);
        for (pod_grouping g = 0; g < POD_GROUPINGS; g++)
            pod_json_put_real(row, pod_format(c->arena, "%s_s", held_out_names[g]),
                              prediction->held_out_s[g]);
    }
}

/* Of the predictions under `name`, over the described timings of one kind. */
static void describe_mean_error(pod_arena *arena, json_object *rows, const char *name,
                                json_object *entry)
{
    double sum = 0;
    int count = 0;
    for (int i = 0; i < pod_json_count(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        if (strcmp(pod_json_text(row, "kind"), pod_json_text(entry, "kind")) != 0)
            continue;
        sum += fabs(pod_json_real(row, pod_format(arena, "%s_s", name)) /
                        pod_json_real(row, "measured_s") -
                    1);
        count++;
    }
    pod_json_put_real(entry, name, sum / count);
}

static void describe_errors(const calibration *c, json_object *rows, json_object *errors)
{
    for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++) {
        int count = 0;
        for (int i = 0; i < c->timings.count; i++)
            count += c->timings.items[i].kind == kind;
        if (count == 0)
            continue;
        const char *name = pod_timing_kind_name(c->arena, kind);
        json_object *entry = pod_json_put_object(errors, name);
        pod_json_put_text(entry, "kind", name);
        pod_json_put_integer(entry, "timings", count);
        describe_mean_error(c->arena, rows, "before", entry);
        describe_mean_error(c->arena, rows, "fitted", entry);
        for (pod_grouping g = 0; g < POD_GROUPINGS; g++)
            describe_mean_error(c->arena, rows, held_out_names[g], entry);
    }
}

static void note_limits(calibration *c)
{
    static const char *const nouns[POD_GROUPINGS] = {"model or shape", "source"};
    for (pod_grouping g = 0; g < POD_GROUPINGS; g++) {
        bool has_others = false;
        for (int i = 1; i < c->timings.count; i++)
            has_others |= strcmp(c->timings.items[i].groups[g], c->timings.items[0].groups[g]) != 0;
        if (!has_others)
            POD_PUSH(c->arena, &c->notes,
                     pod_format(c->arena,
                                "all the timings are of one %s; the error without it is that of "
                                "typical constants",
                                nouns[g]));
    }
    for (int i = 0; i < pod_constant_count; i++) {
        const pod_constant *constant = &pod_constants[i];
        double value = c->fit.values.at[i];
        if (!constant->is_switch && value <= constant->least)
            POD_PUSH(c->arena, &c->notes,
                     pod_format(c->arena,
                                "%s ran into its limit of %g; check that the timings are in "
                                "seconds, and of the device alone",
                                constant->key, value));
    }
}

pod_status pod_study_calibrate(pod_arena *arena, const pod_request *request, const pod_host *host,
                               json_object *report, pod_error *err)
{
    POD_TRY(pod_expect_operands(request, 1, 1, "timings.csv --pod v5e --out mine.cfg", err));
    calibration c = {.arena = arena,
                     .request = request,
                     .path = request->operands.items[0],
                     .pod = pod_option_value(request, POD_OPT_POD)};
    const char *out_path = pod_option_value(request, POD_OPT_OUT);
    POD_TRY(choose_timings(&c, err));
    if (out_path)
        POD_TRY(check_output(&c, out_path, err));
    pod_bench bench = {arena, host->threads, request->values[POD_OPT_SET], 0};
    POD_TRY(pod_fit_constants(&bench, &c.timings, &c.fit, err));

    pod_json_put_text(report, "command", "calibrate");
    pod_json_put_text(report, "file", c.path);
    pod_json_put_text(report, "generation", c.hardware.generation);
    pod_json_put_integer(report, "runs", bench.run_count);
    describe_constants(&c, pod_json_put_array(report, "constants"));
    json_object *errors = pod_json_put_object(report, "errors"),
                *rows = pod_json_put_array(report, "timings");
    describe_timings(&c, rows);
    describe_errors(&c, rows, errors);
    note_limits(&c);
    if (out_path) {
        POD_TRY(pod_write_calibrated_pod(arena, out_path, c.pod, &bench.settings, report, err));
        pod_json_put_text(report, "written", out_path);
    } else {
        POD_PUSH(arena, &c.notes, "no pod file is written without --out FILE.cfg");
    }
    pod_json_put_texts(report, "notes", &c.notes);
    pod_json_put_integer(report, "schema", POD_REPORT_SCHEMA);
    return POD_OK;
}
