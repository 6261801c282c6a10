/* The ops and their attributes. Unless its definition in program/ops/ says otherwise, an op has the
 * operands, regions and meaning of the StableHLO op of that name. Its result types are static. */
#ifndef POD_PROGRAM_OPS_H
#define POD_PROGRAM_OPS_H

#include "program/attention.h"
#include "program/collective.h"
#include "program/dot.h"
#include "program/function.h"
#include "program/kernel.h"
#include "program/ragged_dot.h"
#include "program/spec.h"

/* X(opcode, its definition in program/ops/) */
#define POD_OPS(X)                                                                                 \
    X(POD_OP_CONSTANT, pod_constant_def)                                                           \
    X(POD_OP_IOTA, pod_iota_def)                                                                   \
    X(POD_OP_ELEMENTWISE, pod_elementwise_def)                                                     \
    X(POD_OP_BITCAST_CONVERT, pod_bitcast_convert_def)                                             \
    X(POD_OP_BROADCAST_IN_DIM, pod_broadcast_in_dim_def)                                           \
    X(POD_OP_RESHAPE, pod_reshape_def)                                                             \
    X(POD_OP_TRANSPOSE, pod_transpose_def)                                                         \
    X(POD_OP_REVERSE, pod_reverse_def)                                                             \
    X(POD_OP_SLICE, pod_slice_def)                                                                 \
    X(POD_OP_DYNAMIC_SLICE, pod_dynamic_slice_def)                                                 \
    X(POD_OP_DYNAMIC_UPDATE_SLICE, pod_dynamic_update_slice_def)                                   \
    X(POD_OP_PAD, pod_pad_def)                                                                     \
    X(POD_OP_CONCATENATE, pod_concatenate_def)                                                     \
    X(POD_OP_GATHER, pod_gather_def)                                                               \
    X(POD_OP_SCATTER, pod_scatter_def)                                                             \
    X(POD_OP_DOT_GENERAL, pod_dot_general_def)                                                     \
    X(POD_OP_RAGGED_DOT, pod_ragged_dot_def)                                                       \
    X(POD_OP_CONVOLUTION, pod_convolution_def)                                                     \
    X(POD_OP_REDUCE, pod_reduce_def)                                                               \
    X(POD_OP_REDUCE_WINDOW, pod_reduce_window_def)                                                 \
    X(POD_OP_SELECT_AND_SCATTER, pod_select_and_scatter_def)                                       \
    X(POD_OP_SORT, pod_sort_def)                                                                   \
    X(POD_OP_TOP_K, pod_top_k_def)                                                                 \
    X(POD_OP_RNG_BIT_GENERATOR, pod_rng_bit_generator_def)                                         \
    X(POD_OP_FFT, pod_fft_def)                                                                     \
    X(POD_OP_CHOLESKY, pod_cholesky_def)                                                           \
    X(POD_OP_TRIANGULAR_SOLVE, pod_triangular_solve_def)                                           \
    X(POD_OP_QR, pod_qr_def)                                                                       \
    X(POD_OP_HOUSEHOLDER_PRODUCT, pod_householder_product_def)                                     \
    X(POD_OP_LU, pod_lu_def)                                                                       \
    X(POD_OP_EIGH, pod_eigh_def)                                                                   \
    X(POD_OP_ATTENTION, pod_attention_def)                                                         \
    X(POD_OP_KERNEL, pod_kernel_def)                                                               \
    X(POD_OP_TRANSFER, pod_transfer_def)                                                           \
    X(POD_OP_SEND, pod_send_def)                                                                   \
    X(POD_OP_RECV, pod_recv_def)                                                                   \
    X(POD_OP_WHILE, pod_while_def)                                                                 \
    X(POD_OP_CASE, pod_case_def)                                                                   \
    X(POD_OP_CALL, pod_call_def)                                                                   \
    X(POD_OP_OPTIMIZATION_BARRIER, pod_optimization_barrier_def)                                   \
    X(POD_OP_CHECK, pod_check_def)                                                                 \
    X(POD_OP_PARTITION_ID, pod_partition_id_def)                                                   \
    X(POD_OP_COLLECTIVE, pod_collective_def)                                                       \
    /* Only before partitioning: */                                                                \
    X(POD_OP_SHARDING_CONSTRAINT, pod_sharding_constraint_def)                                     \
    X(POD_OP_MANUAL_COMPUTATION, pod_manual_computation_def)                                       \
    X(POD_OP_INSPECT_SHARDING, pod_inspect_sharding_def)                                           \
    /* Only after it: */                                                                           \
    X(POD_OP_COPY, pod_copy_def)                                                                   \
    X(POD_OP_TAKE_SHARD, pod_take_shard_def)                                                       \
    X(POD_OP_FILL_PADDING, pod_fill_padding_def)

#define POD_OP_ENUMERATOR(code, definition) code,
typedef enum pod_opcode { POD_OPS(POD_OP_ENUMERATOR) POD_OPCODE_COUNT } pod_opcode;

typedef enum pod_comparison { POD_EQ, POD_NE, POD_GE, POD_GT, POD_LE, POD_LT } pod_comparison;

typedef struct pod_elementwise {
    pod_function function;
    pod_comparison comparison;
    bool is_total_order;              /* of a comparison of floats */
    int exponent_bits, mantissa_bits; /* of reduce_precision */
} pod_elementwise;

typedef struct pod_slice {
    int64_t start[POD_MAX_RANK], stride[POD_MAX_RANK]; /* the result's shape gives the limits */
} pod_slice;

typedef struct pod_pad {
    int64_t low[POD_MAX_RANK], interior[POD_MAX_RANK]; /* the result's shape gives the high edge */
} pod_pad;

typedef struct pod_window_dim {
    int64_t size, stride, low, high, base_dilation, window_dilation;
    bool is_reversed;
} pod_window_dim;

/* One entry for each dimension of the operand; in a convolution, for each spatial one. */
typedef struct pod_window {
    pod_window_dim dims[POD_MAX_RANK];
} pod_window;

typedef struct pod_convolution {
    pod_window window;
    /* The dimensions that are batch, feature and then the spatial ones; of the kernel, output
     * feature, input feature and the spatial ones. */
    pod_dims input, kernel, output;
    int64_t feature_groups, batch_groups;
    pod_precision precision;
    double zero_share; /* of a shard's input: the dilation that the partitioner wrote out */
} pod_convolution;

/* Gather and scatter mirror each other, and go by gather's names. For a scatter these are its
 * update_window_dims, inserted_window_dims and scatter_dims_to_operand_dims. The sizes of a slice
 * follow from the shape of the result, or of the updates. */
typedef struct pod_indexing {
    pod_dims offset_dims, collapsed_dims, start_index_map;
    pod_dims operand_batching_dims, indices_batching_dims;
    int index_vector_dim;
} pod_indexing;

typedef enum pod_rng_algorithm {
    POD_RNG_DEFAULT,
    POD_RNG_THREE_FRY,
    POD_RNG_PHILOX
} pod_rng_algorithm;

typedef struct pod_rng {
    pod_rng_algorithm algorithm;
    bool can_shard;
    /* With this, the op gives one shard of an array of this type. It then has an operand for each
     * dimension, after the state, which says where the shard begins. */
    const pod_type *whole;
} pod_rng;

enum { POD_MAX_FFT_RANK = 3 };
typedef enum pod_fft_kind { POD_FFT, POD_IFFT, POD_RFFT, POD_IRFFT } pod_fft_kind;

/* A transform of the last `rank` dimensions. */
typedef struct pod_fft {
    pod_fft_kind kind;
    int rank;
    int64_t lengths[POD_MAX_FFT_RANK]; /* of the signal, of whose spectrum a real one keeps half */
} pod_fft;

typedef enum pod_transposition { POD_NO_TRANSPOSE, POD_TRANSPOSE, POD_ADJOINT } pod_transposition;

typedef struct pod_triangular_solve {
    bool is_left; /* it solves a x = b, and not x a = b */
    bool is_lower, has_unit_diagonal;
    pod_transposition transposition; /* of a */
} pod_triangular_solve;

typedef struct pod_eigh {
    bool is_lower; /* the triangle that is read */
    bool sorts;    /* the eigenvalues ascend */
} pod_eigh;

typedef struct pod_check {
    enum { POD_EXPECT_EQ, POD_EXPECT_ALMOST_EQ, POD_EXPECT_CLOSE } kind;
    double tolerance;
    int64_t least_ulps, most_ulps;
    const char *message; /* to fail with, in place of the values; may be NULL */
} pod_check;

enum { POD_EVERY_POSITION = -1 };

typedef struct pod_host_transfer {
    int64_t channel;
    int position; /* in the mesh, of the one device that makes it; or POD_EVERY_POSITION */
} pod_host_transfer;

/* A token carries no data. Where one needs a type, it has that which JAX gives it. */
#define POD_TOKEN_TYPE ((pod_type){.dtype = POD_BOOL, .rank = 1})

/* A collective on one array. The operand is cut into split[d] pieces along each dimension d, which
 * go to the members in row-major order, and the result is joined from concat[d] pieces likewise.
 * A count of 0 means 1. What overhangs the operand is zero, and what overhangs the result is
 * dropped. */
typedef struct pod_collective_op {
    pod_collective_kind kind;
    pod_groups groups;    /* of mesh positions */
    const int *targets;   /* of a permute */
    pod_function reducer; /* add, unless the program says otherwise */
    int split[POD_MAX_RANK], concat[POD_MAX_RANK];
    pod_axes axes;      /* that the groups span, for the report */
    const char *reason; /* why the program needs it */
    /* A ragged all-to-all has the operands below, and no pieces. It is timed as if each member sent
     * `timed_rows`, in equal parts to all the members. */
    bool is_ragged;
    int64_t timed_rows;
} pod_collective_op;

/* The last four are lists with equally many slices for each member, in the members' order. Slice i
 * is send_sizes[i] rows of the input from input_offsets[i]. It replaces the rows of its receiver's
 * output from output_offsets[i], and the receiver lists its size among recv_sizes. */
enum {
    POD_RAGGED_INPUT,
    POD_RAGGED_OUTPUT,
    POD_RAGGED_INPUT_OFFSETS,
    POD_RAGGED_SEND_SIZES,
    POD_RAGGED_OUTPUT_OFFSETS,
    POD_RAGGED_RECV_SIZES,
    POD_RAGGED_OPERAND_COUNT
};

typedef struct pod_manual {
    pod_axes axes;
    const pod_spec *in_specs, *out_specs; /* by operand and by result */
} pod_manual;

typedef struct pod_sharding_op {
    pod_spec spec;
    pod_type whole; /* of fill_padding */
} pod_sharding_op;

/* See graph.h. */
typedef struct pod_value pod_value;
typedef struct pod_block pod_block;
typedef POD_LIST(pod_value *) pod_values;
typedef POD_LIST(pod_block *) pod_blocks;

typedef struct pod_op {
    pod_opcode code;
    bool is_uninitialized; /* The constant stands for a new buffer, which nothing has to fill. */
    bool runs_on_host;     /* as JAX's compute_on asks */
    pod_values operands, results;
    pod_blocks regions;
    const char *location; /* "model.py:31:8", or a place in the program's text; may be NULL */
    const char *name;     /* the user's own, such as "jit(f)/mlp/up/dot_general"; may be NULL */
    /* These are two shares of a product's work. The first is recomputation or padding, and so no
     * useful FLOPs. A grouped kernel skips the second, since it gets no rows. */
    double wasted_share, idle_share;
    /* Of a product with a KV cache: a device's sequences, over the products that read each. */
    double cached_sequences;
    const struct pod_uneven *uneven; /* NULL if all devices do the same work */
    const struct pod_turns *turns;   /* of a while that is a section of a pipeline; or else NULL */
    const int *taken_branches; /* by position, of a case on the device's index; or else NULL */
    union {
        pod_tensor constant; /* a scalar stands for a result that is the same everywhere */
        struct {
            int dim; /* of iota, concatenate and sort */
            /* Of a sort for an approximate top-k: a TPU sorts only the best of this many bins. */
            int64_t bins;
        };
        pod_dims dims; /* of broadcast_in_dim, transpose, reverse and reduce */
        pod_elementwise elementwise;
        pod_dot dot;
        pod_ragged_dot ragged_dot;
        pod_rng rng;
        pod_fft fft;
        bool is_lower;     /* of cholesky */
        bool shifts_lanes; /* of a copy, whose rows begin at other lanes in its two shapes */
        bool is_to_host;   /* of a transfer in a graph that `uses_host` */
        pod_triangular_solve solve;
        pod_eigh eigh;
        pod_check check;
        pod_host_transfer host; /* of send and recv */
        pod_attention attention;
        double draining_share;  /* of a while: the part of its time that the next run could use */
        int64_t inspection_key; /* by which the caller of the compiler knows the op */
        const pod_block *callee;
        const pod_kernel_call *kernel;
        const pod_slice *slice;
        const pod_pad *pad;
        const pod_window *window; /* of reduce_window and select_and_scatter */
        const pod_convolution *convolution;
        const pod_indexing *indexing;
        const pod_collective_op *collective;
        const pod_manual *manual;
        const pod_sharding_op *sharding; /* of take_shard and fill_padding */
    };
} pod_op;

#endif
