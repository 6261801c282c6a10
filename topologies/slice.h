/* A generation's rules, applied to one slice. */
#ifndef POD_TOPOLOGIES_SLICE_H
#define POD_TOPOLOGIES_SLICE_H

#include "topologies/keys.h"

/* Settles the shape, wraparound, twist and hosts of a complete draft. */
pod_status pod_draft_settle_slice(pod_arena *arena, pod_draft *draft, pod_strings *notes,
                                  pod_error *err);

#endif
