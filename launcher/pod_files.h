/* Pod files and placement files. The launcher reads them, and the library takes their text. */
#ifndef POD_LAUNCHER_POD_FILES_H
#define POD_LAUNCHER_POD_FILES_H

#include "sharding/mesh.h"
#include "topologies/load.h"

/* As pod_hardware_load, but choice->pod and choice->software may also be paths of files. */
pod_status pod_load_pod_or_file(pod_arena *arena, const pod_choice *choice, pod_hardware *out,
                                pod_strings *notes, pod_error *err);

/* As pod_mesh_place, but `how` may also be the path of a placement file. */
pod_status pod_place_by_method_or_file(pod_arena *arena, const pod_hardware *hardware,
                                       const char *how, pod_mesh *mesh, pod_strings *notes,
                                       pod_error *err);

#endif
