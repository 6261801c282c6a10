#include "studies/search/model_sums.h"

#include "chip/cost/cost.h"
#include "frontends/model/parallelism.h"
#include "frontends/model/weights.h"
#include "frontends/transformer/build.h"
#include "program/flops.h"
#include "program/rewrite.h"
#include "program/trips.h"
#include "sharding/mesh.h"

#include <math.h>

enum { ALL_CHECKPOINTS = (1 << POD_CHECKPOINT_COUNT) - 1 };

/* ---- Reading the graph */

/* No plan does less work for a sequence than this run, which has a flash kernel and no padded
 * experts. Its matmuls are in int8, so that the graph shows which of them can be quantised. */
static pod_run_config plainest_run(pod_model_phase phase, int64_t seq)
{
    return (pod_run_config){.phase = phase,
                            .batch = 1,
                            .seq = seq,
                            .degrees = {1, 1, 1, 1, 1, 1},
                            .dtype = POD_I8,
                            .param_dtype = POD_BF16,
                            .grad_dtype = POD_BF16,
                            .mu_dtype = POD_BF16,
                            .kv_dtype = POD_BF16,
                            .microbatches = 1,
                            .pipeline_repeats = 1,
                            .accumulation_steps = 1,
                            .remat = POD_REMAT_FULL,
                            .saved = ALL_CHECKPOINTS,
                            .optimizer = POD_NO_OPTIMIZER};
}

static bool trace(pod_arena *arena, const pod_model *model, const pod_run_config *run,
                  pod_model_step *out)
{
    pod_error unused;
    pod_mesh *mesh;
    return pod_run_config_check(arena, model, run, &unused) == POD_OK &&
           pod_mesh_parse(arena, "dp=1", 1, &mesh, &unused) == POD_OK &&
           pod_model_build(arena, model, run, mesh, out, &unused) == POD_OK;
}

typedef struct tally {
    double routed_share; /* of the tokens' choices, those that find room at their expert */
    pod_matmul_work useful, wasted;
    double cache_elements;
} tally;

static void add_work(pod_matmul_work *work, const pod_op *product, double flops)
{
    bool is_quantised = pod_operand_type(product, 0)->dtype == POD_I8;
    *(is_quantised ? &work->quantisable_flops : &work->other_flops) += flops;
}

static void tally_products(tally *t, const pod_block *block, double runs)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        if (op->code == POD_OP_WHILE) {
            tally_products(t, op->regions.items[1], runs * (double)pod_trip_count(op));
        } else if (pod_op_is_product(op)) {
            double share = op->code == POD_OP_RAGGED_DOT ? t->routed_share : 1;
            double flops = runs * share * pod_matmul_flops(op);
            add_work(&t->useful, op, flops * (1 - op->wasted_share));
            add_work(&t->wasted, op, flops * op->wasted_share);
        }
    }
}

static tally tally_step(pod_arena *arena, const pod_model *model, const pod_run_config *run,
                        double routed_share)
{
    pod_arena *scratch = pod_arena_child(arena);
    tally t = {.routed_share = routed_share};
    pod_model_step step;
    if (trace(scratch, model, run, &step)) {
        const pod_block *main = step.graph->main;
        tally_products(&t, main, 1);
        for (int i = 0; i < main->results.count; i++) {
            const pod_value *result = main->results.items[i];
            if (result->kind && strcmp(result->kind, POD_MEMORY_CACHE) == 0)
                t.cache_elements += (double)pod_type_elements(&result->type);
        }
    }
    pod_arena_destroy(scratch);
    return t;
}

/* A checkpoint's recomputation is what the graph gains when it alone is not kept. These gains add
 * up, as long as each product leads to only one checkpoint. */
static void measure_work(pod_arena *arena, pod_run_config run, double routed_share,
                         pod_model_sums *sums)
{
    tally all_kept = tally_step(arena, sums->model, &run, routed_share);
    sums->useful = all_kept.useful;
    sums->cache_elements = all_kept.cache_elements;
    if (run.phase != POD_TRAINING)
        return;
    for (pod_activation c = 0; c < POD_CHECKPOINT_COUNT; c++) {
        run.saved = ALL_CHECKPOINTS & ~(1U << c);
        pod_matmul_work wasted = tally_step(arena, sums->model, &run, routed_share).wasted;
        sums->recomputed[c] =
            (pod_matmul_work){wasted.quantisable_flops - all_kept.wasted.quantisable_flops,
                              wasted.other_flops - all_kept.wasted.other_flops};
    }
}

/* Only what a gradient needs is counted, and not the f32 statistics of a flash kernel, since a plan
 * may have none. */
static void measure_checkpoints(pod_arena *arena, double routed_share, pod_model_sums *sums)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_run_config one_token = plainest_run(POD_TRAINING, 1);
    pod_model_step step;
    if (trace(scratch, sums->model, &one_token, &step)) {
        const int *uses = pod_count_uses(scratch, step.graph);
        for (int i = 0; i < step.saved.count; i++) {
            const pod_value *value = step.saved.items[i].value;
            if (uses[value->id] > 0 && value->type.dtype == POD_BF16)
                sums->widths[step.saved.items[i].which] += (double)pod_type_elements(&value->type);
        }
    }
    pod_arena_destroy(scratch);
    sums->widths[POD_EXPERTS_GATE] *= routed_share;
    sums->widths[POD_EXPERTS_UP] *= routed_share;
    sums->widths[POD_MLP_OUT] *= routed_share;
}

pod_model_sums pod_sum_model(pod_arena *arena, const pod_model *model, const pod_run_config *run)
{
    pod_model_sums sums = {.model = model,
                           .pipeline_periods = pod_pipeline_periods(model),
                           .period_layers = pod_layer_period(model),
                           .params = (double)pod_count_params(arena, model),
                           .expert_params = (double)pod_count_expert_params(arena, model),
                           .logit_params = (double)model->vocab * (double)model->d_model,
                           .matmul_params = (double)pod_count_dense_matrix_params(arena, model)};
    const pod_experts *experts = &model->experts;
    double routed_share = 1;
    if (experts->count) {
        routed_share = run->capacity_factor > 0 ? fmin(run->capacity_factor, 1) : 1;
        sums.matmul_params +=
            sums.expert_params * routed_share * (double)experts->top_k / (double)experts->count;
    }
    measure_work(arena, plainest_run(run->phase, run->seq), routed_share, &sums);
    measure_checkpoints(arena, routed_share, &sums);
    return sums;
}

/* ---- Scaling to a plan */

/* The speedup is never below 1, so that the time stays a bound. */
static double speedup_of(const pod_chip_spec *chip, pod_dtype dtype)
{
    if (pod_dtypes[dtype].bytes > 1)
        return 1;
    return fmax(dtype == POD_I8 ? chip->int8_speedup : chip->fp8_speedup, 1);
}

double pod_matmul_time_s(const pod_model_sums *sums, const pod_run_config *run,
                         const pod_chip_spec *chip)
{
    double speedup = speedup_of(chip, run->dtype);
    double flops = sums->useful.quantisable_flops / speedup + sums->useful.other_flops;
    for (unsigned lost = ALL_CHECKPOINTS & ~pod_kept_activations(run); lost; lost &= lost - 1) {
        const pod_matmul_work *again = &sums->recomputed[__builtin_ctz(lost)];
        flops += again->quantisable_flops / speedup + again->other_flops;
    }
    return (double)run->batch * flops / pod_device_count(run) / pod_peak_flops_per_s(chip);
}

double pod_stored_params(const pod_model_sums *sums, const pod_run_config *run)
{
    const int *degrees = run->degrees;
    double params = sums->params, other_params = sums->params - sums->expert_params;
    /* Serving copies them along cp, and all but the experts along ep. */
    if (run->phase != POD_TRAINING)
        params = (sums->expert_params + other_params * degrees[POD_EP]) * degrees[POD_CP];
    return params * degrees[POD_DP] / pod_device_count(run);
}

double pod_kv_cache_bytes(const pod_model_sums *sums, const pod_run_config *run)
{
    return (double)run->batch * sums->cache_elements * pod_dtypes[run->kv_dtype].bytes /
           pod_device_count(run);
}

double pod_checkpoint_bytes(const pod_model_sums *sums, const pod_run_config *run, bool on_host)
{
    double width = 0;
    unsigned there = on_host ? run->offloaded : ~run->offloaded;
    for (unsigned kept = ALL_CHECKPOINTS & pod_kept_activations(run) & there; kept;
         kept &= kept - 1)
        width += sums->widths[__builtin_ctz(kept)];
    return pod_dtypes[POD_BF16].bytes * width * pod_step_tokens(run) / run->accumulation_steps /
           pod_device_count(run) * pod_held_microbatches(run) / run->microbatches;
}

double pod_bubble_factor(const pod_model_sums *sums, const pod_run_config *run)
{
    int stages = run->degrees[POD_PP];
    if (stages == 1 || run->phase == POD_DECODING) /* the next tokens keep a pipeline full */
        return 1;
    double turns = (double)run->microbatches * run->pipeline_repeats;
    int64_t piped_layers = pod_piped_periods(sums->pipeline_periods, run) * sums->period_layers;
    return 1 + (stages - 1) / turns * (double)piped_layers / (double)sums->model->layers;
}
