#include "launcher/cli/text/columns.h"

#include <string.h>

typedef enum style {
    PLAIN,
    SECONDS,
    BYTES,
    PERCENT,
    DECIMALS,
    AMOUNT,
    DOLLARS,
    YES_OR_NO,
    COMMAND
} style;

/* A list of them ends with one that has no path. */
typedef struct pod_column {
    const char *csv_name, *title; /* without one of them, it is only in the other form */
    const char *path;             /* within a point */
    style style;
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
    {NULL, "per token", "result.time_per_token_s", SECONDS},
    {"tokens_per_s", "tokens/s", "result.tokens_per_s", AMOUNT},
    {"tokens_per_s_per_chip", "per chip", "result.tokens_per_s_per_chip", AMOUNT},
    {"mfu", "MFU", "result.mfu", PERCENT},
    {"compute_s", NULL, "result.time.compute_s", SECONDS},
    {"memory_s", NULL, "result.time.memory_s", SECONDS},
    {"communication_s", NULL, "result.time.communication_s", SECONDS},
    {"network_s", "exposed", "result.time.network_s", SECONDS},
    {"bound", "bound", "result.bound", PLAIN},
    {"hbm_peak_bytes", "HBM", "result.hbm_peak_bytes", BYTES},
    {"fits", "fits", "result.fits", YES_OR_NO},
    {"meets_latency", "meets latency", "result.meets_latency", YES_OR_NO},
    {"is_on_frontier", "frontier", "is_on_frontier", YES_OR_NO},
    {"usd_per_million_tokens", "per 1M tokens", "result.usd_per_million_tokens", DOLLARS},
    {"goodput", "goodput", "result.budget.goodput", PERCENT},
    {"days", "days", "result.budget.days", AMOUNT},
    {"usd", "cost", "result.budget.usd", DOLLARS},
    {"mesh_used", NULL, "result.recipe.mesh", PLAIN},
    {0},
};

/* After those of any command. */
static const column last_columns[] = {
    {"efficiency", "efficiency", "efficiency", PERCENT},
    {NULL, "best plan", "result.plans.0.choice", PLAIN},
    {"plan", NULL, "result.plans.0.args", COMMAND},
    {0},
};

static const column mesh_column[] = {{NULL, "mesh", "result.recipe.mesh", PLAIN}, {0}};

static const column collective_columns[] = {
    {"chips", "chips", "result.pod.chips", PLAIN},
    {"time_s", "time", "result.time_s", SECONDS},
    {"algorithm_used", "algorithm used", "result.collectives.0.algorithm", PLAIN},
    {"bound", "bound", "result.collectives.0.bound", PLAIN},
    {"busiest_link_utilisation", "busiest link", "result.links.busiest.utilisation", PERCENT},
    {"lower_bound_s", "at least", "result.collectives.0.lower_bound.time_s", SECONDS},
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
    {"without_switches", "without switches", "result.goodput.0.without_switches", PERCENT},
    {0},
};

static bool any_run_has(const pod_printer *p, const char *path)
{
    FOR_EACH_ENTRY (point, p->report, "points")
        if (pod_json_at(point, path))
            return true;
    return false;
}

/* The time per token is that of a step, unless there is a pipeline to keep full. */
static bool repeats_step(const pod_printer *p, const column *c)
{
    return strcmp(c->path, "result.time_per_token_s") == 0 && !any_run_has(p, "result.pipeline");
}

/* One that `is_optional` is left out if no run has its figure. */
static void add_columns(const pod_printer *p, const column *columns, bool is_optional,
                        pod_columns *list)
{
    for (const column *c = columns; c->path; c++)
        if ((p->is_csv ? c->csv_name : c->title) && (!is_optional || any_run_has(p, c->path)) &&
            !repeats_step(p, c))
            POD_PUSH(p->arena, list, c);
}

pod_columns pod_choose_columns(const pod_printer *p)
{
    static const column *const by_command[POD_COMMAND_COUNT] = {
        [POD_TOPO] = topo_columns,   [POD_OCS] = ocs_columns,
        [POD_MATMUL] = run_columns,  [POD_COLLECTIVE] = collective_columns,
        [POD_RUN] = run_columns,     [POD_COMPARE] = collective_columns,
        [POD_TRAIN] = model_columns, [POD_PREFILL] = model_columns,
        [POD_DECODE] = model_columns};
    pod_command command = p->request->command;
    pod_columns list = {0};
    add_columns(p, by_command[command], pod_is_model_command(command), &list);
    add_columns(p, last_columns, true, &list);
    if (!p->request->is_search && !pod_json_at(p->report, "points.0.settings.mesh"))
        add_columns(p, mesh_column, true, &list);
    return list;
}

void pod_add_titles(const pod_printer *p, const pod_columns *columns, pod_table *table)
{
    for (int c = 0; c < columns->count; c++)
        pod_table_cell(table, p->is_csv ? columns->items[c]->csv_name : columns->items[c]->title);
}

static const char *cell_of(const pod_printer *p, json_object *point, const column *c)
{
    if (!pod_json_at(point, c->path))
        return p->is_csv ? "" : "-";
    switch (p->is_csv && c->style != COMMAND ? PLAIN : c->style) {
    case COMMAND:
        return pod_show_command(p, point, c->path);
    case SECONDS:
        return pod_show_seconds(p, point, c->path);
    case BYTES:
        return pod_show_bytes(p, point, c->path);
    case PERCENT:
        return pod_show_percent(p, point, c->path);
    case DECIMALS:
        return pod_format(p->arena, "%.3f", pod_json_real(point, c->path));
    case AMOUNT:
        return pod_show_amount(p, point, c->path);
    case DOLLARS:
        return pod_format(p->arena, "$%s", pod_show_amount(p, point, c->path));
    case YES_OR_NO:
        return pod_json_bool(point, c->path) ? "yes" : "no";
    default:
        return pod_json_text(point, c->path);
    }
}

void pod_add_figures(const pod_printer *p, const pod_columns *columns, json_object *point,
                     pod_table *table)
{
    for (int c = 0; c < columns->count; c++)
        pod_table_cell(table, cell_of(p, point, columns->items[c]));
}
