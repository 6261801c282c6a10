/* The last steps of loading a pod whose networks are not the default ones. */
#ifndef POD_TOPOLOGIES_NETWORKS_H
#define POD_TOPOLOGIES_NETWORKS_H

#include "topologies/keys.h"
#include "topologies/load.h"

bool pod_draft_has_torus(const pod_draft *draft);

/* A graph replaces the wraparound and the twist that come with the pod. Fails if they, or an axis's
 * own links, were asked for beside it. */
pod_status pod_draft_drop_torus(pod_draft *draft, pod_error *err);

/* Reads any link files, and makes the wirings. The slice must be settled. */
pod_status pod_draft_wire(pod_arena *arena, const pod_choice *choice, pod_draft *draft,
                          pod_strings *notes, pod_error *err);

#endif
