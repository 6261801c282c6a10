/* From a run config to the settings that make MaxText run it. */
#include "launcher/maxtext/maxtext.h"

#include "base/units.h"
#include "frontends/model/parallelism.h"
#include "launcher/maxtext/model_keys.h"
#include "launcher/maxtext/tensors.h"
#include "launcher/maxtext/writer.h"
#include "sharding/placement/placement.h"

#include <inttypes.h>
#include <stdlib.h>

typedef pod_settings_writer writer;

/* `order` has the axes that lie within a slice. The last of a mesh's axes gets the best links, so
 * where MaxText has them in another order, mesh_axes puts them right. But a custom rule brings
 * its own mesh_axes, in the standard order. */
static void say_axis_order(writer *w, const pod_strings *order, bool has_custom_rule)
{
    pod_strings standard = pod_list_items(w->arena, pod_maxtext_default("mesh_axes")), axes = {0};
    /* With a pipeline, MaxText moves its stage axis before its data axis. */
    int data = pod_strings_find(&standard, "data"), stage = pod_strings_find(&standard, "stage");
    standard.items[data] = "stage";
    standard.items[stage] = "data";
    int plan_data = pod_strings_find(order, "data"), plan_stage = pod_strings_find(order, "stage");
    if (plan_data >= 0 && plan_data < plan_stage) {
        pod_cannot_say(w, "a mesh with dp before pp");
        return;
    }
    bool is_standard = true;
    for (int i = 1; i < order->count; i++)
        is_standard &= pod_strings_find(&standard, order->items[i - 1]) <
                       pod_strings_find(&standard, order->items[i]);
    if (is_standard)
        return;
    if (has_custom_rule) {
        pod_cannot_say(w, "this order of the axes together with --tp-as-ep");
        return;
    }
    if (plan_stage < 0)
        POD_PUSH(w->arena, &axes, "stage");
    for (int i = 0; i < order->count; i++)
        POD_PUSH(w->arena, &axes, order->items[i]);
    for (int i = 0; i < standard.count; i++)
        pod_strings_include(w->arena, &axes, standard.items[i]);
    pod_say(w, "'mesh_axes=[%s]'", pod_join(w->arena, &axes, ","));
}

/* Gives the names of the axes that lie within a slice, in their order. */
static pod_strings say_axis_sizes(writer *w, const pod_mesh *mesh, int slices)
{
    pod_strings names = pod_split(w->arena, POD_PARALLELISM_NAMES, ','), order = {0};
    int within[POD_PARALLELISM_COUNT] = {1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < mesh->names.count; axis++) {
        int kind = pod_strings_find(&names, mesh->names.items[axis]);
        int across = pod_take_slices(mesh->sizes[axis], &slices);
        within[kind] = mesh->sizes[axis] / across;
        if (across > 1)
            pod_say(w, "dcn_%s_parallelism=%d", pod_parallelism_words[kind], across);
        if (within[kind] > 1)
            POD_PUSH(w->arena, &order, pod_maxtext_axis_name(pod_parallelism_words[kind]));
    }
    for (int kind = 0; kind < POD_PARALLELISM_COUNT; kind++)
        if (within[kind] > 1 || kind == POD_FSDP)
            pod_say(w, "ici_%s_parallelism=%d", pod_parallelism_words[kind], within[kind]);
    return order;
}

static void say_mesh(writer *w, const pod_hardware *hardware, const pod_model_job *job)
{
    pod_strings order = say_axis_sizes(w, job->mesh, hardware->slice.count);
    say_axis_order(w, &order, job->run.uses_tp_as_ep && job->run.degrees[POD_TP] > 1);
    pod_mesh placed = *job->mesh;
    if (pod_mesh_place(w->arena, hardware, "jax", &placed, &(pod_strings){0}, &(pod_error){0}) !=
        POD_OK)
        pod_say(w, "allow_split_physical_axes=true");
}

static void say_lengths(writer *w, const pod_run_config *run)
{
    int64_t prompt = strtoll(pod_maxtext_default("max_prefill_predict_length"), NULL, 10);
    int64_t length = pod_maxtext_length(run);
    bool prefills = run->phase == POD_PREFILLING;
    if (prefills || (run->phase == POD_DECODING && length <= prompt))
        pod_say(w, "max_prefill_predict_length=%" PRId64, prefills ? run->seq : length - 1);
    pod_say(w, "max_target_length=%" PRId64, length);
    if (!prefills && length != run->seq)
        pod_cannot_say(w, "--context %" PRId64 " with this batch", run->seq);
    if (prefills && run->batch > 1)
        pod_cannot_say(w, "a prefill of %" PRId64 " prompts at once", run->batch);
}

static void say_tensors(writer *w, const pod_model *model, unsigned traits, unsigned wanted,
                        const char *place)
{
    unsigned said = 0;
    for (const pod_tensor_name *name = pod_tensor_names; name->key; name++) {
        if (name->traits & ~traits || !(name->activations & wanted & ~said))
            continue;
        pod_say(w, "%s=%s", name->key, place);
        said |= pod_named_activations(w->arena, model, traits, name->key);
    }
    if (said != wanted)
        pod_cannot_say(w, "the gate of a plain MLP kept apart from that of the experts");
}

static void say_remat(writer *w, const pod_model *model, const pod_run_config *run)
{
    unsigned traits = pod_layer_traits(model) | (run->capacity_factor > 0 ? POD_MASKED_EXPERTS : 0);
    unsigned nameable = pod_named_activations(w->arena, model, traits, "*"), kept = 0;
    for (pod_activation which = 0; which < POD_CHECKPOINT_COUNT; which++)
        kept |= (unsigned)pod_keeps(run, which) << which;
    unsigned offloaded = run->offloaded & nameable;
    /* MaxText too keeps a layer's input without being told. */
    unsigned saved = kept & nameable & ~offloaded & ~(1U << POD_LAYER_INPUT);
    unsigned minimal = pod_named_activations(w->arena, model, traits, POD_MINIMAL_TENSORS);
    if (!offloaded && (!saved || run->remat == POD_REMAT_NONE)) {
        pod_say(w, "remat_policy=%s", saved ? "none" : "full");
    } else if (!offloaded && (saved & ~(1U << POD_CONTEXT)) == minimal) {
        pod_say(w, "remat_policy=%s", saved == minimal ? "minimal" : "minimal_with_context");
    } else {
        pod_say(w, "remat_policy=custom");
        say_tensors(w, model, traits, offloaded, "offload");
        say_tensors(w, model, traits, saved, "device");
        if (run->remat == POD_REMAT_NONE)
            pod_cannot_say(w, "--remat none with --offload");
    }
}

static void say_pipeline(writer *w, const pod_model *model, const pod_run_config *run)
{
    int64_t piped = pod_piped_layers(model, run), per_block = pod_layers_per_block(model);
    if (run->schedule != POD_GPIPE)
        pod_cannot_say(w, "--pipeline-schedule %s", pod_schedule_name(run));
    pod_say(w, "num_pipeline_microbatches=%d", run->microbatches);
    pod_say(w, "num_layers_per_pipeline_stage=%" PRId64,
            piped / run->degrees[POD_PP] / run->pipeline_repeats / per_block);
    pod_say(w, "num_pipeline_repeats=%d", run->pipeline_repeats);
    if (piped < model->layers - model->experts.dense_layers)
        pod_say(w, "pipeline_parallel_layers=%" PRId64, piped / per_block);
}

static void say_context_parallel(writer *w, const pod_model *model, const pod_run_config *run)
{
    if (run->degrees[POD_CP] == 1 || run->has_dense_attention || run->phase == POD_DECODING)
        return;
    if (run->context_parallel == POD_RING_OF_KEYS)
        pod_say(w, "context_parallel_strategy=ring attention=flash");
    if (!model->window || run->context_parallel == POD_GATHER_ALL_KEYS)
        return;
    if (run->kernels.has_static_grid || !model->global_period)
        pod_cannot_say(w, "a window that takes only its neighbours' keys");
    else
        pod_say(w, "local_context_parallel_strategy=halo");
}

static void say_state_types(writer *w, const pod_run_config *run)
{
    if (run->grad_dtype == POD_BF16 && run->param_dtype == POD_F32)
        pod_say(w, "grad_dtype=bfloat16");
    else if (run->grad_dtype != run->param_dtype)
        pod_cannot_say(w, "gradients that are wider than the weights");
    if (run->mu_dtype != run->param_dtype)
        pod_say(w, "mu_dtype=%s", pod_dtypes[run->mu_dtype].numpy_name);
}

static void say_training(writer *w, const pod_model *model, const pod_run_config *run)
{
    say_remat(w, model, run);
    if (run->accumulation_steps > 1)
        pod_say(w, "gradient_accumulation_steps=%d", run->accumulation_steps);
    if (run->vocab_tiles > 1)
        pod_say(w, "num_vocab_tiling=%d", run->vocab_tiles);
    say_state_types(w, run);
    if (run->optimizer == POD_SGD)
        pod_say(w, "opt_type=sgd");
    if (run->optimizer == POD_MUON)
        pod_say(w, "opt_type=muon muon_type=maxtext_muon muon_use_all_to_all=true");
    if (run->mtp_layers)
        pod_say(w, "mtp_num_layers=%d", run->mtp_layers);
    if (run->shards_optimizer)
        pod_say(w, "shard_optimizer_over_data=true");
    if (run->offloads_optimizer)
        pod_say(w, "optimizer_memory_host_offload=true");
    /* MaxText evens out causal work by pairing the halves of each device's part of a sequence. */
    int64_t parts = run->degrees[POD_CP];
    if (parts > 1 && (parts % 2 || run->seq % (2 * parts))) {
        pod_say(w, "context_parallel_load_balance=false");
        pod_cannot_say(w, "causal work that is spread evenly over cp=%" PRId64, parts);
    }
}

static void say_serving_types(writer *w, const pod_run_config *run)
{
    /* MaxText serves from quantised weights if, and only if, it quantises the matmuls. */
    if (run->param_dtype != run->dtype &&
        (pod_dtypes[run->param_dtype].bytes == 1 || pod_dtypes[run->dtype].bytes == 1))
        pod_cannot_say(w, "--param-dtype %s", pod_dtypes[run->param_dtype].name);
    if (pod_dtypes[run->kv_dtype].bytes == 1)
        pod_say(w, "quantize_kvcache=true kv_quant_dtype=int8");
    if (run->kv_dtype == POD_F8E4M3FN)
        pod_cannot_say(w, "--kv-dtype fp8 before MaxText 0.2.7, which takes kv_quant_dtype=fp8");
    else if (run->kv_dtype != POD_I8 && (run->kv_dtype == POD_F32) != (run->dtype == POD_F32))
        pod_cannot_say(w, "--kv-dtype %s", pod_dtypes[run->kv_dtype].name);
}

static void say_arithmetic(writer *w, const pod_run_config *run)
{
    if (run->dtype == POD_I8)
        pod_say(w, "quantization=int8");
    if (run->dtype == POD_F8E4M3FN)
        pod_say(w, "quantization=fp8_full use_qwix_quantization=true");
    if (run->dtype == POD_F32)
        pod_say(w, "dtype=float32");
    if (run->param_dtype != POD_F32)
        pod_say(w, "weight_dtype=bfloat16");
    if (run->phase != POD_TRAINING)
        say_serving_types(w, run);
    if (run->has_dense_attention)
        pod_say(w, "attention=dot_product");
    if (run->capacity_factor > 0)
        pod_say(w, "sparse_matmul=false capacity_factor=%.15g", run->capacity_factor);
}

/* Gives up the choices that MaxText refuses, where the run can do without them. */
static pod_run_config nearest_run(writer *w, const pod_model *model, const pod_run_config *asked)
{
    pod_run_config run = *asked;
    if (run.shards_optimizer && run.degrees[POD_FSDP] > 1) {
        run.shards_optimizer = false;
        pod_cannot_say(w, "--shard-optimizer together with fsdp");
    }
    int stages = run.degrees[POD_PP];
    if (run.remat == POD_REMAT_NONE && stages > 1) {
        run.remat = POD_REMAT_MINIMAL;
        run.saved |= 1U << POD_CONTEXT;
        pod_cannot_say(w, "--remat none in a pipeline");
    }
    if (run.microbatches % stages == 0)
        return run;
    for (int count = (int)pod_round_up(asked->microbatches, stages); count > 0; count -= stages) {
        run.microbatches = count;
        if (pod_find_divisibility_error(model, &run) == POD_DIVIDES) {
            pod_cannot_say(w, "--microbatches %d, which is no multiple of the stages",
                           asked->microbatches);
            return run;
        }
    }
    run.microbatches = asked->microbatches;
    return run;
}

static void list_unsaid_flags(writer *w, const pod_request *request)
{
    static const struct {
        pod_option option;
        const char *sayable; /* the values that a setting, or MaxText's default, gives */
    } flags[] = {{POD_OPT_PLACEMENT, "split,jax"}, {POD_OPT_SEQUENCE_PARALLEL, "on"},
                 {POD_OPT_SHARD_CACHE, "off"},     {POD_OPT_OPTIMIZER, "adamw,sgd,muon"},
                 {POD_OPT_ALGORITHM, ""},          {POD_OPT_OVERLAP, "on"},
                 {POD_OPT_EXPERT_SKEW, "1"}};
    for (int i = 0; i < POD_COUNT(flags); i++) {
        const char *value = pod_option_value(request, flags[i].option);
        pod_strings sayable = pod_split(w->arena, flags[i].sayable, ',');
        if (value && pod_strings_find(&sayable, value) < 0)
            pod_cannot_say(w, "%s", pod_option_format(w->arena, flags[i].option, value));
    }
}

void pod_maxtext_reword(const pod_invocation *inv, const pod_model_job *job, pod_error *err)
{
    int devices = inv->topology->network->device_count;
    writer w = {.arena = inv->arena};
    pod_run_config nearest;
    pod_mesh *mesh;
    if (!pod_nearest_mesh(&job->model, &job->run, devices, &nearest) ||
        memcmp(nearest.degrees, job->run.degrees, sizeof nearest.degrees) == 0 ||
        pod_mesh_parse(w.arena, pod_format_degrees(w.arena, nearest.degrees), devices, &mesh,
                       &(pod_error){0}) != POD_OK)
        return;
    say_axis_sizes(&w, mesh, inv->topology->hardware.slice.count);
    pod_error_set(err, "%s. As settings, the nearest mesh is %s",
                  pod_format(w.arena, "%s", err->message), pod_join(w.arena, &w.words, " "));
}

pod_settings_writer pod_maxtext_settings_of(pod_arena *arena, const pod_model *model)
{
    writer w = {.arena = arena};
    pod_say_model(&w, model);
    /* A full list is copied when it grows, so each job adds to a copy. */
    w.words.capacity = w.words.count;
    w.unsaid.capacity = w.unsaid.count;
    return w;
}

const char *pod_maxtext_format(const pod_settings_writer *model_settings,
                               const pod_hardware *hardware, const pod_request *request,
                               const pod_model_job *job)
{
    const pod_model *model = &job->model;
    writer w = *model_settings;
    pod_arena *arena = w.arena;
    const pod_run_config run = nearest_run(&w, model, &job->run);
    pod_say(&w, "per_device_batch_size=%s", pod_maxtext_batch(arena, &run));
    say_lengths(&w, &run);
    say_mesh(&w, hardware, job);
    if (run.degrees[POD_PP] > 1)
        say_pipeline(&w, model, &run);
    if (run.phase == POD_TRAINING)
        say_training(&w, model, &run);
    say_context_parallel(&w, model, &run);
    say_arithmetic(&w, &run);
    pod_say_kernels(&w, model, &run);
    list_unsaid_flags(&w, request);
    if (w.unsaid.count)
        pod_say(&w, "# no setting gives %s", pod_join(arena, &w.unsaid, ", or "));
    pod_strings objections = pod_maxtext_objections(arena, model, &run);
    if (objections.count)
        pod_say(&w, "# MaxText cannot run this: %s", pod_join(arena, &objections, "; "));
    return pod_join(arena, &w.words, " ");
}
