/* The collectives that take an array from one sharding to another. */
#ifndef POD_SHARDING_RESHARD_H
#define POD_SHARDING_RESHARD_H

#include "base/map.h"
#include "program/collective.h"
#include "program/function.h"
#include "sharding/specs.h"

/* A sharding with unreduced axes. Along those, each device holds a partial result, and `reducer`
 * combines them. */
typedef struct pod_partial_spec {
    pod_spec spec;
    unsigned unreduced;
    pod_function reducer;
} pod_partial_spec;

typedef struct pod_reshard_step {
    bool is_local;     /* each device just keeps a part of what it has */
    int trade_members; /* if it is a trade of trade.h, the members of its all-to-all; or else 0 */
    pod_collective_kind kind;
    pod_spec added, removed; /* the axes that each dimension gains and loses */
    pod_axes axes;           /* that the groups span, in the members' order */
    pod_partial_spec after;
} pod_reshard_step;

/* Gives the next step from `from` towards `to`, or false on arrival. Steps that shrink the shards
 * come first and gathers last, so that every collective moves as little as it can. */
bool pod_reshard_next(const pod_mesh *mesh, const pod_type *whole, const pod_partial_spec *from,
                      const pod_spec *to, pod_reshard_step *out);

/* The bytes that one device sends over all the steps. */
double pod_reshard_bytes(const pod_mesh *mesh, const pod_type *whole, pod_partial_spec from,
                         const pod_spec *to);

/* The same, with a memory, since a program's ops weigh the same few reshards many times each. */
typedef struct pod_reshard_costs {
    pod_arena *arena;
    const pod_mesh *mesh;
    pod_map known; /* empty when zeroed */
} pod_reshard_costs;
double pod_reshard_cost(pod_reshard_costs *costs, const pod_type *whole,
                        const pod_partial_spec *from, const pod_spec *to);

/* For a permute step from `from`, gives the member of its group that each member sends to. */
int *pod_reshard_targets(pod_arena *arena, const pod_mesh *mesh, const pod_spec *from,
                         const pod_reshard_step *step);

#endif
