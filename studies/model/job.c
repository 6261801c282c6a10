#include "studies/model/job.h"

#include "base/units.h"
#include "chip/memory.h"
#include "sharding/mesh.h"
#include "studies/maxtext/maxtext.h"
#include "workloads/model/ways.h"
#include "workloads/model/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { DEFAULT_SEQ = 2048, MOST_SEQ = 1 << 26, MOST_BATCH = 1 << 26, MOST_PARTS = 1 << 16 };
enum { HBM_PARTS_FOR_COPIES = 3 };
#define DEFAULT_LEARNING_RATE 1e-3

typedef struct unit {
    const char *suffix;
    double scale;
} unit;

/* A number above zero, with one of the suffixes of `units`, which ends with the empty one. */
static pod_status read_amount(const pod_request *request, pod_option option, const unit *units,
                              const char *example, double *out, pod_error *err)
{
    const char *text = pod_option_value(request, option);
    if (!text)
        return POD_OK;
    char *suffix;
    double number = strtod(text, &suffix);
    while (*units->suffix && strcasecmp(units->suffix, suffix + (*suffix == ' ')) != 0)
        units++;
    *out = number * units->scale;
    const char *fault = suffix == text || !(*out > 0) ? "is not an amount above 0"
                        : *suffix && !*units->suffix  ? "has an unknown unit"
                        : *out >= 1e30                ? "is above the limit of 1e30"
                                                      : NULL;
    if (fault)
        return pod_fail(err, POD_EINVAL, "%s: '%.200s' %s; write it as in %s",
                        pod_options[option].name, text, fault, example);
    return POD_OK;
}

static const unit plain[] = {{"", 1}};

pod_status pod_study_load_model(pod_study *study, const char *text, pod_model *model,
                                pod_strings *notes, pod_error *err)
{
    *model = (pod_model){0};
    pod_status status =
        pod_is_root(study) ? pod_model_load(study->arena, text, model, notes, err) : POD_OK;
    POD_TRY(pod_from_root(study, status, model, sizeof *model, err));
    model->name = pod_text_from_root(study, model->name);
    model->family = pod_text_from_root(study, model->family);
    return POD_OK;
}

static pod_status read_model(pod_study *study, pod_model *model, pod_error *err)
{
    const char *text = pod_option_value(study->request, POD_OPT_MODEL);
    if (!text)
        return pod_fail(err, POD_EINVAL,
                        "%s needs a model, as in --model llama-3-8b; 'podsim models' lists them",
                        pod_command_names[study->request->command]);
    return pod_blame_option(POD_OPT_MODEL,
                            pod_study_load_model(study, text, model, &study->notes, err), err);
}

static pod_status read_sizes(pod_study *study, pod_model_job *job, pod_error *err)
{
    const pod_request *request = study->request;
    pod_option length = request->command == POD_DECODE ? POD_OPT_CONTEXT : POD_OPT_SEQ;
    int seq = job->model.positions ? (int)pod_min(job->model.positions, DEFAULT_SEQ) : DEFAULT_SEQ;
    int batch = 0, devices = study->network->device_count;
    double each = 0;
    POD_TRY(pod_option_integer(request, length, 1, MOST_SEQ, &seq, err));
    POD_TRY(pod_option_integer(request, POD_OPT_BATCH, 1, MOST_BATCH, &batch, err));
    POD_TRY(read_amount(request, POD_OPT_BATCH_PER_DEVICE, plain, "4 or 0.25", &each, err));
    if (batch && each > 0)
        return pod_fail(err, POD_EINVAL, "choose --batch or --batch-per-device, not both");
    double total = each * devices;
    if (fabs(total - round(total)) > 1e-6 * total || total > MOST_BATCH)
        return pod_fail(err, POD_EINVAL,
                        "%g sequences on each of %d devices make %g, which is not a batch; "
                        "--batch %.0f would be",
                        each, devices, total, fmin(fmax(round(total), 1), MOST_BATCH));
    if (!pod_option_value(request, length))
        pod_note(study, "assumed %s %d", pod_options[length].name, seq);
    job->recipe.seq = seq;
    job->recipe.batch = batch ? batch : llround(total);
    return POD_OK;
}

static pod_status read_arithmetic(pod_study *study, pod_model_job *job, pod_error *err)
{
    const pod_request *request = study->request;
    pod_recipe *recipe = &job->recipe;
    recipe->dtype = POD_BF16;
    POD_TRY(pod_study_dtype(study, POD_OPT_DTYPE, &recipe->dtype, err));
    recipe->param_dtype = recipe->phase == POD_TRAINING ? POD_F32 : recipe->dtype;
    recipe->kv_dtype = recipe->dtype == POD_F32 ? POD_F32 : POD_BF16;
    POD_TRY(pod_study_dtype(study, POD_OPT_PARAM_DTYPE, &recipe->param_dtype, err));
    POD_TRY(pod_study_dtype(study, POD_OPT_KV_DTYPE, &recipe->kv_dtype, err));
    int is_dense = false, shards_sequence = true;
    POD_TRY(
        pod_option_choice(study->arena, request, POD_OPT_ATTENTION, "flash,dense", &is_dense, err));
    POD_TRY(pod_option_choice(study->arena, request, POD_OPT_SEQUENCE_PARALLEL, "off,on",
                              &shards_sequence, err));
    recipe->has_dense_attention = is_dense;
    recipe->shards_sequence = shards_sequence;
    recipe->shards_cache = pod_option_value(request, POD_OPT_SHARD_CACHE);
    POD_TRY(read_amount(request, POD_OPT_CAPACITY_FACTOR, plain, "1.25", &recipe->capacity_factor,
                        err));
    if (recipe->capacity_factor > 0 && !job->model.experts.count) {
        recipe->capacity_factor = 0;
        pod_warn(study, "the model has no experts, so --capacity-factor changes nothing");
    }
    if (recipe->capacity_factor > MOST_PARTS)
        return pod_fail(err, POD_EINVAL,
                        "--capacity-factor: at %g no token can be dropped; use that",
                        (double)job->model.experts.count / (double)job->model.experts.top_k);
    return POD_OK;
}

static pod_status read_names(pod_study *study, pod_option option, const char *choices,
                             unsigned *bits, pod_error *err)
{
    const char *text = pod_option_value(study->request, option);
    if (!text || strcasecmp(text, "none") == 0)
        return POD_OK;
    pod_strings names = pod_split(study->arena, text, ',');
    pod_strings known = pod_split(study->arena, choices, ',');
    for (int i = 0, bit; i < names.count; i++) {
        POD_TRY(pod_blame_option(
            option, pod_choose(study->arena, "name", names.items[i], &known, &bit, err), err));
        *bits |= 1U << bit;
    }
    return POD_OK;
}

static pod_status read_training(pod_study *study, pod_model_job *job, pod_error *err)
{
    const pod_request *request = study->request;
    pod_recipe *recipe = &job->recipe;
    int remat = POD_REMAT_FULL, optimizer = POD_ADAMW;
    POD_TRY(pod_option_choice(study->arena, request, POD_OPT_REMAT, POD_REMAT_NAMES, &remat, err));
    POD_TRY(pod_option_choice(study->arena, request, POD_OPT_OPTIMIZER, POD_OPTIMIZER_NAMES,
                              &optimizer, err));
    recipe->remat = (pod_remat)remat;
    recipe->optimizer = (pod_optimizer)optimizer;
    POD_TRY(read_names(study, POD_OPT_SAVE, POD_CHECKPOINT_NAMES, &recipe->saved, err));
    POD_TRY(read_names(study, POD_OPT_OFFLOAD, POD_CHECKPOINT_NAMES ",optimizer",
                       &recipe->offloaded, err));
    recipe->offloads_optimizer = recipe->offloaded >> POD_CHECKPOINT_COUNT;
    recipe->offloaded &= (1U << POD_CHECKPOINT_COUNT) - 1;
    recipe->shards_optimizer = pod_option_value(request, POD_OPT_SHARD_OPTIMIZER);
    POD_TRY(
        read_amount(request, POD_OPT_LEARNING_RATE, plain, "3e-4", &recipe->learning_rate, err));
    POD_TRY(pod_option_integer(request, POD_OPT_STEPS, 1, INT32_MAX, &job->steps, err));
    return pod_option_integer(request, POD_OPT_ACCUMULATE, 1, MOST_PARTS,
                              &recipe->accumulation_steps, err);
}

pod_status pod_read_job_settings(pod_study *study, pod_model_job *out, pod_error *err)
{
    static const unit counts[] = {{"k", 1e3}, {"M", 1e6},  {"B", 1e9},
                                  {"G", 1e9}, {"T", 1e12}, {"", 1}};
    static const unit times[] = {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"", 1}};
    const pod_request *request = study->request;
    pod_command command = request->command;
    *out = (pod_model_job){.steps = 1,
                           .recipe = {.phase = command == POD_TRAIN     ? POD_TRAINING
                                               : command == POD_PREFILL ? POD_PREFILLING
                                                                        : POD_DECODING,
                                      .ways = {1, 1, 1, 1, 1, 1},
                                      .microbatches = 1,
                                      .pipeline_repeats = 1,
                                      .accumulation_steps = 1,
                                      .learning_rate = DEFAULT_LEARNING_RATE}};
    POD_TRY(pod_expect_operands(request, 0, 0, "--model llama-3-8b --batch 64", err));
    POD_TRY(read_model(study, &out->model, err));
    POD_TRY(read_sizes(study, out, err));
    POD_TRY(read_arithmetic(study, out, err));
    POD_TRY(read_training(study, out, err));
    POD_TRY(pod_option_integer(request, POD_OPT_MICROBATCHES, 1, MOST_PARTS,
                               &out->recipe.microbatches, err));
    POD_TRY(pod_option_integer(request, POD_OPT_PIPELINE_REPEATS, 1, MOST_PARTS,
                               &out->recipe.pipeline_repeats, err));
    POD_TRY(read_amount(request, POD_OPT_TOKENS, counts, "15T or 300e9", &out->token_budget, err));
    POD_TRY(read_amount(request, POD_OPT_PRICE, plain, "4.2", &out->usd_per_chip_hour, err));
    return read_amount(request, POD_OPT_LATENCY, times, "20ms or 0.5s", &out->latency_limit_s, err);
}

pod_status pod_find_parallelism(pod_arena *arena, const char *name, pod_parallelism *out,
                                pod_error *err)
{
    pod_strings names = pod_split(arena, POD_PARALLELISM_NAMES, ',');
    for (*out = 0; *out < POD_PARALLELISM_COUNT; ++*out)
        if (strcasecmp(name, names.items[*out]) == 0 ||
            strcasecmp(name, pod_parallelism_words[*out]) == 0)
            return POD_OK;
    return pod_fail(err, POD_EINVAL,
                    "--mesh: a model has no axis '%.200s'; its axes are pp (pipeline), dp (data), "
                    "fsdp, cp (context), ep (expert) and tp (tensor)",
                    name);
}

/* Gives each axis its short name. An axis that takes the rest counts as 1 until it has. */
static pod_status read_ways(pod_arena *arena, pod_mesh *mesh, int *ways, pod_error *err)
{
    pod_strings names = pod_split(arena, POD_PARALLELISM_NAMES, ',');
    unsigned seen = 0;
    for (int axis = 0; axis < mesh->names.count; axis++) {
        pod_parallelism kind;
        POD_TRY(pod_find_parallelism(arena, mesh->names.items[axis], &kind, err));
        if (seen >> kind & 1)
            return pod_fail(err, POD_EINVAL, "--mesh: axis '%s' is named twice", names.items[kind]);
        seen |= 1U << kind;
        mesh->names.items[axis] = names.items[kind];
        ways[kind] = abs(mesh->sizes[axis]);
    }
    return POD_OK;
}

pod_status pod_settle_without_pipeline(pod_recipe *recipe, pod_error *err)
{
    if (recipe->pipeline_repeats > 1 || (recipe->microbatches > 1 && recipe->phase != POD_TRAINING))
        return pod_fail(err, POD_EINVAL, "%s is for a pipeline; add one, as in --mesh pp=2,tp=-1",
                        recipe->pipeline_repeats > 1 ? "--pipeline-repeats" : "--microbatches");
    if (recipe->microbatches > 1 && recipe->accumulation_steps > 1)
        return pod_fail(err, POD_EINVAL,
                        "without a pipeline, --microbatches is --accumulate; give only one");
    recipe->accumulation_steps *= recipe->microbatches;
    recipe->microbatches = 1;
    return POD_OK;
}

static pod_status read_pipeline(const pod_request *request, pod_recipe *recipe, pod_error *err)
{
    if (recipe->ways[POD_PP] == 1)
        return pod_settle_without_pipeline(recipe, err);
    if (!pod_option_value(request, POD_OPT_MICROBATCHES))
        recipe->microbatches = recipe->ways[POD_PP];
    return POD_OK;
}

static pod_status read_mesh(pod_study *study, const char *text, pod_model_job *job, pod_error *err)
{
    pod_arena *arena = study->arena;
    int devices = study->network->device_count, free_axes = 0;
    pod_error misfit;
    pod_status status = pod_blame_option(
        POD_OPT_MESH, pod_mesh_parse(arena, text, devices, &job->mesh, &misfit), &misfit);
    for (int axis = 0; axis < job->mesh->names.count; axis++)
        free_axes += job->mesh->sizes[axis] < 0;
    if (free_axes > 1 || job->mesh->names.count < pod_split(arena, text, ',').count) {
        *err = misfit;
        return status;
    }
    POD_TRY(read_ways(arena, job->mesh, job->recipe.ways, err));
    POD_TRY(read_pipeline(study->request, &job->recipe, err));
    if (status == POD_OK)
        return POD_OK;
    /* The mesh that the parser offers would fill the pod, but might not suit the model. */
    const char *nearest = pod_suggest_mesh(arena, &job->model, &job->recipe, devices);
    *err = misfit;
    return nearest ? pod_fail(err, status, "%.*s; %s would work", (int)strcspn(misfit.message, ";"),
                              misfit.message, nearest)
                   : status;
}

/* Experts go over ep, since tp would cut them into slivers. But ep copies all other weights, so tp
 * first brings those down to a part of HBM. Gives the devices that it uses. */
static int spread_for_serving(const pod_study *study, pod_model_job *job, int devices)
{
    pod_model shared = job->model;
    shared.experts.top_k = 0;
    int64_t bytes =
        pod_count_active_params(study->arena, &shared) * pod_dtypes[job->recipe.param_dtype].bytes;
    int64_t room_bytes = pod_hbm_capacity_bytes(&study->hardware.chip) / HBM_PARTS_FOR_COPIES;
    int tp = 1, most_tp = (int)pod_gcd(devices, job->model.heads);
    while (tp < most_tp && (most_tp % tp || bytes / tp > room_bytes))
        tp++;
    int ep = job->recipe.ways[POD_EP] =
        (int)pod_gcd(devices / tp, pod_max(job->model.experts.count, 1));
    job->recipe.ways[POD_TP] = (int)pod_gcd(devices / ep, job->model.heads);
    return ep * job->recipe.ways[POD_TP];
}

/* As MaxText trains, and as most people serve; or else the nearest mesh that divides. */
static pod_status assume_mesh(pod_study *study, pod_model_job *job, pod_error *err)
{
    pod_recipe *recipe = &job->recipe;
    int devices = study->network->device_count, inner = devices / study->hardware.slice.count;
    if (recipe->phase == POD_TRAINING)
        recipe->ways[POD_FSDP] = inner;
    else
        inner = spread_for_serving(study, job, inner);
    recipe->ways[POD_DP] = devices / inner;
    POD_TRY(read_pipeline(study->request, recipe, err));
    if (pod_find_misfit(&job->model, recipe) != POD_DIVIDES)
        pod_nearest_mesh(&job->model, recipe, devices, recipe);
    const char *text = pod_format_ways(study->arena, recipe->ways);
    if (devices > 1)
        pod_note(study, "assumed --mesh %s; 'podsim search %s' tries the others", text,
                 pod_command_names[study->request->command]);
    return pod_mesh_parse(study->arena, text, devices, &job->mesh, err);
}

static void warn_of_idle_flags(pod_study *study, const pod_model_job *job)
{
    const pod_recipe *recipe = &job->recipe;
    pod_recipe unsharded = *recipe;
    unsharded.shards_cache = false;
    const struct {
        bool is_idle;
        const char *flag, *reason;
    } flags[] = {
        {recipe->shards_optimizer && recipe->ways[POD_DP] == 1, "--shard-optimizer",
         "the mesh has no dp"},
        {recipe->offloads_optimizer && recipe->optimizer != POD_ADAMW, "--offload optimizer",
         "only adamw has a state"},
        {recipe->shards_cache && pod_cache_copies(&job->model, &unsharded) == 1, "--shard-cache",
         "tp does not copy the cache"},
        {!recipe->shards_sequence && recipe->ways[POD_TP] == 1, "--sequence-parallel",
         "the mesh has no tp"},
        {recipe->saved && recipe->remat == POD_REMAT_NONE, "--save",
         "--remat none saves everything"},
        {pod_option_value(study->request, POD_OPT_LEARNING_RATE) && !study->computes_values,
         "--learning-rate", "no values are computed"},
        {pod_option_value(study->request, POD_OPT_STEPS) && !study->computes_values, "--steps",
         "no values are computed"},
        {pod_option_value(study->request, POD_OPT_IN) && !study->computes_values, "--in",
         "no values are computed"}};
    for (int i = 0; i < POD_COUNT(flags); i++)
        if (flags[i].is_idle)
            pod_warn(study, "%s, so %s changes nothing", flags[i].reason, flags[i].flag);
}

static pod_status read_mesh_and_batch(pod_study *study, pod_model_job *job, pod_error *err)
{
    const char *mesh = pod_option_value(study->request, POD_OPT_MESH);
    POD_TRY(mesh ? read_mesh(study, mesh, job, err) : assume_mesh(study, job, err));
    if (!job->recipe.batch) {
        job->recipe.batch = pod_batch_multiple(&job->recipe);
        pod_note(study, "assumed --batch %" PRId64 ", the least that the mesh takes",
                 job->recipe.batch);
    }
    return pod_recipe_check(study->arena, &job->model, &job->recipe, err);
}

pod_status pod_read_model_job(pod_study *study, pod_model_job *out, pod_error *err)
{
    POD_TRY(pod_read_job_settings(study, out, err));
    pod_status status = read_mesh_and_batch(study, out, err);
    if (status == POD_OK)
        warn_of_idle_flags(study, out);
    else if (study->request->speaks_maxtext)
        pod_maxtext_reword(study, out, err);
    return status;
}
