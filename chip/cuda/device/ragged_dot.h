/* Finds where the groups of a ragged dot lie, since only the device knows their sizes. */
#ifndef POD_CHIP_CUDA_DEVICE_RAGGED_DOT_H
#define POD_CHIP_CUDA_DEVICE_RAGGED_DOT_H

#include "chip/cuda/device/mxu.h"

/* Rows of one group. Those after the last group have a group of -1. */
struct pod_row_span {
    int64_t first, count, group;
};

/* A size that is negative, or runs past the rows, is cut short. */
POD_INLINE int64_t pod_group_end(int64_t first, int32_t size, int64_t rows)
{
    return size < 0 ? first : first + size < rows ? first + size : rows;
}

/* Cuts one list into spans of at most `most_rows`, and then fills its table with empty ones. */
POD_INLINE void pod_cut_list(pod_row_span *spans, int64_t span_count, int64_t most_rows,
                             const int32_t *sizes, int64_t groups, int64_t rows)
{
    int64_t count = 0;
    for (int64_t group = 0, first = 0; group <= groups; group++) {
        int64_t end = group < groups ? pod_group_end(first, sizes[group], rows) : rows;
        for (int64_t row = first; row < end; row += most_rows)
            spans[count++] = {row, end - row < most_rows ? end - row : most_rows,
                              group < groups ? group : -1};
        first = end;
    }
    while (count < span_count)
        spans[count++] = {0, 0, -1};
}

POD_INLINE pod_row_span pod_find_group(const int32_t *sizes, int64_t group, int64_t rows)
{
    int64_t first = 0;
    for (int64_t earlier = 0; earlier < group; earlier++)
        first = pod_group_end(first, sizes[earlier], rows);
    return {first, pod_group_end(first, sizes[group], rows) - first, group};
}

/* A block's work: puts the numbers of a group's rows, from all the lists, after those of the
 * earlier groups in `order`. Gives their place there. */
POD_INLINE pod_row_span pod_collect_group(int64_t *order, const int32_t *sizes, int64_t group,
                                          int64_t lists, int64_t groups, int64_t rows)
{
    pod_row_span all = {0, 0, group};
    for (int64_t list = 0; list < lists; list++)
        all.first += pod_find_group(sizes + list * groups, group, rows).first;
    for (int64_t list = 0; list < lists; list++) {
        pod_row_span own = pod_find_group(sizes + list * groups, group, rows);
        for (int64_t i = threadIdx.x; i < own.count; i += blockDim.x)
            order[all.first + all.count + i] = list * rows + own.first + i;
        all.count += own.count;
    }
    return all;
}

#endif
