/* What it costs to move elements within a chip, beyond one pass over each array. */
#ifndef POD_CHIP_COST_MOVEMENT_H
#define POD_CHIP_COST_MOVEMENT_H

#include "program/fusion.h"
#include "topologies/hardware.h"

/* How often a copy sends each register of its result through the unit that crosses lanes. */
double pod_copy_passes(const pod_chip_spec *chip, const pod_op *copy);

/* How often the fusion fetches a value that it reads. */
int64_t pod_fetches_of(const pod_chip_spec *chip, const pod_fusion *fusion, const pod_value *value);

#endif
