/* Weights: as arguments, on their way to a matmul, and the sums of their gradients. */
#include "workloads/transformer/net.h"

#include <math.h>

/* An 8-bit weight's largest code stands for this many standard deviations of a fresh weight. */
#define CODED_DEVIATIONS 4.0

static double deviation_of(const pod_weight *weight)
{
    return 1 / sqrt((double)weight->fan_in);
}

static bool is_large(const pod_weight *weight)
{
    return weight->role == POD_MATRIX || weight->role == POD_TABLE;
}

/* What one code of an 8-bit weight is worth. */
static double code_scale(const pod_weight *weight, pod_dtype dtype)
{
    return CODED_DEVIATIONS * deviation_of(weight) / pod_largest_code(dtype);
}

pod_array *pod_net_argument(pod_net *net, const pod_shape *shape, const char *name,
                            const char *kind, pod_filling filling)
{
    pod_array *x = pod_argument(&net->tracer, shape);
    x->value->name = name;
    x->value->kind = kind;
    POD_PUSH(net->tracer.arena, &net->step->fillings, filling);
    return x;
}

void pod_declare_params(pod_net *net, pod_slot *slot, pod_weights weights, const pod_shape *stack)
{
    pod_arena *arena = net->tracer.arena;
    bool is_coded = pod_dtypes[net->recipe->param_dtype].bytes == 1;
    for (const pod_weight *w = weights.items; w < weights.items + weights.count; w++) {
        pod_shape shape = *stack;
        shape.type.dtype = is_coded && !is_large(w) ? net->dtype : net->recipe->param_dtype;
        for (int d = 0; w->dims[d]; d++)
            pod_shape_add(&shape, w->dims[d], w->sizes[d]);
        pod_filling filling = {POD_FILL_CONSTANT, w->role == POD_NORM_SCALE, w->name, slot->layers};
        if (is_large(w)) {
            filling.how = POD_FILL_UNIFORM;
            filling.amount =
                sqrt(3) * deviation_of(w) / (is_coded ? code_scale(w, shape.type.dtype) : 1);
        }
        const char *name = slot->name ? pod_format(arena, "%s.%s", slot->name, w->name) : w->name;
        pod_param *param = POD_NEW(arena, pod_param, 1);
        *param =
            (pod_param){*w, pod_net_argument(net, &shape, name, POD_MEMORY_WEIGHTS, filling), NULL};
        POD_PUSH(arena, &slot->params, param);
        POD_PUSH(arena, &net->params, param);
    }
}

static pod_param *find_param(const pod_visit *v, const char *name)
{
    for (int i = 0; i < v->slot->params.count; i++)
        if (strcmp(v->slot->params.items[i]->weight.name, name) == 0)
            return v->slot->params.items[i];
    return NULL;
}

/* ---- Gradients */

typedef struct use {
    const pod_visit *visit;
    pod_param *param;
} use;

static pod_variable *start_gradient(pod_net *net, const pod_param *param)
{
    pod_shape shape = {.type.dtype = pod_dtype_of(param->array)};
    if (net->sums_late)
        pod_shape_add(&shape, 'r', net->recipe->ways[POD_DP]);
    pod_shape_merge(&shape, param->array, "");
    if (!net->sums_late)
        pod_shape_relabel(&shape, "D", "Z");
    pod_array *zeros = pod_outer_zeros(&net->tracer, &shape);
    zeros->value->kind = POD_MEMORY_GRADIENTS;
    zeros->value->name = pod_format(net->tracer.arena, "gradient of %s", param->array->value->name);
    return pod_outer_variable(zeros);
}

/* Scatters a gathered weight's gradient, and adds it to the sum. */
static void store_gradient(pod_array *weight, pod_array *gradient)
{
    const use *u = weight->context;
    pod_net *net = u->visit->net;
    pod_param *param = u->param;
    if (!param->gradient)
        param->gradient = start_gradient(net, param);
    pod_array *sum = pod_get(param->gradient), *row = u->visit->row;
    if (is_large(&param->weight)) {
        char stored[] = POD_STORED_LETTERS;
        for (char *letter = stored; *letter; letter++)
            if (pod_dim(param->weight.dims, *letter) < 0)
                *letter = POD_GATHERED_LETTERS[letter - stored];
        gradient = pod_relabel(gradient, POD_GATHERED_LETTERS, stored);
        gradient = net->sums_late ? gradient : pod_relabel(gradient, "D", "Z");
    }
    gradient->value->name = sum->value->name;
    gradient = pod_cast(gradient, pod_dtype_of(sum));
    bool is_only_visit = row && !u->visit->is_working && net->recipe->accumulation_steps == 1;
    pod_set(param->gradient, is_only_visit ? pod_set_at(sum, "l", &row, gradient)
                             : row         ? pod_add_at(sum, 'l', row, gradient)
                                           : pod_plus(sum, gradient));
}

pod_array *pod_gradient_of(pod_net *net, const pod_param *param)
{
    pod_array *sum = param->gradient->array;
    if (!net->sums_late)
        return sum;
    pod_array *total = pod_relabel(pod_sum(pod_cast(sum, net->dtype), "r"), "D", "Z");
    total->value->name = sum->value->name;
    total->value->kind = POD_MEMORY_GRADIENTS;
    return pod_cast(total, pod_dtype_of(sum));
}

/* ---- Using weights */

static pod_array *gather(const pod_net *net, const pod_param *param, pod_array *stored)
{
    if (stored->value != param->array->value) {
        stored->value->name = param->array->value->name;
        stored->value->kind = is_large(&param->weight) ? POD_MEMORY_GATHERED : NULL;
    }
    pod_array *gathered = pod_relabel(stored, POD_STORED_LETTERS, POD_GATHERED_LETTERS);
    return net->sums_late ? pod_spread(gathered, 'r', net->recipe->ways[POD_DP]) : gathered;
}

static pod_array *decode(const pod_net *net, const pod_param *param, pod_array *x)
{
    pod_dtype dtype = pod_dtype_of(x);
    return pod_dtypes[dtype].bytes > 1
               ? pod_cast(x, net->dtype)
               : pod_dequantise(
                     x, pod_number(x->tracer, net->dtype, code_scale(&param->weight, dtype)));
}

/* The weight is narrowed before it is gathered, and widened after. */
static pod_array *fetch(pod_visit *v, pod_param *param, pod_dtype dtype)
{
    pod_net *net = v->net;
    pod_array *w = v->row ? pod_pick(param->array, 'l', v->row) : param->array;
    int bytes = pod_dtypes[pod_dtype_of(w)].bytes;
    if (bytes > 1 && pod_dtypes[dtype].bytes == 1) {
        pod_quantise(w, dtype, NULL);
        w = pod_dequantise(gather(net, param, w->codes), pod_cast(w->scale, net->dtype));
    } else {
        w = decode(net, param,
                   gather(net, param, bytes > pod_dtypes[dtype].bytes ? pod_cast(w, dtype) : w));
    }
    if (!net->tracer.is_recording)
        return w;
    return pod_watch(w, store_gradient,
                     pod_arena_copy(net->tracer.arena, &(use){v, param}, 1, sizeof(use)));
}

bool pod_has_weight(const pod_visit *v, const char *name)
{
    return find_param(v, name) != NULL;
}

pod_array *pod_weight_of(pod_visit *v, const char *name)
{
    return fetch(v, find_param(v, name), v->net->dtype);
}

pod_array *pod_project(pod_visit *v, const char *name, pod_array *x, const char *letters)
{
    pod_dtype dtype = v->net->recipe->dtype;
    pod_enter(v, name);
    return pod_contract_in(dtype, x, fetch(v, find_param(v, name), dtype), letters);
}

pod_array *pod_add_bias(pod_visit *v, const char *name, pod_array *x)
{
    const char *bias = pod_format(x->tracer->arena, "%s_bias", name);
    return pod_has_weight(v, bias) ? pod_plus(x, pod_weight_of(v, bias)) : x;
}

/* Without gradients, only the rows that are wanted are converted or moved. */
pod_array *pod_look_up(pod_visit *v, const char *table, char letter, pod_array *index)
{
    pod_net *net = v->net;
    pod_param *param = find_param(v, table);
    pod_enter(v, table);
    if (net->recipe->phase == POD_TRAINING)
        return pod_relabel(pod_pick(fetch(v, param, net->dtype), letter, index), "s", "S");
    return decode(net, param, pod_relabel(pod_pick(param->array, letter, index), "sD", "Sd"));
}
