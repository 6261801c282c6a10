/* The tables of sweep and compare. */
#include "launcher/report.h"

#include "base/units.h"

#include <string.h>

typedef enum unit { PLAIN, SECONDS, BYTES, PERCENT, DECIMALS } unit;

typedef struct column {
    const char *csv_name, *title, *path;
    unit unit;
} column;

static const column run_columns[] = {
    {"chips", "chips", "pod.chips", PLAIN},
    {"time_s", "time", "time_s", SECONDS},
    {"compute_s", "compute", "time.compute_s", SECONDS},
    {"memory_s", "memory", "time.memory_s", SECONDS},
    {"network_s", "network", "time.network_s", SECONDS},
    {"mfu", "MFU", "mfu", PERCENT},
    {"hbm_peak_bytes", "HBM", "hbm_peak_bytes", BYTES},
    {"fits", "fits", "fits", PLAIN},
    {"bound", "bound", "bound", PLAIN},
    {0},
};

static const column collective_columns[] = {
    {"chips", "chips", "pod.chips", PLAIN},
    {"time_s", "time", "time_s", SECONDS},
    {"algorithm_used", "by", "collectives.0.algorithm", PLAIN},
    {"bound", "bound", "collectives.0.bound", PLAIN},
    {"busiest_link_utilisation", "busiest link", "links.busiest.utilisation", PERCENT},
    {0},
};

static const column topo_columns[] = {
    {"chips", "chips", "pod.chips", PLAIN},
    {"slice_shape", "slice", "pod.shape", PLAIN},
    {"diameter", "diameter", "pod.diameter", PLAIN},
    {"mean_hops", "mean hops", "pod.mean_hops", DECIMALS},
    {"bisection_gbytes_per_s", "bisection GB/s", "pod.bisection_gbytes_per_s", PLAIN},
    {0},
};

static const column ocs_columns[] = {
    {"cubes", "cubes", "cubes", PLAIN},
    {"host_availability", "hosts up", "goodput.0.host_availability", PLAIN},
    {"with_switches", "with switches", "goodput.0.with_switches", PERCENT},
    {"without_switches", "without", "goodput.0.without_switches", PERCENT},
    {0},
};

static const char *cell_of(const pod_page *page, json_object *result, const column *c, bool is_csv)
{
    if (!pod_json_at(result, c->path))
        return is_csv ? "" : "-";
    switch (is_csv ? PLAIN : c->unit) {
    case SECONDS:
        return pod_show_seconds(page, result, c->path);
    case BYTES:
        return pod_show_bytes(page, result, c->path);
    case PERCENT:
        return pod_show_percent(page, result, c->path);
    case DECIMALS:
        return pod_format(page->arena, "%.3f", pod_json_real(result, c->path));
    default:
        return pod_json_text(result, c->path);
    }
}

/* Adds the names of what varies, or their values at this point, less the one named `except`. */
static void add_settings(pod_table *table, json_object *point, bool as_names, const char *except)
{
    json_object *settings = pod_json_at(point, "settings");
    struct json_object_iterator end = json_object_iter_end(settings);
    for (struct json_object_iterator at = json_object_iter_begin(settings);
         !json_object_iter_equal(&at, &end); json_object_iter_next(&at)) {
        const char *name = json_object_iter_peek_name(&at);
        if (strcmp(name, except) != 0)
            pod_table_cell(table,
                           as_names ? name : pod_json_text(json_object_iter_peek_value(&at), ""));
    }
}

static void print_points(const pod_page *page, const column *columns, bool is_csv)
{
    pod_table table = {.arena = page->arena};
    pod_table_start_row(&table);
    add_settings(&table, pod_json_at(page->report, "points.0"), true, "");
    for (const column *c = columns; c->path; c++)
        pod_table_cell(&table, is_csv ? c->csv_name : c->title);
    double first_s = pod_json_real(page->report, "points.0.result.time_s");
    if (is_csv || first_s > 0)
        pod_table_cell(&table, is_csv ? "error" : "speed vs first");
    FOR_EACH_ENTRY (point, page->report, "points") {
        json_object *result = pod_json_at(point, "result");
        double time_s = pod_json_real(result, "time_s");
        pod_table_start_row(&table);
        add_settings(&table, point, false, "");
        for (const column *c = columns; c->path; c++)
            pod_table_cell(&table, cell_of(page, result, c, is_csv));
        if (!is_csv && first_s > 0)
            pod_table_cell(&table,
                           time_s > 0 ? pod_format(page->arena, "%.3gx", first_s / time_s) : "-");
        pod_table_cell(&table, pod_json_text(point, "error"));
    }
    (is_csv ? pod_table_print_csv : pod_table_print)(&table, page->out);
}

/* Each algorithm is a column, and the points that differ only in it make one row. */
static void print_comparison(const pod_page *page)
{
    pod_arena *arena = page->arena;
    pod_table table = {.arena = arena};
    pod_strings algorithms = {0}, keys = {0};
    json_object **fastest =
        POD_NEW(arena, json_object *, pod_json_count(pod_json_at(page->report, "points")));
    pod_table_start_row(&table);
    add_settings(&table, pod_json_at(page->report, "points.0"), true, "algorithm");
    FOR_EACH_ENTRY (point, page->report, "points") {
        const char *algorithm = pod_json_text(point, "settings.algorithm");
        if (pod_strings_find(&algorithms, algorithm) < 0) {
            POD_PUSH(arena, &algorithms, algorithm);
            POD_PUSH(arena, &table.rows.items[0], algorithm);
        }
        pod_table_start_row(&table);
        add_settings(&table, point, false, "algorithm");
        const char *key = pod_join(arena, &table.rows.items[table.rows.count - 1], "\t");
        if (pod_strings_find(&keys, key) >= 0)
            table.rows.count--;
        else
            POD_PUSH(arena, &keys, key);
        int row = pod_strings_find(&keys, key);
        bool has_time = pod_json_at(point, "result.time_s");
        POD_PUSH(arena, &table.rows.items[row + 1],
                 has_time ? pod_show_seconds(page, point, "result.time_s") : "-");
        if (has_time && (!fastest[row] || pod_json_real(point, "result.time_s") <
                                              pod_json_real(fastest[row], "result.time_s")))
            fastest[row] = point;
    }
    POD_PUSH(arena, &table.rows.items[0], "fastest");
    for (int row = 0; row < keys.count; row++)
        POD_PUSH(arena, &table.rows.items[row + 1],
                 pod_json_text(fastest[row], "settings.algorithm"));
    pod_table_print(&table, page->out);
}

/* Each remark once, however many runs made it. */
static void print_remarks(const pod_page *page, const char *path, const char *label)
{
    pod_strings seen = {0};
    FOR_EACH_ENTRY (point, page->report, "points") {
        pod_strings remarks = pod_json_texts(page->arena, point, path);
        for (int i = 0; i < remarks.count; i++) {
            if (pod_strings_find(&seen, remarks.items[i]) >= 0)
                continue;
            fprintf(page->out, "%s%s: %s\n", seen.count ? "" : "\n", label, remarks.items[i]);
            POD_PUSH(page->arena, &seen, remarks.items[i]);
        }
    }
}

void pod_print_sweep(const pod_page *page, const pod_request *request)
{
    static const column *const columns[POD_COMMAND_COUNT] = {
        [POD_TOPO] = topo_columns,  [POD_OCS] = ocs_columns,
        [POD_MATMUL] = run_columns, [POD_COLLECTIVE] = collective_columns,
        [POD_RUN] = run_columns,    [POD_COMPARE] = collective_columns};
    if (pod_option_value(request, POD_OPT_CSV)) {
        print_points(page, columns[request->command], true);
        return;
    }
    /* What all the runs have in common. */
    pod_strings heading = request->operands;
    const char *pod = pod_json_at(page->report, "points.0.settings.pod")
                          ? ""
                          : pod_json_text(page->report, "points.0.result.pod.name");
    fprintf(page->out, "%s%s%s\n",
            heading.count ? pod_join(page->arena, &heading, " ")
                          : pod_command_names[request->command],
            *pod ? " on " : "", pod);
    if (request->command == POD_COMPARE && pod_json_at(page->report, "points.0.settings.algorithm"))
        print_comparison(page);
    else
        print_points(page, columns[request->command], false);
    print_remarks(page, "result.notes", "Note");
    print_remarks(page, "result.warnings", "Warning");
}
