/* A gather or a reduction goes in steps, so some core must wait for each, add what arrived and
 * start the next. XLA weaves that into a TensorCore's own work, or hands it to the SparseCores. A
 * permute and an all-to-all are plain DMAs. Whoever drives them, the bytes also take their turn in
 * HBM. */
#include "simulator/core_cost.h"

#include "base/units.h"

#include <math.h>

static bool needs_driver(const pod_collective_instance *instance)
{
    pod_collective_kind kind = instance->selection->schedule->collective.kind;
    return kind != POD_PERMUTE && kind != POD_ALL_TO_ALL;
}

bool pod_runs_on_sparse_cores(const pod_hardware *hardware, const pod_collective_instance *instance)
{
    return hardware->ici.offloads_collectives && hardware->chip.sparse_cores > 0 &&
           needs_driver(instance);
}

int64_t pod_core_cost_ps(const pod_hardware *hardware, const pod_collective_instance *instance,
                         bool is_joined)
{
    int64_t whole_ps = instance->selection->timing.time_ps;
    int64_t dcn_ps = pod_min(instance->use.dcn_ps, whole_ps);
    double ici_cost_ps = hardware->ici.core_ps_per_byte * instance->use.ici_bytes_per_device;
    if (!is_joined && needs_driver(instance) && !pod_runs_on_sparse_cores(hardware, instance)) {
        /* One core drives, and the other of a megacore goes on. */
        double driver_share = (double)hardware->chip.devices / hardware->chip.cores;
        ici_cost_ps = fmax(ici_cost_ps,
                           hardware->ici.core_share * driver_share * (double)(whole_ps - dcn_ps));
    }
    return pod_min(whole_ps, pod_ceil_ps(ici_cost_ps + hardware->dcn.core_share * (double)dcn_ps));
}
