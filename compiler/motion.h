/* The passes that make collectives run less often, within what HBM allows. Both trade memory for
 * traffic, and neither is ever the reason that a program does not fit. */
#ifndef POD_COMPILER_MOTION_H
#define POD_COMPILER_MOTION_H

#include "compiler/executable.h"

void pod_merge_reductions_within_hbm(pod_executable *executable);
void pod_hoist_collectives_within_hbm(pod_executable *executable);

/* What a pass that does not know the placement may fill. It allows for the fullest chip of the pod,
 * which may also hold the arrays of dead chips. */
int64_t pod_usable_hbm_bytes(pod_arena *arena, const pod_executable *executable);

#endif
