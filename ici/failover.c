#include "ici/failover.h"

#include "base/units.h"
#include "ici/fabric.h"

#include <limits.h>

enum { MOST_NAMED = 6 };

static char *first_few(pod_arena *arena, pod_strings names)
{
    int more = names.count - MOST_NAMED;
    names.count = (int)pod_min(names.count, MOST_NAMED);
    return pod_format(arena, "%s%s", pod_join(arena, &names, " "),
                      more > 0 ? pod_format(arena, " and %d more", more) : "");
}

static pod_status fail_cut(pod_arena *arena, const char *noun, pod_strings ends, pod_strings links,
                           pod_error *err)
{
    return pod_fail(
        err, POD_ECANNOT,
        "the pod is cut in two: no route leads from %s%s %s to the rest. The cut is %s; "
        "one of those links must work",
        noun, ends.count > 1 ? "s" : "", first_few(arena, ends), first_few(arena, links));
}

/* Names one side of a cut, and the dead links around it: the chips that `hops` reaches, or the
 * others. */
static pod_status refuse_cut(pod_arena *arena, const pod_network *network, int start,
                             const int *hops, bool is_reached_side, pod_error *err)
{
    pod_strings chips = {0}, links = {0};
    for (int chip = start; chip < start + network->torus.chip_count; chip++) {
        if (network->chip_speed[chip] == 0 || (hops[chip - start] >= 0) != is_reached_side)
            continue;
        POD_PUSH(arena, &chips, pod_chip_name(arena, network, chip));
        for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
            int next = pod_neighbour(network, chip, direction);
            if (next != POD_NO_CHIP &&
                (network->chip_speed[next] == 0 || (hops[next - start] >= 0) != is_reached_side))
                POD_PUSH(arena, &links,
                         pod_link_name(arena, network, pod_link_id(network, chip, direction)));
        }
    }
    return fail_cut(arena, "chip", chips, links, err);
}

/* Names what an end of a graph can reach, and the dead links around that. `start` is the first chip
 * of the graph's slice, or POD_NO_CHIP for the graph between slices. */
static pod_status refuse_graph_cut(pod_arena *arena, const pod_network *network,
                                   const pod_fabric *fabric, int start, int end, pod_error *err)
{
    const pod_wiring *wiring = fabric->wiring;
    const uint16_t *hops = pod_hops_to(fabric, end);
    bool is_dcn = start == POD_NO_CHIP;
    int first_link = is_dcn ? network->first_dcn_link
                            : pod_first_link_of_slice(network, start / wiring->end_count);
    pod_strings ends = {0}, links = {0};
    for (int other = 0; other < wiring->end_count; other++)
        if (hops[other] != POD_UNREACHED)
            POD_PUSH(arena, &ends,
                     is_dcn ? pod_format(arena, "%d", other)
                            : pod_chip_name(arena, network, start + other));
    for (int c = 0; c < wiring->cables.count; c++) {
        bool has_from = hops[wiring->cables.items[c].from] != POD_UNREACHED;
        bool has_to = hops[wiring->cables.items[c].to] != POD_UNREACHED;
        if (has_from != has_to)
            POD_PUSH(arena, &links, pod_link_name(arena, network, first_link + 2 * c + has_to));
    }
    return fail_cut(arena, is_dcn ? "slice" : "chip", ends, links, err);
}

/* Makes the table anew without the dead links. `start` is as above. */
static pod_status reroute_graph(pod_arena *arena, const pod_network *network, int start,
                                const pod_fabric **fabric, pod_error *err)
{
    int ends = (*fabric)->wiring->end_count, first = -1, alive = 0, reached = 0, unreached = -1;
    int first_link = start == POD_NO_CHIP ? network->first_dcn_link
                                          : pod_first_link_of_slice(network, start / ends);
    *fabric = pod_fabric_without_dead(arena, *fabric, &network->links[first_link]);
    for (int end = 0; end < ends; end++) {
        if (start != POD_NO_CHIP && network->chip_speed[start + end] == 0)
            continue;
        first = alive++ ? first : end;
        if (pod_hops_to(*fabric, first)[end] != POD_UNREACHED)
            reached++;
        else if (unreached < 0)
            unreached = end;
    }
    if (alive == 0)
        return pod_fail(err, POD_ECANNOT, "every chip of slice %d has failed", start / ends);
    if (reached == alive)
        return POD_OK;
    return refuse_graph_cut(arena, network, *fabric, start,
                            2 * reached <= alive ? first : unreached, err);
}

static pod_status check_connected(pod_arena *arena, const pod_network *network, int start,
                                  pod_error *err)
{
    int chip_count = network->torus.chip_count, first = POD_NO_CHIP, alive = 0, reached = 0;
    for (int chip = start; chip < start + chip_count; chip++)
        if (network->chip_speed[chip] > 0 && alive++ == 0)
            first = chip;
    if (alive == 0)
        return pod_fail(err, POD_ECANNOT, "every chip of slice %d has failed", start / chip_count);
    int *hops = POD_NEW(arena, int, chip_count);
    pod_hops_from(network, first, hops, POD_NEW(arena, int, chip_count));
    for (int chip = 0; chip < chip_count; chip++)
        reached += hops[chip] >= 0;
    return reached == alive ? POD_OK
                            : refuse_cut(arena, network, start, hops, 2 * reached <= alive, err);
}

/* Gives each dead chip's work to the nearest of the least loaded chips. */
static void assign_failovers(pod_arena *arena, pod_network *network, pod_strings *notes)
{
    int *guests = POD_NEW(arena, int, network->chip_count);
    int devices = network->hardware->chip.devices;
    pod_strings pairs = {0};
    for (int dead = 0; dead < network->chip_count; dead++) {
        if (network->chip_speed[dead] > 0)
            continue;
        int start = pod_slice_start(network, dead);
        int64_t least_cost = INT64_MAX;
        for (int chip = start; chip < start + network->torus.chip_count; chip++) {
            int64_t cost = (int64_t)guests[chip] * INT_MAX +
                           pod_device_hops(network, dead * devices, chip * devices);
            if (network->chip_speed[chip] > 0 && cost < least_cost) {
                least_cost = cost;
                network->failover[dead] = chip;
            }
        }
        guests[network->failover[dead]]++;
        POD_PUSH(arena, &pairs,
                 pod_format(arena, "%s->%s", pod_chip_name(arena, network, dead),
                            pod_chip_name(arena, network, network->failover[dead])));
    }
    if (pairs.count)
        POD_PUSH(arena, notes,
                 pod_format(arena,
                            "a working chip takes on each dead chip's arrays and work (%s); a real "
                            "job would stop and restart on spare chips",
                            first_few(arena, pairs)));
}

pod_status pod_fail_over(pod_arena *arena, pod_network *network, pod_strings *notes, pod_error *err)
{
    int per_slice = network->torus.chip_count;
    for (int start = 0; start < network->chip_count; start += per_slice)
        POD_TRY(pod_is_graph(network) ? reroute_graph(arena, network, start,
                                                      &network->fabrics[start / per_slice], err)
                                      : check_connected(arena, network, start, err));
    if (network->dcn)
        POD_TRY(reroute_graph(arena, network, POD_NO_CHIP, &network->dcn, err));
    assign_failovers(arena, network, notes);
    return POD_OK;
}
