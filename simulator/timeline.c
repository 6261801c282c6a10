/* Finds the cost of each fusion, and hands each block to the scheduler. A loop's body is scheduled
 * once, and its time is counted for each trip. */
#include "simulator/timeline.h"

#include "base/units.h"
#include "chip/cost/fusion.h"
#include "chip/cost/grouped_matmul.h"
#include "chip/cost/software.h"
#include "compiler/buffer_assignment.h"
#include "simulator/trips.h"

#include <math.h>

/* An assumption that changes the time by less than this share gets no note. */
#define NOTABLE_SHARE 0.02
enum { ALL_LINKS = (1 << POD_AXIS_COUNT) - 1 };

typedef struct origin {
    pod_node *producer;
    const pod_fusions *block;
} origin;

typedef struct simulator {
    pod_scheduler scheduler;
    pod_costing costing;
    pod_timeline *timeline;
    origin *origins;         /* by value id */
    double resident_gain_ps; /* from the argument that stays on the chip */
} simulator;

static pod_status simulate_block(simulator *s, pod_fusions *fusions, int64_t runs,
                                 pod_region_time *region, pod_times *out, pod_error *err);

/* The share of a matmul's traffic that could be fetched before its turn. Which matrices a grouped
 * matmul needs is not known until then. */
static double early_share(const simulator *s, const pod_node *n)
{
    if (n->fusion->matmul && n->fusion->matmul->code == POD_OP_RAGGED_DOT)
        return 0;
    double bytes = 0;
    for (int i = 0; n->fusion->matmul && i < n->fusion->reads.count; i++)
        if (!n->producers[i])
            bytes += pod_read_hbm_bytes(&s->costing, &n->fusion->reads.items[i]);
    return fmin(1, bytes / fmax(n->cost.hbm_bytes, 1));
}

static pod_status count_resident_gain(simulator *s, const pod_node *n, pod_error *err)
{
    for (int i = 0; i < n->fusion->reads.count; i++) {
        if (n->fusion->reads.items[i].value != s->costing.memory_spaces.argument)
            continue;
        pod_costing from_hbm = s->costing;
        from_hbm.memory_spaces.argument = NULL;
        pod_cost cost;
        POD_TRY(pod_fusion_cost(&from_hbm, n->fusion, &cost, err));
        s->resident_gain_ps +=
            (double)(pod_cost_ps(&cost) - pod_cost_ps(&n->cost)) * (double)n->event->runs;
        break;
    }
    return POD_OK;
}

static int64_t slowed_ps(const simulator *s, int64_t time_ps)
{
    return pod_ceil_ps((double)time_ps * s->scheduler.options.slowdown);
}

static pod_status time_computation(simulator *s, pod_node *n, pod_error *err)
{
    pod_cost *cost = &n->cost;
    POD_TRY(pod_fusion_cost(&s->costing, n->fusion, cost, err));
    POD_TRY(count_resident_gain(s, n, err));
    pod_add_software_cost(&s->scheduler.executable->topology->hardware.software, n->fusion, cost);
    double slowdown = s->scheduler.options.slowdown;
    double busy_share = 1 - (n->fusion->matmul ? n->fusion->matmul : n->fusion->op)->idle_share;
    cost->compute_ps = pod_ceil_ps((double)cost->compute_ps * slowdown * busy_share);
    cost->memory_ps = pod_ceil_ps((double)cost->memory_ps * slowdown * busy_share);
    cost->sparse_core_ps = slowed_ps(s, cost->sparse_core_ps);
    n->early_ps = pod_min((int64_t)((double)cost->memory_ps * early_share(s, n)), cost->memory_ps);
    if (n->early_ps < cost->overhead_ps) /* not worth a transfer of its own */
        n->early_ps = 0;
    cost->hbm_bytes *= busy_share;
    cost->padded_flops *= busy_share;
    n->own = pod_times_of_cost(cost);
    n->own.scalar_ps = slowed_ps(s, pod_fusion_scalar_ps(s->costing.chip, n->fusion));
    return POD_OK;
}

static void note_assumption(simulator *s, const pod_fusion *fusion, const char *what)
{
    s->timeline->knows_all_traffic &= !fusion->communicates;
    const char *text =
        pod_format(s->scheduler.arena, "the %s at %s depends on the data, and is timed %s%s",
                   pod_op_name(fusion->op),
                   fusion->op->location ? fusion->op->location : "an unknown place", what,
                   fusion->communicates
                       ? "; only a run with values shows that all devices join its collectives"
                       : "");
    pod_strings_include(s->scheduler.arena, &s->timeline->assumptions, text);
}

static void note_even_load(simulator *s)
{
    s->timeline->knows_all_traffic = false;
    pod_strings_include(s->scheduler.arena, &s->timeline->assumptions,
                        "a ragged all-to-all is timed for an even load: each device sends as many "
                        "rows as the smaller of its buffers holds, in equal parts, and ragged dots "
                        "skip the rows that stay empty");
}

/* Gives the time that one run of a while or a case spends in a region. Where the runs differ, that
 * is their mean, so it may be a share of a whole number of passes. */
static pod_status time_region(simulator *s, const pod_fusion *fusion, const pod_event *event,
                              int region, pod_times *out, pod_error *err)
{
    double passes = pod_region_passes(&s->scheduler.options.flow,
                                      s->scheduler.executable->assumed_trips, fusion->op, region);
    pod_region_time *time = &event->regions[region];
    time->passes = (int64_t)fmin(ceil(passes), (double)POD_FOREVER_PS);
    bool is_whole = passes == ceil(passes);
    int64_t runs = is_whole ? pod_saturating_times(event->runs, time->passes)
                            : llround(fmin((double)event->runs * passes, (double)POD_FOREVER_PS));
    POD_TRY(simulate_block(s, &fusion->regions[region], runs, time, out, err));
    pod_scale_times(out, is_whole ? 1 : passes / ceil(passes));
    return POD_OK;
}

static bool is_assumed(const simulator *s, const pod_op *op)
{
    return pod_depends_on_data(op) && !pod_flow_follows(&s->scheduler.options.flow, op);
}

/* The scalar unit works beside the others, so a loop waits for it only if it is the slowest. Each
 * test ends in a jump, and takes its share of that wait. */
static void wait_for_scalar_unit(const simulator *s, pod_region_time *test, pod_times *loop)
{
    int64_t jump_ps = slowed_ps(s, pod_scalar_ps(s->costing.chip, 1));
    loop->scalar_ps = pod_add_ps(loop->scalar_ps, pod_times_ps(jump_ps, test->passes));
    test->pass_ps += pod_max(loop->scalar_ps - loop->total_ps, 0) / test->passes;
    pod_stretch_times(loop, loop->scalar_ps, POD_COMPUTING);
}

static pod_status time_loop(simulator *s, const pod_fusion *fusion, const pod_event *event,
                            pod_times *out, pod_error *err)
{
    int assumed_trips = s->scheduler.executable->assumed_trips;
    const pod_flow *flow = &s->scheduler.options.flow;
    if (is_assumed(s, fusion->op))
        note_assumption(s, fusion,
                        pod_format(s->scheduler.arena, "for %d trip%s (see --trips)", assumed_trips,
                                   assumed_trips == 1 ? "" : "s"));
    if (pod_flow_guesses(flow, fusion->op))
        note_assumption(s, fusion,
                        pod_format(s->scheduler.arena,
                                   "for the %.0f trips that it makes on zeros (see --trips)",
                                   pod_region_passes(flow, assumed_trips, fusion->op, 1)));
    for (int r = 0; r < 2; r++) {
        pod_times region;
        POD_TRY(time_region(s, fusion, event, r, &region, err));
        pod_add_times(out, &region, 1);
    }
    wait_for_scalar_unit(s, &event->regions[0], out);
    return POD_OK;
}

static void cancel_runs(const simulator *s, const pod_fusions *fusions)
{
    for (int t = 0; t < fusions->list.count; t++) {
        const pod_fusion *fusion = &fusions->list.items[t];
        s->timeline->events[fusion->id].runs = 0;
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            cancel_runs(s, &fusion->regions[r]);
    }
}

/* Each branch counts for the share of the runs that take it. A trace shows the one that counts
 * most. */
static pod_status time_taken_branches(simulator *s, const pod_fusion *fusion,
                                      const pod_event *event, pod_times *out, pod_error *err)
{
    int shown = 0;
    int64_t most_ps = -1;
    for (int r = 0; r < fusion->op->regions.count; r++) {
        pod_times branch;
        POD_TRY(time_region(s, fusion, event, r, &branch, err));
        pod_add_times(out, &branch, 1);
        if (event->regions[r].passes > 0 && branch.total_ps > most_ps) {
            most_ps = branch.total_ps;
            shown = r;
        }
    }
    for (int r = 0; r < fusion->op->regions.count; r++)
        event->regions[r].passes = r == shown;
    return POD_OK;
}

static pod_status time_branches(simulator *s, const pod_fusion *fusion, const pod_event *event,
                                pod_times *out, pod_error *err)
{
    if (fusion->op->taken_branches) /* The devices' own clocks will follow their own branches. */
        s->timeline->knows_all_traffic &= !fusion->communicates;
    else if (is_assumed(s, fusion->op))
        note_assumption(s, fusion, "by its slowest branch");
    else
        return time_taken_branches(s, fusion, event, out, err);
    int slowest = 0;
    for (int r = 0; r < fusion->op->regions.count; r++) {
        pod_times branch;
        event->regions[r].passes = 1;
        POD_TRY(
            simulate_block(s, &fusion->regions[r], event->runs, &event->regions[r], &branch, err));
        if (pod_max(branch.total_ps, branch.scalar_ps) > pod_max(out->total_ps, out->scalar_ps)) {
            *out = branch;
            slowest = r;
        }
    }
    for (int r = 0; r < fusion->op->regions.count; r++) {
        event->regions[r].passes = r == slowest;
        if (r != slowest)
            cancel_runs(s, &fusion->regions[r]);
    }
    return POD_OK;
}

static void time_transfer(const simulator *s, pod_node *n)
{
    const pod_hardware *hardware = &s->scheduler.executable->topology->hardware;
    const pod_op *op = n->fusion->op;
    double bytes_per_s = hardware->host.pcie_gbytes_per_s_per_chip * 1e9 / hardware->chip.devices;
    n->own.total_ps = n->own.host_ps =
        pod_ceil_ps((double)pod_pcie_bytes(op) * POD_PS_PER_S / bytes_per_s);
    n->resources = 1U << (pod_goes_to_host(op) ? POD_PCIE_TO_HOST : POD_PCIE_FROM_HOST);
}

static void find_producers(simulator *s, const pod_fusions *block, pod_node *n)
{
    const pod_op *op = n->fusion->op;
    n->producers = POD_NEW(s->scheduler.scratch, pod_node *, n->fusion->reads.count);
    for (int i = 0; i < n->fusion->reads.count; i++) {
        const origin *from = &s->origins[n->fusion->reads.items[i].value->id];
        pod_node *producer = n->producers[i] = from->block == block ? from->producer : NULL;
        if (producer && !producer->first_user && !pod_is_bitcast(op))
            producer->first_user = n;
    }
    for (int i = 0; i < n->fusion->writes.count; i++) {
        const pod_value *written = n->fusion->writes.items[i];
        s->origins[written->id] = (origin){n, block};
        if (!pod_only_bitcasts(n->fusion) && !pod_is_offloaded(written))
            n->result_bytes += pod_type_packed_bytes(&written->type);
    }
}

static bool only_copies_on_host(const pod_fusion *fusion)
{
    const pod_values *results = &fusion->op->results;
    return !fusion->regions && !fusion->op->runs_on_host && results->count > 0 &&
           pod_is_offloaded(results->items[0]);
}

/* A kernel's remote copies share the links while it computes, and it ends when they all have. The
 * bytes that its body sends for its values are not those. */
static pod_status time_kernel(simulator *s, pod_node *n, pod_error *err)
{
    POD_TRY(time_computation(s, n, err));
    s->timeline->knows_all_traffic &= !n->fusion->communicates;
    const pod_kernel_call *kernel = n->fusion->op->kernel;
    if (kernel->kind == POD_KERNEL_ATTENTION && kernel->attention.mask_table != POD_NO_TABLE)
        note_assumption(s, n->fusion, "with no block skipped, since its mask is not a constant");
    const pod_collective_instances *copies =
        pod_remote_copies_of(&s->scheduler.executable->collectives, n->fusion);
    if (copies->count == 0)
        return POD_OK;
    const int64_t *times_ps;
    POD_TRY(pod_time_batch(s->scheduler.contention,
                           (const pod_collective_instance *const *)copies->items, copies->count,
                           &times_ps, err));
    for (int i = 0; i < copies->count; i++) {
        n->resources |= copies->items[i]->use.axes;
        n->own.network_ps = pod_max(n->own.network_ps, times_ps[i]);
    }
    pod_stretch_times(&n->own, n->own.network_ps, POD_WAITING_FOR_NETWORK);
    return POD_OK;
}

static void note_expansion(const simulator *s, const pod_op *ragged_dot)
{
    if (pod_ragged_dot_is_expanded(s->costing.chip, ragged_dot))
        pod_strings_include(
            s->scheduler.arena, &s->timeline->assumptions,
            "on this chip, XLA was measured to multiply every row of a ragged_dot by "
            "every group; a gmm kernel or ragged_dot_tiling avoids that, and --set "
            "chip.expands_ragged_dots=false times a compiler that does not");
}

static pod_status time_alone(simulator *s, pod_node *n, pod_error *err)
{
    const pod_op *op = n->fusion->op;
    n->is_async =
        op->code == POD_OP_COLLECTIVE || pod_crosses_pcie(op) || only_copies_on_host(n->fusion);
    if (pod_crosses_pcie(op)) {
        time_transfer(s, n);
        return POD_OK;
    }
    if (op->code == POD_OP_COLLECTIVE) {
        n->collective = pod_instance_of(&s->scheduler.executable->collectives, op);
        n->resources = n->collective->use.axes;
        if (op->collective->is_ragged)
            note_even_load(s);
        return POD_OK;
    }
    if (n->fusion->regions)
        n->event->regions = POD_NEW(s->scheduler.arena, pod_region_time, op->regions.count);
    if (op->code == POD_OP_KERNEL)
        return time_kernel(s, n, err);
    if (op->code == POD_OP_RAGGED_DOT)
        note_expansion(s, op);
    n->resources = n->fusion->communicates ? ALL_LINKS : 0;
    return op->code == POD_OP_WHILE  ? time_loop(s, n->fusion, n->event, &n->own, err)
           : op->code == POD_OP_CASE ? time_branches(s, n->fusion, n->event, &n->own, err)
                                     : time_computation(s, n, err);
}

/* Gives the time of all the region's trips in a row. It has `runs` in all of the program. */
static pod_status simulate_block(simulator *s, pod_fusions *fusions, int64_t runs,
                                 pod_region_time *region, pod_times *out, pod_error *err)
{
    pod_node *nodes = POD_NEW(s->scheduler.scratch, pod_node, fusions->list.count);
    const pod_node *last_host_call = NULL;
    for (int i = 0; i < fusions->list.count; i++) {
        nodes[i].fusion = &fusions->list.items[i];
        if (nodes[i].fusion->calls_host) {
            nodes[i].follows = last_host_call;
            last_host_call = &nodes[i];
        }
        nodes[i].event = &s->timeline->events[nodes[i].fusion->id];
        nodes[i].event->runs = runs;
        nodes[i].event->mean_share = 1;
        find_producers(s, fusions, &nodes[i]);
        POD_TRY(time_alone(s, &nodes[i], err));
    }
    return pod_schedule_trips(&s->scheduler, nodes, fusions, region, out, err);
}

static void note_resident_argument(const simulator *s)
{
    pod_arena *arena = s->scheduler.arena;
    const pod_memory_spaces *memory_spaces = &s->costing.memory_spaces;
    if (s->resident_gain_ps <= NOTABLE_SHARE * (double)s->timeline->times.total_ps)
        return;
    POD_PUSH(arena, &s->timeline->assumptions,
             pod_format(arena,
                        "an operand is taken to stay on the chip from run to run (%.0f%% of %s), "
                        "which saves up to %s; if it changes, leave out --same-operands",
                        floor(100 * memory_spaces->argument_share),
                        pod_array_label(arena, memory_spaces->argument),
                        pod_format_seconds(arena, s->resident_gain_ps / POD_PS_PER_S)));
}

pod_status pod_timeline_simulate(pod_arena *arena, pod_contention *contention,
                                 pod_timeline_options options, pod_timeline *out, pod_error *err)
{
    const pod_executable *executable = contention->executable;
    pod_fusions *fusions = pod_fusions_copy(arena, executable->fusions);
    *out = (pod_timeline){.order = fusions,
                          .events = POD_NEW(arena, pod_event, fusions->id_count),
                          .knows_all_traffic = true};
    pod_arena *scratch = pod_arena_child(arena);
    const pod_graph *graph = executable->device_graph;
    const pod_chip_spec *chip = &executable->topology->hardware.chip;
    simulator s = {.scheduler = {arena, scratch, executable, contention, options},
                   .costing = {.chip = chip,
                               .skipped_share = options.skipped_share,
                               .memory_spaces = pod_assign_memory_spaces(
                                   scratch, chip, graph, fusions, options.has_same_operands)},
                   .timeline = out,
                   .origins = POD_NEW(scratch, origin, graph->value_count)};
    pod_region_time main = {.passes = 1};
    POD_TRY(simulate_block(&s, fusions, 1, &main, &out->times, err));
    pod_stretch_times(&out->times, out->times.scalar_ps, POD_COMPUTING);
    out->schedule_ps = out->times.total_ps;
    out->tasks = main.tasks;
    out->keeps_argument = s.costing.memory_spaces.argument != NULL;
    note_resident_argument(&s);
    pod_arena_destroy(scratch);
    return POD_OK;
}
