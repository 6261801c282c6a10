/* How a convolution is mapped to the MXUs and the vector unit. */
#ifndef POD_CHIP_COST_CONVOLUTION_H
#define POD_CHIP_COST_CONVOLUTION_H

#include "chip/cost/cost.h"
#include "chip/cost/instructions.h"

/* Whether the op is a convolution whose groups each have one input feature, or the gradient of such
 * a one's kernel. It does not use the MXUs. */
bool pod_is_depthwise(const pod_op *op);

/* The vector unit's part: all of a depthwise convolution, or else the packing of patches. */
pod_instructions pod_convolution_instructions(const pod_chip_spec *chip, const pod_op *op);

/* Turns the product of the patches and the kernel into the work that the MXUs get. */
void pod_map_convolution(const pod_chip_spec *chip, const pod_op *op, pod_dot_work *work);

#endif
