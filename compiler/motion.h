/* The passes that trade memory against time, within what HBM allows. Two make collectives run less
 * often, and neither is ever the reason that a program does not fit. */
#ifndef POD_COMPILER_MOTION_H
#define POD_COMPILER_MOTION_H

#include "compiler/executable.h"

void pod_merge_reductions_within_hbm(pod_executable *executable);
void pod_hoist_collectives_within_hbm(pod_executable *executable);
void pod_rematerialise_within_hbm(pod_executable *executable);

#endif
