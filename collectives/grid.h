/* The members of each group, arranged for an algorithm as cells of a grid. Any arrangement gives
 * the right values; one that follows the links gives them fast. */
#ifndef POD_COLLECTIVES_GRID_H
#define POD_COLLECTIVES_GRID_H

#include "base/cache.h"
#include "ici/network.h"
#include "program/collective.h"

typedef struct pod_grid_dim {
    int length, stride;
    pod_axis axis;      /* POD_AXIS_COUNT where it follows no single one */
    bool is_closed;     /* its ends are as near as its neighbours: a ring, not a line */
    double ps_per_byte; /* of a healthy ring or line, using both directions where it can */
} pod_grid_dim;

/* Cells count group by group, and row-major within each. */
typedef struct pod_grid {
    int size, cell_count;
    int dim_count;
    pod_grid_dim dims[POD_AXIS_COUNT];
    const int *device_at; /* by cell */
    const int *cell_of;   /* by device; POD_NO_MEMBER for one in no group */
} pod_grid;

static inline int pod_grid_position(const pod_grid *grid, int cell, int dim)
{
    const pod_grid_dim *along = &grid->dims[dim];
    return (along->stride == 1 ? cell : cell / along->stride) % along->length;
}

/* The first cell of one of the rows along a dimension. There are cell_count / length of them. */
static inline int pod_grid_row_start(const pod_grid_dim *dim, int row)
{
    return row / dim->stride * dim->length * dim->stride + row % dim->stride;
}

static inline bool pod_is_ici_dim(const pod_grid_dim *dim)
{
    return dim->axis != POD_AXIS_CORE && dim->axis != POD_AXIS_SLICE;
}

/* Each adds all of its subject to a lookup's key. */
void pod_key_groups(pod_lookup *lookup, const pod_groups *groups);
void pod_key_collective(pod_lookup *lookup, const pod_collective *collective);

/* One dimension, in the members' own order. */
pod_grid *pod_grid_as_listed(pod_arena *arena, const pod_network *network,
                             const pod_groups *groups);

/* A dimension for each physical axis, or level of a graph, that the groups span, if they are boxes.
 * The order of the dimensions does not depend on how the pod's shape was spelt. */
pod_grid *pod_grid_along_axes(pod_arena *arena, const pod_network *network,
                              const pod_groups *groups);

/* `box`, turned along each dimension so that every group's first member is in its first cell. */
pod_grid *pod_grid_rooted(pod_arena *arena, const pod_network *network, const pod_grid *box,
                          const pod_groups *groups);

/* `box`, with one dimension cut into two whose lengths are as near each other as can be. Gives
 * `box` itself if that dimension's length is a prime. */
const pod_grid *pod_grid_cut(pod_arena *arena, const pod_network *network, const pod_grid *box,
                             int dim);

/* One dimension, which visits the cells of `box` in `order`. */
pod_grid *pod_grid_flatten(pod_arena *arena, const pod_network *network, const pod_grid *box,
                           const int *order);

/* One dimension that winds through `box` from neighbour to neighbour and back to its start. */
pod_grid *pod_grid_cycle(pod_arena *arena, const pod_network *network, const pod_grid *box);

/* On a twisted torus a short axis closes only after two laps. This regroups `box` so that the first
 * of the `count` dimensions in `order` is such a ring, and the others cover what is left. Those are
 * lines, which load their links unevenly. With `is_shifted` they end at other links, so that the
 * two grids together even out. Gives `box` itself where none of this applies. */
const pod_grid *pod_grid_untwist(pod_arena *arena, const pod_network *network, const pod_grid *box,
                                 const int *order, int count, bool is_shifted);

#endif
