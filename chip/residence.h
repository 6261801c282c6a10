/* The arrays that a program keeps in VMEM, and so never sends through HBM. */
#ifndef POD_CHIP_RESIDENCE_H
#define POD_CHIP_RESIDENCE_H

#include "program/tasks.h"
#include "topologies/hardware.h"

/* Of the VMEM that the op at hand leaves spare, half keeps results for later ops, and half takes in
 * their weights early. This is one half. */
int64_t pod_spare_vmem_bytes(const pod_chip_spec *chip);

/* By value id. The tasks are still in the program's order. */
const bool *pod_values_on_chip(pod_arena *arena, const pod_chip_spec *chip,
                               const pod_graph *program, const pod_tasks *tasks);

#endif
