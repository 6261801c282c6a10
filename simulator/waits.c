#include "simulator/waits.h"

#include "base/units.h"

static int64_t overlap_ps(const pod_node *n, int64_t from_ps, int64_t to_ps)
{
    return pod_max(pod_min(n->end_ps, to_ps) - pod_max(n->start_ps, from_ps), 0);
}

void pod_waits_add(pod_waits *waits, pod_node *node)
{
    if (node->resources)
        POD_PUSH(waits->arena, &waits->queues[__builtin_ctz(node->resources)].nodes, node);
    else
        POD_PUSH(waits->arena, &waits->under_way, node);
}

static void start_queued(pod_waits *waits, int64_t before_ps)
{
    for (int resource = 0; resource < POD_RESOURCE_COUNT; resource++) {
        pod_async_queue *queue = &waits->queues[resource];
        while (queue->started_count < queue->nodes.count &&
               queue->nodes.items[queue->started_count]->start_ps < before_ps)
            POD_PUSH(waits->arena, &waits->under_way, queue->nodes.items[queue->started_count++]);
    }
}

void pod_attribute_wait(pod_waits *waits, int64_t from_ps, int64_t to_ps)
{
    start_queued(waits, to_ps);
    double all_ps = 0;
    int kept = 0;
    for (int i = 0; i < waits->under_way.count; i++)
        all_ps += (double)overlap_ps(waits->under_way.items[i], from_ps, to_ps);
    for (int i = 0; i < waits->under_way.count; i++) {
        pod_node *n = waits->under_way.items[i];
        int64_t *attributed_ps = n->collective ? &n->event->exposed_ps
                                               : &waits->times->activity_ps[POD_WAITING_FOR_HOST];
        if (all_ps > 0)
            *attributed_ps =
                pod_add_ps(*attributed_ps, (int64_t)((double)overlap_ps(n, from_ps, to_ps) /
                                                     all_ps * (double)(to_ps - from_ps)));
        if (n->end_ps > to_ps)
            waits->under_way.items[kept++] = n;
    }
    waits->under_way.count = kept;
}

void pod_attribute_idleness(pod_waits *waits, int64_t from_ps, int64_t to_ps,
                            int64_t lookups_start_ps, int64_t lookups_end_ps)
{
    int64_t queued_until_ps = pod_min(lookups_start_ps, to_ps);
    if (queued_until_ps > from_ps) { /* A collective still holds the SparseCores. */
        pod_attribute_wait(waits, from_ps, queued_until_ps);
        from_ps = queued_until_ps;
    }
    int64_t lookups_ps = pod_max(pod_min(to_ps, lookups_end_ps) - from_ps, 0);
    int64_t *attributed_ps = &waits->times->activity_ps[POD_WAITING_FOR_SPARSE_CORES];
    *attributed_ps = pod_add_ps(*attributed_ps, lookups_ps);
    pod_attribute_wait(waits, from_ps + lookups_ps, to_ps);
}

void pod_attribute_rest_to_network(pod_times *times)
{
    int64_t idle_ps = times->total_ps;
    for (int a = 0; a < POD_ACTIVITY_COUNT; a++)
        idle_ps = pod_max(idle_ps - times->activity_ps[a], 0);
    times->activity_ps[POD_WAITING_FOR_NETWORK] += idle_ps;
}
