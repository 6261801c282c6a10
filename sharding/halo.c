#include "sharding/halo.h"

#include "base/units.h"
#include "program/window.h"

/* Along one dimension, element j of `count` reads `extent` elements of the operand, from
 * first + j * stride on. The operand's own elements are first spread `dilation` apart. */
typedef struct reach {
    int64_t count, first, stride, extent, dilation;
} reach;

static reach window_reach(const pod_window_dim *window, int64_t count)
{
    return (reach){count, -window->low, window->stride,
                   (window->size - 1) * window->window_dilation + 1, window->base_dilation};
}

/* An element of the kernel reads the input much as an element of the result does. */
static reach convolution_reach(const pod_op *op, int dim)
{
    const pod_convolution *conv = op->convolution;
    int i = pod_dims_find(&conv->input, dim);
    const pod_window_dim *window = &conv->window.dims[i - POD_FIRST_SPATIAL_DIM];
    int64_t count = pod_result_type(op, 0)->dims[conv->output.at[i]];
    if (!pod_kernel_outspans_result(op, i))
        return window_reach(window, count);
    return (reach){window->size, -window->low, window->window_dilation,
                   (count - 1) * window->stride + 1, window->base_dilation};
}

static reach reach_of(const pod_op *op, int operand, int dim)
{
    const int64_t *result = pod_result_type(op, 0)->dims;
    if (op->code == POD_OP_CONVOLUTION)
        return convolution_reach(op, dim);
    if (op->code == POD_OP_REDUCE_WINDOW)
        return window_reach(&op->window->dims[dim], result[dim]);
    if (op->code == POD_OP_SLICE)
        return (reach){result[dim], op->slice->start[dim], op->slice->stride[dim], 1, 1};
    if (op->code == POD_OP_PAD)
        return (reach){result[dim], -op->pad->low[dim], 1, 1, op->pad->interior[dim] + 1};
    int64_t before = 0; /* in a concatenation */
    for (int i = 0; i < operand; i++)
        before += pod_operand_type(op, i)->dims[dim];
    return (reach){result[dim], -before, 1, 1, 1};
}

/* Widens the piece of the same hop, or adds this one in order. False if there are too many. */
static bool add_piece(pod_halo *halo, pod_halo_piece piece)
{
    int at = 0;
    while (at < halo->piece_count && halo->pieces[at].hop < piece.hop)
        at++;
    if (at < halo->piece_count && halo->pieces[at].hop == piece.hop) {
        halo->pieces[at].begin = pod_min(halo->pieces[at].begin, piece.begin);
        halo->pieces[at].end = pod_max(halo->pieces[at].end, piece.end);
        return true;
    }
    if (halo->piece_count == POD_MOST_HALO_PIECES)
        return false;
    for (int i = halo->piece_count++; i > at; i--)
        halo->pieces[i] = halo->pieces[i - 1];
    halo->pieces[at] = piece;
    return true;
}

/* Adds what device i needs of the operand's first `needed_end` elements. */
static bool add_device(pod_halo *halo, int64_t i, int64_t needed_end)
{
    int64_t start = halo->first + i * halo->step, own = i * halo->shard;
    int64_t begin = pod_max(start, 0), end = pod_min(start + halo->width, needed_end);
    while (begin < end) {
        int64_t source = begin / halo->shard, source_end = (source + 1) * halo->shard;
        if (!add_piece(halo,
                       (pod_halo_piece){source - i, begin - own, pod_min(end, source_end) - own}))
            return false;
        halo->lowest = pod_min(halo->lowest, start - own);
        halo->highest = pod_max(halo->highest, start + halo->width - own);
        begin = source_end;
    }
    return true;
}

bool pod_halo_plan(const pod_op *op, int operand, int dim, int shards, pod_halo *out)
{
    reach r = reach_of(op, operand, dim);
    int64_t size = pod_operand_type(op, operand)->dims[dim];
    int64_t results = pod_ceil_div(r.count, shards); /* of one device */
    *out = (pod_halo){.shards = shards,
                      .dilation = r.dilation,
                      .whole = (size - 1) * r.dilation + 1,
                      .shard = pod_ceil_div(size, shards) * r.dilation,
                      .first = r.first,
                      .step = results * r.stride,
                      .width = (results - 1) * r.stride + r.extent,
                      .lowest = INT64_MAX,
                      .highest = INT64_MIN};
    int64_t needed_end = pod_min(out->whole, r.first + (r.count - 1) * r.stride + r.extent);
    for (int64_t i = 0; i * results < r.count; i++)
        if (!add_device(out, i, needed_end))
            return false;
    return out->piece_count > 0;
}

int64_t pod_halo_fetched(const pod_halo *halo)
{
    int64_t fetched = 0;
    for (int i = 0; i < halo->piece_count; i++)
        if (halo->pieces[i].hop)
            fetched += halo->pieces[i].end - halo->pieces[i].begin;
    return fetched;
}
