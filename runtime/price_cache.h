/* The prices of collectives on one network, shared between plans. Choosing schedules is most of a
 * plan's cost, and the plans of a search ask for many of the same ones. */
#ifndef POD_RUNTIME_PRICE_CACHE_H
#define POD_RUNTIME_PRICE_CACHE_H

#include "runtime/exchanges.h"

/* It goes with `arena`. Any number of threads may use it, each with an arena of its own, as long as
 * their plans have the same network and the same pod_network_options. */
pod_price_cache *pod_price_cache_create(pod_arena *arena);

/* `placed` has groups of device ids. The winner that this gives has no loads of links, which would
 * be too large to keep; `out_use` has all that the timeline needs of them. */
bool pod_price_cache_find(pod_price_cache *cache, pod_arena *arena, const pod_network *network,
                          const pod_collective *placed, pod_winner *out_winner,
                          pod_link_use *out_use);
void pod_price_cache_add(pod_price_cache *cache, pod_arena *arena, const pod_winner *winner,
                         pod_link_use use);

#endif
