/* The tables of sweep and compare. */
#include "launcher/report.h"

#include "base/units.h"

#include <string.h>

enum { ALIKE_LENGTH = 14, MOST_ALIKE = 2 };

typedef enum unit {
    PLAIN,
    SECONDS,
    BYTES,
    PERCENT,
    DECIMALS,
    AMOUNT,
    DOLLARS,
    YES_OR_NO,
    WORDS
} unit;

typedef struct column {
    const char *csv_name, *title; /* without one of them, it is only in the other form */
    const char *path;
    unit unit;
} column;

static const column run_columns[] = {
    {"chips", "chips", "result.pod.chips", PLAIN},
    {"time_s", "time", "result.time_s", SECONDS},
    {"compute_s", "compute", "result.time.compute_s", SECONDS},
    {"memory_s", "memory", "result.time.memory_s", SECONDS},
    {"network_s", "network", "result.time.network_s", SECONDS},
    {"mfu", "MFU", "result.mfu", PERCENT},
    {"hbm_peak_bytes", "HBM", "result.hbm_peak_bytes", BYTES},
    {"fits", "fits", "result.fits", YES_OR_NO},
    {"bound", "bound", "result.bound", PLAIN},
    {0},
};

static const column model_columns[] = {
    {"chips", "chips", "result.pod.chips", PLAIN},
    {"sequences", NULL, "result.recipe.batch", PLAIN},
    {"time_s", "step", "result.time_s", SECONDS},
    {"tokens_per_s", "tokens/s", "result.tokens_per_s", AMOUNT},
    {"tokens_per_s_per_chip", "a chip", "result.tokens_per_s_per_chip", AMOUNT},
    {"mfu", "MFU", "result.mfu", PERCENT},
    {"compute_s", NULL, "result.time.compute_s", SECONDS},
    {"memory_s", NULL, "result.time.memory_s", SECONDS},
    {"communication_s", NULL, "result.time.communication_s", SECONDS},
    {"network_s", "exposed", "result.time.network_s", SECONDS},
    {"bound", "bound", "result.bound", PLAIN},
    {"hbm_peak_bytes", "HBM", "result.hbm_peak_bytes", BYTES},
    {"fits", "fits", "result.fits", YES_OR_NO},
    {"meets_latency", "in time", "result.meets_latency", YES_OR_NO},
    {"is_on_frontier", "frontier", "is_on_frontier", YES_OR_NO},
    {"usd_per_million_tokens", "1M tokens", "result.usd_per_million_tokens", DOLLARS},
    {"days", "days", "result.budget.days", AMOUNT},
    {"usd", "cost", "result.budget.usd", DOLLARS},
    {"mesh_used", NULL, "result.recipe.mesh", PLAIN},
    {0},
};

/* After those of any command, if a run has them. */
static const column last_columns[] = {
    {"efficiency", "efficiency", "efficiency", PERCENT},
    {NULL, "best plan", "result.plans.0.choice", PLAIN},
    {"plan", NULL, "result.plans.0.args", WORDS},
    {0},
};

static const column mesh_column[] = {{NULL, "mesh", "result.recipe.mesh", PLAIN}, {0}};

static const column collective_columns[] = {
    {"chips", "chips", "result.pod.chips", PLAIN},
    {"time_s", "time", "result.time_s", SECONDS},
    {"algorithm_used", "by", "result.collectives.0.algorithm", PLAIN},
    {"bound", "bound", "result.collectives.0.bound", PLAIN},
    {"busiest_link_utilisation", "busiest link", "result.links.busiest.utilisation", PERCENT},
    {0},
};

static const column topo_columns[] = {
    {"chips", "chips", "result.pod.chips", PLAIN},
    {"slice_shape", "slice", "result.pod.shape", PLAIN},
    {"diameter", "diameter", "result.pod.diameter", PLAIN},
    {"mean_hops", "mean hops", "result.pod.mean_hops", DECIMALS},
    {"bisection_gbytes_per_s", "bisection GB/s", "result.pod.bisection_gbytes_per_s", PLAIN},
    {0},
};

static const column ocs_columns[] = {
    {"cubes", "cubes", "result.cubes", PLAIN},
    {"host_availability", "hosts up", "result.goodput.0.host_availability", PLAIN},
    {"with_switches", "with switches", "result.goodput.0.with_switches", PERCENT},
    {"without_switches", "without", "result.goodput.0.without_switches", PERCENT},
    {0},
};

static const char *cell_of(const pod_page *page, json_object *point, const column *c, bool is_csv)
{
    if (!pod_json_at(point, c->path))
        return is_csv ? "" : "-";
    switch (is_csv && c->unit != WORDS ? PLAIN : c->unit) {
    case WORDS:
        return pod_show_command(page, point, c->path);
    case SECONDS:
        return pod_show_seconds(page, point, c->path);
    case BYTES:
        return pod_show_bytes(page, point, c->path);
    case PERCENT:
        return pod_show_percent(page, point, c->path);
    case DECIMALS:
        return pod_format(page->arena, "%.3f", pod_json_real(point, c->path));
    case AMOUNT:
        return pod_show_amount(page, point, c->path);
    case DOLLARS:
        return pod_format(page->arena, "$%s", pod_show_amount(page, point, c->path));
    case YES_OR_NO:
        return pod_json_real(point, c->path) ? "yes" : "no";
    default:
        return pod_json_text(point, c->path);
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

typedef POD_LIST(column) column_list;

static void add_columns(const pod_page *page, const column *columns, bool is_csv, bool only_filled,
                        column_list *list)
{
    for (const column *c = columns; c->path; c++) {
        bool is_filled = false;
        FOR_EACH_ENTRY (point, page->report, "points")
            is_filled |= pod_json_at(point, c->path) != NULL;
        if ((is_csv ? c->csv_name : c->title) && (is_filled || !only_filled))
            POD_PUSH(page->arena, list, *c);
    }
}

static column_list columns_for(const pod_page *page, const pod_request *request, bool is_csv)
{
    static const column *const columns[POD_COMMAND_COUNT] = {
        [POD_TOPO] = topo_columns,   [POD_OCS] = ocs_columns,
        [POD_MATMUL] = run_columns,  [POD_COLLECTIVE] = collective_columns,
        [POD_RUN] = run_columns,     [POD_COMPARE] = collective_columns,
        [POD_TRAIN] = model_columns, [POD_PREFILL] = model_columns,
        [POD_DECODE] = model_columns};
    column_list list = {0};
    add_columns(page, columns[request->command], is_csv, pod_is_model_command(request->command),
                &list);
    add_columns(page, last_columns, is_csv, true, &list);
    if (!request->is_search && !pod_json_at(page->report, "points.0.settings.mesh"))
        add_columns(page, mesh_column, is_csv, true, &list);
    return list;
}

static void print_points(const pod_page *page, const pod_request *request)
{
    bool is_csv = pod_option_value(request, POD_OPT_CSV);
    column_list columns = columns_for(page, request, is_csv);
    pod_table table = {.arena = page->arena};
    pod_table_start_row(&table);
    add_settings(&table, pod_json_at(page->report, "points.0"), true, "");
    for (int c = 0; c < columns.count; c++)
        pod_table_cell(&table, is_csv ? columns.items[c].csv_name : columns.items[c].title);
    double first_s = pod_json_real(page->report, "points.0.result.time_s");
    bool shows_speed = !is_csv && first_s > 0 && !pod_is_model_command(request->command);
    if (is_csv || shows_speed)
        pod_table_cell(&table, is_csv ? "error" : "speed vs first");
    FOR_EACH_ENTRY (point, page->report, "points") {
        double time_s = pod_json_real(point, "result.time_s");
        pod_table_start_row(&table);
        add_settings(&table, point, false, "");
        for (int c = 0; c < columns.count; c++)
            pod_table_cell(&table, cell_of(page, point, &columns.items[c], is_csv));
        if (shows_speed)
            pod_table_cell(&table,
                           time_s > 0 ? pod_format(page->arena, "%.3gx", first_s / time_s) : "-");
        pod_table_cell(&table, pod_json_text(point, "error"));
    }
    (is_csv ? pod_table_print_csv : pod_table_print)(&table, page->out);
}

static json_object *point_at(const pod_page *page, json_object *series, const char *key)
{
    return pod_json_at(pod_json_at(page->report, "points"), pod_json_text(series, key));
}

static void print_scaling(const pod_page *page)
{
    FOR_EACH_ENTRY (series, page->report, "scaling") {
        json_object *first = point_at(page, series, "first_point"),
                    *last = point_at(page, series, "last_point");
        const char *takeover = pod_json_text(series, "communication_takes_over_at_chips");
        fprintf(page->out, "%s%s: %s scaling from %s to %s is %s efficient; communication %s\n",
                index_ ? "" : "\n", pod_json_text(series, "series"), pod_json_text(series, "kind"),
                pod_json_text(first, "result.pod.chips"),
                pod_show_count(page, last, "result.pod.chips", "chip"),
                pod_show_percent(page, last, "efficiency"),
                *takeover ? pod_format(page->arena, "takes over at %s chips", takeover)
                          : "does not take over");
    }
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

static bool begin_alike(const char *a, const char *b)
{
    return strncmp(a, b, ALIKE_LENGTH) == 0;
}

/* Each remark once, however many runs made it; and only one of many that begin alike. */
static void print_remarks(const pod_page *page, const char *path, const char *label)
{
    pod_strings all = {0};
    FOR_EACH_ENTRY (point, page->report, "points") {
        pod_strings remarks = pod_json_texts(page->arena, point, path);
        for (int i = 0; i < remarks.count; i++)
            pod_strings_include(page->arena, &all, remarks.items[i]);
    }
    for (int i = 0; i < all.count; i++) {
        int earlier = 0, alike = 0;
        for (int j = 0; j < all.count; j++) {
            alike += begin_alike(all.items[i], all.items[j]);
            earlier += j < i && begin_alike(all.items[i], all.items[j]);
        }
        if (alike <= MOST_ALIKE || !earlier)
            fprintf(page->out, "%s%s: %s%s\n", i ? "" : "\n", label, all.items[i],
                    alike <= MOST_ALIKE
                        ? ""
                        : pod_format(page->arena, " (--json has %d more like this)", alike - 1));
    }
}

void pod_print_sweep(const pod_page *page, const pod_request *request)
{
    if (pod_option_value(request, POD_OPT_CSV)) {
        print_points(page, request);
        return;
    }
    /* What all the runs have in common. */
    pod_strings heading = request->operands;
    if (pod_is_model_command(request->command)) {
        heading = (pod_strings){0};
        POD_PUSH(page->arena, &heading, pod_command_names[request->command]);
        if (!pod_json_at(page->report, "points.0.settings.model"))
            POD_PUSH(page->arena, &heading,
                     pod_json_text(page->report, "points.0.result.model.name"));
    }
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
        print_points(page, request);
    print_scaling(page);
    print_remarks(page, "result.notes", "Note");
    print_remarks(page, "result.warnings", "Warning");
}
