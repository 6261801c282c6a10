#include "collectives/bounds/cable_graph.h"

#include "base/frontier.h"
#include "base/units.h"
#include "ici/fabric.h"
#include "ici/graph.h"

#include <math.h>

typedef struct builder {
    pod_arena *arena;
    const pod_network *network;
    pod_cable_graph graph;
    POD_LIST(int) slices; /* by node */
} builder;

static int add_node(builder *b, int slice)
{
    POD_PUSH(b->arena, &b->slices, slice);
    return b->graph.node_count++;
}

/* A message that takes one way of a cable between slices also takes the other way of another like
 * it, so each way may stand for half of their latencies. */
static void add_cable(builder *b, int node, int other, int link, int reverse)
{
    const pod_link *there = &b->network->links[link], *back = &b->network->links[reverse];
    if (there->ps_per_byte > 0 && back->ps_per_byte > 0 && node != other)
        POD_PUSH(b->arena, &b->graph.cables,
                 (pod_graph_cable){{node, other},
                                   1 / fmin(there->ps_per_byte, back->ps_per_byte),
                                   (double)(there->latency_ps + back->latency_ps) / 2});
}

/* A chip's ports come in pairs, the way out and then the way in. */
static void add_ports(builder *b, int node, int other, int chip, int out_port)
{
    int link = pod_link_id(b->network, chip, out_port);
    add_cable(b, node, other, link, link + 1);
}

static void add_ici(builder *b)
{
    const pod_network *network = b->network;
    pod_arena *scratch = pod_arena_child(b->arena);
    pod_ici_graph ici = pod_ici_graph_of(scratch, network);
    int chips = network->chip_count, switches = ici.node_count - chips;
    for (int node = 0; node < ici.node_count; node++)
        add_node(b, node < chips ? node / network->torus.chip_count
                                 : (node - chips) / (switches / network->torus.spec.count));
    for (int i = 0; i < ici.first_out[ici.node_count]; i++) {
        int link = ici.out_links[i];
        if (link < ici.reverse[link])
            add_cable(b, ici.source[link], ici.target[link], link, ici.reverse[link]);
    }
    pod_arena_destroy(scratch);
}

/* Gives the first node, which is the only one if the network is flat. Else the slices' come first.
 */
static int add_data_centre(builder *b)
{
    const pod_network *network = b->network;
    int first = add_node(b, network->dcn ? 0 : -1);
    for (int node = 1; network->dcn && node < network->dcn->working.node_count; node++)
        add_node(b, node < network->torus.spec.count ? node : -1);
    for (int link = network->first_dcn_link; link < network->link_count; link += 2) {
        const pod_link_ends *ends = &network->graph_ends[link - network->first_graph_link];
        add_cable(b, first + ends->source, first + ends->target, link, link + 1);
    }
    return first;
}

static void add_slice(builder *b, int slice, int outside, int *host_nodes)
{
    const pod_network *network = b->network;
    int start = slice * network->torus.chip_count, hub = outside;
    if (pod_link_works(network, start, POD_PORT_DCN_OUT)) {
        hub = add_node(b, slice);
        add_ports(b, hub, outside, start, POD_PORT_DCN_OUT);
    }
    for (int chip = start; chip < start + network->torus.chip_count; chip++) {
        int host = pod_host_start(network, chip);
        if (!host_nodes[host]) {
            host_nodes[host] =
                pod_link_works(network, host, POD_PORT_NIC_OUT) ? add_node(b, slice) : hub;
            add_ports(b, host_nodes[host], hub, host, POD_PORT_NIC_OUT);
        }
        add_ports(b, chip, host_nodes[host], chip, POD_PORT_PCIE_OUT);
    }
}

static void sort_by_node(pod_arena *arena, pod_cable_graph *graph)
{
    int *first = graph->first_at = POD_NEW(arena, int, graph->node_count + 2);
    graph->at_node = POD_NEW(arena, int, 2 * (size_t)graph->cables.count);
    for (int end = 0; end < 2 * graph->cables.count; end++)
        first[graph->cables.items[end / 2].ends[end % 2] + 2]++;
    for (int node = 0; node < graph->node_count; node++)
        first[node + 2] += first[node + 1];
    for (int end = 0; end < 2 * graph->cables.count; end++)
        graph->at_node[first[graph->cables.items[end / 2].ends[end % 2] + 1]++] = end / 2;
}

pod_cable_graph pod_cable_graph_of(pod_arena *arena, const pod_network *network, bool joins_slices)
{
    builder b = {.arena = arena, .network = network};
    add_ici(&b);
    if (joins_slices) {
        int outside = add_data_centre(&b), *host_nodes = POD_NEW(arena, int, network->chip_count);
        for (int slice = 0; slice < network->torus.spec.count; slice++)
            add_slice(&b, slice, network->dcn ? outside + slice : outside, host_nodes);
    }
    b.graph.slice_of = b.slices.items;
    sort_by_node(arena, &b.graph);
    return b.graph;
}

void pod_find_distances(pod_arena *arena, const pod_cable_graph *graph, const double *lengths,
                        int source, double *distances)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_frontier frontier = pod_frontier_make(scratch, graph->node_count);
    for (int node = 0; node < graph->node_count; node++)
        distances[node] = INFINITY;
    pod_frontier_offer(&frontier, source, distances[source] = 0);
    while (frontier.count > 0) {
        pod_frontier_entry at = pod_frontier_take(&frontier);
        for (int i = graph->first_at[at.node]; i < graph->first_at[at.node + 1]; i++) {
            int cable = graph->at_node[i], next = pod_far_end(&graph->cables.items[cable], at.node);
            if (at.cost + lengths[cable] < distances[next])
                pod_frontier_offer(&frontier, next, distances[next] = at.cost + lengths[cable]);
        }
    }
    pod_arena_destroy(scratch);
}
