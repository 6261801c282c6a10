/* The distances and the bisection of a slice that is a graph. */
#include "ici/metrics.h"

#include "base/units.h"
#include "ici/fabric.h"

#include <math.h>

enum { UNDECIDED = -1, MOST_PASSES = 64 };

static pod_distances distances_of(const pod_fabric *fabric)
{
    int ends = fabric->wiring->end_count;
    int64_t hop_sum = 0, way_count = 0, most_hops = 0;
    for (int to = 0; to < ends; to++) {
        const uint16_t *hops = pod_hops_to(fabric, to);
        for (int from = 0; from < ends; from++) {
            if (from == to || hops[from] == POD_UNREACHED) /* one of them is dead */
                continue;
            hop_sum += hops[from];
            way_count++;
            most_hops = pod_max(most_hops, hops[from]);
        }
    }
    return (pod_distances){.diameter_hops = (int)most_hops,
                           .mean_hops = (double)hop_sum / fmax((double)way_count, 1)};
}

pod_distances pod_graph_distances(const pod_network *network)
{
    pod_distances worst = {.diameter_hops = -1};
    for (int slice = 0; slice < network->torus.spec.count; slice++) {
        if (slice > 0 && network->fabrics[slice] == network->fabrics[slice - 1])
            continue;
        pod_distances own = distances_of(network->fabrics[slice]);
        worst = own.diameter_hops > worst.diameter_hops ? own : worst;
    }
    return worst;
}

static double bytes_per_s_of(const pod_network *network, int slice, int arc)
{
    return POD_PS_PER_S / network->hardware->ici.link_efficiency /
           network->links[pod_first_link_of_slice(network, slice) + arc].ps_per_byte;
}

/* Each switch moves to the side that has more of its bandwidth, until none gains by moving. */
static void settle_switches(const pod_network *network, int slice, int *sides)
{
    const pod_adjacency *graph = &network->fabrics[slice]->working;
    bool has_moved = true;
    for (int pass = 0; has_moved && pass < MOST_PASSES; pass++) {
        has_moved = false;
        for (int node = network->wiring->end_count; node < graph->node_count; node++) {
            double pull[2] = {0};
            for (int a = graph->first[node]; a < graph->first[node + 1]; a++)
                if (sides[graph->arcs[a].target] != UNDECIDED)
                    pull[sides[graph->arcs[a].target]] +=
                        bytes_per_s_of(network, slice, graph->arcs[a].id);
            int side = pull[1] > pull[0];
            if (pull[side] > (sides[node] == UNDECIDED ? 0 : pull[sides[node]])) {
                sides[node] = side;
                has_moved = true;
            }
        }
    }
}

static pod_bisection cut_across(const pod_network *network, int slice, pod_axis axis, int *sides)
{
    const pod_adjacency *graph = &network->fabrics[slice]->working;
    int length = pod_level_count(network->hardware, axis);
    for (int node = 0; node < graph->node_count; node++)
        sides[node] = node >= network->wiring->end_count
                          ? UNDECIDED
                          : pod_device_level(network, node * network->hardware->chip.devices,
                                             axis) >= length / 2;
    settle_switches(network, slice, sides);
    pod_bisection cut = {.axis = axis};
    for (int node = 0; node < graph->node_count; node++) {
        for (int a = graph->first[node]; sides[node] == 1 && a < graph->first[node + 1]; a++) {
            if (sides[graph->arcs[a].target] == 1)
                continue;
            cut.links++;
            cut.bytes_per_s += bytes_per_s_of(network, slice, graph->arcs[a].id);
        }
    }
    return cut;
}

pod_bisection pod_graph_bisection(pod_arena *arena, const pod_network *network)
{
    int *sides = POD_NEW(arena, int, pod_wiring_node_count(network->wiring));
    pod_bisection narrowest = {0};
    for (int slice = 0; slice < (network->has_faults ? network->torus.spec.count : 1); slice++) {
        for (pod_axis axis = 0; axis <= POD_AXIS_Z; axis++) {
            if (pod_level_count(network->hardware, axis) == 1)
                continue;
            pod_bisection cut = cut_across(network, slice, axis, sides);
            if (cut.links && (!narrowest.links || cut.bytes_per_s < narrowest.bytes_per_s))
                narrowest = cut;
        }
    }
    return narrowest;
}
