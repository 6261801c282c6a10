/* podsim sweep and podsim compare: each point of the grid is a command of its own. */
#include "base/file_guard.h"
#include "collectives/algorithm.h"
#include "launcher/invocation.h"
#include "launcher/pod_files.h"
#include "launcher/sweep/grid.h"
#include "launcher/sweep/sharing.h"
#include "report/json/sweep.h"

#define DEFAULT_SIZES "1KiB..1GiB*16"

typedef struct point_commands {
    pod_request *requests;
    json_object **reports;
    int threads;                /* of each */
    pod_sweep_sharing *sharing; /* NULL for runs with values */
} point_commands;

static pod_status run_point(pod_arena *arena, void *context, int index, pod_point_result *out,
                            pod_error *err)
{
    const point_commands *commands = context;
    pod_host host = {.ranks = pod_ranks_alone(), .threads = commands->threads};
    pod_invocation inv = {.arena = arena,
                          .request = &commands->requests[index],
                          .host = &host,
                          .report = commands->reports[index]};
    POD_TRY(pod_guard_verdict(arena, err));
    pod_status status = commands->sharing ? pod_invoke_sharing(commands->sharing, index, &inv, err)
                                          : pod_begin_invocation(&inv, err);
    if (inv.topology && (status == POD_OK || status == POD_ECHECK))
        *out = (pod_point_result){.figures = inv.figures,
                                  .chips = pod_topology_chip_count(inv.topology),
                                  .generation = inv.topology->hardware.generation,
                                  .accuracy = inv.accuracy,
                                  .notes = inv.notes,
                                  .warnings = inv.warnings};
    return status;
}

/* A pod that does not load is left for its own run to refuse. */
static bool has_graph(pod_arena *arena, const pod_request *request)
{
    const char *pods = pod_option_value(request, POD_OPT_POD);
    pod_strings names = pod_split(arena, pods ? pods : "", ',');
    for (int i = 0; i < names.count; i++) {
        pod_choice choice = {.pod = names.items[i], .settings = request->values[POD_OPT_SET]};
        pod_hardware hardware;
        if (pod_load_pod_or_file(arena, &choice, &hardware, &(pod_strings){0}, &(pod_error){0}) ==
                POD_OK &&
            (hardware.ici.network.wiring || hardware.dcn.network.wiring))
            return true;
    }
    return pod_option_given(request, POD_OPT_NETWORK) ||
           pod_option_given(request, POD_OPT_DCN_NETWORK);
}

/* Rewrites `compare` as the sweep that it stands for. */
static pod_status make_comparison(pod_arena *arena, pod_request *request, pod_error *err)
{
    pod_collective_kind kind;
    POD_TRY(pod_expect_operands(request, 1, 1, "all-reduce --pod v5p-128", err));
    POD_TRY(pod_collective_parse(arena, request->operands.items[0], &kind, err));
    request->command = POD_COLLECTIVE;
    if (!pod_option_given(request, POD_OPT_BYTES))
        POD_PUSH(arena, &request->values[POD_OPT_BYTES], DEFAULT_SIZES);
    if (pod_option_given(request, POD_OPT_ALGORITHM))
        return POD_OK;
    bool has_faults =
        pod_option_given(request, POD_OPT_FAIL) || pod_option_given(request, POD_OPT_SLOW);
    pod_strings names = pod_algorithms_for(arena, kind);
    for (int i = 0; i < names.count; i++) {
        const pod_algorithm *algorithm;
        POD_TRY(pod_algorithm_find(arena, names.items[i], &algorithm, err));
        if (algorithm->is_synthesized ? has_faults || has_graph(arena, request)
                                      : has_faults || !algorithm->is_for_faults)
            POD_PUSH(arena, &request->values[POD_OPT_ALGORITHM], algorithm->name);
    }
    return POD_OK;
}

static pod_status prepare(pod_arena *arena, pod_request *request, pod_error *err)
{
    if (request->command == POD_COMPARE)
        POD_TRY(make_comparison(arena, request, err));
    if (pod_option_given(request, POD_OPT_OUT) || pod_option_given(request, POD_OPT_DUMP))
        return pod_fail(err, POD_EINVAL, "--out and --dump are for a single run, not a sweep");

    bool wants_values =
        pod_option_given(request, POD_OPT_VALUES) || pod_option_given(request, POD_OPT_VERIFY);
    if (!wants_values && !pod_option_given(request, POD_OPT_TIME_ONLY))
        POD_PUSH(arena, &request->values[POD_OPT_TIME_ONLY], "");
    return POD_OK;
}

static bool sets_no_size(const pod_sweep_variable *variable)
{
    pod_option option = variable->option;
    return option != POD_OPT_POD && option != POD_OPT_SHAPE && option != POD_OPT_SLICES;
}

static bool sets_the_task(const pod_sweep_variable *variable)
{
    pod_option option = variable->option;
    return option == POD_OPT_MODEL || option == POD_OPT_SEQ || option == POD_OPT_CONTEXT;
}

static pod_point_record record_of(pod_arena *arena, const pod_sweep_grid *grid,
                                  const point_commands *commands, int index)
{
    json_object *report = commands->reports[index];
    pod_point_record record = {.args = pod_request_words(arena, &commands->requests[index]),
                               .report = pod_json_at(report, "schema") ? report : NULL};
    for (int i = 0; i < grid->variables.count; i++) {
        const pod_sweep_variable *variable = &grid->variables.items[i];
        if (variable->values.count > 1)
            POD_PUSH(arena, &record.settings,
                     (pod_point_setting){variable->name, pod_sweep_value(grid, index, i),
                                         !sets_no_size(variable)});
    }
    return record;
}

/* Gives a record of each point. */
static pod_point_record *run_points(pod_arena *arena, const pod_sweep_grid *grid,
                                    bool computes_values, int threads, pod_sweep *out)
{
    /* Each run checks the host's memory for itself, so runs with values go one at a time. So do
     * searches, each of which can use every thread. */
    bool is_search = grid->fixed.is_search;
    int count = grid->point_count;
    point_commands commands = {POD_NEW(arena, pod_request, count),
                               POD_NEW(arena, json_object *, count), is_search ? threads : 1,
                               computes_values ? NULL : pod_sweep_sharing_create(arena, grid)};
    *out = (pod_sweep){POD_NEW(arena, pod_sweep_point, count), count};
    for (int i = 0; i < count; i++) {
        commands.requests[i] = pod_sweep_request(arena, grid, i);
        commands.requests[i].is_trial = true;
        commands.reports[i] = pod_json_new_object(arena);
        out->points[i] = (pod_sweep_point){.series = pod_sweep_group(grid, i, sets_no_size),
                                           .task = pod_sweep_group(grid, i, sets_the_task)};
    }
    pod_run_sweep(arena, out, pod_order_by_pod(arena, grid),
                  is_search || computes_values ? 1 : threads, run_point, &commands);
    pod_point_record *records = POD_NEW(arena, pod_point_record, count);
    for (int i = 0; i < count; i++)
        records[i] = record_of(arena, grid, &commands, i);
    return records;
}

/* A sweep has the status of the first run to fail. If all did, its report is not worth showing. */
static pod_status status_of(const pod_sweep *sweep, json_object *report, pod_error *err)
{
    const pod_sweep_point *first_failed = NULL;
    int failures = 0;
    for (int i = 0; i < sweep->count; i++)
        if (sweep->points[i].status != POD_OK && failures++ == 0)
            first_failed = &sweep->points[i];
    if (!first_failed)
        return POD_OK;
    pod_error_set(err, "%s", first_failed->error);
    if (failures < sweep->count)
        pod_error_locate(err, "%d of %d runs failed; the first", failures, sweep->count);
    else
        json_object_object_del(report, "schema");
    return first_failed->status;
}

pod_status pod_sweep_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                             json_object *report, pod_error *err)
{
    pod_request lists = *request;
    pod_sweep_grid grid;
    pod_sweep sweep;
    POD_TRY(prepare(arena, &lists, err));
    POD_TRY(pod_sweep_grid_make(arena, &lists, &grid, err));
    const pod_point_record *records = run_points(
        arena, &grid, !pod_option_given(&lists, POD_OPT_TIME_ONLY), host->threads, &sweep);
    POD_TRY(pod_guard_verdict(arena, err));

    pod_scaling scaling = pod_analyse_scaling(arena, &sweep);
    bool is_serving = lists.command == POD_PREFILL || lists.command == POD_DECODE;
    pod_json_put_integer(report, "schema", POD_REPORT_SCHEMA);
    pod_json_put_text(report, "command",
                      pod_command_names[request->is_sweep ? POD_SWEEP : POD_COMPARE]);
    pod_describe_sweep(arena, &sweep, records, &scaling,
                       is_serving ? pod_find_frontier(arena, &sweep) : NULL, report);
    return status_of(&sweep, report, err);
}
