#include "ici/ocs.h"

#include "base/units.h"

#include <math.h>

static pod_status check_cubes(const pod_hardware *hardware, int cubes, pod_error *err)
{
    const pod_ocs_spec *ocs = &hardware->ocs;
    if (ocs->cubes == 0)
        return pod_fail(err, POD_EINVAL,
                        "%s has no optical switches; choose a pod that has, or set ocs.cubes and "
                        "ocs.cubes_per_slice",
                        hardware->name);
    int most = (int)pod_min(ocs->cubes, ocs->cubes_per_slice);
    if (cubes < 1 || cubes > most)
        return pod_fail(err, POD_EINVAL,
                        "a %s slice has 1 to %d cubes of %d chips, not %d; choose another size, or "
                        "set ocs.cubes and ocs.cubes_per_slice",
                        hardware->generation, most, POD_CUBE_CHIPS, cubes);
    return POD_OK;
}

pod_status pod_ocs_shapes(pod_arena *arena, const pod_hardware *hardware, int cubes,
                          pod_shapes *out, pod_error *err)
{
    POD_TRY(check_cubes(hardware, cubes, err));
    *out = pod_shapes_of_cubes(arena, cubes);
    return POD_OK;
}

/* The mean of floor(H / cubes), for H binomial over `pod_cubes` with probability `healthy`. */
static double expected_slices(int pod_cubes, int cubes, double healthy)
{
    int most_slices = pod_cubes / cubes;
    if (healthy == 0 || healthy == 1)
        return healthy * most_slices;
    /* In logarithms, because the first terms underflow and each term comes from the one before. */
    double log_chance = pod_cubes * log1p(-healthy), log_odds = log(healthy) - log1p(-healthy);
    double mean = 0;
    for (int up = 1; up <= pod_cubes; up++) {
        int slices = up / cubes;
        log_chance += log_odds + log((double)(pod_cubes - up + 1) / up);
        mean += exp(log_chance) * slices;
    }
    return fmin(mean, most_slices);
}

/* Hosts fail independently, and nothing else fails. A cube is healthy when all its hosts are up,
 * with probability p. The pod has n cubes, and runs as many slices of k cubes as it can.
 *
 * With switches any k healthy cubes make a slice, so H healthy cubes make floor(H / k), and H is
 * binomial (n, p). Without them the pod is wired once into floor(n / k) slices, and each works only
 * when all its own cubes do, with probability p^k. */
pod_status pod_ocs_goodput(const pod_hardware *hardware, int cubes, double host_availability,
                           pod_goodput *out, pod_error *err)
{
    POD_TRY(check_cubes(hardware, cubes, err));
    if (!(host_availability >= 0 && host_availability <= 1))
        return pod_fail(err, POD_EINVAL,
                        "host availability %g is not a share from 0 to 1; write 99.5%% as 0.995",
                        host_availability);
    double hosts_per_cube = 1;
    for (int axis = 0; axis < POD_AXES; axis++)
        hosts_per_cube *= (double)pod_ceil_div(POD_CUBE_SIDE, hardware->host.shape[axis]);
    double healthy = pow(host_availability, hosts_per_cube);
    int pod_cubes = hardware->ocs.cubes, wired_slices = pod_cubes / cubes;
    double slice_share = (double)cubes / pod_cubes;
    out->with_switches = slice_share * expected_slices(pod_cubes, cubes, healthy);
    out->without_switches = slice_share * wired_slices * pow(healthy, cubes);
    return POD_OK;
}
