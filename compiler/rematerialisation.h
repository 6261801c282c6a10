/* XLA's last resort for a program that does not fit: an array that is cheap to make is freed before
 * the peak, and made again for its later users. */
#ifndef POD_COMPILER_REMATERIALISATION_H
#define POD_COMPILER_REMATERIALISATION_H

#include "compiler/executable.h"

/* Gives the executable new fusions, with their liveness, for its device graph. */
typedef void pod_fusion_passes(pod_executable *executable);

/* Changes the device graph and its fusions only if the program does not fit and then does. */
void pod_rematerialise(pod_executable *executable, pod_fusion_passes *fuse_again);

#endif
