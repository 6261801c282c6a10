#include "collectives/timing/start.h"

#include "base/cache.h"
#include "base/units.h"

#include <math.h>

/* How a group lies along one physical axis. */
typedef struct span {
    int members; /* its distinct coordinates */
    int hops;    /* between the two that are farthest apart */
    bool is_ring;
} span;

/* A graph that follows the pod's axes may have kept the cables that close them. */
static bool has_wraparound(const pod_network *network, pod_axis axis)
{
    if (!pod_is_graph(network))
        return network->torus.spec.wrap[axis];
    pod_vector far_end = {0};
    far_end.at[axis] = network->torus.spec.shape[axis] - 1;
    int device = pod_torus_chip(&network->torus, far_end) * network->hardware->chip.devices;
    return far_end.at[axis] > 1 && pod_device_hops(network, 0, device) == 1;
}

static int64_t farthest_member_hops(const pod_network *network, const pod_groups *groups)
{
    int64_t most = 0;
    for (int i = 1; i < groups->size; i++)
        most = pod_max(most, pod_device_hops(network, groups->members[0], groups->members[i]));
    return most;
}

static span span_along(pod_arena *arena, const pod_network *network, const pod_groups *groups,
                       pod_axis axis)
{
    int length = pod_axis_length(network->hardware, axis), first = length, last = 0, members = 0;
    bool *is_taken = POD_NEW(arena, bool, length);
    for (int i = 0; i < groups->size; i++) {
        int at = pod_device_coordinate(network, groups->members[i], axis);
        members += !is_taken[at];
        is_taken[at] = true;
        first = (int)pod_min(first, at);
        last = (int)pod_max(last, at);
    }
    bool wraps = axis < POD_AXIS_CORE && has_wraparound(network, axis);
    return (span){(int)pod_max(members, 1), (int)pod_min(last - first, wraps ? length / 2 : length),
                  wraps && members == length};
}

/* XLA goes axis by axis through rings of real links, and through lines that form a square or a
 * cube. A device then waits only for its neighbours. Any other block is wound into one line, and
 * the signal passes through all its members. In an all-to-all every device signals every other
 * directly, and a permute's sender just waits for its receiver's credit. */
static int64_t barrier_hops(pod_arena *arena, const pod_network *network,
                            const pod_collective *collective)
{
    const pod_groups *groups = &collective->groups;
    if (collective->kind == POD_PERMUTE)
        return 0;
    if (pod_has_levels(network->hardware)) /* it has no axes, so all signal each other directly */
        return farthest_member_hops(network, groups);
    int64_t diameter = 0, rings = 0, lines = 0, side = 0;
    int64_t in_line = groups->size / span_along(arena, network, groups, POD_AXIS_SLICE).members;
    bool is_square = true;
    for (pod_axis axis = 0; axis < POD_AXIS_SLICE; axis++) {
        span along = span_along(arena, network, groups, axis);
        diameter += along.hops;
        if (along.is_ring) {
            rings++;
            in_line /= along.members;
        } else if (along.members > 1) {
            lines++;
            is_square &= axis == POD_AXIS_CORE || !side || along.members == side;
            side = along.members;
        }
    }
    if (collective->kind == POD_ALL_TO_ALL)
        return diameter;
    in_line = pod_min(in_line, network->hardware->ici.barrier_line_members);
    return rings + (is_square ? lines : pod_max(in_line - 1, lines));
}

int64_t pod_collective_start_ps(pod_arena *arena, const pod_network *network,
                                const pod_collective *collective)
{
    const pod_ici_spec *ici = &network->hardware->ici;
    pod_lookup *lookup = pod_network_lookup(arena, network, "barrier");
    POD_LOOKUP_KEY(lookup, collective->kind);
    pod_lookup_key_list(lookup, collective->groups.members, collective->groups.size);
    int64_t hops = pod_lookup_find(lookup) ? 0 : barrier_hops(arena, network, collective);
    pod_lookup_transfer(lookup, &hops, sizeof hops);
    pod_lookup_end(lookup);
    double barrier_us = ici->barrier_us_per_hop * (double)hops;
    return llround((ici->launch_overhead_us + barrier_us) * POD_PS_PER_US);
}
