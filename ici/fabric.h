/* The routing table of a graph (topologies/wiring/wiring.h), and routes by it.
 *
 * A message takes the ways with the fewest hops. It is split where they fork, up to a limit. Past
 * that it takes the branch that its receiver's place picks, as in D-mod-k routing, so that the
 * receivers of one block use different branches.
 *
 * On a graph with a rotation, a route is found for a sender in the first block and then turned into
 * place, so that the routes have the graph's symmetry. */
#ifndef POD_ICI_FABRIC_H
#define POD_ICI_FABRIC_H

#include "ici/route.h"
#include "topologies/wiring/wiring.h"

struct pod_fabric {
    const pod_wiring *wiring;
    pod_adjacency working;
    const uint16_t *hops; /* a row for each end, of every node's hops to it */
    bool has_one_rate;
    bool is_whole; /* no cable is left out, so the rotation holds */
};

/* `is_left_out` is by cable, and may be NULL. */
const pod_fabric *pod_fabric_make(pod_arena *arena, const pod_wiring *wiring,
                                  const bool *is_left_out);

/* The same graph without its dead links, or `fabric` if it has none. `links` are by arc. */
const pod_fabric *pod_fabric_without_dead(pod_arena *arena, const pod_fabric *fabric,
                                          const pod_link *links);

static inline const uint16_t *pod_hops_to(const pod_fabric *fabric, int end)
{
    return fabric->hops + (size_t)end * fabric->working.node_count;
}

/* Carries the router's only path on from one end to another, and splits it, with `bytes`, at forks.
 * Arc 0 of the graph is link `first_link` of the network. */
void pod_route_over_fabric(pod_router *router, const pod_fabric *fabric, int first_link, int from,
                           int to, int64_t bytes);

#endif
