/* The instructions of the vector unit. Each works on a whole register of 32-bit words. */
#ifndef POD_CHIP_COST_INSTRUCTIONS_H
#define POD_CHIP_COST_INSTRUCTIONS_H

#include "program/graph.h"
#include "topologies/hardware.h"

/* The first three issue side by side. */
typedef struct pod_instructions {
    double alu, transcendental;
    double lane;        /* they move data across lanes */
    double loop_cycles; /* of loops that nothing else joins, such as a sort's */
} pod_instructions;

void pod_add_instructions(pod_instructions *sum, pod_instructions part, double times);
/* The cycles that one core takes to issue them. */
double pod_issue_cycles(const pod_chip_spec *chip, pod_instructions instructions);

/* These are for one register of an elementwise op's result, and one of a region's arguments. */
pod_instructions pod_instructions_of(const pod_chip_spec *chip, const pod_op *op);
pod_instructions pod_region_instructions(const pod_chip_spec *chip, const pod_block *region);

#endif
