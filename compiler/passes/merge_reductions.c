/* The walk that merges reductions. merger.h explains the method. */
#include "compiler/passes/merger.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/varying_axes.h"
#include "program/rewrite.h"
#include "sharding/emit.h"

pod_merger_facts *pod_merger_facts_of(pod_merger *m, const pod_value *value)
{
    pod_merger_facts of_new_value = {.varying_axes = pod_all_axes_mask(m->builder.graph->mesh)};
    while (m->facts.count <= value->id)
        POD_PUSH(m->scratch, &m->facts, of_new_value);
    return &m->facts.items[value->id];
}

pod_split_sum pod_unsplit(pod_value *value)
{
    return (pod_split_sum){.rest = pod_is_zero(value) ? NULL : value};
}

pod_split_sum pod_split_of(pod_merger *m, pod_value *value)
{
    const pod_merger_facts *facts = pod_merger_facts_of(m, value);
    const pod_value *partial = facts->split.partial;
    if (!partial || facts->block != m->builder.block || facts->use_count > 1)
        return pod_unsplit(value);
    /* The operand of a reduce-scatter is too large to hold while a loop runs. */
    bool is_larger = pod_type_packed_bytes(&partial->type) > pod_type_packed_bytes(&value->type);
    return is_larger && facts->loops_before < m->loop_count ? pod_unsplit(value) : facts->split;
}

static void record(pod_merger *m, const pod_value *value, pod_split_sum split)
{
    pod_merger_facts *facts = pod_merger_facts_of(m, value);
    facts->split = split;
    facts->block = m->builder.block;
    facts->loops_before = m->loop_count;
}

/* The parts of a value that takes one run of the reduction. */
static pod_split_sum reduced_once(pod_value *rest, pod_value *partial, const pod_op *reduction)
{
    return (pod_split_sum){rest, partial, reduction, 1,
                           (double)pod_type_packed_bytes(&partial->type)};
}

/* Gives the op a new, unused result in the place of number `index`. */
static void detach_result(pod_merger *m, pod_op *op, int index)
{
    pod_value *unused = pod_add_result(m->builder.graph, op, pod_result_type(op, index));
    unused->name = op->results.items[index]->name;
    op->results.items[index] = op->results.items[--op->results.count];
}

/* Appends rest + reduction(partial), and makes `value` the result of that. */
static void compute_from_parts(pod_merger *m, pod_value *value, pod_split_sum split)
{
    pod_op draft = *split.reduction;
    draft.operands = (pod_values){&split.partial, 1, 1};
    pod_value *sum =
        pod_add_result(m->builder.graph, pod_add_draft(&m->builder, &draft), &value->type);
    sum->name = value->name;
    pod_split_result(m, sum->op);
    if (split.rest)
        sum = pod_add_binary(&m->builder, POD_FN_ADD, split.rest, sum);
    sum->op->name = draft.name;
    sum->op->results.items[0] = value;
    value->op = sum->op;
}

void pod_define_split(pod_merger *m, pod_op *op, int index, pod_split_sum split, bool merges)
{
    pod_value *value = op->results.items[index];
    if (merges) {
        m->has_merged = true;
        detach_result(m, op, index);
        compute_from_parts(m, value, split);
        split = reduced_once(split.rest, split.partial, split.reduction);
    }
    record(m, value, split);
}

static bool is_summing_collective(const pod_op *op)
{
    return op->code == POD_OP_COLLECTIVE && op->collective->reducer == POD_FN_ADD &&
           (op->collective->kind == POD_ALL_REDUCE || op->collective->kind == POD_REDUCE_SCATTER);
}

/* Reductions are merged only by an op that sums their results. Those that are merely put side by
 * side stay apart, so that each can overlap the work that follows it. */
static bool should_merge(const pod_op *op, pod_split_sum leading, pod_split_sum result)
{
    bool adds = pod_op_applies(op, POD_FN_ADD) || pod_op_applies(op, POD_FN_SUBTRACT) ||
                op->code == POD_OP_SCATTER;
    bool sums_several = adds ? result.reduction_count > leading.reduction_count
                             : op->code == POD_OP_REDUCE && result.reduction_count > 1;
    return sums_several &&
           (double)pod_type_packed_bytes(&result.partial->type) <= result.reduced_bytes;
}

void pod_split_result(pod_merger *m, pod_op *op)
{
    if (is_summing_collective(op)) {
        record(m, op->results.items[0], reduced_once(NULL, op->operands.items[0], op));
        return;
    }
    for (int i = 0; i < op->operands.count; i++) {
        pod_split_sum leading = pod_split_of(m, op->operands.items[i]);
        pod_split_sum result = leading.partial ? pod_split_op(m, op, i, leading) : leading;
        if (result.partial) {
            pod_define_split(m, op, 0, result, should_merge(op, leading, result));
            return;
        }
    }
}

static void merge_within(pod_merger *m, pod_block *block)
{
    pod_block old = pod_take_ops(block), *outer = m->builder.block;
    m->builder.block = block;
    for (int i = 0; i < old.ops.count; i++) {
        pod_op *op = old.ops.items[i];
        for (int r = 0; r < op->regions.count; r++)
            merge_within(m, op->regions.items[r]);
        m->builder.location = op->location;
        if (op->code == POD_OP_WHILE) {
            pod_append_split_loop(m, op);
        } else {
            POD_PUSH(m->builder.graph->arena, &block->ops, op);
            pod_split_result(m, op);
        }
    }
    m->builder.block = outer;
}

bool pod_merge_reductions(pod_graph *graph)
{
    pod_merger m = {.scratch = pod_arena_child(graph->arena), .builder = {.graph = graph}};
    const int *use_counts = pod_count_uses(m.scratch, graph);
    const unsigned *varying_axes = pod_find_varying_axes(m.scratch, graph);
    m.facts.count = m.facts.capacity = graph->value_count;
    m.facts.items = POD_NEW(m.scratch, pod_merger_facts, graph->value_count);
    for (int id = 0; id < graph->value_count; id++)
        m.facts.items[id] =
            (pod_merger_facts){.use_count = use_counts[id], .varying_axes = varying_axes[id]};
    merge_within(&m, graph->main);
    pod_arena_destroy(m.scratch);
    pod_remove_dead_code(graph);
    return m.has_merged;
}
