#include "chip/cpu/ops/window.h"

#include "base/units.h"

pod_type pod_window_taps(const pod_window *window, int rank)
{
    pod_type taps = {.rank = rank};
    for (int d = 0; d < rank; d++)
        taps.dims[d] = window->dims[d].size;
    return taps;
}

bool pod_window_align(pod_view *positions, pod_view *array, const pod_window *window,
                      const int64_t *tap)
{
    for (int d = 0; d < positions->type.rank; d++) {
        /* At position p the tap lies over place p * stride + shift of the dilated array. That is an
         * element for evenly spaced positions, from `first` to `last`. */
        const struct pod_window_dim *dim = &window->dims[d];
        int64_t shift = tap[d] * dim->window_dilation - dim->low;
        int64_t reach = (array->type.dims[d] - 1) * dim->base_dilation - shift;
        if (array->type.dims[d] == 0 || reach < 0)
            return false;
        int64_t first = shift < 0 ? (-shift - 1) / dim->stride + 1 : 0;
        int64_t last = pod_min(positions->type.dims[d] - 1, reach / dim->stride);
        while (first <= last && (first * dim->stride + shift) % dim->base_dilation != 0)
            first++;
        if (first > last)
            return false;
        int64_t divisor = pod_gcd(dim->stride, dim->base_dilation);
        int64_t step = dim->base_dilation / divisor, count = (last - first) / step + 1;
        pod_view_slice(positions, d, first, count, step);
        pod_view_slice(array, d, (first * dim->stride + shift) / dim->base_dilation, count,
                       dim->stride / divisor);
    }
    return true;
}

void pod_window_copy(int threads, pod_view to, pod_view from, const pod_window *window,
                     const int64_t *tap)
{
    if (pod_window_align(&to, &from, window, tap))
        pod_view_copy(threads, to, from);
}
