#include "chip/ops/view.h"

#include "base/units.h"
#include "chip/ops/parallel.h"
#include "chip/ops/simd.h"

/* A transpose moves tiles of this side, whose cache lines stay put even when all of them fall in
 * one set. */
enum { TILE = 8, TILE_COLUMNS = 256 };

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

pod_view pod_view_broadcast(const pod_tensor *from, const pod_dims *dims, const pod_type *shape)
{
    pod_view view = {.type = *shape, .data = from->data};
    int64_t stride = 1;
    for (int d = from->type.rank - 1; d >= 0; d--) {
        view.strides[dims->at[d]] = from->type.dims[d] == 1 ? 0 : stride;
        stride *= from->type.dims[d];
    }
    return view;
}

void pod_views_merge(pod_view *a, pod_view *b)
{
    int rank = 0;
    for (int d = 0; d < a->type.rank; d++) {
        int64_t size = a->type.dims[d];
        if (size == 1)
            continue;
        bool merges = rank > 0 && a->strides[rank - 1] == size * a->strides[d] &&
                      b->strides[rank - 1] == size * b->strides[d];
        if (merges)
            size *= a->type.dims[--rank];
        a->type.dims[rank] = b->type.dims[rank] = size;
        a->strides[rank] = a->strides[d];
        b->strides[rank++] = b->strides[d];
    }
    a->type.rank = b->type.rank = rank;
}

/* The two innermost loops of a copy. Steps count elements. */
typedef struct plane {
    int64_t rows, columns, to_row, to_column, from_row, from_column;
} plane;

POD_INLINE void fill_row(char *to, const char *element, int64_t count, int bytes)
{
    char line[64];
    int64_t done = 0, per_line = (int64_t)sizeof line / bytes;
    for (int64_t i = 0; i < per_line; i++)
        memcpy(line + i * bytes, element, bytes);
    for (; done + per_line <= count; done += per_line)
        memcpy(to + done * bytes, line, sizeof line);
    for (; done < count; done++)
        memcpy(to + done * bytes, line, bytes);
}

POD_INLINE void copy_tiles(char *to, const char *from, plane p, int bytes)
{
    for (int64_t left = 0; left < p.columns; left += TILE_COLUMNS)
        for (int64_t top = 0; top < p.rows; top += TILE)
            for (int64_t j = left; j < pod_min(p.columns, left + TILE_COLUMNS); j++)
#pragma GCC unroll 8
                for (int64_t i = top; i < pod_min(p.rows, top + TILE); i++)
                    memcpy(to + (i * p.to_row + j * p.to_column) * bytes,
                           from + (i * p.from_row + j * p.from_column) * bytes, bytes);
}

POD_INLINE void copy_plane_of(char *to, const char *from, plane p, int bytes)
{
    if (p.from_row == 1 && p.from_column > 1) {
        copy_tiles(to, from, p, bytes);
        return;
    }
    for (int64_t i = 0; i < p.rows; i++) {
        char *to_row = to + i * p.to_row * bytes;
        const char *from_row = from + i * p.from_row * bytes;
        if (p.to_column == 1 && p.from_column == 1)
            memcpy(to_row, from_row, p.columns * bytes);
        else if (p.to_column == 1 && p.from_column == 0)
            fill_row(to_row, from_row, p.columns, bytes);
        else
            for (int64_t j = 0; j < p.columns; j++)
                memcpy(to_row + j * p.to_column * bytes, from_row + j * p.from_column * bytes,
                       bytes);
    }
}

POD_CLONED static void copy_plane(char *to, const char *from, const plane *p, int bytes)
{
    if (bytes == 1)
        copy_plane_of(to, from, *p, 1);
    else if (bytes == 2)
        copy_plane_of(to, from, *p, 2);
    else if (bytes == 4)
        copy_plane_of(to, from, *p, 4);
    else if (bytes == 8)
        copy_plane_of(to, from, *p, 8);
    else
        copy_plane_of(to, from, *p, 16);
}

void pod_fill(void *to, const void *element, int bytes, int64_t count)
{
    copy_plane(to, element, &(plane){.rows = 1, .columns = count, .to_column = 1}, bytes);
}

/* Takes a dimension out of the loop over planes, and gives its size. */
static int64_t take_dim(pod_view *view, int dim)
{
    int64_t size = view->type.dims[dim];
    view->type.dims[dim] = 1;
    return size;
}

/* Copies positions [first, end) of the outermost dimension. */
static void copy_range(const void *context, int64_t first, int64_t end, int part)
{
    (void)part;
    const pod_view *views = context;
    pod_view to = views[0], from = views[1];
    pod_view_slice(&to, 0, first, end - first, 1);
    pod_view_slice(&from, 0, first, end - first, 1);

    /* The plane spans the last dimension and, in a transpose, the one that the source runs along.
     */
    int column = to.type.rank - 1, row = column > 0 ? column - 1 : 0;
    for (int d = 0; d < column && from.strides[column] > 1; d++)
        if (from.strides[d] == 1)
            row = d;
    int64_t columns = take_dim(&to, column), rows = take_dim(&to, row);
    plane p = {rows,
               columns,
               to.strides[row],
               to.strides[column],
               from.strides[row],
               from.strides[column]};

    int bytes = pod_dtypes[to.type.dtype].bytes;
    int64_t index[POD_MAX_RANK] = {0};
    do
        copy_plane((char *)to.data + pod_view_at(&to, index) * bytes,
                   (char *)from.data + pod_view_at(&from, index) * bytes, &p, bytes);
    while (pod_index_next(index, &to.type));
}

void pod_view_copy(int threads, pod_view to, pod_view from)
{
    int64_t elements = pod_type_elements(&to.type);
    if (elements == 0)
        return;
    pod_views_merge(&to, &from);
    if (to.type.rank == 0)
        to.type.rank = 1, to.type.dims[0] = 1;
    pod_parallel(pod_parallel_parts(threads, to.type.dims[0], elements), to.type.dims[0],
                 copy_range, (pod_view[]){to, from});
}

void pod_view_pack(int threads, void *to, const pod_view *from)
{
    pod_view_copy(threads, pod_view_of(&(pod_tensor){from->type, to}), *from);
}
