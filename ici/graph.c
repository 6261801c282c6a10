#include "ici/graph.h"

static void add_torus_links(const pod_network *network, pod_ici_graph *graph)
{
    for (int chip = 0; chip < network->chip_count; chip++) {
        for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
            if (!pod_link_works(network, chip, direction))
                continue;
            int link = pod_link_id(network, chip, direction);
            graph->source[link] = chip;
            graph->target[link] = pod_neighbour(network, chip, direction);
            graph->reverse[link] = pod_link_id(network, graph->target[link], direction ^ 1);
        }
    }
}

static void add_graph_links(const pod_network *network, pod_ici_graph *graph)
{
    int first = network->first_graph_link;
    for (int link = first; link < network->first_dcn_link; link++) {
        if (network->links[link].ps_per_byte == 0)
            continue;
        graph->source[link] = network->graph_ends[link - first].source;
        graph->target[link] = network->graph_ends[link - first].target;
        graph->reverse[link] = first + ((link - first) ^ 1);
    }
}

/* A counting sort, so each node's links stay in the order of their ids. */
static void sort_by_source(pod_arena *arena, int link_count, pod_ici_graph *graph)
{
    int *first = graph->first_out = POD_NEW(arena, int, graph->node_count + 2);
    for (int link = 0; link < link_count; link++)
        if (graph->source[link] != POD_NO_NODE)
            first[graph->source[link] + 2]++;
    for (int node = 0; node < graph->node_count; node++)
        first[node + 2] += first[node + 1];
    graph->out_links = POD_NEW(arena, int, first[graph->node_count + 1]);
    for (int link = 0; link < link_count; link++)
        if (graph->source[link] != POD_NO_NODE)
            graph->out_links[first[graph->source[link] + 1]++] = link;
}

pod_ici_graph pod_ici_graph_of(pod_arena *arena, const pod_network *network)
{
    pod_ici_graph graph = {.node_count = network->chip_count,
                           .source = POD_NEW(arena, int, network->link_count),
                           .target = POD_NEW(arena, int, network->link_count),
                           .reverse = POD_NEW(arena, int, network->link_count)};
    for (int link = 0; link < network->link_count; link++)
        graph.source[link] = graph.target[link] = POD_NO_NODE;
    if (pod_is_graph(network)) {
        graph.node_count += network->torus.spec.count * network->wiring->switches.count;
        add_graph_links(network, &graph);
    } else {
        add_torus_links(network, &graph);
    }
    sort_by_source(arena, network->link_count, &graph);
    return graph;
}
