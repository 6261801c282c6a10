#include "topologies/wiring/parts.h"

#include "base/units.h"
#include "topologies/shape.h"

#include <string.h>
#include <strings.h>

enum { MOST_CABLES_IN_POD = 1 << 21 };

char *pod_wiring_node_name(pod_arena *arena, const pod_wiring *wiring, int node)
{
    return node < wiring->end_count
               ? pod_format(arena, "%d", node)
               : pod_format(arena, "switch:%s", wiring->switches.items[node - wiring->end_count]);
}

pod_adjacency pod_adjacency_of(pod_arena *arena, const pod_wiring *wiring, const bool *is_left_out)
{
    int node_count = pod_wiring_node_count(wiring);
    /* A counting sort. Each node's start is kept one place up, and moves to its end as it fills. */
    int *first = POD_NEW(arena, int, node_count + 2);
    for (int c = 0; c < wiring->cables.count; c++) {
        bool is_kept = !is_left_out || !is_left_out[c];
        first[wiring->cables.items[c].from + 2] += is_kept;
        first[wiring->cables.items[c].to + 2] += is_kept;
    }
    for (int node = 0; node < node_count; node++)
        first[node + 2] += first[node + 1];
    pod_arc *arcs = POD_NEW(arena, pod_arc, first[node_count + 1]);
    for (int c = 0; c < wiring->cables.count; c++) {
        const pod_cable *cable = &wiring->cables.items[c];
        if (is_left_out && is_left_out[c])
            continue;
        arcs[first[cable->from + 1]++] = (pod_arc){2 * c, cable->to};
        arcs[first[cable->to + 1]++] = (pod_arc){2 * c + 1, cable->from};
    }
    return (pod_adjacency){node_count, first, arcs};
}

void pod_count_hops(const pod_adjacency *adjacency, int source, uint16_t *hops, int *queue)
{
    memset(hops, 0xff, adjacency->node_count * sizeof *hops);
    hops[source] = 0;
    queue[0] = source;
    for (int head = 0, queued = 1; head < queued && queued < adjacency->node_count; head++) {
        int at = queue[head];
        for (int a = adjacency->first[at]; a < adjacency->first[at + 1]; a++) {
            int next = adjacency->arcs[a].target;
            if (hops[next] == POD_UNREACHED) {
                hops[next] = hops[at] + 1;
                queue[queued++] = next;
            }
        }
    }
}

/* A generator's numbers may have dots, so only what stands before them counts. */
bool pod_names_link_file(const char *name)
{
    size_t length = strlen(name);
    return strcspn(name, "./") < strcspn(name, ":") ||
           (length > strlen(".csv") && strcasecmp(name + length - strlen(".csv"), ".csv") == 0);
}

static pod_status wire(pod_arena *arena, pod_network_spec *network, const pod_ends *ends,
                       pod_strings *notes, pod_error *err)
{
    network->wiring = NULL;
    if (!network->file_text && strcasecmp(network->name, ends->default_name) == 0)
        return POD_OK;
    if (ends->count > POD_MOST_GRAPH_ENDS)
        return pod_fail(err, POD_EINVAL,
                        "network '%.200s': %d %s are above the limit of %d for a network that is "
                        "not %s",
                        network->name, ends->count, ends->plural, POD_MOST_GRAPH_ENDS,
                        ends->ports > 1 ? "a torus" : "flat");
    pod_wiring *wiring = POD_NEW(arena, pod_wiring, 1);
    wiring->end_count = ends->count;
    if (network->file_text)
        POD_TRY(
            pod_read_link_file(arena, network->name, network->file_text, ends, wiring, notes, err));
    else
        POD_TRY(pod_generate_wiring(arena, network->name, ends, wiring, err));
    network->wiring = wiring;
    return POD_OK;
}

pod_status pod_hardware_wire(pod_arena *arena, pod_hardware *hardware, pod_strings *notes,
                             pod_error *err)
{
    const pod_slice_spec *slice = &hardware->slice;
    pod_ends chips = {.count = (int)pod_shape_chips(slice->shape),
                      .noun = "chip",
                      .plural = "chips",
                      .default_name = "torus",
                      .ports = 2 * slice->axes,
                      .port = hardware->ici.axis_default,
                      .shape = {slice->shape[0], slice->shape[1], slice->shape[2]}};
    /* A slice's port is all its NICs. They already pay dcn.latency_us. */
    pod_ends slices = {.count = slice->count,
                       .noun = "slice",
                       .plural = "slices",
                       .default_name = "flat",
                       .ports = 1,
                       .port = {hardware->dcn.gbytes_per_s_per_chip * chips.count, 0},
                       .shape = {slice->count, 1, 1}};
    POD_TRY(wire(arena, &hardware->ici.network, &chips, notes, err));
    const pod_wiring *wiring = hardware->ici.network.wiring;
    if (wiring && (int64_t)wiring->cables.count * slice->count > MOST_CABLES_IN_POD)
        return pod_fail(err, POD_EINVAL, "%d slices of %d links are above the limit of %d links",
                        slice->count, wiring->cables.count, MOST_CABLES_IN_POD);
    POD_TRY(wire(arena, &hardware->dcn.network, &slices, notes, err));
    if (slice->count == 1)
        hardware->dcn.network.wiring = NULL;
    return POD_OK;
}
