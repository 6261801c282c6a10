/* XLA's last resort for a program that does not fit: an array that is cheap to make is freed before
 * the peak, and made again for its later users. */
#ifndef POD_COMPILER_REMATERIALISATION_H
#define POD_COMPILER_REMATERIALISATION_H

#include "program/graph.h"
#include "topologies/hardware.h"

/* Changes the device graph only if it does not fit in `usable_bytes` and then does. Gives the
 * number of arrays that are made again. */
int pod_rematerialise(const pod_chip_spec *chip, pod_graph *graph, int64_t usable_bytes);

#endif
