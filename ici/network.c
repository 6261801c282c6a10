#include "ici/network.h"

#include "base/cache.h"
#include "base/text.h"
#include "base/units.h"
#include "ici/fabric.h"
#include "ici/graph_parts.h"

#include <math.h>

const char *const pod_axis_names[POD_AXIS_COUNT] = {"x", "y", "z", "core", "slice"};

static pod_link link_of(double gbytes_per_s, double latency_us)
{
    if (gbytes_per_s == 0)
        return (pod_link){0};
    return (pod_link){POD_PS_PER_S / (gbytes_per_s * 1e9), llround(latency_us * POD_PS_PER_US)};
}

int pod_host_start(const pod_network *network, int chip)
{
    int slice_start = pod_slice_start(network, chip);
    pod_vector corner = network->torus.coordinates[chip - slice_start];
    for (int axis = 0; axis < POD_AXES; axis++)
        corner.at[axis] -= corner.at[axis] % network->hardware->host.shape[axis];
    return slice_start + pod_torus_chip(&network->torus, corner);
}

/* A host at the edge of an odd shape has fewer chips than the others. */
static int chips_on_host(const pod_network *network, int host_start)
{
    int chips = 1;
    for (int axis = 0; axis < POD_AXES; axis++) {
        int corner = network->torus.coordinates[host_start % network->torus.chip_count].at[axis];
        chips *= (int)pod_min(network->hardware->host.shape[axis],
                              network->torus.spec.shape[axis] - corner);
    }
    return chips;
}

static void wire_chip(pod_network *network, int chip)
{
    const pod_hardware *hardware = network->hardware;
    pod_link *ports = &network->links[pod_link_id(network, chip, 0)];
    for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
        const pod_link_spec *spec = &hardware->ici.axis[direction / 2];
        if (pod_neighbour(network, chip, direction) != POD_NO_CHIP)
            ports[direction] = link_of(spec->link_gbytes_per_s * hardware->ici.link_efficiency,
                                       spec->hop_latency_us);
    }
    for (int port = POD_PORT_CORE; port < network->port_count; port++)
        ports[port] =
            link_of(hardware->ici.core.link_gbytes_per_s, hardware->ici.core.hop_latency_us);
    ports[POD_PORT_PCIE_OUT] = ports[POD_PORT_PCIE_IN] =
        link_of(hardware->host.pcie_gbytes_per_s_per_chip, 0);
    if (chip == pod_host_start(network, chip)) {
        double gbytes_per_s = hardware->dcn.gbytes_per_s_per_chip * hardware->dcn.efficiency *
                              chips_on_host(network, chip);
        ports[POD_PORT_NIC_OUT] = link_of(gbytes_per_s, hardware->dcn.latency_us);
        ports[POD_PORT_NIC_IN] = link_of(gbytes_per_s, 0);
        network->host_count++;
    }
    if (chip == pod_slice_start(network, chip))
        ports[POD_PORT_DCN_OUT] = ports[POD_PORT_DCN_IN] =
            link_of(hardware->dcn.gbytes_per_s_per_slice, 0);
}

static int node_in_pod(const pod_network *network, int slice, int node)
{
    const pod_wiring *wiring = network->wiring;
    return node < wiring->end_count
               ? slice * wiring->end_count + node
               : network->chip_count + slice * wiring->switches.count + node - wiring->end_count;
}

static void lay_cable(pod_network *network, int link, pod_link rate, pod_link_ends ends)
{
    pod_link_ends *own = &network->graph_ends[link - network->first_graph_link];
    network->links[link] = network->links[link + 1] = rate;
    own[0] = ends;
    own[1] = (pod_link_ends){ends.target, ends.source, ends.axis};
}

static void wire_slices(pod_arena *arena, pod_network *network)
{
    const pod_hardware *hardware = network->hardware;
    network->healthy = pod_fabric_make(arena, network->wiring, NULL);
    int cables[POD_AXES] = {0};
    for (int c = 0; c < network->wiring->cables.count; c++)
        cables[network->wiring->cables.items[c].axis]++;
    for (int axis = 0; axis < POD_AXES; axis++)
        network->crowding[axis] = network->torus.chip_count / fmax(cables[axis], 1);
    network->fabrics = POD_NEW(arena, const pod_fabric *, hardware->slice.count);
    for (int slice = 0; slice < hardware->slice.count; slice++) {
        network->fabrics[slice] = network->healthy;
        for (int c = 0; c < network->wiring->cables.count; c++) {
            const pod_cable *cable = &network->wiring->cables.items[c];
            lay_cable(
                network, pod_first_link_of_slice(network, slice) + 2 * c,
                link_of(cable->gbytes_per_s * hardware->ici.link_efficiency, cable->latency_us),
                (pod_link_ends){node_in_pod(network, slice, cable->from),
                                node_in_pod(network, slice, cable->to), (pod_axis)cable->axis});
        }
    }
}

static void wire_dcn(pod_arena *arena, pod_network *network, const pod_wiring *wiring)
{
    network->dcn = pod_fabric_make(arena, wiring, NULL);
    for (int c = 0; c < wiring->cables.count; c++) {
        const pod_cable *cable = &wiring->cables.items[c];
        lay_cable(
            network, network->first_dcn_link + 2 * c,
            link_of(cable->gbytes_per_s * network->hardware->dcn.efficiency, cable->latency_us),
            (pod_link_ends){cable->from, cable->to, POD_AXIS_SLICE});
    }
}

static int arc_count(const pod_wiring *wiring)
{
    return wiring ? 2 * wiring->cables.count : 0;
}

pod_network *pod_network_build(pod_arena *arena, const pod_hardware *hardware)
{
    pod_network *network = POD_NEW(arena, pod_network, 1);
    network->hardware = hardware;
    network->torus = pod_torus_build(arena, &hardware->slice);
    network->chip_count = network->torus.chip_count * hardware->slice.count;
    network->device_count = network->chip_count * hardware->chip.devices;
    network->port_count = POD_PORT_CORE + hardware->chip.devices;
    network->wiring = hardware->ici.network.wiring;
    network->first_graph_link = network->chip_count * network->port_count;
    network->first_dcn_link =
        network->first_graph_link + hardware->slice.count * arc_count(network->wiring);
    network->link_count = network->first_dcn_link + arc_count(hardware->dcn.network.wiring);
    network->graph_ends =
        POD_NEW(arena, pod_link_ends, network->link_count - network->first_graph_link);
    network->links = POD_NEW(arena, pod_link, network->link_count);
    network->chip_speed = POD_NEW(arena, double, network->chip_count);
    network->failover = POD_NEW(arena, int, network->chip_count);
    network->is_impaired = POD_NEW(arena, bool, network->chip_count);
    for (int chip = 0; chip < network->chip_count; chip++) {
        wire_chip(network, chip);
        network->chip_speed[chip] = 1;
        network->failover[chip] = chip;
    }
    if (network->wiring)
        wire_slices(arena, network);
    if (hardware->dcn.network.wiring)
        wire_dcn(arena, network, hardware->dcn.network.wiring);
    return network;
}

const pod_network *pod_without_faults(pod_arena *arena, const pod_network *network)
{
    if (!network->has_faults)
        return network;
    return network->without_faults ? network->without_faults
                                   : pod_network_build(arena, network->hardware);
}

pod_lookup *pod_network_lookup(pod_arena *arena, const pod_network *network, const char *subject)
{
    pod_lookup *lookup = pod_lookup_begin(arena, network->cache, subject);
    POD_LOOKUP_KEY(lookup, (intptr_t)network);
    return lookup;
}

int pod_neighbour(const pod_network *network, int chip, int direction)
{
    int start = pod_slice_start(network, chip);
    int neighbour = network->torus.neighbours[chip - start][direction];
    return neighbour == POD_NO_CHIP || pod_is_graph(network) ? POD_NO_CHIP : start + neighbour;
}

int pod_device_hops(const pod_network *network, int device, int other)
{
    int chips = network->torus.chip_count;
    int from = pod_device_chip(network, device) % chips,
        to = pod_device_chip(network, other) % chips;
    return pod_is_graph(network) ? pod_hops_to(network->healthy, to)[from]
                                 : pod_torus_hops(&network->torus, from, to);
}

int pod_axis_length(const pod_hardware *hardware, pod_axis axis)
{
    return axis == POD_AXIS_CORE    ? hardware->chip.devices
           : axis == POD_AXIS_SLICE ? hardware->slice.count
                                    : hardware->slice.shape[axis];
}

int pod_device_coordinate(const pod_network *network, int device, pod_axis axis)
{
    int chip = pod_device_chip(network, device);
    return axis == POD_AXIS_CORE ? device % network->hardware->chip.devices
           : axis == POD_AXIS_SLICE
               ? chip / network->torus.chip_count
               : network->torus.coordinates[chip % network->torus.chip_count].at[axis];
}

int pod_level_count(const pod_hardware *hardware, pod_axis axis)
{
    const pod_wiring *wiring = hardware->ici.network.wiring;
    return wiring && axis <= POD_AXIS_Z ? wiring->locality.shape[axis]
                                        : pod_axis_length(hardware, axis);
}

int pod_device_level(const pod_network *network, int device, pod_axis axis)
{
    if (!pod_is_graph(network) || axis > POD_AXIS_Z)
        return pod_device_coordinate(network, device, axis);
    const pod_locality *locality = &network->wiring->locality;
    int place = locality->place_of[pod_device_chip(network, device) % network->torus.chip_count];
    for (int inner = POD_AXIS_Z; inner > (int)axis; inner--)
        place /= locality->shape[inner];
    return place % locality->shape[axis];
}

void pod_hops_from(const pod_network *network, int chip, int *hops, int *queue)
{
    int start = pod_slice_start(network, chip), queued = 1;
    for (int other = 0; other < network->torus.chip_count; other++)
        hops[other] = -1;
    queue[0] = chip - start;
    hops[chip - start] = 0;
    for (int head = 0; head < queued; head++) {
        int at = queue[head];
        bool is_sound = !network->is_impaired[start + at];
        for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
            int next = network->torus.neighbours[at][direction];
            if (next != POD_NO_CHIP && hops[next] < 0 &&
                (is_sound || pod_link_works(network, start + at, direction))) {
                hops[next] = hops[at] + 1;
                queue[queued++] = next;
            }
        }
    }
}

bool *pod_impaired_planes(pod_arena *arena, const pod_network *network, int axis)
{
    const pod_torus *torus = &network->torus;
    bool *is_impaired = POD_NEW(arena, bool, torus->spec.shape[axis]);
    for (int chip = 0; network->has_faults && chip < network->chip_count; chip++)
        if (network->is_impaired[chip])
            is_impaired[torus->coordinates[chip % torus->chip_count].at[axis]] = true;
    return is_impaired;
}

char *pod_chip_name(pod_arena *arena, const pod_network *network, int chip)
{
    const pod_torus *torus = &network->torus;
    const int *at = torus->coordinates[chip % torus->chip_count].at;
    const char *slice =
        torus->spec.count > 1 ? pod_format(arena, "%d/", chip / torus->chip_count) : "";
    if (pod_is_graph(network))
        return pod_format(arena, "%s%d", slice, chip % torus->chip_count);
    return pod_format(arena, "%s%d,%d%s", slice, at[0], at[1],
                      torus->spec.axes == 3 ? pod_format(arena, ",%d", at[2]) : "");
}

pod_status pod_chip_parse(pod_arena *arena, const pod_network *network, const char *text, int *out,
                          pod_error *err)
{
    const pod_slice_spec *spec = &network->torus.spec;
    pod_strings halves = pod_split(arena, text, '/');
    pod_strings numbers = pod_split(arena, halves.items[halves.count - 1], ',');
    bool is_number = pod_is_graph(network) && numbers.count == 1;
    if (halves.count > 2 || (!is_number && numbers.count < (spec->shape[2] > 1 ? 3 : 2)) ||
        numbers.count > POD_AXES)
        return pod_fail(err, POD_EINVAL, "'%s' is not a chip; write its %s, as in %s", text,
                        pod_is_graph(network) ? "number" : "coordinates",
                        pod_chip_name(arena, network, network->chip_count - 1));
    int64_t slice = 0, coordinate;
    if (halves.count == 2 && pod_parse_integer(halves.items[0], 0, spec->count - 1, &slice, err))
        return pod_fail(err, POD_EINVAL, "no slice '%s'; they run from 0 to %d", halves.items[0],
                        spec->count - 1);
    if (is_number) {
        int chips = network->torus.chip_count;
        if (pod_parse_integer(numbers.items[0], 0, chips - 1, &coordinate, err))
            return pod_fail(err, POD_EINVAL, "no chip '%s'; they run from 0 to %d",
                            numbers.items[0], chips - 1);
        *out = (int)(slice * chips + coordinate);
        return POD_OK;
    }
    pod_vector coordinates = {0};
    for (int axis = 0; axis < numbers.count; axis++) {
        if (pod_parse_integer(numbers.items[axis], 0, spec->shape[axis] - 1, &coordinate, err))
            return pod_fail(err, POD_EINVAL, "no chip at %s: %s runs from 0 to %d", text,
                            pod_axis_names[axis], spec->shape[axis] - 1);
        coordinates.at[axis] = (int)coordinate;
    }
    *out = (int)slice * network->torus.chip_count + pod_torus_chip(&network->torus, coordinates);
    return POD_OK;
}

char *pod_link_name(pod_arena *arena, const pod_network *network, int link)
{
    static const char *const outer_kinds[] = {"pcie", "nic", "dcn"};
    if (link >= network->first_graph_link)
        return pod_graph_link_name(arena, network, link);
    int port = link % network->port_count;
    const char *chip = pod_chip_name(arena, network, link / network->port_count);
    if (port < POD_DIRECTIONS)
        return pod_format(arena, "link:%s:%c%s", chip, "+-"[port % 2], pod_axis_names[port / 2]);
    if (port >= POD_PORT_CORE)
        return pod_format(arena, "core:%s:%d", chip, port - POD_PORT_CORE);
    return pod_format(arena, "%s:%s:%s", outer_kinds[(port - POD_PORT_PCIE_OUT) / 2], chip,
                      port % 2 ? "in" : "out");
}
