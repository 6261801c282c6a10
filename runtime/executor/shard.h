/* Where a device's shard lies in the whole array, and the ops that depend on that. */
#ifndef POD_RUNTIME_EXECUTOR_SHARD_H
#define POD_RUNTIME_EXECUTOR_SHARD_H

#include "program/graph.h"

/* The shape of a shard without its padding, and where in the whole array it begins. */
pod_type pod_shard_extent(const pod_mesh *mesh, const pod_value *shard, int position,
                          int64_t start[POD_MAX_RANK]);

bool pod_op_depends_on_position(const pod_op *op);
/* The result of such an op, on the device at `position`. */
pod_tensor pod_evaluate_at(pod_arena *arena, const pod_mesh *mesh, int position, const pod_op *op,
                           const pod_tensor *operands);

#endif
