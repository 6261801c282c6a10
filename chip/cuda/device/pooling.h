/* What the kernels of reduce_window need for a cumulative scan. */
#ifndef POD_CHIP_CUDA_DEVICE_POOLING_H
#define POD_CHIP_CUDA_DEVICE_POOLING_H

/* Several steps of Hillis and Steele's scan at once, as the tree of additions that they make for
 * one element. It covers `count` spans, of which `present` lie within the array; load(j) gives the
 * one that is j spans away. */
template <int count, bool is_forward, typename Load, typename Combine>
POD_INLINE auto pod_join_spans(int64_t present, Load load, Combine combine, int first = 0)
{
    if constexpr (count == 1) {
        return load(first);
    } else {
        const auto nearer = pod_join_spans<count / 2, is_forward>(present, load, combine, first);
        if (first + count / 2 >= present)
            return nearer;
        const auto farther =
            pod_join_spans<count / 2, is_forward>(present, load, combine, first + count / 2);
        return is_forward ? combine(farther, nearer) : combine(nearer, farther);
    }
}

template <typename T> POD_INLINE bool pod_same_bits(T a, T b)
{
    bool is_same = true;
    POD_UNROLL
    for (int i = 0; i < (int)sizeof a; i++)
        is_same &= ((const unsigned char *)&a)[i] == ((const unsigned char *)&b)[i];
    return is_same;
}

#endif
