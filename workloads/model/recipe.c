#include "workloads/model/recipe.h"

#include "base/units.h"
#include "workloads/model/ways.h"

#include <inttypes.h>

/* So that no array's bytes overflow. */
#define MOST_ELEMENTS 0x1p56

static int64_t nearest_multiple(int64_t number, int64_t step)
{
    return pod_max((number + step / 2) / step, 1) * step;
}

static const char *explain_batch(pod_arena *arena, const pod_recipe *recipe)
{
    bool trains = recipe->phase == POD_TRAINING;
    const struct {
        const char *name;
        int count;
    } factors[] = {{"accumulation", trains ? recipe->accumulation_steps : 1},
                   {"microbatches", recipe->microbatches},
                   {"dp", recipe->ways[POD_DP]},
                   {"fsdp", trains ? recipe->ways[POD_FSDP] : 1},
                   {"ep", trains ? recipe->ways[POD_EP] : 1}};
    pod_strings parts = {0};
    for (int i = 0; i < POD_COUNT(factors); i++)
        if (factors[i].count > 1)
            POD_PUSH(arena, &parts, pod_format(arena, "%s=%d", factors[i].name, factors[i].count));
    return pod_format(arena, "a batch of %" PRId64 " does not divide over %s", recipe->batch,
                      pod_join(arena, &parts, " x "));
}

/* Gives what is wrong, and mends it in the recipe if a flag other than --mesh can. */
static const char *explain(pod_arena *arena, const pod_model *model, pod_recipe *recipe,
                           const char **flag)
{
    const int *ways = recipe->ways;
    int64_t periods = pod_pipeline_periods(model);
    switch (pod_find_misfit(model, recipe)) {
    case POD_MISFIT_HEADS:
        return pod_format(arena, "tp=%d does not divide %" PRId64 " heads", ways[POD_TP],
                          model->heads);
    case POD_MISFIT_EXPERTS:
        return model->experts.count
                   ? pod_format(arena, "ep=%d does not divide %" PRId64 " experts", ways[POD_EP],
                                model->experts.count)
                   : pod_format(arena, "ep=%d shares out experts, and the model has none",
                                ways[POD_EP]);
    case POD_MISFIT_SEQ: {
        const char *problem = pod_format(arena, "cp=%d does not divide a sequence of %" PRId64,
                                         ways[POD_CP], recipe->seq);
        recipe->seq = nearest_multiple(recipe->seq, ways[POD_CP]);
        *flag = pod_format(arena, "--seq %" PRId64, recipe->seq);
        return problem;
    }
    case POD_MISFIT_LAYERS: {
        int64_t needed = (int64_t)ways[POD_PP] * recipe->pipeline_repeats;
        recipe->pipeline_repeats = (int)(periods / ways[POD_PP]);
        if (recipe->pipeline_repeats)
            *flag = pod_format(arena, "--pipeline-repeats %d", recipe->pipeline_repeats);
        return pod_format(arena, "the pipeline needs %" PRId64 " %s, and the model has %" PRId64,
                          needed,
                          model->global_period          ? "whole periods of windows"
                          : model->experts.dense_layers ? "layers with experts"
                                                        : "layers",
                          periods);
    }
    case POD_MISFIT_REPEATS:
        recipe->microbatches = ways[POD_PP];
        *flag = pod_format(arena, "--microbatches %d", recipe->microbatches);
        return pod_format(arena,
                          "a pipeline that repeats needs a microbatch for each of its %d stages",
                          ways[POD_PP]);
    default: {
        const char *problem = explain_batch(arena, recipe);
        recipe->batch = nearest_multiple(recipe->batch, pod_batch_multiple(recipe));
        *flag = pod_format(arena, "--batch %" PRId64, recipe->batch);
        return problem;
    }
    }
}

static pod_status refuse_misfit(pod_arena *arena, const pod_model *model, const pod_recipe *recipe,
                                pod_error *err)
{
    /* Mend one thing after another, until all divides or only another mesh can help. */
    pod_recipe mended = *recipe;
    pod_strings flags = {0}, choices = {0};
    const char *problem = NULL, *flag;
    do {
        flag = NULL;
        const char *text = explain(arena, model, &mended, &flag);
        problem = problem ? problem : text;
        POD_PUSH(arena, &flags, flag);
    } while (flag && pod_find_misfit(model, &mended) != POD_DIVIDES);
    if (flag)
        POD_PUSH(arena, &choices, pod_join(arena, &flags, " "));
    int devices = pod_device_count(recipe);
    const char *mesh = pod_suggest_mesh(arena, model, recipe, devices);
    if (mesh)
        POD_PUSH(arena, &choices, mesh);
    if (choices.count)
        return pod_fail(err, POD_EINVAL, "%s; %s would work", problem,
                        pod_join(arena, &choices, " or "));
    pod_recipe plain = *recipe;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        plain.ways[axis] = axis == POD_FSDP ? devices : 1;
    plain.microbatches = 1;
    return pod_fail(err, POD_EINVAL, "%s; --mesh fsdp=%d --batch %" PRId64 " would work", problem,
                    devices, nearest_multiple(plain.batch, pod_batch_multiple(&plain)));
}

static pod_status check_dtype(const char *flag, pod_dtype dtype, pod_error *err)
{
    if (dtype == POD_BF16 || dtype == POD_F32 || dtype == POD_I8 || dtype == POD_F8E4M3FN)
        return POD_OK;
    int bytes = pod_dtypes[dtype].bytes;
    return pod_fail(err, POD_EINVAL,
                    "%s: a model takes bf16, f32, int8 or fp8; the nearest to %s is %s", flag,
                    pod_dtypes[dtype].name,
                    pod_dtype_is_integer(dtype) ? "int8"
                    : bytes == 1                ? "fp8"
                    : bytes == 2                ? "bf16"
                                                : "f32");
}

pod_status pod_recipe_check(pod_arena *arena, const pod_model *model, const pod_recipe *recipe,
                            pod_error *err)
{
    POD_TRY(check_dtype("--dtype", recipe->dtype, err));
    POD_TRY(check_dtype("--param-dtype", recipe->param_dtype, err));
    POD_TRY(check_dtype("--kv-dtype", recipe->kv_dtype, err));
    if (recipe->phase == POD_TRAINING && pod_dtypes[recipe->param_dtype].bytes == 1)
        return pod_fail(err, POD_EINVAL,
                        "--param-dtype: weights in %s are too coarse to train; --dtype %s "
                        "quantises only the matmuls",
                        pod_dtypes[recipe->param_dtype].name, pod_dtypes[recipe->param_dtype].name);
    if (model->positions && recipe->seq > model->positions)
        return pod_fail(err, POD_EINVAL,
                        "the model has %" PRId64 " positions, fewer than %" PRId64
                        " tokens; shorten the sequence, or add ',positions=%" PRId64 "' to --model",
                        model->positions, recipe->seq, recipe->seq);
    double per_token = (double)pod_max(
        pod_max(model->vocab, model->heads * recipe->seq),
        model->layers *
            pod_max(pod_max(model->d_ff, model->heads * model->head_dim), model->d_model));
    if ((double)recipe->batch * (double)recipe->seq * per_token > MOST_ELEMENTS)
        return pod_fail(err, POD_EINVAL,
                        "%" PRId64 " sequences of %" PRId64
                        " tokens make arrays too large to count",
                        recipe->batch, recipe->seq);
    return pod_find_misfit(model, recipe) == POD_DIVIDES ? POD_OK
                                                         : refuse_misfit(arena, model, recipe, err);
}

bool pod_keeps(const pod_recipe *recipe, pod_activation which)
{
    bool follows_weight = which != POD_CONTEXT && which != POD_OTHER_ACTIVATION;
    return recipe->phase == POD_TRAINING &&
           (which == POD_LAYER_INPUT || recipe->remat == POD_REMAT_NONE ||
            (recipe->remat == POD_REMAT_MINIMAL && follows_weight) ||
            (recipe->saved | recipe->offloaded) >> which & 1);
}
