/* One walk over the fusions finds when each array is live, and which arrays share a buffer. The
 * buffers then get their places from heap.c. */
#include "compiler/buffer_assignment.h"

#include "base/units.h"
#include "chip/memory.h"

#include <stdlib.h>

enum { NO_BUFFER = -1 };

/* Ticks count allocations and releases. An array is live from start_tick until before end_tick,
 * which is 0 while it is still live. An alias has only `owner` and `is_held`. */
typedef struct live_range {
    const pod_value *value, *origin;
    struct live_range *owner; /* of the bytes: itself, or the array that it is another name for */
    int64_t bytes;
    int start_tick, end_tick, buffer;
    int holders; /* the names that are still held */
    bool is_held, is_pinned;
} live_range;

typedef struct allocator {
    pod_arena *arena;
    const pod_chip_spec *chip;
    pod_buffer_place kind;
    live_range *ranges; /* by value id */
    live_range *twins;  /* by fusion id; they follow `ranges` in one array */
    POD_LIST(pod_heap_buffer) buffers;
    POD_LIST(pod_buffer_use) uses; /* of each buffer */
    POD_LIST(int) matmul_ticks;
    int tick, peak_tick;
    int position; /* how many fusions have begun */
    int64_t bytes, peak_bytes, *held_bytes;
} allocator;

static int add_buffer(allocator *a, const live_range *range)
{
    POD_PUSH(a->arena, &a->buffers,
             (pod_heap_buffer){.bytes = range->bytes,
                               .start_tick = ++a->tick,
                               .end_tick = POD_STILL_LIVE,
                               .is_result = range->is_pinned});
    POD_PUSH(
        a->arena, &a->uses,
        (pod_buffer_use){.value = range->origin, .first = a->position, .last = POD_TO_THE_END});
    return a->buffers.count - 1;
}

/* The array takes over `buffer` if that is free. A result of the program has an allocation of its
 * own, which the heap can lend to what the result overwrites. */
static void place_range(allocator *a, live_range *range, int buffer)
{
    pod_heap_buffer *old = buffer == NO_BUFFER ? NULL : &a->buffers.items[buffer];
    if (!old || old->end_tick == POD_STILL_LIVE || old->bytes < range->bytes || range->is_pinned) {
        range->buffer = add_buffer(a, range);
        return;
    }
    range->buffer = buffer;
    old->end_tick = POD_STILL_LIVE;
    a->uses.items[buffer].last = POD_TO_THE_END;
}

static void begin_range(allocator *a, live_range *range, const pod_value *value, int64_t bytes,
                        int buffer)
{
    *range = (live_range){.value = value,
                          .origin = value,
                          .owner = range,
                          .bytes = bytes,
                          .start_tick = ++a->tick,
                          .holders = 1,
                          .is_held = true,
                          .is_pinned = range->is_pinned};
    place_range(a, range, buffer);
    a->bytes = pod_saturating_add(a->bytes, bytes);
    if (a->bytes > a->peak_bytes) {
        a->peak_bytes = a->bytes;
        a->peak_tick = a->tick;
    }
}

static void allocate(allocator *a, const pod_value *value, int64_t bytes, int buffer)
{
    begin_range(a, &a->ranges[value->id], value, bytes, buffer);
}

static void alias(allocator *a, const pod_value *value, const pod_value *source)
{
    live_range *range = &a->ranges[value->id];
    range->owner = a->ranges[source->id].owner;
    range->is_held = true;
    range->owner->holders++;
}

static int64_t bytes_of(const allocator *a, const pod_value *value)
{
    if (a->kind == POD_OFFLOADED)
        return pod_is_offloaded(value) ? pod_type_packed_bytes(&value->type) : 0;
    return a->kind == POD_ON_HOST    ? pod_type_bytes(&value->type)
           : pod_is_offloaded(value) ? 0
                                     : pod_stored_bytes(a->chip, value);
}

static void end_buffer(allocator *a, int buffer)
{
    a->buffers.items[buffer].end_tick = ++a->tick;
    a->uses.items[buffer].last = a->position;
}

static void release_name(allocator *a, live_range *name)
{
    live_range *range = name->owner;
    if (!name->is_held || name->is_pinned)
        return;
    name->is_held = false;
    if (--range->holders > 0)
        return;
    end_buffer(a, range->buffer);
    range->end_tick = a->tick;
    a->bytes -= range->bytes;
}

static void release(allocator *a, const pod_value *value)
{
    release_name(a, &a->ranges[value->id]);
}

static void release_all(allocator *a, const pod_value_list *values)
{
    for (int i = 0; i < values->count; i++)
        release(a, values->items[i]);
}

/* Whether nothing needs the array's bytes after the fusion, under any name. */
static bool dies_in(const allocator *a, const pod_fusion *fusion, const pod_value *value)
{
    const live_range *name = &a->ranges[value->id];
    return name->is_held && !name->is_pinned && name->owner->holders == 1 &&
           pod_is_last_use(fusion, value);
}

/* ---- Results that take an operand's room */

/* `op` is the one that gives the result. */
static bool works_in_place(const pod_fusion *fusion, const pod_op *op)
{
    if (op->code == POD_OP_COLLECTIVE)
        return op->collective->is_ragged || op->collective->kind == POD_ALL_REDUCE ||
               op->collective->kind == POD_BROADCAST;
    if (pod_is_update(op))
        return !fusion->matmul || pod_is_last_use(fusion, op->operands.items[0]);
    return op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_FILL_PADDING || pod_is_bitcast(op);
}

bool pod_can_overwrite_operand(const pod_fusion *fusion)
{
    return works_in_place(fusion, fusion->op);
}

/* A matmul reads its operands many times, so only what joins its result can be overwritten. */
static bool joins_after_matmul(const pod_fusion *fusion, const pod_value *value)
{
    bool is_after = false;
    for (int n = 0; n < fusion->ops.count; n++) {
        const pod_op *op = fusion->ops.items[n];
        for (int i = 0; i < op->operands.count; i++)
            if (op->operands.items[i] == value && !(is_after && op->code == POD_OP_ELEMENTWISE))
                return false;
        is_after |= op == fusion->matmul;
    }
    return true;
}

static bool is_safe_to_overwrite(const pod_fusion *fusion, const pod_value *value)
{
    return !fusion->matmul || joins_after_matmul(fusion, value) ||
           (pod_is_update(fusion->op) && value == fusion->op->operands.items[0]);
}

/* The operand of which result i is just another name, or NULL. */
static const pod_value *renamed_operand(const pod_fusion *fusion, int i)
{
    const pod_op *op = fusion->op;
    if (op->code == POD_OP_WHILE) {
        const pod_block *body = op->regions.items[1];
        return body->results.items[i] == body->arguments.items[i] ? op->operands.items[i] : NULL;
    }
    if (op->code == POD_OP_OPTIMIZATION_BARRIER)
        return op->operands.items[i];
    return pod_only_bitcasts(fusion) && fusion->reads.count == 1 ? fusion->reads.items[0].value
                                                                 : NULL;
}

/* Of the arrays that the result could overwrite, the oldest is a loop's state or an argument, whose
 * room would otherwise stay empty. */
static const pod_value *choose_overwritten(const allocator *a, const pod_fusion *fusion,
                                           const pod_value *result)
{
    const pod_value *oldest = NULL;
    for (int i = 0; i < fusion->reads.count; i++) {
        const pod_value *value = fusion->reads.items[i].value;
        if (dies_in(a, fusion, value) &&
            pod_type_packed_bytes(&value->type) == pod_type_packed_bytes(&result->type) &&
            is_safe_to_overwrite(fusion, value) &&
            (!oldest || a->ranges[value->id].owner->buffer < a->ranges[oldest->id].owner->buffer))
            oldest = value;
    }
    return oldest;
}

/* Releases the operand that result i overwrites, and gives its buffer. An operand that is still
 * needed is copied first, so that its result takes room of its own. */
static int take_buffer(allocator *a, const pod_fusion *fusion, int i)
{
    const pod_op *op = fusion->op;
    const pod_value *operand = NULL;
    if (op->code == POD_OP_WHILE || op->code == POD_OP_OPTIMIZATION_BARRIER)
        operand = op->operands.items[i];
    else if (op->code == POD_OP_KERNEL && op->kernel->aliases[i] != POD_NO_ALIAS)
        operand = op->operands.items[op->kernel->aliases[i]];
    else if (works_in_place(fusion, fusion->writes.items[i]->op))
        operand = choose_overwritten(a, fusion, fusion->writes.items[i]);
    if (!operand || !dies_in(a, fusion, operand))
        return NO_BUFFER;
    release(a, operand);
    return a->ranges[operand->id].owner->buffer;
}

/* Splash attention writes each query's log-sum to all the lanes of a row, if it is wanted. */
static int64_t result_bytes(const allocator *a, const pod_fusion *fusion, const pod_value *value)
{
    const pod_op *op = fusion->op;
    bool is_log_sum = op->code == POD_OP_ATTENTION && op->attention.pass == POD_FORWARD_PASS &&
                      value == op->results.items[1] && !pod_is_last_use(fusion, value);
    return a->kind == POD_IN_HBM && is_log_sum
               ? pod_saturating_times(pod_type_bytes(&value->type), POD_LANES)
               : bytes_of(a, value);
}

/* Names result i of the fusion, or its array of the state in a loop's region. */
static void define(allocator *a, const pod_fusion *fusion, int i, const pod_value *value,
                   int buffer)
{
    const pod_value *renamed = renamed_operand(fusion, i);
    bool stays_on_host = fusion->op->code == POD_OP_WHILE && a->kind == POD_IN_HBM &&
                         pod_is_offloaded(fusion->op->operands.items[i]);
    if (renamed && a->ranges[renamed->id].is_held)
        alias(a, value, renamed);
    else
        allocate(a, value, stays_on_host ? 0 : result_bytes(a, fusion, value), buffer);
}

/* ---- Loops and branches */

static void run_fusions(allocator *a, const pod_fusions *fusions);

/* A transfer that runs in a neighbouring trip has a second buffer, for the whole loop. */
static void hold_double_buffers(allocator *a, const pod_fusions *body, bool holds)
{
    for (int t = 0; a->kind == POD_IN_HBM && body->shifts_transfers && t < body->list.count; t++) {
        const pod_fusion *fusion = &body->list.items[t];
        if (fusion->trip_shift == POD_OWN_TRIP)
            continue;
        const pod_value *value = pod_double_buffered(fusion);
        live_range *twin = &a->twins[fusion->id];
        if (holds)
            begin_range(a, twin, value, bytes_of(a, value), NO_BUFFER);
        else
            release_name(a, twin);
        a->uses.items[twin->buffer].is_slot = true;
    }
}

/* What the region returns from outside it is not the region's to release. */
static void run_region(allocator *a, const pod_fusions *region)
{
    const pod_block *block = region->block;
    bool *is_outer = POD_NEW(a->arena, bool, block->results.count);
    for (int i = 0; i < block->results.count; i++)
        is_outer[i] = a->ranges[block->results.items[i]->id].is_held;
    run_fusions(a, region);
    for (int i = 0; i < block->arguments.count; i++)
        release(a, block->arguments.items[i]);
    for (int i = 0; i < block->results.count; i++)
        if (!is_outer[i])
            release(a, block->results.items[i]);
}

static bool is_splat(const pod_value *value)
{
    const pod_op *op = value->op;
    return op && (op->code == POD_OP_CONSTANT ||
                  (op->code == POD_OP_BROADCAST_IN_DIM && pod_operand_type(op, 0)->rank == 0));
}

static void take_state(allocator *a, const pod_fusion *loop, const pod_block *block, int *slots)
{
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        const live_range *first = a->ranges[loop->op->operands.items[i]->id].owner;
        live_range *range = &a->ranges[argument->id];
        define(a, loop, i, argument, slots[i]);
        if (range->owner != range)
            continue;
        slots[i] = range->buffer;
        pod_buffer_use *use = &a->uses.items[slots[i]];
        use->is_slot = true;
        a->buffers.items[slots[i]].may_start_early |= loop->communicates && is_splat(use->value);
        if (!argument->name && first)
            range->origin = first->origin;
    }
}

/* The body writes the next state straight into its slot if that is free by then. Otherwise the
 * state has a second buffer, which is copied to the slot at the end of each trip. */
static void write_into_slot(allocator *a, const pod_value *next, int slot, int first_buffer)
{
    const live_range *range = a->ranges[next->id].owner;
    if (slot == NO_BUFFER || !range || range->buffer < first_buffer)
        return;
    pod_heap_buffer *own = &a->buffers.items[range->buffer], *state = &a->buffers.items[slot];
    if (own->start_tick > state->end_tick && own->bytes <= state->bytes)
        own->bytes = 0;
}

/* Lets the scheduler stretch the buffers that were made in the trip, up to its end. */
static void allow_stretching(allocator *a, int first_buffer)
{
    for (int b = first_buffer; b < a->buffers.count; b++)
        if (!a->buffers.items[b].latest_end_tick)
            a->buffers.items[b].latest_end_tick = a->tick;
}

/* Each array of the state has one buffer, its slot, from before the first trip until after the
 * last. */
static void run_loop(allocator *a, const pod_fusion *loop, int *slots)
{
    hold_double_buffers(a, &loop->regions[1], true);
    take_state(a, loop, loop->regions[0].block, slots);
    run_region(a, &loop->regions[0]);
    const pod_block *body = loop->regions[1].block;
    take_state(a, loop, body, slots);
    int first_buffer = a->buffers.count;
    run_region(a, &loop->regions[1]);
    if (loop->communicates)
        allow_stretching(a, first_buffer);
    for (int i = 0; i < body->results.count; i++)
        write_into_slot(a, body->results.items[i], slots[i], first_buffer);
    for (int i = 0; i < body->results.count; i++)
        if (slots[i] != NO_BUFFER)
            end_buffer(a, slots[i]);
    hold_double_buffers(a, &loop->regions[1], false);
}

/* Gives the next branch an array that this one may have released. If the peak came since the
 * release, the array starts a new live range, so that it is not listed among those at the peak. */
static void reallocate(allocator *a, const pod_value *value)
{
    live_range *name = &a->ranges[value->id], *range = name->owner;
    if (!range || name->is_held)
        return;
    name->is_held = true;
    if (range->holders++ > 0)
        return;
    range->start_tick = range->end_tick < a->peak_tick ? ++a->tick : range->start_tick;
    range->end_tick = 0;
    place_range(a, range, a->uses.items[range->buffer].is_slot ? range->buffer : NO_BUFFER);
    a->bytes += range->bytes;
}

/* Only one branch runs, so each in turn starts with the arrays whose last use is the case. */
static void run_branches(allocator *a, const pod_fusion *fusion)
{
    for (int r = 0; r < fusion->op->regions.count; r++) {
        for (int i = 0; i < fusion->frees.count; i++)
            reallocate(a, fusion->frees.items[i]);
        release_all(a, &fusion->regions[r].unneeded);
        run_region(a, &fusion->regions[r]);
    }
    release_all(a, &fusion->frees);
}

/* ---- The walk */

static void run_fusion(allocator *a, const pod_fusion *fusion)
{
    int *buffers = POD_NEW(a->arena, int, fusion->writes.count);
    a->position++;
    for (int i = 0; i < fusion->writes.count; i++)
        buffers[i] = take_buffer(a, fusion, i);
    if (fusion->op->code == POD_OP_CASE)
        run_branches(a, fusion);
    if (fusion->op->code == POD_OP_WHILE)
        run_loop(a, fusion, buffers);
    for (int i = 0; i < fusion->writes.count; i++)
        define(a, fusion, i, fusion->writes.items[i], buffers[i]);
    a->held_bytes[fusion->id] = a->bytes;
    if (fusion->matmul || pod_calls_kernel(fusion))
        POD_PUSH(a->arena, &a->matmul_ticks, ++a->tick);
    release_all(a, &fusion->frees);
}

static void run_fusions(allocator *a, const pod_fusions *fusions)
{
    for (int t = 0; t < fusions->list.count; t++)
        run_fusion(a, &fusions->list.items[t]);
}

static int larger_first(const void *a, const void *b)
{
    const pod_held_array *left = a, *right = b;
    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? 1 : -1;
    return left->value->id - right->value->id;
}

static void list_arrays_at_peak(const allocator *a, int range_count, pod_buffer_assignment *out)
{
    for (const live_range *range = a->ranges; range < a->ranges + range_count; range++)
        if (range->bytes > 0 && range->start_tick <= a->peak_tick &&
            (!range->end_tick || range->end_tick > a->peak_tick))
            POD_PUSH(a->arena, &out->arrays,
                     (pod_held_array){range->value, range->origin, range->bytes});
    if (out->arrays.count > 1)
        qsort(out->arrays.items, out->arrays.count, sizeof *out->arrays.items, larger_first);
}

pod_buffer_assignment pod_assign_buffers(pod_arena *arena, const pod_chip_spec *chip,
                                         const pod_graph *graph, const pod_fusions *fusions,
                                         pod_buffer_place kind)
{
    const pod_block *block = graph->main;
    int range_count = graph->value_count + fusions->id_count;
    allocator a = {.arena = arena,
                   .chip = chip,
                   .kind = kind,
                   .ranges = POD_NEW(arena, live_range, range_count),
                   .buffers = {.items = POD_NEW(arena, pod_heap_buffer, 1), .capacity = 1},
                   .uses = {.items = POD_NEW(arena, pod_buffer_use, 1), .capacity = 1},
                   .held_bytes = POD_NEW(arena, int64_t, fusions->id_count)};
    a.twins = a.ranges + graph->value_count;
    for (int i = 0; i < block->results.count; i++)
        a.ranges[block->results.items[i]->id].is_pinned = true;
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        a.ranges[argument->id].is_pinned |= kind != POD_ON_HOST && !argument->is_donated;
        allocate(&a, argument, bytes_of(&a, argument), NO_BUFFER);
        a.buffers.items[i].is_argument = true;
    }
    run_fusions(&a, fusions);

    pod_buffer_assignment assignment = {.peak_bytes = a.peak_bytes,
                                        .held_bytes = a.held_bytes,
                                        .heap = {.buffers = a.buffers.items,
                                                 .buffer_count = a.buffers.count,
                                                 .matmul_ticks = a.matmul_ticks.items,
                                                 .matmul_count = a.matmul_ticks.count,
                                                 .live_bytes = a.peak_bytes},
                                        .uses = a.uses.items};
    list_arrays_at_peak(&a, range_count, &assignment);
    if (kind == POD_IN_HBM)
        assignment.peak_bytes = pod_pack_heap(arena, &assignment.heap, 0);
    return assignment;
}
