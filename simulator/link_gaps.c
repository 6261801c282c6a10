#include "simulator/link_gaps.h"

#include "base/units.h"

#include <stdlib.h>

typedef POD_LIST(pod_node *) node_list;

static int by_start(const void *a, const void *b)
{
    const pod_node *left = *(pod_node *const *)a, *right = *(pod_node *const *)b;
    if (left->start_ps != right->start_ps)
        return left->start_ps < right->start_ps ? -1 : 1;
    return left->issue_number - right->issue_number;
}

static void sort_by_start(node_list *list)
{
    if (list->count > 1)
        qsort((void *)list->items, list->count, sizeof(pod_node *), by_start);
}

/* `holders` are in the order of their starts, and stay so. */
static void take_first_gap(pod_arena *scratch, node_list *holders, pod_node *n)
{
    int64_t start_ps = 0, duration_ps = n->event->busy_ps;
    for (int i = 0; i < holders->count; i++) {
        const pod_node *holder = holders->items[i];
        if (holder->start_ps >= pod_add_ps(start_ps, duration_ps))
            break;
        if (holder->resources & n->resources)
            start_ps = pod_max(start_ps, holder->end_ps);
    }
    n->event->start_ps = n->start_ps = start_ps;
    n->event->end_ps = n->end_ps = pod_add_ps(start_ps, duration_ps);
    POD_PUSH(scratch, holders, n);
    int at = holders->count - 1;
    for (; at > 0 && holders->items[at - 1]->start_ps > start_ps; at--)
        holders->items[at] = holders->items[at - 1];
    holders->items[at] = n;
}

void pod_fill_link_gaps(pod_arena *scratch, pod_node *nodes, int count)
{
    pod_node *first = nodes;
    while (first < nodes + count && !first->is_shifted)
        first++;
    if (first == nodes + count)
        return;
    node_list holders = {0};
    for (pod_node *n = nodes; n < nodes + count; n++)
        if (n->resources && !n->is_shifted)
            POD_PUSH(scratch, &holders, n);
    sort_by_start(&holders);
    for (pod_node *n = first; n < nodes + count; n++)
        if (n->is_shifted)
            take_first_gap(scratch, &holders, n);
}

int64_t pod_network_busy_ps(pod_arena *scratch, pod_node *nodes, int count)
{
    node_list collectives = {0};
    for (pod_node *n = nodes; n < nodes + count; n++)
        if (n->collective)
            POD_PUSH(scratch, &collectives, n);
    sort_by_start(&collectives);
    int64_t busy_ps = 0, until_ps = 0;
    for (int i = 0; i < collectives.count; i++) {
        const pod_node *n = collectives.items[i];
        int64_t from_ps = pod_max(n->end_ps - n->event->busy_ps, until_ps);
        busy_ps = pod_add_ps(busy_ps, pod_max(n->end_ps - from_ps, 0));
        until_ps = pod_max(until_ps, n->end_ps);
    }
    return busy_ps;
}
