/* Does what a trace says with real values: it adds up the sums, fills in the results, and moves
 * the bytes that cross between ranks. */
#ifndef POD_RUNTIME_EXECUTOR_COLLECTIVE_EXECUTOR_H
#define POD_RUNTIME_EXECUTOR_COLLECTIVE_EXECUTOR_H

#include "chip/backend.h"
#include "runtime/executor/collective_trace.h"
#include "runtime/transport.h"

typedef struct pod_traced_collective {
    const pod_network *network;
    const pod_schedule *schedule;
    const pod_trace *trace;
    pod_function reducer;
    /* From pod_trace_arrays: the operand of each device, and then each result. A result without
     * data is not filled in, and none of its terms may be a node in a crossing. */
    pod_block_array *arrays;
    double *largest; /* as in a batch */
} pod_traced_collective;

pod_block_array *pod_trace_arrays(pod_arena *arena, const pod_trace *trace);

/* `arena` is for scratch. `epoch` is needed only if something crosses. */
void pod_run_trace(pod_arena *arena, pod_epoch *epoch, const pod_compute *compute,
                   const pod_traced_collective *collective);

/* A bound on the error that the schedule's roundings leave in any element. */
double pod_rounding_error_of(const pod_schedule *schedule, double largest_term);

#endif
