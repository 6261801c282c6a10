/* The message for a recipe that does not divide: what is wrong, and the nearest that would work. */
#include "workloads/model/ways.h"

#include "base/units.h"

#include <inttypes.h>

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

static const char *explain(pod_arena *arena, const pod_model *model, const pod_recipe *recipe)
{
    const int *ways = recipe->ways;
    switch (pod_find_misfit(model, recipe)) {
    case POD_MISFIT_HEADS:
        return pod_format(arena, "tp=%d does not divide %" PRId64 " heads", ways[POD_TP],
                          model->heads);
    case POD_MISFIT_EXPERTS:
        if (!model->experts.count)
            return pod_format(arena, "ep=%d shares out experts, and the model has none",
                              ways[POD_EP]);
        return pod_format(arena, "ep=%d does not divide %" PRId64 " experts", ways[POD_EP],
                          model->experts.count);
    case POD_MISFIT_SEQ:
        return pod_format(arena, "cp=%d does not divide a sequence of %" PRId64, ways[POD_CP],
                          recipe->seq);
    case POD_MISFIT_LAYERS:
        return pod_format(arena, "the pipeline needs %" PRId64 " %s, and the model has %" PRId64,
                          (int64_t)ways[POD_PP] * recipe->pipeline_repeats,
                          model->global_period          ? "whole periods of windows"
                          : model->experts.dense_layers ? "layers with experts"
                                                        : "layers",
                          pod_pipeline_periods(model));
    case POD_MISFIT_REPEATS:
        return pod_format(arena,
                          "a pipeline that repeats needs a microbatch for each of its %d stages",
                          ways[POD_PP]);
    default:
        return explain_batch(arena, recipe);
    }
}

/* Mends the recipe's first misfit, and gives the flag that does so. NULL if only --mesh can. */
static const char *mend_one(pod_arena *arena, const pod_model *model, pod_recipe *recipe)
{
    const int *ways = recipe->ways;
    switch (pod_find_misfit(model, recipe)) {
    case POD_MISFIT_SEQ:
        recipe->seq = nearest_multiple(recipe->seq, ways[POD_CP]);
        return pod_format(arena, "--seq %" PRId64, recipe->seq);
    case POD_MISFIT_LAYERS:
        recipe->pipeline_repeats = (int)(pod_pipeline_periods(model) / ways[POD_PP]);
        return recipe->pipeline_repeats
                   ? pod_format(arena, "--pipeline-repeats %d", recipe->pipeline_repeats)
                   : NULL;
    case POD_MISFIT_REPEATS:
        recipe->microbatches = ways[POD_PP];
        return pod_format(arena, "--microbatches %d", recipe->microbatches);
    case POD_MISFIT_BATCH:
        recipe->batch = nearest_multiple(recipe->batch, pod_batch_multiple(recipe));
        return pod_format(arena, "--batch %" PRId64, recipe->batch);
    default:
        return NULL;
    }
}

/* The flags that make everything divide over this mesh, or NULL. */
static const char *suggest_flags(pod_arena *arena, const pod_model *model, pod_recipe recipe)
{
    pod_strings flags = {0};
    while (pod_find_misfit(model, &recipe) != POD_DIVIDES) {
        const char *flag = mend_one(arena, model, &recipe);
        if (!flag)
            return NULL;
        POD_PUSH(arena, &flags, flag);
    }
    return pod_join(arena, &flags, " ");
}

pod_status pod_refuse_misfit(pod_arena *arena, const pod_model *model, const pod_recipe *recipe,
                             pod_error *err)
{
    const char *problem = explain(arena, model, recipe);
    int devices = pod_device_count(recipe);
    const char *flags = suggest_flags(arena, model, *recipe);
    const char *mesh = pod_suggest_mesh(arena, model, recipe, devices);
    pod_strings choices = {0};
    if (flags)
        POD_PUSH(arena, &choices, flags);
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
