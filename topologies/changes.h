/* How one pod differs from another. */
#ifndef POD_TOPOLOGIES_CHANGES_H
#define POD_TOPOLOGIES_CHANGES_H

#include "topologies/config.h"
#include "topologies/load.h"

bool pod_names_a_file(const char *pod);
bool pod_key_is_in(const char *key, const char *group);

/* What a pod's name or file says itself. A built-in pod is a base with no assignments. */
pod_status pod_config_of(pod_arena *arena, const char *pod, pod_config *out, pod_error *err);

/* The keys that differ and bear on time, but for those of the slice and the block of a host, which
 * is cut to fit it. */
pod_strings pod_changed_keys(pod_arena *arena, const pod_hardware *a, const pod_hardware *b);

#endif
