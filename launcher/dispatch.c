/* From a request to its command: loads the pod, settles what is to be computed, and finishes the
 * report. */
#include "launcher/invocation.h"

#include "base/file_guard.h"
#include "ici/topology.h"
#include "launcher/accuracy.h"
#include "launcher/compile.h"
#include "launcher/pod_files.h"
#include "launcher/remarks.h"
#include "launcher/request/flag_advice.h"
#include "launcher/values/machines.h"
#include "launcher/views.h"
#include "report/json/describe.h"
#include "topologies/wiring/wiring.h"

#include <limits.h>

#define DEFAULT_POD_OF_CUBES "v4-2048"

/* The other ranks wire the pod again, from the root's text. */
static pod_status share_networks(pod_invocation *inv, pod_hardware *hardware, pod_error *err)
{
    pod_network_spec *networks[] = {&hardware->ici.network, &hardware->dcn.network};
    for (int i = 0; i < POD_COUNT(networks); i++) {
        networks[i]->name = pod_text_from_root(inv, networks[i]->name);
        if (networks[i]->file_text)
            networks[i]->file_text = pod_text_from_root(inv, networks[i]->file_text);
    }
    return pod_is_root(inv) ? POD_OK : pod_hardware_wire(inv->arena, hardware, &inv->notes, err);
}

static pod_status load_pod(pod_invocation *inv, pod_error *err)
{
    const pod_request *request = inv->request;
    pod_choice choice = {.pod = pod_option_value(request, POD_OPT_POD),
                         .shape = pod_option_value(request, POD_OPT_SHAPE),
                         .wrap = pod_option_value(request, POD_OPT_WRAP),
                         .software = pod_option_value(request, POD_OPT_SOFTWARE),
                         .network = pod_option_value(request, POD_OPT_NETWORK),
                         .dcn_network = pod_option_value(request, POD_OPT_DCN_NETWORK),
                         .routing = pod_option_value(request, POD_OPT_ROUTING),
                         .twist = pod_option_given(request, POD_OPT_TWIST),
                         .ideal = pod_option_given(request, POD_OPT_IDEAL),
                         .is_for_programs =
                             request->command == POD_RUN || pod_is_model_command(request->command),
                         .settings = request->values[POD_OPT_SET]};
    if (!choice.pod) {
        choice.pod = request->command == POD_OCS ? DEFAULT_POD_OF_CUBES : POD_DEFAULT_POD;
        pod_note(inv, "assumed --pod %s", choice.pod);
    }
    POD_TRY(pod_option_integer(request, POD_OPT_SLICES, 1, POD_MAX_CHIPS, &choice.slices, err));
    pod_hardware *hardware = POD_NEW(inv->arena, pod_hardware, 1);
    pod_status status = pod_is_root(inv)
                            ? pod_load_pod_or_file(inv->arena, &choice, hardware, &inv->notes, err)
                            : POD_OK;
    POD_TRY(pod_from_root(inv, status, hardware, sizeof *hardware, err));
    hardware->name = pod_text_from_root(inv, hardware->name);
    hardware->generation = pod_text_from_root(inv, hardware->generation);
    hardware->assumed = pod_text_from_root(inv, hardware->assumed);
    hardware->software.name = pod_text_from_root(inv, hardware->software.name);
    POD_TRY(share_networks(inv, hardware, err));
    if (!pod_is_root(inv)) { /* only the root says how accurate a time is */
        hardware->file_text = hardware->timed_collectives = hardware->calibrated_checksum = NULL;
        for (pod_timing_kind kind = 0; kind < POD_TIMING_KINDS; kind++)
            hardware->accuracy[kind].traits = NULL;
    }

    pod_topology *topology;
    POD_TRY(pod_topology_of(hardware, &request->values[POD_OPT_FAIL],
                            &request->values[POD_OPT_SLOW], pod_arena_monitor(inv->arena),
                            &topology, err));
    pod_arena_adopt(inv->arena, topology->arena);
    inv->topology = topology;
    for (int i = 0; i < topology->notes.count; i++)
        POD_PUSH(inv->arena, &inv->notes, topology->notes.items[i]);
    int ranks = inv->host->ranks.count, chips = inv->topology->network->chip_count;
    if (ranks > chips)
        return pod_fail(err, POD_EINVAL,
                        "mpirun started %d ranks, but %s has %d chip%s and a rank needs at least "
                        "one; use -n %d%s",
                        ranks, hardware->name, chips, chips == 1 ? "" : "s", chips,
                        chips == 1 ? "" : " or fewer");
    return POD_OK;
}

static pod_status borrow_or_load_pod(pod_invocation *inv, pod_error *err)
{
    pod_groundwork *work = &inv->groundwork;
    if (work->topology) {
        inv->topology = work->topology;
        for (int i = 0; i < work->pod_notes.count; i++)
            POD_PUSH(inv->arena, &inv->notes, work->pod_notes.items[i]);
        return POD_OK;
    }
    int first_note = inv->notes.count;
    POD_TRY(load_pod(inv, err));
    work->topology = inv->topology;
    for (int i = first_note; i < inv->notes.count; i++)
        POD_PUSH(inv->arena, &work->pod_notes, inv->notes.items[i]);
    return POD_OK;
}

static bool wants_values(const pod_request *request)
{
    static const pod_option imply_values[] = {POD_OPT_VALUES, POD_OPT_VERIFY, POD_OPT_IN,
                                              POD_OPT_OUT, POD_OPT_STEPS};
    if (request->is_search || request->command == POD_JOBS ||
        pod_option_given(request, POD_OPT_TIME_ONLY) ||
        (pod_option_given(request, POD_OPT_DUMP) && !request->is_script))
        return false;
    for (int i = 0; i < POD_COUNT(imply_values); i++)
        if (pod_option_given(request, imply_values[i]))
            return true;
    return !pod_is_model_command(request->command);
}

static pod_status choose_compute(pod_invocation *inv, pod_error *err)
{
    const pod_request *request = inv->request;
    int numerics = POD_NUMERICS_TPU, sums = POD_SUMS_EXACT;
    POD_TRY(pod_option_choice(inv->arena, request, POD_OPT_NUMERICS, "tpu,ieee", &numerics, err));
    POD_TRY(pod_option_choice(inv->arena, request, POD_OPT_SUMS, "exact,fast", &sums, err));
    inv->compute = (pod_compute){.threads = inv->host->threads, .numerics = (pod_numerics)numerics};
    pod_compute_choice choice = {.backend = pod_option_value(request, POD_OPT_BACKEND),
                                 .kernel = pod_option_value(request, POD_OPT_KERNEL),
                                 .sums = (pod_sums)sums};
    /* Ranks on different machines may not all have the kernel. */
    pod_status status = pod_compute_choose(inv->arena, &choice, &inv->compute, err);
    if (status == POD_OK && inv->computes_values)
        status = pod_compute_start(&inv->compute, inv->host->ranks.host_rank,
                                   inv->host->ranks.host_count, err);
    return pod_ranks_agree(&inv->host->ranks, status, err);
}

static pod_status read_value_options(pod_invocation *inv, pod_error *err)
{
    static const pod_option demand_values[] = {POD_OPT_VALUES, POD_OPT_VERIFY};
    const pod_request *request = inv->request;
    for (int i = 0; i < POD_COUNT(demand_values); i++)
        if (pod_option_given(request, POD_OPT_TIME_ONLY) &&
            pod_option_given(request, demand_values[i]))
            return pod_fail(err, POD_EINVAL,
                            "--time-only computes no values, so it cannot go with %s",
                            pod_options[demand_values[i]].name);
    if (pod_option_given(request, POD_OPT_TOLERANCE) && !pod_option_given(request, POD_OPT_VERIFY))
        return pod_fail(err, POD_EINVAL, "--tolerance is for --verify; add that");
    inv->computes_values = wants_values(request);
    pod_warn_of_idle_value_options(inv);

    POD_TRY(pod_option_integer(request, POD_OPT_SEED, 0, INT_MAX, &inv->seed, err));
    return choose_compute(inv, err);
}

static pod_status run_command(pod_invocation *inv, pod_error *err)
{
    static pod_status (*const commands[POD_COMMAND_COUNT])(pod_invocation *, pod_error *) = {
        [POD_TOPO] = pod_topo_command,     [POD_OCS] = pod_ocs_command,
        [POD_MATMUL] = pod_matmul_command, [POD_COLLECTIVE] = pod_collective_command,
        [POD_RUN] = pod_stablehlo_command, [POD_TRAIN] = pod_model_command,
        [POD_PREFILL] = pod_model_command, [POD_DECODE] = pod_model_command,
        [POD_JOBS] = pod_jobs_command};
    const pod_request *request = inv->request;
    pod_status status =
        request->is_search ? pod_search_command(inv, err) : commands[request->command](inv, err);
    if (status == POD_OK && inv->compute_values && !inv->handover)
        status = inv->compute_values(inv, err);
    pod_json_put_texts(inv->report, "notes", &inv->notes);
    pod_json_put_texts(inv->report, "warnings", &inv->warnings);
    return status;
}

pod_status pod_set_up_invocation(pod_invocation *inv, pod_error *err)
{
    for (int i = 0; i < inv->host->notes.count; i++)
        POD_PUSH(inv->arena, &inv->notes, inv->host->notes.items[i]);
    POD_TRY(pod_maxtext_read(inv, err));
    if (!inv->tenancy)
        POD_TRY(borrow_or_load_pod(inv, err));
    else if (pod_option_given(inv->request, POD_OPT_POD) ||
             pod_option_given(inv->request, POD_OPT_SLICES))
        return pod_fail(err, POD_EINVAL, "the settings name a pod, but a job runs on its --chips");
    pod_warn_of_overridden_settings(inv);
    POD_TRY(read_value_options(inv, err));
    return pod_list_inputs(inv, err);
}

static pod_status run_on_pod(pod_invocation *inv, pod_error *err)
{
    POD_TRY(pod_set_up_invocation(inv, err));
    pod_json_put_integer(inv->report, "schema", POD_REPORT_SCHEMA);
    pod_json_put_text(inv->report, "command", pod_command_names[inv->request->command]);
    if (pod_is_root(inv))
        pod_describe_pod(inv->arena, inv->topology, pod_option_given(inv->request, POD_OPT_IDEAL),
                         &inv->notes, inv->report);
    if (inv->computes_values)
        pod_assign_ranks(inv);

    pod_status status = run_command(inv, err);
    pod_report_accuracy(inv);
    if (status != POD_OK && status != POD_ECHECK)
        json_object_object_del(inv->report, "schema");
    return status;
}

typedef pod_status root_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                                json_object *report, pod_error *err);

/* The commands that have no one pod. NULL for the others. */
static root_command *root_command_of(const pod_request *request)
{
    static root_command *const commands[POD_COMMAND_COUNT] = {[POD_COMPARE] = pod_sweep_command,
                                                              [POD_CALIBRATE] =
                                                                  pod_calibrate_command,
                                                              [POD_MODELS] = pod_models_command};
    return request->is_sweep ? pod_sweep_command : commands[request->command];
}

static pod_status run_on_root(const pod_invocation *inv, root_command *command, pod_error *err)
{
    pod_request request = pod_without_views(inv->request);
    pod_status status =
        pod_is_root(inv) ? command(inv->arena, &request, inv->host, inv->report, err) : POD_OK;
    return pod_ranks_agree(&inv->host->ranks, status, err);
}

pod_status pod_begin_invocation(pod_invocation *inv, pod_error *err)
{
    pod_guard_files(inv->arena);
    POD_TRY(pod_views_check(inv, err));
    root_command *command = root_command_of(inv->request);
    pod_status status = command ? run_on_root(inv, command, err) : run_on_pod(inv, err);
    if (status == POD_EINVAL && !command && !inv->request->is_trial)
        pod_advise_on_lists(inv->arena, inv->request, err);
    return status;
}

pod_status pod_invoke(pod_arena *arena, const pod_request *request, const pod_host *host,
                      json_object *report, pod_error *err)
{
    pod_invocation inv = {.arena = arena, .request = request, .host = host, .report = report};
    return pod_views_write(&inv, pod_begin_invocation(&inv, err), err);
}

pod_status pod_request_experiment(pod_arena *arena, const pod_request *request, pod_experiment *out,
                                  pod_error *err)
{
    return pod_request_experiment_on(arena, request, NULL, out, &(pod_strings){0}, err);
}

pod_status pod_request_experiment_on(pod_arena *arena, const pod_request *request,
                                     const pod_tenancy *tenancy, pod_experiment *out,
                                     pod_strings *notes, pod_error *err)
{
    static pod_status (*const readers[POD_COMMAND_COUNT])(pod_invocation *, const pod_program **,
                                                          pod_error *) = {
        [POD_MATMUL] = pod_read_matmul_program, [POD_COLLECTIVE] = pod_read_collective_program,
        [POD_RUN] = pod_read_stablehlo_program, [POD_TRAIN] = pod_read_model_program,
        [POD_PREFILL] = pod_read_model_program, [POD_DECODE] = pod_read_model_program};
    if (!readers[request->command] || request->is_sweep || request->is_search)
        return pod_fail(err, POD_EINVAL, "this command does not time one program");
    pod_request timed = *request;
    timed.is_trial = true;
    pod_option_set(arena, &timed, POD_OPT_TIME_ONLY, "");
    pod_host alone = {.ranks = pod_ranks_alone(), .threads = 1};
    pod_invocation inv = {.arena = arena,
                          .request = &timed,
                          .host = &alone,
                          .topology = tenancy ? tenancy->part : NULL,
                          .tenancy = tenancy};
    const pod_program *program;
    POD_TRY(pod_set_up_invocation(&inv, err));
    POD_TRY(readers[request->command](&inv, &program, err));
    POD_TRY(pod_read_experiment(&inv, program, out, err));
    pod_move_to_whole_pod(&inv, out);
    *notes = inv.notes;
    return POD_OK;
}
