/* The work that a fusion gives the vector unit. */
#ifndef POD_CHIP_COST_VECTOR_H
#define POD_CHIP_COST_VECTOR_H

#include "chip/cost/instructions.h"
#include "program/fusion.h"

/* Whether the op does arithmetic there, rather than only moving or renaming elements. */
bool pod_op_computes(const pod_op *op);

/* The additions of single elements that take as long as all of the fusion's vector instructions,
 * but for those of `left_out`, which may be NULL. */
double pod_fusion_vector_ops(const pod_chip_spec *chip, const pod_fusion *fusion,
                             const pod_op *left_out);

#endif
