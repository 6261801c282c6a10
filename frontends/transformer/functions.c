/* Norms, the soft cap and the softmax, which several parts of a model use. */
#include "frontends/transformer/net.h"

static pod_array *mean_over(pod_array *x, pod_logical_axes axes)
{
    double count = 1;
    for (int i = 0; i < axes.count; i++)
        count *= pod_has_dim(x->axes, axes.at[i]) ? (double)pod_size_of(x, axes.at[i]) : 1;
    return pod_mul_scalar(pod_sum(x, axes), 1 / count);
}

pod_array *pod_normalise_over(pod_visit *v, const char *name, pod_array *x, pod_logical_axes axes)
{
    const pod_model *model = v->net->model;
    if (name && !pod_has_weight(v, name))
        return x;
    pod_name_scope(v, name ? name : "head_norm");
    pod_array *wide = pod_cast(x, POD_F32);
    if (model->uses_layer_norm)
        wide = pod_sub(wide, mean_over(wide, axes));
    pod_array *variance = pod_add_scalar(mean_over(pod_mul(wide, wide), axes), model->norm_epsilon);
    pod_array *unit = pod_cast(pod_mul(wide, pod_unary(POD_FN_RSQRT, variance)), pod_dtype_of(x));
    return name ? pod_add_bias(v, name, pod_mul(unit, pod_weight_of(v, name))) : unit;
}

pod_array *pod_normalise(pod_visit *v, const char *name, pod_array *x, pod_logical_axis axis)
{
    return pod_normalise_over(v, name, x, AXES(axis));
}

pod_array *pod_soft_cap(pod_array *x, double cap)
{
    return cap > 0 ? pod_mul_scalar(pod_unary(POD_FN_TANH, pod_mul_scalar(x, 1 / cap)), cap) : x;
}

/* The product is as large as the scores and has to be stored, so it keeps their type. */
static void softmax_adjoint(pod_array *y, pod_array *gradient)
{
    pod_array *wide = pod_cast(y, POD_F32);
    pod_array *weighted = pod_cast(pod_mul(gradient, y), POD_F32);
    const pod_logical_axes *axes = y->context;
    pod_array *total = pod_sum(weighted, *axes);
    pod_add_gradient(y->inputs[0], pod_sub(weighted, pod_mul(wide, total)));
    if (y->inputs[1]) /* A sink's share is what the others leave. */
        pod_add_gradient(y->inputs[1], pod_mul(pod_add_scalar(pod_sum(wide, *axes), -1), total));
}

pod_array *pod_softmax_with_sinks(pod_array *x, pod_logical_axis axis, pod_array *sinks)
{
    pod_logical_axes axes = AXES(axis);
    pod_array *wide = pod_cast(pod_detach(x), POD_F32), *largest = pod_reduce_max(wide, axes);
    if (sinks)
        largest = pod_binary(POD_FN_MAXIMUM, largest, sinks);
    pod_array *powers = pod_unary(POD_FN_EXPONENTIAL, pod_sub(wide, largest));
    pod_array *sum = pod_sum(powers, axes);
    if (sinks)
        sum = pod_add(sum, pod_unary(POD_FN_EXPONENTIAL, pod_sub(pod_detach(sinks), largest)));
    pod_array *y = pod_cast(pod_div(powers, sum), pod_dtype_of(x));
    y->context = pod_arena_copy(x->tracer->arena, &axes, 1, sizeof axes);
    return pod_record(y, softmax_adjoint, x, sinks, NULL);
}

pod_array *pod_softmax(pod_array *x, pod_logical_axis axis)
{
    return pod_softmax_with_sinks(x, axis, NULL);
}
