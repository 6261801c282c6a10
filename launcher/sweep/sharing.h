/* The runs of a sweep share what they can. Those on one pod share its topology, and with that all
 * that is known of its collectives. Those that differ only in the network or the timing share the
 * compiled program. No run's report shows whether it shared anything. */
#ifndef POD_LAUNCHER_SWEEP_SHARING_H
#define POD_LAUNCHER_SWEEP_SHARING_H

#include "launcher/invocation.h"
#include "launcher/sweep/grid.h"

typedef struct pod_sweep_sharing pod_sweep_sharing;

/* The points, with those on one pod together, so that few pods are in use at a time. */
const int *pod_order_by_pod(pod_arena *arena, const pod_sweep_grid *grid);

pod_sweep_sharing *pod_sweep_sharing_create(pod_arena *arena, const pod_sweep_grid *grid);
/* pod_begin_invocation for one point, on any thread. What it makes lasts as long as its arena. */
pod_status pod_invoke_sharing(pod_sweep_sharing *sharing, int point, pod_invocation *inv,
                              pod_error *err);

#endif
