#include "ici/event_queue.h"

#include "base/units.h"

#include <assert.h>

static inline void file_event(pod_event_queue *queue, int64_t time_ps, int subject)
{
    uint64_t difference = (uint64_t)(time_ps ^ queue->now_ps);
    int bucket = difference ? 64 - __builtin_clzll(difference) : 0;
    POD_PUSH(queue->arena, &queue->buckets[bucket], (pod_queued_event){time_ps, subject});
    queue->used_buckets |= UINT64_C(1) << bucket;
}

void pod_event_queue_add(pod_event_queue *queue, int64_t time_ps, int subject)
{
    assert(time_ps >= queue->now_ps);
    file_event(queue, time_ps, subject);
}

bool pod_event_queue_next(pod_event_queue *queue, int *out_subject)
{
    if (queue->buckets[0].count == 0) {
        uint64_t later = queue->used_buckets & ~UINT64_C(1);
        if (!later)
            return false;
        int bucket = __builtin_ctzll(later), count = queue->buckets[bucket].count;
        const pod_queued_event *events = queue->buckets[bucket].items;
        queue->buckets[bucket].count = 0;
        queue->used_buckets = later & (later - 1);
        int64_t earliest_ps = INT64_MAX;
        for (int i = 0; i < count; i++)
            earliest_ps = pod_min(earliest_ps, events[i].time_ps);
        queue->now_ps = earliest_ps;
        for (int i = 0; i < count; i++) /* each falls into a lower bucket */
            file_event(queue, events[i].time_ps, events[i].subject);
    }
    *out_subject = queue->buckets[0].items[--queue->buckets[0].count].subject;
    return true;
}
