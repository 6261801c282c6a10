/* One pass through one block, for the timeline: when each of its tasks starts and ends. */
#ifndef POD_RUNTIME_TIMELINE_SCHEDULER_H
#define POD_RUNTIME_TIMELINE_SCHEDULER_H

#include "runtime/timeline/timeline.h"

/* The resources that a task can hold: the links along each axis of the pod, and these. */
enum { POD_PCIE_TO_HOST = POD_AXIS_COUNT, POD_PCIE_FROM_HOST, POD_RESOURCE_COUNT };

/* A task, and what it takes when nothing else is going on. */
typedef struct pod_node {
    const pod_task *task;
    struct pod_node **producers; /* by read; NULL for what comes from outside the block */
    const struct pod_node *first_user;
    pod_exchange_plan *exchange; /* of a collective */
    pod_times own;               /* of anything else */
    pod_cost cost;               /* of a computation */
    int64_t early_ps;   /* the part of its HBM time that needs nothing made in this block */
    unsigned resources; /* a bit for each that it holds */
    bool is_async; /* a collective, a transfer or work on the host, which leave the cores free */
    int64_t result_bytes;

    /* The scheduler's own: */
    bool is_placed, is_ahead;
    int64_t start_ps, end_ps;
} pod_node;

typedef struct pod_scheduler {
    pod_arena *arena, *scratch;
    pod_exchanges *exchanges;
    pod_timeline_options options;
} pod_scheduler;

typedef struct pod_pass {
    pod_task *order; /* as they are issued, with their times */
    pod_times times;
    int64_t lead_ps; /* how far HBM has got ahead of the cores by the end */
} pod_pass;

/* `lead_ps` is HBM's head start. */
pod_status pod_schedule_pass(const pod_scheduler *scheduler, pod_node *nodes, int count,
                             int64_t lead_ps, pod_pass *out, pod_error *err);

#endif
