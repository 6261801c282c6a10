/* Weights: as arguments, and on their way to a matmul. */
#include "frontends/transformer/net.h"

#include "frontends/model/expert_load.h"

#include <math.h>

/* A quantised weight's largest code stands for this many standard deviations of a fresh weight. */
#define CODED_DEVIATIONS 4.0

static double deviation_of(const pod_weight *weight)
{
    return 1 / sqrt((double)weight->fan_in);
}

/* Gives what one code of a quantised weight is worth. */
static double code_scale(const pod_weight *weight, pod_dtype dtype)
{
    return CODED_DEVIATIONS * deviation_of(weight) / pod_largest_code(dtype);
}

/* A norm starts as ones and a bias as zeros. The others keep the variance of what they multiply. */
static pod_initializer fresh_weight(const pod_layer_stack *stack, const pod_weight *weight,
                                    pod_dtype dtype)
{
    if (!pod_is_large_weight(weight))
        return (pod_initializer){.how = POD_INIT_CONSTANT,
                                 .amount = weight->role == POD_NORM_SCALE ? 1 : 0};
    double largest = sqrt(3) * deviation_of(weight);
    if (pod_is_quantised(dtype))
        largest /= code_scale(weight, dtype);
    return (pod_initializer){POD_INIT_UNIFORM, largest, weight->name, stack->layers};
}

static const char *full_name(pod_arena *arena, const pod_layer_stack *stack, const char *part)
{
    return stack->name ? pod_format(arena, "%s.%s", stack->name, part) : part;
}

static pod_array *declare_trained(pod_net *net, const pod_layer_stack *stack, const pod_weight *w,
                                  pod_shape shape)
{
    shape.type.dtype = net->run->param_dtype;
    if (pod_is_quantised(shape.type.dtype) && !pod_is_large_weight(w))
        shape.type.dtype = net->dtype;
    return pod_net_argument(net, &shape, full_name(net->tracer.arena, stack, w->name),
                            POD_MEMORY_WEIGHTS, fresh_weight(stack, w, shape.type.dtype));
}

static pod_array *declare_untrained(pod_net *net, const pod_layer_stack *stack, const pod_weight *w,
                                    pod_shape shape)
{
    pod_tracer *t = &net->tracer;
    pod_builder aside = {.graph = t->builder.graph, .block = &net->untrained};
    shape.type.dtype = POD_F32;
    pod_array *x = pod_array_of(t, pod_add_argument(&aside, &shape.type), shape.axes);
    pod_label(x, full_name(t->arena, stack, w->name), POD_MEMORY_WEIGHTS);
    return x;
}

void pod_declare_params(pod_net *net, pod_layer_stack *stack, pod_weights weights,
                        const pod_shape *rows)
{
    pod_arena *arena = net->tracer.arena;
    for (const pod_weight *w = weights.items; w < weights.items + weights.count; w++) {
        pod_shape shape = *rows;
        for (int d = 0; d < w->axes.count; d++)
            pod_shape_add(&shape, w->axes.at[d], w->sizes[d]);
        pod_param *param = POD_NEW(arena, pod_param, 1);
        param->weight = *w;
        POD_PUSH(arena, &stack->params, param);
        if (w->role == POD_UNTRAINED) {
            param->array = declare_untrained(net, stack, w, shape);
        } else {
            param->array = declare_trained(net, stack, w, shape);
            POD_PUSH(arena, &net->params, param);
        }
    }
}

void pod_append_untrained_weights(pod_net *net)
{
    pod_arena *arena = net->tracer.arena;
    for (int i = 0; i < net->untrained.arguments.count; i++) {
        POD_PUSH(arena, &net->step->graph->main->arguments, net->untrained.arguments.items[i]);
        POD_PUSH(arena, &net->step->initializers, (pod_initializer){.how = POD_INIT_CONSTANT});
    }
}

void pod_name_scope(const pod_visit *v, const char *part)
{
    pod_tracer *t = &v->net->tracer;
    t->scope.name = full_name(t->arena, v->stack, part);
}

static pod_param *find_param(const pod_visit *v, const char *name)
{
    for (int i = 0; i < v->stack->params.count; i++)
        if (strcmp(v->stack->params.items[i]->weight.name, name) == 0)
            return v->stack->params.items[i];
    return NULL;
}

static pod_array *gather(const pod_net *net, const pod_param *param, pod_array *stored)
{
    if (stored->value != param->array->value)
        pod_label(stored, param->array->value->name,
                  pod_is_large_weight(&param->weight) ? POD_MEMORY_GATHERED : NULL);
    pod_array *gathered = pod_relabel_all(stored, STORED_AXES, GATHERED_AXES);
    if (pod_is_copied_to_stages(net, param))
        gathered = pod_broadcast(gathered, STAGE, net->run->degrees[POD_PP]);
    return net->sums_late ? pod_broadcast(gathered, REPLICA, net->run->degrees[POD_DP]) : gathered;
}

/* Converts x from the type that a weight is stored or moved in to the activations'. */
static pod_array *widen(const pod_net *net, const pod_param *param, pod_array *x)
{
    pod_dtype dtype = pod_dtype_of(x);
    if (!pod_is_quantised(dtype))
        return pod_cast(x, net->dtype);
    return pod_dequantise(x, pod_scalar(x->tracer, net->dtype, code_scale(&param->weight, dtype)));
}

/* The backward product sums over the weight's other side, so AQT quantises and gathers it again. */
static pod_array *gather_for_backward(const pod_net *net, const pod_param *param, pod_array *stored)
{
    pod_array *w = pod_detach(stored);
    pod_shape sides = {0};
    for (int d = 0; d < param->weight.axes.count; d++) {
        pod_logical_axis axis = param->weight.axes.at[d];
        if (axis != EXP && !pod_has_dim(param->weight.summed, axis))
            pod_shape_add(&sides, axis, 1);
    }
    pod_quantise(w, POD_I8, pod_scale_along(w, POD_I8, sides.axes));
    pod_array *scale = pod_relabel_all(pod_cast(w->scale, net->dtype), STORED_AXES, GATHERED_AXES);
    return pod_dequantise(gather(net, param, w->codes), scale);
}

/* The weight is narrowed to `dtype` before it is gathered, and widened after. */
static pod_array *fetch(pod_visit *v, pod_param *param, pod_dtype dtype)
{
    pod_net *net = v->net;
    pod_array *w = v->row ? pod_take_along(param->array, LAYERS, v->row) : param->array;
    bool narrows = pod_dtypes[pod_dtype_of(w)].bytes > pod_dtypes[dtype].bytes;
    pod_array *backward_form = narrows && dtype == POD_I8 && net->tracer.is_recording
                                   ? gather_for_backward(net, param, w)
                                   : NULL;
    if (narrows && pod_is_quantised(dtype)) {
        pod_quantise(w, dtype, NULL);
        pod_array *scale = pod_cast(w->scale, net->dtype);
        w = pod_dequantise(gather(net, param, w->codes), scale);
    } else {
        w = widen(net, param, gather(net, param, narrows ? pod_cast(w, dtype) : w));
    }
    w = net->tracer.is_recording ? pod_watch_weight(v, param, w) : w;
    w->backward_form = backward_form;
    return w;
}

bool pod_has_weight(const pod_visit *v, const char *name)
{
    return find_param(v, name) != NULL;
}

pod_array *pod_weight_of(pod_visit *v, const char *name)
{
    return fetch(v, find_param(v, name), v->net->dtype);
}

pod_array *pod_untrained_weight_of(const pod_visit *v, const char *name)
{
    return pod_take_along(find_param(v, name)->array, LAYERS, v->row);
}

/* Splits the weights of all experts by the device that holds them and then by expert. */
static pod_array *split_by_device(const pod_net *net, pod_array *w)
{
    int devices = pod_expert_devices(net->run);
    pod_array *split = pod_split_dim(w, EXP, AXES(EXP, LOCAL_EXP), devices);
    split->codes = w->codes ? pod_split_dim(w->codes, EXP, AXES(EXP, LOCAL_EXP), devices) : NULL;
    split->scale = w->scale;
    return split;
}

pod_array *pod_project(pod_visit *v, const char *name, pod_array *x, pod_logical_axes axes)
{
    pod_dtype dtype = v->net->run->dtype;
    pod_name_scope(v, name);
    pod_array *w = fetch(v, find_param(v, name), dtype);
    if (v->expert_rows)
        w = split_by_device(v->net, w);
    return pod_contract_in(dtype, v->expert_rows, x, w, axes);
}

pod_array *pod_add_bias(pod_visit *v, const char *name, pod_array *x)
{
    const char *bias = pod_format(x->tracer->arena, "%s_bias", name);
    return pod_has_weight(v, bias) ? pod_add(x, pod_weight_of(v, bias)) : x;
}

/* Without gradients, only the rows that are wanted are converted or moved. */
pod_array *pod_look_up(pod_visit *v, const char *table, pod_logical_axis axis, pod_array *index)
{
    pod_net *net = v->net;
    pod_param *param = find_param(v, table);
    pod_name_scope(v, table);
    if (net->run->phase == POD_TRAINING)
        return pod_scatter_sequence(pod_take_along(fetch(v, param, net->dtype), axis, index));
    pod_array *rows = pod_take_along(param->array, axis, index);
    rows = pod_relabel_all(rows, AXES(ACTIVATION_LENGTH, EMBED),
                           AXES(ACTIVATION_NORM_LENGTH, ACTIVATION_EMBED));
    return widen(net, param, rows);
}
