#include "report/json/model.h"

#include "frontends/model/expert_load.h"
#include "frontends/model/fields.h"
#include "frontends/model/weights.h"

#include <math.h>

#define MFU_DEFINITION                                                                             \
    "useful matmul FLOPs over the pod's bf16 peak; recomputation, bubbles and padding do not "     \
    "count, and attention counts as far as its causal mask leaves it"

static const char *name_in(pod_arena *arena, const char *names, int index)
{
    return pod_split(arena, names, ',').items[index];
}

static void put_params(pod_arena *arena, json_object *parent, const pod_model *model)
{
    pod_json_put_integer(parent, "params", pod_count_params(arena, model));
    pod_json_put_integer(parent, "active_params", pod_count_active_params(arena, model));
}

static void put_cache_size(json_object *parent, const pod_model *model, pod_dtype dtype)
{
    pod_json_put_integer(
        parent, "kv_bytes_per_token",
        pod_saturating_times(pod_dtypes[dtype].bytes, pod_all_cached_elements(model)));
}

void pod_describe_model(const pod_model *model, json_object *report)
{
    json_object *entry = pod_json_put_object(report, "model");
    pod_json_put_text(entry, "name", model->name);
    pod_json_put_text(entry, "family", model->family);
    pod_json_put_integer(entry, "layers", model->layers);
    pod_json_put_integer(entry, "d_model", model->d_model);
    pod_json_put_integer(entry, "d_ff", model->d_ff);
    pod_json_put_integer(entry, "heads", model->heads);
    pod_json_put_integer(entry, "kv_heads", model->kv_heads);
    pod_json_put_integer(entry, "head_dim", model->head_dim);
    pod_json_put_integer(entry, "vocab", model->vocab);
    pod_json_put_integer(entry, "experts", model->experts.count);
    pod_json_put_integer(entry, "top_k", model->experts.top_k);
    pod_json_put_integer(entry, "window", model->window);
}

void pod_describe_listed_model(pod_arena *arena, const pod_model *model, json_object *list)
{
    json_object *entry = pod_json_put_object(list, NULL);
    pod_json_put_text(entry, "name", model->name);
    pod_json_put_text(entry, "family", model->family);
    put_params(arena, entry, model);
    pod_json_put_integer(entry, "layers", model->layers);
    pod_json_put_integer(entry, "d_model", model->d_model);
    pod_json_put_integer(entry, "heads", model->heads);
    pod_json_put_integer(entry, "kv_heads", model->kv_heads);
    pod_json_put_integer(entry, "experts", model->experts.count);
    put_cache_size(entry, model, POD_BF16);
    pod_json_put_text(entry, "fields", pod_model_format(arena, model));
}

static void put_dropless(pod_arena *arena, json_object *entry, const pod_run_config *run)
{
    pod_dispatch way = pod_gathers_tokens(run) ? POD_GATHER_DISPATCH : POD_ALL_TO_ALL_DISPATCH;
    if (pod_expert_devices(run) > 1)
        pod_json_put_text(entry, "expert_dispatch", name_in(arena, POD_DISPATCH_NAMES, way));
    pod_json_put_real(entry, "expert_skew", run->expert_skew);
    pod_json_put_bool(entry, "tp_as_ep", run->uses_tp_as_ep);
}

static void put_run_config(pod_arena *arena, json_object *parent, const pod_model_job *job)
{
    const pod_run_config *run = &job->run;
    json_object *entry = pod_json_put_object(parent, "recipe");
    pod_json_put_text(entry, "mesh", pod_mesh_format(arena, job->mesh));
    pod_json_put_integer(entry, "batch", run->batch);
    pod_json_put_integer(entry, "seq", run->seq);
    pod_json_put_text(entry, "dtype", pod_dtypes[run->dtype].name);
    pod_json_put_text(entry, "param_dtype", pod_dtypes[run->param_dtype].name);
    pod_json_put_text(entry, "attention", run->has_dense_attention ? "dense" : "flash");
    pod_json_put_text(entry, "kernels", pod_kernel_config_format(arena, &run->kernels));
    pod_json_put_text(entry, "context_parallel",
                      name_in(arena, POD_CONTEXT_PARALLEL_NAMES, run->context_parallel));
    if (job->model.experts.count && run->capacity_factor <= 0)
        put_dropless(arena, entry, run);
    if (run->phase != POD_TRAINING) {
        pod_json_put_text(entry, "kv_dtype", pod_dtypes[run->kv_dtype].name);
        return;
    }
    pod_strings saved = pod_checkpoint_names(arena, run->saved & ~run->offloaded);
    pod_strings offloaded = pod_checkpoint_names(arena, run->offloaded);
    pod_json_put_text(entry, "remat", name_in(arena, POD_REMAT_NAMES, run->remat));
    pod_json_put_texts(entry, "saved", &saved);
    pod_json_put_texts(entry, "offloaded", &offloaded);
    pod_json_put_text(entry, "optimizer", name_in(arena, POD_OPTIMIZER_NAMES, run->optimizer));
    pod_json_put_text(entry, "grad_dtype", pod_dtypes[run->grad_dtype].name);
    pod_json_put_text(entry, "mu_dtype", pod_dtypes[run->mu_dtype].name);
    pod_json_put_integer(entry, "mtp_layers", run->mtp_layers);
    pod_json_put_integer(entry, "vocab_tiles", run->vocab_tiles);
    pod_json_put_integer(entry, "accumulation_steps", run->accumulation_steps);
}

static void put_pipeline(json_object *parent, const pod_run_config *run,
                         const pod_model_metrics *metrics)
{
    json_object *entry = pod_json_put_object(parent, "pipeline");
    pod_json_put_integer(entry, "stages", run->degrees[POD_PP]);
    pod_json_put_integer(entry, "microbatches", run->microbatches);
    pod_json_put_integer(entry, "repeats", run->pipeline_repeats);
    pod_json_put_text(entry, "schedule", pod_schedule_name(run));
    pod_json_put_integer(entry, "layers", metrics->pipelined_layers);
    pod_json_put_real(entry, "bubble", metrics->bubble_share);
}

static void put_speed(json_object *parent, const pod_model_job *job,
                      const pod_model_metrics *metrics)
{
    pod_json_put_real(parent, "tokens", metrics->tokens);
    pod_json_put_real(parent, "tokens_per_s", metrics->tokens_per_s);
    pod_json_put_real(parent, "tokens_per_s_per_chip", metrics->tokens_per_s_per_chip);
    if (job->run.phase == POD_DECODING)
        pod_json_put_real(parent, "time_per_token_s", metrics->period_s);
    if (job->latency_limit_s > 0)
        pod_json_put_bool(parent, "meets_latency", metrics->meets_latency);
}

static void put_price(pod_arena *arena, json_object *parent, const pod_model_cost *cost)
{
    json_object *entry = pod_json_put_object(parent, "price");
    pod_json_put_real(entry, "usd_per_chip_hour", cost->usd_per_chip_hour);
    if (cost->price_year_month)
        pod_json_put_text(entry, "date",
                          pod_format(arena, "%d-%02d", cost->price_year_month / 100,
                                     cost->price_year_month % 100));
    if (isfinite(cost->usd_per_million_tokens))
        pod_json_put_real(parent, "usd_per_million_tokens", cost->usd_per_million_tokens);
}

static void put_goodput(json_object *budget, const pod_model_cost *cost)
{
    const pod_goodput *g = &cost->goodput;
    pod_json_put_real(budget, "goodput", g->work_s / g->wall_s);
    pod_json_put_real(budget, "job_mtbf_s", g->job_mtbf_s);
    json_object *checkpoint = pod_json_put_object(budget, "checkpoint");
    pod_json_put_real(checkpoint, "bytes", cost->checkpoint_bytes);
    pod_json_put_real(checkpoint, "save_s", g->save_s);
    pod_json_put_real(checkpoint, "restore_s", g->restore_s);
    pod_json_put_real(checkpoint, "interval_steps", g->interval_steps);
    pod_json_put_real(checkpoint, "interval_s", g->interval_s);
    if (isinf(g->wall_s))
        return;
    pod_json_put_real(budget, "failures", g->failures);
    json_object *losses = pod_json_put_object(budget, "badput");
    pod_json_put_real(losses, "checkpoints", g->checkpoints_s / g->wall_s);
    pod_json_put_real(losses, "restarts", g->restarts_s / g->wall_s);
    pod_json_put_real(losses, "lost_work", g->lost_s / g->wall_s);
}

static void put_budget(json_object *parent, const pod_model_job *job, const pod_model_cost *cost)
{
    json_object *entry = pod_json_put_object(parent, "budget");
    pod_json_put_real(entry, "tokens", job->token_budget);
    if (job->reliability.chip_mtbf_s > 0)
        put_goodput(entry, cost);
    if (isinf(cost->budget_days))
        return;
    pod_json_put_real(entry, "days", cost->budget_days);
    pod_json_put_real(entry, "chip_hours", cost->budget_chip_hours);
    if (cost->usd_per_chip_hour > 0)
        pod_json_put_real(entry, "usd", cost->budget_usd);
}

static void put_memory(pod_arena *arena, json_object *parent, const pod_model_memory *memory)
{
    json_object *entry = pod_json_put_object(parent, "memory");
    for (int k = 0; k < POD_MEMORY_KIND_COUNT; k++)
        pod_json_put_integer(entry, pod_format(arena, "%s_bytes", pod_memory_kinds[k]),
                             memory->bytes[k]);
    pod_json_put_integer(entry, "padding_bytes", memory->padding_bytes);
    pod_json_put_integer(entry, "slack_bytes", memory->slack_bytes);
}

static void put_traffic(json_object *list, const pod_axis_traffic *traffic)
{
    json_object *entry = pod_json_put_object(list, NULL);
    json_object *ops = pod_json_put_array(entry, "ops");
    for (int kind = 0; kind < POD_COLLECTIVE_KINDS; kind++)
        if (traffic->kinds >> kind & 1)
            pod_json_put_text(ops, NULL, pod_collective_names[kind]);
    pod_json_put_text(entry, "over", traffic->over);
    pod_json_put_text(entry, "network", traffic->crosses_slices ? "DCN" : "ICI");
    pod_json_put_real(entry, "bytes", traffic->bytes);
    pod_json_put_real(entry, "time_s", traffic->time_s);
    pod_json_put_real(entry, "exposed_s", traffic->exposed_s);
    pod_json_put_real(entry, "share_of_work", traffic->share_of_work);
    if (!isnan(traffic->critical_tokens))
        pod_json_put_real(entry, "critical_tokens", traffic->critical_tokens);
}

void pod_describe_model_plan(pod_arena *arena, const pod_model_job *job,
                             const pod_model_metrics *metrics, const pod_summary *summary,
                             json_object *entry)
{
    put_run_config(arena, entry, job);
    if (job->run.degrees[POD_PP] > 1)
        put_pipeline(entry, &job->run, metrics);
    put_speed(entry, job, metrics);
    if (metrics->cost.usd_per_chip_hour > 0)
        put_price(arena, entry, &metrics->cost);
    if (job->token_budget > 0)
        put_budget(entry, job, &metrics->cost);
    put_memory(arena, entry, &metrics->memory);
    pod_json_put_bool(entry, "fits_host", summary->fits_host);
    json_object *list = pod_json_put_array(entry, "communication");
    for (int i = 0; i < metrics->communication.count; i++)
        put_traffic(list, &metrics->communication.items[i]);
}

void pod_describe_model_step(pod_arena *arena, const pod_model_job *job,
                             const pod_model_metrics *metrics, const pod_summary *summary,
                             json_object *report)
{
    put_params(arena, report, &job->model);
    pod_describe_model(&job->model, report);
    pod_describe_model_plan(arena, job, metrics, summary, report);
    pod_json_put_real(report, "tflops_per_s_per_chip", metrics->tflops_per_s_per_chip);
    pod_json_put_text(report, "mfu_definition", MFU_DEFINITION);
    if (job->run.phase != POD_TRAINING)
        put_cache_size(report, &job->model, job->run.kv_dtype);
    if (job->run.phase == POD_PREFILLING)
        pod_json_put_real(report, "time_to_first_token_s", metrics->period_s);
}
