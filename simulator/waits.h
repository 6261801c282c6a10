/* Attributes the time in which the cores are idle to what they are waiting for. */
#ifndef POD_SIMULATOR_WAITS_H
#define POD_SIMULATOR_WAITS_H

#include "simulator/scheduler.h"

/* The nodes that hold one resource, and so start in this order. */
typedef struct pod_async_queue {
    POD_LIST(pod_node *) nodes;
    int started_count;
} pod_async_queue;

typedef struct pod_waits {
    pod_arena *arena;
    pod_times *times;               /* of the block */
    POD_LIST(pod_node *) under_way; /* asynchronous nodes that may still keep the cores waiting */
    pod_async_queue queues[POD_RESOURCE_COUNT]; /* the nodes that no wait has reached yet */
} pod_waits;

/* Adds an asynchronous node, once it has its start and its end. */
void pod_waits_add(pod_waits *waits, pod_node *node);

/* Divides a wait among the asynchronous nodes that were under way, by how much of it each
 * spanned. */
void pod_attribute_wait(pod_waits *waits, int64_t from_ps, int64_t to_ps);

/* This is pod_attribute_wait, but the wait counts as the SparseCores' while those do lookups. */
void pod_attribute_idleness(pod_waits *waits, int64_t from_ps, int64_t to_ps,
                            int64_t lookups_start_ps, int64_t lookups_end_ps);

/* Makes the activities add up to the whole time. */
void pod_attribute_rest_to_network(pod_times *times);

#endif
