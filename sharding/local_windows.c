/* Ops that read other devices' shards: each first fetches the stretch of halo.h, on which the op
 * then needs no offset or padding along that dimension. */
#include "program/window.h"
#include "sharding/halo.h"
#include "sharding/local.h"

/* The pieces in their places, from `lowest` to `highest`. */
static pod_value *fetch_pieces(pod_local *local, int operand, int d, const pod_halo *halo)
{
    pod_builder *builder = local->builder;
    pod_arena *arena = builder->graph->arena;
    const char *reason =
        pod_format(arena, "%s needs other shards of %s along dimension %d", pod_op_name(local->op),
                   pod_value_title(arena, local->op->operands.items[operand]), d);
    pod_value *parts[POD_MOST_HALO_PIECES];
    int64_t reached = halo->lowest;
    for (int i = 0; i < halo->piece_count; i++) {
        const pod_halo_piece *piece = &halo->pieces[i];
        int64_t source_start = piece->hop * halo->shard;
        parts[i] = pod_add_slice(builder, local->draft.operands.items[operand], d,
                                 piece->begin - source_start, piece->end - source_start);
        if (piece->hop)
            parts[i] =
                pod_shards_send(local->shards, parts[i], &local->layouts[operand].spec.dims[d], 1,
                                (int)-piece->hop, reason);
        parts[i] = pod_add_pad(builder, parts[i], d, piece->begin - reached,
                               i + 1 < halo->piece_count ? 0 : halo->highest - piece->end);
        reached = piece->end;
    }
    return pod_add_concatenate(builder, parts, halo->piece_count, d);
}

/* The scalar first + i * step, on the device that holds shard i. */
static pod_value *emit_place(pod_local *local, const pod_axes *axes, int64_t first, int64_t step)
{
    pod_builder *builder = local->builder;
    pod_value *offset = pod_shards_offset(local->shards, axes, step);
    return pod_add_binary(builder, POD_FN_ADD, offset, pod_add_index(builder, first));
}

/* Takes the device's own stretch out of the pieces, which cover those of all devices. */
static pod_value *cut_stretch(pod_local *local, pod_value *pieces, int d, const pod_axes *axes,
                              const pod_halo *halo)
{
    pod_type type = pieces->type;
    if (type.dims[d] <= halo->width)
        return pieces;
    pod_value *operands[1 + POD_MAX_RANK] = {pieces}, *zero = pod_add_index(local->builder, 0);
    for (int i = 0; i < type.rank; i++)
        operands[1 + i] = zero;
    operands[1 + d] = emit_place(local, axes, halo->first - halo->lowest, halo->step - halo->shard);
    type.dims[d] = halo->width;
    pod_op *slice = pod_add_op(local->builder, POD_OP_DYNAMIC_SLICE, operands, 1 + type.rank);
    return pod_add_result(local->builder->graph, slice, &type);
}

/* Puts `outside` where the stretch overhangs the array. */
static pod_value *mask_outside(pod_local *local, pod_value *stretch, int d, const pod_axes *axes,
                               const pod_halo *halo, pod_value *outside)
{
    pod_builder *builder = local->builder;
    int64_t last_end = halo->first + (halo->shards - 1) * halo->step + halo->width;
    if (halo->first >= 0 && last_end <= halo->whole)
        return stretch;
    pod_value *start = emit_place(local, axes, halo->first, halo->step);
    pod_value *is_inside =
        pod_add_is_within(builder, pod_add_range(builder, start, halo->width), halo->whole);
    is_inside = pod_add_broadcast(builder, is_inside, (pod_dims){1, {d}}, &stretch->type);
    return pod_add_select(builder, is_inside, stretch, outside);
}

/* If an operand is cut along d, replaces it by the device's stretch and gives true. What lies
 * outside the array or between its elements is `outside`, or anything at all if that is NULL. */
static bool exchange(pod_local *local, int operand, int d, pod_value *outside)
{
    pod_builder *builder = local->builder;
    const pod_axes *axes = &local->layouts[operand].spec.dims[d];
    pod_halo halo;
    if (!axes->count || pod_local_cuts(local, operand, d, POD_FACTOR_PARALLEL) ||
        !pod_halo_plan(local->op, operand, d, pod_axes_size(local->mesh, axes), &halo))
        return false;
    pod_value **shard = &local->draft.operands.items[operand];
    if (halo.dilation > 1)
        *shard = pod_add_dilate(builder, *shard, d, halo.dilation, outside);
    *shard = cut_stretch(local, fetch_pieces(local, operand, d, &halo), d, axes, &halo);
    if (outside)
        *shard = mask_outside(local, *shard, d, axes, &halo, outside);
    return true;
}

static void *copy_attributes(const pod_local *local, const void *attributes, size_t bytes)
{
    return pod_arena_copy(local->builder->graph->arena, attributes, 1, bytes);
}

void pod_local_slice(pod_local *local)
{
    pod_slice *slice = copy_attributes(local, local->op->slice, sizeof *slice);
    for (int d = 0; d < pod_operand_type(local->op, 0)->rank; d++)
        if (exchange(local, 0, d, NULL))
            slice->start[d] = 0;
    local->draft.slice = slice;
    pod_local_emit(local);
}

void pod_local_pad(pod_local *local)
{
    pod_pad *pad = copy_attributes(local, local->op->pad, sizeof *pad);
    for (int d = 0; d < pod_operand_type(local->op, 0)->rank; d++)
        if (exchange(local, 0, d, local->draft.operands.items[1]))
            pad->low[d] = pad->interior[d] = 0;
    local->draft.pad = pad;
    pod_local_emit(local);
}

/* Each operand is laid over those before it. */
void pod_local_concatenate(pod_local *local)
{
    pod_value *joined = NULL;
    for (int i = 0; i < local->op->operands.count; i++) {
        if (!exchange(local, i, local->op->dim, joined))
            break;
        joined = local->draft.operands.items[i];
    }
    if (joined) /* a new value, since it may be an operand's own shard */
        local->results[0] = pod_add_unary(local->builder, POD_OP_RESHAPE, joined, &joined->type);
    else
        pod_local_emit(local);
}

void pod_local_reverse(pod_local *local)
{
    pod_axes axes = {0};
    for (int i = 0; i < local->op->dims.count; i++)
        pod_axes_append(&axes, &local->layouts[0].spec.dims[local->op->dims.at[i]]);
    pod_local_emit(local);
    if (axes.count)
        local->results[0] = pod_shards_send(
            local->shards, local->results[0], &axes, -1, pod_axes_size(local->mesh, &axes) - 1,
            "reverse swaps the shards of a sharded dimension end for end");
}

static void unpad(pod_window_dim *window)
{
    window->low = window->high = 0;
    window->base_dilation = 1;
}

void pod_local_reduce_window(pod_local *local)
{
    pod_window *window = copy_attributes(local, local->op->window, sizeof *window);
    int count = local->op->results.count;
    for (int d = 0; d < pod_operand_type(local->op, 0)->rank; d++)
        for (int i = 0; i < count; i++)
            if (exchange(local, i, d, local->draft.operands.items[count + i]))
                unpad(&window->dims[d]);
    local->draft.window = window;
    pod_local_emit(local);
}

void pod_local_convolution(pod_local *local)
{
    pod_builder *builder = local->builder;
    pod_convolution *conv = copy_attributes(local, local->op->convolution, sizeof *conv);
    int64_t *groups = conv->batch_groups > 1 ? &conv->batch_groups : &conv->feature_groups;
    if (*groups > 1)
        *groups /= pod_axes_size(
            local->mesh, &local->layouts[1].spec.dims[conv->kernel.at[POD_OUTPUT_FEATURE_DIM]]);
    pod_dtype dtype = pod_operand_type(local->op, 0)->dtype;
    for (int i = POD_FIRST_SPATIAL_DIM; i < conv->input.count; i++) {
        pod_window_dim *window = &conv->window.dims[i - POD_FIRST_SPATIAL_DIM];
        window->size = local->draft.operands.items[1]->type.dims[conv->kernel.at[i]];
        if (local->layouts[0].spec.dims[conv->input.at[i]].count &&
            exchange(local, 0, conv->input.at[i], pod_add_integer(builder, dtype, 0)))
            unpad(window);
    }
    local->draft.convolution = conv;
    pod_local_emit(local);
}
