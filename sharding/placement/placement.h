/* Where each position of a logical mesh lands on the pod. */
#ifndef POD_SHARDING_PLACEMENT_PLACEMENT_H
#define POD_SHARDING_PLACEMENT_PLACEMENT_H

#include "sharding/mesh.h"

/* Sets mesh->device_at. The mesh has as many devices as the pod. Each axis, from the first, spans
 * as many slices as it can, as in JAX's create_hybrid_device_mesh.
 *
 * `method` is one of these. On a graph with levels, the last axis gets the nearest chips instead.
 *   NULL          as JAX does it, splitting physical axes (with a note) where JAX would refuse
 *   "jax"         as JAX does it, refusals included
 *   "split"       as JAX with allow_split_physical_axes
 *   "contiguous"  as JAX with contiguous_submeshes
 *   "folded"      each logical axis winds through its chips so that neighbours are one hop apart */
pod_status pod_mesh_place(pod_arena *arena, const pod_hardware *hardware, const char *method,
                          pod_mesh *mesh, pod_strings *notes, pod_error *err);

pod_strings pod_placement_methods(pod_arena *arena);

/* All the devices, in the order of the ids that JAX gives them. */
int *pod_devices_in_jax_order(pod_arena *arena, const pod_hardware *hardware);
/* By id, the device whose coordinates JAX is shown. On a graph with levels that is not the device
 * itself: JAX sees the pod's usual box, whatever the order of the ids. */
int *pod_devices_shown_to_jax(pod_arena *arena, const pod_hardware *hardware);

/* Sets mesh->device_at from the text of a placement file, which lists the devices in row-major
 * order. `name` is the file's, and serves only for messages. */
pod_status pod_place_as_listed(pod_arena *arena, const pod_hardware *hardware, const char *name,
                               const char *text, pod_mesh *mesh, pod_error *err);

/* Takes the axes in order: gives how many slices the next one spans, and leaves those that remain.
 */
int pod_take_slices(int axis_size, int *slices_left);

/* As a placement file lists it: "1.0.2", or "1/1.0.2:0" with slices and two devices a chip. On a
 * graph a chip's number stands for its coordinates. */
const char *pod_device_name(pod_arena *arena, const pod_hardware *hardware, int device);

typedef struct pod_placement {
    const char *description; /* "data on z, model on x and y" */
    int *device_at;
} pod_placement;
typedef POD_LIST(pod_placement) pod_placements;

/* Up to `limit` different placements worth timing, the default one first. The mesh has as many
 * devices as the pod, and its slices stay along the first axes. */
pod_placements pod_placement_candidates(pod_arena *arena, const pod_hardware *hardware,
                                        const pod_mesh *mesh, int limit);

#endif
