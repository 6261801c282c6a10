/* What the parts of the executor share. block.c runs blocks, with collective.c, control.c and
 * host.c for the thunks that a device cannot run alone, and stretch.c and threads.c for the rest.
 */
#ifndef POD_RUNTIME_EXECUTOR_STATE_H
#define POD_RUNTIME_EXECUTOR_STATE_H

#include "base/map.h"
#include "runtime/executor/executor.h"
#include "runtime/executor/stretch.h"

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
    pod_compute compute;
    const pod_executable *executable; /* NULL for an unsharded run */
    const pod_network *network;       /* likewise */
    int device_count;                 /* of the pod */
    const int *device_at;             /* by position */
    const int *position_of;           /* by device; POD_NO_MEMBER for one that is not in the mesh */
    int first_device, local_count;    /* on this rank */
    pod_device *devices;              /* likewise */
    pod_hbm *hbm;
    pod_map lent; /* the entries of arguments that several devices may have, by their memory */
    pod_stretch stretch;
    bool shares;          /* Devices with the same reads share a launch. */
    double work_elements; /* so far */
    pod_mxu_meter *meter; /* NULL unless the run is measured */
    int64_t *link_bytes;  /* what this rank's devices have sent over each link */
    bool bounds_rounding;
    double rounding_error; /* that the collectives' sums have left in any element, so far */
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

/* How many threads are worth using for the run's next piece of work. */
int pod_threads_for(pod_executor *executor, double elements);

void pod_stretch_begin(pod_executor *executor, const bool *is_active);
/* With an observer, the fusion's own results keep their names even if it frees them. */
void pod_stretch_add(pod_executor *executor, const pod_thunk *thunk);
/* Gives packed weights to those of one thunk's tasks that should have them. */
void pod_share_weights(pod_executor *executor, pod_task *tasks, int count);
bool pod_stretch_is_full(const pod_stretch *stretch);
/* If `is_in_order`, the devices take turns. */
void pod_stretch_run(pod_executor *executor, bool is_in_order);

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
