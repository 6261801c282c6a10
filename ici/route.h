/* The links that a message crosses.
 *
 * Within a slice a message is split equally over shortest paths: each shortest offset, walked
 * once with each of its axes first. Where a dead link lies on any of them, it takes shortest
 * paths over the working links instead. Between slices it leaves over PCIe and its host's NIC.
 * ici/fabric.h has the routes of a graph, and ici/route_table.h those of adaptive routing. */
#ifndef POD_ICI_ROUTE_H
#define POD_ICI_ROUTE_H

#include "base/units.h"
#include "ici/network.h"

typedef struct pod_path {
    int first, count; /* within the router's `links` */
    int64_t bytes;
    /* Data streams, so the latency of one hop passes while the rest is still being sent. The last
     * byte lands `tail_ps` after the links have carried it, and never before `latency_ps`. */
    int64_t latency_ps, tail_ps;
} pod_path;

typedef struct pod_router {
    pod_arena *arena;
    const pod_network *network;
    POD_LIST(pod_path) paths; /* of the latest route */
    POD_LIST(int) links;
    /* Distance fields around dead links, by receiving chip. They are made as needed, and all but
     * the latest are dropped when they outgrow the budget. */
    int **hops_to;
    int field_count;
    size_t field_budget_bytes;
    int *queue; /* scratch */
} pod_router;

pod_router pod_router_make(pod_arena *arena, const pod_network *network);

/* Fills the router's paths, whose bytes add up to `bytes`. There is always at least one. */
void pod_route(pod_router *router, int from_device, int to_device, int64_t bytes);

/* The same for a message that takes these working links, one after another. */
void pod_route_along(pod_router *router, const int *links, int count, int64_t bytes);

static inline void pod_delay_path(pod_path *path, int64_t hop_latency_ps)
{
    path->tail_ps = pod_min(path->latency_ps, path->tail_ps + hop_latency_ps);
    path->latency_ps += hop_latency_ps;
}

/* For the makers of routes: lengthens the latest path by a link that works. */
static inline void pod_router_add_link(pod_router *router, int id)
{
    pod_path *path = &router->paths.items[router->paths.count - 1];
    pod_delay_path(path, router->network->links[id].latency_ps);
    path->count++;
    POD_PUSH(router->arena, &router->links, id);
}

/* Begins another path, which so far is the same as `stem`. */
void pod_router_copy_path(pod_router *router, pod_path stem);

/* In a reduced topology (ici/reduced_topology.h), one message stands for several of the full pod.
 */
typedef struct pod_scale_factors {
    double steps; /* so many, one after another */
    double hops;  /* each going so many times as far */
    double bytes; /* and all together putting so many times the bytes on a link */
} pod_scale_factors;

/* Lengthens the latest route's latencies. Its bytes are the caller's to scale. */
void pod_route_scale(pod_router *router, pod_scale_factors scale);

/* Adds the latest route's bytes to a table indexed by link. */
void pod_route_count(const pod_router *router, int64_t *link_bytes);

/* The time of the latest route, with nothing else on its links. */
typedef struct pod_route_cost {
    double alone_ps; /* about */
    /* The time that it takes of each axis's links, summed over them. On a graph it is scaled to a
     * torus's number of links. */
    double axis_ps[POD_AXES];
} pod_route_cost;
pod_route_cost pod_route_cost_of(const pod_router *router);

#endif
