#include "studies/study.h"

#include "ici/faults.h"
#include "sharding/mesh.h"
#include "sharding/placement.h"
#include "studies/accuracy.h"
#include "studies/calibration/calibrate.h"
#include "studies/describe.h"
#include "studies/machines.h"
#include "studies/study.h"
#include "studies/views/views.h"
#include "topologies/load.h"

#include <limits.h>
#include <strings.h>

#define DEFAULT_POD "v5e-16"
#define DEFAULT_POD_OF_CUBES "v4-2048"

pod_status pod_from_root(const pod_study *study, pod_status status, void *data, size_t bytes,
                         pod_error *err)
{
    POD_TRY(pod_ranks_agree(&study->host->ranks, status, err));
    if (bytes > 0)
        pod_ranks_share(&study->host->ranks, data, bytes);
    return POD_OK;
}

const char *pod_text_from_root(const pod_study *study, const char *text)
{
    if (study->host->ranks.count == 1)
        return text;
    size_t bytes = pod_is_root(study) ? strlen(text) + 1 : 0;
    pod_ranks_share(&study->host->ranks, &bytes, sizeof bytes);
    char *copy = pod_is_root(study) ? pod_arena_copy(study->arena, text, bytes, 1)
                                    : POD_NEW(study->arena, char, bytes);
    pod_ranks_share(&study->host->ranks, copy, bytes);
    return copy;
}

static pod_status load_pod(pod_study *study, pod_error *err)
{
    const pod_request *request = study->request;
    pod_choice choice = {.pod = pod_option_value(request, POD_OPT_POD),
                         .shape = pod_option_value(request, POD_OPT_SHAPE),
                         .wrap = pod_option_value(request, POD_OPT_WRAP),
                         .twist = pod_option_value(request, POD_OPT_TWIST),
                         .ideal = pod_option_value(request, POD_OPT_IDEAL),
                         .settings = request->values[POD_OPT_SET]};
    if (!choice.pod) {
        choice.pod = request->command == POD_OCS ? DEFAULT_POD_OF_CUBES : DEFAULT_POD;
        pod_note(study, "assumed --pod %s", choice.pod);
    }
    POD_TRY(pod_option_integer(request, POD_OPT_SLICES, 1, POD_MAX_CHIPS, &choice.slices, err));
    pod_hardware *hardware = &study->hardware;
    pod_status status = pod_is_root(study)
                            ? pod_hardware_load(study->arena, &choice, hardware, &study->notes, err)
                            : POD_OK;
    POD_TRY(pod_from_root(study, status, hardware, sizeof *hardware, err));
    hardware->name = pod_text_from_root(study, hardware->name);
    hardware->generation = pod_text_from_root(study, hardware->generation);

    study->network = pod_network_build(study->arena, hardware);
    int ranks = study->host->ranks.count, chips = study->network->chip_count;
    if (ranks > chips)
        return pod_fail(err, POD_EINVAL,
                        "mpirun started %d ranks, but %s has %d chip%s and a rank needs at least "
                        "one; use -n %d%s",
                        ranks, hardware->name, chips, chips == 1 ? "" : "s", chips,
                        chips == 1 ? "" : " or fewer");
    return pod_faults_apply(study->arena, study->network, &request->values[POD_OPT_FAIL],
                            &request->values[POD_OPT_SLOW], &study->notes, err);
}

static pod_status choose_arithmetic(pod_study *study, pod_error *err)
{
    static const pod_option need_values[] = {POD_OPT_VALUES, POD_OPT_VERIFY};
    const pod_request *request = study->request;
    bool is_wanted =
        !(pod_is_model_command(request->command) || request->is_search) ||
        pod_option_value(request, POD_OPT_VALUES) || pod_option_value(request, POD_OPT_VERIFY) ||
        pod_option_value(request, POD_OPT_OUT) || pod_option_value(request, POD_OPT_IN) ||
        pod_option_value(request, POD_OPT_STEPS);
    study->computes_values = is_wanted && !pod_option_value(request, POD_OPT_TIME_ONLY);
    for (int i = 0; i < POD_COUNT(need_values); i++)
        if (!study->computes_values && pod_option_value(request, need_values[i]))
            return pod_fail(err, POD_EINVAL,
                            "--time-only computes no values, so it cannot go with %s",
                            pod_options[need_values[i]].name);
    if (!study->computes_values && pod_option_value(request, POD_OPT_OUT))
        pod_warn(study, "--time-only computes no values, so nothing is written to --out");
    if (pod_option_value(request, POD_OPT_TOLERANCE) && !pod_option_value(request, POD_OPT_VERIFY))
        return pod_fail(err, POD_EINVAL, "--tolerance is for --verify; add that");
    int numerics = POD_NUMERICS_TPU;
    POD_TRY(pod_option_choice(study->arena, request, POD_OPT_NUMERICS, "tpu,ieee", &numerics, err));
    POD_TRY(pod_option_integer(request, POD_OPT_SEED, 0, INT_MAX, &study->seed, err));
    study->mxu = (pod_mxu){.threads = study->host->threads, .numerics = (pod_numerics)numerics};
    /* Ranks on different machines may not all have the kernel. */
    pod_status status = pod_kernel_find(study->arena, pod_option_value(request, POD_OPT_KERNEL),
                                        &study->mxu.kernel, err);
    return pod_ranks_agree(&study->host->ranks, status, err);
}

pod_status pod_study_mesh(pod_study *study, pod_mesh **out, pod_error *err)
{
    const char *text = pod_option_value(study->request, POD_OPT_MESH);
    if (text)
        return pod_blame_option(
            POD_OPT_MESH,
            pod_mesh_parse(study->arena, text, study->network->device_count, out, err), err);
    if (pod_option_value(study->request, POD_OPT_PLACEMENT))
        return pod_fail(
            err, POD_EINVAL,
            "--placement places a logical mesh; name one, as in --mesh data=4,model=-1");
    *out = pod_mesh_physical(study->arena, &study->hardware);
    return POD_OK;
}

bool pod_wants_best_placement(const pod_study *study)
{
    const char *method = pod_option_value(study->request, POD_OPT_PLACEMENT);
    return method && strcasecmp(method, "best") == 0;
}

pod_status pod_study_place(pod_study *study, pod_mesh *mesh, pod_error *err)
{
    study->mesh = mesh;
    if (mesh->device_at)
        return POD_OK;
    pod_status status = POD_OK;
    bool is_best = pod_wants_best_placement(study);
    const char *method = is_best ? NULL : pod_option_value(study->request, POD_OPT_PLACEMENT);
    if (pod_is_root(study))
        status = pod_mesh_place(study->arena, &study->hardware, method, mesh,
                                is_best ? &(pod_strings){0} : &study->notes, err);
    else
        mesh->device_at = POD_NEW(study->arena, int, mesh->device_count);
    return pod_from_root(study, status, mesh->device_at, mesh->device_count * sizeof(int), err);
}

pod_status pod_study_dtype(const pod_study *study, pod_option option, pod_dtype *out,
                           pod_error *err)
{
    const char *name = pod_option_value(study->request, option);
    return name ? pod_blame_option(option, pod_dtype_parse(study->arena, name, out, err), err)
                : POD_OK;
}

pod_status pod_expect_operands(const pod_request *request, int least, int most, const char *example,
                               pod_error *err)
{
    const char *command = pod_command_names[request->command];
    if (request->operands.count < least)
        return pod_fail(err, POD_EINVAL, "%s needs something to run, as in: podsim %s %s", command,
                        command, example);
    if (request->operands.count > most)
        return pod_fail(err, POD_EINVAL, "unexpected argument '%.200s'; write it as: podsim %s %s",
                        request->operands.items[most], command, example);
    return POD_OK;
}

typedef pod_status root_command(pod_arena *arena, const pod_request *request, const pod_host *host,
                                json_object *report, pod_error *err);

/* The commands that have no one pod, and that the root rank runs by itself. */
static root_command *root_command_of(const pod_request *request)
{
    static root_command *const commands[POD_COMMAND_COUNT] = {[POD_COMPARE] = pod_study_sweep,
                                                              [POD_CALIBRATE] = pod_study_calibrate,
                                                              [POD_MODELS] = pod_study_models};
    return request->is_sweep ? pod_study_sweep : commands[request->command];
}

pod_status pod_study_run(pod_arena *arena, const pod_request *request, const pod_host *host,
                         json_object *report, pod_error *err)
{
    static pod_status (*const commands[POD_COMMAND_COUNT])(pod_study *, pod_error *) = {
        [POD_TOPO] = pod_study_topo,     [POD_OCS] = pod_study_ocs,
        [POD_MATMUL] = pod_study_matmul, [POD_COLLECTIVE] = pod_study_collective,
        [POD_RUN] = pod_study_program,   [POD_TRAIN] = pod_study_model,
        [POD_PREFILL] = pod_study_model, [POD_DECODE] = pod_study_model};
    pod_study study = {.arena = arena, .request = request, .host = host, .report = report};
    POD_TRY(pod_views_check(&study, err));
    root_command *alone = root_command_of(request);
    if (alone) {
        pod_request runs = pod_without_views(request);
        pod_status status = pod_is_root(&study) ? alone(arena, &runs, host, report, err) : POD_OK;
        return pod_views_write(&study, pod_ranks_agree(&host->ranks, status, err), err);
    }
    for (int i = 0; i < host->notes.count; i++)
        POD_PUSH(arena, &study.notes, host->notes.items[i]);
    POD_TRY(pod_maxtext_read(&study, err));
    POD_TRY(load_pod(&study, err));
    POD_TRY(choose_arithmetic(&study, err));
    POD_TRY(pod_study_list_inputs(&study, err));
    pod_json_put_integer(report, "schema", POD_REPORT_SCHEMA);
    pod_json_put_text(report, "command", pod_command_names[request->command]);
    if (pod_is_root(&study))
        pod_describe_pod(&study);
    if (study.computes_values)
        pod_study_seat_ranks(&study);

    pod_status status =
        (request->is_search ? pod_study_search : commands[request->command])(&study, err);
    pod_describe_accuracy(&study);
    pod_json_put_texts(report, "notes", &study.notes);
    pod_json_put_texts(report, "warnings", &study.warnings);
    if (status != POD_OK && status != POD_ECHECK)
        json_object_object_del(report, "schema");
    return pod_views_write(&study, status, err);
}
