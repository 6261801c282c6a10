#include "report/link_file.h"

#include "base/units.h"
#include "ici/graph.h"

#include <csv.h>
#include <math.h>
#include <string.h>

/* A switch's cell begins with "switch:", so no name makes a formula of it. */
static const char *cell_of(pod_arena *arena, const pod_network *network, int node)
{
    if (node < network->chip_count)
        return pod_format(arena, "%d", node);
    const char *name = pod_wiring_node_name(arena, network->wiring,
                                            node - network->chip_count + network->torus.chip_count);
    if (!strpbrk(name, ",;\""))
        return name;
    size_t bytes = csv_write(NULL, 0, name, strlen(name));
    char *quoted = POD_NEW(arena, char, bytes + 1);
    csv_write(quoted, bytes, name, strlen(name));
    return quoted;
}

char *pod_write_link_file(pod_arena *arena, const pod_network *network)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_ici_graph graph = pod_ici_graph_of(scratch, network);
    int end = pod_is_graph(network) ? pod_first_link_of_slice(network, 1)
                                    : pod_link_id(network, network->torus.chip_count, 0);
    pod_strings lines = {0};
    POD_PUSH(scratch, &lines, "from,to,gbytes_per_s,latency_us");
    for (int link = 0; link < end; link++) {
        if (graph.source[link] == POD_NO_NODE || graph.reverse[link] < link)
            continue;
        double ps_per_byte =
            fmax(network->links[link].ps_per_byte, network->links[graph.reverse[link]].ps_per_byte);
        POD_PUSH(
            scratch, &lines,
            pod_format(scratch, "%s,%s,%.12g,%.12g", cell_of(scratch, network, graph.source[link]),
                       cell_of(scratch, network, graph.target[link]),
                       POD_PS_PER_S / 1e9 / ps_per_byte / network->hardware->ici.link_efficiency,
                       (double)network->links[link].latency_ps / POD_PS_PER_US));
    }
    POD_PUSH(scratch, &lines, "");
    char *text = pod_join(arena, &lines, "\n");
    pod_arena_destroy(scratch);
    return text;
}
