/* A plain interpreter that runs a graph, whole or partitioned, on all devices of its mesh in step.
 * It shares only the evaluation of local ops with the product, and fills padding with rubbish. */
#ifndef POD_TESTS_SUPPORT_LOCKSTEP_H
#define POD_TESTS_SUPPORT_LOCKSTEP_H

#include "chip/cpu/mxu/mxu.h"
#include "program/graph.h"

enum { LOCKSTEP_MOST_DEVICES = 24 };

/* What each device holds of one value. */
typedef struct spread {
    pod_tensor on[LOCKSTEP_MOST_DEVICES];
} spread;

typedef struct lockstep {
    const pod_mesh *mesh;
    pod_mxu mxu;
    spread *values; /* by id */
} lockstep;

/* Runs a graph without calls, with IEEE numerics. `inputs` are whole: an argument of a device
 * program gets its shards, and any other all of it. */
lockstep lockstep_run(const pod_graph *graph, const pod_tensor *inputs);
lockstep lockstep_run_as(const pod_graph *graph, const pod_tensor *inputs, pod_numerics numerics);

/* What device 0 holds. */
static inline pod_tensor lockstep_value(const lockstep *run, const pod_value *value)
{
    return run->values[value->id].on[0];
}

/* Whether every device's shard, padding aside, is its part of `whole`. The terms of an unreduced
 * shard are summed first. */
bool lockstep_holds(const lockstep *run, const pod_value *shard, pod_tensor whole);

#endif
