/* An executor is one run of a device program, with real values, on the devices that this rank
 * hosts. It lives in the arena of its epoch. */
#ifndef POD_RUNTIME_EXECUTOR_EXECUTOR_H
#define POD_RUNTIME_EXECUTOR_EXECUTOR_H

#include "compiler/executable.h"
#include "runtime/executor/buffer_table.h"
#include "runtime/executor/thunk.h"
#include "runtime/transport.h"

/* A loop that depends on the data may never end, so it is stopped after this many trips. */
enum { POD_MOST_TRIPS = 1000 * 1000 };

typedef struct pod_executor pod_executor;

/* Sees each fusion's results as a device makes them. */
typedef struct pod_observer {
    void (*see)(void *context, const pod_value *value, int position, const pod_tensor *tensor);
    void *context;
} pod_observer;

/* `program` is the executable's device graph. Without an executable, it is a graph that is not
 * partitioned and has no manual computation, and one device runs it. */
pod_executor *pod_executor_create(pod_epoch *epoch, const pod_compute *compute,
                                  const pod_loaded_program *program,
                                  const pod_executable *executable);
/* Each device then makes all its own launches, since it counts its own tiles. */
void pod_executor_count_zero_tiles(pod_executor *executor);
/* The statistics have the MXU's speed and the bound on rounding only after these two. */
void pod_executor_measure_mxu(pod_executor *executor);
void pod_executor_bound_rounding(pod_executor *executor);
/* Without this, what is sent to the host is dropped, and its answers are zeros. */
void pod_executor_connect_host(pod_executor *executor, const pod_host_callbacks *host);

/* Gives an argument's device memory to a position that this rank hosts. It stays as it is, and
 * stays `owner`'s. If `may_repeat`, other arguments or positions may be given the same memory. */
pod_table_entry *pod_executor_lend(pod_executor *executor, int argument, int position, void *memory,
                                   void *owner, bool may_repeat);
/* Makes lent memory the run's own. This cannot fail. */
void pod_executor_adopt(pod_executor *executor, pod_table_entry *entry);

/* Every rank calls this. The status is this rank's own. `observer` may be NULL. */
pod_status pod_executor_run(pod_executor *executor, const pod_observer *observer, pod_error *err);

/* Several results may be one entry, or an argument's. Memory that has no owner is in the epoch's
 * arena. */
pod_table_entry *pod_executor_result(const pod_executor *executor, int result, int position);

/* Sets all but the size and the time. */
void pod_executor_stats(const pod_executor *executor, pod_execute_stats *stats);

#endif
