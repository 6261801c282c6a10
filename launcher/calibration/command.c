/* podsim calibrate: chooses the pod and its timings, calibrates, and writes the new pod file. */
#include "base/file.h"
#include "base/file_guard.h"
#include "launcher/calibration/timings.h"
#include "launcher/calibration/traced_timings.h"
#include "launcher/calibration/xplane.h"
#include "launcher/invocation.h"
#include "launcher/pod_files.h"
#include "report/calibrated_pod.h"
#include "report/json/calibration.h"
#include "topologies/changes.h"
#include "topologies/migrate.h"
#include "topologies/software.h"

#include <limits.h>
#include <string.h>

typedef struct command {
    pod_arena *arena;
    const char *path, *pod;
    const char *software;        /* the stack whose constants are fitted, or NULL */
    const pod_strings *settings; /* they hold for every timing */
    pod_hardware named;          /* the pod before the fit, as --pod gives it */
    pod_hardware hardware;       /* the same with the settings */
    pod_timings timings;         /* of its generation */
    pod_strings notes;
} command;

/* `shape` serves a file that may have none. */
static pod_status load_pod(command *c, const char *shape, pod_error *err)
{
    pod_choice choice = {.pod = c->pod, .shape = shape, .software = c->software};
    POD_TRY(pod_load_pod_or_file(c->arena, &choice, &c->named, &(pod_strings){0}, err));
    choice.file_text = c->named.file_text;
    choice.settings = *c->settings;
    return pod_load_pod_or_file(c->arena, &choice, &c->hardware, &(pod_strings){0}, err);
}

/* Every run sets the constants and the settings, and has software of its own. */
static bool may_differ(const command *c, const char *name)
{
    const pod_key *key;
    pod_strings changed = pod_changed_keys(c->arena, &c->named, &c->hardware);
    return pod_constant_find(name) >= 0 || pod_strings_find(&changed, name) >= 0 ||
           pod_key_is_in(name, "software") ||
           (pod_key_find(c->arena, name, &key, &(pod_error){0}) == POD_OK &&
            pod_key_is_retired(key));
}

static pod_status check_hardware(const command *c, const pod_timing_row *row, pod_error *err)
{
    pod_strings keys = pod_changed_keys(c->arena, &row->hardware, &c->named);
    for (int k = 0; k < keys.count; k++)
        if (!may_differ(c, keys.items[k]))
            return pod_fail(err, POD_EINVAL,
                            "%s:%d: this row's pod, %s, has another %s than %s, which is being "
                            "calibrated; name the same hardware in --pod and in every row",
                            row->timing.file_name, row->timing.line, row->hardware.name,
                            keys.items[k], c->pod);
    return POD_OK;
}

/* The first row that names a pod file, or else the very first. */
static const pod_timing_row *leading_row(const pod_timing_rows *all)
{
    for (int i = 0; i < all->count; i++)
        if (all->items[i].hardware.file_text)
            return &all->items[i];
    return all->items;
}

/* The first built-in stack that a row names, but for the default one, which loses nothing. */
static const char *software_of(const pod_timing_rows *all)
{
    for (int i = 0; i < all->count; i++) {
        const char *named = pod_option_value(&all->items[i].request, POD_OPT_SOFTWARE);
        if (named && !pod_looks_like_path(named) &&
            strcmp(all->items[i].hardware.software.name, POD_DEFAULT_SOFTWARE) != 0)
            return named;
    }
    return NULL;
}

static void hold_software_constants(pod_constant_set *held)
{
    for (int i = 0; i < pod_constant_count; i++)
        held->has[i] |= pod_key_is_in(pod_constants[i].key, "software");
}

static pod_strings generations_of(pod_arena *arena, const pod_timing_rows *rows)
{
    pod_strings generations = {0};
    for (int i = 0; i < rows->count; i++)
        pod_strings_include(arena, &generations, rows->items[i].hardware.generation);
    return generations;
}

/* Without --pod, the rows say which pod is calibrated. */
static pod_status choose_pod(command *c, const pod_timing_rows *rows, pod_error *err)
{
    pod_strings generations = generations_of(c->arena, rows);
    if (!c->pod && generations.count > 1)
        return pod_fail(err, POD_EINVAL, "%s has timings of %s; choose one, as in --pod %s",
                        c->path, pod_join(c->arena, &generations, ", "), generations.items[0]);
    const pod_timing_row *leader = leading_row(rows);
    if (!c->pod)
        c->pod = leader->hardware.file_text ? leader->hardware.name : leader->hardware.generation;
    bool is_leaders = strcmp(c->pod, leader->hardware.name) == 0;
    return load_pod(c, is_leaders ? pod_option_value(&leader->request, POD_OPT_SHAPE) : NULL, err);
}

static pod_status choose_timings(command *c, const pod_timing_rows *rows, pod_error *err)
{
    for (const pod_timing_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (strcmp(row->hardware.generation, c->hardware.generation) != 0)
            continue;
        pod_timing timing;
        POD_TRY(check_hardware(c, row, err));
        POD_TRY(pod_timing_of_row(c->arena, row, c->settings, &timing, err));
        if (strcmp(row->hardware.software.name, c->hardware.software.name) != 0)
            hold_software_constants(&timing.own_constants);
        POD_PUSH(c->arena, &c->timings, timing);
    }
    if (c->timings.count == 0) {
        pod_strings generations = generations_of(c->arena, rows);
        return pod_fail(err, POD_EINVAL, "%s has no timings of %s, only of %s", c->path,
                        c->hardware.generation, pod_join(c->arena, &generations, ", "));
    }
    if (c->timings.count < rows->count)
        POD_PUSH(c->arena, &c->notes,
                 pod_format(c->arena, "%d of the %d timings are of other generations, and not used",
                            rows->count - c->timings.count, rows->count));
    return POD_OK;
}

static pod_status read_inputs(command *c, const pod_strings *paths, pod_error *err)
{
    /* A pod's name is checked first, so that no row is blamed for a wrong one. */
    if (c->pod && !pod_looks_like_path(c->pod))
        POD_TRY(load_pod(c, NULL, err));
    pod_timing_rows rows = {0};
    for (int i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        POD_TRY(pod_is_profile(c->arena, path)
                    ? pod_read_traced_timings(c->arena, path, c->pod, &rows, &c->notes, err)
                    : pod_read_timings(c->arena, path, c->pod, &rows, err));
    }
    c->software = software_of(&rows);
    POD_TRY(choose_pod(c, &rows, err));
    return choose_timings(c, &rows, err);
}

static pod_status write_pod_file(const command *c, const pod_calibration *calibration,
                                 const char *path, pod_error *err)
{
    const char *text;
    POD_TRY(pod_format_calibrated_pod(c->arena, calibration, c->settings, &text, err));
    pod_new_file file;
    POD_TRY(pod_new_file_open(c->arena, path, &file, err));
    fputs(text, file.stream);
    return pod_new_file_commit(&file, err);
}

static void describe(command *c, const pod_calibration *calibration, const char *out_path,
                     json_object *report)
{
    pod_json_put_text(report, "command", "calibrate");
    pod_json_put_text(report, "file", c->path);
    pod_describe_calibration(c->arena, calibration, report);
    for (int i = 0; i < calibration->notes.count; i++)
        POD_PUSH(c->arena, &c->notes, calibration->notes.items[i]);
    if (out_path)
        pod_json_put_text(report, "written", out_path);
    else
        POD_PUSH(c->arena, &c->notes, "no pod file is written without --out FILE.cfg");
    pod_json_put_texts(report, "notes", &c->notes);
    pod_json_put_texts(report, "warnings", &calibration->warnings);
    pod_json_put_integer(report, "schema", POD_REPORT_SCHEMA);
}

pod_status pod_calibrate_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                                 json_object *report, pod_error *err)
{
    POD_TRY(pod_expect_operands(request, 1, INT_MAX, "timings.csv --pod v5e --out mine.cfg", err));
    command c = {.arena = arena,
                 .path = pod_join(arena, &request->operands, ", "),
                 .pod = pod_option_value(request, POD_OPT_POD),
                 .settings = &request->values[POD_OPT_SET]};
    POD_TRY(read_inputs(&c, &request->operands, err));
    /* The output is checked before the fit, so that no time is lost if it cannot be written. */
    const char *out_path = pod_option_value(request, POD_OPT_OUT);
    if (out_path) {
        POD_TRY(pod_guard_output(arena, "--out", out_path, err));
        POD_TRY(pod_check_writable(arena, out_path, err));
    }
    pod_constant_set fixed = pod_constants_set_by(arena, c.settings);
    if (strcmp(c.hardware.software.name, POD_DEFAULT_SOFTWARE) == 0)
        hold_software_constants(&fixed);
    pod_calibration calibration;
    POD_TRY(pod_calibrate(arena, &c.hardware, &c.timings, fixed, host->threads, &calibration, err));
    if (out_path)
        POD_TRY(write_pod_file(&c, &calibration, out_path, err));
    describe(&c, &calibration, out_path, report);
    return POD_OK;
}
