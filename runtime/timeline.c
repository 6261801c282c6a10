/* List scheduling. Of the tasks near the front of the program, the one that can start soonest goes
 * next. A collective holds the links of its axes while the cores go on; collectives that one task
 * waits for start together and share them. A transfer holds one way of the host's link likewise.
 * The SparseCores work off a queue of lookups, which the cores launch. A loop's body is scheduled
 * once and counted each trip. */
#include "runtime/timeline.h"

#include "chip/task_cost.h"
#include "program/trips.h"

enum { WINDOW_TASKS = 192, MOST_TOGETHER = 8, ALL_LINKS = (1 << POD_AXIS_COUNT) - 1 };
/* The lanes that a task can hold are the axes of the pod, and these. */
enum { TO_HOST = POD_AXIS_COUNT, FROM_HOST, LANE_COUNT };
#define NOT_YET INT64_MAX

typedef struct node {
    const pod_task *task;
    const pod_tasks *home;
    pod_exchange_plan *exchange; /* of a collective */
    const struct node *first_user;
    pod_times own;  /* of anything else */
    unsigned lanes; /* that it holds */
    bool is_mover;  /* a collective or a transfer, which leaves the cores free */
    int64_t result_bytes;
    bool is_placed, is_ahead;
    int64_t start_ps, end_ps;
} node;

typedef struct simulator {
    pod_arena *arena, *scratch;
    pod_exchanges *exchanges;
    pod_timeline_options options;
    pod_timeline *timeline;
    node **maker; /* by value id */
    pod_costing costing;
} simulator;

/* One block, as far as it has been scheduled. */
typedef struct block_clock {
    const simulator *s;
    node *nodes, *front, *end; /* `front` is the first that is not placed */
    pod_task *order;
    int placed_count;
    POD_LIST(node *) movers; /* those placed that may still keep the cores waiting */
    int64_t runs;
    int64_t now_ps, cores_free_ps, lanes_free_ps[LANE_COUNT], network_until_ps;
    int64_t sparse_cores_free_ps, ahead_bytes;
    pod_times times;
} block_clock;

static pod_status simulate_block(simulator *s, pod_tasks *tasks, int64_t runs, pod_times *out,
                                 pod_error *err);

static void add_times(pod_times *sum, const pod_times *part, int64_t times)
{
    sum->total_ps = pod_add_ps(sum->total_ps, pod_times_ps(part->total_ps, times));
    sum->network_ps = pod_add_ps(sum->network_ps, pod_times_ps(part->network_ps, times));
    sum->host_ps = pod_add_ps(sum->host_ps, pod_times_ps(part->host_ps, times));
    sum->sparse_core_ps =
        pod_add_ps(sum->sparse_core_ps, pod_times_ps(part->sparse_core_ps, times));
    for (int a = 0; a < POD_ACTIVITY_COUNT; a++)
        sum->activity_ps[a] =
            pod_add_ps(sum->activity_ps[a], pod_times_ps(part->activity_ps[a], times));
    sum->memory_ps = pod_add_ps(sum->memory_ps, pod_times_ps(part->memory_ps, times));
    sum->hidden_compute_ps =
        pod_add_ps(sum->hidden_compute_ps, pod_times_ps(part->hidden_compute_ps, times));
    sum->hbm_bytes += part->hbm_bytes * (double)times;
    sum->padded_flops += part->padded_flops * (double)times;
    sum->vmem_peak_bytes = pod_max(sum->vmem_peak_bytes, part->vmem_peak_bytes);
}

static pod_status time_computation(const simulator *s, const pod_task *task, pod_times *out,
                                   pod_error *err)
{
    pod_cost cost;
    POD_TRY(pod_task_cost(&s->costing, task, &cost, err));
    double busy_share = task->matmul ? 1 - task->matmul->idle_share : 1;
    cost.compute_ps = pod_ceil_ps((double)cost.compute_ps * s->options.slowdown * busy_share);
    cost.memory_ps = pod_ceil_ps((double)cost.memory_ps * s->options.slowdown * busy_share);
    *out = (pod_times){.total_ps = pod_cost_ps(&cost),
                       .sparse_core_ps =
                           pod_ceil_ps((double)cost.sparse_core_ps * s->options.slowdown),
                       .memory_ps = cost.memory_ps,
                       .hidden_compute_ps = cost.memory_ps > cost.compute_ps ? cost.compute_ps : 0,
                       .hbm_bytes = cost.hbm_bytes * busy_share,
                       .padded_flops = cost.padded_flops * busy_share,
                       .vmem_peak_bytes = cost.vmem_bytes};
    out->activity_ps[POD_COMPUTING] = cost.compute_ps;
    out->activity_ps[POD_WAITING_FOR_MEMORY] = out->total_ps - cost.compute_ps - cost.overhead_ps;
    out->activity_ps[POD_STARTING_OPS] = cost.overhead_ps;
    if (cost.sparse_core_ps > 0)
        POD_PUSH(s->arena, &s->timeline->sparse_core_ops, task->op);
    return POD_OK;
}

static void assume(simulator *s, const pod_task *task, const char *what)
{
    s->timeline->knows_all_traffic &= !task->communicates;
    const char *text = pod_format(
        s->arena, "the %s at %s depends on the data, and is timed %s%s", pod_op_name(task->op),
        task->op->location ? task->op->location : "an unknown place", what,
        task->communicates ? "; only a run with values shows that all devices join its collectives"
                           : "");
    pod_strings_include(s->arena, &s->timeline->assumptions, text);
}

static pod_status time_loop(simulator *s, const pod_task *task, int64_t runs, pod_times *out,
                            pod_error *err)
{
    int64_t trips = pod_min(pod_trip_count(task->op), POD_FOREVER_PS - 1);
    if (trips == POD_UNKNOWN_TRIPS) {
        trips = s->options.assumed_trips;
        assume(
            s, task,
            pod_format(s->arena, "for %d trip%s (see --trips)", (int)trips, trips == 1 ? "" : "s"));
    }
    for (int r = 0; r < 2; r++) {
        int64_t times = r == 0 ? trips + 1 : trips; /* the test runs once more than the body */
        pod_times region;
        POD_TRY(
            simulate_block(s, &task->regions[r], pod_saturating_times(runs, times), &region, err));
        add_times(out, &region, times);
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
        POD_TRY(simulate_block(s, &task->regions[r], runs, &branch, err));
        if (branch.total_ps > out->total_ps) {
            *out = branch;
            slowest = r;
        }
    }
    task->regions[slowest].passes = 1;
    return POD_OK;
}

static node *maker_of(const simulator *s, const node *user, int read)
{
    node *maker = s->maker[user->task->reads.items[read].value->id];
    return maker && maker->home == user->home ? maker : NULL;
}

static void time_transfer(const simulator *s, node *n)
{
    const pod_hardware *hardware = s->exchanges->network->hardware;
    const pod_value *result = n->task->op->results.items[0];
    double bytes_per_s = hardware->host.pcie_gbytes_per_s_per_chip * 1e9 / hardware->chip.devices;
    n->own.total_ps = n->own.host_ps =
        pod_ceil_ps((double)pod_type_bytes(&result->type) * POD_PS_PER_S / bytes_per_s);
    n->lanes = 1U << (pod_is_offloaded(result) ? TO_HOST : FROM_HOST);
}

static pod_status prepare(simulator *s, node *n, int64_t runs, pod_error *err)
{
    const pod_op *op = n->task->op;
    for (int i = 0; i < n->task->reads.count; i++) {
        node *maker = maker_of(s, n, i);
        if (maker && !maker->first_user && op->code != POD_OP_RESHAPE)
            maker->first_user = n;
    }
    for (int i = 0; i < op->results.count; i++) {
        s->maker[op->results.items[i]->id] = n;
        if ((op->code != POD_OP_RESHAPE || n->task->ops.count > 1) &&
            !pod_is_offloaded(op->results.items[i]))
            n->result_bytes += pod_type_bytes(&op->results.items[i]->type);
    }
    n->is_mover = op->code == POD_OP_COLLECTIVE || op->code == POD_OP_TRANSFER;
    if (op->code == POD_OP_TRANSFER) {
        time_transfer(s, n);
        return POD_OK;
    }
    if (op->code == POD_OP_COLLECTIVE) {
        n->exchange = pod_exchange_of(s->exchanges, op);
        n->exchange->exposed_ps = 0;
        n->exchange->runs = runs;
        n->lanes = n->exchange->use.axes;
        return POD_OK;
    }
    n->lanes = n->task->communicates ? ALL_LINKS : 0;
    return op->code == POD_OP_WHILE  ? time_loop(s, n->task, runs, &n->own, err)
           : op->code == POD_OP_CASE ? time_branches(s, n->task, runs, &n->own, err)
                                     : time_computation(s, n->task, &n->own, err);
}

/* Whether the task ends on the SparseCores, after its own time on the cores. */
static bool is_lookup(const node *n)
{
    return n->own.sparse_core_ps > 0 && !n->task->regions;
}

/* A collective matmul: the product works through the blocks of a gather as they arrive, or hands
 * its blocks to a reduce-scatter as they are done. Gives the number of blocks, or 0. */
static int streamed_blocks(const node *maker, const node *user)
{
    const node *moving = maker->exchange ? maker : user,
               *multiplying = maker->exchange ? user : maker;
    if (!moving->exchange || !multiplying->task->matmul || is_lookup(multiplying))
        return 0;
    const pod_collective_op *collective = moving->task->op->collective;
    return collective->kind == (moving == maker ? POD_ALL_GATHER : POD_REDUCE_SCATTER)
               ? collective->groups.size
               : 0;
}

/* Only one operand can stream, so it is the one that comes last. NULL if there is none. */
static const node *streaming_maker(const simulator *s, const node *n)
{
    const node *last = NULL;
    for (int i = 0; s->options.overlaps && i < n->task->reads.count; i++) {
        const node *maker = maker_of(s, n, i);
        if (maker && streamed_blocks(maker, n) && (!last || maker->end_ps > last->end_ps))
            last = maker;
    }
    return last;
}

/* One block's share of a time. */
static int64_t block_ps(const node *maker, const node *user, int64_t time_ps)
{
    return time_ps / pod_max(streamed_blocks(maker, user), 1);
}

static int64_t earliest_start_ps(const block_clock *c, const node *n)
{
    const node *streaming = streaming_maker(c->s, n);
    int64_t start_ps = n->is_mover ? c->now_ps : pod_max(c->now_ps, c->cores_free_ps);
    for (int i = 0; i < n->task->reads.count; i++) {
        const node *maker = maker_of(c->s, n, i);
        if (maker && !maker->is_placed)
            return NOT_YET;
        if (maker && maker != streaming)
            start_ps = pod_max(start_ps, maker->end_ps);
    }
    if (n->own.sparse_core_ps > 0 && n->task->regions)
        start_ps = pod_max(start_ps, c->sparse_cores_free_ps);
    if (streaming && n->exchange)
        start_ps =
            pod_max(start_ps, streaming->start_ps +
                                  block_ps(streaming, n, streaming->end_ps - streaming->start_ps));
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (n->lanes >> lane & 1)
            start_ps = pod_max(start_ps, c->lanes_free_ps[lane]);
    return c->s->options.overlaps ? start_ps : pod_max(start_ps, c->times.total_ps);
}

/* Of tasks that could start at one instant, those that take no time go first, since they may
 * release others; then those that keep the links and the SparseCores fed. */
static int urgency(const node *n)
{
    if (!n->exchange && n->own.total_ps == 0)
        return 2;
    return n->is_mover || is_lookup(n) ||
           (!n->task->matmul && !n->task->regions && n->first_user && n->first_user->is_mover);
}

static bool may_run_ahead(const block_clock *c, const node *n)
{
    int64_t limit = c->s->options.ahead_bytes;
    return c->s->options.overlaps && limit > 0 &&
           (c->ahead_bytes == 0 || c->ahead_bytes + n->result_bytes <= limit);
}

static node *pick_next(const block_clock *c, int64_t *out_start_ps)
{
    node *best = c->front;
    *out_start_ps = earliest_start_ps(c, best);
    for (node *n = c->front + 1; n < c->end && n - c->front < WINDOW_TASKS; n++) {
        if (n->is_placed || !may_run_ahead(c, n))
            continue;
        int64_t start_ps = earliest_start_ps(c, n);
        if (start_ps < *out_start_ps || (start_ps == *out_start_ps && urgency(n) > urgency(best))) {
            best = n;
            *out_start_ps = start_ps;
        }
    }
    return best;
}

static int64_t overlap_ps(const node *n, int64_t from_ps, int64_t to_ps)
{
    return pod_max(pod_min(n->end_ps, to_ps) - pod_max(n->start_ps, from_ps), 0);
}

/* Shares out a wait among the movers that were under way, by how much of it each spanned. */
static void blame_movers(block_clock *c, int64_t from_ps, int64_t to_ps)
{
    double all_ps = 0;
    int kept = 0;
    for (int i = 0; i < c->movers.count; i++)
        all_ps += (double)overlap_ps(c->movers.items[i], from_ps, to_ps);
    for (int i = 0; i < c->movers.count; i++) {
        node *n = c->movers.items[i];
        int64_t *blamed_ps =
            n->exchange ? &n->exchange->exposed_ps : &c->times.activity_ps[POD_WAITING_FOR_HOST];
        if (all_ps > 0)
            *blamed_ps = pod_add_ps(*blamed_ps, (int64_t)((double)overlap_ps(n, from_ps, to_ps) /
                                                          all_ps * (double)(to_ps - from_ps)));
        if (n->end_ps > to_ps)
            c->movers.items[kept++] = n;
    }
    c->movers.count = kept;
}

/* The cores are idle until then. It is put down to the SparseCores for as long as those work. */
static void idle_until(block_clock *c, int64_t time_ps)
{
    int64_t lookups_ps = pod_max(pod_min(time_ps, c->sparse_cores_free_ps) - c->cores_free_ps, 0);
    c->times.activity_ps[POD_WAITING_FOR_SPARSE_CORES] =
        pod_add_ps(c->times.activity_ps[POD_WAITING_FOR_SPARSE_CORES], lookups_ps);
    blame_movers(c, c->cores_free_ps + lookups_ps, time_ps);
}

static void occupy_cores(block_clock *c, node *n)
{
    idle_until(c, n->start_ps);
    blame_movers(c, pod_add_ps(n->start_ps, n->own.total_ps), n->end_ps); /* for streamed blocks */
    c->cores_free_ps = n->end_ps;
    pod_times own = n->own;
    own.total_ps = 0; /* the block's total is its last end, and no sum */
    add_times(&c->times, &own, 1);
    if (is_lookup(n))
        n->end_ps = c->sparse_cores_free_ps =
            pod_add_ps(pod_max(n->end_ps, c->sparse_cores_free_ps), n->own.sparse_core_ps);
}

static void place(block_clock *c, node *n, int64_t start_ps, int64_t duration_ps)
{
    const node *streaming = streaming_maker(c->s, n);
    n->is_placed = true;
    n->start_ps = c->now_ps = start_ps;
    n->end_ps = pod_add_ps(start_ps, duration_ps);
    if (streaming) /* the last block is still to do when its maker ends */
        n->end_ps =
            pod_max(n->end_ps, pod_add_ps(streaming->end_ps, block_ps(streaming, n, duration_ps)));
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (n->lanes >> lane & 1)
            c->lanes_free_ps[lane] = pod_max(c->lanes_free_ps[lane], n->end_ps);

    if (n->exchange) {
        int64_t from_ps = pod_max(n->end_ps - duration_ps, c->network_until_ps);
        c->times.network_ps = pod_add_ps(c->times.network_ps, pod_max(n->end_ps - from_ps, 0));
        c->network_until_ps = pod_max(c->network_until_ps, n->end_ps);
    }
    if (n->is_mover) {
        c->times.host_ps = pod_add_ps(c->times.host_ps, n->own.host_ps);
        POD_PUSH(c->s->scratch, &c->movers, n);
    } else {
        occupy_cores(c, n);
    }
    c->times.total_ps = pod_max(c->times.total_ps, n->end_ps);

    pod_task *placed = &c->order[c->placed_count++];
    *placed = *n->task;
    placed->runs = c->runs;
    placed->busy_ps = pod_add_ps(duration_ps, is_lookup(n) ? n->own.sparse_core_ps : 0);
    placed->times = pod_arena_copy(c->s->arena, &n->own, 1, sizeof n->own);
    placed->start_ps = n->start_ps;
    placed->end_ps = n->end_ps;
    n->is_ahead = n != c->front;
    c->ahead_bytes += n->is_ahead ? n->result_bytes : 0;
    for (; c->front < c->end && c->front->is_placed; c->front++)
        c->ahead_bytes -= c->front->is_ahead ? c->front->result_bytes : 0;
}

static bool starts_with(const block_clock *c, const node *first, const node *n, int64_t start_ps)
{
    return c->s->options.overlaps && n->exchange && !n->is_placed &&
           n->first_user == first->first_user && n->lanes & first->lanes &&
           earliest_start_ps(c, n) == start_ps;
}

static pod_status place_collectives(block_clock *c, node *first, int64_t start_ps, pod_error *err)
{
    node *batch[MOST_TOGETHER] = {first};
    pod_exchange_plan *exchanges[MOST_TOGETHER] = {first->exchange};
    int count = 1;
    for (node *n = first + 1; count < MOST_TOGETHER && n < c->end && n - first < WINDOW_TASKS;
         n++) {
        bool keeps_order = n == first + count;
        if ((keeps_order || c->s->options.ahead_bytes > 0) && starts_with(c, first, n, start_ps)) {
            exchanges[count] = n->exchange;
            batch[count++] = n;
        }
    }
    POD_TRY(pod_price_together(c->s->exchanges, exchanges, count, err));
    for (int i = 0; i < count; i++)
        place(c, batch[i], start_ps, exchanges[i]->time_ps);
    return POD_OK;
}

static pod_status simulate_block(simulator *s, pod_tasks *tasks, int64_t runs, pod_times *out,
                                 pod_error *err)
{
    int count = tasks->list.count;
    block_clock c = {.s = s,
                     .runs = runs,
                     .nodes = POD_NEW(s->scratch, node, count),
                     .order = POD_NEW(s->arena, pod_task, count)};
    c.front = c.nodes;
    c.end = c.nodes + count;
    for (int i = 0; i < count; i++) {
        c.nodes[i] = (node){.task = &tasks->list.items[i], .home = tasks};
        POD_TRY(prepare(s, &c.nodes[i], runs, err));
    }
    while (c.front < c.end) {
        int64_t start_ps;
        node *next = pick_next(&c, &start_ps);
        if (next->exchange)
            POD_TRY(place_collectives(&c, next, start_ps, err));
        else
            place(&c, next, start_ps, next->own.total_ps);
    }
    tasks->list.items = c.order;
    tasks->list.capacity = count;
    tasks->pass_ps = c.times.total_ps;
    idle_until(&c, c.times.total_ps);
    *out = c.times;
    int64_t idle_ps = out->total_ps;
    for (int a = 0; a < POD_ACTIVITY_COUNT; a++)
        idle_ps = pod_max(idle_ps - out->activity_ps[a], 0);
    out->activity_ps[POD_WAITING_FOR_NETWORK] += idle_ps;
    return POD_OK;
}

pod_status pod_simulate(pod_arena *arena, pod_exchanges *exchanges, pod_tasks *tasks,
                        pod_timeline_options options, pod_timeline *out, pod_error *err)
{
    *out = (pod_timeline){.knows_all_traffic = true};
    pod_arena *scratch = pod_arena_child(arena);
    const pod_chip_spec *chip = &exchanges->network->hardware->chip;
    simulator s = {.arena = arena,
                   .scratch = scratch,
                   .exchanges = exchanges,
                   .options = options,
                   .timeline = out,
                   .maker = POD_NEW(scratch, node *, exchanges->program->value_count),
                   .costing = {chip, options.skipped_share, pod_resident_argument(chip, tasks)}};
    POD_TRY(simulate_block(&s, tasks, 1, &out->times, err));
    pod_arena_destroy(scratch);
    if (out->times.total_ps == POD_FOREVER_PS)
        return pod_fail(err, POD_EINVAL, "this run takes longer than the limit of 53 days");
    return POD_OK;
}
