/* Prefill and decode: from tokens to the logits of the next one, and the KV cache. */
#include "frontends/transformer/net.h"

void pod_trace_serving(pod_net *net)
{
    const pod_run_config *run = net->run;
    int64_t length = run->phase == POD_DECODING ? 1 : run->seq;
    net->tracer.scales_each_token = true;
    pod_array *tokens = pod_token_argument(net, "tokens", length, false);
    tokens = pod_take_along(tokens, ACCUMULATION_STEP, pod_scalar(&net->tracer, POD_I32, 0));
    pod_array *x = pod_run_layers(net, POD_FORWARDS, pod_embed(net, tokens));
    net->tracer.scope.name = "last token";
    pod_array *logits =
        pod_logits(net, pod_take_along(x, ACTIVATION_NORM_LENGTH,
                                       pod_scalar(&net->tracer, POD_I32, (double)length - 1)));

    pod_shape apart = pod_shape_without(tokens, AXES(ACTIVATION_LENGTH)), joined = {0};
    pod_shape_add(&apart, VOCAB, net->model->vocab);
    pod_shape_add(&joined, GLOBAL_BATCH, run->batch);
    pod_shape_add(&joined, VOCAB, net->model->vocab);
    pod_net_result(net, pod_reshape(pod_align_to(logits, &apart), &joined), "logits",
                   POD_MEMORY_LOGITS);
    for (int i = 0; i < net->caches.count; i++) {
        pod_array *cache = pod_variable_get(net->caches.items[i]);
        pod_net_result(net, cache, cache->value->name, POD_MEMORY_CACHE);
    }
}
