/* Multi-output fusion. Two fusions that step through equally many elements become one if the later
 * takes the earlier's result element by element, or if both read one large array. So a matmul also
 * gives the row maxima of its result, and an optimizer reads each gradient once.
 *
 * The pass goes through a block once. It moves the later fusion up to the earlier, or the earlier
 * down to the later, and only where nothing between them depends on the order. */
#include "compiler/passes/passes.h"

#include "base/units.h"
#include "program/op_def.h"

/* A move makes arrays live longer, so most moves pass at most MOST_PASSED fusions. Each array of a
 * fusion needs a window in VMEM, which bounds their number. */
enum { MOST_PASSED = 32, MOST_ARRAYS = 32, MOST_OPS = 256, NOWHERE = -1 };

/* What is known of a value in the block at hand. Fusions go by their places in its list. */
typedef struct value_facts {
    const pod_fusions *block;
    int writer, last_reader;
    int readers;         /* in all of the block, whose results count as one more */
    bool is_overwritten; /* by a fusion so far, if that works in place */
    int mark;
} value_facts;

typedef struct merger {
    pod_arena *arena;
    value_facts *facts;
    pod_fusions *block;
    int last_control_flow, mark;
} merger;

static value_facts *facts_of(const merger *m, const pod_value *value)
{
    value_facts *facts = &m->facts[value->id];
    if (facts->block != m->block)
        *facts = (value_facts){.block = m->block, .writer = NOWHERE, .last_reader = NOWHERE};
    return facts;
}

static bool can_share_loop(const pod_op *op)
{
    if (op->runs_on_host || op->results.count == 0 || pod_is_offloaded(op->results.items[0]))
        return false;
    return op->code == POD_OP_REDUCE || op->code == POD_OP_DYNAMIC_UPDATE_SLICE ||
           (op->code != POD_OP_RAGGED_DOT && pod_def_of(op)->fusion >= POD_FUSION_MATMUL);
}

/* The elements that the fusion steps through, or 0 if it cannot be merged. */
static int64_t extent_of(const pod_fusion *fusion)
{
    if (pod_only_bitcasts(fusion) || !can_share_loop(fusion->op))
        return 0;
    const pod_type *type = fusion->op->code == POD_OP_DYNAMIC_UPDATE_SLICE
                               ? pod_operand_type(fusion->op, 1)
                               : pod_result_type(fusion->op, 0);
    for (int i = 0; i < fusion->ops.count; i++) {
        const pod_op *op = fusion->ops.items[i];
        if (!can_share_loop(op))
            return 0;
        type = op->code == POD_OP_REDUCE ? pod_operand_type(op, 0) : type;
    }
    return pod_type_elements(type) > 1 ? pod_type_elements(type) : 0;
}

static bool must_be_root(const pod_op *op)
{
    return pod_is_update(op) || op->results.count > 1;
}

/* Whether each element that `later` takes of the writes of `earlier` is the one at hand. */
static bool follows_in_step(merger *m, const pod_fusion *earlier, const pod_fusion *later,
                            int64_t extent)
{
    m->mark++;
    for (int i = 0; i < earlier->writes.count; i++)
        facts_of(m, earlier->writes.items[i])->mark = m->mark;
    for (int n = 0; n < later->ops.count; n++) {
        const pod_op *op = later->ops.items[n];
        for (int i = 0; i < op->operands.count; i++) {
            const pod_value *operand = op->operands.items[i];
            if (facts_of(m, operand)->mark != m->mark)
                continue;
            bool maps = op->code == POD_OP_ELEMENTWISE || pod_is_bitcast(op);
            bool ends = op->code == POD_OP_REDUCE || (pod_is_update(op) && i == 1);
            if (!(maps || ends) || pod_type_elements(&operand->type) != extent ||
                must_be_root(operand->op))
                return false;
            if (maps)
                facts_of(m, op->results.items[0])->mark = m->mark;
        }
    }
    return true;
}

static bool can_merge(merger *m, const pod_fusion *earlier, const pod_fusion *later, int64_t extent)
{
    int arrays =
        earlier->reads.count + earlier->writes.count + later->reads.count + later->writes.count;
    return arrays <= MOST_ARRAYS && earlier->ops.count + later->ops.count <= MOST_OPS &&
           !(earlier->matmul && later->matmul) &&
           !(must_be_root(earlier->op) && must_be_root(later->op)) &&
           earlier->op->uneven == later->op->uneven && extent_of(earlier) == extent &&
           follows_in_step(m, earlier, later, extent);
}

static bool can_move_down(const merger *m, const pod_fusion *fusion)
{
    for (int i = 0; i < fusion->writes.count; i++)
        if (facts_of(m, fusion->writes.items[i])->last_reader != NOWHERE)
            return false;
    for (int i = 0; i < fusion->reads.count; i++)
        if (facts_of(m, fusion->reads.items[i].value)->is_overwritten)
            return false;
    return true;
}

static bool can_move_up(const merger *m, const pod_fusion *fusion, int to)
{
    for (int i = 0; i < fusion->reads.count; i++)
        if (facts_of(m, fusion->reads.items[i].value)->writer > to)
            return false;
    return !pod_is_update(fusion->op) ||
           facts_of(m, fusion->op->operands.items[0])->last_reader <= to;
}

/* Leaves the result of each op marked. An op that both fusions compute is computed once. */
static void join_ops(merger *m, const pod_fusion *const parts[2], pod_fusion *joined)
{
    m->mark++;
    for (int p = 0; p < 2; p++) {
        for (int i = 0; i < parts[p]->ops.count; i++) {
            const pod_op *op = parts[p]->ops.items[i];
            value_facts *result = facts_of(m, op->results.items[0]);
            if (result->mark != m->mark && op != joined->op)
                POD_PUSH(m->arena, &joined->ops, op);
            result->mark = m->mark;
        }
    }
    POD_PUSH(m->arena, &joined->ops, joined->op);
}

static void join_read(const merger *m, pod_read read, pod_fusion *joined)
{
    value_facts *facts = facts_of(m, read.value);
    pod_read *same = NULL;
    for (int i = 0; i < joined->reads.count; i++)
        same = joined->reads.items[i].value == read.value ? &joined->reads.items[i] : same;
    if (same)
        same->elements =
            pod_min(same->elements + read.elements, pod_type_elements(&read.value->type));
    if (same || facts->mark == m->mark)
        facts->readers--;
    else
        POD_PUSH(m->arena, &joined->reads, read);
}

/* What no other fusion reads is no longer written. */
static pod_fusion join(merger *m, const pod_fusion *earlier, const pod_fusion *later)
{
    const pod_fusion *const parts[2] = {earlier, later};
    pod_fusion joined = {.id = later->id,
                         .op = must_be_root(earlier->op) ? earlier->op : later->op,
                         .matmul = earlier->matmul ? earlier->matmul : later->matmul};
    join_ops(m, parts, &joined);
    for (int p = 0; p < 2; p++)
        for (int i = 0; i < parts[p]->reads.count; i++)
            join_read(m, parts[p]->reads.items[i], &joined);
    for (int i = 0; i < joined.op->results.count; i++)
        POD_PUSH(m->arena, &joined.writes, joined.op->results.items[i]);
    for (int p = 0; p < 2; p++) {
        for (int i = 0; i < parts[p]->writes.count; i++) {
            pod_value *written = parts[p]->writes.items[i];
            if (written->op != joined.op && facts_of(m, written)->readers > 0)
                POD_PUSH(m->arena, &joined.writes, written);
        }
    }
    return joined;
}

/* Merges the fusion at `at` with the one at `other`. Gives the place of the result, or NOWHERE. */
static int try_merging(merger *m, int other, int at, bool is_producer, int64_t extent)
{
    pod_fusion *list = m->block->list.items;
    if (other <= m->last_control_flow || list[other].ops.count == 0 ||
        (list[other].matmul && !is_producer))
        return NOWHERE;
    bool is_near = at - other <= MOST_PASSED, only_reduces = list[at].op->code == POD_OP_REDUCE;
    bool goes_up = (is_near || only_reduces) && can_move_up(m, &list[at], other);
    bool goes_down =
        (is_near || (is_producer && !list[other].matmul)) && can_move_down(m, &list[other]);
    if (!(goes_up || goes_down) || !can_merge(m, &list[other], &list[at], extent))
        return NOWHERE;
    pod_fusion joined = join(m, &list[other], &list[at]);
    int place = goes_down && !(goes_up && (only_reduces || joined.matmul)) ? at : other;
    list[other] = list[at] = (pod_fusion){0};
    list[place] = joined;
    return place;
}

/* Tries the producers of what the fusion reads, or else its siblings. */
static int merge_once(merger *m, int at, bool tries_producers, int64_t extent)
{
    const pod_fusion *fusion = &m->block->list.items[at];
    for (int i = 0; i < fusion->reads.count; i++) {
        const value_facts *facts = facts_of(m, fusion->reads.items[i].value);
        int other = tries_producers ? facts->writer : facts->last_reader;
        int place = other != NOWHERE && fusion->reads.items[i].elements >= extent
                        ? try_merging(m, other, at, tries_producers, extent)
                        : NOWHERE;
        if (place != NOWHERE)
            return place;
    }
    return NOWHERE;
}

/* Gives the place at which the fusion ends up. */
static int merge_with_earlier(merger *m, int at)
{
    const pod_fusion *fusion = &m->block->list.items[at];
    int64_t extent = fusion->matmul ? 0 : extent_of(fusion);
    while (extent > 0) {
        int place = merge_once(m, at, true, extent);
        place = place == NOWHERE && !fusion->matmul ? merge_once(m, at, false, extent) : place;
        if (place != at)
            return place == NOWHERE ? at : place;
    }
    return at;
}

static void record(merger *m, int at)
{
    const pod_fusion *fusion = &m->block->list.items[at];
    for (int i = 0; i < fusion->reads.count; i++) {
        value_facts *facts = facts_of(m, fusion->reads.items[i].value);
        facts->last_reader = (int)pod_max(facts->last_reader, at);
        facts->is_overwritten |= pod_def_of(fusion->op)->fusion == POD_FUSION_NONE;
    }
    for (int i = 0; i < fusion->writes.count; i++)
        facts_of(m, fusion->writes.items[i])->writer = at;
    if (pod_is_update(fusion->op))
        facts_of(m, fusion->op->operands.items[0])->is_overwritten = true;
    if (fusion->regions)
        m->last_control_flow = at;
}

static void merge_block(merger *m, pod_fusions *block)
{
    m->block = block;
    m->last_control_flow = NOWHERE;
    for (int t = 0; t < block->list.count; t++)
        for (int i = 0; i < block->list.items[t].reads.count; i++)
            facts_of(m, block->list.items[t].reads.items[i].value)->readers++;
    for (int i = 0; i < block->block->results.count; i++)
        facts_of(m, block->block->results.items[i])->readers++;
    for (int t = 0; t < block->list.count; t++)
        record(m, merge_with_earlier(m, t));
    int kept = 0;
    for (int t = 0; t < block->list.count; t++)
        if (block->list.items[t].ops.count > 0)
            block->list.items[kept++] = block->list.items[t];
    block->list.count = kept;
    for (int t = 0; t < kept; t++) {
        const pod_fusion *fusion = &block->list.items[t];
        for (int r = 0; fusion->regions && r < fusion->op->regions.count; r++)
            merge_block(m, &fusion->regions[r]);
    }
}

void pod_merge_fusions(pod_arena *arena, const pod_graph *graph, pod_fusions *fusions)
{
    pod_arena *scratch = pod_arena_child(arena);
    merger m = {.arena = arena, .facts = POD_NEW(scratch, value_facts, graph->value_count)};
    merge_block(&m, fusions);
    pod_arena_destroy(scratch);
}
