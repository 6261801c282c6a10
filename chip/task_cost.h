/* How long a device takes over a task that it does alone. */
#ifndef POD_CHIP_TASK_COST_H
#define POD_CHIP_TASK_COST_H

#include "chip/cost.h"
#include "program/tasks.h"

/* Not for a collective or control flow. Skips tiles, and fails, as pod_dot_cost does. */
pod_status pod_task_cost(const pod_chip_spec *chip, const pod_task *task, double skipped_share,
                         pod_cost *out, pod_error *err);

/* The room that an array takes when the compiler is free to choose which two dimensions to tile. */
int64_t pod_compact_bytes(const pod_type *type);

#endif
