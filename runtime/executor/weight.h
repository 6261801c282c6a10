/* A weight is the right operand of a dot with few rows, whose time would go mostly in packing it.
 * This finds how a fusion makes its weight, so that launches which make the same one can be told.
 */
#ifndef POD_RUNTIME_EXECUTOR_WEIGHT_H
#define POD_RUNTIME_EXECUTOR_WEIGHT_H

#include "chip/backend.h"

enum { POD_MOST_WEIGHT_SOURCES = 8 };
/* For all that a rank keeps packed from one fusion to another, and so for any one weight. */
enum { POD_MOST_PACKED_BYTES = 256 << 20 };

typedef POD_LIST(const pod_op *) pod_placed_ops; /* whose results depend on the device's position */

/* Fusions that make and pack their weights alike have the same recipe. */
typedef struct pod_weight_recipe {
    pod_value_list sources; /* the reads that the weight is made from: at least one */
    pod_placed_ops placed_ops;
    int64_t packed_bytes; /* at most */
    bool is_computed;     /* by fused arithmetic */
    bool is_only_moved;   /* so packing it is little more than a copy */
    bool repeats;         /* it is in a loop, or in several fusions */
} pod_weight_recipe;

typedef struct pod_weight_finder pod_weight_finder;

pod_weight_finder *pod_weight_finder_make(pod_arena *arena, const pod_compute *compute,
                                          const pod_graph *graph);

/* Gives NULL if the fusion has no weight that repays packing ahead. */
const pod_weight_recipe *pod_find_weight(pod_weight_finder *finder, const pod_fusion *fusion,
                                         bool is_in_loop);

#endif
