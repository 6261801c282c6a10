#include "frontends/model/run_config.h"

#include "base/units.h"
#include "frontends/model/parallelism.h"

#include <inttypes.h>

/* So that no array's bytes overflow. */
#define MOST_ELEMENTS 0x1p56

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

static pod_status check_param_dtype(const pod_run_config *run, pod_error *err)
{
    const char *name = pod_dtypes[run->param_dtype].name;
    bool has_4_bits = run->param_dtype == POD_I4 || run->param_dtype == POD_F4E2M1FN;
    if (!has_4_bits)
        POD_TRY(check_dtype("--param-dtype", run->param_dtype, err));
    if (run->phase == POD_TRAINING && pod_dtypes[run->param_dtype].bytes == 1)
        return pod_fail(err, POD_EINVAL,
                        "--param-dtype: weights in %s are too coarse to train; --dtype %s "
                        "quantises only the matmuls",
                        name, has_4_bits ? "int8" : name);
    return POD_OK;
}

static pod_status check_state_dtype(const char *flag, pod_dtype dtype, pod_error *err)
{
    if (dtype == POD_BF16 || dtype == POD_F32)
        return POD_OK;
    return pod_fail(err, POD_EINVAL, "%s: choose bf16 or f32, not %s", flag,
                    pod_dtypes[dtype].name);
}

static pod_status check_training(const pod_model *model, const pod_run_config *run, pod_error *err)
{
    POD_TRY(check_state_dtype("--grad-dtype", run->grad_dtype, err));
    POD_TRY(check_state_dtype("--mu-dtype", run->mu_dtype, err));
    if (run->mtp_layers && (model->layer_input_dim || model->kv_shared_layers))
        return pod_fail(err, POD_EINVAL,
                        "--mtp-layers: an extra layer cannot follow layers that have inputs of "
                        "their own or borrow their keys");
    if (run->mtp_layers >= run->seq)
        return pod_fail(err, POD_EINVAL,
                        "--mtp-layers: %d layers need a sequence of more than %" PRId64 " tokens",
                        run->mtp_layers, run->seq);
    if (run->vocab_tiles > 1 && run->seq % run->vocab_tiles)
        return pod_fail(err, POD_EINVAL,
                        "--vocab-tiles: %d tiles do not divide a sequence of %" PRId64
                        " tokens; %" PRId64 " would",
                        run->vocab_tiles, run->seq, pod_gcd(run->seq, run->vocab_tiles));
    return POD_OK;
}

/* The logits, the attention scores, or one activation of every layer. */
static double largest_array_elements(const pod_model *model, const pod_run_config *run)
{
    int64_t width = pod_max(pod_max(model->d_model, model->d_ff),
                            model->heads * pod_max(model->head_dim, model->global.head_dim));
    int64_t per_token =
        pod_max(pod_max(model->vocab, model->heads * run->seq), model->layers * width);
    return (double)run->batch * (double)run->seq * (double)per_token;
}

pod_status pod_run_config_check(pod_arena *arena, const pod_model *model, const pod_run_config *run,
                                pod_error *err)
{
    POD_TRY(check_dtype("--dtype", run->dtype, err));
    POD_TRY(check_param_dtype(run, err));
    POD_TRY(check_dtype("--kv-dtype", run->kv_dtype, err));
    if (run->phase == POD_TRAINING)
        POD_TRY(check_training(model, run, err));
    if (run->mtp_layers && (model->layer_input_dim || model->kv_shared_layers))
        return pod_fail(err, POD_EINVAL,
                        "--mtp-layers cannot go with layers that have inputs of their own, or that "
                        "share keys and values");
    if (model->positions && run->seq > model->positions)
        return pod_fail(err, POD_EINVAL,
                        "the model has %" PRId64 " positions, fewer than %" PRId64
                        " tokens; shorten the sequence, or add ',positions=%" PRId64 "' to --model",
                        model->positions, run->seq, run->seq);
    if (largest_array_elements(model, run) > MOST_ELEMENTS)
        return pod_fail(err, POD_EINVAL,
                        "%" PRId64 " sequences of %" PRId64
                        " tokens make arrays too large to count",
                        run->batch, run->seq);
    if (pod_find_divisibility_error(model, run) != POD_DIVIDES)
        return pod_refuse_indivisible(arena, model, run, err);
    return POD_OK;
}

double pod_least_moment_bytes(const pod_run_config *run)
{
    if (run->phase != POD_TRAINING || run->offloads_optimizer || !pod_has_momentum(run))
        return 0;
    return pod_dtypes[run->mu_dtype].bytes +
           (run->optimizer == POD_ADAMW ? pod_param_bytes(run) : 0);
}

unsigned pod_mlp_in_parts(const pod_model *model)
{
    const pod_experts *experts = &model->experts;
    unsigned parts = 0;
    if (pod_count_expert_layers(model) < model->layers || experts->shared_d_ff)
        parts |= (unsigned)model->has_gated_mlp << POD_MLP_GATE | 1U << POD_MLP_UP;
    if (experts->count)
        parts |= (unsigned)model->has_gated_mlp << POD_EXPERTS_GATE | 1U << POD_EXPERTS_UP;
    return parts;
}

unsigned pod_kept_activations(const pod_run_config *run)
{
    const unsigned all = (2U << POD_OTHER_ACTIVATION) - 1;
    const unsigned weight_products = all & ~(1U << POD_CONTEXT | 1U << POD_OTHER_ACTIVATION);
    if (run->phase != POD_TRAINING)
        return 0;
    if (run->remat == POD_REMAT_NONE)
        return all;
    return 1U << POD_LAYER_INPUT | run->saved | run->offloaded |
           (run->remat == POD_REMAT_MINIMAL ? weight_products : 0);
}

bool pod_keeps(const pod_run_config *run, pod_activation which)
{
    return pod_kept_activations(run) >> which & 1;
}
