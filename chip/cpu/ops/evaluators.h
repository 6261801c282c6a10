/* The evaluator of each op, which chip/cpu/evaluate.c calls. */
#ifndef POD_CHIP_CPU_OPS_EVALUATORS_H
#define POD_CHIP_CPU_OPS_EVALUATORS_H

#include "chip/cpu/mxu/mxu.h"
#include "chip/cpu/ops/region.h"
#include "chip/cpu/ops/view.h"

typedef struct pod_evaluation {
    const pod_op *op;
    const pod_tensor *operands;
    const pod_tensor *results; /* allocated, and not empty */
    const pod_mxu *mxu;
    pod_arena *scratch; /* goes when the op is done; NULL for the ops that need none */
    const pod_region *regions;
} pod_evaluation;

typedef void pod_evaluator(const pod_evaluation *e);

pod_evaluator pod_evaluate_elementwise;
/* layout.c */
pod_evaluator pod_evaluate_constant, pod_evaluate_iota, pod_evaluate_copy, pod_evaluate_bitcast,
    pod_evaluate_view, pod_evaluate_dynamic_update_slice, pod_evaluate_pad,
    pod_evaluate_concatenate;
/* indexing.c */
pod_evaluator pod_evaluate_gather, pod_evaluate_scatter;
pod_evaluator pod_evaluate_reduce;
/* pooling.c */
pod_evaluator pod_evaluate_reduce_window, pod_evaluate_select_and_scatter;
pod_evaluator pod_evaluate_ragged_dot;
pod_evaluator pod_evaluate_convolution;
pod_evaluator pod_evaluate_sort;
pod_evaluator pod_evaluate_top_k;
pod_evaluator pod_evaluate_rng;
pod_evaluator pod_evaluate_fft;
pod_evaluator pod_evaluate_attention;
/* triangular.c */
pod_evaluator pod_evaluate_cholesky, pod_evaluate_triangular_solve;
/* decompositions.c */
pod_evaluator pod_evaluate_qr, pod_evaluate_householder_product, pod_evaluate_lu, pod_evaluate_eigh;

pod_status pod_evaluate_check(pod_arena *arena, const pod_check *check, const pod_tensor *got,
                              const pod_tensor *wanted, pod_error *err);

/* Element `at` of an array of indices. One too large for int64 is as far out of bounds as any. */
static inline int64_t pod_load_index(const pod_tensor *indices, int64_t at)
{
    int64_t index = pod_load_integer(indices->type.dtype, indices->data, at);
    return indices->type.dtype == POD_U64 && index < 0 ? INT64_MAX : index;
}

static inline void pod_tensor_fill(const pod_tensor *tensor, const void *element)
{
    pod_fill(tensor->data, element, pod_dtypes[tensor->type.dtype].bytes,
             pod_type_elements(&tensor->type));
}

/* Scratch tensors, one for each result and in its element type. */
pod_tensor *pod_scratch_tensors(const pod_evaluation *e, int64_t elements);

#endif
