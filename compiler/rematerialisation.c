/* Tries the arrays at the peak one at a time, largest first, and keeps each change that lowers the
 * peak. Vector ops and all-gathers may be repeated, and matmuls may not. */
#include "compiler/rematerialisation.h"

#include "base/units.h"
#include "compiler/buffer_assignment.h"
#include "compiler/motion.h"
#include "program/op_def.h"
#include "program/rewrite.h"

/* Trials are few, since each fuses the whole program again. An operand is kept, and not made again,
 * if the array is SMALL_RATIO times as large. */
enum { MOST_TRIALS = 16, MOST_REPEATED_OPS = 32, SMALL_RATIO = 8 };

typedef POD_LIST(pod_op *) op_list;

/* The moment at which the graph, in its own order, holds the most. */
typedef struct peak {
    pod_buffer_assignment buffers;
    const pod_fusions *block;
    const pod_fusion *fusion;
    int64_t *live_bytes; /* by value id; 0 if it is not live then */
} peak;

/* Enough to take back one change. */
typedef struct change {
    pod_block *block;
    pod_block before;
    const pod_value *original, *copy;
    op_list users;
} change;

typedef struct rematerialiser {
    pod_arena *arena;
    pod_executable trial; /* a copy, whose fusions are in `arena` */
    pod_fusion_passes *fuse_again;
    pod_graph *graph;
    peak peak;
    POD_LIST(change) changes;
    POD_LIST(const pod_value *) tried;
} rematerialiser;

static void find_fullest(const pod_fusions *block, peak *p)
{
    const int64_t *held_bytes = p->buffers.held_bytes;
    for (int i = 0; i < block->list.count; i++) {
        const pod_fusion *f = &block->list.items[i];
        for (int r = 0; f->regions && r < f->op->regions.count; r++)
            find_fullest(&f->regions[r], p);
        if (!p->fusion || held_bytes[f->id] > held_bytes[p->fusion->id]) {
            p->block = block;
            p->fusion = f;
        }
    }
}

static peak find_peak(const rematerialiser *r)
{
    const pod_chip_spec *chip = &r->trial.topology->hardware.chip;
    const pod_fusions *fusions = r->trial.fusions;
    peak p = {.buffers = pod_assign_buffers(r->arena, chip, r->graph, fusions, POD_IN_HBM),
              .live_bytes = POD_NEW(r->arena, int64_t, r->graph->value_count)};
    find_fullest(fusions, &p);
    for (int i = 0; i < p.buffers.arrays.count; i++)
        p.live_bytes[p.buffers.arrays.items[i].value->id] = p.buffers.arrays.items[i].bytes;
    return p;
}

static bool has(const op_list *ops, const pod_op *op)
{
    for (int i = 0; i < ops->count; i++)
        if (ops->items[i] == op)
            return true;
    return false;
}

static bool is_in(const pod_block *block, const pod_op *op)
{
    for (int i = 0; i < block->ops.count; i++)
        if (block->ops.items[i] == op)
            return true;
    return false;
}

/* A collective stays in its own block, since not all devices need run an inner one. */
static bool can_repeat(const pod_block *block, const pod_op *op)
{
    if (!op || op->results.count != 1 || op->runs_on_host || pod_is_offloaded(op->results.items[0]))
        return false;
    if (op->code == POD_OP_COLLECTIVE)
        return op->collective->kind == POD_ALL_GATHER && is_in(block, op);
    return op->code == POD_OP_REDUCE || op->code == POD_OP_COPY ||
           pod_def_of(op)->fusion >= POD_FUSION_POINTWISE;
}

/* Lists, operands first, the ops that make the value from arrays that are small or live anyway. */
static bool list_recipe(const rematerialiser *r, const pod_value *value, int64_t small_bytes,
                        int depth, op_list *recipe)
{
    pod_op *op = value->op;
    if (has(recipe, op))
        return true;
    if (!can_repeat(r->peak.block->block, op) || depth + recipe->count >= MOST_REPEATED_OPS)
        return false;
    for (int i = 0; i < op->operands.count; i++) {
        const pod_value *operand = op->operands.items[i];
        bool is_at_hand = !operand->op || r->peak.live_bytes[operand->id] > 0 ||
                          pod_type_packed_bytes(&operand->type) <= small_bytes;
        if (!is_at_hand && !list_recipe(r, operand, small_bytes, depth + 1, recipe))
            return false;
    }
    POD_PUSH(r->arena, recipe, op);
    return true;
}

/* Empty if the array cannot be made again. */
static op_list recipe_of(const rematerialiser *r, const pod_held_array *array)
{
    op_list recipe = {0};
    return list_recipe(r, array->value, array->bytes / SMALL_RATIO, 0, &recipe) ? recipe
                                                                                : (op_list){0};
}

static op_list later_users(const rematerialiser *r, const pod_value *value)
{
    op_list users = {0};
    const pod_fusion *end = r->peak.block->list.items + r->peak.block->list.count;
    for (const pod_fusion *fusion = r->peak.fusion; fusion < end; fusion++)
        for (int n = 0; n < fusion->ops.count; n++)
            for (int i = 0; i < fusion->ops.items[n]->operands.count; i++)
                if (fusion->ops.items[n]->operands.items[i] == value)
                    POD_PUSH(r->arena, &users, (pod_op *)fusion->ops.items[n]);
    return users;
}

static void replace_operand(pod_op *op, const pod_value *old, const pod_value *new)
{
    for (int i = 0; i < op->operands.count; i++)
        if (op->operands.items[i] == old)
            op->operands.items[i] = (pod_value *)new;
}

/* Appends copies of the ops to the block, and gives the last one's result. */
static const pod_value *repeat(const rematerialiser *r, pod_block *block, const op_list *recipe)
{
    pod_arena *arena = r->graph->arena;
    pod_value **copies = POD_NEW(r->arena, pod_value *, recipe->count);
    for (int n = 0; n < recipe->count; n++) {
        const pod_op *op = recipe->items[n];
        pod_op *copy = pod_arena_copy(arena, op, 1, sizeof *op);
        copy->operands = copy->results = (pod_values){0};
        for (int i = 0; i < op->operands.count; i++)
            POD_PUSH(arena, &copy->operands, op->operands.items[i]);
        for (int i = 0; i < n; i++)
            replace_operand(copy, recipe->items[i]->results.items[0], copies[i]);
        copies[n] = pod_add_result(r->graph, copy, pod_result_type(op, 0));
        int id = copies[n]->id;
        *copies[n] = *op->results.items[0];
        copies[n]->id = id;
        copies[n]->op = copy;
        POD_PUSH(arena, &block->ops, copy);
    }
    return copies[recipe->count - 1];
}

static void apply(rematerialiser *r, const pod_value *value, const op_list *recipe, op_list users)
{
    pod_block *block = (pod_block *)r->peak.block->block;
    change c = {.block = block, .before = pod_take_ops(block), .original = value, .users = users};
    for (int i = 0; i < c.before.ops.count; i++) {
        pod_op *op = c.before.ops.items[i];
        if (has(&users, op)) {
            c.copy = c.copy ? c.copy : repeat(r, block, recipe);
            replace_operand(op, value, c.copy);
        }
        POD_PUSH(r->graph->arena, &block->ops, op);
    }
    POD_PUSH(r->arena, &r->changes, c);
}

static void undo(rematerialiser *r)
{
    const change *c = &r->changes.items[--r->changes.count];
    c->block->ops = c->before.ops;
    for (int i = 0; i < c->users.count; i++)
        replace_operand(c->users.items[i], c->copy, c->original);
}

static bool was_tried(const rematerialiser *r, const pod_value *value)
{
    for (int i = 0; i < r->tried.count; i++)
        if (r->tried.items[i] == value)
            return true;
    return false;
}

/* Gives NULL if all the candidates together would not free enough. An all-gather costs more time
 * than a vector op, so it comes later. */
static const pod_held_array *next_candidate(const rematerialiser *r, int64_t usable_bytes)
{
    const pod_held_array *best = NULL;
    int64_t excess_bytes = r->peak.buffers.heap.live_bytes - usable_bytes;
    for (int i = 0, seen = 0; i < r->peak.buffers.arrays.count && seen < MOST_TRIALS; i++) {
        const pod_held_array *array = &r->peak.buffers.arrays.items[i];
        if (was_tried(r, array->value) || recipe_of(r, array).count == 0 ||
            later_users(r, array->value).count == 0)
            continue;
        seen++;
        excess_bytes -= array->bytes;
        if (!best ||
            (best->value->op->code == POD_OP_COLLECTIVE &&
             array->value->op->code != POD_OP_COLLECTIVE && array->bytes > best->bytes / 2))
            best = array;
    }
    return excess_bytes <= 0 ? best : NULL;
}

static void try_candidate(rematerialiser *r, const pod_held_array *array)
{
    op_list recipe = recipe_of(r, array);
    POD_PUSH(r->arena, &r->tried, array->value);
    apply(r, array->value, &recipe, later_users(r, array->value));
    r->fuse_again(&r->trial);
    peak next = find_peak(r);
    if (next.buffers.heap.live_bytes < r->peak.buffers.heap.live_bytes)
        r->peak = next;
    else
        undo(r);
}

/* Gives the number of arrays that are made again. */
static int rewrite(const pod_executable *e, pod_fusion_passes *fuse_again)
{
    rematerialiser r = {.trial = *e, .fuse_again = fuse_again, .graph = e->device_graph};
    r.arena = r.trial.arena = pod_arena_child(e->arena);
    int64_t usable_bytes = pod_usable_hbm_bytes(r.arena, e);
    r.peak = find_peak(&r);
    while (r.peak.buffers.peak_bytes > usable_bytes && r.peak.fusion &&
           r.tried.count < MOST_TRIALS) {
        const pod_held_array *array = next_candidate(&r, usable_bytes);
        if (!array)
            break;
        try_candidate(&r, array);
    }
    while (r.peak.buffers.peak_bytes > usable_bytes && r.changes.count > 0)
        undo(&r);
    pod_arena_destroy(r.arena);
    return r.changes.count;
}

void pod_rematerialise(pod_executable *executable, pod_fusion_passes *fuse_again)
{
    int count = executable->rematerialised_count = rewrite(executable, fuse_again);
    if (count == 0)
        return;
    pod_remove_dead_code(executable->device_graph);
    fuse_again(executable);
    POD_PUSH(executable->arena, &executable->notes,
             pod_format(executable->arena,
                        "%d array%s computed again later to save HBM, as XLA does for a program "
                        "that would not fit otherwise (see --dump remat)",
                        count, count == 1 ? " is" : "s are"));
}
