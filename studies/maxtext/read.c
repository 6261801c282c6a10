/* The keys, and the defaults that apply without them, are those of MaxText's configs/base.yml. */
#include "studies/maxtext/maxtext.h"

#include "base/units.h"
#include "studies/maxtext/settings.h"
#include "workloads/model/ways.h"

#include <inttypes.h>

static pod_status translate_model(pod_translator *t)
{
    const pod_maxtext_size *sizes = pod_maxtext_sizes;
    const char *name = pod_take_text(t, "model_name");
    bool is_named =
        name ? strcmp(name, "default") != 0 : pod_option_value(t->request, POD_OPT_MODEL) != NULL;
    int64_t scale = 1, experts = is_named ? 0 : 1; /* one expert makes a dense model */
    POD_TRY(pod_take_count(t, "num_experts", &experts));
    POD_TRY(pod_take_count(t, "global_parameter_scale", &scale));
    if (scale < 1 || scale & (scale - 1) || (is_named && scale > 1))
        return pod_fail(t->err, POD_EINVAL,
                        "global_parameter_scale is a power of 2, and only for model_name=default");
    pod_strings fields = {0};
    if (is_named)
        POD_PUSH(t->arena, &fields, name ? name : pod_option_value(t->request, POD_OPT_MODEL));
    if (is_named && !name)
        pod_option_set(t->arena, t->request, POD_OPT_MODEL, NULL);
    for (int i = 0; sizes[i].key; i++) {
        int64_t size = is_named ? 0 : sizes[i].standard;
        POD_TRY(pod_take_count(t, sizes[i].key, &size));
        if (sizes[i].turn)
            size *= 1 << (__builtin_ctzll(scale) + 3 - sizes[i].turn) / 3;
        if (size && (sizes[i].standard || experts != 1))
            POD_PUSH(t->arena, &fields, pod_format(t->arena, "%s=%" PRId64, sizes[i].field, size));
    }
    const char *activations = pod_take_text(t, "mlp_activations"),
               *tied = pod_take_text(t, "logits_via_embedding");
    if (activations)
        POD_PUSH(t->arena, &fields, strchr(activations, ',') ? "gated_mlp=1" : "gated_mlp=0");
    if (tied)
        POD_PUSH(t->arena, &fields, pod_format(t->arena, "tied=%s", tied));
    if (!name && !is_named)
        POD_PUSH(t->arena, &t->study->notes, "with no model_name, the model is MaxText's default");
    pod_give_flag(t, POD_OPT_MODEL, pod_join(t->arena, &fields, ","));
    return POD_OK;
}

typedef struct level {
    int64_t ways[POD_PARALLELISM_COUNT], product; /* of those that are given */
    int free;                                     /* the axis that takes the rest, or -1 */
    bool is_given;
} level;

static pod_status take_axis(pod_translator *t, const char *prefix, const char *word, int axis,
                            int64_t size, level *l)
{
    const char *key = pod_format(t->arena, "%s_%s_parallelism", prefix, word);
    l->is_given |= pod_take_text(t, key) != NULL;
    POD_TRY(pod_take_count(t, key, &size));
    if (size < 0 && l->free >= 0)
        return pod_fail(t->err, POD_EINVAL,
                        "%s: only one axis can be -1, and %s_%s_parallelism is too; set it to 1",
                        key, prefix, pod_parallelism_words[l->free]);
    l->free = size < 0 ? axis : l->free;
    l->ways[axis] = pod_saturating_times(l->ways[axis], pod_max(size, 1));
    l->product = pod_saturating_times(l->product, pod_max(size, 1));
    return POD_OK;
}

static pod_status take_level(pod_translator *t, const char *prefix, int usually_free, level *l)
{
    static const struct {
        const char *word;
        int axis;
        bool is_same;
    } variants[] = {{"tensor_sequence", POD_TP, true},   {"autoregressive", POD_TP, true},
                    {"tensor_transpose", POD_TP, false}, {"fsdp_transpose", POD_FSDP, false},
                    {"sequence", POD_CP, false},         {"context_autoregressive", POD_CP, true}};
    *l = (level){.ways = {1, 1, 1, 1, 1, 1}, .product = 1, .free = -1};
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++)
        POD_TRY(take_axis(t, prefix, pod_parallelism_words[axis], axis,
                          axis == usually_free ? -1 : 1, l));
    for (int i = 0; i < POD_COUNT(variants); i++) {
        level before = *l;
        POD_TRY(take_axis(t, prefix, variants[i].word, variants[i].axis, 1, l));
        if (!variants[i].is_same && (before.product != l->product || before.free != l->free))
            POD_PUSH(t->arena, &t->study->warnings,
                     pod_format(t->arena, "%s_%s_parallelism is timed as plain %s parallelism",
                                prefix, variants[i].word, pod_parallelism_words[variants[i].axis]));
    }
    return POD_OK;
}

static pod_status translate_mesh(pod_translator *t)
{
    level ici, dcn;
    int64_t slices = -1;
    pod_give_flag(t, POD_OPT_POD, pod_take_text(t, "compile_topology"));
    POD_TRY(pod_take_count(t, "num_slices", &slices));
    POD_TRY(pod_take_count(t, "compile_topology_num_slices", &slices));
    POD_TRY(take_level(t, "ici", POD_FSDP, &ici));
    POD_TRY(take_level(t, "dcn", POD_DP, &dcn));
    pod_give_count(t, POD_OPT_SLICES, slices);
    int count = (int)pod_min(dcn.product, INT32_MAX);
    POD_TRY(pod_option_integer(t->request, POD_OPT_SLICES, 1, INT32_MAX, &count, t->err));
    if (dcn.free < 0 ? count != dcn.product : count % dcn.product != 0)
        return pod_fail(t->err, POD_EINVAL,
                        "the dcn_ settings multiply to %" PRId64 ", but there %s %d slice%s; "
                        "compile_topology_num_slices=%" PRId64 " would work",
                        dcn.product, count == 1 ? "is" : "are", count, count == 1 ? "" : "s",
                        dcn.product);
    if (count > 1 && !pod_option_value(t->request, POD_OPT_SLICES))
        pod_give_count(t, POD_OPT_SLICES, count);
    if (dcn.free >= 0)
        dcn.ways[dcn.free] *= count / dcn.product;
    t->stages = pod_option_value(t->request, POD_OPT_MESH) ? -1 : 1;
    if (!ici.is_given && !dcn.is_given)
        return POD_OK;
    /* Slices lie along a mesh's first axes, and one that spans chips too must be the last such. */
    pod_strings names = pod_split(t->arena, POD_PARALLELISM_NAMES, ','), axes = {0};
    for (int rank = 0; rank < 3; rank++) {
        for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++) {
            bool is_within = ici.ways[axis] > 1 || axis == ici.free, is_across = dcn.ways[axis] > 1;
            int64_t size = pod_saturating_times(ici.ways[axis], dcn.ways[axis]);
            if ((is_within || is_across) && rank == is_within + !is_across)
                POD_PUSH(t->arena, &axes,
                         pod_format(t->arena, "%s=%" PRId64, names.items[axis],
                                    axis == ici.free ? -1 : size));
        }
    }
    t->stages = ici.free == POD_PP ? -1 : pod_saturating_times(ici.ways[POD_PP], dcn.ways[POD_PP]);
    pod_give_flag(t, POD_OPT_MESH, axes.count ? pod_join(t->arena, &axes, ",") : "dp=1");
    return POD_OK;
}

/* As in MaxText, these count only if there is a pipeline, whose repeats follow from its layers. */
static pod_status translate_pipeline(pod_translator *t)
{
    int64_t microbatches = -1, repeats = -1, per_stage = -1;
    if (t->stages == 1)
        return POD_OK;
    POD_TRY(pod_take_count(t, "num_pipeline_microbatches", &microbatches));
    POD_TRY(pod_take_count(t, "num_pipeline_repeats", &repeats));
    if (t->stages > 1) {
        pod_model model;
        POD_TRY(pod_take_count(t, "num_layers_per_pipeline_stage", &per_stage));
        POD_TRY(pod_study_load_model(t->study, pod_option_value(t->request, POD_OPT_MODEL), &model,
                                     &(pod_strings){0}, t->err));
        int64_t period = pod_max(model.global_period, 1),
                share = pod_pipeline_periods(&model) / t->stages;
        repeats = repeats > 0 ? repeats : pod_max(share / pod_max(per_stage / period, 1), 1);
        if (per_stage > 0 && per_stage != share / repeats * period && share >= repeats)
            return pod_fail(t->err, POD_EINVAL,
                            "%" PRId64 " stages and %" PRId64 " repeats do not take %" PRId64
                            " layers each; num_layers_per_pipeline_stage=%" PRId64 " would work",
                            t->stages, repeats, per_stage, share / repeats * period);
    }
    pod_give_count(t, POD_OPT_MICROBATCHES, microbatches);
    pod_give_count(t, POD_OPT_PIPELINE_REPEATS, repeats);
    return POD_OK;
}

static pod_status translate_batch(pod_translator *t)
{
    pod_command command = t->request->command;
    int64_t steps = -1, length = -1;
    double each = 12;
    const char *text = pod_take_text(t, "per_device_batch_size");
    if (text && (pod_parse_real(text, &each, t->err) != POD_OK || each <= 0))
        return pod_fail(t->err, POD_EINVAL,
                        "per_device_batch_size: '%.200s' is not a number above 0", text);
    POD_TRY(pod_take_count(t, "gradient_accumulation_steps", &steps));
    POD_TRY(pod_take_count(t, "max_target_length", &length));
    if (command == POD_PREFILL)
        POD_TRY(pod_take_count(t, "max_prefill_predict_length", &length));
    pod_give_count(t, POD_OPT_ACCUMULATE, steps);
    pod_give_count(t, command == POD_DECODE ? POD_OPT_CONTEXT : POD_OPT_SEQ, length);
    if (command == POD_TRAIN)
        each *= (double)pod_max(steps, 1);
    if (command == POD_PREFILL && !pod_option_value(t->request, POD_OPT_BATCH) && !text)
        return POD_OK;
    if (pod_option_value(t->request, POD_OPT_BATCH) && text)
        POD_PUSH(t->arena, &t->overridden, "--batch");
    if (pod_option_value(t->request, POD_OPT_BATCH) ||
        (!text && pod_option_value(t->request, POD_OPT_BATCH_PER_DEVICE)))
        return POD_OK;
    if (!text)
        POD_PUSH(t->arena, &t->study->notes, "assumed MaxText's per_device_batch_size=12");
    pod_give_flag(t, POD_OPT_BATCH_PER_DEVICE, pod_format(t->arena, "%.15g", each));
    return POD_OK;
}

static pod_status translate_remat(pod_translator *t)
{
    static const struct {
        const char *name, *remat, *saved, *offloaded;
    } policies[] = {{"full", "full", NULL, NULL},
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
    enum { REMAT, DEVICE, OFFLOAD };
    pod_strings names = {0}, lists[3] = {0};
    for (int i = 0; i < POD_COUNT(policies); i++)
        POD_PUSH(t->arena, &names, policies[i].name);
    int policy = -1;
    POD_TRY(pod_take_choice(t, "remat_policy", pod_join(t->arena, &names, ","), &policy));
    pod_strings ours = pod_split(t->arena, POD_CHECKPOINT_NAMES, ',');
    for (int i = 0; i < POD_CHECKPOINT_COUNT; i++) {
        pod_strings keys = pod_split(t->arena, pod_maxtext_tensors[i], ',');
        for (int k = 0, place = REMAT; k < keys.count; k++) {
            POD_TRY(pod_take_choice(t, keys.items[k], "remat,device,offload", &place));
            pod_strings_include(t->arena, &lists[place], ours.items[i]);
        }
    }
    if ((lists[DEVICE].count || lists[OFFLOAD].count) &&
        (policy < 0 || strcmp(policies[policy].name, "custom") != 0)) {
        POD_PUSH(t->arena, &t->study->warnings,
                 "the settings of single tensors count only with remat_policy=custom");
        lists[DEVICE].count = lists[OFFLOAD].count = 0;
    }
    if (policy >= 0 && policies[policy].saved)
        POD_PUSH(t->arena, &lists[DEVICE], policies[policy].saved);
    if (policy >= 0 && policies[policy].offloaded)
        POD_PUSH(t->arena, &lists[OFFLOAD], policies[policy].offloaded);
    bool offloads_optimizer = false;
    POD_TRY(pod_take_truth(t, "optimizer_memory_host_offload", &offloads_optimizer));
    if (offloads_optimizer)
        POD_PUSH(t->arena, &lists[OFFLOAD], "optimizer");
    pod_give_flag(t, POD_OPT_REMAT, policy < 0 ? NULL : policies[policy].remat);
    pod_give_flag(t, POD_OPT_SAVE,
                  lists[DEVICE].count ? pod_join(t->arena, &lists[DEVICE], ",") : NULL);
    pod_give_flag(t, POD_OPT_OFFLOAD,
                  lists[OFFLOAD].count ? pod_join(t->arena, &lists[OFFLOAD], ",") : NULL);
    return POD_OK;
}

static pod_status translate_arithmetic(pod_translator *t)
{
    static const char *const quantised[] = {NULL, "int8", "fp8", "fp8"};
    static const char *const attentions[] = {NULL, "flash", "flash", "dense"};
    static const char *const optimizers[] = {NULL, "adamw", "adamw", "sgd"};
    int quantisation = 0, attention = 0, optimizer = 0;
    bool quantises_cache = false, shards_optimizer = false;
    POD_TRY(pod_take_choice(t, "quantization", "none,int8,fp8,fp8_full", &quantisation));
    POD_TRY(pod_take_choice(t, "attention", "autoselected,flash,paged,dot_product", &attention));
    POD_TRY(pod_take_choice(t, "opt_type", "default,adamw,adam_pax,sgd", &optimizer));
    POD_TRY(pod_take_truth(t, "quantize_kvcache", &quantises_cache));
    POD_TRY(pod_take_truth(t, "shard_optimizer_over_data", &shards_optimizer));
    const char *dtype = pod_take_text(t, "dtype"), *weights = pod_take_text(t, "weight_dtype");
    const char *cache = pod_take_text(t, "kv_quant_dtype"),
               *capacity = pod_take_text(t, "capacity_factor");
    pod_give_flag(t, POD_OPT_DTYPE, quantisation ? quantised[quantisation] : dtype);
    /* MaxText serves from quantised weights, whatever their type was. */
    pod_give_flag(t, POD_OPT_PARAM_DTYPE,
                  quantisation && t->request->command != POD_TRAIN ? NULL : weights);
    pod_give_flag(t, POD_OPT_KV_DTYPE, !quantises_cache ? NULL : cache ? cache : "int8");
    pod_give_flag(t, POD_OPT_ATTENTION, attentions[attention]);
    pod_give_flag(t, POD_OPT_OPTIMIZER, optimizers[optimizer]);
    pod_give_flag(t, POD_OPT_SHARD_OPTIMIZER, shards_optimizer ? "" : NULL);
    double factor = -1;
    if (capacity && pod_parse_real(capacity, &factor, t->err) != POD_OK)
        return pod_fail(t->err, POD_EINVAL, "capacity_factor: '%.200s' is not a number", capacity);
    pod_give_flag(t, POD_OPT_CAPACITY_FACTOR, factor > 0 ? capacity : NULL);
    bool splits_axes = false;
    POD_TRY(pod_take_truth(t, "allow_split_physical_axes", &splits_axes));
    pod_give_flag(t, POD_OPT_PLACEMENT,
                  splits_axes && pod_option_value(t->request, POD_OPT_MESH) ? "split" : NULL);
    return POD_OK;
}

pod_status pod_maxtext_read(pod_study *study, pod_error *err)
{
    const pod_request *given = study->request;
    if (!pod_is_model_command(given->command) || !given->operands.count)
        return POD_OK;
    pod_translator t = {.arena = study->arena, .study = study, .stages = 1, .err = err};
    study->request = t.request = pod_arena_copy(study->arena, given, 1, sizeof *given);
    t.request->speaks_maxtext = true;
    t.request->operands = (pod_strings){0};
    POD_TRY(pod_split_settings(&t, &given->operands));
    POD_TRY(translate_model(&t));
    POD_TRY(translate_mesh(&t));
    POD_TRY(translate_pipeline(&t));
    POD_TRY(translate_batch(&t));
    POD_TRY(translate_remat(&t));
    POD_TRY(translate_arithmetic(&t));
    pod_account_for_settings(&t);
    return POD_OK;
}
