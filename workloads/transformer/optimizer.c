/* AdamW and plain descent, on gradients clipped to a global norm. The constants are MaxText's. */
#include "workloads/transformer/net.h"

#define FIRST_DECAY 0.9
#define SECOND_DECAY 0.95
#define EPSILON 1e-8
#define WEIGHT_DECAY 0.1
#define LARGEST_NORM 1.0

static pod_array **declare_moment(pod_net *net, const char *prefix)
{
    pod_arena *arena = net->tracer.arena;
    pod_array **moments = POD_NEW(arena, pod_array *, net->params.count);
    for (int i = 0; i < net->params.count; i++) {
        const pod_array *weight = net->params.items[i]->array;
        pod_shape shape = pod_shape_of(weight);
        pod_shape_relabel(&shape, "D", "Z");
        const char *name = pod_format(arena, "%s of %s", prefix, weight->value->name);
        moments[i] = pod_net_argument(net, &shape, name, POD_MEMORY_OPTIMIZER, (pod_filling){0});
        moments[i]->value->is_offloaded = net->recipe->offloads_optimizer;
    }
    return moments;
}

pod_moments pod_declare_moments(pod_net *net)
{
    pod_moments moments = {0};
    if (net->recipe->optimizer == POD_ADAMW) {
        moments.first = declare_moment(net, "mu");
        moments.second = declare_moment(net, "nu");
        moments.steps = pod_net_argument(net, &(pod_shape){.type.dtype = POD_F32}, "steps",
                                         POD_MEMORY_OPTIMIZER, (pod_filling){0});
    }
    if (net->recipe->optimizer == POD_NO_OPTIMIZER)
        return moments;
    const pod_values *state = &net->tracer.builder.graph->main->arguments;
    net->step->state_count = state->count;
    for (int i = 0; i < state->count; i++)
        state->items[i]->is_donated = true;
    return moments;
}

static pod_array *clipping_factor(pod_tracer *t, pod_array *const *gradients, int count)
{
    pod_array *squares = NULL;
    for (int i = 0; i < count; i++) {
        /* Not as a product, which would be merged with AdamW's and stored until the update. */
        pod_array *sum = pod_sum(pod_apply(POD_FN_SQUARE, gradients[i]), gradients[i]->dims);
        squares = squares ? pod_plus(squares, sum) : sum;
    }
    pod_array *norm =
        pod_combine_number(POD_FN_MAXIMUM, pod_apply(POD_FN_SQRT, squares), LARGEST_NORM);
    return pod_div(pod_number(t, POD_F32, LARGEST_NORM), norm);
}

/* Replaces *moment by its next value, and gives that in f32, corrected for its start from zero. */
static pod_array *advance(pod_array **moment, double decay, pod_array *sample, pod_array *factor,
                          pod_array *steps)
{
    const pod_value *old = (*moment)->value;
    pod_array *kept =
        pod_scaled(pod_cast(old->is_offloaded ? pod_transfer(*moment) : *moment, POD_F32), decay);
    pod_array *next =
        pod_cast(pod_plus(kept, pod_mul(sample, pod_scaled(factor, 1 - decay))), old->type.dtype);
    next->value->kind = old->kind;
    next->value->name = old->name;
    *moment = old->is_offloaded ? pod_transfer(next) : next;
    pod_array *unseen = pod_combine(POD_FN_POWER, pod_number(steps->tracer, POD_F32, decay), steps);
    return pod_div(pod_cast(next, POD_F32), pod_offset(pod_scaled(unseen, -1), 1));
}

static pod_array *adamw_change(const pod_moments *moments, int i, pod_array *weight,
                               pod_array *gradient, pod_array *factor, pod_array *steps)
{
    pod_array *mean = advance(&moments->first[i], FIRST_DECAY, gradient, factor, steps);
    pod_array *square = pod_mul(gradient, gradient);
    square = advance(&moments->second[i], SECOND_DECAY, square, pod_mul(factor, factor), steps);
    pod_array *change = pod_div(mean, pod_offset(pod_apply(POD_FN_SQRT, square), EPSILON));
    return pod_plus(change, pod_scaled(weight, WEIGHT_DECAY));
}

static void update(pod_net *net, const pod_moments *moments, pod_array *const *gradients)
{
    int count = net->params.count;
    pod_array *factor = clipping_factor(&net->tracer, gradients, count);
    pod_array *steps = moments->steps ? pod_offset(moments->steps, 1) : NULL;
    for (int i = 0; i < count; i++) {
        pod_array *old = net->params.items[i]->array,
                  *weight = pod_cast(pod_relabel(old, "D", "Z"), POD_F32);
        pod_array *change = steps ? adamw_change(moments, i, weight, gradients[i], factor, steps)
                                  : pod_mul(gradients[i], factor);
        weight = pod_cast(pod_minus(weight, pod_scaled(change, net->recipe->learning_rate)),
                          pod_dtype_of(old));
        weight->value->kind = POD_MEMORY_WEIGHTS;
        pod_net_result(net, pod_relabel(weight, "Z", "D"), old->value->name, POD_MEMORY_WEIGHTS);
    }
    if (!steps)
        return;
    for (int i = 0; i < 2 * count; i++) {
        pod_array *moment = i < count ? moments->first[i] : moments->second[i - count];
        pod_net_result(net, moment, moment->value->name, POD_MEMORY_OPTIMIZER);
    }
    pod_net_result(net, steps, "steps", POD_MEMORY_OPTIMIZER);
}

void pod_optimise(pod_net *net, const pod_moments *moments)
{
    bool has_optimizer = net->recipe->optimizer != POD_NO_OPTIMIZER;
    pod_array **gradients = POD_NEW(net->tracer.arena, pod_array *, net->params.count);
    net->tracer.site.name = "sum of gradients";
    for (int i = 0; i < net->params.count; i++) {
        const pod_param *param = net->params.items[i];
        pod_array *gradient = pod_gradient_of(net, param);
        if (!has_optimizer)
            pod_net_result(net, gradient, param->gradient->array->value->name,
                           POD_MEMORY_GRADIENTS);
        gradients[i] = pod_cast(gradient, POD_F32);
    }
    net->tracer.site.name = "optimizer";
    if (has_optimizer)
        update(net, moments, gradients);
}
