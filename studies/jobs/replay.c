/* A job runs ahead of the network's clock until it has to wait for a transfer whose end is not yet
 * known. By then it has told the network of all that it starts before that end. */
#include "studies/jobs/replay.h"

#include "simulator/tasks.h"

#include <math.h>

enum { NONE = -1 };
#define UNKNOWN_PS (-1.0)
#define MOST_TASKS 3e8

typedef struct transfer {
    int job, traffic;
    double start_ps;     /* as far as its predecessors have ended */
    double duration_ps;  /* in the job's own timeline */
    double usual_ps;     /* the last part of that, in which it is on the links */
    double least_end_ps; /* that the work which feeds it allows */
    double end_ps;
    int awaited;             /* predecessors whose ends are not known */
    POD_LIST(int) followers; /* that wait for its end to be known */
    bool is_in_slot;
} transfer;

/* A block that a job is part of the way through. */
typedef struct frame {
    const pod_tasks *tasks;
    int next, first_slot;
    const pod_loop_task *loop; /* of which it is the test or the body */
    int64_t trips_left;
} frame;

typedef struct runner {
    POD_LIST(frame) frames;
    POD_LIST(int) slots;
    double now_ps, step_start_ps;
    bool has_worked;  /* for the task at which it waits */
    bool has_shared;  /* a link, in this step */
    bool is_finished; /* it turned out to share nothing */
} runner;

typedef struct replay {
    pod_arena *arena;
    const pod_sharing *sharing;
    pod_shared_network *network;
    pod_replay_times *times;
    runner *runners;
    POD_LIST(transfer) transfers;
    POD_LIST(int) spent;
    double all_started_ps, task_count;
    int steps, jobs_left;
} replay;

static bool count(const replay *r, pod_tally *tally, double start_ps, double end_ps)
{
    if (start_ps < r->all_started_ps)
        return false;
    tally->count++;
    tally->sum_ps += end_ps - start_ps;
    tally->longest_ps = fmax(tally->longest_ps, end_ps - start_ps);
    return true;
}

static void recycle_if_spent(replay *r, int id)
{
    const transfer *t = &r->transfers.items[id];
    if (!t->is_in_slot && t->end_ps != UNKNOWN_PS)
        POD_PUSH(r->arena, &r->spent, id);
}

static void launch(replay *r, int id);

static void end_transfer(replay *r, int id, double end_ps)
{
    transfer *t = &r->transfers.items[id];
    t->end_ps = fmax(end_ps, t->least_end_ps);
    for (int i = 0; i < t->followers.count; i++) {
        transfer *follower = &r->transfers.items[t->followers.items[i]];
        follower->start_ps = fmax(follower->start_ps, t->end_ps);
        if (--follower->awaited == 0)
            launch(r, t->followers.items[i]);
    }
    recycle_if_spent(r, id);
}

/* When a transfer must enter the links, to end on time if nothing is in its way. */
static double entry_ps(const transfer *t)
{
    return fmin(fmax(t->start_ps + t->duration_ps - t->usual_ps, 0), (double)POD_FOREVER_PS);
}

static void launch(replay *r, int id)
{
    const transfer *t = &r->transfers.items[id];
    if (t->traffic == POD_NOT_SHARED)
        end_transfer(r, id, t->start_ps + t->duration_ps);
    else
        r->network->start(r->network, t->traffic, llround(entry_ps(t)), id);
}

static int new_transfer(replay *r, transfer made)
{
    if (r->spent.count == 0) {
        POD_PUSH(r->arena, &r->transfers, made);
        return r->transfers.count - 1;
    }
    int id = r->spent.items[--r->spent.count];
    made.followers = r->transfers.items[id].followers;
    made.followers.count = 0;
    r->transfers.items[id] = made;
    return id;
}

static transfer transfer_of(const replay *r, int job, const pod_transfer_task *task)
{
    double now_ps = r->runners[job].now_ps;
    transfer t = {.job = job,
                  .traffic = POD_NOT_SHARED,
                  .start_ps = now_ps - task->overlap_ps,
                  .duration_ps = task->duration_ps,
                  .least_end_ps = fmax(now_ps + task->tail_ps, 0),
                  .end_ps = UNKNOWN_PS,
                  .is_in_slot = true};
    const pod_collective_instance *instance = task->collective;
    if (instance) {
        const pod_event *event = pod_event_of(r->sharing->jobs[job].profile, instance->fusion_id);
        t.traffic = r->sharing->traffic_of[job][instance->traffic_index];
        t.usual_ps = (double)(instance->kernel_copies ? event->times.network_ps : event->busy_ps);
    }
    return t;
}

static void start_transfer(replay *r, int job, int *slots, const pod_task *task)
{
    int id = new_transfer(r, transfer_of(r, job, &task->transfer));
    transfer *t = &r->transfers.items[id];
    for (int i = 0; i < task->transfer.after.count; i++) {
        transfer *first = &r->transfers.items[slots[task->transfer.after.items[i]]];
        if (first->end_ps == UNKNOWN_PS) {
            POD_PUSH(r->arena, &first->followers, id);
            t->awaited++;
        } else {
            t->start_ps = fmax(t->start_ps, first->end_ps);
        }
    }
    if (slots[task->slot] != NONE) {
        r->transfers.items[slots[task->slot]].is_in_slot = false;
        recycle_if_spent(r, slots[task->slot]);
    }
    slots[task->slot] = id;
    r->runners[job].has_shared |= t->traffic != POD_NOT_SHARED;
    if (t->awaited == 0)
        launch(r, id);
}

static void enter(replay *r, runner *own, frame inner)
{
    if (own->frames.count > 0) {
        const frame *outer = &own->frames.items[own->frames.count - 1];
        inner.first_slot = outer->first_slot + outer->tasks->slot_count;
    }
    while (own->slots.count < inner.first_slot + inner.tasks->slot_count)
        POD_PUSH(r->arena, &own->slots, NONE);
    POD_PUSH(r->arena, &own->frames, inner);
}

static void begin_trip(replay *r, runner *own, const pod_loop_task *loop, int64_t trips_left)
{
    if (trips_left > 0)
        enter(
            r, own,
            (frame){loop->test ? loop->test : loop->body, .loop = loop, .trips_left = trips_left});
}

/* Where devices take different branches, the timeline has the slowest. */
static void enter_branch(replay *r, runner *own, const pod_branch_task *branch)
{
    for (int i = 0; i < branch->count; i++)
        if (branch->regions[i].passes > 0)
            enter(r, own, (frame){.tasks = branch->regions[i].tasks});
}

/* A step may take longer than its timeline, as when the host works between steps. */
static void end_step(replay *r, int job)
{
    runner *own = &r->runners[job];
    const pod_timeline *timeline = &r->sharing->jobs[job].profile->timeline;
    pod_tally *steps = &r->times->steps[job];
    own->now_ps += fmax((double)timeline->times.total_ps - timeline->tasks->pass_ps, 0);
    own->is_finished = !own->has_shared;
    bool is_counted = count(r, steps, own->step_start_ps, own->now_ps);
    r->jobs_left -= own->is_finished || (is_counted && steps->count == r->steps);
    own->step_start_ps = own->now_ps;
    own->has_shared = false;
    enter(r, own, (frame){.tasks = timeline->tasks});
}

static void leave(replay *r, int job)
{
    runner *own = &r->runners[job];
    frame left = own->frames.items[--own->frames.count];
    if (own->frames.count == 0)
        end_step(r, job);
    else if (left.loop && left.tasks == left.loop->test)
        enter(r, own, (frame){left.loop->body, .loop = left.loop, .trips_left = left.trips_left});
    else if (left.loop)
        begin_trip(r, own, left.loop, left.trips_left - 1);
}

/* Gives false if the job must wait for the network. */
static bool take_task(replay *r, int job, frame *at)
{
    runner *own = &r->runners[job];
    const pod_task *task = &at->tasks->list.items[at->next];
    if (!own->has_worked)
        own->now_ps += task->work_ps + task->fixed_ps;
    if (task->action == POD_TASK_WAIT) {
        double end_ps = r->transfers.items[own->slots.items[at->first_slot + task->slot]].end_ps;
        own->has_worked = end_ps == UNKNOWN_PS;
        if (own->has_worked)
            return false;
        own->now_ps = fmax(own->now_ps, end_ps + task->lead_ps);
    }
    at->next++;
    if (task->action == POD_TASK_START)
        start_transfer(r, job, own->slots.items + at->first_slot, task);
    else if (task->action == POD_TASK_LOOP)
        begin_trip(r, own, &task->loop, task->loop.trips);
    else if (task->action == POD_TASK_BRANCH)
        enter_branch(r, own, &task->branch);
    return true;
}

static void run_ahead(replay *r, int job)
{
    runner *own = &r->runners[job];
    for (; !own->is_finished && r->task_count <= MOST_TASKS; r->task_count++) {
        frame *at = &own->frames.items[own->frames.count - 1];
        if (at->next == at->tasks->list.count)
            leave(r, job);
        else if (!take_task(r, job, at))
            return;
    }
}

static void begin_jobs(replay *r, uint64_t jobs)
{
    const pod_placed_job *placed = r->sharing->jobs;
    for (int job = 0; job < r->sharing->job_count; job++)
        if (jobs >> job & 1)
            r->all_started_ps = fmax(r->all_started_ps, (double)placed[job].delay_ps);
    for (int job = 0; job < r->sharing->job_count; job++) {
        if (!(jobs >> job & 1))
            continue;
        runner *own = &r->runners[job];
        own->now_ps = own->step_start_ps = (double)placed[job].delay_ps;
        r->jobs_left++;
        enter(r, own, (frame){.tasks = placed[job].profile->timeline.tasks});
        run_ahead(r, job);
    }
}

pod_status pod_check_replay_length(double tasks, pod_error *err)
{
    if (tasks <= MOST_TASKS)
        return POD_OK;
    return pod_fail(err, POD_ECANNOT,
                    "these jobs are above the limit of %.0e starts and waits; give fewer "
                    "--steps, or jobs whose steps are closer in length",
                    MOST_TASKS);
}

pod_status pod_replay_jobs(pod_arena *arena, const pod_sharing *sharing, uint64_t jobs, int steps,
                           pod_shared_network *network, pod_replay_times *times, pod_error *err)
{
    replay r = {.arena = arena,
                .sharing = sharing,
                .network = network,
                .times = times,
                .runners = POD_NEW(arena, runner, sharing->job_count),
                .transfers = {.items = POD_NEW(arena, transfer, 1), .capacity = 1},
                .steps = steps};
    begin_jobs(&r, jobs);
    int id;
    int64_t end_ps = 0;
    while (r.jobs_left > 0 && r.task_count <= MOST_TASKS && end_ps < POD_FOREVER_PS &&
           network->next(network, &id, &end_ps)) {
        const transfer *ended = &r.transfers.items[id];
        int job = ended->job;
        const pod_schedule *schedule = sharing->traffics.items[ended->traffic].selection->schedule;
        double held_ps = fmax((double)end_ps, entry_ps(ended) + (double)schedule->least_ps);
        count(&r, &times->traffics[ended->traffic], entry_ps(ended), held_ps);
        end_transfer(&r, id, held_ps);
        run_ahead(&r, job);
    }
    if (end_ps == POD_FOREVER_PS)
        return pod_fail(err, POD_EINVAL, "these jobs take longer than the limit of 53 days");
    return pod_check_replay_length(r.task_count, err);
}
