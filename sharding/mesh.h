/* A logical mesh: named axes over the pod's devices.
 *
 * A mesh position counts through the axes in row-major order. A device id counts through slice, x,
 * y, z and core in the same way, so the two agree on the physical mesh and nowhere else. */
#ifndef POD_SHARDING_MESH_H
#define POD_SHARDING_MESH_H

#include "base/text.h"
#include "topologies/hardware.h"

enum { POD_MAX_MESH_AXES = 8 };

typedef struct pod_mesh {
    pod_strings names;
    int sizes[POD_MAX_MESH_AXES];
    int device_count;
    int *device_at; /* by position; NULL until the mesh is placed */
} pod_mesh;

#endif
