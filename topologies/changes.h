/* How one pod differs from another. */
#ifndef POD_TOPOLOGIES_CHANGES_H
#define POD_TOPOLOGIES_CHANGES_H

#include "topologies/config.h"
#include "topologies/load.h"

/* The keys that differ, of those that describe the chips and their links. */
pod_strings pod_changed_keys(pod_arena *arena, const pod_hardware *a, const pod_hardware *b);

/* Of what a file says about those keys. Its comments, layout and order have no part in it. */
const char *pod_config_checksum(pod_arena *arena, const pod_config *config);

#endif
