/* Strided views of tensors. Every op that only moves elements is a copy between two of them. */
#ifndef POD_CHIP_CPU_OPS_VIEW_H
#define POD_CHIP_CPU_OPS_VIEW_H

#include "base/tensor.h"

typedef struct pod_view {
    pod_type type;
    void *data;
    int64_t offset, strides[POD_MAX_RANK]; /* in elements */
} pod_view;

static inline void *pod_element(const pod_tensor *tensor, int64_t at)
{
    return (char *)tensor->data + at * pod_dtypes[tensor->type.dtype].bytes;
}

/* How many elements into its data the view holds `index`. */
static inline int64_t pod_view_at(const pod_view *view, const int64_t *index)
{
    int64_t at = view->offset;
    for (int d = 0; d < view->type.rank; d++)
        at += index[d] * view->strides[d];
    return at;
}

static inline void *pod_view_start(const pod_view *view)
{
    return (char *)view->data + view->offset * pod_dtypes[view->type.dtype].bytes;
}

/* The index that is `at` steps from the first. */
void pod_index_of(int64_t *index, const pod_type *shape, int64_t at);

pod_view pod_view_of(const pod_tensor *tensor);
/* Keeps `count` positions along `dim`. A negative step runs backwards. */
void pod_view_slice(pod_view *view, int dim, int64_t start, int64_t count, int64_t step);
/* Dimension i of the result is dimension order->at[i] of `view`. One left out stays at index 0. */
pod_view pod_view_permute(const pod_view *view, const pod_dims *order);
/* StableHLO's broadcast_in_dim. A scalar needs no `dims`. */
pod_view pod_view_broadcast(const pod_view *from, const pod_dims *dims, const pod_type *shape);

/* Rewrites two views of one shape in as few dimensions as visit the same elements. */
void pod_views_merge(pod_view *a, pod_view *b);
/* The same for one view, which keeps at least one dimension. */
pod_view pod_view_merged(const pod_view *view);
/* Whether its elements lie side by side in row-major order. */
bool pod_view_is_dense(const pod_view *view);

void pod_view_copy(int threads, pod_view to, pod_view from);
/* Copies the view's elements to dense memory, in row-major order. */
void pod_view_pack(int threads, void *to, const pod_view *from);

#endif
