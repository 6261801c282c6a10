/* The ops whose results are views, for a caller that would rather not copy them. */
#ifndef POD_CHIP_CPU_OPS_LAYOUT_H
#define POD_CHIP_CPU_OPS_LAYOUT_H

#include "chip/cpu/ops/view.h"
#include "program/graph.h"

bool pod_op_is_view(const pod_op *op);

/* The scalar that starts a dynamic slice or update, moved as far as it takes to lie inside. */
int64_t pod_clamped_start(pod_dtype dtype, void *start, int64_t most);

/* The result of such an op. `starts` are a dynamic slice's other operands, or NULL for zeros. */
pod_view pod_view_through(const pod_op *op, pod_view operand, const pod_tensor *starts);

/* The result of an iota, as a view of one line that is new bulk memory. */
pod_view pod_view_iota(pod_arena *arena, const pod_op *op, pod_numerics numerics);

#endif
