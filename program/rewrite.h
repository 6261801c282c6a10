/* What the passes over a graph share. A map is an array by value id, in which NULL stands for the
 * value itself. */
#ifndef POD_PROGRAM_REWRITE_H
#define POD_PROGRAM_REWRITE_H

#include "program/graph.h"

typedef void pod_op_visitor(pod_op *op, void *context);

/* Visits the ops in order, each before those of its regions. Does not follow calls. */
void pod_walk(const pod_block *block, pod_op_visitor *visit, void *context);

/* By value id, how often it is an operand or a block's result, in main and its regions. */
int *pod_count_uses(pod_arena *arena, const pod_graph *graph);

/* Empties the block, so that a pass can write its ops again. Gives the block as it was. */
pod_block pod_take_ops(pod_block *block);

/* Whether the op's result has the elements of its operand, in the same row-major order. */
bool pod_keeps_order(const pod_op *op);

void pod_remap(pod_values *values, pod_value *const *map);

/* Keeps what main's results, the checks and the host need, and main's arguments. */
void pod_remove_dead_code(pod_graph *graph);

#endif
