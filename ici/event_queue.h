/* Events in order of time. This is a radix heap: time never runs backwards, so an event only has
 * to be filed under the highest bit in which it differs from now. The many events that a
 * collective has at one instant then cost no comparisons. */
#ifndef POD_ICI_EVENT_QUEUE_H
#define POD_ICI_EVENT_QUEUE_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct pod_queued_event {
    int64_t time_ps;
    int subject;
} pod_queued_event;

/* Empty when zeroed, apart from its arena. */
typedef struct pod_event_queue {
    pod_arena *arena;
    int64_t now_ps;
    POD_LIST(pod_queued_event) buckets[64];
    uint64_t used_buckets; /* a bit for each that has events; that of the first may be stale */
} pod_event_queue;

void pod_event_queue_add(pod_event_queue *queue, int64_t time_ps, int subject);

/* Takes an earliest event and moves the clock to it. Gives false when there is none. */
bool pod_event_queue_next(pod_event_queue *queue, int *out_subject);

#endif
