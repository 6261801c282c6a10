/* The cost of pooling, of its gradient, and of cumulative sums and other scans. */
#ifndef POD_CHIP_COST_WINDOW_H
#define POD_CHIP_COST_WINDOW_H

#include "chip/cost/cost.h"
#include "chip/cost/instructions.h"

/* A window slides from register to register, so the lanes and sublanes hold two dimensions that it
 * does not span. This is the registers that one place takes, with `lanes` x `sublanes` elements.
 * Too few sublanes are filled with parts of a dimension that the window does span. */
double pod_place_registers(const pod_chip_spec *chip, int64_t lanes, int64_t sublanes);

/* Of a reduce_window or a select_and_scatter. */
pod_instructions pod_window_instructions(const pod_chip_spec *chip, const pod_op *op);

/* If the op is a scan, this adds to its cost the passes that XLA puts around it. */
void pod_add_scan_passes(const pod_chip_spec *chip, const pod_op *op, pod_cost *cost);

#endif
