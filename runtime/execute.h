/* pod_execute, for podsim's own tools. */
#ifndef POD_RUNTIME_EXECUTE_H
#define POD_RUNTIME_EXECUTE_H

#include "runtime/buffer.h"

/* As pod_execute, but the calling thread keeps its workers, which may be bound to cores. Only with
 * `bounds_rounding` do the statistics have the rounding error. */
pod_status pod_execute_keeping_workers(const pod_client *client, const pod_executable *executable,
                                       pod_buffer *const *arguments,
                                       const pod_execute_options *options, bool bounds_rounding,
                                       pod_buffer **out_results, pod_error *err);

/* The most memory that this rank's devices hold in a run that is donated all its arguments. */
double pod_execute_bytes(pod_arena *arena, const pod_client *client,
                         const pod_executable *executable);

#endif
