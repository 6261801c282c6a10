/* The ops and their attributes. Unless a comment says otherwise, an op has the operands, regions
 * and meaning of the StableHLO op of that name, and its result types are static. */
#ifndef POD_PROGRAM_OPS_H
#define POD_PROGRAM_OPS_H

#include "program/attention.h"
#include "program/collective.h"
#include "program/dot.h"
#include "program/function.h"
#include "program/spec.h"

typedef enum pod_opcode {
    POD_OP_CONSTANT,
    POD_OP_IOTA,
    POD_OP_ELEMENTWISE, /* any operand may be a scalar, which stands for itself everywhere */
    POD_OP_BITCAST_CONVERT,
    POD_OP_BROADCAST_IN_DIM,
    POD_OP_RESHAPE,
    POD_OP_TRANSPOSE,
    POD_OP_REVERSE,
    POD_OP_SLICE,
    POD_OP_DYNAMIC_SLICE,
    POD_OP_DYNAMIC_UPDATE_SLICE,
    POD_OP_PAD,
    POD_OP_CONCATENATE,
    POD_OP_GATHER,
    POD_OP_SCATTER,
    POD_OP_DOT_GENERAL, /* both operands have one element type */
    POD_OP_CONVOLUTION, /* likewise */
    POD_OP_REDUCE,
    POD_OP_REDUCE_WINDOW,
    POD_OP_SELECT_AND_SCATTER,
    POD_OP_SORT,
    POD_OP_TOP_K, /* CHLO's: the values and their indices, along the last dimension */
    POD_OP_RNG_BIT_GENERATOR,
    POD_OP_ATTENTION, /* see attention.h */
    POD_OP_TRANSFER,  /* the identity, between HBM and the host's memory */
    POD_OP_WHILE,
    POD_OP_CASE,
    POD_OP_CALL,
    POD_OP_OPTIMIZATION_BARRIER,
    POD_OP_CHECK,        /* compares its two operands, got and wanted; no result */
    POD_OP_PARTITION_ID, /* the device's mesh position */
    POD_OP_COLLECTIVE,
    /* Only before partitioning: */
    POD_OP_SHARDING_CONSTRAINT, /* the identity; its result carries the spec */
    POD_OP_MANUAL_COMPUTATION,  /* Shardy's: its region sees shards along the manual axes */
    /* Only after it: */
    POD_OP_TAKE_SHARD,   /* the device's own shard of its operand, padded with zeros */
    POD_OP_FILL_PADDING, /* sets a shard's padding to the scalar operand 1, or else to zero */
    POD_OPCODE_COUNT
} pod_opcode;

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

/* One entry for each dimension of the operand; in a convolution, for each spatial one. */
typedef struct pod_window {
    struct pod_window_dim {
        int64_t size, stride, low, high, base_dilation, window_dilation;
        bool is_reversed;
    } dims[POD_MAX_RANK];
} pod_window;

typedef struct pod_convolution {
    pod_window window;
    /* The dimensions that are batch, feature and then the spatial ones; of the kernel, output
     * feature, input feature and the spatial ones. */
    pod_dims input, kernel, output;
    int64_t feature_groups, batch_groups;
    pod_precision precision;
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

typedef struct pod_check {
    enum { POD_EXPECT_EQ, POD_EXPECT_ALMOST_EQ, POD_EXPECT_CLOSE } kind;
    double tolerance;
    int64_t least_ulps, most_ulps;
} pod_check;

/* A collective on one array. The operand is cut into split[d] pieces along each dimension d, which
 * go to the members in row-major order, and the result is joined from concat[d] pieces likewise.
 * A count of 0 means 1. What overhangs the operand is zero, and what overhangs the result is lost.
 */
typedef struct pod_collective_op {
    pod_collective_kind kind;
    pod_groups groups;    /* of mesh positions */
    const int *targets;   /* of a permute */
    pod_function reducer; /* add, unless the program says otherwise */
    int split[POD_MAX_RANK], concat[POD_MAX_RANK];
    pod_axes axes;      /* that the groups span, for the report */
    const char *reason; /* why the program needs it */
} pod_collective_op;

typedef struct pod_manual {
    pod_axes axes;
    const pod_spec *in_specs, *out_specs; /* by operand and by result */
} pod_manual;

typedef struct pod_sharding_op {
    pod_spec spec;
    pod_type whole; /* of fill_padding */
} pod_sharding_op;

#endif
