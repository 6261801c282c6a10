/* The nodes that a search has seen but not yet taken, with the cheapest on top: an indexed heap. */
#ifndef POD_BASE_FRONTIER_H
#define POD_BASE_FRONTIER_H

#include "base/arena.h"

#include <stdbool.h>

typedef struct pod_frontier_entry {
    double cost;
    int node;
} pod_frontier_entry;

typedef struct pod_frontier {
    pod_frontier_entry *heap; /* from index 1 */
    int *place;               /* by node: its index in the heap, or 0 */
    int count;
} pod_frontier;

static inline pod_frontier pod_frontier_make(pod_arena *arena, int node_count)
{
    return (pod_frontier){POD_NEW(arena, pod_frontier_entry, node_count + 2),
                          POD_NEW(arena, int, node_count), 0};
}

static inline void pod_frontier_put(pod_frontier *frontier, int at, pod_frontier_entry entry)
{
    frontier->heap[at] = entry;
    frontier->place[entry.node] = at;
}

/* Adds the node, or lowers its cost. Gives false if it is there already, and no dearer. */
static inline bool pod_frontier_offer(pod_frontier *frontier, int node, double cost)
{
    int at = frontier->place[node];
    if (at > 0 && frontier->heap[at].cost <= cost)
        return false;
    for (at = at > 0 ? at : ++frontier->count; at > 1 && frontier->heap[at / 2].cost > cost;
         at /= 2)
        pod_frontier_put(frontier, at, frontier->heap[at / 2]);
    pod_frontier_put(frontier, at, (pod_frontier_entry){cost, node});
    return true;
}

static inline pod_frontier_entry pod_frontier_take(pod_frontier *frontier)
{
    const pod_frontier_entry *heap = frontier->heap;
    pod_frontier_entry top = heap[1], last = heap[frontier->count--];
    int at = 1;
    for (int child = 2; child <= frontier->count; at = child, child *= 2) {
        child += heap[child + 1].cost < heap[child].cost;
        if (last.cost <= heap[child].cost)
            break;
        pod_frontier_put(frontier, at, heap[child]);
    }
    pod_frontier_put(frontier, at, last);
    frontier->place[top.node] = 0;
    return top;
}

static inline void pod_frontier_clear(pod_frontier *frontier)
{
    for (; frontier->count > 0; frontier->count--)
        frontier->place[frontier->heap[frontier->count].node] = 0;
}

#endif
