/* The list scheduler, which finds when each fusion of one block starts and ends. */
#ifndef POD_SIMULATOR_SCHEDULER_H
#define POD_SIMULATOR_SCHEDULER_H

#include "simulator/timeline.h"

/* The resources that a fusion can hold: the links along each axis of the pod, and these. */
enum { POD_PCIE_TO_HOST = POD_AXIS_COUNT, POD_PCIE_FROM_HOST, POD_RESOURCE_COUNT };

enum { POD_MOST_TOGETHER = 8 }; /* collectives that start at once and share their links */

/* A node of the block's dependency graph: a fusion, and what it takes when nothing else runs. */
typedef struct pod_node {
    const pod_fusion *fusion;
    struct pod_node **producers; /* by read; NULL for what comes from outside the block */
    const struct pod_node *first_user;
    const struct pod_node *follows; /* of a call of the host, the one before it; may be NULL */
    pod_event *event;
    const pod_collective_instance *collective; /* of a collective */
    pod_times own;                             /* of anything else */
    pod_cost cost;                             /* of a computation */
    int64_t early_ps;   /* the part of its HBM time that needs nothing made in this block */
    unsigned resources; /* a bit for each that it holds */
    bool is_async;   /* a collective, a transfer or work on the host, which leave the cores free */
    bool is_shifted; /* It serves another trip of the loop, so its times are free of the others'. */
    int64_t result_bytes;

    /* Only the scheduler sets these. */
    bool is_placed, is_ahead;
    int issue_number;
    int64_t start_ps, end_ps;
    int64_t cores_end_ps; /* before `end_ps` only for a lookup */
    int64_t charge_ps;    /* what a collective costs the cores */
    /* In a collective matmul: the producer whose blocks it takes as they come, and its own time for
     * the last of them. */
    const struct pod_node *streaming;
    int64_t block_ps;
} pod_node;

/* The node whose end the read waits for, or NULL. */
static inline const pod_node *pod_awaited_producer(const pod_node *n, int read)
{
    const pod_node *producer = n->producers[read];
    return producer && !producer->is_shifted && !n->is_shifted ? producer : NULL;
}

typedef struct pod_scheduler {
    pod_arena *arena, *scratch;
    const pod_executable *executable;
    pod_contention *contention;
    pod_timeline_options options;
} pod_scheduler;

typedef struct pod_block_schedule {
    pod_fusion *order; /* as they are issued */
    pod_times times;
    int64_t lead_ps; /* how far HBM has got ahead of the cores by the end */
} pod_block_schedule;

/* `lead_ps` is HBM's head start. */
pod_status pod_schedule_block(const pod_scheduler *scheduler, pod_node *nodes, int count,
                              int64_t lead_ps, pod_block_schedule *out, pod_error *err);

#endif
