/* How long a device takes over a task that it does alone. */
#ifndef POD_CHIP_TASK_COST_H
#define POD_CHIP_TASK_COST_H

#include "chip/cost.h"
#include "program/tasks.h"

/* What holds for all the tasks of one program. */
typedef struct pod_costing {
    const pod_chip_spec *chip;
    bool has_many_matmuls;  /* so that none has the layouts and the VMEM that suit it best */
    double skipped_share;   /* as for pod_dot_cost */
    const bool *is_on_chip; /* by value id */
} pod_costing;

/* Not for a collective or control flow. Fails as pod_dot_cost does. */
pod_status pod_task_cost(const pod_costing *costing, const pod_task *task, pod_cost *out,
                         pod_error *err);

bool pod_task_is_free(const pod_task *task);
double pod_read_hbm_bytes(const pod_costing *costing, const pod_read *read);

/* Those in loops count once. */
int pod_count_matmuls(const pod_tasks *tasks);

/* The room that an array takes when the compiler is free to choose which two dimensions to tile. */
int64_t pod_compact_bytes(const pod_type *type);

#endif
