/* What the parts of the executor share. block.c runs blocks, with collective.c, control.c and
 * host.c for the thunks that a device cannot run alone. */
#ifndef POD_RUNTIME_EXECUTOR_STATE_H
#define POD_RUNTIME_EXECUTOR_STATE_H

#include "runtime/executor/buffer_table.h"
#include "runtime/executor/collective_executor.h"
#include "runtime/executor/executor.h"

#include <stdatomic.h>

/* Devices may work on different threads at once. One that is not in the mesh is all zeros. */
typedef struct pod_device {
    int position;
    pod_buffer_table table;
    void **reads, **results; /* room for those of any launch */
    pod_mxu_counters counters;
} pod_device;

struct pod_executor {
    pod_arena *arena;
    pod_epoch *epoch;
    const pod_loaded_program *program;
    const pod_executable *executable; /* NULL for an unsharded run */
    pod_compute compute;
    pod_collective_executor collectives;
    int device_count;              /* of the pod */
    const int *device_at;          /* by position */
    const int *position_of;        /* by device; POD_NO_MEMBER for one that is not in the mesh */
    int first_device, local_count; /* on this rank */
    pod_device *devices;           /* likewise */
    pod_mxu_meter *meter;
    int *last_result_of; /* by value id, since a value may be returned twice */
    const pod_observer *observer;
    const pod_host_callbacks *host; /* may be NULL */
    int64_t most_trips;
    /* A device that fails goes on, so that no other is left waiting. The first failure is kept. */
    _Atomic pod_status status;
    pod_error error;
};

/* `is_active` marks devices by id; `local` counts those of this rank. */
#define FOR_EACH_ACTIVE(local, executor, is_active)                                                \
    for (int(local) = 0; (local) < (executor)->local_count; (local)++)                             \
        if ((is_active)[(executor)->first_device + (local)])

/* One device's part of a thunk. `arena` and `compute` are the calling thread's. */
typedef void pod_device_job(pod_arena *arena, const void *context, int local,
                            const pod_compute *compute);

/* Runs the job for each active device, in parallel if one's `elements` of work are worth it. */
void pod_on_each_device(pod_executor *executor, const bool *is_active, double elements,
                        pod_device_job *job, const void *context);

void pod_execute_block(pod_executor *executor, const pod_thunks *block, const bool *is_active);
void pod_execute_collective(pod_executor *executor, const pod_thunk *thunk, const bool *is_active);
void pod_execute_host_transfer(pod_executor *executor, const pod_op *op, const bool *is_active);
void pod_execute_case(pod_executor *executor, const pod_thunk *thunk, const bool *is_active);
void pod_execute_kernel(pod_executor *executor, const pod_thunk *thunk, const bool *is_active);
void pod_execute_while(pod_executor *executor, const pod_thunk *thunk, const bool *is_active);
/* A ragged all-to-all, among groups of devices. `joins` marks those whose whole group is active. */
void pod_exchange_ragged(pod_executor *executor, const pod_fusion *fusion, const pod_groups *groups,
                         const bool *is_active, const bool *joins);

/* Keeps the failure if it is the first, with the op's place in front. */
void pod_executor_fail(pod_executor *executor, pod_status status, const pod_op *op,
                       const char *cause);

#endif
