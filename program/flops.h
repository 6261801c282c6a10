/* The arithmetic in an op and in a program. */
#ifndef POD_PROGRAM_FLOPS_H
#define POD_PROGRAM_FLOPS_H

#include "program/flow.h"

/* Of a dot, or of a convolution as the product of its patches and its kernel. The zeros of padding
 * and dilation are no part of a patch. */
pod_dot_size pod_matmul_size(const pod_op *op);

/* Whether the op multiplies matrices, so that its arithmetic is too dear to repeat. */
bool pod_op_is_product(const pod_op *op);

/* What the op gives the MXUs to do, recomputation included; 0 for most ops. */
double pod_matmul_flops(const pod_op *op);

/* The additions that its definition gives the vector unit to do; 0 for most ops. */
double pod_vector_ops(const pod_op *op);

/* Whether its name says that it repeats work of the forward pass. */
bool pod_is_recomputed(const pod_op *op);

/* The bytes of its operands and results. */
double pod_op_bytes(const pod_op *op);

/* Over the whole pod, for a graph that is not partitioned, so that padding and work repeated by
 * the partitioner do not count. A loop counts once a trip, `assumed_trips` if they are unknown, and
 * a case counts its largest branch. */
double pod_useful_flops(const pod_graph *graph, int assumed_trips);
/* The same, for a run whose loops and branches go as `flow` says. */
double pod_useful_flops_in(const pod_graph *graph, const pod_flow *flow, int assumed_trips);

/* As XLA's cost analysis counts: a function such as exp or sqrt is one transcendental, and each
 * other operation on an element is one FLOP. */
typedef struct pod_arithmetic {
    double flops, transcendentals;
} pod_arithmetic;

/* All that one run of the block computes. Loops and branches count as in pod_useful_flops. */
pod_arithmetic pod_count_arithmetic(const pod_block *block, int assumed_trips);

#endif
