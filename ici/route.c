#include "ici/route.h"

#include "ici/fabric.h"
#include "ici/route_table.h"

#include <math.h>
#include <stdlib.h>

enum { FIELD_BUDGET_BYTES = 128 << 20 };

pod_router pod_router_make(pod_arena *arena, const pod_network *network)
{
    return (pod_router){
        .arena = arena, .network = network, .field_budget_bytes = FIELD_BUDGET_BYTES};
}

static void begin_path(pod_router *router)
{
    POD_PUSH(router->arena, &router->paths, (pod_path){.first = router->links.count});
}

void pod_router_copy_path(pod_router *router, pod_path stem)
{
    int first = router->links.count;
    for (int i = 0; i < stem.count; i++)
        POD_PUSH(router->arena, &router->links, router->links.items[stem.first + i]);
    stem.first = first;
    POD_PUSH(router->arena, &router->paths, stem);
}

/* Gives whether the link works. */
static bool add_link(pod_router *router, int id)
{
    if (router->network->links[id].ps_per_byte == 0)
        return false;
    pod_router_add_link(router, id);
    return true;
}

static bool add_hop(pod_router *router, int chip, int port)
{
    return add_link(router, pod_link_id(router->network, chip, port));
}

/* Most of the time of routing goes here, so the path is summed up in local variables. */
static bool walk_offset(pod_router *router, int start, int from, pod_vector offset, int first_axis)
{
    const pod_network *network = router->network;
    pod_path path = {.first = router->links.count,
                     .count = abs(offset.at[0]) + abs(offset.at[1]) + abs(offset.at[2])};
    while (router->links.capacity < path.first + path.count)
        router->links.items = pod_arena_grow(router->arena, router->links.items,
                                             &router->links.capacity, sizeof(int));
    int *next = router->links.items + path.first, ports = network->port_count;
    for (int i = 0, at = from - start; i < POD_AXES; i++) {
        int axis = (first_axis + i) % POD_AXES, direction = 2 * axis + (offset.at[axis] < 0);
        for (int hop = abs(offset.at[axis]); hop > 0; hop--) {
            pod_link link = network->links[ *next++ = (start + at) * ports + direction];
            if (link.ps_per_byte == 0)
                return false;
            pod_delay_path(&path, link.latency_ps);
            at = network->torus.neighbours[at][direction];
        }
    }
    router->links.count += path.count;
    POD_PUSH(router->arena, &router->paths, path);
    return true;
}

/* The direction of the only link between two chips of a slice, or -1. */
static int only_link(const pod_torus *torus, int from, int to)
{
    int found = -1, count = 0;
    for (int direction = 0; direction < POD_DIRECTIONS; direction++) {
        if (torus->neighbours[from][direction] == to) {
            found = direction;
            count++;
        }
    }
    return count == 1 ? found : -1;
}

/* Gives false if a dead link is in the way. */
static bool route_as_if_healthy(pod_router *router, int start, int from, int to)
{
    int direction = only_link(&router->network->torus, from - start, to - start);
    if (direction >= 0) { /* as for most messages */
        begin_path(router);
        return add_hop(router, from, direction);
    }
    pod_vector offsets[POD_MAX_OFFSETS];
    int count = pod_torus_offsets(&router->network->torus, from - start, to - start, offsets);
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < POD_AXES; axis++)
            if (offsets[i].at[axis] && !walk_offset(router, start, from, offsets[i], axis))
                return false;
    return true;
}

static const int *field_to(pod_router *router, int chip)
{
    const pod_network *network = router->network;
    size_t field_bytes = network->torus.chip_count * sizeof(int);
    if (!router->hops_to) {
        router->hops_to = POD_NEW(router->arena, int *, network->chip_count);
        router->queue = POD_NEW(router->arena, int, network->torus.chip_count);
    }
    if (router->hops_to[chip])
        return router->hops_to[chip];
    if (++router->field_count * field_bytes > router->field_budget_bytes) {
        for (int other = 0; other < network->chip_count; other++) {
            pod_bulk_free(router->hops_to[other]);
            router->hops_to[other] = NULL;
        }
        router->field_count = 1;
    }
    router->hops_to[chip] = pod_bulk_alloc(router->arena, field_bytes);
    pod_hops_from(network, chip, router->hops_to[chip], router->queue);
    return router->hops_to[chip];
}

static bool leads_closer(const pod_network *network, const int *hops, int start, int at,
                         int direction)
{
    return pod_link_works(network, start + at, direction) &&
           hops[network->torus.neighbours[at][direction]] < hops[at];
}

/* One path for each first hop that leads closer; each then keeps its direction while it can. */
static void route_around_faults(pod_router *router, int start, int from, int to)
{
    const pod_network *network = router->network;
    const int *hops = field_to(router, to);
    for (int first = 0; first < POD_DIRECTIONS; first++) {
        if (!leads_closer(network, hops, start, from - start, first))
            continue;
        begin_path(router);
        for (int at = from - start, direction = first; hops[at] > 0;) {
            while (!leads_closer(network, hops, start, at, direction))
                direction = (direction + 1) % POD_DIRECTIONS;
            add_hop(router, start + at, direction);
            at = network->torus.neighbours[at][direction];
        }
    }
}

/* A data-centre network that never blocks has no link of its own, so add_hop passes it by. Links
 * are independent of each other, so their order does not matter, and a graph's forks can come last.
 */
static void route_between_slices(pod_router *router, int from, int to, int64_t bytes)
{
    const pod_network *network = router->network;
    begin_path(router);
    add_hop(router, from, POD_PORT_PCIE_OUT);
    add_hop(router, pod_host_start(network, from), POD_PORT_NIC_OUT);
    add_hop(router, pod_slice_start(network, from), POD_PORT_DCN_OUT);
    add_hop(router, pod_slice_start(network, to), POD_PORT_DCN_IN);
    add_hop(router, pod_host_start(network, to), POD_PORT_NIC_IN);
    add_hop(router, to, POD_PORT_PCIE_IN);
    router->paths.items[0].bytes = bytes;
    if (network->dcn)
        pod_route_over_fabric(router, network->dcn, network->first_dcn_link,
                              from / network->torus.chip_count, to / network->torus.chip_count,
                              bytes);
}

static void route_on_graph(pod_router *router, int start, int from, int to, int64_t bytes)
{
    const pod_network *network = router->network;
    int slice = start / network->torus.chip_count;
    begin_path(router);
    pod_route_over_fabric(router, network->fabrics[slice], pod_first_link_of_slice(network, slice),
                          from - start, to - start, bytes);
}

static void share_bytes(pod_router *router, int64_t bytes)
{
    int count = router->paths.count = (int)pod_max(pod_min(router->paths.count, bytes), 1);
    int64_t share = count == 1 ? bytes : bytes / count, larger = bytes - share * count;
    for (int i = 0; i < count; i++)
        router->paths.items[i].bytes = share + (i < larger);
}

static void route_statically(pod_router *router, int from_device, int to_device, int64_t bytes)
{
    const pod_network *network = router->network;
    int from_chip = pod_device_chip(network, from_device);
    int to_chip = pod_device_chip(network, to_device);
    int from = network->failover[from_chip], to = network->failover[to_chip];
    int start = pod_slice_start(network, from);
    router->paths.count = router->links.count = 0;
    if (from == to) {
        begin_path(router);
        if (from_device != to_device) /* a stand-in, too, copies within its own memory */
            add_hop(router, from,
                    POD_PORT_CORE + pod_device_coordinate(network, from_device, POD_AXIS_CORE));
    } else if (to < start || to >= start + network->torus.chip_count) {
        route_between_slices(router, from, to, bytes);
        return;
    } else if (pod_is_graph(network)) {
        route_on_graph(router, start, from, to, bytes);
        return;
    } else if (!route_as_if_healthy(router, start, from, to)) {
        router->paths.count = router->links.count = 0;
        route_around_faults(router, start, from, to);
    }
    share_bytes(router, bytes);
}

void pod_route(pod_router *router, int from_device, int to_device, int64_t bytes)
{
    const pod_network *network = router->network;
    if (!network->routes) {
        route_statically(router, from_device, to_device, bytes);
        return;
    }
    pod_extra_paths extra;
    pod_look_up_paths(network->routes, pod_working_chip(network, from_device),
                      pod_working_chip(network, to_device), bytes, &extra);
    router->paths.count = router->links.count = 0;
    if (extra.static_bytes > 0 || extra.count == 0)
        route_statically(router, from_device, to_device, extra.static_bytes);
    for (int p = 0; p < extra.count; p++) {
        begin_path(router);
        for (int i = 0; i < extra.items[p].link_count; i++)
            pod_router_add_link(router, extra.items[p].links[i]);
        router->paths.items[router->paths.count - 1].bytes = extra.items[p].bytes;
    }
}

void pod_route_along(pod_router *router, const int *links, int count, int64_t bytes)
{
    router->paths.count = router->links.count = 0;
    begin_path(router);
    for (int i = 0; i < count; i++)
        add_link(router, links[i]);
    router->paths.items[0].bytes = bytes;
}

void pod_route_scale(pod_router *router, pod_scale_factors scale)
{
    for (pod_path *path = router->paths.items; path < router->paths.items + router->paths.count;
         path++) {
        double overlap_ps = (double)(path->latency_ps - path->tail_ps);
        double latency_ps = scale.hops * (double)path->latency_ps;
        path->latency_ps = pod_ceil_ps(scale.steps * latency_ps);
        path->tail_ps = pod_ceil_ps(scale.steps * (latency_ps - overlap_ps));
    }
}

void pod_route_count(const pod_router *router, int64_t *link_bytes)
{
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        for (int i = 0; i < path->count; i++)
            link_bytes[router->links.items[path->first + i]] += path->bytes;
    }
}

pod_route_cost pod_route_cost_of(const pod_router *router)
{
    const pod_network *network = router->network;
    pod_route_cost cost = {0};
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        cost.alone_ps = fmax(cost.alone_ps, (double)path->latency_ps);
        for (int i = 0; i < path->count; i++) {
            int link = router->links.items[path->first + i];
            double work_ps = (double)path->bytes * network->links[link].ps_per_byte;
            cost.alone_ps = work_ps > cost.alone_ps ? work_ps : cost.alone_ps;
            pod_axis axis = pod_link_axis(network, link);
            if (axis <= POD_AXIS_Z)
                cost.axis_ps[axis] +=
                    work_ps * (pod_is_graph(network) ? network->crowding[axis] : 1);
        }
    }
    return cost;
}
