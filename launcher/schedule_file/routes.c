#include "launcher/schedule_file/routes.h"

#include "base/text.h"

#include <strings.h>

#define SWITCH "switch:"
enum { MOST_HOPS = 1 << 12 };

/* A '>' or a '#' in a switch's name is written twice. */
static const char *switch_name(pod_arena *arena, const char *name)
{
    char *text = POD_NEW(arena, char, 2 * strlen(name) + 1), *end = text;
    for (; *name; *end++ = *name++)
        if (*name == '>' || *name == '#')
            *end++ = *name;
    return pod_format(arena, SWITCH "%s", text);
}

static const char *hop_name(pod_arena *arena, const pod_route_speller *speller, int link)
{
    const char *node = speller->node_names[speller->graph.target[link]];
    return speller->ranks[link] > 1 ? pod_format(arena, "%s#%d", node, speller->ranks[link]) : node;
}

pod_route_speller pod_route_speller_make(pod_arena *arena, const pod_network *network)
{
    pod_ici_graph graph = pod_ici_graph_of(arena, network);
    pod_route_speller speller = {.arena = arena,
                                 .network = network,
                                 .graph = graph,
                                 .node_names = POD_NEW(arena, const char *, graph.node_count),
                                 .ranks = POD_NEW(arena, int, network->link_count)};
    int *links_to = POD_NEW(arena, int, graph.node_count);
    for (int node = 0; node < graph.node_count; node++) {
        int number = node - network->chip_count;
        const pod_strings *switches = number < 0 ? NULL : &network->wiring->switches;
        speller.node_names[node] =
            switches ? switch_name(arena, switches->items[number % switches->count])
                     : pod_format(arena, "%d", node);
        for (int i = graph.first_out[node]; i < graph.first_out[node + 1]; i++)
            speller.ranks[graph.out_links[i]] = ++links_to[graph.target[graph.out_links[i]]];
        for (int i = graph.first_out[node]; i < graph.first_out[node + 1]; i++)
            links_to[graph.target[graph.out_links[i]]] = 0;
    }
    return speller;
}

/* A node's hops are entered when a route first passes it, and an empty hop marks that. */
static const int *find_hop(pod_route_speller *speller, pod_arena *scratch, int node,
                           const char *hop)
{
    const pod_ici_graph *graph = &speller->graph;
    void **mark = pod_name_slot(speller->arena, &speller->hops, pod_format(scratch, "%d", node));
    for (int i = graph->first_out[node]; !*mark && i < graph->first_out[node + 1]; i++) {
        const char *name = hop_name(scratch, speller, graph->out_links[i]);
        *pod_name_slot(speller->arena, &speller->hops, pod_format(scratch, "%d>%s", node, name)) =
            &graph->out_links[i];
    }
    *mark = speller;
    const char *key = pod_format(scratch, "%d>%s", node, hop);
    return pod_map_find(&speller->hops, key, strlen(key));
}

/* Takes the text up to the next lone '>', and spells it as hop_name does. */
static const char *take_hop(pod_arena *scratch, const char **text)
{
    const char *end = *text;
    while (*end && (*end != '>' || end[1] == '>'))
        end += *end == '>' ? 2 : 1;
    char *hop = pod_trim(scratch, *text, end - *text);
    *text = end;
    if (strncasecmp(hop, SWITCH, strlen(SWITCH)) == 0)
        return pod_format(scratch, SWITCH "%s", hop + strlen(SWITCH));
    int64_t chip;
    return pod_parse_integer(hop, 0, INT32_MAX, &chip, &(pod_error){0}) == POD_OK
               ? pod_format(scratch, "%d", (int)chip)
               : hop;
}

static int chip_of(const pod_route_speller *speller, int device)
{
    return pod_working_chip(speller->network, device);
}

typedef POD_LIST(int) link_list;

static pod_status walk_route(pod_route_speller *speller, pod_arena *scratch, const char *text,
                             const pod_send_row *row, link_list *out, pod_error *err)
{
    int at = chip_of(speller, row->from_device), goal = chip_of(speller, row->to_device);
    if (at == goal ||
        pod_slice_start(speller->network, at) != pod_slice_start(speller->network, goal))
        return pod_fail(err, POD_EINVAL, "%s takes no route; leave the cell empty",
                        at == goal ? "a message within a chip" : "a message between slices");
    do {
        const char *hop = take_hop(scratch, &text);
        const int *link = find_hop(speller, scratch, at, hop);
        if (!link)
            return pod_fail(err, POD_EINVAL, "no working link leads from %s%.200s to '%.200s'",
                            at < speller->network->chip_count ? "chip " : "",
                            speller->node_names[at], hop);
        if (out->count == MOST_HOPS)
            return pod_fail(err, POD_EINVAL, "it is above the limit of %d hops", MOST_HOPS);
        POD_PUSH(scratch, out, *link);
        at = speller->graph.target[*link];
    } while (*text++);
    if (at != goal)
        return pod_fail(err, POD_EINVAL, "it ends at %.200s, but device %d is on chip %d",
                        speller->node_names[at], row->to_device, goal);
    return POD_OK;
}

pod_status pod_route_parse(pod_route_speller *speller, const char *text, pod_arena *table_arena,
                           pod_send_table *table, pod_send_row *row, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(speller->arena);
    link_list links = {0};
    POD_TRY(walk_route(speller, scratch, text, row, &links, err));
    void **known =
        pod_map_slot(speller->arena, &speller->routes, links.items, links.count * sizeof(int));
    if (!*known) {
        *known = pod_arena_copy(speller->arena, &table->links.count, 1, sizeof(int));
        for (int i = 0; i < links.count; i++)
            POD_PUSH(table_arena, &table->links, links.items[i]);
    }
    row->first_link = *(const int *)*known;
    row->link_count = links.count;
    pod_arena_destroy(scratch);
    return POD_OK;
}

/* A space keeps the separator apart from a '>' at the end of a name. */
const char *pod_route_format(pod_arena *arena, const pod_route_speller *speller, const int *links,
                             int count)
{
    pod_strings hops = {0};
    for (int i = 0; i < count; i++)
        POD_PUSH(arena, &hops, hop_name(arena, speller, links[i]));
    return pod_join(arena, &hops, " > ");
}
