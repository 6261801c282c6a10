/* The kernel takes a grid step for each block of scores, and skips the work of those that the mask
 * hides whole. The vector unit does the softmax beside the MXUs, but the MXUs wait while it applies
 * a mask, and while it starts and finishes a block of queries. The DMAs run beside all of that. */
#include "chip/cost/attention.h"

#include "base/units.h"
#include "program/flops.h"

#include <limits.h>
#include <math.h>

/* For each score, the matmuls as wide as a key and those as wide as a value. */
static const struct {
    int key_wide, value_wide;
} matmuls[] = {[POD_FORWARD_PASS] = {1, 1},
               [POD_QUERY_GRAD_PASS] = {2, 1},
               [POD_KEY_GRAD_PASS] = {2, 2},
               [POD_FUSED_GRAD_PASS] = {3, 2}};

static int matmul_count(pod_attention_pass pass)
{
    return matmuls[pass].key_wide + matmuls[pass].value_wide;
}

static pod_mxu_time matmul_time(const pod_chip_spec *chip, const pod_attention_work *work,
                                double blocks)
{
    pod_dot_work of_keys = {.size = {1, work->block_q, work->size.head_dim, work->block_kv},
                            .dtype = work->dtype},
                 of_values = of_keys;
    of_values.size.depth = work->size.value_dim;
    pod_mxu_time keys = pod_blocks_mxu_time(chip, of_keys, blocks * matmuls[work->pass].key_wide);
    pod_mxu_time values =
        pod_blocks_mxu_time(chip, of_values, blocks * matmuls[work->pass].value_wide);
    return (pod_mxu_time){keys.ps + values.ps, keys.padded_flops + values.padded_flops};
}

/* One side of the scores stays in VMEM, and each block fetches the other side again. A fused
 * backward pass also writes its part of the queries' gradient each time. */
static double reread_bytes(const pod_attention_work *work, double blocks)
{
    pod_attention_size size = work->size;
    bool keeps_queries = work->pass == POD_FORWARD_PASS || work->pass == POD_QUERY_GRAD_PASS;
    int64_t block = keeps_queries ? work->block_kv : work->block_q;
    double length = (double)(keeps_queries ? size.keys : size.queries);
    if (keeps_queries && size.keys <= block)
        return 0;
    double rows = (double)size.batch * (keeps_queries ? 1 : (double)size.group) * length;
    int64_t width = size.head_dim * (work->pass == POD_FUSED_GRAD_PASS ? 2 : 1) + size.value_dim;
    return fmax(blocks * (double)block - rows, 0) * (double)width * pod_dtypes[work->dtype].bits /
           CHAR_BIT;
}

pod_cost pod_attention_cost(const pod_chip_spec *chip, const pod_attention_work *work)
{
    pod_attention_size size = work->size;
    double heads = (double)size.batch * (double)size.group;
    double grid = heads * (double)pod_ceil_div(size.queries, work->block_q) *
                  (double)pod_ceil_div(size.keys, work->block_kv);
    double blocks = grid * work->mask.computed;
    double block_scores = (double)work->block_q * (double)work->block_kv;
    double masked_blocks = grid * work->mask.partial;
    double score_ops = chip->score_ops * matmul_count(work->pass);

    pod_mxu_time mxu = matmul_time(chip, work, blocks);
    double softmax_ps = pod_vector_ps(chip, blocks * block_scores * score_ops);
    double serial_ps = pod_vector_ps(chip, masked_blocks * block_scores * chip->mask_ops +
                                               heads * (double)size.queries * chip->query_ops);
    double busy_ps =
        fmax(mxu.ps, softmax_ps) + serial_ps + pod_grid_ps(chip, grid * work->mask.visited);

    double again_bytes = reread_bytes(work, blocks);
    pod_cost cost = pod_stream_cost(chip, work->hbm_bytes + again_bytes);
    cost.compute_ps = pod_ceil_ps(busy_ps);
    cost.reread_bytes = again_bytes;
    cost.padded_flops = mxu.padded_flops;
    return cost;
}

/* A static grid is as wide as the row of blocks of which the mask hides least. */
static pod_block_mask mask_of(const pod_attention *how, int64_t keys, int64_t side)
{
    pod_block_mask mask = pod_causal_block_mask(keys, how->window, side);
    if (how->is_chunked && how->window < keys) {
        /* Chunks of whole blocks are cut only by the diagonal. */
        double edge = (double)side / (double)keys * (how->window % side ? 1 : 0.5);
        mask.visible = pod_attended_share(how, keys);
        mask.visited = mask.computed = fmin(1, mask.visible + edge);
        mask.partial = fmin(2 * edge, mask.computed);
    }
    if (how->has_static_grid)
        mask.visited = how->window ? fmin(1, (double)(how->window + side) / (double)keys) : 1;
    return mask;
}

/* An op that has only some of the keys has its even share of the blocks that a query meets. */
static pod_block_mask mask_of_part(const pod_attention *how, int64_t keys, int64_t side)
{
    if (!how->keys_met)
        return mask_of(how, keys, side);
    pod_block_mask mask = mask_of(how, how->sequence, side);
    double density = (double)how->sequence / (double)how->keys_met;
    mask.computed = fmin(1, mask.computed * density);
    mask.partial = fmin(1, mask.partial * density);
    mask.visited = fmin(1, mask.visited * density);
    return mask;
}

/* Under context parallelism the queries are dealt so that each device has the mean share of the
 * mask. Where the two backward ops are one kernel, they divide its cost as they do its matmuls. */
pod_cost pod_attention_op_cost(const pod_chip_spec *chip, const pod_op *op)
{
    const pod_type *query = pod_operand_type(op, POD_QUERY);
    pod_attention_size size = pod_attention_size_of(query, pod_operand_type(op, POD_VALUE));
    const pod_attention *how = &op->attention;
    pod_score_block block =
        how->block.queries ? how->block : (pod_score_block){POD_TUNED_BLOCK, POD_TUNED_BLOCK};
    bool is_fused = how->pass != POD_FORWARD_PASS && !how->runs_alone;
    pod_attention_work work = {.pass = is_fused ? POD_FUSED_GRAD_PASS : how->pass,
                               .size = size,
                               .dtype = query->dtype,
                               .block_q = pod_max(pod_min(size.queries, block.queries), 1),
                               .block_kv = pod_max(pod_min(size.keys, block.keys), 1),
                               .mask =
                                   mask_of_part(how, size.keys, pod_max(block.queries, block.keys)),
                               .hbm_bytes = pod_op_bytes(op)};
    pod_cost cost = pod_attention_cost(chip, &work);
    double query_share = 1.0 / matmul_count(work.pass);
    if (is_fused)
        pod_scale_cost(&cost, how->pass == POD_QUERY_GRAD_PASS ? query_share : 1 - query_share);
    return cost;
}
