#include "runtime/executor/collective_buffer.h"

#include "runtime/executor/collective_trace.h"

/* Rows that are shorter than a cache line are quicker to copy apart first. */
enum { LEAST_ROW_BYTES = 64 };

static int64_t pieces_along(const int *pieces, int d)
{
    return pod_max(pieces[d], 1);
}

/* Whether the array is just its blocks, one after another, from dimension `first` on. */
static bool is_row_of_blocks(const pod_block_layout *layout, int first)
{
    bool is_row = true, is_within_block = false;
    for (int d = first; d < layout->type.rank; d++) {
        is_row &= layout->type.dims[d] == layout->block.dims[d] * pieces_along(layout->pieces, d);
        is_row &= !is_within_block || pieces_along(layout->pieces, d) == 1;
        is_within_block |= layout->block.dims[d] > 1;
    }
    return is_row;
}

static pod_block_layout layout_of(const pod_op *op, const pod_schedule *schedule,
                                  const pod_type *type, const int *pieces)
{
    pod_block_layout layout = {*type, *pod_operand_type(op, 0), pieces, .block_count = 1};
    layout.row = layout.stride = schedule->block_elements;
    if (pod_is_flat(schedule) || schedule->block_elements == 0)
        return layout;
    int first_cut = 0;
    int64_t row = 1;
    for (int d = 0; d < type->rank; d++) {
        layout.block.dims[d] =
            pod_ceil_div(layout.block.dims[d], pieces_along(op->collective->split, d));
        layout.block_count *= (int)pieces_along(pieces, d);
        if (first_cut == d && layout.block_count == 1 && type->dims[d] == layout.block.dims[d])
            first_cut++;
        else
            row *= layout.block.dims[d];
    }
    if (is_row_of_blocks(&layout, 0))
        return layout;
    layout.needs_copy = !is_row_of_blocks(&layout, first_cut) ||
                        row * pod_dtypes[type->dtype].bytes < LEAST_ROW_BYTES;
    if (!layout.needs_copy) {
        layout.row = row;
        layout.stride = row * layout.block_count;
    }
    return layout;
}

pod_block_layout pod_operand_layout(const pod_op *op, const pod_schedule *schedule)
{
    return layout_of(op, schedule, pod_operand_type(op, 0), op->collective->split);
}

pod_block_layout pod_result_layout(const pod_op *op, const pod_schedule *schedule)
{
    return layout_of(op, schedule, pod_result_type(op, 0), op->collective->concat);
}

/* A block of the copy, and where it begins in the array. */
static pod_tensor find_block(const pod_block_layout *layout, void *copy, int index, int64_t *start)
{
    pod_tensor block = {layout->block, (char *)copy + index * pod_type_bytes(&layout->block)};
    for (int d = block.type.rank - 1; d >= 0; index /= (int)pieces_along(layout->pieces, d--))
        start[d] = index % pieces_along(layout->pieces, d) * block.type.dims[d];
    return block;
}

void pod_cut_blocks(const pod_backend *backend, const pod_block_layout *layout, void *array,
                    void *copy)
{
    for (int i = 0; i < layout->block_count; i++) {
        int64_t start[POD_MAX_RANK];
        pod_tensor block = find_block(layout, copy, i, start);
        backend->cut(&block, &(pod_tensor){layout->type, array}, start);
    }
}

void pod_paste_blocks(const pod_backend *backend, const pod_block_layout *layout, void *array,
                      void *copy)
{
    for (int i = 0; i < layout->block_count; i++) {
        int64_t start[POD_MAX_RANK];
        pod_tensor block = find_block(layout, copy, i, start);
        backend->paste(&(pod_tensor){layout->type, array}, start, &block);
    }
}
