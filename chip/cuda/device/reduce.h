/* The tree of a reduction, as docs/numerics.md gives it. Level 0 holds the terms. Each further
 * level combines the nodes of the one below in pairs: the first half with the second, or else
 * neighbours. An odd one out goes up as it is. */
#ifndef POD_CHIP_CUDA_DEVICE_REDUCE_H
#define POD_CHIP_CUDA_DEVICE_REDUCE_H

#include "chip/cuda/device/prelude.h"

template <typename Term, int count> struct pod_lanes {
    Term at[count];
};

template <typename Term, int lanes, typename Fold>
POD_INLINE void pod_fold_lanes(pod_lanes<Term, lanes> &into, const pod_lanes<Term, lanes> &from,
                               const Fold &fold)
{
    POD_UNROLL
    for (int lane = 0; lane < lanes; lane++)
        fold(into.at[lane], from.at[lane]);
}

/* One node, computed by one thread. The lowest `unrolled` levels have their loads in flight
 * together. Each level above is a loop of two trips, so the code grows only with the height. */
template <bool pairs_halves, int64_t terms, int level, int unrolled, typename Index, typename Fetch,
          typename Fold>
POD_INLINE auto pod_tree_node(Index node, const Fetch &fetch, const Fold &fold)
    -> decltype(fetch(node))
{
    if constexpr (level == 0) {
        return fetch(node);
    } else {
        constexpr Index below = ((terms - 1) >> (level - 1)) + 1;
        const Index left = pairs_halves ? node : 2 * node,
                    right = left + (pairs_halves ? below - below / 2 : 1);
        const int children = below % 2 == 0 || right < below ? 2 : 1;
        decltype(fetch(node)) sum = {};
        if constexpr (level <= unrolled) {
            /* A missing child is not fetched, since fetching may store. */
            sum = pod_tree_node<pairs_halves, terms, level - 1, unrolled>(left, fetch, fold);
            if (children == 2)
                pod_fold_lanes(
                    sum,
                    pod_tree_node<pairs_halves, terms, level - 1, unrolled>(right, fetch, fold),
                    fold);
        } else {
            POD_UNROLL_BY(1)
            for (int child = 0; child < children; child++) {
                const auto part = pod_tree_node<pairs_halves, terms, level - 1, unrolled>(
                    child ? right : left, fetch, fold);
                if (child)
                    pod_fold_lanes(sum, part, fold);
                else
                    sum = part;
            }
        }
        return sum;
    }
}

/* The block's threads climb the rest of several trees, each of which has a row of shared memory
 * with `nodes` of one level. Thread t then folds what is left of tree t into its `sum`, in order.
 */
template <bool pairs_halves, int nodes, int in_sequence, typename Term, int pitch, typename Fold>
POD_INLINE void pod_finish_trees(Term (*rows)[pitch], int trees, Term &sum, const Fold &fold)
{
    int count = nodes, step = 1;
    __syncthreads();
    POD_UNROLL
    for (; count > in_sequence; count -= count / 2, step *= pairs_halves ? 1 : 2) {
        const int pairs = count / 2;
        POD_UNROLL_BY(1)
        for (int i = threadIdx.x; i < trees * pairs; i += blockDim.x) {
            Term *left = &rows[i / pairs][i % pairs * (pairs_halves ? 1 : 2 * step)];
            fold(*left, left[pairs_halves ? count - pairs : step]);
        }
        __syncthreads();
    }
    if ((int)threadIdx.x < trees) {
        POD_UNROLL_BY(4)
        for (int i = 0; i < count; i++)
            fold(sum, rows[threadIdx.x][i * step]);
    }
}

#endif
