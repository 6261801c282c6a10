#include "studies/search/demand.h"

#include "base/units.h"
#include "chip/cost.h"
#include "workloads/model/ways.h"
#include "workloads/model/weights.h"

#include <math.h>

/* These shape only the guess, and so only the order in which plans are timed. */
#define WORK_OVER_MATMULS 1.25 /* all computing, over the matmuls' time at the peak rate */
#define UNOVERLAPPED 0.15      /* of computing, HBM's traffic and the weights' */
#define EXPOSED 0.7            /* of the traffic that later work waits for */

/* The matmuls whose results no checkpoint holds go with the one that is never done again. */
static int checkpoint_of(const char *weight)
{
    static const struct {
        const char *name;
        int checkpoint;
    } known[] = {{"query", POD_QUERIES},       {"key", POD_KEYS},         {"value", POD_VALUES},
                 {"out", POD_ATTENTION_OUT},   {"mlp_gate", POD_MLP_IN},  {"mlp_up", POD_MLP_IN},
                 {"experts_gate", POD_MLP_IN}, {"experts_up", POD_MLP_IN}};
    for (int i = 0; i < POD_COUNT(known); i++)
        if (strcmp(weight, known[i].name) == 0)
            return known[i].checkpoint;
    return POD_MLP_OUT;
}

static void add_layer(pod_arena *arena, pod_model_sums *sums, const pod_recipe *recipe,
                      int64_t layer)
{
    const pod_model *model = sums->model;
    double kept_share = recipe->capacity_factor > 0 ? fmin(recipe->capacity_factor, 1) : 1;
    pod_weights weights = pod_layer_weights(arena, model, layer);
    for (const pod_weight *w = weights.items; w < weights.items + weights.count; w++) {
        double elements = w->role == POD_MATRIX;
        for (int d = 0; w->dims[d]; d++)
            elements *= (double)w->sizes[d];
        if (strchr(w->dims, 'e')) {
            sums->expert_params += elements;
            elements *= kept_share * (double)model->experts.top_k / (double)model->experts.count;
        }
        int checkpoint = checkpoint_of(w->name);
        sums->met_params[checkpoint] += elements;
        if (checkpoint != POD_MLP_OUT)
            sums->widths[checkpoint] += elements / (double)w->fan_in;
    }
    sums->widths[POD_LAYER_INPUT] += (double)model->d_model;
    sums->widths[POD_MLP_OUT] += (double)model->d_model;
    sums->widths[POD_CONTEXT] += (double)(model->heads * model->value_dim);
    int64_t window = pod_layer_window(model, layer);
    double keys = (double)(window ? pod_min(window, recipe->seq) : recipe->seq);
    sums->keys_seen +=
        recipe->phase == POD_DECODING ? keys : keys * (1 - keys / 2 / (double)recipe->seq);
}

pod_model_sums pod_sum_model(pod_arena *arena, const pod_model *model, const pod_recipe *recipe)
{
    double logit_params = (double)model->vocab * (double)model->d_model;
    pod_model_sums sums = {.model = model,
                           .params = (double)pod_count_params(arena, model),
                           .logit_params = logit_params,
                           .table_params = model->is_tied ? 0 : logit_params};
    for (int64_t layer = 0; layer < model->layers; layer++)
        add_layer(arena, &sums, recipe, layer);
    return sums;
}

/* Forward, again if its result is not kept, and twice backward. */
static double passes_of(const pod_recipe *recipe, int checkpoint)
{
    return recipe->phase != POD_TRAINING
               ? 1
               : 3 + !(checkpoint == POD_MLP_OUT || pod_keeps(recipe, checkpoint));
}

/* The layers' time with a pipeline's bubble, over their time without. */
static double bubble_of(const pod_model *model, const pod_recipe *recipe)
{
    int64_t stages = recipe->ways[POD_PP];
    double piped = (double)pod_piped_layers(model, recipe);
    double turns = (double)recipe->microbatches * recipe->pipeline_repeats;
    if (recipe->phase == POD_DECODING) /* where the next tokens keep the pipeline full */
        return 1;
    return 1 + (double)(stages - 1) / turns * piped / (double)model->layers;
}

static double matmul_s(const pod_model_sums *sums, const pod_recipe *recipe,
                       const pod_chip_spec *chip)
{
    const pod_model *model = sums->model;
    double speedup = recipe->dtype == POD_I8         ? chip->int8_speedup
                     : recipe->dtype == POD_F8E4M3FN ? chip->fp8_speedup
                                                     : 1;
    double layers = sums->keys_seen *
                    (double)(model->heads * (model->head_dim + model->value_dim)) *
                    passes_of(recipe, POD_CONTEXT);
    for (int c = 0; c < POD_CHECKPOINT_COUNT; c++)
        layers += sums->met_params[c] * passes_of(recipe, c) / fmax(speedup, 1);
    double logits = sums->logit_params * passes_of(recipe, POD_MLP_OUT) /
                    (recipe->phase == POD_PREFILLING ? (double)recipe->seq : 1);
    return 2 * pod_step_tokens(recipe) * (layers + logits) / pod_device_count(recipe) /
           pod_peak_flops_per_s(chip);
}

static double cache_bytes(const pod_model_sums *sums, const pod_recipe *recipe)
{
    return recipe->phase == POD_TRAINING
               ? 0
               : (double)recipe->batch * sums->keys_seen *
                     (double)pod_cached_elements(sums->model) * pod_dtypes[recipe->kv_dtype].bytes /
                     pod_device_count(recipe);
}

/* On one device, of the checkpoints that are or are not on the host. */
static double kept_bytes(const pod_model_sums *sums, const pod_recipe *recipe, bool on_host)
{
    double width = 0;
    for (int c = 0; recipe->phase == POD_TRAINING && c < POD_CHECKPOINT_COUNT; c++)
        if (pod_keeps(recipe, c) && (recipe->offloaded >> c & 1) == on_host &&
            (c != POD_MLP_OUT || sums->model->has_post_norms))
            width += sums->widths[c];
    return 2 * width * pod_step_tokens(recipe) / recipe->accumulation_steps /
           pod_device_count(recipe);
}

static double shard_params(const pod_model_sums *sums, const pod_recipe *recipe)
{
    const int *ways = recipe->ways;
    double params = sums->params;
    /* Serving copies them along cp, and all but the experts along ep. */
    if (recipe->phase != POD_TRAINING)
        params =
            (sums->expert_params + (params - sums->expert_params) * ways[POD_EP]) * ways[POD_CP];
    return params * ways[POD_DP] / pod_device_count(recipe);
}

pod_demand pod_least_demand(const pod_model_sums *sums, const pod_recipe *recipe,
                            const pod_hardware *hardware)
{
    const pod_chip_spec *chip = &hardware->chip;
    double param_bytes = pod_dtypes[recipe->param_dtype].bytes, copies = 1,
           met = sums->logit_params;
    if (recipe->phase == POD_TRAINING && recipe->optimizer == POD_ADAMW &&
        !recipe->offloads_optimizer)
        copies += 2.0 / (recipe->shards_optimizer ? recipe->ways[POD_DP] : 1);
    for (int c = 0; c < POD_CHECKPOINT_COUNT; c++)
        met += sums->met_params[c];
    double read_bytes = shard_params(sums, recipe) * met / sums->params * param_bytes;
    double bubble = bubble_of(sums->model, recipe), cache = cache_bytes(sums, recipe);
    /* The logits, outside the pipeline, have no bubble. */
    bubble = 1 + (bubble - 1) * (1 - fmin(1, 4 * sums->logit_params / met));
    return (pod_demand){fmax(matmul_s(sums, recipe, chip) * bubble,
                             (read_bytes + cache) / (chip->hbm_gbytes_per_s * 1e9 / chip->devices)),
                        shard_params(sums, recipe) * param_bytes * copies + cache +
                            kept_bytes(sums, recipe, false)};
}

typedef struct fabric {
    const pod_hardware *hardware;
    int slices[POD_PARALLELISM_COUNT]; /* that each axis spans */
    const int *ways;
} fabric;

/* `count` collectives, each of which gathers `bytes` over the axes of `mask`. */
static double gather_s(const fabric *f, unsigned mask, double bytes, double count)
{
    const pod_hardware *hardware = f->hardware;
    double size = 1, slices = 1;
    for (int axis = 0; axis < POD_PARALLELISM_COUNT; axis++) {
        size *= mask >> axis & 1 ? f->ways[axis] : 1;
        slices *= mask >> axis & 1 ? f->slices[axis] : 1;
    }
    double within = size / slices, side = hardware->slice.shape[1];
    double dims = fmax(1, fmin(hardware->slice.axes, log(within) / log(fmax(side, 2))));
    double links =
        dims * (hardware->slice.wrap[1] && within >= side ? 2 : 1) / hardware->chip.devices;
    const pod_link_spec *link = &hardware->ici.axis[0];
    double hops = within > 1 ? dims * pow(within, 1 / dims) : 0;
    return count *
           (bytes * (1 - 1 / within) / (links * link->link_gbytes_per_s * 1e9) +
            bytes / within * (1 - 1 / slices) / (hardware->dcn.gbytes_per_s_per_chip * 1e9) +
            1e-6 * (hops * link->hop_latency_us + (slices - 1) * hardware->dcn.latency_us));
}

/* Weights and gradients travel beside other work, and activations mostly between it. */
static void guess_traffic(const pod_model_sums *sums, const pod_recipe *recipe,
                          const pod_hardware *hardware, double *beside_s, double *between_s)
{
    const pod_model *model = sums->model;
    const int *ways = recipe->ways;
    fabric f = {.hardware = hardware, .ways = ways};
    for (int axis = 0, left = hardware->slice.count; axis < POD_PARALLELISM_COUNT; axis++)
        left /= f.slices[axis] = (int)pod_gcd(left, ways[axis]);
    bool trains = recipe->phase == POD_TRAINING;
    double layers = (double)model->layers, passes = trains ? 3 : 1;
    double visits = layers / ways[POD_PP] * recipe->microbatches * recipe->accumulation_steps *
                    bubble_of(model, recipe);
    double tokens = pod_step_tokens(recipe) / recipe->accumulation_steps / recipe->microbatches *
                    ways[POD_PP] / pod_device_count(recipe);
    double row_bytes = 2 * (double)model->d_model, layer_bytes = 2 / layers / ways[POD_TP];
    unsigned sharded = 1U << POD_FSDP | (unsigned)trains << POD_CP;
    *beside_s = gather_s(&f, sharded | (unsigned)trains << POD_EP,
                         (sums->params - sums->expert_params) * layer_bytes, visits * passes) +
                gather_s(&f, sums->expert_params > 0 ? sharded : 0,
                         sums->expert_params * layer_bytes / ways[POD_EP], visits * passes) +
                kept_bytes(sums, recipe, true) * 2 * recipe->accumulation_steps /
                    (hardware->host.pcie_gbytes_per_s_per_chip * 1e9);
    double kv_bytes =
        recipe->phase == POD_DECODING ? row_bytes : 2 * (double)pod_cached_elements(model);
    *between_s =
        gather_s(&f, 1U << POD_TP, tokens * ways[POD_TP] * row_bytes, visits * passes * 4) +
        gather_s(&f, 1U << POD_CP, tokens * ways[POD_CP] * kv_bytes, visits * passes) +
        gather_s(&f, 1U << POD_EP, tokens * (double)model->experts.top_k * row_bytes,
                 visits * passes * 2) +
        gather_s(&f, (unsigned)trains << POD_DP, shard_params(sums, recipe) * 4, 2);
    if (recipe->offloads_optimizer)
        *between_s +=
            shard_params(sums, recipe) * 16 / (hardware->host.pcie_gbytes_per_s_per_chip * 1e9);
}

pod_demand pod_guess_demand(const pod_model_sums *sums, const pod_recipe *recipe,
                            const pod_hardware *hardware)
{
    const pod_model *model = sums->model;
    const int *ways = recipe->ways;
    pod_demand guess = pod_least_demand(sums, recipe, hardware);
    bool trains = recipe->phase == POD_TRAINING;
    double bubble = bubble_of(model, recipe),
           parts =
               fmax(recipe->microbatches, trains ? 1 : ways[POD_PP]) * recipe->accumulation_steps;
    double weight_bytes = fmin(pod_dtypes[recipe->param_dtype].bytes, 2) / ways[POD_TP] *
                          (sums->params - sums->expert_params + sums->expert_params / ways[POD_EP]);
    double copies = pod_cache_copies(model, recipe);
    double cache = cache_bytes(sums, recipe) * copies;
    double memory_s = (weight_bytes / ways[POD_PP] * parts * (trains ? 4 : 1) + cache) * bubble /
                      pod_hbm_bytes_per_s(&hardware->chip);
    double compute_s = matmul_s(sums, recipe, &hardware->chip) * bubble * WORK_OVER_MATMULS,
           beside_s, between_s;
    guess_traffic(sums, recipe, hardware, &beside_s, &between_s);
    guess.time_s = (1 - UNOVERLAPPED) * fmax(fmax(compute_s, memory_s), beside_s) +
                   UNOVERLAPPED * (compute_s + memory_s + beside_s) + EXPOSED * between_s;

    double tokens = pod_step_tokens(recipe) / recipe->accumulation_steps / pod_device_count(recipe);
    guess.hbm_bytes += cache * (1 - 1 / copies) + kept_bytes(sums, recipe, false) * (bubble - 1) +
                       4 * tokens * sums->widths[POD_MLP_IN] / (double)model->layers;
    if (trains)
        guess.hbm_bytes += 4 * (shard_params(sums, recipe) + tokens * (double)model->vocab +
                                weight_bytes / (double)model->layers);
    return guess;
}
