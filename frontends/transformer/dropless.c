/* Experts that drop no token. Each choice of a token becomes a row along CAPACITY, and the rows are
 * sorted by expert for a grouped matmul. They reach their experts' devices in one of two ways:
 *
 *   all-to-all  A device sorts its own tokens' rows, and a ragged all-to-all sends each slice to
 *               its expert. Another brings the results back, to be unsorted and weighed.
 *   gather      Every device has all the tokens, and sorts the rows of its own experts to the
 *               front. It weighs their results, and the devices' sums are added up. */
#include "frontends/transformer/experts.h"

#include "base/units.h"
#include "frontends/model/expert_load.h"

static pod_expert_load load_of(const pod_net *net, const pod_token_groups *groups,
                               int64_t padded_tokens)
{
    return pod_expert_load_of(&net->model->experts, net->run, groups->most_tokens, padded_tokens);
}

/* Work can differ along one mesh axis. If the experts span more, the first stands for them all. */
static void share_unevenly(const pod_tracer *t, double others_share, pod_row_groups *groups)
{
    groups->uneven_axis = t->rules[EXP].at[0];
    int size = t->builder.graph->mesh->sizes[groups->uneven_axis];
    double *shares = POD_NEW(t->arena, double, size);
    for (int i = 0; i < size; i++)
        shares[i] = i == 0 ? 1 : others_share;
    groups->shares = shares;
}

/* `sizes` counts the rows of each expert of a device, along LOCAL_EXP. */
static pod_array *multiply(pod_visit *v, const pod_token_groups *groups,
                           const pod_expert_load *load, pod_array *sizes, pod_array *rows)
{
    const pod_net *net = v->net;
    pod_expert_tiles tiles = net->run->kernels.tiles;
    pod_row_groups row_groups = {.sizes = sizes,
                                 .row_axis = CAPACITY,
                                 .group_axis = LOCAL_EXP,
                                 .filled_rows = load->rows < load->buffer_rows ? load->rows : 0,
                                 .tiles = {tiles.rows, tiles.embed, tiles.mlp},
                                 .fuses = net->run->phase != POD_TRAINING,
                                 .column_axis = MLP};
    if (net->run->expert_skew > 1 && pod_expert_devices(net->run) > 1)
        share_unevenly(&net->tracer, load->others_share, &row_groups);
    double timed_rows = (double)load->rows * pod_expert_devices(net->run);
    double useful_rows = groups->mean_tokens * (double)net->model->experts.top_k;
    v->expert_rows = pod_arena_copy(net->tracer.arena, &row_groups, 1, sizeof row_groups);
    rows = pod_run_experts(v, rows, useful_rows / timed_rows, load->idle_share);
    v->expert_rows = NULL;
    return rows;
}

static pod_array *as_rows(pod_array *choices)
{
    return pod_join_dims(choices, AXES(GROUP_TOKENS, TOP_K), CAPACITY);
}

static pod_array *tokens_of(const pod_net *net, pod_array *rows)
{
    return pod_binary_scalar(POD_FN_DIVIDE, rows, (double)net->model->experts.top_k);
}

/* Multiplies each sorted row by the weight of its choice. */
static pod_array *weigh(pod_array *rows, pod_array *weights, pod_array *order)
{
    return pod_mul(rows, pod_take_along(as_rows(weights), CAPACITY, order));
}

static pod_array *count_choices(pod_array *is_chosen)
{
    return pod_sum(pod_cast(is_chosen, POD_I32), AXES(GROUP_TOKENS, TOP_K));
}

/* ---- By all-to-all */

/* The gradient goes back by the inverse permutation, which is cheaper than a scatter. */
static void permute_adjoint(pod_array *y, pod_array *gradient)
{
    pod_add_gradient(y->inputs[0], pod_take_along(gradient, CAPACITY, y->context));
}

static pod_array *permute(pod_array *rows, pod_array *order, pod_array *inverse)
{
    pod_array *y = pod_detach(pod_take_along(pod_detach(rows), CAPACITY, order));
    y->context = inverse;
    return pod_record(y, permute_adjoint, rows, NULL, NULL);
}

/* Training, as in MaxText, first writes a row for each choice, so that it only has to permute. */
static pod_array *sort_rows(const pod_net *net, const pod_routing *r, pod_array *x,
                            pod_array *order, pod_array *places)
{
    if (net->run->phase != POD_TRAINING)
        return pod_take_along(x, GROUP_TOKENS, tokens_of(net, order));
    pod_shape shape = pod_shape_of(r->experts);
    shape.type.dtype = pod_dtype_of(x);
    pod_shape_merge(&shape, x, NO_AXES);
    return permute(as_rows(pod_align_to(x, &shape)), order, places);
}

static pod_array *sum_before(pod_array *x, pod_logical_axis axis)
{
    return pod_sub(pod_cumsum(x, axis), x);
}

/* These two take a table of all the slices, by SENDER, by the device along ROUTER_EXP that receives
 * them, and by LOCAL_EXP. They give each device the list of those that it sends, or receives. */
static pod_array *for_senders(pod_array *table)
{
    return pod_join_dims(pod_relabel(table, SENDER, EXP), AXES(ROUTER_EXP, LOCAL_EXP), SLOTS);
}

static pod_array *for_receivers(pod_array *table)
{
    return pod_join_dims(pod_relabel(table, ROUTER_EXP, EXP), AXES(SENDER, LOCAL_EXP), SLOTS);
}

/* The devices gather their counts of rows, from which each works out where every slice lies. Slices
 * land in the order of their senders, or else of their experts. */
static pod_exchange plan_exchange(pod_array *counts, int64_t sent_rows, const pod_expert_load *load,
                                  bool lands_by_sender, pod_array **out_sizes)
{
    int64_t devices = pod_size_of(counts, EXP);
    pod_logical_axes by_device = AXES(ROUTER_EXP, LOCAL_EXP);
    pod_array *gathered = pod_relabel(counts, EXP, SENDER);
    pod_array *sizes = pod_split_dim(gathered, ROUTER_EXP, by_device, devices);
    pod_array *from =
        pod_split_dim(sum_before(gathered, ROUTER_EXP), ROUTER_EXP, by_device, devices);
    pod_array *totals = pod_sum(sizes, AXES(SENDER));
    pod_array *to = sum_before(sizes, lands_by_sender ? LOCAL_EXP : SENDER);
    to = pod_add(to, lands_by_sender ? sum_before(pod_sum(sizes, AXES(LOCAL_EXP)), SENDER)
                                     : sum_before(totals, LOCAL_EXP));
    *out_sizes = pod_relabel(totals, ROUTER_EXP, EXP);

    pod_exchange how = {.device_axis = EXP,
                        .row_axis = CAPACITY,
                        .slice_axis = SLOTS,
                        .senders.rows = sent_rows,
                        .receivers.rows = load->buffer_rows,
                        .timed_rows = pod_max(sent_rows, load->rows)};
    how.senders.offsets = for_senders(from);
    how.senders.sizes = for_senders(sizes);
    how.senders.offsets_at_peer = for_senders(to);
    how.receivers.offsets = for_receivers(to);
    how.receivers.sizes = for_receivers(sizes);
    how.receivers.offsets_at_peer = for_receivers(from);
    return how;
}

/* Gives the local expert of each row that has landed by sender. Empty rows get a larger number. */
static pod_array *experts_of_rows(const pod_exchange *how, int64_t local_experts)
{
    pod_array *ends = pod_add(how->receivers.offsets, how->receivers.sizes);
    pod_array *row = pod_iota(ends->tracer, CAPACITY, how->receivers.rows);
    pod_array *slot = pod_sum(pod_cast(pod_compare(ends, POD_LE, row), POD_I32), AXES(SLOTS));
    pod_array *is_filled = pod_compare_scalar(slot, POD_LT, (double)pod_size_of(ends, SLOTS));
    return pod_where(is_filled, pod_binary_scalar(POD_FN_REMAINDER, slot, (double)local_experts),
                     slot);
}

/* In training, as in MaxText, a device with several experts sorts the rows again. */
static pod_array *visit_experts(pod_visit *v, const pod_token_groups *groups, const pod_routing *r,
                                pod_array *rows)
{
    int64_t devices = pod_size_of(rows, EXP);
    pod_expert_load load = load_of(v->net, groups, devices * pod_size_of(r->experts, GROUP_TOKENS));
    pod_array *counts = count_choices(r->is_chosen), *sizes;
    if (devices == 1)
        return multiply(v, groups, &load, pod_relabel(counts, ROUTER_EXP, LOCAL_EXP), rows);
    int64_t local_experts = v->net->model->experts.count / devices;
    bool sorts_again = v->net->run->phase == POD_TRAINING && local_experts > 1;
    pod_exchange there =
        plan_exchange(counts, pod_size_of(rows, CAPACITY), &load, sorts_again, &sizes);
    pod_exchange back = pod_reverse_exchange(&there);
    rows = pod_exchange_rows(rows, &there);
    if (!sorts_again)
        return pod_exchange_rows(multiply(v, groups, &load, sizes, rows), &back);
    pod_array *order = pod_argsort(experts_of_rows(&there, local_experts), CAPACITY);
    pod_array *places = pod_argsort(order, CAPACITY);
    rows = multiply(v, groups, &load, sizes, permute(rows, order, places));
    return pod_exchange_rows(permute(rows, places, order), &back);
}

static pod_array *mix_by_all_to_all(pod_visit *v, const pod_token_groups *groups,
                                    const pod_routing *r, pod_array *x)
{
    pod_array *order = pod_argsort(as_rows(r->experts), CAPACITY);
    pod_array *places = pod_argsort(order, CAPACITY);
    pod_array *rows = sort_rows(v->net, r, x, order, places);
    bool weighs_inputs = v->net->model->experts.weighs_inputs;
    if (weighs_inputs)
        rows = weigh(rows, r->weights, order);
    rows = visit_experts(v, groups, r, rows);
    rows = pod_split_dim(permute(rows, places, order), CAPACITY, AXES(GROUP_TOKENS, TOP_K),
                         pod_size_of(x, GROUP_TOKENS));
    return pod_sum(weighs_inputs ? rows : pod_mul(rows, r->weights), AXES(TOP_K));
}

/* ---- By gathering */

/* Numbers the experts so that each device's own come first. */
static pod_array *count_from_own(pod_array *choices, int64_t experts, int64_t local_experts)
{
    pod_array *device = pod_iota(choices->tracer, EXP, experts / local_experts);
    pod_array *shifted = pod_sub(choices, pod_mul_scalar(device, (double)local_experts));
    return pod_binary_scalar(POD_FN_REMAINDER, pod_add_scalar(shifted, (double)experts),
                             (double)experts);
}

/* Rows of other devices' experts may fill the buffer. They are in no group, and so give zeros. */
static pod_array *mix_gathered(pod_visit *v, const pod_token_groups *groups, const pod_routing *r,
                               pod_array *x)
{
    int64_t experts = v->net->model->experts.count, local_experts = experts / pod_size_of(x, EXP);
    pod_expert_load load = load_of(v->net, groups, pod_size_of(x, GROUP_TOKENS));
    pod_array *choices = count_from_own(r->experts, experts, local_experts);
    pod_array *sizes = count_choices(pod_one_hot(choices, LOCAL_EXP, local_experts));
    pod_array *order =
        pod_slice_in_dim(pod_argsort(as_rows(choices), CAPACITY), CAPACITY, 0, load.buffer_rows);
    pod_array *tokens = tokens_of(v->net, order);
    pod_array *rows = pod_take_along(x, GROUP_TOKENS, tokens);
    if (v->net->model->experts.weighs_inputs)
        rows = multiply(v, groups, &load, sizes, weigh(rows, r->weights, order));
    else
        rows = weigh(multiply(v, groups, &load, sizes, rows), r->weights, order);
    pod_shape shape = pod_shape_of(x);
    return pod_add_at(pod_zeros(x->tracer, &shape), GROUP_TOKENS, tokens, rows);
}

pod_array *pod_mix_dropless(pod_visit *v, const pod_token_groups *groups,
                            const pod_routing *routing, pod_array *x)
{
    return pod_gathers_tokens(v->net->run) ? mix_gathered(v, groups, routing, x)
                                           : mix_by_all_to_all(v, groups, routing, x);
}
