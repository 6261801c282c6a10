#include "chip/cpu/ops/view.h"

#include "base/units.h"
#include "chip/cpu/ops/parallel.h"

void pod_index_of(int64_t *index, const pod_type *shape, int64_t at)
{
    for (int d = shape->rank - 1; d >= 0; d--) {
        index[d] = at % shape->dims[d];
        at /= shape->dims[d];
    }
}

pod_view pod_view_of(const pod_tensor *tensor)
{
    pod_view view = {.type = tensor->type, .data = tensor->data};
    pod_type_strides(&tensor->type, view.strides);
    return view;
}

void pod_view_slice(pod_view *view, int dim, int64_t start, int64_t count, int64_t step)
{
    view->type.dims[dim] = count;
    if (count > 0)
        view->offset += start * view->strides[dim];
    if (count > 1)
        view->strides[dim] *= step;
}

pod_view pod_view_permute(const pod_view *view, const pod_dims *order)
{
    pod_view permuted = *view;
    permuted.type.rank = order->count;
    for (int d = 0; d < order->count; d++) {
        permuted.type.dims[d] = view->type.dims[order->at[d]];
        permuted.strides[d] = view->strides[order->at[d]];
    }
    return permuted;
}

pod_view pod_view_broadcast(const pod_view *from, const pod_dims *dims, const pod_type *shape)
{
    pod_view view = {.type = *shape, .data = from->data, .offset = from->offset};
    for (int d = 0; d < from->type.rank; d++)
        view.strides[dims->at[d]] = from->type.dims[d] == 1 ? 0 : from->strides[d];
    return view;
}

void pod_views_merge(pod_view *a, pod_view *b)
{
    pod_merge_dims(&a->type, a->strides, b->strides);
    b->type.rank = a->type.rank;
    memcpy(b->type.dims, a->type.dims, sizeof b->type.dims);
}

pod_view pod_view_merged(const pod_view *view)
{
    pod_view merged = *view;
    pod_merge_dims(&merged.type, merged.strides, (int64_t[POD_MAX_RANK]){0});
    if (merged.type.rank == 0) {
        merged.type.rank = 1;
        merged.type.dims[0] = 1;
        merged.strides[0] = 0;
    }
    return merged;
}

bool pod_view_is_dense(const pod_view *view)
{
    int64_t stride = 1;
    for (int d = view->type.rank - 1; d >= 0; stride *= view->type.dims[d--])
        if (view->type.dims[d] > 1 && view->strides[d] != stride)
            return false;
    return true;
}

/* Copies positions [first, end) of the outermost dimension. */
static void copy_range(const void *context, int64_t first, int64_t end, int part)
{
    (void)part;
    const pod_view *views = context;
    pod_view to = views[0], from = views[1];
    pod_view_slice(&to, 0, first, end - first, 1);
    pod_view_slice(&from, 0, first, end - first, 1);
    pod_copy_strided(pod_view_start(&to), to.strides, pod_view_start(&from), from.strides,
                     &to.type);
}

void pod_view_copy(int threads, pod_view to, pod_view from)
{
    int64_t elements = pod_type_elements(&to.type);
    if (elements == 0)
        return;
    pod_views_merge(&to, &from);
    if (to.type.rank == 0)
        to.type = (pod_type){to.type.dtype, 1, {1}};
    pod_parallel(pod_parallel_parts(threads, to.type.dims[0], elements), to.type.dims[0],
                 copy_range, (pod_view[]){to, from});
}

void pod_view_pack(int threads, void *to, const pod_view *from)
{
    pod_view_copy(threads, pod_view_of(&(pod_tensor){from->type, to}), *from);
}
