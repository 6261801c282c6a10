/* A mixture of experts. Each group of tokens has so many slots at each expert, which the tokens
 * take in order; one that finds no slot there goes without that expert. */
#include "workloads/transformer/net.h"

#include "base/units.h"

#include <math.h>

typedef struct routing {
    pod_array *slots;   /* [..., z, j]: along y, or past its end for a choice that was dropped */
    pod_array *is_kept; /* likewise */
    pod_array *weights; /* likewise; 0 if dropped */
    int64_t capacity;
} routing;

static bool decodes(const pod_net *net)
{
    return net->recipe->phase == POD_DECODING;
}

/* With fewer choices on a device than there are experts, an all-to-all would send mostly empty
 * slots. So all the tokens are gathered instead, and each device serves those that chose it. */
static bool gathers_tokens(const pod_net *net)
{
    const pod_recipe *recipe = net->recipe;
    const int *ways = recipe->ways;
    int64_t shards = (int64_t)ways[POD_DP] * ways[POD_FSDP] * ways[POD_EP] * recipe->microbatches;
    return decodes(net) &&
           recipe->batch * net->model->experts.top_k < shards * net->model->experts.count;
}

/* A group is one device's part of a sequence; when decoding, of the batch. */
static pod_array *group(const pod_net *net, pod_array *x)
{
    const int *ways = net->recipe->ways;
    int64_t batch = pod_size_of(x, 'b');
    if (gathers_tokens(net))
        return pod_split_dim(pod_relabel(x, "b", "c"), 'c', "cz", pod_gcd(batch, ways[POD_FSDP]));
    return decodes(net) ? pod_split_dim(x, 'b', "bz", pod_gcd(batch, ways[POD_FSDP] * ways[POD_EP]))
                        : pod_split_dim(x, 's', "oz", ways[POD_CP]);
}

static pod_array *ungroup(const pod_net *net, pod_array *x)
{
    if (gathers_tokens(net))
        return pod_relabel(pod_join_dims(x, "cz", 'c'), "c", "b");
    return decodes(net) ? pod_join_dims(x, "bz", 'b') : pod_join_dims(x, "oz", 's');
}

/* The slots of one expert, for a group of so many tokens. */
static int64_t capacity_for(const pod_net *net, int64_t tokens)
{
    const pod_experts *experts = &net->model->experts;
    double factor = net->recipe->capacity_factor > 0 ? net->recipe->capacity_factor : 1;
    double even_load = (double)(tokens * experts->top_k) / (double)experts->count;
    return (int64_t)fmin(ceil(even_load * factor), (double)tokens);
}

static routing route(pod_visit *v, pod_array *x)
{
    const pod_experts *experts = &v->net->model->experts;
    pod_name_scope(v, "router");
    pod_array *logits = pod_keep(v, POD_MLP_IN, pod_contract(x, pod_weight_of(v, "router"), "d"));
    logits = group(v->net, pod_cast(pod_relabel(logits, "S", "s"), POD_F32));
    pod_array *scores =
        experts->has_sigmoid_gate ? pod_unary(POD_FN_LOGISTIC, logits) : pod_softmax(logits, 'x');
    pod_array *choices = pod_top_k_indices(scores, 'x', 'j', experts->top_k);
    pod_array *is_chosen = pod_one_hot(choices, 'x', experts->count);
    pod_array *weights = pod_sum(pod_where(is_chosen, scores, NULL), "x");
    if (experts->normalises_top_k)
        weights = pod_div(weights, pod_sum(weights, "j"));

    routing r = {.capacity = capacity_for(v->net, pod_size_of(logits, 'z'))};
    pod_array *loads = pod_cumsum(pod_sum(pod_cast(is_chosen, POD_I32), "j"), 'z');
    pod_array *places = pod_add_scalar(pod_sum(pod_where(is_chosen, loads, NULL), "x"), -1);
    r.is_kept = pod_compare_scalar(places, POD_LT, (double)r.capacity);
    pod_array *past_end = pod_scalar(x->tracer, POD_I32, (double)(experts->count * r.capacity));
    r.slots = pod_where(r.is_kept, pod_add(pod_mul_scalar(choices, (double)r.capacity), places),
                        past_end);
    r.weights = pod_cast(pod_where(r.is_kept, pod_mul_scalar(weights, experts->scale), NULL),
                         pod_dtype_of(x));
    return r;
}

/* Of a device's experts, the share that no token is expected to choose. Some device has work. */
static double idle_share(const pod_net *net)
{
    const pod_experts *experts = &net->model->experts;
    const pod_recipe *recipe = net->recipe;
    const int *ways = recipe->ways;
    double tokens = pod_step_tokens(recipe) /
                    ((double)ways[POD_DP] * ways[POD_FSDP] * ways[POD_CP] * recipe->microbatches);
    double unchosen = pow(1 - (double)experts->top_k / (double)experts->count, tokens);
    return fmin(unchosen, 1 - ways[POD_EP] / (double)experts->count);
}

/* From [..., b, y, w] to the experts and back; or, for gathered tokens, from [..., c, Y, w]. */
static pod_array *visit_experts(pod_visit *v, const routing *r, pod_array *x)
{
    pod_net *net = v->net;
    const pod_experts *experts = &net->model->experts;
    pod_scope *scope = &net->tracer.scope, outside = *scope;
    bool has_arrived = gathers_tokens(net);
    x = has_arrived ? pod_split_dim(x, 'Y', "en", experts->count)
                    : pod_relabel(pod_split_dim(x, 'y', "xn", experts->count), "bx", "ce");
    x = pod_relabel(pod_keep(v, POD_OTHER_ACTIVATION, x), "w", "d");
    scope->useful_share *= fmin(1, (double)(pod_size_of(r->slots, 'z') * experts->top_k) /
                                       (double)(experts->count * r->capacity));
    scope->idle_share = net->recipe->capacity_factor > 0 ? 0 : idle_share(net);
    x = pod_mlp(v, "experts", x);
    *scope = outside;
    pod_name_scope(v, "combine");
    x = pod_keep(v, POD_MLP_OUT, pod_relabel(x, "d", "w"));
    return has_arrived ? pod_join_dims(x, "en", 'Y')
                       : pod_join_dims(pod_relabel(x, "ce", "bx"), "xn", 'y');
}

/* As the dropless kernels do, by moving rows. */
static pod_array *mix_by_rows(pod_visit *v, const routing *r, pod_array *x)
{
    pod_shape shape = pod_shape_without(x, "zw");
    pod_shape_add(&shape, 'y', v->net->model->experts.count * r->capacity);
    pod_shape_add(&shape, 'w', pod_size_of(x, 'w'));
    pod_array *rows = pod_where(r->is_kept, x, NULL);
    x = pod_add_at(pod_zeros(x->tracer, &shape), 'y', r->slots, rows);
    x = pod_take_along(visit_experts(v, r, x), 'y', r->slots);
    return pod_sum(pod_mul(x, r->weights), "j");
}

static pod_array *move_by_matmul(pod_array *mask, pod_array *x, const char *letters)
{
    pod_scope *scope = &x->tracer->scope, outside = *scope;
    scope->useful_share = 0;
    x = pod_contract(pod_sum(mask, "j"), x, letters);
    *scope = outside;
    return x;
}

/* As GShard and MaxText do with a capacity factor, by multiplying with masks. */
static pod_array *mix_by_masks(pod_visit *v, const routing *r, pod_array *x)
{
    const char *slots = gathers_tokens(v->net) ? "Y" : "y";
    pod_array *is_there = pod_one_hot(r->slots, *slots, v->net->model->experts.count * r->capacity);
    x = visit_experts(v, r, move_by_matmul(pod_cast(is_there, pod_dtype_of(x)), x, "z"));
    return move_by_matmul(pod_where(is_there, r->weights, NULL), x, slots);
}

pod_array *pod_experts_block(pod_visit *v, pod_array *x)
{
    routing r = route(v, x);
    pod_name_scope(v, "dispatch");
    x = group(v->net, pod_relabel(x, "Sd", "sw"));
    bool uses_masks = v->net->recipe->capacity_factor > 0 || gathers_tokens(v->net);
    x = uses_masks ? mix_by_masks(v, &r, x) : mix_by_rows(v, &r, x);
    return pod_relabel(ungroup(v->net, x), "sw", "Sd");
}
