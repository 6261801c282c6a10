/* The steps of attention between its products. The tiles, and the order of each row's sums, are
 * those of chip/cpu/ops/attention.c, since both show in the bits. */
#ifndef POD_CHIP_CUDA_DEVICE_ATTENTION_H
#define POD_CHIP_CUDA_DEVICE_ATTENTION_H

#include "chip/cuda/device/mxu.h"

enum { POD_ATTENTION_TILE_SIDE = 128, POD_SOFTMAX_LANES = 16, POD_ATTENTION_THREADS = 256 };

struct pod_key_range {
    int64_t first, end;
};

/* Some rows of one head's queries against some of its keys. The rows are those from `first_row` on
 * or, for the keys' gradients, those of a list. */
struct pod_attention_tile {
    int64_t head, first_row, rows, first_key, keys;
};

/* The fields are those of program/attention.h. A head has `rows` queries, over all its groups. */
struct pod_attention_mask {
    const int32_t *positions;
    int64_t heads, rows, queries, keys, window;
    bool is_chunked, has_bounds;

    __device__ __forceinline__ pod_key_range seen_by(int64_t head, int64_t row) const
    {
        if (has_bounds) {
            const int32_t *bounds = positions + head * 2 * queries + row % queries;
            int64_t end = pod_clamp_index(bounds[queries], keys);
            return {pod_clamp_index(bounds[0], end), end};
        }
        int64_t end = pod_clamp_index(positions[row % queries], keys - 1) + 1;
        if (window == 0)
            return {0, end};
        return {is_chunked ? (end - 1) / window * window : pod_clamp_index(end - window, end), end};
    }

    /* The same, counted from a tile's first key and kept within the tile. */
    __device__ __forceinline__ pod_key_range seen_in(const pod_attention_tile &tile,
                                                     int64_t row) const
    {
        pod_key_range seen = seen_by(tile.head, row);
        return {pod_clamp_index(seen.first - tile.first_key, tile.keys),
                pod_clamp_index(seen.end - tile.first_key, tile.keys)};
    }
};

/* Where a tile lies along a side of `length`, in `first` and `end`. Gives its head. */
POD_INLINE int64_t pod_place_tile(int64_t number, int64_t length, int64_t &first, int64_t &end)
{
    int64_t per_head = (length - 1) / POD_ATTENTION_TILE_SIDE + 1;
    first = number % per_head * POD_ATTENTION_TILE_SIDE;
    end = pod_clamp_index(first + POD_ATTENTION_TILE_SIDE, length);
    return number / per_head;
}

/* One thread's work: some queries, with all the keys that they see. */
POD_INLINE pod_attention_tile pod_tile_of_queries(pod_attention_mask mask, int64_t number)
{
    int64_t first, end, head = pod_place_tile(number, mask.rows, first, end);
    if (head >= mask.heads)
        return {};
    pod_key_range keys = {mask.keys, 0};
    for (int64_t row = first; row < end; row++) {
        pod_key_range seen = mask.seen_by(head, row);
        keys.first = seen.first < keys.first ? seen.first : keys.first;
        keys.end = seen.end > keys.end ? seen.end : keys.end;
    }
    if (keys.first >= keys.end) /* One hidden key gives the zeros. */
        keys = {0, 1};
    return {head, first, end - first, keys.first, keys.end - keys.first};
}

/* One block's work: some keys, with a list of all the queries that see them. Each thread counts the
 * queries of its share, and lists them after those of the earlier threads. */
POD_INLINE pod_attention_tile pod_tile_of_keys(pod_attention_mask mask, int64_t number,
                                               int32_t *list)
{
    __shared__ int counts[POD_ATTENTION_THREADS];
    int64_t first, end, head = pod_place_tile(number, mask.keys, first, end);
    if (head >= mask.heads)
        return {};
    auto sees_any = [=](int64_t row) {
        pod_key_range seen = mask.seen_by(head, row);
        return seen.first < end && first < seen.end;
    };
    int64_t share = (mask.rows - 1) / POD_ATTENTION_THREADS + 1, start = threadIdx.x * share;
    int64_t stop = pod_clamp_index(start + share, mask.rows);
    int own = 0, before = 0, all = 0;
    for (int64_t row = start; row < stop; row++)
        own += sees_any(row);
    counts[threadIdx.x] = own;
    __syncthreads();
    for (unsigned thread = 0; thread < POD_ATTENTION_THREADS; thread++) {
        before += thread < threadIdx.x ? counts[thread] : 0;
        all += counts[thread];
    }
    for (int64_t row = start; row < stop; row++)
        if (sees_any(row))
            list[before++] = (int32_t)row;
    if (all == 0 && threadIdx.x == 0) /* One query that sees none of them gives the zeros. */
        list[0] = 0;
    return {head, 0, all > 0 ? all : 1, first, end - first};
}

/* Combines the lanes of a row in order. All the threads of the block must call it. */
template <class Combine> POD_INLINE float pod_fold_lanes(float own, float total, Combine combine)
{
    __shared__ float lanes[POD_ATTENTION_THREADS];
    lanes[threadIdx.x] = own;
    __syncthreads();
    for (int lane = 0; lane < POD_SOFTMAX_LANES; lane++)
        total = combine(total, lanes[threadIdx.x / POD_SOFTMAX_LANES * POD_SOFTMAX_LANES + lane]);
    return total;
}

/* A lane's work on a row of `width` scores, which it overwrites. Gives the row's log-sum. */
template <class Element, class Score, class Exp, class Log, class Narrow>
POD_INLINE float pod_softmax_row(Element *probabilities, float *scores, int64_t width,
                                 pod_key_range seen, Score score, Exp exp, Log log, Narrow narrow)
{
    auto larger = [](float so_far, float x) { return x > so_far ? x : so_far; };
    int64_t lane = threadIdx.x % POD_SOFTMAX_LANES;
    float largest = -INFINITY, sum = 0;
    for (int64_t k = seen.first + lane; k < seen.end; k += POD_SOFTMAX_LANES)
        largest = larger(largest, score(scores[k]));
    largest = pod_fold_lanes(largest, -INFINITY, larger);
    for (int64_t k = seen.first + lane; k < seen.end; k += POD_SOFTMAX_LANES)
        sum += scores[k] = exp(score(scores[k]) - largest);
    sum = pod_fold_lanes(sum, 0.0f, [](float so_far, float x) { return so_far + x; });
    float factor = 1 / sum;
    for (int64_t k = lane; k < width; k += POD_SOFTMAX_LANES)
        probabilities[k] = narrow(seen.first <= k && k < seen.end ? scores[k] * factor : 0.0f);
    return pod_f32_result(largest + log(sum));
}

#endif
