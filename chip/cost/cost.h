/* The cost model of one op on one device. */
#ifndef POD_CHIP_COST_COST_H
#define POD_CHIP_COST_COST_H

#include "program/dot.h"
#include "topologies/hardware.h"

/* A unit computes on one window of its operands while the next streams from HBM. So the slower of
 * the two sets the time, and the faster adds only its time for one window. */
typedef struct pod_cost {
    int64_t compute_ps, memory_ps;
    double window_share;
    int64_t overhead_ps;    /* added to the time of computing and memory */
    int64_t sparse_core_ps; /* follows the rest, and leaves the TensorCores free */
    double hbm_bytes;
    double reread_bytes; /* the part of hbm_bytes that is read more than once */
    int64_t vmem_bytes;  /* the most held at once */
    double padded_flops; /* what the MXUs really do, padding and passes included */
} pod_cost;

/* The TensorCores' time. */
int64_t pod_cost_ps(const pod_cost *cost);

/* The peak rate of one device in bf16. */
double pod_peak_flops_per_s(const pod_chip_spec *chip);
/* How many times as fast as bf16 one pass of the MXUs multiplies this type. */
double pod_mxu_speedup(const pod_chip_spec *chip, pod_dtype dtype);
/* These give one device's share of the datasheet's HBM bandwidth, and the rate that it reaches. */
double pod_peak_hbm_bytes_per_s(const pod_chip_spec *chip);
double pod_hbm_bytes_per_s(const pod_chip_spec *chip);
/* The VMEM that XLA lets one op use. */
int64_t pod_scoped_vmem_bytes(const pod_chip_spec *chip);

typedef struct pod_dot_work {
    pod_dot_size size;
    pod_dtype dtype, result_dtype;
    pod_precision precision;
    double skipped_share; /* of the tiles of weights, which no real TPU can pass over */
    bool holds_rhs;       /* the left operand cannot serve as the weights */
} pod_dot_work;

/* Fails with POD_ECANNOT, naming the tiles, if VMEM cannot hold even the smallest ones. */
pod_status pod_dot_cost(const pod_chip_spec *chip, pod_dot_work work, pod_cost *out,
                        pod_error *err);

/* The cost of an op of the vector unit that does `element_ops` operations and moves `hbm_bytes`. */
pod_cost pod_vector_cost(const pod_chip_spec *chip, int64_t element_ops, int64_t hbm_bytes);

/* These are the parts of a kernel's cost. */

typedef struct pod_mxu_time {
    double ps, padded_flops;
} pod_mxu_time;

/* The MXUs' time for `count` products of blocks in VMEM, which follow each other without a gap. */
pod_mxu_time pod_blocks_mxu_time(const pod_chip_spec *chip, pod_dot_work block, double count);
double pod_vector_ps(const pod_chip_spec *chip, double element_ops);
/* The additions that take as long as one use of the transcendental unit. */
double pod_transcendental_ops(const pod_chip_spec *chip);
/* The time to start so many grid steps, which a device's cores share. */
double pod_grid_ps(const pod_chip_spec *chip, double steps);
/* The cost of an op that only moves `hbm_bytes`. */
pod_cost pod_stream_cost(const pod_chip_spec *chip, double hbm_bytes);
/* Lessens the overlap of computing and memory, so that together they take at least `least_ps`. */
void pod_stall_cost(pod_cost *cost, double least_ps);
/* Adds `runs` of a part that follows what `total` holds, whose window_share must be 1. The part
 * counts as computing or as memory, whichever bounds it. */
void pod_append_cost(pod_cost *total, const pod_cost *part, int64_t runs);
/* Leaves that share of the work. */
void pod_scale_cost(pod_cost *cost, double share);

/* The time that the scalar unit takes for `ops` additions, one after another. */
int64_t pod_scalar_ps(const pod_chip_spec *chip, double ops);

#endif
