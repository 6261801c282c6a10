/* What a collective costs the TensorCores while it overlaps their work. */
#ifndef POD_SIMULATOR_CORE_COST_H
#define POD_SIMULATOR_CORE_COST_H

#include "compiler/collectives.h"

/* Never more than the collective's own time. One that `is_joined` to another shares its driver. */
int64_t pod_core_cost_ps(const pod_hardware *hardware, const pod_collective_instance *instance,
                         bool is_joined);

/* Whether the collective holds the SparseCores, so that lookups wait for it. */
bool pod_runs_on_sparse_cores(const pod_hardware *hardware,
                              const pod_collective_instance *instance);

#endif
