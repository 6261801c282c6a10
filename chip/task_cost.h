/* How long a device takes over a task that it does alone. */
#ifndef POD_CHIP_TASK_COST_H
#define POD_CHIP_TASK_COST_H

#include "chip/cost.h"
#include "program/tasks.h"

/* What holds for all the tasks of one program. */
typedef struct pod_costing {
    const pod_chip_spec *chip;
    double skipped_share;      /* as for pod_dot_cost */
    const pod_value *resident; /* an argument that is on the chip already, or NULL */
} pod_costing;

/* Not for a collective or control flow. Fails as pod_dot_cost does. */
pod_status pod_task_cost(const pod_costing *costing, const pod_task *task, pod_cost *out,
                         pod_error *err);

/* XLA ends a program by fetching one operand of a matmul for the next run, which so finds it in
 * VMEM. This is the largest that `chip.resident_mib` allows, or NULL. */
const pod_value *pod_resident_argument(const pod_chip_spec *chip, const pod_tasks *program);

/* The room that an array takes when the compiler is free to choose which two dimensions to tile. */
int64_t pod_compact_bytes(const pod_type *type);

#endif
