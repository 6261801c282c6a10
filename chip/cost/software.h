/* What a software stack's own kernels cost, beyond tuned ones. */
#ifndef POD_CHIP_COST_SOFTWARE_H
#define POD_CHIP_COST_SOFTWARE_H

#include "chip/cost/cost.h"
#include "program/fusion.h"

/* Takes the fusion's cost with tuned kernels. */
void pod_add_software_cost(const pod_software_spec *software, const pod_fusion *fusion,
                           pod_cost *cost);

#endif
