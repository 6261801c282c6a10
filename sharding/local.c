#include "sharding/local.h"

pod_type pod_site_result_type(const pod_site *site, int result)
{
    return pod_shard_type(site->shards->builder.graph->mesh,
                          &site->layouts[site->op->operands.count + result].spec,
                          &site->op->results.items[result]->type);
}

void pod_site_emit(pod_site *site)
{
    pod_builder *builder = &site->shards->builder;
    pod_op *local = pod_add_draft(builder, &site->draft);
    for (int i = 0; i < site->op->results.count; i++) {
        pod_type type = pod_site_result_type(site, i);
        site->results[i] = pod_add_result(builder->graph, local, &type);
    }
}

bool pod_site_cuts(const pod_site *site, int operand, int d, pod_factor_kind kind)
{
    return site->layouts[operand].spec.dims[d].count &&
           site->rule->factors[site->rule->dims[operand][d].first].kind == kind;
}

pod_value *pod_site_start(pod_site *site, int tensor, int d)
{
    const pod_spec *spec = &site->layouts[tensor].spec;
    pod_type shard = pod_shard_type(site->shards->builder.graph->mesh, spec,
                                    &pod_op_tensor(site->op, tensor)->type);
    return pod_shards_offset(site->shards, &spec->dims[d], shard.dims[d]);
}

/* Of a reducer that is not idempotent. */
static pod_value *emit_identity(pod_site *site, pod_dtype dtype)
{
    return pod_add_integer(&site->shards->builder, dtype, site->rule->reducer == POD_FN_MULTIPLY);
}

/* Padding holds anything at all, and must not count in a reduction. */
static void neutralise_padding(pod_site *site, int operand)
{
    pod_builder *builder = &site->shards->builder;
    pod_sharding_op padding = {site->layouts[operand].spec,
                               site->op->operands.items[operand]->type};
    bool is_reduced = false, is_ranked = false;
    for (int d = 0; d < padding.whole.rank; d++) {
        if (pod_spec_is_even(builder->graph->mesh, &padding.spec, &padding.whole, d))
            continue;
        is_reduced |= pod_site_cuts(site, operand, d, POD_FACTOR_REDUCED);
        is_ranked |= pod_site_cuts(site, operand, d, POD_FACTOR_RANKED);
    }
    if (!is_reduced && !is_ranked)
        return;
    pod_value **shard = &site->draft.operands.items[operand], *operands[2] = {*shard};
    if (is_ranked || pod_is_idempotent(site->rule->reducer))
        operands[1] = site->draft.operands.items[site->op->results.count + operand];
    else if (site->rule->reducer == POD_FN_MULTIPLY)
        operands[1] = emit_identity(site, padding.whole.dtype);
    pod_op *fill = pod_add_op(builder, POD_OP_FILL_PADDING, operands, operands[1] ? 2 : 1);
    fill->sharding = pod_arena_copy(builder->graph->arena, &padding, 1, sizeof padding);
    *shard = pod_add_result(builder->graph, fill, &operands[0]->type);
}

static bool is_zero(const pod_value *value)
{
    const pod_op *op = value->op;
    if (op && op->code == POD_OP_BROADCAST_IN_DIM)
        op = op->operands.items[0]->op;
    return op && op->code == POD_OP_CONSTANT && op->constant.type.rank == 0 &&
           pod_dtypes[value->type.dtype].kind != POD_KIND_COMPLEX &&
           pod_load_real(value->type.dtype, op->constant.data, 0) == 0;
}

/* What a reduction starts from goes into the first of its partial results only. */
static void count_once(pod_site *site, int operand)
{
    pod_builder *builder = &site->shards->builder;
    pod_value **initial = &site->draft.operands.items[operand];
    pod_axes axes = pod_axes_of_mask(site->layouts[site->op->operands.count].unreduced);
    pod_function reducer = site->rule->reducer;
    if (!axes.count || pod_is_idempotent(reducer) ||
        (reducer != POD_FN_MULTIPLY && is_zero(*initial)))
        return;
    pod_value *is_first = pod_add_is_within(builder, pod_shards_offset(site->shards, &axes, 1), 1);
    *initial =
        pod_add_select(builder, is_first, *initial, emit_identity(site, (*initial)->type.dtype));
}

static void local_iota(pod_site *site)
{
    int d = site->op->dim;
    if (!site->layouts[0].spec.dims[d].count) {
        pod_site_emit(site);
        return;
    }
    pod_builder *builder = &site->shards->builder;
    pod_type type = pod_site_result_type(site, 0);
    pod_value *range = pod_add_range(builder, pod_site_start(site, 0, d), type.dims[d]);
    site->results[0] = pod_add_broadcast(builder, pod_add_convert(builder, range, type.dtype),
                                         (pod_dims){1, {d}}, &type);
}

void pod_run_locally(pod_site *site)
{
    static void (*const writers[POD_OPCODE_COUNT])(pod_site *) = {
        [POD_OP_IOTA] = local_iota,
        [POD_OP_REVERSE] = pod_local_reverse,
        [POD_OP_SLICE] = pod_local_slice,
        [POD_OP_DYNAMIC_SLICE] = pod_local_dynamic_slice,
        [POD_OP_DYNAMIC_UPDATE_SLICE] = pod_local_dynamic_update_slice,
        [POD_OP_PAD] = pod_local_pad,
        [POD_OP_CONCATENATE] = pod_local_concatenate,
        [POD_OP_GATHER] = pod_local_gather,
        [POD_OP_SCATTER] = pod_local_scatter,
        [POD_OP_CONVOLUTION] = pod_local_convolution,
        [POD_OP_REDUCE] = pod_local_reduce,
        [POD_OP_REDUCE_WINDOW] = pod_local_reduce_window,
        [POD_OP_TOP_K] = pod_local_top_k,
    };
    pod_opcode code = site->op->code;
    for (int i = 0; i < site->op->operands.count; i++)
        neutralise_padding(site, i);
    if (code == POD_OP_REDUCE || code == POD_OP_SCATTER)
        count_once(site, code == POD_OP_REDUCE ? 1 : 0);
    (writers[code] ? writers[code] : pod_site_emit)(site);
}
