/* What convolution, reduce_window and select_and_scatter have in common. */
#ifndef POD_PROGRAM_WINDOW_H
#define POD_PROGRAM_WINDOW_H

#include "program/op_def.h"

/* These index a convolution's dimension numbers: the first two those of its input and output, the
 * next two those of its kernel, and the last all three. */
enum { POD_BATCH_DIM, POD_FEATURE_DIM };
enum { POD_OUTPUT_FEATURE_DIM, POD_INPUT_FEATURE_DIM };
enum { POD_FIRST_SPATIAL_DIM = 2 };

/* Checks dimension `dim` of the window, and turns *size into the number of places that it takes. */
pod_status pod_slide_window(const pod_verifier *v, const pod_window *window, int dim,
                            int64_t *size);

void pod_print_window(pod_printer *p, const pod_window *window, int rank);

/* Parallel, unless the result's elements read others than their own. */
pod_factor_kind pod_window_kind(const pod_window_dim *window);

/* JAX writes cumsum and its kin as a window as long as the array, with padding on one side. Gives
 * the dimension that such a window runs along, or -1. */
int pod_scanned_dim(const pod_op *op);

typedef enum pod_selection {
    POD_SELECTS_OTHERWISE,
    POD_SELECTS_LARGEST,
    POD_SELECTS_SMALLEST
} pod_selection;

/* Which element of each window a select_and_scatter picks, as far as its comparator shows. */
pod_selection pod_selection_of(const pod_op *op);

/* Whether a convolution's kernel, rather than its result, is what devices divide along dimension i
 * of its dimension numbers. So it is in the gradient of a kernel. */
bool pod_kernel_outspans_result(const pod_op *op, int i);

#endif
