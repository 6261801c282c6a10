#include "simulator/bottleneck.h"

#include "chip/cost/cost.h"
#include "chip/memory.h"

#include <math.h>

static double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

pod_activity pod_find_bottleneck(const pod_times *times)
{
    if (times->total_ps == 0)
        return POD_ACTIVITY_COUNT;
    int64_t held_ps[POD_ACTIVITY_COUNT];
    memcpy(held_ps, times->activity_ps, sizeof held_ps);
    /* A fusion that waits for HBM would end no sooner with faster arithmetic. */
    held_ps[POD_COMPUTING] -= times->hidden_compute_ps;
    held_ps[POD_WAITING_FOR_MEMORY] += times->hidden_compute_ps;
    /* Communication that outlasts all other work is the bound, however much of it is hidden. */
    if (times->network_ps > times->total_ps - held_ps[POD_WAITING_FOR_NETWORK])
        held_ps[POD_WAITING_FOR_NETWORK] = times->network_ps;
    pod_activity bound = 0;
    for (pod_activity a = 0; a < POD_ACTIVITY_COUNT; a++)
        bound = held_ps[a] > held_ps[bound] ? a : bound;
    return bound;
}

double pod_mxu_useful_share(const pod_profile *profile)
{
    double padded_flops =
        profile->timeline.times.padded_flops * pod_executable_device_count(profile->executable);
    return fmin(1, share_of(profile->summary.flops, padded_flops));
}

double pod_hbm_utilisation(const pod_profile *profile)
{
    const pod_chip_spec *chip = &profile->executable->topology->hardware.chip;
    return share_of(pod_hbm_traffic_bytes(&profile->timeline.times),
                    pod_peak_hbm_bytes_per_s(chip) * profile->summary.time_s);
}

bool pod_is_bandwidth_bound(const pod_collective_instance *collective)
{
    return 2 * collective->use.busiest_ps >= collective->selection->timing.time_ps;
}

static double busy_s(const pod_network *network, int link, int64_t bytes)
{
    return (double)bytes * network->links[link].ps_per_byte / POD_PS_PER_S;
}

pod_link_traffic pod_sum_link_traffic(pod_arena *arena, const pod_profile *profile)
{
    const pod_network *network = pod_network_of(profile->executable);
    const int64_t *bytes = pod_simulated_link_bytes(arena, profile);
    const int64_t *sent =
        profile->timeline.idle_stages_send ? pod_executed_link_bytes(arena, profile) : bytes;
    pod_link_traffic traffic = {0};
    double longest_s = 0;
    for (int link = 0; link < network->link_count; link++) {
        traffic.bytes += (double)sent[link];
        traffic.bytes_by_axis[pod_link_axis(network, link)] += (double)sent[link];
        if (busy_s(network, link, bytes[link]) > longest_s) {
            longest_s = busy_s(network, link, bytes[link]);
            traffic.busiest_link = link;
            traffic.busiest_bytes = bytes[link];
        }
    }
    traffic.busiest_utilisation = share_of(longest_s, profile->summary.time_s);
    return traffic;
}
