/* Ops that read other devices' shards: each first fetches the stretch of halo.h, on which the op
 * then needs no offset or padding along that dimension. */
#include "sharding/halo.h"
#include "sharding/local.h"

/* The pieces in their places, from `lowest` to `highest`. */
static pod_value *fetch_pieces(pod_site *site, int operand, int d, const pod_halo *halo)
{
    pod_builder *builder = &site->shards->builder;
    pod_arena *arena = builder->graph->arena;
    const char *reason =
        pod_format(arena, "%s needs other shards of %s along dimension %d", pod_op_name(site->op),
                   pod_value_title(arena, site->op->operands.items[operand]), d);
    pod_value *parts[POD_MOST_HALO_PIECES];
    int64_t reached = halo->lowest;
    for (int i = 0; i < halo->piece_count; i++) {
        const struct pod_halo_piece *piece = &halo->pieces[i];
        int64_t source_start = piece->hop * halo->shard;
        parts[i] = pod_add_slice(builder, site->draft.operands.items[operand], d,
                                 piece->begin - source_start, piece->end - source_start);
        if (piece->hop)
            parts[i] = pod_shards_send(site->shards, parts[i], &site->layouts[operand].spec.dims[d],
                                       1, (int)-piece->hop, reason);
        parts[i] = pod_add_pad(builder, parts[i], d, piece->begin - reached,
                               i + 1 < halo->piece_count ? 0 : halo->highest - piece->end);
        reached = piece->end;
    }
    return pod_add_concatenate(builder, parts, halo->piece_count, d);
}

/* The scalar first + i * step, on the device that holds shard i. */
static pod_value *emit_place(pod_site *site, const pod_axes *axes, int64_t first, int64_t step)
{
    pod_builder *builder = &site->shards->builder;
    pod_value *offset = pod_shards_offset(site->shards, axes, step);
    return pod_add_binary(builder, POD_FN_ADD, offset, pod_add_index(builder, first));
}

/* If an operand is cut along d, replaces it by the device's stretch and gives true. What lies
 * outside the array is `outside`, or anything at all if that is NULL. */
static bool exchange(pod_site *site, int operand, int d, pod_value *outside)
{
    pod_builder *builder = &site->shards->builder;
    const pod_axes *axes = &site->layouts[operand].spec.dims[d];
    pod_halo halo;
    if (!pod_site_cuts(site, operand, d, POD_FACTOR_SHIFTED) ||
        !pod_halo_plan(site->op, operand, d, pod_axes_size(builder->graph->mesh, axes), &halo))
        return false;
    pod_value *stretch = fetch_pieces(site, operand, d, &halo);
    pod_type type = stretch->type;
    if (type.dims[d] > halo.width) {
        pod_value *operands[1 + POD_MAX_RANK] = {stretch}, *zero = pod_add_index(builder, 0);
        for (int i = 0; i < type.rank; i++)
            operands[1 + i] = zero;
        operands[1 + d] = emit_place(site, axes, halo.first - halo.lowest, halo.step - halo.shard);
        type.dims[d] = halo.width;
        stretch = pod_add_result(builder->graph,
                                 pod_add_op(builder, POD_OP_DYNAMIC_SLICE, operands, 1 + type.rank),
                                 &type);
    }
    int64_t end = halo.first + (halo.shards - 1) * halo.step + halo.width;
    if (outside && (halo.first < 0 || end > halo.whole)) {
        pod_value *start = emit_place(site, axes, halo.first, halo.step);
        pod_value *is_inside =
            pod_add_is_within(builder, pod_add_range(builder, start, halo.width), halo.whole);
        is_inside = pod_add_broadcast(builder, is_inside, (pod_dims){1, {d}}, &type);
        stretch = pod_add_select(builder, is_inside, stretch, outside);
    }
    site->draft.operands.items[operand] = stretch;
    return true;
}

static void *copy_attributes(const pod_site *site, const void *attributes, size_t bytes)
{
    return pod_arena_copy(site->shards->builder.graph->arena, attributes, 1, bytes);
}

void pod_local_slice(pod_site *site)
{
    pod_slice *slice = copy_attributes(site, site->op->slice, sizeof *slice);
    for (int d = 0; d < site->op->operands.items[0]->type.rank; d++)
        if (exchange(site, 0, d, NULL))
            slice->start[d] = 0;
    site->draft.slice = slice;
    pod_site_emit(site);
}

void pod_local_pad(pod_site *site)
{
    pod_pad *pad = copy_attributes(site, site->op->pad, sizeof *pad);
    for (int d = 0; d < site->op->operands.items[0]->type.rank; d++)
        if (exchange(site, 0, d, site->draft.operands.items[1]))
            pad->low[d] = 0;
    site->draft.pad = pad;
    pod_site_emit(site);
}

/* Each operand is laid over those before it. */
void pod_local_concatenate(pod_site *site)
{
    pod_value *joined = NULL;
    for (int i = 0; i < site->op->operands.count && exchange(site, i, site->op->dim, joined); i++)
        joined = site->draft.operands.items[i];
    if (joined) /* a new value, since it may be an operand's own shard */
        site->results[0] =
            pod_add_unary(&site->shards->builder, POD_OP_RESHAPE, joined, &joined->type);
    else
        pod_site_emit(site);
}

void pod_local_reverse(pod_site *site)
{
    pod_axes axes = {0};
    for (int i = 0; i < site->op->dims.count; i++)
        pod_axes_append(&axes, &site->layouts[0].spec.dims[site->op->dims.at[i]]);
    pod_site_emit(site);
    if (axes.count)
        site->results[0] =
            pod_shards_send(site->shards, site->results[0], &axes, -1,
                            pod_axes_size(site->shards->builder.graph->mesh, &axes) - 1,
                            "reverse swaps the shards of a sharded dimension end for end");
}

void pod_local_reduce_window(pod_site *site)
{
    pod_window *window = copy_attributes(site, site->op->window, sizeof *window);
    int count = site->op->results.count;
    for (int d = 0; d < site->op->operands.items[0]->type.rank; d++)
        for (int i = 0; i < count; i++)
            if (exchange(site, i, d, site->draft.operands.items[count + i]))
                window->dims[d].low = window->dims[d].high = 0;
    site->draft.window = window;
    pod_site_emit(site);
}

void pod_local_convolution(pod_site *site)
{
    pod_builder *builder = &site->shards->builder;
    pod_convolution *conv = copy_attributes(site, site->op->convolution, sizeof *conv);
    int64_t *groups = conv->batch_groups > 1 ? &conv->batch_groups : &conv->feature_groups;
    if (*groups > 1)
        *groups /=
            pod_axes_size(builder->graph->mesh, &site->layouts[1].spec.dims[conv->kernel.at[0]]);
    pod_dtype dtype = site->op->operands.items[0]->type.dtype;
    for (int i = 2; i < conv->input.count; i++)
        if (pod_site_cuts(site, 0, conv->input.at[i], POD_FACTOR_SHIFTED) &&
            exchange(site, 0, conv->input.at[i], pod_add_integer(builder, dtype, 0)))
            conv->window.dims[i - 2].low = conv->window.dims[i - 2].high = 0;
    site->draft.convolution = conv;
    pod_site_emit(site);
}
