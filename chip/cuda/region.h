/* The scalar regions of reductions, scatters and sorts, as device code. */
#ifndef POD_CHIP_CUDA_REGION_H
#define POD_CHIP_CUDA_REGION_H

#include "chip/cuda/plan.h"
#include "chip/cuda/text.h"

/* Whether the block holds only constants and elementwise ops on single elements. The functions
 * below take no other, and nor is a lowering called for an op with another. */
bool pod_cuda_is_scalar_region(pod_arena *arena, const pod_block *region);

/* Defines a lambda of that name in a kernel's body. It takes the region's arguments, and returns
 * its one result, as in `if (less(a, b))`. */
void pod_cuda_define_region(const pod_cuda_planner *p, pod_cuda_text *text, const pod_block *region,
                            const char *name);

/* The same for a region with any number of results, which replace the first half of its arguments:
 * `fold(sum, term)`, or `fold(best, best_index, value, index)`. */
void pod_cuda_define_fold(const pod_cuda_planner *p, pod_cuda_text *text, const pod_block *region,
                          const char *name);

#endif
