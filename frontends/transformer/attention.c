/* Multi-head, grouped-query and latent attention, over a sequence or over the cache. */
#include "frontends/transformer/net.h"
#include "frontends/transformer/rotary.h"

#include "base/units.h"

/* Far below any score, and finite in bf16. */
#define MASKED_SCORE (-1e30)

static pod_array *project(pod_visit *v, const char *name, pod_activation which, pod_array *x,
                          pod_logical_axes axes)
{
    return pod_add_bias(v, name, pod_keep(v, which, pod_project(v, name, x, axes)));
}

static pod_array *scale_scores(const pod_model *model, pod_array *scores)
{
    return pod_soft_cap(pod_mul_scalar(scores, model->query_scale), model->score_cap);
}

pod_array *pod_sinks_of(pod_visit *v)
{
    return pod_has_weight(v, "sinks") ? pod_cast(pod_weight_of(v, "sinks"), POD_F32) : NULL;
}

/* Gives, for each query, how many of the keys before its own it may see. */
static pod_array *reach_of(pod_net *net, int64_t window)
{
    if (!net->model->is_chunked)
        return pod_scalar(&net->tracer, POD_I32, (double)window - 1);
    return pod_binary_scalar(POD_FN_REMAINDER, pod_positions(net), (double)window);
}

static pod_array *attend_densely(pod_visit *v, pod_array *q, pod_array *k, pod_array *values)
{
    pod_net *net = v->net;
    int64_t keys = pod_size_of(k, ACTIVATION_KV_LENGTH),
            window = pod_layer_window(net->model, v->stack->first_layer);
    pod_array *key_positions = pod_iota(q->tracer, ACTIVATION_KV_LENGTH, keys);
    pod_array *lag = pod_sub(pod_positions(net), key_positions);
    pod_array *is_visible = pod_compare_scalar(lag, POD_GE, 0);
    if (window)
        is_visible =
            pod_binary(POD_FN_AND, is_visible, pod_compare(lag, POD_LE, reach_of(net, window)));
    pod_scope *scope = &net->tracer.scope, outside = *scope;
    pod_attention mask = {.window = window, .is_chunked = net->model->is_chunked};
    scope->useful_share *= pod_attended_share(&mask, keys);
    pod_array *scores = scale_scores(net->model, pod_contract(q, k, AXES(QK_HEAD_DIM)));
    scores = pod_where(is_visible, scores, pod_scalar(q->tracer, net->dtype, MASKED_SCORE));
    pod_array *weights =
        pod_keep(v, POD_OTHER_ACTIVATION,
                 pod_softmax_with_sinks(scores, ACTIVATION_KV_LENGTH, pod_sinks_of(v)));
    pod_array *context = pod_contract(weights, values, AXES(ACTIVATION_KV_LENGTH));
    *scope = outside;
    return context;
}

static pod_array *attend(pod_visit *v, pod_array *q, pod_array *k, pod_array *values)
{
    pod_name_scope(v, "attention");
    if (!v->net->run->has_dense_attention)
        return pod_flash_attention(v, q, k, values);
    /* Under context parallelism, each device gathers all the keys and values. */
    k = pod_relabel(k, ACTIVATION_LENGTH, ACTIVATION_KV_LENGTH);
    values = pod_relabel(values, ACTIVATION_LENGTH, ACTIVATION_KV_LENGTH);
    return attend_densely(v, q, k, values);
}

#define QUERY_AXES AXES(ACTIVATION_BATCH, KV_HEADS, Q_HEADS)
#define QUERY_AXES_AT_CACHE AXES(CACHE_BATCH, CACHE_HEADS, CACHE_Q_HEADS)

/* A layer has a product for its keys and one for its values. Latent keys come in two parts. */
static pod_array *multiply_cache(pod_net *net, pod_array *x, pod_array *cache,
                                 pod_logical_axes axes)
{
    pod_tracer *t = &net->tracer;
    int devices = pod_axes_size(t->builder.graph->mesh, &t->rules[CACHE_BATCH]);
    t->scope.cached_sequences = (double)pod_ceil_div(pod_size_of(cache, CACHE_BATCH), devices) /
                                (net->model->latent.kv_rank ? 3 : 2);
    pod_array *product = pod_contract(x, cache, axes);
    t->scope.cached_sequences = 0;
    return product;
}

/* The queries go to where their part of the cache is. */
static pod_array *score_cache(pod_net *net, pod_array *q, pod_array *keys, pod_logical_axes axes)
{
    return multiply_cache(net, pod_relabel_all(q, QUERY_AXES, QUERY_AXES_AT_CACHE), keys, axes);
}

/* A chunk fills its cache from the start, and what lies beyond is left from the chunk before. */
static pod_array *mask_older_chunk(pod_net *net, pod_array *scores, int64_t chunk)
{
    pod_array *places = pod_iota(&net->tracer, CACHE_SEQUENCE, pod_size_of(scores, CACHE_SEQUENCE));
    pod_array *is_visible =
        pod_compare_scalar(places, POD_LE, (double)((net->run->seq - 1) % chunk));
    return pod_where(is_visible, scores, pod_scalar(&net->tracer, net->dtype, MASKED_SCORE));
}

/* The cache is full, so only a chunk needs a mask. */
static pod_array *weigh_cache(pod_visit *v, pod_array *scores, pod_array *values)
{
    const pod_model *model = v->net->model;
    int64_t window = pod_layer_window(model, v->stack->first_layer);
    scores = scale_scores(model, scores);
    if (window && model->is_chunked)
        scores = mask_older_chunk(v->net, scores, window);
    pod_array *sinks = pod_sinks_of(v);
    if (sinks)
        sinks = pod_relabel_all(sinks, QUERY_AXES, QUERY_AXES_AT_CACHE);
    pod_array *weights = pod_softmax_with_sinks(scores, CACHE_SEQUENCE, sinks);
    pod_array *context = multiply_cache(v->net, weights, values, AXES(CACHE_SEQUENCE));
    return pod_relabel_all(context, QUERY_AXES_AT_CACHE, QUERY_AXES);
}

/* Gives queries or keys their norm and their position. */
static pod_array *prepare_heads(pod_visit *v, const char *norm, pod_array *x)
{
    const pod_model *model = v->net->model;
    x = pod_normalise_over(v, norm, x,
                           model->has_wide_qk_norms ? AXES(KV_HEADS, Q_HEADS, QK_HEAD_DIM)
                                                    : AXES(QK_HEAD_DIM));
    if (model->global.has_no_rope && pod_is_global_layer(model, v->stack->first_layer))
        return x;
    x = pod_rotate(v, x);
    return model->has_unit_qk_norms ? pod_normalise(v, NULL, x, QK_HEAD_DIM) : x;
}

/* Llama 4 sharpens the attention of its global layers as the context grows. */
static pod_array *grow_queries(pod_visit *v, pod_array *q)
{
    const pod_global_layers *global = &v->net->model->global;
    if (global->query_growth == 0 || !pod_is_global_layer(v->net->model, v->stack->first_layer))
        return q;
    pod_array *steps = pod_binary_scalar(POD_FN_DIVIDE, pod_add_scalar(pod_positions(v->net), 1),
                                         (double)global->growth_step);
    pod_array *growth = pod_unary(POD_FN_LOG, pod_add_scalar(pod_cast(steps, POD_F32), 1));
    growth = pod_add_scalar(pod_mul_scalar(growth, global->query_growth), 1);
    return pod_mul(q, pod_cast(growth, pod_dtype_of(q)));
}

/* A layer without weights for its values takes the keys, as they are before their norm. */
static pod_array *values_of(pod_visit *v, pod_array *x, pod_array *raw_keys)
{
    pod_array *values = pod_has_weight(v, "value")
                            ? project(v, "value", POD_VALUES, x, AXES(ACTIVATION_EMBED))
                            : pod_relabel(raw_keys, QK_HEAD_DIM, V_HEAD_DIM);
    return v->net->model->has_value_norms ? pod_normalise(v, NULL, values, V_HEAD_DIM) : values;
}

static pod_array *plain_context(pod_visit *v, pod_array *x)
{
    pod_array *q = project(v, "query", POD_QUERIES, x, AXES(ACTIVATION_EMBED));
    q = grow_queries(v, prepare_heads(v, "query_norm", q));
    pod_array *k, *values;
    if (pod_layer_borrows_kv(v->net->model, v->stack->first_layer)) {
        k = pod_borrow(v, POD_KEYS);
        values = pod_borrow(v, POD_VALUES);
    } else {
        pod_array *raw_keys = project(v, "key", POD_KEYS, x, AXES(ACTIVATION_EMBED));
        k = pod_update_cache(v, "key", prepare_heads(v, "key_norm", raw_keys));
        pod_lend(v, POD_KEYS, k);
        values = pod_update_cache(v, "value", values_of(v, x, raw_keys));
        pod_lend(v, POD_VALUES, values);
    }
    if (v->net->run->phase != POD_DECODING)
        return attend(v, q, k, values);
    pod_name_scope(v, "attention");
    return weigh_cache(v, score_cache(v->net, q, k, AXES(QK_HEAD_DIM)), values);
}

/* The narrow projections run where the tokens already are, and their results are gathered. */
static pod_array *compress(pod_visit *v, const char *name, pod_activation which, pod_array *x)
{
    return pod_gather_sequence(project(v, name, which, x, AXES(ACTIVATION_EMBED)));
}

static pod_array *latent_context(pod_visit *v, pod_array *x)
{
    pod_net *net = v->net;
    const pod_latent *sizes = &net->model->latent;
    int64_t width = net->model->head_dim, plain_width = width - sizes->rope_dim;
    pod_array *q =
        sizes->q_rank ? compress(v, "query_down", POD_QUERIES, x) : pod_gather_sequence(x);
    q = project(v, "query", POD_QUERIES, pod_normalise(v, "query_norm", q, ACTIVATION_Q_LORA),
                AXES(ACTIVATION_Q_LORA, ACTIVATION_EMBED));
    pod_array *q_plain = pod_slice_in_dim(q, QK_HEAD_DIM, 0, plain_width);
    pod_array *q_rope = pod_rotate(v, pod_slice_in_dim(q, QK_HEAD_DIM, plain_width, width));
    pod_array *latent = compress(v, "latent_down", POD_KEYS, x);
    latent =
        pod_update_cache(v, "latent", pod_normalise(v, "latent_norm", latent, ACTIVATION_KV_LORA));
    pod_array *k_rope =
        pod_update_cache(v, "key_rope", pod_rotate(v, compress(v, "key_rope", POD_KEYS, x)));
    if (net->run->phase != POD_DECODING) {
        pod_array *k = pod_concat(project(v, "key", POD_KEYS, latent, AXES(ACTIVATION_KV_LORA)),
                                  k_rope, QK_HEAD_DIM);
        pod_array *values = project(v, "value", POD_VALUES, latent, AXES(ACTIVATION_KV_LORA));
        return attend(v, pod_concat(q_plain, q_rope, QK_HEAD_DIM), k, values);
    }
    /* The expansions move over to the query's side, so that the cache is read as it is. */
    pod_array *q_latent = pod_project(v, "key", q_plain, AXES(QK_HEAD_DIM));
    pod_name_scope(v, "attention");
    pod_array *scores = score_cache(net, q_latent, latent, AXES(ACTIVATION_KV_LORA));
    scores = pod_add(scores, score_cache(net, q_rope, k_rope, AXES(QK_HEAD_DIM)));
    return pod_project(v, "value", weigh_cache(v, scores, latent), AXES(ACTIVATION_KV_LORA));
}

pod_array *pod_attention_parts(pod_visit *v, pod_array *x)
{
    pod_array *context = v->net->model->latent.kv_rank ? latent_context(v, x)
                                                       : plain_context(v, pod_gather_sequence(x));
    return pod_project(v, "out", pod_keep(v, POD_CONTEXT, context),
                       AXES(KV_HEADS, Q_HEADS, V_HEAD_DIM));
}

pod_array *pod_attention_block(pod_visit *v, pod_array *x)
{
    pod_array *y = pod_scatter_sequence(pod_attention_parts(v, x));
    return pod_add_bias(v, "out", pod_keep(v, POD_ATTENTION_OUT, y));
}
