/* Sorts the items of a scatter by their targets, and keeps the order of those with one target. */
#ifndef POD_CHIP_CUDA_DEVICE_SCATTER_H
#define POD_CHIP_CUDA_DEVICE_SCATTER_H

#include "chip/cuda/device/prelude.h"

template <typename Index> struct alignas(2 * sizeof(Index)) pod_item {
    Index target, number;
};

/* Each block sorts a run of `threads` items, or what is left of `count`. A thread counts the items
 * that go before its own. */
template <int threads, typename Index>
POD_INLINE void pod_sort_run(pod_item<Index> *sorted, Index count, Index number, Index target)
{
    __shared__ Index targets[threads];
    targets[threadIdx.x] = target;
    __syncthreads();
    Index rank = number - threadIdx.x;
    POD_UNROLL_BY(8)
    for (unsigned other = 0; other < threads; other++)
        rank += targets[other] < target || (targets[other] == target && other < threadIdx.x);
    if (number < count)
        sorted[rank] = {target, number};
}

/* The first place from `first` to `end` whose target is at least `target`, or else `end`. */
template <typename Index>
POD_INLINE Index pod_lower_bound(const pod_item<Index> *items, Index first, Index end, Index target)
{
    while (first < end) {
        const Index middle = first + (end - first) / 2;
        if (items[middle].target < target)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* The place after the last item with the target of item `first`. Most targets have only one. */
template <typename Index>
POD_INLINE Index pod_end_of_target(const pod_item<Index> *items, Index first, Index count)
{
    const Index target = items[first].target;
    if (first + 1 == count || items[first + 1].target != target)
        return first + 1;
    return pod_lower_bound<Index>(items, first + 2, count, target + 1);
}

/* Merges each `ways` neighbouring runs. A thread finds its item's rank in all of them. */
template <int ways, typename Index>
POD_INLINE void pod_merge_runs(pod_item<Index> *merged, const pod_item<Index> *runs, Index count,
                               Index length, Index at)
{
    const pod_item<Index> item = runs[at];
    const Index own = at / length * length, group = at / length / ways * ways * length;
    Index rank = group + (at - own), first = group;
    for (int way = 0; way < ways && first < count; way++, first += length) {
        const Index end = count - first < length ? count : first + length;
        if (first != own)
            rank += pod_lower_bound<Index>(runs, first, end, item.target + (first < own)) - first;
    }
    merged[rank] = item;
}

#endif
