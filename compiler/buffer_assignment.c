#include "compiler/buffer_assignment.h"

#include "base/units.h"
#include "chip/memory.h"

#include <stdlib.h>

/* Ticks count allocations and releases. An array is live from start_tick until before end_tick,
 * which is 0 while it is still live. */
typedef struct live_range {
    const pod_value *value, *origin;
    int64_t bytes;
    int start_tick, end_tick;
    bool is_pinned;
} live_range;

typedef struct allocator {
    const pod_chip_spec *chip;
    pod_buffer_place kind;
    live_range *ranges;
    int tick, peak_tick;
    int64_t bytes, peak_bytes, *held_bytes;
} allocator;

static void allocate(allocator *a, const pod_value *value, int64_t bytes)
{
    live_range *range = &a->ranges[value->id];
    *range = (live_range){.value = value,
                          .origin = value,
                          .bytes = bytes,
                          .start_tick = ++a->tick,
                          .is_pinned = range->is_pinned};
    a->bytes = pod_saturating_add(a->bytes, bytes);
    if (a->bytes > a->peak_bytes) {
        a->peak_bytes = a->bytes;
        a->peak_tick = a->tick;
    }
}

/* XLA lays out arguments and results too so that they pad little. */
static int64_t bytes_of(const allocator *a, const pod_value *value)
{
    if (a->kind == POD_OFFLOADED)
        return pod_is_offloaded(value) ? pod_type_packed_bytes(&value->type) : 0;
    return a->kind == POD_ON_HOST    ? pod_type_bytes(&value->type)
           : pod_is_offloaded(value) ? 0
                                     : pod_stored_bytes(a->chip, value);
}

static void release(allocator *a, const pod_value *value)
{
    live_range *range = &a->ranges[value->id];
    if (range->start_tick && !range->end_tick && !range->is_pinned) {
        range->end_tick = ++a->tick;
        a->bytes -= range->bytes;
    }
}

static bool can_overwrite_operand(const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    if (op->code == POD_OP_COLLECTIVE)
        return op->collective->is_ragged || op->collective->kind == POD_ALL_REDUCE ||
               op->collective->kind == POD_BROADCAST;
    if (pod_is_update(op))
        return !fusion->matmul || pod_is_last_use(fusion, op->operands.items[0]);
    return !fusion->matmul && (op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_RESHAPE ||
                               op->code == POD_OP_FILL_PADDING ||
                               op->code == POD_OP_OPTIMIZATION_BARRIER || op->code == POD_OP_WHILE);
}

/* Whether result i is just operand i under another name. */
static bool passes_through(const pod_fusion *fusion, int i)
{
    const pod_op *op = fusion->op;
    if (op->code == POD_OP_WHILE)
        return op->regions.items[1]->results.items[i] == op->regions.items[1]->arguments.items[i];
    return fusion->ops.count == 1 &&
           (op->code == POD_OP_RESHAPE || op->code == POD_OP_OPTIMIZATION_BARRIER);
}

/* A result takes no room if it only renames an array that stays in memory anyway. */
static bool is_alias(const allocator *a, const pod_fusion *fusion, int i)
{
    if (!passes_through(fusion, i))
        return false;
    const pod_op *op = fusion->op;
    const live_range *source = &a->ranges[op->operands.items[i]->id];
    bool outlives_loop = op->code == POD_OP_WHILE &&
                         pod_is_last_use(fusion, op->results.items[i]) &&
                         !pod_is_last_use(fusion, op->operands.items[i]);
    return source->is_pinned || source->bytes == 0 || outlives_loop;
}

static void release_overwritten(allocator *a, const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    if (op->code == POD_OP_WHILE || op->code == POD_OP_OPTIMIZATION_BARRIER) {
        for (int i = 0; i < op->operands.count; i++)
            if (pod_is_last_use(fusion, op->operands.items[i]))
                release(a, op->operands.items[i]);
        return;
    }
    for (int i = 0; i < fusion->reads.count; i++) {
        const pod_value *value = fusion->reads.items[i].value;
        if (pod_is_last_use(fusion, value) && !a->ranges[value->id].is_pinned &&
            pod_type_packed_bytes(&value->type) ==
                pod_type_packed_bytes(&op->results.items[0]->type)) {
            release(a, value);
            return;
        }
    }
}

/* An operand that is still needed is copied first, so its result takes room of its own. */
static void release_aliased(allocator *a, const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    for (int i = 0; i < op->results.count; i++) {
        int operand = op->kernel->aliases[i];
        if (operand != POD_NO_ALIAS && pod_is_last_use(fusion, op->operands.items[operand]))
            release(a, op->operands.items[operand]);
    }
}

static void run_fusions(allocator *a, const pod_fusions *fusions);

static void run_region(allocator *a, const pod_fusion *fusion, const pod_fusions *region)
{
    const pod_block *block = region->block;
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        bool stays_on_host =
            a->kind == POD_IN_HBM && pod_is_offloaded(fusion->op->operands.items[i]);
        allocate(a, argument, stays_on_host || is_alias(a, fusion, i) ? 0 : bytes_of(a, argument));
        const pod_value *origin = a->ranges[fusion->op->operands.items[i]->id].origin;
        if (!argument->name && origin && fusion->op->code == POD_OP_WHILE)
            a->ranges[argument->id].origin = origin;
    }
    int first_tick = a->tick;
    run_fusions(a, region);
    for (int i = 0; i < block->arguments.count; i++)
        release(a, block->arguments.items[i]);
    for (int i = 0; i < block->results.count; i++)
        if (a->ranges[block->results.items[i]->id].start_tick > first_tick)
            release(a, block->results.items[i]);
}

static void release_all(allocator *a, const pod_value_list *values)
{
    for (int i = 0; i < values->count; i++)
        release(a, values->items[i]);
}

/* Gives the next branch an array that this one may have released. If the peak came since the
 * release, the array starts a new live range, so that it is not listed among those at the peak. */
static void reallocate(allocator *a, const pod_value *value)
{
    live_range *range = &a->ranges[value->id];
    if (!range->end_tick)
        return;
    range->start_tick = range->end_tick < a->peak_tick ? ++a->tick : range->start_tick;
    range->end_tick = 0;
    a->bytes += range->bytes;
}

/* Only one branch runs, so each in turn starts with the arrays whose last use is the case. */
static void run_branches(allocator *a, const pod_fusion *fusion)
{
    for (int r = 0; r < fusion->op->regions.count; r++) {
        for (int i = 0; i < fusion->frees.count; i++)
            reallocate(a, fusion->frees.items[i]);
        release_all(a, &fusion->regions[r].unneeded);
        run_region(a, fusion, &fusion->regions[r]);
    }
    release_all(a, &fusion->frees);
}

static void run_fusion(allocator *a, const pod_fusion *fusion)
{
    const pod_op *op = fusion->op;
    if (can_overwrite_operand(fusion))
        release_overwritten(a, fusion);
    if (op->code == POD_OP_KERNEL)
        release_aliased(a, fusion);
    if (op->code == POD_OP_CASE)
        run_branches(a, fusion);
    for (int r = 0; op->code == POD_OP_WHILE && r < op->regions.count; r++)
        run_region(a, fusion, &fusion->regions[r]);
    for (int i = 0; i < fusion->writes.count; i++)
        allocate(a, fusion->writes.items[i],
                 is_alias(a, fusion, i) ? 0 : bytes_of(a, fusion->writes.items[i]));
    a->held_bytes[fusion->id] = a->bytes;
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

pod_buffer_assignment pod_assign_buffers(pod_arena *arena, const pod_chip_spec *chip,
                                         const pod_graph *graph, const pod_fusions *fusions,
                                         pod_buffer_place kind)
{
    const pod_block *block = graph->main;
    allocator a = {.chip = chip,
                   .kind = kind,
                   .ranges = POD_NEW(arena, live_range, graph->value_count),
                   .held_bytes = POD_NEW(arena, int64_t, fusions->id_count)};
    for (int i = 0; i < block->results.count; i++)
        a.ranges[block->results.items[i]->id].is_pinned = true;
    for (int i = 0; i < block->arguments.count; i++) {
        const pod_value *argument = block->arguments.items[i];
        a.ranges[argument->id].is_pinned |= kind != POD_ON_HOST && !argument->is_donated;
        allocate(&a, argument, bytes_of(&a, argument));
    }
    run_fusions(&a, fusions);

    pod_buffer_assignment assignment = {.peak_bytes = a.peak_bytes, .held_bytes = a.held_bytes};
    for (const live_range *range = a.ranges; range < a.ranges + graph->value_count; range++)
        if (range->bytes > 0 && range->start_tick <= a.peak_tick &&
            (!range->end_tick || range->end_tick > a.peak_tick))
            POD_PUSH(arena, &assignment.arrays,
                     (pod_held_array){range->value, range->origin, range->bytes});
    if (assignment.arrays.count > 1)
        qsort(assignment.arrays.items, assignment.arrays.count, sizeof *assignment.arrays.items,
              larger_first);
    return assignment;
}

char *pod_array_label(pod_arena *arena, const pod_value *value)
{
    const pod_op *op = value->op;
    const char *type = pod_type_format(arena, &value->type);
    if (value->name && op && op->code == POD_OP_COLLECTIVE)
        return pod_format(arena, "%s after %s %s", value->name, pod_op_name(op), type);
    if (value->name || !op)
        return pod_format(arena, "%s %s", value->name ? value->name : "an unnamed array", type);
    return pod_format(arena, "%s %s", pod_op_label(arena, op), type);
}
