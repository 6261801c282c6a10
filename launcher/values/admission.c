#include "launcher/values/admission.h"

#include "base/host_memory.h"
#include "base/units.h"
#include "chip/cpu/evaluate.h"
#include "chip/memory.h"
#include "program/trips.h"

/* A loop's body may run this often, over all trips of the loops around it. Even an empty one then
 * takes minutes. */
#define MOST_KNOWN_TRIPS 1e8

/* The process itself takes more, and reading the host's limits would outlast so small a run. */
#define NEGLIGIBLE_BYTES 1e6

int64_t pod_values_bytes(const pod_values *values)
{
    int64_t bytes = 0;
    for (int i = 0; i < values->count; i++)
        bytes = pod_saturating_add(bytes, pod_type_bytes(&values->items[i]->type));
    return bytes;
}

const char *pod_time_only_proviso(const pod_invocation *inv)
{
    bool has_values = pod_option_given(inv->request, POD_OPT_VALUES);
    if (pod_option_given(inv->request, POD_OPT_VERIFY))
        return has_values ? ", in place of --values and --verify" : ", in place of --verify";
    return has_values ? ", in place of --values" : "";
}

static pod_status check_host_memory(const pod_invocation *inv, double own_bytes, int64_t root_bytes,
                                    pod_error *err)
{
    double extra_bytes = pod_is_root(inv) ? (double)root_bytes : 0;
    double needed_bytes = own_bytes * inv->host->ranks.host_count + extra_bytes;
    if (needed_bytes < NEGLIGIBLE_BYTES)
        return POD_OK;
    double limit_bytes = pod_host_memory_bytes();
    if (own_bytes + extra_bytes > pod_process_memory_bytes()) {
        needed_bytes = own_bytes + extra_bytes;
        limit_bytes = pod_process_memory_bytes();
    }
    if (needed_bytes <= limit_bytes)
        return POD_OK;
    return pod_fail(err, POD_ECANNOT,
                    "the values of this run need at least %s of this host's memory, and %s is "
                    "available; --time-only gives the same time without them%s",
                    pod_format_bytes(inv->arena, needed_bytes),
                    pod_format_bytes(inv->arena, limit_bytes), pod_time_only_proviso(inv));
}

pod_status pod_check_memory(const pod_invocation *inv, double own_bytes, int64_t root_bytes,
                            pod_error *err)
{
    const pod_backend *backend = inv->compute.backend;
    if (!backend->has_own_memory)
        return check_host_memory(inv, own_bytes, root_bytes, err);
    double free_bytes = own_bytes < NEGLIGIBLE_BYTES ? own_bytes : backend->free_bytes();
    POD_TRY(pod_backend_check(backend, err));
    if (own_bytes <= free_bytes)
        return check_host_memory(inv, 0, root_bytes, err);
    return pod_fail(err, POD_ECANNOT,
                    "the values of this run need at least %s of the GPU's memory%s, and the %s has "
                    "%s free; --time-only gives the same time without them%s",
                    pod_format_bytes(inv->arena, own_bytes),
                    inv->host->ranks.count > 1 ? " for each rank" : "", backend->processor_name(),
                    pod_format_bytes(inv->arena, free_bytes), pod_time_only_proviso(inv));
}

static pod_status check_trips(const pod_invocation *inv, const pod_block *block, double outer_trips,
                              pod_error *err)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        int64_t own_trips = op->code == POD_OP_WHILE ? pod_trip_count(op) : POD_UNKNOWN_TRIPS;
        double trips = outer_trips * (own_trips == POD_UNKNOWN_TRIPS ? 1 : (double)own_trips);
        if (trips > MOST_KNOWN_TRIPS)
            return pod_fail(err, POD_ECANNOT,
                            "%s: this loop takes %.0f trips in all, above the limit of %.0f for "
                            "computing values; --time-only times any number%s",
                            op->location ? op->location : "while", trips, MOST_KNOWN_TRIPS,
                            pod_time_only_proviso(inv));
        for (int r = 0; r < op->regions.count; r++)
            POD_TRY(check_trips(inv, op->regions.items[r], trips, err));
    }
    return POD_OK;
}

pod_status pod_admit_program(const pod_invocation *inv, const pod_graph *program, pod_error *err)
{
    POD_TRY(pod_check_regions(inv->arena, program->main, err));
    return check_trips(inv, program->main, 1, err);
}

pod_status pod_admit_values(const pod_invocation *inv, const pod_graph *program, pod_error *err)
{
    const pod_block *block = program->main;
    POD_TRY(pod_admit_program(inv, program, err));
    int64_t device_bytes =
        pod_max(pod_values_bytes(&block->arguments), pod_values_bytes(&block->results));
    /* A full HBM is the worse trouble, and the profile will name the arrays that fill it. */
    if (device_bytes > pod_hbm_capacity_bytes(&inv->topology->hardware.chip))
        return POD_OK;
    const pod_ranks *ranks = &inv->host->ranks;
    double own_bytes = (double)device_bytes * inv->topology->network->device_count / ranks->count;
    return pod_ranks_agree(ranks, pod_check_memory(inv, own_bytes, 0, err), err);
}
