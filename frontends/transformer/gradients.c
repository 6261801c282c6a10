/* The sums of the weights' gradients, over the visits to a layer and the replicas. */
#include "frontends/transformer/net.h"

typedef struct use {
    const pod_visit *visit;
    pod_param *param;
} use;

bool pod_is_copied_to_stages(const pod_net *net, const pod_param *param)
{
    return net->run->schedule == POD_1F1B && !pod_has_dim(param->array->axes, STAGE);
}

static pod_variable *start_sum(pod_net *net, const pod_param *param)
{
    pod_shape shape = pod_shape_of(param->array);
    if (net->sums_late)
        shape = pod_shape_of_many(param->array, REPLICA, net->run->degrees[POD_DP]);
    else
        pod_shape_relabel(&shape, AXES(EMBED), AXES(OPTIMIZER_EMBED));
    if (pod_is_copied_to_stages(net, param))
        pod_shape_add(&shape, STAGE, net->run->degrees[POD_PP]);
    shape.type.dtype = net->run->grad_dtype;
    const char *name = pod_format(net->tracer.arena, "gradient of %s", param->array->value->name);
    return pod_outer_zeros(&net->tracer, &shape, name, POD_MEMORY_GRADIENTS);
}

/* Undoes the gather, for just those dimensions that the weight has sharded when it is stored. */
static pod_array *scatter(const pod_net *net, const pod_weight *weight, pod_array *gradient)
{
    pod_logical_axes stored = STORED_AXES;
    for (int i = 0; i < stored.count; i++)
        if (!pod_has_dim(weight->axes, stored.at[i]))
            stored.at[i] = GATHERED_AXES.at[i];
    gradient = pod_relabel_all(gradient, GATHERED_AXES, stored);
    return net->sums_late ? gradient : pod_relabel(gradient, EMBED, OPTIMIZER_EMBED);
}

/* The gradient of an int8 product is summed over the devices in int32, and only then scaled. */
static pod_array *scatter_gradient(const pod_net *net, const pod_weight *weight,
                                   pod_array *gradient)
{
    if (!gradient->codes || pod_dtype_of(gradient->codes) != POD_I32)
        return scatter(net, weight, gradient);
    pod_shape shape = pod_shape_of(gradient);
    pod_array *sums = scatter(net, weight, pod_align_to(gradient->codes, &shape));
    return pod_mul(pod_cast(sums, pod_dtype_of(gradient)), scatter(net, weight, gradient->scale));
}

static pod_array *accumulate(const pod_visit *v, pod_array *sum, pod_array *gradient)
{
    if (!v->row)
        return pod_add(sum, gradient);
    bool is_only_visit =
        !v->is_working && v->net->run->accumulation_steps == 1 && v->net->run->schedule != POD_1F1B;
    return is_only_visit ? pod_set_at(sum, AXES(LAYERS), &v->row, gradient)
                         : pod_add_at(sum, LAYERS, v->row, gradient);
}

static void weight_adjoint(pod_array *weight, pod_array *gradient)
{
    const use *u = weight->context;
    pod_net *net = u->visit->net;
    pod_param *param = u->param;
    if (!param->gradient)
        param->gradient = start_sum(net, param);
    pod_array *sum = pod_variable_get(param->gradient);
    if (pod_is_large_weight(&param->weight))
        gradient = scatter_gradient(net, &param->weight, gradient);
    gradient->value->name = sum->value->name;
    pod_variable_set(param->gradient,
                     accumulate(u->visit, sum, pod_cast(gradient, pod_dtype_of(sum))));
}

pod_array *pod_watch_weight(const pod_visit *v, pod_param *param, pod_array *weight)
{
    use *u = POD_NEW(v->net->tracer.arena, use, 1);
    *u = (use){v, param};
    return pod_watch(weight, weight_adjoint, u);
}

pod_array *pod_gradient_of(pod_net *net, const pod_param *param)
{
    pod_array *sum = param->gradient->array;
    bool is_copied = pod_is_copied_to_stages(net, param);
    if (!net->sums_late && !is_copied)
        return sum;
    pod_logical_axes apart = !is_copied       ? AXES(REPLICA)
                             : net->sums_late ? AXES(REPLICA, STAGE)
                                              : AXES(STAGE);
    pod_array *total =
        pod_relabel(pod_sum(pod_cast(sum, net->dtype), apart), EMBED, OPTIMIZER_EMBED);
    pod_label(total, sum->value->name, POD_MEMORY_GRADIENTS);
    return pod_cast(total, pod_dtype_of(sum));
}
