#include "studies/maxtext.h"

#include "base/units.h"
#include "sharding/placement.h"
#include "workloads/model/catalogue.h"
#include "workloads/model/ways.h"

#include <inttypes.h>

const char *const pod_parallelism_words[POD_PARALLELISM_COUNT] = {"pipeline", "data",   "fsdp",
                                                                  "context",  "expert", "tensor"};
const char *const pod_maxtext_tensors[POD_CHECKPOINT_COUNT] = {"decoder_layer_input",
                                                               "query_proj,qkv_proj",
                                                               "key_proj,qkv_proj",
                                                               "value_proj,qkv_proj",
                                                               "context",
                                                               "out_proj",
                                                               "mlpwi_0,mlpwi_1,mlpwi",
                                                               "mlpwo"};

typedef struct writer {
    pod_arena *arena;
    pod_strings words;
} writer;

POD_PRINTF(2) static void say(writer *w, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *word = pod_vformat(w->arena, format, args);
    va_end(args);
    POD_PUSH(w->arena, &w->words, word);
}

static void say_mesh(writer *w, const pod_mesh *mesh, int slices)
{
    pod_strings names = pod_split(w->arena, POD_PARALLELISM_NAMES, ',');
    int within[POD_PARALLELISM_COUNT] = {1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < mesh->names.count; axis++) {
        int kind = pod_strings_find(&names, mesh->names.items[axis]);
        int across = (int)pod_gcd(slices, mesh->sizes[axis]);
        slices /= across;
        within[kind] = mesh->sizes[axis] / across;
        if (across > 1)
            say(w, "dcn_%s_parallelism=%d", pod_parallelism_words[kind], across);
    }
    for (int kind = 0; kind < POD_PARALLELISM_COUNT; kind++)
        if (within[kind] > 1 || kind == POD_FSDP)
            say(w, "ici_%s_parallelism=%d", pod_parallelism_words[kind], within[kind]);
}

static void say_remat(writer *w, const pod_recipe *recipe)
{
    static const char *const policies[] = {"none", "minimal", "full"};
    const unsigned input = 1U << POD_LAYER_INPUT, context = 1U << POD_CONTEXT;
    unsigned all = (1U << POD_CHECKPOINT_COUNT) - 1, saved = recipe->saved & ~input;
    bool is_minimal = recipe->remat == POD_REMAT_MINIMAL;
    if (!recipe->offloaded && (!saved || recipe->remat != POD_REMAT_FULL)) {
        say(w, "remat_policy=%s%s", policies[recipe->remat],
            is_minimal && saved & context ? "_with_context" : "");
        return;
    }
    saved |= recipe->remat == POD_REMAT_NONE ? all & ~input
             : is_minimal                    ? all & ~input & ~context
                                             : 0;
    say(w, "remat_policy=custom");
    for (int i = 0; i < POD_CHECKPOINT_COUNT; i++) {
        pod_strings keys = pod_split(w->arena, pod_maxtext_tensors[i], ',');
        /* The last of several names is that of a fused matmul. */
        for (int k = 0; (saved | recipe->offloaded) >> i & 1 && k < pod_max(keys.count - 1, 1); k++)
            say(w, "%s=%s", keys.items[k], recipe->offloaded >> i & 1 ? "offload" : "device");
    }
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
    pod_dtype quantised =
        pod_dtypes[recipe->dtype].bytes == 1 ? recipe->dtype : recipe->param_dtype;
    if (pod_dtypes[quantised].bytes == 1)
        say(w, "quantization=%s", quantised == POD_I8 ? "int8" : "fp8_full");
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

const char *pod_maxtext_format(pod_arena *arena, const pod_model_job *job,
                               const pod_hardware *hardware)
{
    const pod_recipe *recipe = &job->recipe;
    const pod_known_model *known = pod_known_model_find(job->model.name);
    writer w = {.arena = arena};
    if (known && known->maxtext_name)
        say(&w, "model_name=%s", known->maxtext_name);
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
    if (recipe->ways[POD_PP] > 1) {
        int64_t piped = pod_piped_layers(&job->model, recipe);
        int64_t per_stage = piped / recipe->ways[POD_PP] / recipe->pipeline_repeats;
        say(&w, "num_pipeline_microbatches=%d", recipe->microbatches);
        say(&w, "num_layers_per_pipeline_stage=%" PRId64, per_stage);
        say(&w, "num_pipeline_repeats=%d", recipe->pipeline_repeats);
        if (piped < job->model.layers - job->model.experts.dense_layers)
            say(&w, "pipeline_parallel_layers=%" PRId64, piped);
    }
    if (recipe->phase == POD_TRAINING)
        say_training(&w, recipe);
    say_arithmetic(&w, recipe);
    if (recipe->shards_cache)
        say(&w, "# and logical_axis_rules that shard cache_batch over tensor");
    return pod_join(arena, &w.words, " ");
}
