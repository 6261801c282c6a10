/* A transformer's layer, and what stands before and after the layers. */
#include "workloads/transformer/net.h"

#include <math.h>

void pod_enter(const pod_visit *v, const char *part)
{
    pod_tracer *t = &v->net->tracer;
    t->site.name = v->slot->name ? pod_format(t->arena, "%s.%s", v->slot->name, part) : part;
}

pod_array *pod_normalise(pod_visit *v, const char *name, pod_array *x, char letter)
{
    const pod_model *model = v->net->model;
    if (!pod_has_weight(v, name))
        return x;
    pod_enter(v, name);
    pod_array *wide = pod_cast(x, POD_F32);
    if (model->uses_layer_norm)
        wide = pod_minus(wide, pod_mean(wide, letter));
    pod_array *variance = pod_offset(pod_mean(pod_mul(wide, wide), letter), model->norm_epsilon);
    pod_array *unit = pod_cast(pod_mul(wide, pod_apply(POD_FN_RSQRT, variance)), pod_dtype_of(x));
    return pod_add_bias(v, name, pod_mul(unit, pod_weight_of(v, name)));
}

pod_array *pod_soft_cap(pod_array *x, double cap)
{
    return cap > 0 ? pod_scaled(pod_apply(POD_FN_TANH, pod_scaled(x, 1 / cap)), cap) : x;
}

static void softmax_adjoint(pod_array *y, pod_array *gradient)
{
    pod_array *wide = pod_cast(y, POD_F32), *weighted = pod_mul(pod_cast(gradient, POD_F32), wide);
    pod_give_gradient(y->inputs[0],
                      pod_minus(weighted, pod_mul(wide, pod_sum(weighted, y->context))));
}

/* In f32, with a result of x's own type. */
pod_array *pod_softmax(pod_array *x, char letter)
{
    char *letters = pod_format(x->tracer->arena, "%c", letter);
    pod_array *wide = pod_cast(pod_detach(x), POD_F32);
    pod_array *powers = pod_apply(POD_FN_EXPONENTIAL, pod_minus(wide, pod_largest(wide, letters)));
    pod_array *y = pod_cast(pod_div(powers, pod_sum(powers, letters)), pod_dtype_of(x));
    y->context = letters;
    return pod_record(y, softmax_adjoint, x, NULL, NULL);
}

pod_array *pod_positions(pod_net *net)
{
    const pod_recipe *recipe = net->recipe;
    return recipe->phase == POD_DECODING
               ? pod_offset(pod_count_along(&net->tracer, 's', 1), (double)recipe->seq - 1)
               : pod_count_along(&net->tracer, 's', recipe->seq);
}

static pod_visit *visit_outer(pod_net *net)
{
    return pod_arena_copy(net->tracer.arena, &(pod_visit){.net = net, .slot = &net->outer}, 1,
                          sizeof(pod_visit));
}

pod_array *pod_embed(pod_net *net, pod_array *tokens)
{
    const pod_model *model = net->model;
    pod_visit *v = visit_outer(net);
    pod_array *x = pod_look_up(v, "embedding", 'v', tokens);
    if (model->scales_embeddings)
        x = pod_scaled(x, sqrt((double)model->d_model));
    if (!model->positions)
        return x;
    pod_shape shape = pod_shape_of(tokens);
    return pod_plus(x, pod_look_up(v, "positions", 't', pod_arrange(pod_positions(net), &shape)));
}

pod_array *pod_logits(pod_net *net, pod_array *x)
{
    pod_visit *v = visit_outer(net);
    x = pod_relabel(pod_normalise(v, "final_norm", x, 'd'), "S", "s");
    pod_enter(v, "logits");
    pod_array *logits =
        pod_contract(x, pod_weight_of(v, net->model->is_tied ? "embedding" : "logits"), "d");
    logits->value->kind = POD_MEMORY_LOGITS;
    logits = pod_soft_cap(logits, net->model->logit_cap);
    logits->value->kind = logits->value->name = POD_MEMORY_LOGITS;
    return logits;
}

static pod_array *feed_forward(pod_visit *v, pod_array *x)
{
    const pod_model *model = v->net->model;
    bool has_experts = pod_layer_has_experts(model, v->slot->first_layer);
    pod_array *routed = has_experts ? pod_experts_block(v, x) : NULL;
    if (has_experts && !model->experts.shared_d_ff)
        return routed;
    pod_array *y = pod_relabel(pod_mlp(v, "mlp", pod_relabel(x, "S", "s")), "s", "S");
    y = pod_add_bias(v, "mlp_down", pod_keep(v, POD_MLP_OUT, y));
    return routed ? pod_plus(y, routed) : y;
}

pod_array *pod_layer(pod_visit *v, pod_array *x)
{
    pod_enter(v, "layer_input");
    x = pod_keep(v, POD_LAYER_INPUT, x);
    pod_array *y = pod_keep(v, POD_OTHER_ACTIVATION, pod_normalise(v, "attention_norm", x, 'd'));
    x = pod_plus(x, pod_normalise(v, "attention_post_norm", pod_attention_block(v, y), 'd'));
    y = pod_keep(v, POD_OTHER_ACTIVATION, pod_normalise(v, "mlp_norm", x, 'd'));
    return pod_plus(x, pod_normalise(v, "mlp_post_norm", feed_forward(v, y), 'd'));
}
