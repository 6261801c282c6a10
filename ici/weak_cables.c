/* As in Kruskal's method, the cables join the nodes into sets, from the fastest down. */
#include "ici/weak_cables.h"

#include "base/disjoint_sets.h"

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

pod_link_ids pod_weak_dcn_links(pod_arena *arena, const pod_network *network)
{
    pod_link_ids weak = {0};
    const pod_wiring *wiring = network->hardware->dcn.network.wiring;
    if (!network->dcn)
        return weak;
    working_cable *cables = POD_NEW(arena, working_cable, wiring->cables.count);
    int count = 0;
    for (int c = 0, link = network->first_dcn_link; c < wiring->cables.count; c++, link += 2)
        if (network->links[link].ps_per_byte > 0)
            cables[count++] = (working_cable){wiring->cables.items[c], link};
    qsort(cables, count, sizeof *cables, fastest_first);
    pod_disjoint_sets joined = pod_disjoint_sets_make(arena, pod_wiring_node_count(wiring));
    for (const working_cable *own = cables, *fast = cables; own < cables + count; own++) {
        for (; fast->cable.gbytes_per_s >= SPEED_FACTOR * own->cable.gbytes_per_s; fast++)
            pod_join_sets(joined, fast->cable.from, fast->cable.to);
        if (pod_set_of(joined, own->cable.from) == pod_set_of(joined, own->cable.to)) {
            POD_PUSH(arena, &weak, own->link);
            POD_PUSH(arena, &weak, own->link + 1);
        }
    }
    return weak;
}
