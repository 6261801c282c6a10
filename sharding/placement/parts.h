/* What the placement methods share. Each orders the devices of one slice, and all slices follow. */
#ifndef POD_SHARDING_PLACEMENT_PARTS_H
#define POD_SHARDING_PLACEMENT_PARTS_H

#include "ici/network.h"
#include "sharding/placement/placement.h"

/* The devices of a slice form a box whose sides are x, y, z and the core within a chip. */
enum { POD_CORE_SIDE = POD_AXIS_CORE, POD_SIDES };

/* Lengths, or coordinates, along those sides. */
typedef struct pod_sides {
    int on[POD_SIDES];
} pod_sides;
typedef POD_LIST(pod_sides) pod_blocks;

/* The part of a mesh that lies in one slice. */
typedef struct pod_slice_mesh {
    const pod_hardware *hardware;
    const pod_mesh *whole;
    int axes;
    int sizes[POD_MAX_MESH_AXES];     /* within the slice */
    int dcn_sizes[POD_MAX_MESH_AXES]; /* the slices that each axis spans */
    pod_sides box;
    int device_count;
} pod_slice_mesh;

/* Each logical axis takes a factor of each side, and the factors make its block. Of the axes that
 * share a side, the last gets adjacent chips; on a reversed side, the first does. */
typedef struct pod_assignment {
    pod_sides block[POD_MAX_MESH_AXES];
    bool reversed[POD_SIDES];
} pod_assignment;

/* slices.c */

pod_slice_mesh pod_slice_mesh_of(const pod_hardware *hardware, const pod_mesh *mesh);
/* From the devices of one slice, by position, to those of the whole mesh. */
int *pod_repeat_over_slices(pod_arena *arena, const pod_slice_mesh *mesh, const int *device_at);

/* blocks.c */

pod_sides pod_device_box(const pod_hardware *hardware);
int pod_box_volume(pod_sides box);
int pod_box_index(pod_sides box, pod_sides point);
pod_sides pod_box_point(pod_sides box, int index);
pod_sides pod_box_divide(pod_sides box, pod_sides block);

/* Every block of `volume` devices that tiles `box`: the longest in x first, then in y, then z. */
pod_blocks pod_blocks_of(pod_arena *arena, pod_sides box, int volume);
/* How far apart on `side` the devices of a block are. */
int pod_assignment_stride(const pod_slice_mesh *mesh, const pod_assignment *assignment, int axis,
                          int side);
/* The last logical axis that takes only part of a side, or -1. */
int pod_assignment_split_axis(const pod_slice_mesh *mesh, const pod_assignment *assignment);
char *pod_assignment_describe(pod_arena *arena, const pod_slice_mesh *mesh,
                              const pod_assignment *assignment);

/* Where a logical axis is within its block after `step` steps from the origin. */
typedef pod_sides pod_block_walk(const pod_hardware *hardware, pod_sides block, int step);
/* The devices of one slice, by position. `walk` is NULL for row-major order. */
int *pod_assignment_devices(pod_arena *arena, const pod_slice_mesh *mesh,
                            const pod_assignment *assignment, pod_block_walk *walk);

/* The methods. All but the last place one slice. */

pod_assignment pod_jax_assignment(pod_arena *arena, const pod_slice_mesh *mesh);
/* As JAX with allow_split_physical_axes. Without it, JAX would refuse *split_axis, unless -1. */
pod_placement pod_place_jax(pod_arena *arena, const pod_slice_mesh *mesh, int *split_axis);
pod_status pod_place_contiguous(pod_arena *arena, const pod_slice_mesh *mesh, int **device_at,
                                pod_error *err);
pod_placement pod_place_folded(pod_arena *arena, const pod_slice_mesh *mesh, pod_strings *notes);

/* graph.c, for a graph with levels. */

/* `order` lists the mesh's axes from the outermost, or is NULL for their own order. */
pod_placement pod_place_in_line(pod_arena *arena, const pod_slice_mesh *mesh, const int *order);

/* Fails unless the mesh has as many devices as the pod. */
pod_status pod_check_mesh_size(const pod_hardware *hardware, const pod_mesh *mesh, pod_error *err);

#endif
