/* The candidates are the fastest schedule on the pod and on each of its detours (ici/detours.h),
 * and each of those again with its load spread (ici/spread.h). The static one comes first, and
 * stays unless another is faster. */
#include "collectives/adaptive.h"

#include "collectives/timing/estimate.h"
#include "ici/spread.h"

#include <stdlib.h>
#include <string.h>

/* Listing a schedule's messages and timing them with no symmetry takes seconds at this many flows.
 */
#define MOST_SPREAD_FLOWS 1e8
#define UNTRIED_NAME "spread routes"

typedef struct contest {
    pod_arena *arena;
    const pod_network *pod;
    const pod_collective *collective;
    const pod_algorithm *algorithm; /* that was asked for, or NULL */
    pod_selection best;
    int64_t healthy_ps; /* 0 until it is needed */
    bool is_too_large;
} contest;

/* What one chip sends, while it is being summed. */
typedef struct tally {
    pod_send_list sends;
    int64_t *bytes; /* by chip */
    POD_LIST(int) receivers;
} tally;

static void tally_phase(const pod_network *network, tally *t, pod_step step, int device)
{
    int from = pod_working_chip(network, device);
    if (step.channel->grid->cell_of[device] == POD_NO_MEMBER)
        return;
    for (; step.index < step.phase->step_count; step.index++) {
        pod_send_list_fill(&t->sends, &step, device);
        for (const pod_message *m = t->sends.sent; m < t->sends.sent + t->sends.sent_count; m++) {
            int to = pod_working_chip(network, m->to_device);
            if (to == from || m->bytes == 0 ||
                pod_slice_start(network, to) != pod_slice_start(network, from))
                continue;
            if (t->bytes[to] == 0)
                POD_PUSH(t->sends.arena, &t->receivers, to);
            t->bytes[to] += m->bytes;
        }
    }
}

static int compare_ints(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static pod_chip_demand take_demand(pod_arena *arena, tally *t)
{
    int count = t->receivers.count;
    pod_chip_demand demand = {count, POD_NEW(arena, int, count), POD_NEW(arena, int64_t, count)};
    for (int i = 0; i < count; i++)
        demand.receivers[i] = t->receivers.items[i];
    qsort(demand.receivers, count, sizeof(int), compare_ints);
    for (int i = 0; i < count; i++) {
        demand.bytes[i] = t->bytes[demand.receivers[i]];
        t->bytes[demand.receivers[i]] = 0;
    }
    t->receivers.count = 0;
    return demand;
}

static const pod_chip_demand *demands_of(pod_arena *arena, const pod_network *network,
                                         const pod_job *job)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_chip_demand *demands = POD_NEW(arena, pod_chip_demand, network->chip_count);
    pod_steps phases = pod_first_steps(scratch, job, 1);
    tally t = {pod_send_list_make(scratch, network),
               .bytes = POD_NEW(scratch, int64_t, network->chip_count)};
    for (int chip = 0; chip < network->chip_count; chip++) {
        pod_checkpoint(arena);
        for (int device = 0; device < network->device_count; device++) {
            if (pod_working_chip(network, device) != chip)
                continue;
            for (int i = 0; i < phases.count; i++)
                tally_phase(network, &t, phases.items[i], device);
        }
        demands[chip] = take_demand(arena, &t);
    }
    pod_arena_destroy(scratch);
    return demands;
}

static bool can_afford(pod_arena *arena, const pod_network *network, const pod_job *job,
                       const pod_groups *groups)
{
    int senders = (int)pod_ceil_div(groups->count * groups->size, network->hardware->chip.devices);
    if (!pod_can_spread(network, senders))
        return false;
    pod_quotient quotient = pod_quotient_identity(arena, network);
    return pod_estimate_jobs(arena, &quotient, job, 1).flows <= MOST_SPREAD_FLOWS;
}

/* Gives NULL if spreading its load cannot beat the best so far. */
static pod_schedule *spread(contest *c, pod_arena *arena, const pod_network *network,
                            const pod_schedule *schedule)
{
    pod_job job = {.stages = schedule->stages, .stage_count = schedule->stage_count};
    if (!can_afford(arena, network, &job, &c->collective->groups)) {
        c->is_too_large = true;
        return NULL;
    }
    pod_network *routed = pod_arena_copy(arena, network, 1, sizeof *network);
    routed->cache = NULL; /* A later copy may have the same address. */
    routed->routes =
        pod_spread_routes(arena, network, demands_of(arena, network, &job), c->best.timing.time_ps);
    if (!routed->routes)
        return NULL;
    pod_schedule *made = pod_arena_copy(arena, schedule, 1, sizeof *schedule);
    made->network = routed;
    return made;
}

/* The spreading is a heuristic, which could do a little better with a fault than without. */
static pod_status find_healthy_time(contest *c, pod_error *err)
{
    if (!c->pod->has_faults || c->healthy_ps > 0)
        return POD_OK;
    pod_arena *scratch = pod_arena_child(c->arena);
    pod_selection healthy;
    POD_TRY(pod_select_routed_schedule(scratch, pod_without_faults(scratch, c->pod),
                                       (pod_routing){0}, c->collective, c->algorithm, &healthy,
                                       err));
    c->healthy_ps = healthy.timing.time_ps;
    pod_arena_destroy(scratch);
    return POD_OK;
}

static pod_status try_spreading(contest *c, const pod_network *network,
                                const pod_schedule *schedule, pod_error *err)
{
    pod_arena *arena = pod_arena_child(c->arena);
    pod_schedule *made = spread(c, arena, network, schedule);
    pod_network_time timing = {.time_ps = POD_FOREVER_PS};
    if (made) {
        POD_TRY(find_healthy_time(c, err));
        made->least_ps = c->healthy_ps;
        pod_timing_limits limits = {false, c->best.timing.time_ps, MOST_SPREAD_FLOWS, 0};
        POD_TRY(pod_time_schedules(arena, network, &(const pod_schedule *){made}, 1, limits,
                                   &timing, err));
        c->is_too_large |= timing.too_large;
    }
    if (timing.time_ps < c->best.timing.time_ps)
        c->best = (pod_selection){made, timing, c->best.untried};
    else
        pod_arena_destroy(arena);
    return POD_OK;
}

/* Other routes are of no use to a collective that waits for its hops and overheads. */
static bool waits_for_links(pod_arena *arena, const pod_network *network,
                            const pod_network_time *timing)
{
    enum { LEAST_SHARE = 4 };
    pod_arena *scratch = pod_arena_child(arena);
    int64_t *bytes = POD_NEW(scratch, int64_t, network->link_count);
    pod_count_link_bytes(timing, 1, bytes);
    bool waits = false;
    for (int link = 0; link < network->link_count; link++)
        waits |= pod_link_axis(network, link) <= POD_AXIS_Z &&
                 LEAST_SHARE * (double)bytes[link] * network->links[link].ps_per_byte >
                     (double)timing->time_ps;
    pod_arena_destroy(scratch);
    return waits;
}

/* An all-to-all that goes straight to its receivers gives the routes most freedom. */
static pod_status try_spreading_direct(contest *c, const pod_network *network, pod_error *err)
{
    const pod_algorithm *direct;
    POD_TRY(pod_algorithm_find(c->arena, "direct", &direct, err));
    pod_planner planner = {.arena = c->arena,
                           .network = network,
                           .collective = c->collective,
                           .box = pod_grid_along_axes(c->arena, network, &c->collective->groups),
                           .chunks = 1};
    return try_spreading(c, network, pod_plan_schedule(&planner, direct), err);
}

static pod_status try_static_routes(contest *c, const pod_network *network, pod_selection *out,
                                    pod_error *err)
{
    POD_TRY(pod_select_schedule(c->arena, network, c->collective, c->algorithm, out, err));
    if (network != c->pod) {
        pod_schedule *marked = pod_arena_copy(c->arena, out->schedule, 1, sizeof *marked);
        marked->network = network;
        out->schedule = marked;
    }
    if (!c->best.schedule || out->timing.time_ps < c->best.timing.time_ps)
        c->best = *out;
    return POD_OK;
}

static pod_status try_spread_routes(contest *c, const pod_selection *plain, pod_error *err)
{
    const pod_network *network = pod_network_for(plain->schedule, c->pod);
    if (!waits_for_links(c->arena, network, &plain->timing))
        return POD_OK;
    if (plain->schedule->chunks_per_block == 0) /* A listed schedule has routes of its own. */
        POD_TRY(try_spreading(c, network, plain->schedule, err));
    bool may_go_direct = c->collective->kind == POD_ALL_TO_ALL && !c->algorithm &&
                         strcmp(plain->schedule->algorithm, "direct") != 0;
    return may_go_direct ? try_spreading_direct(c, network, err) : POD_OK;
}

pod_status pod_select_routed_schedule(pod_arena *arena, const pod_network *network,
                                      pod_routing routing, const pod_collective *collective,
                                      const pod_algorithm *algorithm, pod_selection *out,
                                      pod_error *err)
{
    contest c = {arena, network, collective, .algorithm = algorithm};
    const pod_network *first =
        routing.detour ? network->detours.items[routing.detour - 1] : network;
    bool adapts = network->hardware->ici.adaptive_routing && !routing.is_static;
    int count = 1 + (adapts ? first->detours.count : 0);
    pod_selection *plain = POD_NEW(arena, pod_selection, count);
    for (int i = 0; i < count; i++)
        POD_TRY(try_static_routes(&c, i ? first->detours.items[i - 1] : first, &plain[i], err));
    for (int i = 0; adapts && i < count; i++)
        POD_TRY(try_spread_routes(&c, &plain[i], err));
    if (c.is_too_large)
        pod_strings_include(arena, &c.best.untried, UNTRIED_NAME);
    *out = c.best;
    return POD_OK;
}

const char *pod_routes_name(const pod_schedule *schedule)
{
    return !schedule->network ? "static" : schedule->network->routes ? "spread" : "detour";
}
