/* Any dot, seen as a batch of matrix products and shared among threads in blocks of its result. */
#ifndef POD_CHIP_CPU_MXU_PRODUCT_H
#define POD_CHIP_CPU_MXU_PRODUCT_H

#include "chip/cpu/mxu/mxu.h"

/* Either operand as `free` x `depth`: so the right one is seen transposed. */
typedef struct pod_matrix {
    const char *data;
    pod_dtype dtype;
    int64_t free, depth;
    int64_t free_stride_bytes, depth_stride_bytes; /* one of them is an element's size */
} pod_matrix;

/* A dimension of an array, or several that can be walked as one. */
typedef struct pod_strided_dim {
    int64_t length, stride_bytes;
} pod_strided_dim;

typedef struct pod_operand {
    pod_matrix first;
    int batch_rank;
    pod_strided_dim batch[POD_MAX_RANK];
    void *copy; /* a buffer to free, if the operand had to be rearranged */
} pod_operand;

typedef struct pod_weight_form pod_weight_form;

typedef struct pod_product {
    pod_dot_size size;
    pod_operand operands[2]; /* by pod_side */
    pod_tensor result;
    const pod_weight_form *form; /* if the right operand is packed, as weight.h tells; or NULL */
} pod_product;

/* A block of the result, with the whole depth of its operands. */
typedef struct pod_product_task {
    pod_matrix lhs, rhs;
    char *result;
    int64_t result_stride_bytes;
} pod_product_task;

pod_operand pod_operand_of(pod_arena *arena, const pod_dot *dot, pod_side side,
                           const pod_tensor *tensor);

/* At most `free` x `depth` of a matrix, from the corner given. */
pod_matrix pod_matrix_block(const pod_matrix *matrix, int64_t first_free, int64_t free,
                            int64_t first_depth, int64_t depth);

/* At most `count` rows of one matrix of the batch, with their whole depth. */
pod_matrix pod_operand_rows(const pod_operand *operand, int64_t batch, int64_t first,
                            int64_t count);

/* How many of `threads` are worth waking, if each should get `least_macs` of multiply-adds. */
int pod_product_workers(const pod_product *product, int threads, double least_macs);

/* The size of the fewest equal blocks, of at most about `most`, that cover `length`. */
int64_t pod_even_block(int64_t length, int64_t most, int64_t multiple);

typedef struct pod_task_shape {
    int64_t rows, columns;
} pod_task_shape;

/* Cuts the result until the workers have equal shares, or so many tasks that it hardly matters. */
pod_task_shape pod_product_split(pod_dot_size size, int workers, pod_task_shape most,
                                 pod_task_shape multiple);

/* Calls `run` on each block of `rows` x `columns`, in the default floating-point environment.
 * No two calls with the same `worker` overlap. */
typedef void pod_task_runner(const void *context, int worker, const pod_product_task *task);
void pod_product_run(const pod_product *product, int64_t rows, int64_t columns, int workers,
                     pod_task_runner *run, const void *context);

#endif
