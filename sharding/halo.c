#include "sharding/halo.h"

#include "base/units.h"
#include "program/window.h"

/* Element j of a result of `count` reads `extent` of the dilated operand from first + j * stride.
 */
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
    const pod_window_dim *window = &conv->window.dims[i - 2];
    int64_t count = op->results.items[0]->type.dims[conv->output.at[i]];
    if (!pod_kernel_outspans_result(op, i))
        return window_reach(window, count);
    return (reach){window->size, -window->low, window->window_dilation,
                   (count - 1) * window->stride + 1, window->base_dilation};
}

static reach reach_of(const pod_op *op, int operand, int dim)
{
    const int64_t *result = op->results.items[0]->type.dims;
    if (op->code == POD_OP_CONVOLUTION)
        return convolution_reach(op, dim);
    if (op->code == POD_OP_REDUCE_WINDOW)
        return window_reach(&op->window->dims[dim], result[dim]);
    if (op->code == POD_OP_SLICE)
        return (reach){result[dim], op->slice->start[dim], op->slice->stride[dim], 1, 1};
    if (op->code == POD_OP_PAD)
        return (reach){result[dim], -op->pad->low[dim], 1, 1, op->pad->interior[dim] + 1};
    int64_t before = 0;
    for (int i = 0; i < operand; i++)
        before += op->operands.items[i]->type.dims[dim];
    return (reach){result[dim], -before, 1, 1, 1};
}

/* Keeps the pieces in order. */
static bool add_piece(pod_halo *halo, struct pod_halo_piece piece)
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

bool pod_halo_plan(const pod_op *op, int operand, int dim, int shards, pod_halo *out)
{
    reach r = reach_of(op, operand, dim);
    int64_t size = op->operands.items[operand]->type.dims[dim], whole = (size - 1) * r.dilation + 1;
    int64_t shard = pod_ceil_div(size, shards) * r.dilation,
            results = pod_ceil_div(r.count, shards);
    *out = (pod_halo){.shards = shards,
                      .dilation = r.dilation,
                      .whole = whole,
                      .shard = shard,
                      .first = r.first,
                      .step = results * r.stride,
                      .width = (results - 1) * r.stride + r.extent,
                      .lowest = INT64_MAX,
                      .highest = INT64_MIN};
    int64_t last_end = pod_min(whole, r.first + (r.count - 1) * r.stride + r.extent);
    for (int64_t i = 0; i * results < r.count; i++) {
        int64_t start = r.first + i * out->step, own = i * shard;
        int64_t begin = pod_max(start, 0), end = pod_min(start + out->width, last_end);
        for (int64_t source = begin / shard; begin < end; begin = ++source * shard) {
            if (!add_piece(out, (struct pod_halo_piece){source - i, begin - own,
                                                        pod_min(end, (source + 1) * shard) - own}))
                return false;
            out->lowest = pod_min(out->lowest, start - own);
            out->highest = pod_max(out->highest, start + out->width - own);
        }
    }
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
