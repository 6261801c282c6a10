/* The keys, and the defaults that apply without them, are those of MaxText's configs/base.yml. */
#include "studies/maxtext/maxtext.h"

#include "base/units.h"
#include "studies/maxtext/settings.h"

#include <inttypes.h>

enum { DEFAULT_PER_DEVICE_BATCH = 12 };

/* Adds "layers=16" and the like. A model that `is_named` has its own sizes, unless they are set. */
static pod_status take_sizes(pod_translator *t, bool is_named, pod_strings *fields)
{
    int64_t scale = 1, experts = is_named ? 0 : 1;
    POD_TRY(pod_take_count(t, "num_experts", &experts));
    POD_TRY(pod_take_count(t, "global_parameter_scale", &scale));
    if (scale < 1 || scale & (scale - 1) || (is_named && scale > 1))
        return pod_fail(t->err, POD_EINVAL,
                        "global_parameter_scale is a power of 2, and only for model_name=default");
    int doublings = __builtin_ctzll(scale);
    for (const pod_maxtext_size *size = pod_maxtext_sizes; size->key; size++) {
        int64_t count = is_named ? 0 : size->standard;
        POD_TRY(pod_take_count(t, size->key, &count));
        for (int turn = size->turn; 0 < turn && turn <= doublings; turn += 3)
            count *= 2;
        bool is_of_experts = size->standard == 0;
        if (count && !(is_of_experts && experts == 1)) /* one expert makes a dense model */
            POD_PUSH(t->arena, fields, pod_format(t->arena, "%s=%" PRId64, size->field, count));
    }
    return POD_OK;
}

static pod_status translate_model(pod_translator *t)
{
    const char *name = pod_take_text(t, "model_name");
    if (!name) { /* the settings change the model that --model gives */
        name = pod_option_value(t->request, POD_OPT_MODEL);
        pod_option_set(t->arena, t->request, POD_OPT_MODEL, NULL);
    }
    if (!name)
        pod_note(t->study, "with no model_name, the model is MaxText's default");
    bool is_named = name && strcmp(name, "default") != 0;
    pod_strings fields = {0};
    if (is_named)
        POD_PUSH(t->arena, &fields, name);
    POD_TRY(take_sizes(t, is_named, &fields));
    const char *activations = pod_take_text(t, "mlp_activations");
    if (activations)
        POD_PUSH(t->arena, &fields, strchr(activations, ',') ? "gated_mlp=1" : "gated_mlp=0");
    const char *tied = pod_take_text(t, "logits_via_embedding");
    if (tied)
        POD_PUSH(t->arena, &fields, pod_format(t->arena, "tied=%s", tied));
    pod_give_flag(t, POD_OPT_MODEL, pod_join(t->arena, &fields, ","));
    return POD_OK;
}

static pod_status translate_length(pod_translator *t)
{
    pod_command command = t->request->command;
    int64_t length = -1;
    POD_TRY(pod_take_count(t, "max_target_length", &length));
    if (command == POD_PREFILL)
        POD_TRY(pod_take_count(t, "max_prefill_predict_length", &length));
    pod_give_count(t, command == POD_DECODE ? POD_OPT_CONTEXT : POD_OPT_SEQ, length);
    return POD_OK;
}

static pod_status translate_batch(pod_translator *t)
{
    const pod_request *request = t->request;
    int64_t steps = -1;
    double per_device = DEFAULT_PER_DEVICE_BATCH;
    const char *text = pod_take_text(t, "per_device_batch_size");
    if (text && (pod_parse_real(text, &per_device, t->err) != POD_OK || per_device <= 0))
        return pod_fail(t->err, POD_EINVAL,
                        "per_device_batch_size: '%.200s' is not a number above 0", text);
    POD_TRY(pod_take_count(t, "gradient_accumulation_steps", &steps));
    pod_give_count(t, POD_OPT_ACCUMULATE, steps);
    if (pod_option_given(request, POD_OPT_BATCH)) {
        if (text)
            POD_PUSH(t->arena, &t->overridden, pod_options[POD_OPT_BATCH].name);
        return POD_OK;
    }
    if (!text) {
        if (request->command == POD_PREFILL || pod_option_given(request, POD_OPT_BATCH_PER_DEVICE))
            return POD_OK;
        pod_note(t->study, "assumed MaxText's per_device_batch_size=%d", DEFAULT_PER_DEVICE_BATCH);
    }
    if (request->command == POD_TRAIN) /* MaxText's batch is that of one step of accumulation */
        per_device *= (double)pod_max(steps, 1);
    pod_give_flag(t, POD_OPT_BATCH_PER_DEVICE, pod_format(t->arena, "%.15g", per_device));
    return POD_OK;
}

/* The first is MaxText's default. */
static const struct remat_policy {
    const char *name, *remat, *saved, *offloaded;
} remat_policies[] = {{"full", "full", NULL, NULL},
                      {"custom", "full", NULL, NULL},
                      {"none", "none", NULL, NULL},
                      {"minimal", "minimal", NULL, NULL},
                      {"minimal_with_context", "minimal", "context", NULL},
                      {"minimal_flash", "minimal", "context", NULL},
                      {"save_dot_with_context_except_mlp", "full", "q,k,v,context,out", NULL},
                      {"save_dot_except_mlpwi", "full", "q,k,v,out,mlp_out", NULL},
                      {"save_dot_except_mlp", "full", "q,k,v,out", NULL},
                      {"save_qkv_proj", "full", "q,k,v", NULL},
                      {"save_out_proj", "full", "out", NULL},
                      {"qkv_proj_offloaded", "full", NULL, "q,k,v"},
                      {"minimal_offloaded", "full", NULL, "q,k,v,out,mlp_in,mlp_out"}};

/* Settings such as query_proj=device. */
static pod_status take_tensors(pod_translator *t, pod_strings *saved, pod_strings *offloaded)
{
    enum { REMAT, DEVICE, OFFLOAD };
    pod_strings names = pod_split(t->arena, POD_CHECKPOINT_NAMES, ',');
    for (int i = 0; i < POD_CHECKPOINT_COUNT; i++) {
        pod_strings keys = pod_split(t->arena, pod_maxtext_tensors[i], ',');
        for (int k = 0; k < keys.count; k++) {
            int place = REMAT;
            POD_TRY(pod_take_choice(t, keys.items[k], "remat,device,offload", &place));
            if (place != REMAT)
                pod_strings_include(t->arena, place == DEVICE ? saved : offloaded, names.items[i]);
        }
    }
    return POD_OK;
}

static pod_status translate_remat(pod_translator *t)
{
    pod_strings names = {0}, saved = {0}, offloaded = {0};
    for (int i = 0; i < POD_COUNT(remat_policies); i++)
        POD_PUSH(t->arena, &names, remat_policies[i].name);
    int chosen = -1;
    POD_TRY(pod_take_choice(t, "remat_policy", pod_join(t->arena, &names, ","), &chosen));
    const struct remat_policy *policy = &remat_policies[pod_max(chosen, 0)];
    POD_TRY(take_tensors(t, &saved, &offloaded));
    if ((saved.count || offloaded.count) && strcmp(policy->name, "custom") != 0) {
        pod_warn(t->study, "the settings of single tensors count only with remat_policy=custom");
        saved.count = offloaded.count = 0;
    }
    if (policy->saved)
        POD_PUSH(t->arena, &saved, policy->saved);
    if (policy->offloaded)
        POD_PUSH(t->arena, &offloaded, policy->offloaded);
    bool offloads_optimizer = false;
    POD_TRY(pod_take_truth(t, "optimizer_memory_host_offload", &offloads_optimizer));
    if (offloads_optimizer)
        POD_PUSH(t->arena, &offloaded, "optimizer");
    pod_give_flag(t, POD_OPT_REMAT, chosen < 0 ? NULL : policy->remat);
    pod_give_flag(t, POD_OPT_SAVE, saved.count ? pod_join(t->arena, &saved, ",") : NULL);
    pod_give_flag(t, POD_OPT_OFFLOAD, offloaded.count ? pod_join(t->arena, &offloaded, ",") : NULL);
    return POD_OK;
}

static pod_status translate_types(pod_translator *t)
{
    static const char *const quantised_types[] = {NULL, "int8", "fp8", "fp8"};
    int quantisation = 0;
    bool quantises_cache = false;
    POD_TRY(pod_take_choice(t, "quantization", "none,int8,fp8,fp8_full", &quantisation));
    POD_TRY(pod_take_truth(t, "quantize_kvcache", &quantises_cache));
    const char *dtype = pod_take_text(t, "dtype"), *weights = pod_take_text(t, "weight_dtype");
    const char *cache = pod_take_text(t, "kv_quant_dtype");
    pod_give_flag(t, POD_OPT_DTYPE, quantisation ? quantised_types[quantisation] : dtype);
    /* MaxText serves from quantised weights, whatever their type was. */
    if (!quantisation || t->request->command == POD_TRAIN)
        pod_give_flag(t, POD_OPT_PARAM_DTYPE, weights);
    if (quantises_cache)
        pod_give_flag(t, POD_OPT_KV_DTYPE, cache ? cache : "int8");
    return POD_OK;
}

static pod_status translate_methods(pod_translator *t)
{
    static const char *const attentions[] = {NULL, "flash", "flash", "dense"};
    static const char *const optimizers[] = {NULL, "adamw", "adamw", "sgd"};
    int attention = 0, optimizer = 0;
    bool shards_optimizer = false, splits_axes = false;
    POD_TRY(pod_take_choice(t, "attention", "autoselected,flash,paged,dot_product", &attention));
    POD_TRY(pod_take_choice(t, "opt_type", "default,adamw,adam_pax,sgd", &optimizer));
    POD_TRY(pod_take_truth(t, "shard_optimizer_over_data", &shards_optimizer));
    POD_TRY(pod_take_truth(t, "allow_split_physical_axes", &splits_axes));
    const char *capacity = pod_take_text(t, "capacity_factor");
    double factor = -1; /* dropless */
    if (capacity && pod_parse_real(capacity, &factor, t->err) != POD_OK)
        return pod_fail(t->err, POD_EINVAL, "capacity_factor: '%.200s' is not a number", capacity);
    pod_give_flag(t, POD_OPT_ATTENTION, attentions[attention]);
    pod_give_flag(t, POD_OPT_OPTIMIZER, optimizers[optimizer]);
    if (shards_optimizer)
        pod_give_flag(t, POD_OPT_SHARD_OPTIMIZER, "");
    if (factor > 0)
        pod_give_flag(t, POD_OPT_CAPACITY_FACTOR, capacity);
    if (splits_axes && pod_option_given(t->request, POD_OPT_MESH))
        pod_give_flag(t, POD_OPT_PLACEMENT, "split");
    return POD_OK;
}

pod_status pod_maxtext_read(pod_study *study, pod_error *err)
{
    const pod_request *given = study->request;
    if (!pod_is_model_command(given->command) || !given->operands.count)
        return POD_OK;
    pod_translator t = {.arena = study->arena, .study = study, .err = err};
    study->request = t.request = pod_arena_copy(study->arena, given, 1, sizeof *given);
    t.request->speaks_maxtext = true;
    t.request->operands = (pod_strings){0};
    POD_TRY(pod_split_settings(&t, &given->operands));
    POD_TRY(translate_model(&t));
    POD_TRY(pod_translate_mesh(&t));
    POD_TRY(translate_length(&t));
    POD_TRY(translate_batch(&t));
    POD_TRY(translate_remat(&t));
    POD_TRY(translate_types(&t));
    POD_TRY(translate_methods(&t));
    pod_account_for_settings(&t);
    return POD_OK;
}
