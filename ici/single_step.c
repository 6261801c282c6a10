#include "ici/single_step.h"

#include "ici/flows.h"

/* The flows of one size on one link. */
typedef struct tally {
    int64_t bytes, count;
    int64_t longest_tail_ps;
} tally;
typedef POD_LIST(tally) tallies;

struct pod_single_step {
    pod_arena *arena;
    const pod_quotient *quotient;
    tallies *links; /* by link class */
    int64_t longest_latency_ps;
};

pod_single_step *pod_single_step_create(pod_arena *arena, const pod_quotient *quotient)
{
    pod_single_step *batch = POD_NEW(arena, pod_single_step, 1);
    *batch = (pod_single_step){arena, quotient,
                               POD_NEW(arena, tallies, pod_link_class_count(quotient)), 0};
    return batch;
}

static void add_flows(pod_single_step *batch, const pod_router *router, int count)
{
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        batch->longest_latency_ps = pod_max(batch->longest_latency_ps, path->latency_ps);
        for (int hop = 0; hop < path->count; hop++) {
            tallies *link = &batch->links[pod_link_class(batch->quotient,
                                                         router->links.items[path->first + hop])];
            int i = 0;
            while (i < link->count && link->items[i].bytes != path->bytes)
                i++;
            if (i == link->count)
                POD_PUSH(batch->arena, link, (tally){.bytes = path->bytes});
            link->items[i].count += count;
            link->items[i].longest_tail_ps = pod_max(link->items[i].longest_tail_ps, path->tail_ps);
        }
    }
}

void pod_single_step_send(pod_single_step *batch, const pod_router *router)
{
    add_flows(batch, router, 1);
}

void pod_single_step_withdraw(pod_single_step *batch, const pod_router *router)
{
    add_flows(batch, router, -1);
}

pod_single_step *pod_single_step_expand(const pod_single_step *batch, const pod_quotient *identity)
{
    pod_single_step *whole = pod_single_step_create(batch->arena, identity);
    whole->longest_latency_ps = batch->longest_latency_ps;
    for (int link = 0; link < identity->network->link_count; link++) {
        const tallies *model = &batch->links[pod_link_class(batch->quotient, link)];
        if (model->count > 0)
            whole->links[link] =
                (tallies){pod_arena_copy(batch->arena, model->items, model->count, sizeof(tally)),
                          model->count, model->count};
    }
    return whole;
}

/* By the time a flow ends, each other flow has had as much of the link, or all that it needed. */
static int64_t end_ps(const pod_single_step *batch, int id, const tally *ending)
{
    const tallies *link = &batch->links[id];
    int64_t time_ps = 0;
    for (int i = 0; i < link->count; i++) {
        const tally *other = &link->items[i];
        int64_t work_ps = pod_link_work_ps(batch->quotient, pod_simulated_link(batch->quotient, id),
                                           pod_min(other->bytes, ending->bytes));
        time_ps = pod_add_ps(time_ps, pod_times_ps(work_ps, other->count));
    }
    return time_ps;
}

int64_t pod_single_step_ps(const pod_single_step *batch)
{
    int64_t last_ps = batch->longest_latency_ps;
    for (int id = 0; id < pod_link_class_count(batch->quotient); id++) {
        for (int i = 0; i < batch->links[id].count; i++) {
            const tally *ending = &batch->links[id].items[i];
            if (ending->count > 0)
                last_ps = pod_max(last_ps,
                                  pod_add_ps(end_ps(batch, id, ending), ending->longest_tail_ps));
        }
    }
    return last_ps;
}

void pod_single_step_count_bytes(const pod_single_step *batch, int64_t *class_bytes)
{
    for (int id = 0; id < pod_link_class_count(batch->quotient); id++) {
        const tallies *link = &batch->links[id];
        int copies = pod_flow_copies(batch->quotient, pod_simulated_link(batch->quotient, id));
        for (int i = 0; i < link->count; i++)
            class_bytes[id] += link->items[i].bytes * link->items[i].count * copies;
    }
}
