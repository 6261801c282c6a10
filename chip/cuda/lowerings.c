#include "chip/cuda/lowerings.h"

pod_cuda_lowering *pod_cuda_lowering_of(const pod_op *op)
{
    switch (op->code) {
    case POD_OP_SORT:
        return pod_cuda_lower_sort;
    case POD_OP_TOP_K:
        return pod_cuda_lower_top_k;
    case POD_OP_RNG_BIT_GENERATOR:
        return pod_cuda_lower_rng;
    case POD_OP_REDUCE_WINDOW:
        return pod_cuda_lower_reduce_window;
    case POD_OP_SELECT_AND_SCATTER:
        return pod_cuda_lower_select_and_scatter;
    default:
        return NULL;
    }
}
