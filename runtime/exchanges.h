/* The collectives of a device program, each with its schedule on the pod. */
#ifndef POD_RUNTIME_EXCHANGES_H
#define POD_RUNTIME_EXCHANGES_H

#include "collectives/choose.h"
#include "program/graph.h"

typedef struct pod_link_use {
    unsigned axes;      /* a bit for each pod_axis whose links carry something */
    int64_t busiest_ps; /* how long the busiest links of ICI, of the cores and between slices do */
    int64_t dcn_ps;     /* the last of those */
    double ici_bytes_per_device; /* that it sends or passes on, in the mean */
} pod_link_use;

/* One op. Ops that ask for the same traffic share a winner. */
typedef struct pod_exchange_plan {
    const pod_op *op;
    struct pod_known_traffic *traffic;
    const pod_winner *winner;
    pod_link_use use;
    /* Set by the timeline: */
    int64_t runs;
    int64_t time_ps;    /* of one run, beside whatever starts with it */
    int64_t exposed_ps; /* its share, in one run, of the time that the cores waited */
} pod_exchange_plan;

typedef struct pod_price_cache pod_price_cache;

typedef struct pod_network_options {
    const pod_algorithm *algorithm; /* for every collective that it can do; NULL for the fastest */
    bool forbids_shortcuts;
    pod_price_cache *cache; /* or NULL; see price_cache.h */
} pod_network_options;

typedef struct pod_exchanges {
    pod_arena *arena;
    const pod_network *network;
    const pod_graph *program;
    pod_network_options options;
    POD_LIST(pod_exchange_plan *) all; /* in the program's order */
    pod_exchange_plan **by_result;     /* by value id */
    POD_LIST(struct pod_known_traffic *) known;
} pod_exchanges;

pod_status pod_plan_exchanges(pod_arena *arena, const pod_network *network,
                              const pod_graph *program, pod_network_options options,
                              pod_exchanges *out, pod_error *err);

static inline pod_exchange_plan *pod_exchange_of(const pod_exchanges *exchanges, const pod_op *op)
{
    return exchanges->by_result[op->results.items[0]->id];
}

/* Sets the time of collectives that start together and so share links. */
pod_status pod_price_together(pod_exchanges *exchanges, pod_exchange_plan *const *batch, int count,
                              pod_error *err);

/* Whether the two send the same bytes between the same members. */
bool pod_same_traffic(const pod_collective *a, const pod_collective *b);

/* The priced bytes on each link, over all runs of all collectives. Not for a plan with a cache. */
int64_t *pod_priced_link_bytes(pod_arena *arena, const pod_exchanges *exchanges);

#endif
