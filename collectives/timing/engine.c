#include "collectives/timing/engine.h"

#include <limits.h>
#include <math.h>

enum { EVENTS_PER_CHECKPOINT = 64 };

/* A message for a step that its receiver has not begun. */
typedef struct early_message {
    int serial;
    int64_t arrival_ps;
} early_message;

typedef enum walker_state { IDLE, HELD_BACK, STEPPING, DONE } walker_state;

/* One device on its way through one channel. */
typedef struct walker {
    pod_step step;
    int job, device;
    int first_of_channel; /* the walker of device class 0 */
    walker_state state;
    int serial;  /* of the step, counted through the whole channel */
    int pending; /* messages of the step that are still to be sent or received */
    int64_t ready_ps;
    int64_t skipped_pauses_ps; /* of the further steps that one of a reduced topology stands for */
    POD_LIST(early_message) early; /* a heap, with the earliest step on top */
} walker;

/* One device's progress through a pipelined stage. */
typedef struct wave {
    int number, channels_left;
} wave;

typedef struct job_state {
    pod_job *job;
    pod_router *router;
    wave *waves; /* by device class */
    int stage;
    int first_walker, next_walker, walking;
    int leader;                        /* the first walker of the stage that has a part in it */
    int64_t first_end_ps, last_end_ps; /* of the stage */
} job_state;

typedef struct pod_engine {
    pod_arena *arena;
    const pod_quotient *quotient;
    pod_flows *flows;
    pod_router router;
    pod_send_list sends;
    int devices_per_chip, class_count; /* of devices */
    int64_t overhead_ps;
    POD_LIST(job_state) states;
    walker *walkers; /* by job, stage, channel and device class */
    int walker_count, walker_capacity;
    int64_t now_ps;
    unsigned event_count;
} engine;

pod_steps pod_first_steps(pod_arena *arena, const pod_job *jobs, int job_count)
{
    pod_steps steps = {0};
    for (const pod_job *job = jobs; job < jobs + job_count; job++) {
        for (const pod_stage *stage = job->stages; stage < job->stages + job->stage_count;
             stage++) {
            for (int l = 0; l < stage->channels.count; l++) {
                const pod_channel *channel = &stage->channels.items[l];
                for (int i = 0; i < channel->phase_count; i++)
                    POD_PUSH(arena, &steps, (pod_step){stage, channel, &channel->phases[i], 0});
            }
        }
    }
    return steps;
}

int64_t pod_step_overhead_ps(const pod_network *network)
{
    return llround(network->hardware->ici.step_overhead_us * POD_PS_PER_US);
}

int64_t pod_issue_ps(const pod_network *network, int message_count)
{
    return message_count > 2 ? pod_times_ps(pod_step_overhead_ps(network), (message_count - 1) / 2)
                             : 0;
}

static int class_of_device(const engine *e, int device)
{
    int chip = pod_device_chip(e->quotient->network, device);
    return device + (e->quotient->class_of_chip[chip] - chip) * e->devices_per_chip;
}

/* The first wave from `number` on that has a phase in it, if any has. */
static wave wave_from(const pod_stage *stage, int number)
{
    wave next = {INT_MAX, 0};
    for (int l = 0; l < stage->channels.count; l++) {
        const pod_channel *channel = &stage->channels.items[l];
        int own = (int)pod_max(number, channel->first_wave);
        if (own >= channel->first_wave + channel->phase_count || own > next.number)
            continue;
        next = (wave){own, own == next.number ? next.channels_left + 1 : 1};
    }
    return next;
}

/* Wakes the stage's walkers at `start_ps`. */
static void start_stage(engine *e, int job, int64_t start_ps)
{
    job_state *state = &e->states.items[job];
    const pod_stage *stage = &state->job->stages[state->stage];
    state->first_end_ps = POD_FOREVER_PS;
    for (int own_class = 0; stage->is_pipelined && own_class < e->class_count; own_class++)
        state->waves[own_class] = wave_from(stage, 0);
    for (int l = 0; l < stage->channels.count; l++, state->next_walker += e->class_count) {
        const pod_channel *channel = &stage->channels.items[l];
        for (int own_class = 0; own_class < e->class_count; own_class++) {
            int device =
                e->quotient->chip_of_class[own_class / e->devices_per_chip] * e->devices_per_chip +
                own_class % e->devices_per_chip;
            if (channel->grid->cell_of[device] == POD_NO_MEMBER)
                continue;
            walker *w = &e->walkers[state->next_walker + own_class];
            *w = (walker){.step = {stage, channel, channel->phases, 0},
                          .job = job,
                          .device = device,
                          .first_of_channel = state->next_walker,
                          .ready_ps = state->last_end_ps,
                          .early = {w->early.items, 0, w->early.capacity}};
            pod_flows_set_alarm(e->flows, start_ps, state->next_walker + own_class);
            if (state->walking++ == 0)
                state->leader = state->next_walker + own_class;
        }
    }
}

static void end_channel(engine *e, walker *w, int64_t now_ps)
{
    job_state *state = &e->states.items[w->job];
    w->state = DONE;
    state->first_end_ps = pod_min(state->first_end_ps, w->ready_ps);
    state->last_end_ps = pod_max(state->last_end_ps, w->ready_ps);
    if (--state->walking > 0)
        return;
    if (++state->stage < state->job->stage_count) {
        start_stage(e, w->job, now_ps);
        return;
    }
    state->job->end_ps = state->last_end_ps;
    state->job->ends_in_step = state->first_end_ps == state->last_end_ps;
}

static void settle_message(engine *e, walker *w, int64_t time_ps)
{
    w->ready_ps = pod_max(w->ready_ps, time_ps);
    if (--w->pending > 0)
        return;
    w->ready_ps = pod_add_ps(w->ready_ps, w->skipped_pauses_ps);
    pod_flows_set_alarm(e->flows, pod_add_ps(w->ready_ps, e->overhead_ps), (int)(w - e->walkers));
}

static void send_all(engine *e, walker *w, int64_t now_ps)
{
    const pod_send_list *sends = &e->sends;
    const pod_phase *phase = w->step.phase;
    pod_router *router = e->states.items[w->job].router;
    bool is_scaled = phase->row.full_length > 0;
    pod_scale_factors scale =
        is_scaled ? phase->pattern->scale(&phase->row) : (pod_scale_factors){1, 1, 1};
    /* A message that reaches farther has more partners in proportion. */
    int message_count = (int)(sends->receiver_count * scale.hops + 0.5);
    w->ready_ps = pod_add_ps(now_ps, pod_issue_ps(e->quotient->network, message_count));
    w->skipped_pauses_ps = pod_ceil_ps((scale.steps - 1) * (double)e->overhead_ps);
    for (const pod_message *sent = sends->sent; sent < sends->sent + sends->sent_count; sent++) {
        int64_t bytes = is_scaled ? llround((double)sent->bytes * scale.bytes) : sent->bytes;
        pod_route_message(router, w->device, sent, bytes);
        if (is_scaled)
            pod_route_scale(router, scale);
        pod_flows_send(
            e->flows, router,
            (pod_flow_tag){.sender = (int)(w - e->walkers),
                           .receiver = w->first_of_channel + class_of_device(e, sent->to_device),
                           .step = w->serial});
    }
}

static void keep_early(engine *e, walker *w, early_message added)
{
    POD_PUSH(e->arena, &w->early, added);
    early_message *heap = w->early.items;
    int at = w->early.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].serial > added.serial; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static early_message take_early(walker *w)
{
    early_message *heap = w->early.items, top = heap[0], last = heap[--w->early.count];
    int at = 0;
    for (int child = 1; child < w->early.count; at = child, child = 2 * at + 1) {
        child += child + 1 < w->early.count && heap[child + 1].serial < heap[child].serial;
        if (last.serial <= heap[child].serial)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

/* Gives false if the device has no part in this step. */
static bool begin_step(engine *e, walker *w, int64_t now_ps)
{
    pod_send_list *sends = &e->sends;
    pod_send_list_fill(sends, &w->step, w->device);
    w->pending = sends->sent_count + sends->expected_count;
    if (w->pending == 0)
        return false;
    w->state = STEPPING;
    send_all(e, w, now_ps);
    while (w->early.count > 0 && w->early.items[0].serial == w->serial)
        settle_message(e, w, take_early(w).arrival_ps);
    return true;
}

static int phases_done(const walker *w)
{
    return (int)(w->step.phase - w->step.channel->phases);
}

static wave *wave_of(const engine *e, const walker *w)
{
    return &e->states.items[w->job].waves[w - e->walkers - w->first_of_channel];
}

static void end_step(engine *e, walker *w, int64_t now_ps)
{
    pod_step *step = &w->step;
    w->state = IDLE;
    w->serial++;
    if (++step->index < step->phase->step_count)
        return;
    step->index = 0;
    step->phase++;
    wave *own = wave_of(e, w);
    if (!step->stage->is_pipelined || --own->channels_left > 0)
        return;
    *own = wave_from(step->stage, own->number + 1);
    walker *sibling = w - (step->channel - step->stage->channels.items) * e->class_count;
    for (int l = 0; l < step->stage->channels.count; l++, sibling += e->class_count) {
        if (sibling->state == HELD_BACK && sibling->step.channel->first_wave <= own->number) {
            sibling->state = IDLE;
            pod_flows_set_alarm(e->flows, now_ps, (int)(sibling - e->walkers));
        }
    }
}

static void walk(engine *e, walker *w, int64_t now_ps)
{
    if (w->state == STEPPING)
        end_step(e, w, now_ps);
    while (phases_done(w) < w->step.channel->phase_count) {
        if (w->step.stage->is_pipelined &&
            w->step.channel->first_wave + phases_done(w) > wave_of(e, w)->number) {
            w->state = HELD_BACK;
            return;
        }
        if (begin_step(e, w, now_ps))
            return;
        end_step(e, w, now_ps);
    }
    end_channel(e, w, now_ps);
}

static void deliver(engine *e, const pod_flow_event *event)
{
    settle_message(e, &e->walkers[event->tag.sender], event->now_ps);
    walker *receiver = &e->walkers[event->tag.receiver];
    if (receiver->state == STEPPING && receiver->serial == event->tag.step)
        settle_message(e, receiver, event->arrival_ps);
    else
        keep_early(e, receiver, (early_message){event->tag.step, event->arrival_ps});
}

static pod_status check_all_ended(const engine *e, pod_error *err)
{
    for (const walker *w = e->walkers; w < e->walkers + e->walker_count; w++)
        if (w->step.channel && (w->state != DONE || w->early.count > 0))
            return pod_fail(err, POD_ECANNOT,
                            "a collective stopped with work unfinished: in step %d, device %d does "
                            "not get the messages that it expects",
                            w->serial, w->device);
    return POD_OK;
}

pod_engine *pod_engine_create(pod_arena *arena, const pod_quotient *quotient, int64_t *class_bytes)
{
    int devices_per_chip = quotient->network->hardware->chip.devices;
    engine *e = POD_NEW(arena, engine, 1);
    *e = (engine){.arena = arena,
                  .quotient = quotient,
                  .flows = pod_flows_create(arena, quotient, class_bytes),
                  .router = pod_router_make(arena, quotient->network),
                  .sends = pod_send_list_make(arena, quotient->network),
                  .devices_per_chip = devices_per_chip,
                  .class_count = quotient->class_count * devices_per_chip,
                  .overhead_ps = pod_step_overhead_ps(quotient->network),
                  .states = {.items = POD_NEW(arena, job_state, 1), .capacity = 1},
                  .walkers = POD_NEW(arena, walker, 0)};
    return e;
}

static int walkers_of(const engine *e, const pod_job *job)
{
    int count = 0;
    for (int stage = 0; stage < job->stage_count; stage++)
        count += job->stages[stage].channels.count * e->class_count;
    return count;
}

static void reserve_walkers(engine *e, int capacity)
{
    walker *earlier = e->walkers;
    e->walkers = POD_NEW(e->arena, walker, capacity);
    e->walker_capacity = capacity;
    for (int i = 0; i < e->walker_count; i++)
        e->walkers[i] = earlier[i];
}

int pod_engine_add(pod_engine *e, pod_job *job)
{
    int count = e->walker_count + walkers_of(e, job);
    if (count > e->walker_capacity)
        reserve_walkers(e, count + e->walker_count);
    pod_router *router = &e->router;
    if (job->network) {
        router = POD_NEW(e->arena, pod_router, 1);
        *router = pod_router_make(e->arena, job->network);
    }
    POD_PUSH(e->arena, &e->states,
             (job_state){.job = job,
                         .router = router,
                         .waves = POD_NEW(e->arena, wave, e->class_count),
                         .first_walker = e->walker_count});
    e->walker_count = count;
    return e->states.count - 1;
}

void pod_engine_start(pod_engine *e, int job, int64_t start_ps)
{
    job_state *state = &e->states.items[job];
    state->job->end_ps = POD_FOREVER_PS;
    state->stage = 0;
    state->next_walker = state->first_walker;
    state->last_end_ps = pod_max(start_ps, e->now_ps - e->overhead_ps);
    start_stage(e, job, pod_add_ps(state->last_end_ps, e->overhead_ps));
}

static void take_event(engine *e, const pod_flow_event *event)
{
    if (++e->event_count % EVENTS_PER_CHECKPOINT == 0)
        pod_checkpoint(e->arena);
    e->now_ps = event->now_ps;
    if (event->alarm >= 0)
        walk(e, &e->walkers[event->alarm], event->now_ps);
    else
        deliver(e, event);
}

bool pod_engine_next(pod_engine *e, pod_engine_event *out)
{
    for (pod_flow_event event; pod_flows_next(e->flows, &event);) {
        if (event.alarm < 0) {
            take_event(e, &event);
            continue;
        }
        const walker *w = &e->walkers[event.alarm];
        const job_state *state = &e->states.items[w->job];
        bool leader_ends_step = w->state == STEPPING && event.alarm == state->leader;
        take_event(e, &event);
        if (leader_ends_step || state->walking == 0) {
            *out = (pod_engine_event){w->job, state->walking == 0, event.now_ps};
            return true;
        }
    }
    return false;
}

const pod_flows *pod_engine_flows(const pod_engine *e)
{
    return e->flows;
}

static pod_status simulate(engine *e, pod_job *jobs, int job_count, int64_t deadline_ps,
                           pod_error *err)
{
    int walker_count = 0;
    for (int job = 0; job < job_count; job++)
        walker_count += walkers_of(e, &jobs[job]);
    reserve_walkers(e, walker_count);
    for (int job = 0; job < job_count; job++) {
        jobs[job].end_ps = 0;
        if (jobs[job].stage_count > 0)
            pod_engine_start(e, pod_engine_add(e, &jobs[job]), 0);
    }
    for (pod_flow_event event; pod_flows_next(e->flows, &event);) {
        if (event.now_ps >= pod_add_ps(deadline_ps, e->overhead_ps + 1))
            return POD_OK;
        take_event(e, &event);
    }
    return check_all_ended(e, err);
}

pod_status pod_engine_run(pod_arena *arena, const pod_quotient *quotient, pod_job *jobs,
                          int job_count, int64_t deadline_ps, int64_t *class_bytes, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(arena);
    pod_status status = simulate(pod_engine_create(scratch, quotient, class_bytes), jobs, job_count,
                                 deadline_ps, err);
    pod_arena_destroy(scratch);
    return status;
}
