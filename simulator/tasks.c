/* This walks the nodes in the order in which they were issued, and keeps the clock of a healthy
 * device as it goes. Whatever the tasks do not explain of a node's end, such as a wait for the
 * SparseCores, is added to the work before it. */
#include "simulator/tasks.h"

#include "base/units.h"

#include <math.h>

enum { NO_HOLDER = -1 };

/* A transfer, as the lister knows it. Until slots are assigned, tasks name it by its index. */
typedef struct transfer {
    double end_ps;
    unsigned resources; /* that it holds */
    bool is_awaited;    /* by the cores */
    bool is_followed;   /* by a transfer that ends later */
    int last_task;
} transfer;

typedef struct lister {
    pod_arena *arena, *scratch;
    const pod_node *nodes;
    int *transfer_of; /* by node, if it is asynchronous */
    POD_LIST(transfer) transfers;
    pod_slots holders[POD_RESOURCE_COUNT]; /* the transfers that have held each, in order */
    int first_open; /* The cores have waited for all transfers before this one. */
    pod_tasks *tasks;
    pod_task next; /* the work that no task has taken yet */
    double cores_ps;
    const pod_node *last_on_cores;
} lister;

static void add_task(lister *l, pod_task action, double worked_at_ps)
{
    action.work_ps = l->next.work_ps;
    action.fixed_ps = l->next.fixed_ps;
    action.uneven = l->next.uneven;
    action.worked_at_ps = worked_at_ps;
    action.done_at_ps = l->cores_ps;
    l->tasks->is_plain &= action.action == POD_TASK_NOTHING && !action.uneven;
    POD_PUSH(l->arena, &l->tasks->list, action);
    l->next = (pod_task){0};
}

static void add_work(lister *l, double work_ps, double fixed_ps, const pod_uneven *uneven)
{
    if (uneven != l->next.uneven && l->next.work_ps != 0)
        add_task(l, (pod_task){0}, l->cores_ps);
    l->next.uneven = uneven;
    l->next.work_ps += work_ps;
    l->next.fixed_ps += fixed_ps;
    l->cores_ps += work_ps + fixed_ps;
}

static void wait_for(lister *l, int index, double lead_ps)
{
    transfer *t = &l->transfers.items[index];
    if (t->is_awaited)
        return;
    double worked_at_ps = l->cores_ps;
    t->is_awaited = true;
    t->last_task = l->tasks->list.count;
    l->cores_ps = fmax(l->cores_ps, t->end_ps + lead_ps);
    add_task(l, (pod_task){.action = POD_TASK_WAIT, .slot = index, .lead_ps = lead_ps},
             worked_at_ps);
    while (l->first_open < l->transfers.count && l->transfers.items[l->first_open].is_awaited)
        l->first_open++;
}

static int start(lister *l, pod_transfer_task task, transfer made)
{
    made.last_task = l->tasks->list.count;
    POD_PUSH(l->scratch, &l->transfers, made);
    int index = l->transfers.count - 1;
    add_task(l, (pod_task){.action = POD_TASK_START, .slot = index, .transfer = task}, l->cores_ps);
    return index;
}

/* Gives the end of the transfer that must come first. */
static double start_after(lister *l, int index, pod_transfer_task *task)
{
    transfer *first = &l->transfers.items[index];
    if (task->after.count == 0 || task->after.items[task->after.count - 1] != index)
        POD_PUSH(l->arena, &task->after, index);
    first->is_followed = true;
    first->last_task = l->tasks->list.count;
    return first->end_ps;
}

/* Of the transfers that have held the resource by that time, the one that ended last. Later ones
 * have started together with the one that asks. */
static int last_holder(const lister *l, int resource, int64_t by_ps)
{
    const pod_slots *holders = &l->holders[resource];
    int last = NO_HOLDER;
    for (int i = (int)pod_max(holders->count - 2 * POD_MOST_COMBINED, 0); i < holders->count; i++) {
        double end_ps = l->transfers.items[holders->items[i]].end_ps;
        if (end_ps <= (double)by_ps &&
            (last == NO_HOLDER || end_ps >= l->transfers.items[last].end_ps))
            last = holders->items[i];
    }
    return last;
}

/* Gives the last end among the transfers that hold the node's resources or make its operands. */
static double queue_behind(lister *l, const pod_node *n, pod_transfer_task *task)
{
    double free_ps = 0;
    for (int resource = 0; resource < POD_RESOURCE_COUNT; resource++) {
        int holder =
            n->resources >> resource & 1 ? last_holder(l, resource, n->start_ps) : NO_HOLDER;
        if (holder != NO_HOLDER)
            free_ps = fmax(free_ps, start_after(l, holder, task));
    }
    for (int i = 0; i <= n->fusion->reads.count; i++) {
        const pod_node *first =
            i < n->fusion->reads.count ? pod_awaited_producer(n, i) : n->follows;
        if (first && first->is_async)
            free_ps = fmax(free_ps, start_after(l, l->transfer_of[first - l->nodes], task));
    }
    return free_ps;
}

/* When the cores have done what the node needs of them. */
static double ready_ps(const lister *l, const pod_node *n)
{
    double at_ps = l->last_on_cores ? (double)l->last_on_cores->start_ps : 0;
    for (int i = 0; i < n->fusion->reads.count; i++)
        if (n->producers[i] && !n->producers[i]->is_async)
            at_ps = fmax(at_ps, (double)n->producers[i]->end_ps);
    return fmin(at_ps, (double)n->start_ps);
}

static void add_async(lister *l, const pod_node *n, bool overlaps)
{
    pod_transfer_task task = {.collective = n->collective, .tail_ps = -INFINITY};
    double at_ps = overlaps ? ready_ps(l, n) : l->cores_ps, end_ps = (double)n->end_ps;
    double start_ps = fmax(at_ps, queue_behind(l, n, &task));
    task.overlap_ps = l->cores_ps - at_ps;
    task.duration_ps = end_ps - start_ps;
    if (n->streaming && n->streaming == l->last_on_cores) {
        task.tail_ps = (double)(n->streaming->end_ps + n->block_ps) - l->cores_ps;
        task.duration_ps = fmin(task.duration_ps, (double)n->event->busy_ps);
    }
    /* A shifted transfer runs out of its turn, so nothing can queue behind it. */
    unsigned held = n->is_shifted ? 0 : n->resources;
    int index = start(l, task, (transfer){.end_ps = end_ps, .resources = held});
    l->transfer_of[n - l->nodes] = index;
    for (int resource = 0; resource < POD_RESOURCE_COUNT; resource++)
        if (held >> resource & 1)
            POD_PUSH(l->scratch, &l->holders[resource], index);
    add_work(l, 0, (double)n->charge_ps, NULL);
    if (!overlaps)
        wait_for(l, index, 0);
}

/* Of a case, this is the branch that the timeline shows. Its body is NULL if that is plain. */
static pod_loop_task loop_of(const pod_node *n)
{
    const pod_op *op = n->fusion->op;
    pod_loop_task loop = {.turns = op->turns, .uneven = op->uneven};
    for (int r = 0; n->fusion->regions && r < op->regions.count; r++) {
        const pod_region_time *region = &n->event->regions[r];
        if (op->code == POD_OP_WHILE && r == 0) {
            loop.test = region->tasks;
        } else if (region->passes > 0) {
            loop.body = region->tasks;
            loop.trips = region->passes;
        }
    }
    if (loop.body && loop.body->is_plain && (!loop.test || loop.test->is_plain) && !loop.turns)
        loop.body = NULL;
    return loop;
}

static void add_loop(lister *l, const pod_node *n, pod_loop_task loop)
{
    double worked_at_ps = l->cores_ps;
    /* A section's whole time must vanish with it, so no remainder may stay outside. */
    l->cores_ps += loop.turns ? (double)n->own.total_ps : pod_trip_ps(&loop) * (double)loop.trips;
    l->tasks->has_sections |= loop.turns != NULL;
    add_task(l, (pod_task){.action = POD_TASK_LOOP, .loop = loop}, worked_at_ps);
}

static void add_branches(lister *l, const pod_node *n)
{
    const pod_op *op = n->fusion->op;
    double worked_at_ps = l->cores_ps;
    l->cores_ps += (double)n->own.total_ps;
    add_task(l,
             (pod_task){.action = POD_TASK_BRANCH,
                        .branch = {op->taken_branches, n->event->regions, op->regions.count}},
             worked_at_ps);
}

/* A kernel's own time covers its remote copies, but it cannot end before its peers have. */
static void meet_peers(lister *l, const pod_collective_instances *copies)
{
    for (int i = 0; i < copies->count; i++) {
        pod_transfer_task task = {.collective = copies->items[i], .tail_ps = -INFINITY};
        wait_for(l, start(l, task, (transfer){.end_ps = l->cores_ps}), 0);
    }
}

static void add_on_cores(lister *l, const pod_node *n, const pod_collectives *collectives)
{
    const pod_fusion *fusion = n->fusion;
    for (int i = 0; i <= fusion->reads.count; i++) {
        const pod_node *first = i < fusion->reads.count ? pod_awaited_producer(n, i) : n->follows;
        if (first && first->is_async && first != n->streaming)
            wait_for(l, l->transfer_of[first - l->nodes], 0);
    }
    for (int i = l->first_open; n->resources && i < l->transfers.count; i++)
        if (l->transfers.items[i].resources & n->resources)
            wait_for(l, i, 0);
    pod_loop_task loop = loop_of(n);
    double fixed_ps = (double)n->own.activity_ps[POD_STARTING_OPS];
    if (fusion->op->taken_branches) {
        add_branches(l, n);
    } else if (loop.body) {
        add_work(l, (double)n->start_ps - l->cores_ps, 0, l->next.uneven);
        add_loop(l, n, loop);
    } else if (n->own.total_ps > 0) {
        add_work(l, (double)n->own.total_ps - fixed_ps, fixed_ps, pod_chief_op(fusion)->uneven);
    }
    if (n->streaming)
        wait_for(l, l->transfer_of[n->streaming - l->nodes], (double)n->block_ps);
    add_work(l, (double)n->cores_end_ps - l->cores_ps, 0, l->next.uneven);
    if (fusion->op->code == POD_OP_KERNEL)
        meet_peers(l, pod_remote_copies_of(collectives, fusion));
    l->last_on_cores = n;
}

/* A slot costs memory for each device, so transfers that are never open together share one. */
static void assign_slots(lister *l)
{
    int *slot_of = POD_NEW(l->scratch, int, l->transfers.count);
    POD_LIST(int) holders = {0};
    for (int at = 0; at < l->tasks->list.count; at++) {
        pod_task *task = &l->tasks->list.items[at];
        if (task->action == POD_TASK_START) {
            int slot = 0;
            while (slot < holders.count && l->transfers.items[holders.items[slot]].last_task >= at)
                slot++;
            if (slot == holders.count)
                POD_PUSH(l->scratch, &holders, 0);
            holders.items[slot] = task->slot;
            slot_of[task->slot] = slot;
            for (int i = 0; i < task->transfer.after.count; i++)
                task->transfer.after.items[i] = slot_of[task->transfer.after.items[i]];
        }
        if (task->action == POD_TASK_START || task->action == POD_TASK_WAIT)
            task->slot = slot_of[task->slot];
    }
    l->tasks->slot_count = holders.count;
}

const pod_tasks *pod_list_tasks(const pod_scheduler *scheduler, pod_node *nodes, int count,
                                int64_t pass_ps)
{
    pod_arena *scratch = pod_arena_child(scheduler->scratch);
    lister l = {.arena = scheduler->arena,
                .scratch = scratch,
                .nodes = nodes,
                .transfer_of = POD_NEW(scratch, int, count),
                .transfers = {.items = POD_NEW(scratch, transfer, count), .capacity = count},
                .tasks = POD_NEW(scheduler->arena, pod_tasks, 1)};
    *l.tasks = (pod_tasks){.pass_ps = (double)pass_ps, .is_plain = true};
    const pod_node **issued = POD_NEW(scratch, const pod_node *, count);
    for (int i = 0; i < count; i++)
        issued[nodes[i].issue_number] = &nodes[i];
    for (int i = 0; i < count; i++)
        if (issued[i]->is_async)
            add_async(&l, issued[i], scheduler->options.overlaps);
        else
            add_on_cores(&l, issued[i], &scheduler->executable->collectives);
    for (int i = l.first_open; i < l.transfers.count; i++)
        if (!l.transfers.items[i].is_followed)
            wait_for(&l, i, 0);
    add_work(&l, (double)pass_ps - l.cores_ps, 0, l.next.uneven);
    add_task(&l, (pod_task){0}, l.cores_ps);
    assign_slots(&l);
    pod_arena_destroy(scratch);
    return l.tasks;
}
