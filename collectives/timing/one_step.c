#include "collectives/timing/one_step.h"

#include "collectives/timing/symmetry.h"
#include "ici/single_step.h"

#include <math.h>
#include <stdlib.h>

/* A flow in a single step costs this share of one in the engine. */
#define TALLIED_FLOW_COST 0.125
/* And this share, if its route must be read from a graph's table. */
#define TABLE_FLOW_COST 0.3
/* A chip in a search for the way around a fault costs this share of a flow in a single step. */
#define SEARCHED_CHIP_COST 0.5

typedef struct transfer {
    int from_device, to_device;
    int64_t bytes;
} transfer;
typedef POD_LIST(transfer) transfers;
typedef POD_LIST(int) link_list;

/* Those that the healthy pod has, and that no message can use now. */
static link_list lost_links(pod_arena *arena, const pod_network *healthy,
                            const pod_network *network)
{
    link_list lost = {0};
    for (int link = 0; network->has_dead_links && link < network->link_count; link++)
        if (healthy->links[link].ps_per_byte > 0 &&
            (network->links[link].ps_per_byte == 0 ||
             network->chip_speed[link / network->port_count] == 0))
            POD_PUSH(arena, &lost, link);
    return lost;
}

/* A link carries as many flows as one chip puts on all the links of its direction. The message of
 * each flow on a lost link is routed twice more, and its receiver is searched from once. */
static double flows_as_if_healthy(const pod_network *network, const pod_stage *stage,
                                  double all_flows, int lost_count)
{
    double chips = network->chip_count, chip_flows = all_flows / chips;
    double message_flows = all_flows / network->device_count / stage->channels.items->grid->size;
    double moved_messages = chip_flows / POD_DIRECTIONS * lost_count;
    double searched_chips = fmin(moved_messages, chips) * chips;
    return chip_flows + 2 * moved_messages * message_flows + SEARCHED_CHIP_COST * searched_chips;
}

pod_one_step_plan pod_plan_one_step(pod_arena *arena, const pod_quotient *quotient,
                                    const pod_stage *stage)
{
    const pod_network *network = quotient->network;
    pod_job job = {.stages = stage, .stage_count = 1};
    pod_one_step_plan plan = {stage, *quotient, pod_estimate_jobs(arena, quotient, &job, 1)};
    bool is_listed = stage->channels.items->phases->listing;
    if (!is_listed && !network->routes && network->has_faults && !pod_is_graph(network) &&
        network->torus.spec.count == 1 && plan.estimate.flows > POD_FEW_FLOWS) {
        const pod_network *healthy = pod_without_faults(arena, network);
        pod_quotient senders = pod_quotient_of_jobs(arena, healthy, &job, 1);
        double flows = flows_as_if_healthy(network, stage, plan.estimate.flows,
                                           lost_links(arena, healthy, network).count);
        if (senders.class_count == 1 && flows < plan.estimate.flows) {
            plan.senders = senders;
            plan.estimate.flows = flows;
        }
    }
    bool is_routed_by_table = pod_is_graph(network) && !is_listed;
    plan.estimate.flows *= is_routed_by_table ? TABLE_FLOW_COST : TALLIED_FLOW_COST;
    return plan;
}

/* The device that lies from `device` as chip `to` lies from chip `from`. */
static int moved_alike(const pod_network *network, int device, int from, int to)
{
    const pod_torus *torus = &network->torus;
    int own = pod_device_chip(network, device), chip = own;
    for (int axis = 0; axis < POD_AXES; axis++)
        chip = pod_torus_shift(torus, chip, axis,
                               torus->coordinates[to].at[axis] - torus->coordinates[from].at[axis]);
    return device + (chip - own) * network->hardware->chip.devices;
}

/* Adds the copies of a message that meet a lost link. `router` holds its healthy route. */
static void add_blocked(const pod_router *router, const link_list *lost, transfer model,
                        transfers *blocked)
{
    const pod_network *healthy = router->network;
    int ports = healthy->port_count;
    for (int hop = 0; hop < router->links.count; hop++) {
        int link = router->links.items[hop];
        for (int i = 0; i < lost->count; i++) {
            if (lost->items[i] % ports != link % ports)
                continue;
            int from = link / ports, to = lost->items[i] / ports;
            POD_PUSH(router->arena, blocked,
                     (transfer){moved_alike(healthy, model.from_device, from, to),
                                moved_alike(healthy, model.to_device, from, to), model.bytes});
        }
    }
}

static int by_receiver(const void *left, const void *right)
{
    const transfer *a = left, *b = right;
    return a->to_device != b->to_device ? a->to_device - b->to_device
                                        : a->from_device - b->from_device;
}

/* A message may be listed more than once. In order of receiver, each needs only one search. */
static void reroute(pod_single_step *batch, pod_router *healthy, const pod_network *network,
                    transfers *blocked)
{
    pod_router router = pod_router_make(healthy->arena, network);
    router.field_budget_bytes = 0;
    if (blocked->count > 1)
        qsort(blocked->items, blocked->count, sizeof *blocked->items, by_receiver);
    for (int i = 0; i < blocked->count; i++) {
        const transfer *t = &blocked->items[i];
        if (i > 0 && by_receiver(t - 1, t) == 0)
            continue;
        pod_checkpoint(router.arena);
        pod_route(healthy, t->from_device, t->to_device, t->bytes);
        pod_single_step_withdraw(batch, healthy);
        pod_route(&router, t->from_device, t->to_device, t->bytes);
        pod_single_step_send(batch, &router);
    }
}

bool pod_run_one_step(pod_arena *arena, const pod_one_step_plan *plan, const pod_link_load *load,
                      int64_t *out_ps)
{
    const pod_network *network = load->quotient.network;
    const pod_channel *channel = plan->stage->channels.items;
    bool is_as_if_healthy = plan->senders.network != network;
    link_list lost =
        is_as_if_healthy ? lost_links(arena, plan->senders.network, network) : (link_list){0};
    transfers blocked = {0};
    pod_send_list sends = pod_send_list_make(arena, network);
    pod_router router = pod_router_make(arena, plan->senders.network);
    pod_single_step *batch = pod_single_step_create(arena, &plan->senders);
    int64_t issue_ps = 0, unmatched = 0;
    for (int cell = 0; cell < channel->grid->cell_count; cell++) {
        int device = channel->grid->device_at[cell];
        if (!pod_quotient_simulates(&plan->senders, device))
            continue;
        pod_checkpoint(arena);
        pod_send_list_fill(&sends, &(pod_step){plan->stage, channel, channel->phases, 0}, device);
        unmatched += sends.sent_count - sends.expected_count;
        issue_ps = pod_max(issue_ps, pod_issue_ps(network, sends.receiver_count));
        for (const pod_message *sent = sends.sent; sent < sends.sent + sends.sent_count; sent++) {
            pod_route_message(&router, device, sent, sent->bytes);
            pod_single_step_send(batch, &router);
            if (lost.count > 0)
                add_blocked(&router, &lost, (transfer){device, sent->to_device, sent->bytes},
                            &blocked);
        }
    }
    if (unmatched != 0)
        return false;
    if (is_as_if_healthy) {
        batch = pod_single_step_expand(batch, &load->quotient);
        reroute(batch, &router, network, &blocked);
    }
    pod_single_step_count_bytes(batch, load->class_bytes);
    *out_ps =
        pod_add_ps(pod_step_overhead_ps(network), pod_max(issue_ps, pod_single_step_ps(batch)));
    return true;
}
