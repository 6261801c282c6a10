/* As in Kruskal's method, the cables join the nodes into sets, from the fastest down. */
#include "ici/weak_cables.h"

#include <stdlib.h>

enum { SPEED_FACTOR = 2 };

typedef struct working_cable {
    pod_cable cable;
    int link;
} working_cable;

static int fastest_first(const void *left, const void *right)
{
    double a = ((const working_cable *)left)->cable.gbytes_per_s;
    double b = ((const working_cable *)right)->cable.gbytes_per_s;
    return (a < b) - (a > b);
}

static int set_of(int *parents, int node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

pod_link_ids pod_weak_dcn_links(pod_arena *arena, const pod_network *network)
{
    pod_link_ids weak = {0};
    const pod_wiring *wiring = network->hardware->dcn.network.wiring;
    if (!network->dcn)
        return weak;
    working_cable *cables = POD_NEW(arena, working_cable, wiring->cables.count);
    int count = 0, *parents = POD_NEW(arena, int, pod_wiring_node_count(wiring));
    for (int c = 0, link = network->first_dcn_link; c < wiring->cables.count; c++, link += 2)
        if (network->links[link].ps_per_byte > 0)
            cables[count++] = (working_cable){wiring->cables.items[c], link};
    qsort(cables, count, sizeof *cables, fastest_first);
    for (int node = 0; node < pod_wiring_node_count(wiring); node++)
        parents[node] = node;
    for (const working_cable *own = cables, *fast = cables; own < cables + count; own++) {
        for (; fast->cable.gbytes_per_s >= SPEED_FACTOR * own->cable.gbytes_per_s; fast++) {
            int set = set_of(parents, fast->cable.to);
            parents[set_of(parents, fast->cable.from)] = set;
        }
        if (set_of(parents, own->cable.from) == set_of(parents, own->cable.to)) {
            POD_PUSH(arena, &weak, own->link);
            POD_PUSH(arena, &weak, own->link + 1);
        }
    }
    return weak;
}
