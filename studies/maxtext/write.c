#include "studies/maxtext/maxtext.h"

#include "base/units.h"
#include "sharding/placement/placement.h"
#include "workloads/model/catalogue.h"
#include "workloads/model/fields.h"
#include "workloads/model/ways.h"
#include "workloads/model/weights.h"

#include <inttypes.h>

/* How far apart two models are: the family counts most, then each size, then the name. */
enum { OTHER_FAMILY = 100, OTHER_SIZE = 2, OTHER_NAME = 1 };

typedef struct writer {
    pod_arena *arena;
    pod_strings words;
    pod_strings unsaid; /* what no setting can say */
} writer;

POD_PRINTF(2) static void say(writer *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *word = pod_vformat(w->arena, format, args);
    va_end(args);
    POD_PUSH(w->arena, &w->words, word);
}

static int count_differences(pod_arena *arena, const pod_model *a, const pod_model *b)
{
    int count = (a->is_tied != b->is_tied) + (a->has_gated_mlp != b->has_gated_mlp);
    for (const pod_maxtext_size *size = pod_maxtext_sizes; size->key; size++) {
        const char *left = pod_model_get(arena, a, size->field),
                   *right = pod_model_get(arena, b, size->field);
        count += strcmp(left ? left : "", right ? right : "") != 0;
    }
    return count;
}

/* The most alike of the models that MaxText knows; among equals, the one of the same name. */
static const pod_known_model *nearest_model(pod_arena *arena, const pod_model *model,
                                            pod_model *out)
{
    const pod_known_model *nearest = pod_known_models;
    int least = INT32_MAX;
    for (const pod_known_model *known = pod_known_models; known->name; known++) {
        pod_model other;
        if (!known->maxtext_name || pod_model_load(arena, known->name, &other, &(pod_strings){0},
                                                   &(pod_error){0}) != POD_OK)
            continue;
        int distance = OTHER_FAMILY * (strcmp(known->family, model->family) != 0) +
                       OTHER_SIZE * count_differences(arena, model, &other) +
                       OTHER_NAME * (strncmp(known->name, model->name, strlen(known->name)) != 0);
        if (distance < least) {
            least = distance;
            nearest = known;
            *out = other;
        }
    }
    return nearest;
}

/* Makes `base` what MaxText would make of it with these settings. */
static void say_overrides(writer *w, const pod_model *model, pod_model *base)
{
    say(w, "override_model_config=true logits_via_embedding=%s", model->is_tied ? "true" : "false");
    for (const pod_maxtext_size *size = pod_maxtext_sizes; size->key; size++) {
        const char *text = pod_model_get(w->arena, model, size->field);
        if (text && pod_model_set(w->arena, base, size->field, text, &(pod_error){0}) == POD_OK)
            say(w, "%s=%s", size->key, text);
    }
    if (model->has_gated_mlp != base->has_gated_mlp)
        say(w, "'mlp_activations=[\"%s\"%s]'", model->uses_gelu ? "gelu" : "silu",
            model->has_gated_mlp ? ",\"linear\"" : "");
    base->is_tied = model->is_tied;
    base->has_gated_mlp = model->has_gated_mlp;
    if (!base->latent.kv_rank)
        base->value_dim = base->head_dim;
}

static void say_model(writer *w, const pod_model *model)
{
    pod_model said = {0};
    say(w, "model_name=%s", nearest_model(w->arena, model, &said)->maxtext_name);
    if (count_differences(w->arena, model, &said))
        say_overrides(w, model, &said);
    if (pod_count_params(w->arena, &said) != pod_count_params(w->arena, model) ||
        said.window != model->window || said.global_period != model->global_period)
        POD_PUSH(w->arena, &w->unsaid,
                 "how the model differs from that one in more than its sizes");
}

static void say_mesh(writer *w, const pod_mesh *mesh, int slices)
{
    pod_strings names = pod_split(w->arena, POD_PARALLELISM_NAMES, ',');
    int within[POD_PARALLELISM_COUNT] = {1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < mesh->names.count; axis++) {
        int kind = pod_strings_find(&names, mesh->names.items[axis]);
        int across = pod_take_slices(mesh->sizes[axis], &slices);
        within[kind] = mesh->sizes[axis] / across;
        if (across > 1)
            say(w, "dcn_%s_parallelism=%d", pod_parallelism_words[kind], across);
    }
    for (int kind = 0; kind < POD_PARALLELISM_COUNT; kind++)
        if (within[kind] > 1 || kind == POD_FSDP)
            say(w, "ici_%s_parallelism=%d", pod_parallelism_words[kind], within[kind]);
}

static void say_custom_remat(writer *w, const pod_recipe *recipe)
{
    say(w, "remat_policy=custom");
    for (pod_activation which = 0; which < POD_CHECKPOINT_COUNT; which++) {
        bool is_offloaded = recipe->offloaded >> which & 1;
        /* MaxText too keeps a layer's input without being told. */
        if (!is_offloaded && (which == POD_LAYER_INPUT || !pod_keeps(recipe, which)))
            continue;
        /* The last of several names is that of a fused matmul. */
        pod_strings keys = pod_split(w->arena, pod_maxtext_tensors[which], ',');
        for (int k = 0; k < pod_max(keys.count - 1, 1); k++)
            say(w, "%s=%s", keys.items[k], is_offloaded ? "offload" : "device");
    }
}

static void say_remat(writer *w, const pod_recipe *recipe)
{
    unsigned saved = recipe->saved & ~(1U << POD_LAYER_INPUT);
    if (recipe->offloaded || (saved && recipe->remat == POD_REMAT_FULL))
        say_custom_remat(w, recipe);
    else if (recipe->remat == POD_REMAT_MINIMAL && saved >> POD_CONTEXT & 1)
        say(w, "remat_policy=minimal_with_context");
    else
        say(w, "remat_policy=%s", pod_split(w->arena, POD_REMAT_NAMES, ',').items[recipe->remat]);
}

static void say_pipeline(writer *w, const pod_model *model, const pod_recipe *recipe)
{
    int64_t piped = pod_piped_layers(model, recipe);
    say(w, "num_pipeline_microbatches=%d", recipe->microbatches);
    say(w, "num_layers_per_pipeline_stage=%" PRId64,
        piped / recipe->ways[POD_PP] / recipe->pipeline_repeats);
    say(w, "num_pipeline_repeats=%d", recipe->pipeline_repeats);
    if (piped < model->layers - model->experts.dense_layers)
        say(w, "pipeline_parallel_layers=%" PRId64, piped);
}

static void say_training(writer *w, const pod_recipe *recipe)
{
    say_remat(w, recipe);
    if (recipe->accumulation_steps > 1)
        say(w, "gradient_accumulation_steps=%d", recipe->accumulation_steps);
    if (recipe->optimizer == POD_SGD)
        say(w, "opt_type=sgd");
    if (recipe->shards_optimizer)
        say(w, "shard_optimizer_over_data=true");
    if (recipe->offloads_optimizer)
        say(w, "optimizer_memory_host_offload=true");
}

static void say_arithmetic(writer *w, const pod_recipe *recipe)
{
    bool trains = recipe->phase == POD_TRAINING;
    if (pod_dtypes[recipe->dtype].bytes == 1)
        say(w, "quantization=%s", recipe->dtype == POD_I8 ? "int8" : "fp8_full");
    /* MaxText serves from quantised weights if, and only if, it quantises the matmuls. */
    if (!trains && recipe->param_dtype != recipe->dtype &&
        (pod_dtypes[recipe->param_dtype].bytes == 1 || pod_dtypes[recipe->dtype].bytes == 1))
        POD_PUSH(w->arena, &w->unsaid,
                 pod_format(w->arena, "--param-dtype %s", pod_dtypes[recipe->param_dtype].name));
    if (!trains && recipe->param_dtype == POD_F32)
        say(w, "weight_dtype=float32");
    if (recipe->dtype == POD_F32)
        say(w, "dtype=float32");
    if (recipe->param_dtype == POD_BF16)
        say(w, "weight_dtype=bfloat16");
    if (!trains && pod_dtypes[recipe->kv_dtype].bytes == 1)
        say(w, "quantize_kvcache=true kv_quant_dtype=%s",
            recipe->kv_dtype == POD_I8 ? "int8" : "fp8");
    if (recipe->has_dense_attention)
        say(w, "attention=dot_product");
    if (recipe->capacity_factor > 0)
        say(w, "capacity_factor=%g", recipe->capacity_factor);
}

static void list_unsaid_flags(writer *w, const pod_request *request)
{
    static const struct {
        pod_option option;
        const char *sayable; /* the values that a setting, or MaxText's default, gives */
    } flags[] = {{POD_OPT_PLACEMENT, "split,jax"}, {POD_OPT_SEQUENCE_PARALLEL, "on"},
                 {POD_OPT_SHARD_CACHE, "off"},     {POD_OPT_OPTIMIZER, "adamw,sgd"},
                 {POD_OPT_ALGORITHM, ""},          {POD_OPT_OVERLAP, "on"}};
    for (int i = 0; i < POD_COUNT(flags); i++) {
        const char *value = pod_option_value(request, flags[i].option);
        pod_strings sayable = pod_split(w->arena, flags[i].sayable, ',');
        if (value && pod_strings_find(&sayable, value) < 0)
            POD_PUSH(w->arena, &w->unsaid, pod_option_format(w->arena, flags[i].option, value));
    }
}

void pod_maxtext_reword(const pod_study *study, const pod_model_job *job, pod_error *err)
{
    int devices = study->network->device_count;
    writer w = {.arena = study->arena};
    pod_recipe nearest;
    pod_mesh *mesh;
    if (!pod_nearest_mesh(&job->model, &job->recipe, devices, &nearest) ||
        memcmp(nearest.ways, job->recipe.ways, sizeof nearest.ways) == 0 ||
        pod_mesh_parse(w.arena, pod_format_ways(w.arena, nearest.ways), devices, &mesh,
                       &(pod_error){0}) != POD_OK)
        return;
    say_mesh(&w, mesh, study->hardware.slice.count);
    pod_error_set(err, "%s. As settings, the nearest mesh is %s",
                  pod_format(w.arena, "%s", err->message), pod_join(w.arena, &w.words, " "));
}

const char *pod_maxtext_format(pod_arena *arena, const pod_hardware *hardware,
                               const pod_request *request, const pod_model_job *job)
{
    const pod_recipe *recipe = &job->recipe;
    writer w = {.arena = arena};
    say_model(&w, &job->model);
    say(&w, "per_device_batch_size=%.15g",
        (double)recipe->batch / recipe->accumulation_steps / job->mesh->device_count);
    say(&w, "%s=%" PRId64,
        recipe->phase == POD_PREFILLING ? "max_prefill_predict_length" : "max_target_length",
        recipe->seq);
    say_mesh(&w, job->mesh, hardware->slice.count);
    pod_mesh placed = *job->mesh;
    if (pod_mesh_place(arena, hardware, "jax", &placed, &(pod_strings){0}, &(pod_error){0}) !=
        POD_OK)
        say(&w, "allow_split_physical_axes=true");
    if (recipe->ways[POD_PP] > 1)
        say_pipeline(&w, &job->model, recipe);
    if (recipe->phase == POD_TRAINING)
        say_training(&w, recipe);
    say_arithmetic(&w, recipe);
    list_unsaid_flags(&w, request);
    if (w.unsaid.count)
        say(&w, "# no setting gives %s", pod_join(arena, &w.unsaid, ", or "));
    return pod_join(arena, &w.words, " ");
}
