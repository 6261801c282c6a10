/* Loop-invariant code motion, for collectives and the ops that make their operands. Inner loops go
 * first, so a collective leaves as many loops as it can. */
#include "chip/memory.h"
#include "compiler/passes/passes.h"
#include "program/reducer.h"
#include "program/rewrite.h"
#include "program/trips.h"

typedef struct fact {
    bool varies;     /* from trip to trip of the loop that defines it */
    bool leaves;     /* it is to leave that loop */
    bool is_hoisted; /* it has left some loop */
    /* The last collective that took it as its operand, and where that stands. */
    const pod_op *collective;
    const pod_block *block;
} fact;

typedef struct hoister {
    pod_arena *arena;
    const pod_chip_spec *chip;
    fact *facts;         /* by value id */
    pod_value **initial; /* maps what a loop carries unchanged to the loop's operand */
    pod_value **merged;  /* maps the result of a collective to that of an equal, earlier one */
    const int64_t *room_bytes; /* by loop; NULL if there is no bound */
    int loop_count;            /* of the loops that it has entered */
    bool has_hoisted;
} hoister;

/* A barrier is there to hold ops in place, and a transfer to keep an array out of HBM or to call
 * the host. */
static bool can_move(const pod_op *op)
{
    pod_function reducer;
    if (op->regions.count > 0)
        return op->regions.count == 1 && op->code != POD_OP_CASE &&
               pod_region_reducer(op->regions.items[0], &reducer);
    return op->results.count > 0 && op->code != POD_OP_OPTIMIZATION_BARRIER &&
           !pod_crosses_pcie(op);
}

/* Marks the values of one of the loop's regions that vary from trip to trip, and the collectives
 * that are to leave the loop. */
static void choose_collectives(hoister *h, const pod_op *loop, const pod_block *region,
                               int64_t *spare_bytes)
{
    const pod_block *body = loop->regions.items[1];
    for (int i = 0; i < region->arguments.count; i++) {
        int id = region->arguments.items[i]->id;
        h->facts[id].varies = body->results.items[i] != body->arguments.items[i];
        h->initial[id] = loop->operands.items[i];
    }
    for (int i = 0; i < region->ops.count; i++) {
        const pod_op *op = region->ops.items[i];
        bool varies = !can_move(op), is_collective = op->code == POD_OP_COLLECTIVE;
        for (int k = 0; k < op->operands.count; k++)
            varies |= h->facts[op->operands.items[k]->id].varies;
        if (is_collective && !varies) {
            int64_t bytes = pod_compact_bytes(h->chip, pod_result_type(op, 0));
            varies = bytes > *spare_bytes;
            *spare_bytes -= varies ? 0 : bytes;
        }
        for (int k = 0; k < op->results.count; k++) {
            h->facts[op->results.items[k]->id].varies = varies;
            h->facts[op->results.items[k]->id].leaves = is_collective && !varies;
        }
    }
}

static bool leaves(const hoister *h, const pod_op *op)
{
    for (int k = 0; k < op->results.count; k++)
        if (h->facts[op->results.items[k]->id].leaves)
            return true;
    return false;
}

/* Gives the result of an earlier collective in the block that a hoisted one repeats, or that a
 * later one repeats after it; or else NULL. */
static pod_value *find_repeated(const hoister *h, const pod_block *block, const pod_op *op)
{
    const fact *operand = &h->facts[op->operands.items[0]->id];
    if (operand->block != block || !pod_collectives_match(operand->collective, op))
        return NULL;
    pod_value *earlier = operand->collective->results.items[0], *result = op->results.items[0];
    bool is_hoisted = h->facts[earlier->id].is_hoisted || h->facts[result->id].is_hoisted;
    return is_hoisted && pod_type_equal(&earlier->type, &result->type) ? earlier : NULL;
}

static void append(hoister *h, pod_block *block, pod_op *op)
{
    pod_remap(&op->operands, h->merged);
    if (op->code == POD_OP_COLLECTIVE) {
        pod_value *result = op->results.items[0], *earlier = find_repeated(h, block, op);
        if (earlier && (earlier->whole || !result->whole)) {
            h->merged[result->id] = earlier;
            h->facts[earlier->id].is_hoisted = true;
            return;
        }
        h->facts[op->operands.items[0]->id].collective = op;
        h->facts[op->operands.items[0]->id].block = block;
    }
    POD_PUSH(h->arena, &block->ops, op);
}

/* Moves the chosen collectives, and all that they need, to the end of `outer`. */
static void move_out(hoister *h, pod_block *region, pod_block *outer)
{
    for (int i = region->ops.count - 1; i >= 0; i--) {
        const pod_op *op = region->ops.items[i];
        for (int k = 0; leaves(h, op) && k < op->operands.count; k++)
            h->facts[op->operands.items[k]->id].leaves = true;
    }
    int kept = 0;
    for (int i = 0; i < region->ops.count; i++) {
        pod_op *op = region->ops.items[i];
        if (!leaves(h, op)) {
            region->ops.items[kept++] = op;
            continue;
        }
        h->facts[op->results.items[0]->id].is_hoisted = h->has_hoisted = true;
        pod_remap(&op->operands, h->initial);
        append(h, outer, op);
    }
    region->ops.count = kept;
}

static int64_t take_room_bytes(hoister *h)
{
    return h->room_bytes ? h->room_bytes[h->loop_count++] : INT64_MAX;
}

static void hoist_within(hoister *h, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    for (int i = 0; i < old.ops.count; i++) {
        pod_op *op = old.ops.items[i];
        bool repeats = op->code == POD_OP_WHILE && pod_loop_may_repeat(op);
        int64_t spare_bytes = op->code == POD_OP_WHILE ? take_room_bytes(h) : 0;
        for (int r = 0; pod_is_control_flow(op) && r < op->regions.count; r++) {
            hoist_within(h, op->regions.items[r]);
            if (repeats) {
                choose_collectives(h, op, op->regions.items[r], &spare_bytes);
                move_out(h, op->regions.items[r], block);
            }
        }
        append(h, block, op);
    }
}

/* A collective that others were merged into may itself be merged, once it has left a loop. */
static void use_merged(pod_values *values, pod_value *const *merged)
{
    for (int i = 0; i < values->count; i++)
        while (merged[values->items[i]->id])
            values->items[i] = merged[values->items[i]->id];
}

static void use_merged_in_op(pod_op *op, void *merged)
{
    use_merged(&op->operands, merged);
    for (int r = 0; r < op->regions.count; r++)
        use_merged(&op->regions.items[r]->results, merged);
}

bool pod_hoist_collectives(const pod_chip_spec *chip, pod_graph *graph, const int64_t *room_bytes)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    int count = graph->value_count;
    hoister h = {.arena = graph->arena,
                 .chip = chip,
                 .facts = POD_NEW(scratch, fact, count),
                 .initial = POD_NEW(scratch, pod_value *, count),
                 .merged = POD_NEW(scratch, pod_value *, count),
                 .room_bytes = room_bytes};
    hoist_within(&h, graph->main);
    pod_walk(graph->main, use_merged_in_op, (void *)h.merged);
    use_merged(&graph->main->results, h.merged);
    pod_arena_destroy(scratch);
    pod_remove_dead_code(graph);
    return h.has_hoisted;
}
