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
    case POD_OP_DOT_GENERAL:
        return pod_cuda_lower_dot;
    case POD_OP_CONVOLUTION:
        return pod_cuda_lower_convolution;
    case POD_OP_RAGGED_DOT:
        return pod_cuda_lower_ragged_dot;
    case POD_OP_ATTENTION:
        return pod_cuda_lower_attention;
    case POD_OP_FFT:
        return pod_cuda_lower_fft;
    case POD_OP_CHOLESKY:
        return pod_cuda_lower_cholesky;
    case POD_OP_TRIANGULAR_SOLVE:
        return pod_cuda_lower_triangular_solve;
    case POD_OP_QR:
        return pod_cuda_lower_qr;
    case POD_OP_HOUSEHOLDER_PRODUCT:
        return pod_cuda_lower_householder_product;
    case POD_OP_LU:
        return pod_cuda_lower_lu;
    case POD_OP_EIGH:
        return pod_cuda_lower_eigh;
    default:
        return NULL;
    }
}
