/* The largest temporary is placed first, in an allocation that is idle for as long as it lives, or
 * else in the heap's smallest gap that holds it. This is XLA's "global decreasing size, best fit".
 */
#include "compiler/heap.h"

#include "base/units.h"

#include <math.h>
#include <stdlib.h>

/* Packing takes quadratic time, so only this many of the largest temporaries get a place. */
enum { MOST_PLACED = 1024 };

typedef POD_LIST(pod_heap_buffer *) buffer_list;

typedef struct allocation {
    int64_t offset_bytes, bytes;
    buffer_list buffers;
} allocation;

typedef struct packer {
    pod_arena *arena;
    pod_heap *heap;
    POD_LIST(allocation) allocations; /* largest first */
    buffer_list in_heap;              /* by increasing offset */
} packer;

static bool interfere(const pod_heap_buffer *a, const pod_heap_buffer *b)
{
    return a->reserved_from_tick < b->reserved_until_tick &&
           b->reserved_from_tick < a->reserved_until_tick;
}

/* Among buffers of one size, arguments go by their ends and results by their starts. Temporaries
 * that live longer go first. */
static int rank_of(const pod_heap_buffer *buffer)
{
    return buffer->is_argument ? buffer->end_tick
           : buffer->is_result ? buffer->start_tick
                               : buffer->start_tick - buffer->end_tick;
}

static int larger_first(const void *a, const void *b)
{
    const pod_heap_buffer *left = *(pod_heap_buffer *const *)a,
                          *right = *(pod_heap_buffer *const *)b;
    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? 1 : -1;
    if (left->is_argument != right->is_argument)
        return left->is_argument ? -1 : 1;
    if (rank_of(left) != rank_of(right))
        return rank_of(left) < rank_of(right) ? -1 : 1;
    return left < right ? -1 : 1;
}

static void sort(buffer_list *list)
{
    if (list->count > 1)
        qsort((void *)list->items, list->count, sizeof(pod_heap_buffer *), larger_first);
}

static void lodge(packer *p, allocation *host, pod_heap_buffer *buffer)
{
    buffer->offset_bytes = host->offset_bytes;
    POD_PUSH(p->arena, &host->buffers, buffer);
}

static void add_allocation(packer *p, pod_heap_buffer *buffer)
{
    POD_PUSH(p->arena, &p->allocations,
             (allocation){.offset_bytes = p->heap->allocated_bytes, .bytes = buffer->bytes});
    lodge(p, &p->allocations.items[p->allocations.count - 1], buffer);
    p->heap->allocated_bytes = pod_saturating_add(p->heap->allocated_bytes, buffer->bytes);
}

static bool can_donate(const allocation *host, int64_t bytes)
{
    const pod_heap_buffer *first = host->buffers.items[0];
    return host->bytes == bytes && first->is_argument && first->end_tick != POD_STILL_LIVE;
}

/* A result takes over a donated argument of its size. If that is still live when the result is
 * written, the result starts as a temporary, and is copied at the end. */
static void allocate_signature(packer *p, const buffer_list *signature, buffer_list *temporaries)
{
    int donor = 0, copied_count = 0;
    for (int i = 0; i < signature->count; i++) {
        pod_heap_buffer *buffer = signature->items[i];
        allocation *all = p->allocations.items;
        if (i > 0 && buffer->bytes != signature->items[i - 1]->bytes) {
            donor = p->allocations.count;
            copied_count = 0;
        }
        int last = donor + copied_count; /* Those that are copied take the last donors to die. */
        if (buffer->is_argument || last >= p->allocations.count ||
            !can_donate(&all[last], buffer->bytes)) {
            add_allocation(p, buffer);
        } else if (interfere(all[donor].buffers.items[0], buffer)) {
            copied_count++;
            POD_PUSH(p->arena, temporaries, buffer);
        } else {
            lodge(p, &all[donor++], buffer);
        }
    }
}

static bool is_idle_for(const allocation *host, const pod_heap_buffer *buffer)
{
    for (int i = 0; i < host->buffers.count; i++)
        if (interfere(host->buffers.items[i], buffer))
            return false;
    return true;
}

static bool borrow_allocation(packer *p, pod_heap_buffer *buffer)
{
    allocation *smallest = NULL;
    for (int i = 0; i < p->allocations.count && p->allocations.items[i].bytes >= buffer->bytes; i++)
        if (is_idle_for(&p->allocations.items[i], buffer))
            smallest = &p->allocations.items[i];
    if (smallest)
        lodge(p, smallest, buffer);
    return smallest != NULL;
}

static int64_t find_best_gap(const packer *p, const pod_heap_buffer *buffer)
{
    int64_t free_from = p->heap->allocated_bytes, best_from = -1, best_bytes = INT64_MAX;
    for (int i = 0; i < p->in_heap.count; i++) {
        const pod_heap_buffer *other = p->in_heap.items[i];
        if (!interfere(other, buffer))
            continue;
        int64_t gap_bytes = other->offset_bytes - free_from;
        if (gap_bytes >= buffer->bytes && gap_bytes < best_bytes) {
            best_from = free_from;
            best_bytes = gap_bytes;
        }
        free_from = pod_max(free_from, pod_saturating_add(other->offset_bytes, other->bytes));
    }
    return best_from < 0 ? free_from : best_from;
}

static void put_in_heap(packer *p, pod_heap_buffer *buffer)
{
    buffer->offset_bytes = find_best_gap(p, buffer);
    int64_t top_bytes = pod_saturating_add(buffer->offset_bytes, buffer->bytes);
    p->heap->temporary_bytes =
        pod_max(p->heap->temporary_bytes, top_bytes - p->heap->allocated_bytes);
    POD_PUSH(p->arena, &p->in_heap, buffer);
    pod_heap_buffer **at = &p->in_heap.items[p->in_heap.count - 1];
    for (; at > p->in_heap.items && at[-1]->offset_bytes > buffer->offset_bytes; at--)
        at[0] = at[-1];
    *at = buffer;
}

static int matmuls_before(const pod_heap *heap, int tick)
{
    int count = 0;
    for (int end = heap->matmul_count; count < end;) {
        int middle = count + (end - count) / 2;
        if (heap->matmul_ticks[middle] < tick)
            count = middle + 1;
        else
            end = middle;
    }
    return count;
}

static int stretched_start_tick(const pod_heap *heap, const pod_heap_buffer *buffer)
{
    int before = buffer->may_start_early ? matmuls_before(heap, buffer->start_tick) : 0;
    int passed = (int)pod_min(before, (int64_t)heap->slack_matmuls);
    return passed > 0 ? heap->matmul_ticks[before - passed] - 1 : buffer->start_tick;
}

static int stretched_end_tick(const pod_heap *heap, const pod_heap_buffer *buffer)
{
    if (heap->slack_matmuls == 0 || buffer->latest_end_tick <= buffer->end_tick)
        return buffer->end_tick;
    int next = matmuls_before(heap, buffer->end_tick);
    if (heap->slack_matmuls >= heap->matmul_count - next)
        return buffer->latest_end_tick;
    int whole = (int)heap->slack_matmuls;
    int from = whole ? heap->matmul_ticks[next + whole - 1] : buffer->end_tick;
    int ticks = (int)((heap->slack_matmuls - whole) * (heap->matmul_ticks[next + whole] - from));
    return (int)pod_min(from + ticks, buffer->latest_end_tick);
}

int64_t pod_pack_heap(pod_arena *arena, pod_heap *heap, double slack_matmuls)
{
    packer p = {.arena = pod_arena_child(arena), .heap = heap};
    heap->slack_matmuls = slack_matmuls;
    heap->allocated_bytes = heap->temporary_bytes = 0;
    buffer_list signature = {0}, temporaries = {0};
    for (int i = 0; i < heap->buffer_count; i++) {
        pod_heap_buffer *buffer = &heap->buffers[i];
        buffer->offset_bytes = POD_IN_GAPS;
        buffer->reserved_from_tick = stretched_start_tick(heap, buffer);
        buffer->reserved_until_tick = stretched_end_tick(heap, buffer);
        buffer_list *list = buffer->is_argument || buffer->is_result ? &signature : &temporaries;
        if (buffer->bytes > 0)
            POD_PUSH(p.arena, list, buffer);
    }
    sort(&signature);
    allocate_signature(&p, &signature, &temporaries);
    sort(&temporaries);
    for (int i = 0; i < temporaries.count && i < MOST_PLACED; i++)
        if (!borrow_allocation(&p, temporaries.items[i]))
            put_in_heap(&p, temporaries.items[i]);
    pod_arena_destroy(p.arena);
    heap->temporary_bytes =
        pod_max(heap->temporary_bytes, heap->live_bytes - heap->allocated_bytes);
    return pod_saturating_add(heap->allocated_bytes, heap->temporary_bytes);
}

int64_t pod_pack_heap_within(pod_arena *arena, pod_heap *heap, double most_slack,
                             int64_t room_bytes)
{
    int64_t bytes = pod_pack_heap(arena, heap, most_slack);
    if (bytes <= room_bytes)
        return bytes;
    int fitting = 0;
    for (int too_much = (int)ceil(most_slack); too_much - fitting > 1;) {
        int middle = fitting + (too_much - fitting) / 2;
        *(pod_pack_heap(arena, heap, middle) <= room_bytes ? &fitting : &too_much) = middle;
    }
    return pod_pack_heap(arena, heap, fitting);
}
