/* The executor: it runs a device program, with real values, on the devices that this rank hosts.
 * Every rank makes each of these calls, with the same arguments but for the tensors. */
#ifndef POD_RUNTIME_MACHINE_H
#define POD_RUNTIME_MACHINE_H

#include "chip/mxu.h"
#include "runtime/mover.h"
#include "runtime/plan.h"

/* Of a loop that depends on the data, and so may never end. */
enum { POD_MOST_TRIPS = 1000 * 1000 };

typedef struct pod_machine pod_machine;

/* Sees each result as a device makes it. */
typedef struct pod_observer {
    void (*see)(void *context, const pod_value *value, int position, const pod_tensor *tensor);
    void *context;
} pod_observer;

pod_machine *pod_machine_create(pod_arena *arena, const pod_plan *plan, const pod_ranks *ranks,
                                const pod_mxu *mxu);

/* One device on its own, for a graph that is not partitioned and has no manual computation. */
pod_machine *pod_machine_unsharded(pod_arena *arena, const pod_graph *graph, const pod_mxu *mxu);

const pod_graph *pod_machine_program(const pod_machine *machine);

/* What each device holds at most, with its share of the scratch, for deciding whether the host can
 * run them all. */
int64_t pod_machine_device_bytes(pod_arena *arena, const pod_machine *machine);

/* Hands an argument to the device at a mesh position. `shard` counts only on the root rank, and
 * the machine takes it. It must be bulk memory of the machine's arena. */
void pod_machine_give(pod_machine *machine, int argument, int position, pod_tensor shard);
/* Waits until the shards that were given have arrived. pod_machine_run does that too. */
void pod_machine_settle(pod_machine *machine);

/* `observer` may be NULL. All ranks get the same status. */
pod_status pod_machine_run(pod_machine *machine, const pod_observer *observer, pod_error *err);

/* Brings a result to the root rank, whose caller frees it. Other ranks get no data. Results are
 * taken in order, and each once from every position, also in order. */
pod_tensor pod_machine_take(pod_machine *machine, int result, int position);

/* The rate of this rank's dots so far, by the host's clock. */
double pod_machine_mxu_flops_per_s(const pod_machine *machine);

/* The least share of all-zero tiles of weights on any device, since a step waits for the slowest.
 * Infinite if none has multiplied. */
double pod_machine_zero_tile_share(const pod_machine *machine);

/* The most that any loop which depends on the data has taken on this rank; -1 if none has run. */
int64_t pod_machine_most_trips(const pod_machine *machine);

/* This rank's share of the traffic. */
pod_mover *pod_machine_mover(pod_machine *machine);

#endif
