#include "ici/burst.h"

#include "ici/flows.h"
#include "ici/route.h"

/* The flows of one size on one link. */
typedef struct tally {
    int64_t bytes, count;
    int64_t work_ps; /* of each */
    int64_t longest_tail_ps;
} tally;
typedef POD_LIST(tally) tallies;

struct pod_burst {
    pod_arena *arena;
    const pod_fold *fold;
    pod_router router;
    tallies *links;
    int64_t *folded_bytes;
    int64_t longest_latency_ps;
};

pod_burst *pod_burst_create(pod_arena *arena, const pod_fold *fold, int64_t *folded_bytes)
{
    pod_burst *burst = POD_NEW(arena, pod_burst, 1);
    burst->arena = arena;
    burst->fold = fold;
    burst->router = pod_router_make(arena, fold->network);
    burst->links = POD_NEW(arena, tallies, pod_folded_link_count(fold));
    burst->folded_bytes = folded_bytes;
    return burst;
}

static void add_flow(pod_burst *burst, int real_link, const pod_path *path)
{
    int id = pod_folded_link(burst->fold, real_link), i = 0;
    tallies *link = &burst->links[id];
    while (i < link->count && link->items[i].bytes != path->bytes)
        i++;
    if (i == link->count)
        POD_PUSH(burst->arena, link,
                 (tally){.bytes = path->bytes,
                         .work_ps = pod_link_work_ps(burst->fold, real_link, path->bytes)});
    link->items[i].count++;
    link->items[i].longest_tail_ps = pod_max(link->items[i].longest_tail_ps, path->tail_ps);
    burst->folded_bytes[id] += path->bytes * pod_folded_copies(burst->fold, real_link);
}

void pod_burst_send(pod_burst *burst, int from_device, int to_device, int64_t bytes)
{
    const pod_router *router = &burst->router;
    pod_route(&burst->router, from_device, to_device, bytes);
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        burst->longest_latency_ps = pod_max(burst->longest_latency_ps, path->latency_ps);
        for (int i = 0; i < path->count; i++)
            add_flow(burst, router->links.items[path->first + i], path);
    }
}

/* By the time a flow ends, each other flow has had as much of the link, or all that it needed. */
static int64_t end_ps(const tallies *link, const tally *ending)
{
    int64_t time_ps = 0;
    for (int i = 0; i < link->count; i++) {
        const tally *other = &link->items[i];
        time_ps = pod_add_ps(time_ps,
                             pod_times_ps(pod_min(other->work_ps, ending->work_ps), other->count));
    }
    return time_ps;
}

int64_t pod_burst_ps(const pod_burst *burst)
{
    int64_t last_ps = burst->longest_latency_ps;
    for (int id = 0; id < pod_folded_link_count(burst->fold); id++) {
        const tallies *link = &burst->links[id];
        for (int i = 0; i < link->count; i++)
            last_ps = pod_max(
                last_ps, pod_add_ps(end_ps(link, &link->items[i]), link->items[i].longest_tail_ps));
    }
    return last_ps;
}
