/* A batch of matrix products as one kernel, around device/mxu.h. Its caller gives the text that
 * finds the elements, in which these names stand:
 *
 *   Index         an integer type that holds the index of any element of the arguments
 *   batch         which product of the batch it is
 *   size          its rows, columns and depth
 *   line, k       in a factor: the row or the column, and the place in depth
 *   row, column   in the store, which also has the finished element as `value`
 */
#ifndef POD_CHIP_CUDA_PRODUCTS_PRODUCT_H
#define POD_CHIP_CUDA_PRODUCTS_PRODUCT_H

#include "chip/cuda/products/tiles.h"
#include "chip/cuda/signature.h"
#include "chip/cuda/text.h"

typedef struct pod_cuda_factor {
    const char *load;      /* statements that return the element, or {} for one of zero bits */
    bool lies_along_depth; /* neighbours in memory differ in k, and not in their line */
} pod_cuda_factor;

typedef struct pod_cuda_product {
    const char *stem, *header; /* as in pod_cuda_kernel; the header is mxu.h if it is NULL */
    pod_dot_size size;
    pod_dtype dtype, result_dtype;
    pod_precision precision;
    pod_cuda_arguments arguments;
    const char *setup; /* statements, which may lessen `size` for this batch; may be NULL */
    pod_cuda_factor factors[2]; /* by pod_side */
    const char *store;
    int64_t largest_index; /* if the text computes one beyond all the arguments' elements */
    bool is_batch_minor;   /* neighbours in memory belong to different products */
} pod_cuda_product;

void pod_cuda_multiply(pod_cuda_planner *p, const pod_cuda_product *product);

/* The statements of a kernel that does the same with any number of blocks. */
void pod_cuda_write_tile_loop(const pod_cuda_planner *p, pod_cuda_text *text,
                              const pod_cuda_product *product, const pod_cuda_tile *tile);

pod_cuda_tiling pod_cuda_tiling_of(const pod_cuda_planner *p, const pod_cuda_product *product);
const char *pod_cuda_index_type_of(const pod_cuda_product *product);
/* One of those in device/mxu_arithmetic.h. */
const char *pod_cuda_arithmetic_of(const pod_cuda_planner *p, const pod_cuda_product *product);
/* Whether the sums are fast, and their factors are bf16. */
bool pod_cuda_may_reorder(const pod_cuda_planner *p, const pod_cuda_product *product);
/* Into how many bf16 parts a float operand is split. It is 0 for one that is not split. */
int pod_cuda_parts_of(const pod_cuda_planner *p, const pod_cuda_product *product);

/* Digit `i` of `index`, which counts through `dims` of the type in row-major order. */
const char *pod_cuda_digit(pod_arena *arena, const char *index, const pod_type *type,
                           const pod_dims *dims, int i);
/* How far into an array of that type `index` leads. */
const char *pod_cuda_offset(pod_arena *arena, const char *index, const pod_type *type,
                            const pod_dims *dims);
/* Whether `dims` has the type's minor-most dimension that is longer than 1. */
bool pod_cuda_has_minor_dim(const pod_type *type, const pod_dims *dims);

#endif
