#include "ici/flows.h"

#include "ici/event_queue.h"

#include <string.h>

enum { NONE = -1 };
enum { LARGE_HEAP_FLOWS = 64 }; /* a power of two, as every capacity of a list is */

/* A link with this many flows looks for ties among them. */
enum { CROWDED_FLOWS = 48, TIE_HINT_BITS = 5, TIES_PER_BLOCK = 10 };

typedef struct message {
    pod_flow_tag tag;
    int flows_left;
    int next_spent; /* once it has arrived, and its place is free */
    int64_t arrival_ps;
} message;

/* One path of a message, on one link. */
typedef struct flow {
    int64_t done_at_share_ps;
    int64_t tail_ps;
    int message;
    int ties; /* the first block of further flows that end with this one, or NONE */
} flow;

/* In a step with many messages, most of a link's flows end together with others. Only one of those
 * needs a place in the heap. */
typedef struct tie_block {
    int count, next;
    int messages[TIES_PER_BLOCK];
    int64_t tails_ps[TIES_PER_BLOCK];
} tie_block;

/* When a recent flow of the link ends, and the last block of its ties, or NONE. */
typedef struct tie_hint {
    int64_t done_at_share_ps;
    int block;
} tie_hint;

/* All flows on a link advance alike, so one counter tracks them: `share_ps` is the link time that
 * a flow present from the start would have had by `updated_ps`. */
typedef struct busy_link {
    int64_t share_ps, busy_ps, updated_ps;
    int64_t due_ps; /* when its first flow ends */
    int64_t
        after_wake_ps;   /* 1 more than the time of its live event, or 0; other events are stale */
    POD_LIST(flow) heap; /* the first to end on top */
    int flow_count;      /* with the ties */
    int hint_table;      /* counted from 1; 0 until the link is crowded */
} busy_link;

/* An event's subject is a link class, or -1 - a for alarm a. */
struct pod_flows {
    pod_arena *arena;
    const pod_quotient *quotient;
    pod_event_queue queue;
    busy_link *links;
    int64_t *class_bytes;
    POD_LIST(message) messages;
    int first_spent;
    POD_LIST(tie_block) blocks; /* in bulk memory */
    int first_spent_block;
    POD_LIST(tie_hint *) hint_tables; /* each by a hash of the end */
    POD_LIST(pod_flow_tag) in_place;  /* messages that cross no link */
};

pod_flows *pod_flows_create(pod_arena *arena, const pod_quotient *quotient, int64_t *class_bytes)
{
    pod_flows *flows = POD_NEW(arena, pod_flows, 1);
    flows->arena = flows->queue.arena = arena;
    flows->quotient = quotient;
    flows->links = POD_NEW(arena, busy_link, pod_link_class_count(quotient));
    flows->class_bytes = class_bytes;
    flows->first_spent = flows->first_spent_block = NONE;
    return flows;
}

/* A list leaves its old copies in the arena, which would double the memory of a crowded link. */
static void grow_large_heap(pod_arena *arena, busy_link *link)
{
    flow *old = link->heap.items;
    size_t bytes = link->heap.capacity * sizeof *old;
    link->heap.items = memcpy(pod_bulk_alloc(arena, 2 * bytes), old, bytes);
    if (link->heap.capacity > LARGE_HEAP_FLOWS)
        pod_bulk_free(old);
    link->heap.capacity *= 2;
}

static void heap_push(pod_arena *arena, busy_link *link, flow added)
{
    if (link->heap.count == link->heap.capacity && link->heap.count >= LARGE_HEAP_FLOWS)
        grow_large_heap(arena, link);
    POD_PUSH(arena, &link->heap, added);
    flow *heap = link->heap.items;
    int at = link->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2].done_at_share_ps > added.done_at_share_ps;
         at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static flow heap_pop(busy_link *link)
{
    flow *heap = link->heap.items, top = heap[0], last = heap[--link->heap.count];
    int at = 0;
    for (int child = 1; child < link->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < link->heap.count &&
                 heap[child + 1].done_at_share_ps < heap[child].done_at_share_ps;
        if (last.done_at_share_ps <= heap[child].done_at_share_ps)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

static tie_hint *hint_for(const pod_flows *flows, const busy_link *link, int64_t done_at_share_ps)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    tie_hint *table = flows->hint_tables.items[link->hint_table - 1];
    return &table[(uint64_t)done_at_share_ps * golden_ratio >> (64 - TIE_HINT_BITS)];
}

static int new_block(pod_flows *flows)
{
    int id = flows->first_spent_block;
    if (id != NONE) {
        flows->first_spent_block = flows->blocks.items[id].next;
    } else if ((id = flows->blocks.count++) == flows->blocks.capacity) {
        tie_block *old = flows->blocks.items;
        flows->blocks.capacity = 2 * id + LARGE_HEAP_FLOWS;
        flows->blocks.items = pod_bulk_alloc(flows->arena, flows->blocks.capacity * sizeof *old);
        if (old)
            memcpy(flows->blocks.items, old, id * sizeof *old);
        pod_bulk_free(old);
    }
    flows->blocks.items[id].count = 0;
    flows->blocks.items[id].next = NONE;
    return id;
}

static void add_tie(pod_flows *flows, tie_hint *hint, flow added)
{
    if (flows->blocks.items[hint->block].count == TIES_PER_BLOCK) {
        int next = new_block(flows);
        flows->blocks.items[hint->block].next = next;
        hint->block = next;
    }
    tie_block *block = &flows->blocks.items[hint->block];
    block->messages[block->count] = added.message;
    block->tails_ps[block->count++] = added.tail_ps;
}

/* The second flow with one end gets a block for those that may follow. */
static void add_flow(pod_flows *flows, busy_link *link, flow added)
{
    if (++link->flow_count >= CROWDED_FLOWS) {
        if (!link->hint_table) {
            POD_PUSH(flows->arena, &flows->hint_tables,
                     POD_NEW(flows->arena, tie_hint, 1 << TIE_HINT_BITS));
            link->hint_table = flows->hint_tables.count;
        }
        tie_hint *hint = hint_for(flows, link, added.done_at_share_ps);
        bool is_tied = hint->done_at_share_ps == added.done_at_share_ps && hint->done_at_share_ps;
        if (is_tied && hint->block != NONE) {
            add_tie(flows, hint, added);
            return;
        }
        added.ties = is_tied ? new_block(flows) : NONE;
        *hint = (tie_hint){added.done_at_share_ps, added.ties};
    }
    heap_push(flows->arena, link, added);
}

static flow take_first_flow(pod_flows *flows, busy_link *link)
{
    flow *top = link->heap.items;
    link->flow_count--;
    while (top->ties != NONE) {
        tie_block *block = &flows->blocks.items[top->ties];
        if (block->count > 0) {
            block->count--;
            return (flow){.tail_ps = block->tails_ps[block->count],
                          .message = block->messages[block->count]};
        }
        tie_hint *hint = hint_for(flows, link, top->done_at_share_ps);
        int spent = top->ties;
        hint->block = hint->block == spent ? NONE : hint->block;
        top->ties = block->next;
        block->next = flows->first_spent_block;
        flows->first_spent_block = spent;
    }
    return heap_pop(link);
}

static void catch_up(busy_link *link, int64_t now_ps)
{
    int64_t passed_ps = now_ps - link->updated_ps;
    if (link->flow_count > 0 && passed_ps > 0) {
        link->share_ps += link->flow_count == 1 ? passed_ps : passed_ps / link->flow_count;
        link->busy_ps += passed_ps;
    }
    link->updated_ps = now_ps;
}

pod_link_activity pod_flows_activity(const pod_flows *flows, int link_class)
{
    busy_link link = flows->links[link_class];
    catch_up(&link, flows->queue.now_ps);
    return (pod_link_activity){link.busy_ps, link.share_ps};
}

/* Each new flow puts off the end of the others. An event for each would flood the queue, so one
 * that comes too early is left there, and is put off once, when it comes. */
static void wake_when_due(pod_flows *flows, int id)
{
    busy_link *link = &flows->links[id];
    if (link->after_wake_ps > 0 && link->after_wake_ps <= link->due_ps + 1)
        return;
    link->after_wake_ps = link->due_ps + 1;
    pod_event_queue_add(&flows->queue, link->due_ps, id);
}

static void book_next_end(pod_flows *flows, int id)
{
    busy_link *link = &flows->links[id];
    if (link->heap.count == 0)
        return;
    int64_t left_ps = pod_max(link->heap.items[0].done_at_share_ps - link->share_ps, 0);
    link->due_ps = pod_add_ps(link->updated_ps, pod_times_ps(left_ps, link->flow_count));
    wake_when_due(flows, id);
}

static void start_flow(pod_flows *flows, int real_link, const pod_path *path, int message_id)
{
    int id = pod_link_class(flows->quotient, real_link);
    busy_link *link = &flows->links[id];
    catch_up(link, flows->queue.now_ps);
    int64_t work_ps = pod_link_work_ps(flows->quotient, real_link, path->bytes);
    add_flow(flows, link, (flow){link->share_ps + work_ps, path->tail_ps, message_id, NONE});
    book_next_end(flows, id);
    flows->class_bytes[id] += path->bytes * pod_flow_copies(flows->quotient, real_link);
}

void pod_flows_send(pod_flows *flows, const pod_router *router, pod_flow_tag tag)
{
    if (router->links.count == 0) {
        POD_PUSH(flows->arena, &flows->in_place, tag);
        return;
    }
    if (flows->first_spent == NONE) {
        flows->first_spent = flows->messages.count;
        POD_PUSH(flows->arena, &flows->messages, (message){.next_spent = NONE});
    }
    int id = flows->first_spent;
    message *sent = &flows->messages.items[id];
    flows->first_spent = sent->next_spent;
    *sent = (message){.tag = tag};
    for (int p = 0; p < router->paths.count; p++) {
        const pod_path *path = &router->paths.items[p];
        sent->arrival_ps =
            pod_max(sent->arrival_ps, pod_add_ps(flows->queue.now_ps, path->latency_ps));
        sent->flows_left += path->count;
        for (int i = 0; i < path->count; i++)
            start_flow(flows, router->links.items[path->first + i], path, id);
    }
}

void pod_flows_set_alarm(pod_flows *flows, int64_t time_ps, int alarm)
{
    pod_event_queue_add(&flows->queue, time_ps, -1 - alarm);
}

/* Ends the flows that are due, until one is its message's last. Gives that message, or NULL. */
static const message *end_flows(pod_flows *flows, int link_id)
{
    int64_t now_ps = flows->queue.now_ps;
    busy_link *link = &flows->links[link_id];
    catch_up(link, now_ps);
    message *carried;
    do {
        flow ended = take_first_flow(flows, link);
        carried = &flows->messages.items[ended.message];
        carried->arrival_ps = pod_max(carried->arrival_ps, pod_add_ps(now_ps, ended.tail_ps));
    } while (--carried->flows_left > 0 && link->flow_count > 0 &&
             link->heap.items[0].done_at_share_ps <= link->share_ps);
    book_next_end(flows, link_id);
    if (carried->flows_left > 0)
        return NULL;
    carried->next_spent = flows->first_spent;
    flows->first_spent = (int)(carried - flows->messages.items);
    return carried;
}

bool pod_flows_next(pod_flows *flows, pod_flow_event *out)
{
    const int64_t *now_ps = &flows->queue.now_ps;
    if (flows->in_place.count > 0) {
        *out = (pod_flow_event){*now_ps, NONE, flows->in_place.items[--flows->in_place.count],
                                *now_ps};
        return true;
    }
    for (int subject; pod_event_queue_next(&flows->queue, &subject);) {
        if (subject < 0) {
            *out = (pod_flow_event){.now_ps = *now_ps, .alarm = -1 - subject};
            return true;
        }
        busy_link *link = &flows->links[subject];
        if (link->after_wake_ps != *now_ps + 1)
            continue;
        link->after_wake_ps = 0;
        if (link->due_ps > *now_ps) {
            wake_when_due(flows, subject);
            continue;
        }
        const message *carried = end_flows(flows, subject);
        if (carried) {
            *out = (pod_flow_event){*now_ps, NONE, carried->tag, carried->arrival_ps};
            return true;
        }
    }
    return false;
}
