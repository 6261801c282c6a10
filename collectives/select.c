#include "collectives/select.h"

#include "collectives/bounds/bound.h"
#include "collectives/timing/start.h"

#include <math.h>

/* Once one schedule is timed, a rival is tried only if that takes under about a second, or ten if
 * it looks much faster or was asked for by name. */
#define RIVAL_FLOWS 4e6
#define FAVOURITE_FLOWS 4e7
/* More chunks must gain this much to be worth their messages. */
#define CHUNKS_MUST_GAIN 0.01
/* A graph has no shortcuts, and its synthesized schedule is hard to beat, so rivals get less. */
#define FLOWS_BESIDE_SYNTHESIS 5e5
#define FAVOURITE_FLOWS_BESIDE_SYNTHESIS 1.5e6
/* They get less still if the best is within this factor of the lower bound. */
#define ROOM_FACTOR 1.1
#define FLOWS_WITHOUT_ROOM 2e5
/* The work that synthesis may need if it was not asked for: about two seconds' worth on a graph,
 * and a tenth of a second's on a torus, which the written algorithms suit. */
#define SYNTHESIS_WORK_ON_GRAPH 2.5e8
#define SYNTHESIS_WORK_ON_TORUS 1e7
/* A schedule that is this near the least possible time is left to stand. */
#define NEAR_FACTOR 1.05
enum { CHUNKS_FACTOR = 4, MOST_CHUNKS = 64 };
/* A synthesized schedule has no shortcuts, so on a larger torus even small groups take seconds. */
enum { MOST_SYNTHESIZED_TORUS_DEVICES = 2048 };
enum { LARGE_GRAPH_CHIPS = 128, LEAST_ROTATION_STEPS = 8 };

typedef struct selector {
    pod_arena *arena;
    pod_planner planner;
    const pod_algorithm *only; /* the one that was asked for, or NULL */
    pod_selection *best;
    pod_arena *best_arena;
    bool rivals_get_less;
    int64_t bound_ps;   /* on a graph; else 0 */
    int untried_chunks; /* of the best schedule's algorithm; 0 if none were too many */
} selector;

static bool is_leading(const selector *c, const pod_algorithm *algorithm)
{
    return c->best->schedule && c->best->schedule->algorithm == algorithm->name;
}

/* The first schedule has no deadline. Each later one must beat the best so far. */
static pod_timing_limits limits_for(const selector *c, const pod_algorithm *algorithm, int chunks)
{
    if (!c->best->schedule)
        return (pod_timing_limits){.deadline_ps = POD_FOREVER_PS, .most_flows = POD_MOST_FLOWS};
    double must_gain = chunks > 1 ? CHUNKS_MUST_GAIN : 0;
    pod_timing_limits limits = {.deadline_ps =
                                    (int64_t)((double)c->best->timing.time_ps * (1 - must_gain)),
                                .most_flows = c->only ? FAVOURITE_FLOWS : RIVAL_FLOWS,
                                .most_promising_flows = chunks == 1 ? FAVOURITE_FLOWS : 0};
    if (c->rivals_get_less && !algorithm->is_synthesized) {
        bool has_room = (double)c->best->timing.time_ps > ROOM_FACTOR * (double)c->bound_ps;
        limits.most_flows = has_room ? FLOWS_BESIDE_SYNTHESIS : FLOWS_WITHOUT_ROOM;
        limits.most_promising_flows = has_room ? FAVOURITE_FLOWS_BESIDE_SYNTHESIS : 0;
        limits.deadline_ps += c->best->schedule->chunks_per_block > 0; /* it loses a tie */
    }
    return limits;
}

/* `arena` holds the schedule and its time. */
static void select_schedule(selector *c, pod_arena *arena, const pod_schedule *schedule,
                            pod_network_time timing)
{
    if (c->best_arena)
        pod_arena_destroy(c->best_arena);
    c->best_arena = arena;
    c->best->schedule = schedule;
    c->best->timing = timing;
    c->untried_chunks = 0;
    c->rivals_get_less |= schedule->chunks_per_block > 0;
}

/* Sets *out_wants_chunks to whether more chunks are worth a try. They gain less and cost more the
 * more there are, so once they lose to fewer they go on losing. */
static pod_status try_schedule(selector *c, const pod_algorithm *algorithm, int chunks,
                               bool *out_wants_chunks, pod_error *err)
{
    pod_planner planner = c->planner;
    planner.arena = pod_arena_child(c->arena);
    planner.chunks = chunks;
    const pod_schedule *schedule = pod_plan_schedule(&planner, algorithm);
    *out_wants_chunks = false;
    if (planner.is_too_large)
        POD_PUSH(c->arena, &c->best->untried, algorithm->name);
    if (planner.is_too_large || (planner.is_redundant && !c->only)) {
        pod_arena_destroy(planner.arena);
        return POD_OK;
    }

    pod_network_time timing;
    pod_timing_limits limits = limits_for(c, algorithm, chunks);
    POD_TRY(pod_time_schedules(planner.arena, planner.network, &schedule, 1, limits, &timing, err));
    bool wins = timing.time_ps < limits.deadline_ps;
    bool can_be_cut = planner.collective->elements > planner.collective->groups.size;
    *out_wants_chunks = can_be_cut && planner.can_pipeline && !timing.too_large &&
                        (wins || !is_leading(c, algorithm));
    if (timing.too_large && chunks == 1)
        POD_PUSH(c->arena, &c->best->untried, algorithm->name);
    else if (timing.too_large && is_leading(c, algorithm))
        c->untried_chunks = chunks;
    if (wins)
        select_schedule(c, planner.arena, schedule, timing);
    else
        pod_arena_destroy(planner.arena);
    return POD_OK;
}

static pod_status try_algorithm(selector *c, const pod_algorithm *algorithm, pod_error *err)
{
    bool goes_on = pod_algorithm_does(algorithm, c->planner.collective->kind);
    for (int chunks = 1; goes_on && chunks <= MOST_CHUNKS; chunks *= CHUNKS_FACTOR)
        POD_TRY(try_schedule(c, algorithm, chunks, &goes_on, err));
    return POD_OK;
}

static bool is_near(const selector *c, int64_t least_ps)
{
    return c->best->schedule && (double)c->best->timing.time_ps <= NEAR_FACTOR * (double)least_ps;
}

static int64_t quick_bound_ps(pod_arena *arena, const pod_network *network,
                              const pod_collective *collective)
{
    return pod_lower_bound(pod_bounder_create(arena, network, false), collective).time_ps;
}

/* A healthy torus runs the written algorithms, as a real pod does, and synthesis can beat those.
 * So that a fault never looks like a gain, the damaged torus is held to the healthy one's time,
 * plus what the faults add to the lower bound. */
static pod_status find_least_time(const selector *c, pod_arena *scratch, int64_t bound_ps,
                                  int64_t *out_ps, pod_error *err)
{
    const pod_collective *collective = c->planner.collective;
    const pod_network *healthy = pod_without_faults(scratch, c->planner.network);
    pod_selection selection;
    POD_TRY(pod_select_schedule(scratch, healthy, collective, NULL, &selection, err));
    *out_ps = pod_add_ps(selection.timing.time_ps,
                         pod_max(bound_ps - quick_bound_ps(scratch, healthy, collective), 0));
    return POD_OK;
}

static pod_status try_synthesis_on_torus(selector *c, pod_error *err)
{
    const pod_collective *collective = c->planner.collective;
    if (!pod_algorithm_does(pod_synthesizer(), collective->kind) || collective->groups.size == 1)
        return POD_OK;
    pod_arena *scratch = pod_arena_child(c->arena);
    int64_t bound_ps = quick_bound_ps(scratch, c->planner.network, collective);
    if (c->planner.network->has_faults && !is_near(c, bound_ps) &&
        pod_least_synthesis_work(collective) <= c->planner.most_work)
        POD_TRY(find_least_time(c, scratch, bound_ps, &c->planner.least_ps, err));
    pod_arena_destroy(scratch);
    return is_near(c, pod_max(bound_ps, c->planner.least_ps))
               ? POD_OK
               : try_algorithm(c, pod_synthesizer(), err);
}

static double busiest_link_ps(pod_arena *arena, const pod_network *network,
                              const pod_network_time *timing)
{
    int64_t *bytes = POD_NEW(arena, int64_t, network->link_count);
    pod_count_link_bytes(timing, 1, bytes);
    double most_ps = 0;
    for (int link = 0; link < network->link_count; link++)
        most_ps = fmax(most_ps, (double)bytes[link] * network->links[link].ps_per_byte);
    return most_ps;
}

/* Behind switches the written algorithms already take few steps, so synthesis can gain only where
 * they load some link with more than they must. A written broadcast is the exception, since it
 * takes the steps of both a scatter and a gather. */
static bool leaves_little_to_gain(const selector *c)
{
    const pod_network *network = c->planner.network;
    const pod_collective *collective = c->planner.collective;
    if (!c->best->schedule)
        return false;
    pod_arena *scratch = pod_arena_child(c->arena);
    int64_t bound_ps = c->bound_ps;
    bool leaves_little =
        is_near(c, bound_ps + pod_collective_start_ps(scratch, network, collective)) ||
        (network->wiring->switches.count > 0 && collective->kind != POD_BROADCAST &&
         !c->untried_chunks &&
         busiest_link_ps(scratch, network, &c->best->timing) <= NEAR_FACTOR * (double)bound_ps);
    pod_arena_destroy(scratch);
    return leaves_little;
}

/* Whether its symmetry makes the written algorithms much quicker to time than synthesis is, as long
 * as it has no faults. */
static bool is_large_regular_graph(const pod_network *network)
{
    return network->torus.chip_count >= LARGE_GRAPH_CHIPS &&
           network->wiring->rotation.steps >= LEAST_ROTATION_STEPS;
}

static bool crosses_slices(const pod_network *network, const pod_groups *groups)
{
    for (int i = 1; i < groups->size; i++)
        if (pod_device_coordinate(network, groups->members[i], POD_AXIS_SLICE) !=
            pod_device_coordinate(network, groups->members[0], POD_AXIS_SLICE))
            return true;
    return false;
}

static pod_status try_written(selector *c, const pod_algorithm *first, pod_error *err)
{
    for (const pod_algorithm *rival = first; rival->name; rival++)
        if (!rival->is_synthesized && (!rival->is_for_faults || c->planner.network->has_faults))
            POD_TRY(try_algorithm(c, rival, err));
    return POD_OK;
}

/* The synthesized schedule goes last, and only if there are faults or a graph between the slices.
 */
static pod_status hold_contest_on_torus(selector *c, pod_error *err)
{
    const pod_network *network = c->planner.network;
    c->planner.most_work = SYNTHESIS_WORK_ON_TORUS;
    POD_TRY(try_written(c, pod_algorithms, err));
    bool is_irregular =
        (network->has_faults && network->device_count <= MOST_SYNTHESIZED_TORUS_DEVICES) ||
        (network->dcn && crosses_slices(network, &c->planner.collective->groups));
    return is_irregular ? try_synthesis_on_torus(c, err) : POD_OK;
}

/* The synthesized schedule goes first, since its time spares most of the others theirs. On a large
 * and regular graph it follows those that are quick to time, if they leave room to gain. With a
 * fault, the only one is `hierarchical`, which heads the list. */
static pod_status hold_contest_on_graph(selector *c, pod_error *err)
{
    const pod_network *network = c->planner.network;
    c->planner.most_work = SYNTHESIS_WORK_ON_GRAPH;
    pod_arena *scratch = pod_arena_child(c->arena);
    c->bound_ps = quick_bound_ps(scratch, network, c->planner.collective);
    pod_arena_destroy(scratch);
    if (is_large_regular_graph(network) && !network->has_faults) {
        POD_TRY(try_written(c, pod_algorithms, err));
        return leaves_little_to_gain(c) ? POD_OK : try_algorithm(c, pod_synthesizer(), err);
    }
    const pod_algorithm *next = pod_algorithms;
    c->rivals_get_less = is_large_regular_graph(network) && network->wiring->switches.count > 0;
    if (c->rivals_get_less)
        POD_TRY(try_algorithm(c, next++, err));
    if (!leaves_little_to_gain(c))
        POD_TRY(try_algorithm(c, pod_synthesizer(), err));
    return try_written(c, next, err);
}

static pod_status hold_contest(selector *c, pod_error *err)
{
    return pod_is_graph(c->planner.network) ? hold_contest_on_graph(c, err)
                                            : hold_contest_on_torus(c, err);
}

pod_status pod_select_schedule(pod_arena *arena, const pod_network *network,
                               const pod_collective *collective, const pod_algorithm *algorithm,
                               pod_selection *out, pod_error *err)
{
    *out = (pod_selection){0};
    selector c = {.arena = arena,
                  .planner = {.network = network,
                              .collective = collective,
                              .box = pod_grid_along_axes(arena, network, &collective->groups)},
                  .only = algorithm,
                  .best = out};
    POD_TRY(algorithm ? try_algorithm(&c, algorithm, err) : hold_contest(&c, err));
    if (out->schedule && c.untried_chunks)
        POD_PUSH(arena, &out->untried,
                 pod_format(arena, "%s in %d chunks", out->schedule->algorithm, c.untried_chunks));
    if (c.bound_ps > 0 && is_near(&c, c.bound_ps))
        out->untried.count = 0; /* since none of them could gain much */
    const char *name = pod_collective_names[collective->kind];
    if (!out->schedule && algorithm == pod_synthesizer() && out->untried.count)
        return pod_fail(err, POD_ECANNOT,
                        "this %s is too large to synthesize; choose another algorithm, smaller "
                        "groups or a smaller pod",
                        name);
    if (!out->schedule && out->untried.count)
        return pod_fail(
            err, POD_ECANNOT,
            "this %s by %s is above the limit of %.0e flows to simulate; choose another "
            "algorithm or a smaller pod",
            name, pod_join(arena, &out->untried, " or "), POD_MOST_FLOWS);
    if (!out->schedule)
        return pod_fail(err, POD_EINVAL, "this %s takes longer than the limit of 53 days", name);
    return POD_OK;
}
