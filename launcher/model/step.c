/* podsim train, prefill and decode. */
#include "launcher/model/step.h"

#include "frontends/model/expert_load.h"
#include "launcher/compile.h"
#include "launcher/model/values.h"
#include "report/json/model.h"

void pod_add_model_figures(const pod_model_job *job, const pod_model_metrics *metrics,
                           pod_figures *figures)
{
    figures->tokens_per_s_per_chip = metrics->tokens_per_s_per_chip;
    figures->usd_per_million_tokens = metrics->cost.usd_per_million_tokens;
    figures->days = metrics->cost.budget_days;
    if (job->run.phase == POD_DECODING)
        figures->latency_s = metrics->period_s;
}

static void report_step(pod_invocation *inv, const pod_model_job *job, const pod_model_step *step,
                        const pod_profile *profile)
{
    pod_model_metrics metrics = pod_measure_model(inv->arena, job, step, profile);
    pod_add_model_figures(job, &metrics, &inv->figures);
    pod_describe_model_step(inv->arena, job, &metrics, &profile->summary, inv->report);
    if (inv->request->is_trial || inv->computes_values)
        return;
    pod_memory_advice advice = pod_advise_on_memory(inv->arena, job, profile);
    pod_describe_memory_advice(inv->arena, job, &advice, profile->summary.fits, inv->report);
}

/* Times both ways to the experts on the placed mesh, and keeps the faster in the job. */
static pod_status choose_dispatch(pod_invocation *inv, const pod_mesh *mesh, pod_model_job *job,
                                  pod_error *err)
{
    inv->groundwork.compiled = NULL; /* which may have taken the other way */
    pod_invocation quiet = *inv;     /* The run itself makes the same remarks. */
    quiet.notes = quiet.warnings = (pod_strings){0};
    pod_experiment setup;
    POD_TRY(pod_read_experiment_options(&quiet, &setup, err));
    setup.tries_placements = false;
    setup.compile.devices = mesh->device_at;
    setup.compile.device_count = mesh->device_count;
    pod_move_to_whole_pod(inv, &setup);
    pod_arena *scratch = pod_arena_child(inv->arena);
    pod_model_step step = {0};
    pod_profile *profile;
    pod_status status =
        pod_model_job_simulate(scratch, job, &setup, &step, &profile, &(pod_strings){0}, err);
    pod_arena_destroy(scratch);
    job->run.dispatch = step.dispatch;
    return status;
}

static pod_status read_step(pod_invocation *inv, pod_model_job *out_job, pod_model_step *out_step,
                            const pod_program **out_program, pod_error *err)
{
    POD_TRY(pod_read_model_job(inv, out_job, err));
    pod_mesh *mesh = pod_mesh_copy(inv->arena, out_job->mesh);
    POD_TRY(pod_place_as_asked(inv, mesh, err));
    if (pod_has_dispatch_to_choose(&out_job->model, &out_job->run))
        POD_TRY(choose_dispatch(inv, mesh, out_job, err));
    return pod_model_job_build(inv->arena, out_job, mesh, out_step, out_program, err);
}

pod_status pod_read_model_program(pod_invocation *inv, const pod_program **out, pod_error *err)
{
    return read_step(inv, POD_NEW(inv->arena, pod_model_job, 1), &(pod_model_step){0}, out, err);
}

pod_status pod_model_command(pod_invocation *inv, pod_error *err)
{
    pod_model_job job;
    pod_model_step step;
    const pod_program *program;
    pod_profile *profile;
    POD_TRY(read_step(inv, &job, &step, &program, err));
    POD_TRY(pod_compile_and_simulate(inv, program, &profile, err));
    if (!profile)
        return POD_OK;
    if (pod_is_root(inv))
        report_step(inv, &job, &step, profile);
    return inv->computes_values ? pod_compute_model_values(inv, &job, &step, profile, err) : POD_OK;
}
