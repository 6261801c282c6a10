/* Optical circuit switches, which join any of a pod's 4x4x4 cubes into a slice. */
#ifndef POD_ICI_OCS_H
#define POD_ICI_OCS_H

#include "topologies/shape.h"

/* Every slice of `cubes` cubes, the one with the smallest diameter first. */
pod_status pod_ocs_shapes(pod_arena *arena, const pod_hardware *hardware, int cubes,
                          pod_shapes *out, pod_error *err);

/* The expected share of a whole pod's chips that are in a working slice. */
typedef struct pod_goodput {
    double with_switches, without_switches;
} pod_goodput;

/* For slices of `cubes` cubes, when each host is up with probability `host_availability`. The
 * hardware's own slice should hold whole hosts, because a smaller one cuts host.shape down. */
pod_status pod_ocs_goodput(const pod_hardware *hardware, int cubes, double host_availability,
                           pod_goodput *out, pod_error *err);

#endif
