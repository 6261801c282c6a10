/* Finds what each task takes, and hands each block to the scheduler. A loop's body is scheduled
 * once and counted each trip. */
#include "runtime/timeline.h"

#include "chip/residence.h"
#include "chip/task_cost.h"
#include "program/trips.h"
#include "runtime/memory_plan.h"
#include "runtime/scheduler.h"

#include <math.h>

enum { ALL_LINKS = (1 << POD_AXIS_COUNT) - 1 };

typedef struct origin {
    pod_node *maker;
    const pod_tasks *block;
} origin;

typedef struct simulator {
    pod_scheduler scheduler;
    pod_costing costing;
    pod_timeline *timeline;
    origin *origins; /* by value id */
} simulator;

static pod_status simulate_block(simulator *s, pod_tasks *tasks, int64_t runs, int64_t passes,
                                 pod_times *out, pod_error *err);

/* The share of a matmul's traffic that could be fetched before its turn. */
static double early_share(const simulator *s, const pod_node *n)
{
    double bytes = 0;
    for (int i = 0; n->task->matmul && i < n->task->reads.count; i++)
        if (!n->makers[i])
            bytes += pod_read_hbm_bytes(&s->costing, &n->task->reads.items[i]);
    return fmin(1, bytes / fmax(n->cost.hbm_bytes, 1));
}

static pod_status time_computation(const simulator *s, pod_node *n, pod_error *err)
{
    pod_cost *cost = &n->cost;
    POD_TRY(pod_task_cost(&s->costing, n->task, cost, err));
    double slowdown = s->scheduler.options.slowdown;
    double busy_share = n->task->matmul ? 1 - n->task->matmul->idle_share : 1;
    cost->compute_ps = pod_ceil_ps((double)cost->compute_ps * slowdown * busy_share);
    cost->memory_ps = pod_ceil_ps((double)cost->memory_ps * slowdown * busy_share);
    cost->sparse_core_ps = pod_ceil_ps((double)cost->sparse_core_ps * slowdown);
    n->early_ps = pod_min((int64_t)((double)cost->memory_ps * early_share(s, n)), cost->memory_ps);
    if (n->early_ps < cost->overhead_ps) /* not worth a transfer of its own */
        n->early_ps = 0;
    cost->hbm_bytes *= busy_share;
    cost->padded_flops *= busy_share;
    n->own = pod_times_of_cost(cost);
    if (cost->sparse_core_ps > 0)
        POD_PUSH(s->scheduler.arena, &s->timeline->sparse_core_ops, n->task->op);
    return POD_OK;
}

static void assume(simulator *s, const pod_task *task, const char *what)
{
    s->timeline->knows_all_traffic &= !task->communicates;
    const char *text = pod_format(
        s->scheduler.arena, "the %s at %s depends on the data, and is timed %s%s",
        pod_op_name(task->op), task->op->location ? task->op->location : "an unknown place", what,
        task->communicates ? "; only a run with values shows that all devices join its collectives"
                           : "");
    pod_strings_include(s->scheduler.arena, &s->timeline->assumptions, text);
}

static pod_status time_loop(simulator *s, const pod_task *task, int64_t runs, pod_times *out,
                            pod_error *err)
{
    int64_t trips = pod_min(pod_trip_count(task->op), POD_FOREVER_PS - 1);
    if (trips == POD_UNKNOWN_TRIPS) {
        trips = s->scheduler.options.assumed_trips;
        assume(s, task,
               pod_format(s->scheduler.arena, "for %d trip%s (see --trips)", (int)trips,
                          trips == 1 ? "" : "s"));
    }
    for (int r = 0; r < 2; r++) {
        int64_t times = r == 0 ? trips + 1 : trips; /* the test runs once more than the body */
        pod_times region;
        POD_TRY(simulate_block(s, &task->regions[r], runs, times, &region, err));
        pod_add_times(out, &region, 1);
        task->regions[r].passes = times;
    }
    return POD_OK;
}

static pod_status time_branches(simulator *s, const pod_task *task, int64_t runs, pod_times *out,
                                pod_error *err)
{
    assume(s, task, "by its slowest branch");
    int slowest = 0;
    for (int r = 0; r < task->op->regions.count; r++) {
        pod_times branch;
        POD_TRY(simulate_block(s, &task->regions[r], runs, 1, &branch, err));
        if (branch.total_ps > out->total_ps) {
            *out = branch;
            slowest = r;
        }
    }
    task->regions[slowest].passes = 1;
    return POD_OK;
}

static void time_transfer(const simulator *s, pod_node *n)
{
    const pod_hardware *hardware = s->scheduler.exchanges->network->hardware;
    const pod_value *result = n->task->op->results.items[0];
    double bytes_per_s = hardware->host.pcie_gbytes_per_s_per_chip * 1e9 / hardware->chip.devices;
    n->own.total_ps = n->own.host_ps =
        pod_ceil_ps((double)pod_type_bytes(&result->type) * POD_PS_PER_S / bytes_per_s);
    n->lanes = 1U << (pod_is_offloaded(result) ? POD_LANE_TO_HOST : POD_LANE_FROM_HOST);
}

static void find_makers(simulator *s, const pod_tasks *block, pod_node *n)
{
    const pod_op *op = n->task->op;
    n->makers = POD_NEW(s->scheduler.scratch, pod_node *, n->task->reads.count);
    for (int i = 0; i < n->task->reads.count; i++) {
        const origin *from = &s->origins[n->task->reads.items[i].value->id];
        pod_node *maker = n->makers[i] = from->block == block ? from->maker : NULL;
        if (maker && !maker->first_user && op->code != POD_OP_RESHAPE)
            maker->first_user = n;
    }
    for (int i = 0; i < op->results.count; i++) {
        s->origins[op->results.items[i]->id] = (origin){n, block};
        if ((op->code != POD_OP_RESHAPE || n->task->ops.count > 1) &&
            !pod_is_offloaded(op->results.items[i]))
            n->result_bytes += pod_type_bytes(&op->results.items[i]->type);
    }
}

static bool is_on_host(const pod_task *task)
{
    const pod_values *results = &task->op->results;
    return !task->regions && results->count > 0 && pod_is_offloaded(results->items[0]);
}

static pod_status time_alone(simulator *s, pod_node *n, int64_t runs, pod_error *err)
{
    const pod_op *op = n->task->op;
    n->is_mover =
        op->code == POD_OP_COLLECTIVE || op->code == POD_OP_TRANSFER || is_on_host(n->task);
    if (op->code == POD_OP_TRANSFER) {
        time_transfer(s, n);
        return POD_OK;
    }
    if (op->code == POD_OP_COLLECTIVE) {
        n->exchange = pod_exchange_of(s->scheduler.exchanges, op);
        n->exchange->runs = runs;
        n->lanes = n->exchange->use.axes;
        return POD_OK;
    }
    n->lanes = n->task->communicates ? ALL_LINKS : 0;
    return op->code == POD_OP_WHILE  ? time_loop(s, n->task, runs, &n->own, err)
           : op->code == POD_OP_CASE ? time_branches(s, n->task, runs, &n->own, err)
                                     : time_computation(s, n, err);
}

/* HBM's lead at the end of one pass serves the next, as it would if the loop were unrolled. The
 * first pass has to wait for as much. */
static pod_status schedule_passes(const simulator *s, pod_node *nodes, pod_tasks *tasks,
                                  int64_t passes, pod_times *out, pod_error *err)
{
    int count = tasks->list.count;
    pod_pass pass;
    POD_TRY(pod_schedule_pass(&s->scheduler, nodes, count, 0, &pass, err));
    *out = (pod_times){0};
    if (passes > 1 && pass.lead_ps > 0) {
        int64_t first_ps = pass.times.total_ps;
        POD_TRY(pod_schedule_pass(&s->scheduler, nodes, count, pass.lead_ps, &pass, err));
        out->total_ps = out->activity_ps[POD_WAITING_FOR_MEMORY] =
            pod_max(first_ps - pass.times.total_ps, 0);
    }
    pod_add_times(out, &pass.times, passes);
    tasks->list.items = pass.order;
    tasks->list.capacity = count;
    tasks->pass_ps = pass.times.total_ps;
    return POD_OK;
}

/* The time of so many passes in a row, which the program makes `runs` times. */
static pod_status simulate_block(simulator *s, pod_tasks *tasks, int64_t runs, int64_t passes,
                                 pod_times *out, pod_error *err)
{
    pod_node *nodes = POD_NEW(s->scheduler.scratch, pod_node, tasks->list.count);
    for (int i = 0; i < tasks->list.count; i++) {
        pod_task *task = &tasks->list.items[i];
        task->runs = pod_saturating_times(runs, passes);
        nodes[i].task = task;
        find_makers(s, tasks, &nodes[i]);
        POD_TRY(time_alone(s, &nodes[i], task->runs, err));
    }
    return schedule_passes(s, nodes, tasks, passes, out, err);
}

/* Only where it matters, since the run could otherwise seem to beat HBM. */
static void note_resident_argument(const simulator *s, const pod_values *arguments)
{
    pod_arena *arena = s->scheduler.arena;
    for (int i = 0; i < arguments->count; i++) {
        const pod_value *argument = arguments->items[i];
        double saved_s =
            (double)pod_type_bytes(&argument->type) / pod_hbm_bytes_per_s(s->costing.chip);
        if (s->costing.is_on_chip[argument->id] &&
            saved_s > pod_seconds(s->timeline->times.total_ps) / 4)
            POD_PUSH(arena, &s->timeline->assumptions,
                     pod_format(arena,
                                "%s is taken to stay on the chip from run to run; if it changes, "
                                "add --set chip.resident_mib=0",
                                pod_array_label(arena, argument)));
    }
}

pod_status pod_simulate(pod_arena *arena, pod_exchanges *exchanges, pod_tasks *tasks,
                        pod_timeline_options options, pod_timeline *out, pod_error *err)
{
    *out = (pod_timeline){.knows_all_traffic = true};
    pod_arena *scratch = pod_arena_child(arena);
    const pod_graph *program = exchanges->program;
    const pod_chip_spec *chip = &exchanges->network->hardware->chip;
    simulator s = {.scheduler = {arena, scratch, exchanges, options},
                   .costing = {.chip = chip,
                               .has_many_matmuls = pod_count_matmuls(tasks) > 1,
                               .skipped_share = options.skipped_share,
                               .is_on_chip = pod_values_on_chip(scratch, chip, program, tasks)},
                   .timeline = out,
                   .origins = POD_NEW(scratch, origin, program->value_count)};
    POD_TRY(simulate_block(&s, tasks, 1, 1, &out->times, err));
    note_resident_argument(&s, &program->main->arguments);
    pod_arena_destroy(scratch);
    if (out->times.total_ps == POD_FOREVER_PS)
        return pod_fail(err, POD_EINVAL, "this run takes longer than the limit of 53 days");
    return POD_OK;
}
