/* List scheduling. Of the fusions near the front of the block, the one that can start soonest goes
 * next. A collective holds the links of its axes while the cores go on; collectives that one fusion
 * waits for start together and share them. A transfer holds one way of the host's link likewise.
 * The SparseCores work off a queue of lookups, which the cores launch. */
#include "simulator/scheduler.h"

#include "simulator/core_cost.h"
#include "simulator/link_gaps.h"
#include "simulator/prefetch.h"
#include "simulator/waits.h"

#define NOT_YET INT64_MAX

typedef pod_node node;

/* The state of one block, as far as it has been scheduled. */
typedef struct block_clock {
    const pod_scheduler *s;
    node *front, *end; /* `front` is the first that is not placed */
    pod_fusion *order;
    int placed_count, window; /* The next node is among the first `window` from the front. */
    int64_t now_ps, cores_free_ps, resources_free_ps[POD_RESOURCE_COUNT];
    int64_t lookups_start_ps, sparse_cores_free_ps; /* the latest lookups in a row */
    int64_t ahead_bytes;
    int64_t offloaded_until_ps; /* the last end of a collective that the SparseCores drive */
    pod_prefetcher prefetcher;
    pod_waits waits;
    pod_times times;
} block_clock;

static const pod_hardware *hardware_of(const block_clock *c)
{
    return &c->s->executable->topology->hardware;
}

static bool is_offloaded(const block_clock *c, const node *n)
{
    return n->collective && pod_runs_on_sparse_cores(hardware_of(c), n->collective);
}

/* Whether the fusion ends on the SparseCores, after its own time on the cores. */
static bool is_lookup(const node *n)
{
    return n->own.sparse_core_ps > 0 && !n->fusion->regions;
}

/* A collective matmul: the product works through the blocks of a gather as they arrive, or hands
 * its blocks to a reduce-scatter as they are done. Gives the number of blocks, or 0. */
static int streamed_blocks(const node *producer, const node *user)
{
    const node *moving = producer->collective ? producer : user;
    const node *multiplying = producer->collective ? user : producer;
    if (!moving->collective || !multiplying->fusion->matmul || is_lookup(multiplying))
        return 0;
    const pod_collective_op *collective = moving->fusion->op->collective;
    return collective->kind == (moving == producer ? POD_ALL_GATHER : POD_REDUCE_SCATTER)
               ? collective->groups.size
               : 0;
}

/* Only one operand can stream, so it is the one that comes last. NULL if there is none. */
static const node *streaming_producer(const pod_scheduler *s, const node *n)
{
    const node *last = NULL;
    for (int i = 0; s->options.overlaps && i < n->fusion->reads.count; i++) {
        const node *producer = pod_awaited_producer(n, i);
        if (producer && streamed_blocks(producer, n) && (!last || producer->end_ps > last->end_ps))
            last = producer;
    }
    return last;
}

/* The part of `time_ps` that one streamed block takes. */
static int64_t block_ps(const node *producer, const node *user, int64_t time_ps)
{
    return time_ps / pod_max(streamed_blocks(producer, user), 1);
}

static int64_t own_start_ps(const block_clock *c, const node *n)
{
    const node *streaming = streaming_producer(c->s, n);
    int64_t start_ps = n->is_async ? c->now_ps : pod_max(c->now_ps, c->cores_free_ps);
    for (int i = 0; i < n->fusion->reads.count; i++) {
        const node *producer = n->producers[i];
        if (producer && !producer->is_placed)
            return NOT_YET;
        if (producer && pod_awaited_producer(n, i) && producer != streaming)
            start_ps = pod_max(start_ps, producer->end_ps);
    }
    if (n->is_shifted)
        return start_ps;
    if (n->follows && !n->follows->is_placed)
        return NOT_YET;
    if (n->follows)
        start_ps = pod_max(start_ps, n->follows->end_ps);
    if ((n->own.sparse_core_ps > 0 && n->fusion->regions) || is_offloaded(c, n))
        start_ps = pod_max(start_ps, c->sparse_cores_free_ps);
    if (streaming && n->collective)
        start_ps =
            pod_max(start_ps, streaming->start_ps +
                                  block_ps(streaming, n, streaming->end_ps - streaming->start_ps));
    for (int resource = 0; resource < POD_RESOURCE_COUNT; resource++)
        if (n->resources >> resource & 1)
            start_ps = pod_max(start_ps, c->resources_free_ps[resource]);
    return c->s->options.overlaps ? start_ps : pod_max(start_ps, c->times.total_ps);
}

/* How many collectives, from `n` on, the compiler has combined into one op. */
static int combined_count(const block_clock *c, const node *n)
{
    int count = 1;
    while (n + count < c->end && n[count].fusion->joins_previous)
        count++;
    return count;
}

/* The first of several combined collectives starts them all. */
static int64_t earliest_start_ps(const block_clock *c, const node *n)
{
    if (n->fusion->joins_previous)
        return NOT_YET;
    int64_t start_ps = 0;
    for (int i = combined_count(c, n) - 1; i >= 0; i--)
        start_ps = pod_max(start_ps, own_start_ps(c, &n[i]));
    return start_ps;
}

/* Where several fusions could start at once, those that take no time go first, since they may
 * release others. Then come those that keep the links and the SparseCores busy. */
static int urgency(const node *n)
{
    if (!n->collective && n->own.total_ps == 0)
        return 2;
    bool feeds_async =
        !n->fusion->matmul && !n->fusion->regions && n->first_user && n->first_user->is_async;
    return n->is_async || is_lookup(n) || feeds_async ? 1 : 0;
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
    for (node *n = c->front + 1; n < c->end && n - c->front < c->window; n++) {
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

static void queue_lookup(block_clock *c, node *n)
{
    int64_t start_ps = pod_max(n->end_ps, c->offloaded_until_ps);
    if (start_ps > c->sparse_cores_free_ps)
        c->lookups_start_ps = c->sparse_cores_free_ps = start_ps;
    n->end_ps = c->sparse_cores_free_ps =
        pod_add_ps(c->sparse_cores_free_ps, n->own.sparse_core_ps);
}

static void occupy_cores(block_clock *c, node *n)
{
    pod_attribute_idleness(&c->waits, c->cores_free_ps, n->start_ps, c->lookups_start_ps,
                           c->sparse_cores_free_ps);
    /* The fusion may also wait for streamed blocks. */
    pod_attribute_wait(&c->waits, pod_add_ps(n->start_ps, n->own.total_ps), n->end_ps);
    c->cores_free_ps = n->cores_end_ps = n->end_ps;
    pod_times own = n->own;
    own.total_ps = 0; /* the block's total is its last end, and no sum */
    pod_add_times(&c->times, &own, 1);
    if (is_lookup(n))
        queue_lookup(c, n);
}

static void charge_cores(block_clock *c, node *n)
{
    int64_t cost_ps = pod_core_cost_ps(hardware_of(c), n->collective, n->fusion->joins_previous);
    n->charge_ps = cost_ps;
    c->cores_free_ps = pod_add_ps(c->cores_free_ps, cost_ps);
    c->times.total_ps = pod_max(c->times.total_ps, c->cores_free_ps);
    n->event->exposed_ps = pod_add_ps(n->event->exposed_ps, cost_ps);
}

/* Gives the node its turn in the block's order. */
static void issue(block_clock *c, node *n, int64_t busy_ps)
{
    n->is_placed = true;
    n->issue_number = c->placed_count;
    pod_fusion *fusion = &c->order[c->placed_count++];
    *fusion = *n->fusion;
    fusion->trip_shift = n->is_shifted ? fusion->trip_shift : POD_OWN_TRIP;
    n->event->busy_ps = busy_ps;
    n->event->times = n->own;
    if (n->is_async)
        c->times.host_ps = pod_add_ps(c->times.host_ps, n->own.host_ps);
    n->is_ahead = n != c->front;
    c->ahead_bytes += n->is_ahead ? n->result_bytes : 0;
    for (; c->front < c->end && c->front->is_placed; c->front++)
        c->ahead_bytes -= c->front->is_ahead ? c->front->result_bytes : 0;
}

static void place(block_clock *c, node *n, int64_t start_ps, int64_t duration_ps)
{
    n->streaming = streaming_producer(c->s, n);
    n->start_ps = start_ps;
    /* An asynchronous fusion that has to queue for its resources holds up nothing else. */
    c->now_ps = n->is_async ? pod_max(c->now_ps, pod_min(start_ps, c->cores_free_ps)) : start_ps;
    n->end_ps = pod_add_ps(start_ps, duration_ps);
    if (n->streaming) { /* The last block is still to do when its producer ends. */
        n->block_ps = block_ps(n->streaming, n, duration_ps);
        n->end_ps = pod_max(n->end_ps, pod_add_ps(n->streaming->end_ps, n->block_ps));
    }
    for (int resource = 0; resource < POD_RESOURCE_COUNT; resource++)
        if (n->resources >> resource & 1)
            c->resources_free_ps[resource] = pod_max(c->resources_free_ps[resource], n->end_ps);
    if (is_offloaded(c, n))
        c->offloaded_until_ps = pod_max(c->offloaded_until_ps, n->end_ps);
    if (n->is_async)
        pod_waits_add(&c->waits, n);
    else
        occupy_cores(c, n);
    c->times.total_ps = pod_max(c->times.total_ps, n->end_ps);
    n->event->start_ps = n->start_ps;
    n->event->end_ps = n->end_ps;
    issue(c, n, pod_add_ps(duration_ps, is_lookup(n) ? n->own.sparse_core_ps : 0));
}

/* It gets its start and its end once the others have theirs. */
static void issue_shifted(block_clock *c, node *n)
{
    n->streaming = NULL;
    issue(c, n, n->collective ? n->collective->selection->timing.time_ps : n->own.total_ps);
    if (n->collective)
        charge_cores(c, n);
}

static void place_shifted(block_clock *c, node *nodes, int count)
{
    pod_fill_link_gaps(c->s->scratch, nodes, count);
    for (node *n = nodes; n < c->end; n++) {
        if (!n->is_shifted)
            continue;
        POD_PUSH(c->s->scratch, &c->waits.under_way, n);
        c->times.total_ps = pod_max(c->times.total_ps, n->end_ps);
    }
}

static bool starts_with(const block_clock *c, const node *first, const node *n, int64_t start_ps)
{
    return c->s->options.overlaps && n->collective && !n->is_placed && !n->is_shifted &&
           n->first_user == first->first_user && n->resources & first->resources &&
           combined_count(c, n) == 1 && earliest_start_ps(c, n) == start_ps;
}

static pod_status place_collectives(block_clock *c, node *first, int64_t start_ps, pod_error *err)
{
    node *batch[POD_MOST_COMBINED];
    const pod_collective_instance *instances[POD_MOST_COMBINED];
    int count = combined_count(c, first);
    for (int i = 0; i < count; i++) {
        batch[i] = &first[i];
        instances[i] = first[i].collective;
    }
    for (node *n = first + count; count < POD_MOST_TOGETHER && n < c->end && n - first < c->window;
         n++) {
        bool keeps_order = n == first + count;
        if ((keeps_order || c->s->options.ahead_bytes > 0) && starts_with(c, first, n, start_ps)) {
            instances[count] = n->collective;
            batch[count++] = n;
        }
    }
    const int64_t *times_ps;
    POD_TRY(pod_time_batch(c->s->contention, instances, count, &times_ps, err));
    for (int i = 0; i < count; i++)
        place(c, batch[i], start_ps, times_ps[i]);
    for (int i = 0; i < count; i++)
        charge_cores(c, batch[i]);
    return POD_OK;
}

/* The SparseCores share HBM with the cores, so a pass takes at least as long as the traffic of
 * both. */
static void wait_for_hbm(block_clock *c)
{
    double bytes_per_s = pod_hbm_bytes_per_s(&hardware_of(c)->chip);
    double busy_ps =
        pod_hbm_traffic_bytes(&c->times) * POD_PS_PER_S * c->s->options.slowdown / bytes_per_s;
    if (c->times.sparse_core_ps > 0)
        pod_stretch_times(&c->times, pod_ceil_ps(busy_ps), POD_WAITING_FOR_MEMORY);
}

pod_status pod_schedule_block(const pod_scheduler *scheduler, pod_node *nodes, int count,
                              int64_t lead_ps, pod_block_schedule *out, pod_error *err)
{
    block_clock c = {.s = scheduler,
                     .front = nodes,
                     .end = nodes + count,
                     .order = POD_NEW(scheduler->arena, pod_fusion, count),
                     .prefetcher = pod_prefetcher_make(scheduler, lead_ps)};
    c.window = hardware_of(&c)->compiler.lookahead_fusions;
    c.waits = (pod_waits){.arena = scheduler->scratch, .times = &c.times};
    for (node *n = nodes; n < c.end; n++) {
        n->is_placed = false;
        n->start_ps = n->end_ps = 0;
        n->event->exposed_ps = 0;
    }
    while (c.front < c.end) {
        int64_t start_ps;
        node *next = pick_next(&c, &start_ps);
        if (next->is_shifted) {
            issue_shifted(&c, next);
        } else if (next->collective) {
            POD_TRY(place_collectives(&c, next, start_ps, err));
        } else {
            pod_prefetch_for(&c.prefetcher, next, start_ps);
            place(&c, next, start_ps, next->own.total_ps);
        }
    }
    place_shifted(&c, nodes, count);
    c.times.network_ps =
        pod_add_ps(c.times.network_ps, pod_network_busy_ps(scheduler->scratch, nodes, count));
    pod_attribute_idleness(&c.waits, c.cores_free_ps, c.times.total_ps, c.lookups_start_ps,
                           c.sparse_cores_free_ps);
    pod_attribute_rest_to_network(&c.times);
    wait_for_hbm(&c);
    *out = (pod_block_schedule){c.order, c.times,
                                pod_prefetch_lead_ps(&c.prefetcher, c.times.total_ps)};
    return POD_OK;
}
