/* Spanning trees of each group, packed so that the busiest link has as little to do as it can.
 *
 * A block is shared out among the trees that are rooted at its owner. A gather sends each share
 * down its tree, a reduce-scatter sums it up the tree, and an all-reduce does both. */
#ifndef POD_COLLECTIVES_SYNTHESIS_FOREST_H
#define POD_COLLECTIVES_SYNTHESIS_FOREST_H

#include "collectives/synthesis/overlay.h"

typedef struct pod_branch {
    int arc;   /* from the member's parent; of no meaning at the root */
    int depth; /* 0 at the root */
} pod_branch;

typedef struct pod_packing {
    int trees_per_block;
    int passes;           /* each one after the first takes every tree out and grows it again */
    double depth_penalty; /* what a level costs, as a share of the mean price of a branch */
} pod_packing;

/* Trees count by share, then by block, and then by group. */
typedef struct pod_forest {
    const pod_overlay *overlay;
    int trees_per_block, block_count, tree_count;
    pod_branch *branches; /* by tree, and then by member */
    int depth;            /* of the deepest */
} pod_forest;

static inline bool pod_goes_up_trees(pod_collective_kind kind)
{
    return kind == POD_REDUCE_SCATTER || kind == POD_ALL_REDUCE;
}

static inline bool pod_goes_down_trees(pod_collective_kind kind)
{
    return kind != POD_REDUCE_SCATTER;
}

/* A broadcast has one block, and the others one for each member. */
static inline int pod_forest_blocks(const pod_collective *collective)
{
    return collective->kind == POD_BROADCAST ? 1 : collective->groups.size;
}

pod_forest pod_pack_trees(pod_arena *arena, const pod_network *network,
                          const pod_collective *collective, const pod_overlay *overlay,
                          pod_packing packing);

#endif
