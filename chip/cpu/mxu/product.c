#include "chip/cpu/mxu/product.h"

#include "base/units.h"
#include "base/workers.h"

#include <fenv.h>
#include <math.h>
#include <stdatomic.h>

/* Walks `dims` as one dimension, which fails unless each one's stride spans the next. */
static bool merge(const pod_type *type, const int64_t *strides, const pod_dims *dims,
                  pod_strided_dim *out)
{
    int element_bytes = pod_dtypes[type->dtype].bytes;
    bool is_even = true;
    *out = (pod_strided_dim){1, element_bytes};
    for (int i = dims->count - 1; i >= 0; i--) {
        int64_t length = type->dims[dims->at[i]],
                stride_bytes = strides[dims->at[i]] * element_bytes;
        if (length > 1 && out->length == 1)
            out->stride_bytes = stride_bytes;
        else if (length > 1 && stride_bytes != out->length * out->stride_bytes)
            is_even = false;
        out->length *= length;
    }
    return is_even;
}

/* Fails if the tensor's elements do not lie as matrices of adjacent lines. */
static bool view(const pod_tensor *tensor, const pod_dims groups[3], pod_operand *out)
{
    const pod_type *type = &tensor->type;
    int element_bytes = pod_dtypes[type->dtype].bytes;
    int64_t strides[POD_MAX_RANK] = {0};
    pod_type_strides(type, strides);
    out->batch_rank = groups[0].count;
    for (int i = 0; i < out->batch_rank; i++)
        out->batch[i] = (pod_strided_dim){type->dims[groups[0].at[i]],
                                          strides[groups[0].at[i]] * element_bytes};

    pod_strided_dim free, depth;
    bool free_merges = merge(type, strides, &groups[1], &free);
    bool depth_merges = merge(type, strides, &groups[2], &depth);
    out->first = (pod_matrix){tensor->data, type->dtype,       free.length,
                              depth.length, free.stride_bytes, depth.stride_bytes};
    return free_merges && depth_merges &&
           (free.stride_bytes == element_bytes || depth.stride_bytes == element_bytes);
}

pod_operand pod_operand_of(pod_arena *arena, const pod_dot *dot, pod_side side,
                           const pod_tensor *tensor)
{
    pod_dims groups[3] = {dot->batch[side], pod_dot_free_dims(dot, side, tensor->type.rank),
                          dot->contracting[side]};
    pod_operand operand = {0};
    if (view(tensor, groups, &operand))
        return operand;

    pod_dims order = {0};
    for (int g = 0; g < POD_COUNT(groups); g++)
        for (int i = 0; i < groups[g].count; i++) {
            order.at[order.count] = groups[g].at[i];
            groups[g].at[i] = order.count++;
        }
    pod_tensor copy = pod_tensor_transpose(arena, tensor, &order);
    view(&copy, groups, &operand);
    operand.copy = copy.data;
    return operand;
}

pod_matrix pod_matrix_block(const pod_matrix *matrix, int64_t first_free, int64_t free,
                            int64_t first_depth, int64_t depth)
{
    pod_matrix block = *matrix;
    block.data += first_free * block.free_stride_bytes + first_depth * block.depth_stride_bytes;
    block.free = pod_min(free, block.free - first_free);
    block.depth = pod_min(depth, block.depth - first_depth);
    return block;
}

pod_matrix pod_operand_rows(const pod_operand *operand, int64_t batch, int64_t first, int64_t count)
{
    pod_matrix matrix = pod_matrix_block(&operand->first, first, count, 0, operand->first.depth);
    for (int i = operand->batch_rank - 1; i >= 0; i--) {
        matrix.data += batch % operand->batch[i].length * operand->batch[i].stride_bytes;
        batch /= operand->batch[i].length;
    }
    return matrix;
}

int pod_product_workers(const pod_product *product, int threads, double least_macs)
{
    /* A narrow product takes its time in reading the operands. */
    pod_dot_size size = product->size;
    size.rows = pod_max(size.rows, 16);
    size.columns = pod_max(size.columns, 16);
    return (int)fmax(1, fmin(threads, pod_dot_flops(size) / 2 / least_macs));
}

int64_t pod_even_block(int64_t length, int64_t most, int64_t multiple)
{
    return pod_round_up(pod_ceil_div(length, pod_ceil_div(length, most)), multiple);
}

pod_task_shape pod_product_split(pod_dot_size size, int workers, pod_task_shape most,
                                 pod_task_shape multiple)
{
    int64_t down = pod_ceil_div(size.rows, most.rows),
            across = pod_ceil_div(size.columns, most.columns);
    for (;;) {
        pod_task_shape task = {pod_round_up(pod_ceil_div(size.rows, down), multiple.rows),
                               pod_round_up(pod_ceil_div(size.columns, across), multiple.columns)};
        int64_t tasks = size.batch * down * across;
        if (tasks % workers == 0 || tasks >= 8 * workers)
            return task;
        /* Tasks one above another pack the same panels, which costs more than sharing rows. */
        if (task.columns > multiple.columns && 4 * task.columns >= task.rows)
            across++;
        else
            down++;
    }
}

typedef struct queue {
    const pod_product *product;
    int64_t rows, columns;
    pod_task_runner *run;
    const void *context;
    int64_t row_blocks, column_blocks, tasks, tasks_per_claim;
    atomic_int_fast64_t next_task;
} queue;

static pod_product_task task_of(const queue *work, int64_t number)
{
    const pod_product *product = work->product;
    /* Down first, so that threads do not fault on the same fresh pages of the result at once. */
    int64_t row = number % work->row_blocks * work->rows;
    int64_t column = number / work->row_blocks % work->column_blocks * work->columns;
    int64_t batch = number / work->column_blocks / work->row_blocks;
    int64_t element_bytes = pod_dtypes[product->result.type.dtype].bytes;
    int64_t stride_bytes = product->size.columns * element_bytes;
    return (pod_product_task){
        .lhs = pod_operand_rows(&product->operands[POD_LHS], batch, row, work->rows),
        .rhs = pod_operand_rows(&product->operands[POD_RHS], batch, column, work->columns),
        .result = (char *)product->result.data + (batch * product->size.rows + row) * stride_bytes +
                  column * element_bytes,
        .result_stride_bytes = stride_bytes,
    };
}

static void work_off(void *context, int worker)
{
    queue *work = context;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    int64_t first;
    while ((first = atomic_fetch_add(&work->next_task, work->tasks_per_claim)) < work->tasks)
        for (int64_t i = first; i < pod_min(first + work->tasks_per_claim, work->tasks); i++) {
            pod_product_task task = task_of(work, i);
            work->run(work->context, worker, &task);
        }
    fesetenv(&callers);
}

void pod_product_run(const pod_product *product, int64_t rows, int64_t columns, int workers,
                     pod_task_runner *run, const void *context)
{
    queue work = {
        .product = product, .rows = rows, .columns = columns, .run = run, .context = context};
    work.row_blocks = pod_ceil_div(product->size.rows, rows);
    work.column_blocks = pod_ceil_div(product->size.columns, columns);
    work.tasks = product->size.batch * work.row_blocks * work.column_blocks;
    work.tasks_per_claim = pod_ceil_div(work.tasks, 32 * workers);
    pod_parallel_for(workers, (int)pod_min(workers, work.tasks), work_off, &work);
}
