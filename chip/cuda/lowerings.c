#include "chip/cuda/lowerings.h"

/* There is no default, so that the compiler names an op that is missing. */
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
        /* These are the fusion emitter's. */
    case POD_OP_CONSTANT:
    case POD_OP_IOTA:
    case POD_OP_ELEMENTWISE:
    case POD_OP_BITCAST_CONVERT:
    case POD_OP_BROADCAST_IN_DIM:
    case POD_OP_RESHAPE:
    case POD_OP_TRANSPOSE:
    case POD_OP_REVERSE:
    case POD_OP_SLICE:
    case POD_OP_DYNAMIC_SLICE:
    case POD_OP_DYNAMIC_UPDATE_SLICE:
    case POD_OP_PAD:
    case POD_OP_CONCATENATE:
    case POD_OP_GATHER:
    case POD_OP_SCATTER:
    case POD_OP_REDUCE:
    case POD_OP_TRANSFER:
    case POD_OP_OPTIMIZATION_BARRIER:
    case POD_OP_PARTITION_ID:
    case POD_OP_SHARDING_CONSTRAINT:
    case POD_OP_COPY:
    case POD_OP_TAKE_SHARD:
    case POD_OP_FILL_PADDING:
    /* These are the runtime's, or gone before it. */
    case POD_OP_KERNEL:
    case POD_OP_SEND:
    case POD_OP_RECV:
    case POD_OP_WHILE:
    case POD_OP_CASE:
    case POD_OP_CALL:
    case POD_OP_CHECK:
    case POD_OP_COLLECTIVE:
    case POD_OP_MANUAL_COMPUTATION:
    case POD_OP_INSPECT_SHARDING:
    case POD_OPCODE_COUNT:
        break;
    }
    return NULL;
}
