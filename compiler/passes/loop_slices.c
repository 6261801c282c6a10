/* To scan over a dimension other than the first, as MaxText does over its stacked weights, JAX
 * transposes the array before the loop. If the last dimension stays last, XLA can take that for
 * another layout of the same memory. So where a loop slices such a transpose of an argument, this
 * pass has it slice the argument and transpose the slice, and the copy becomes dead code. */
#include "compiler/passes/passes.h"
#include "program/rewrite.h"

typedef struct slicer {
    pod_graph *graph;
    bool *is_argument;         /* of main, by value id */
    const pod_op **transposes; /* by value id: the one whose result this array is */
} slicer;

static bool only_changes_layout(const slicer *s, const pod_op *op)
{
    return op->code == POD_OP_TRANSPOSE && s->is_argument[op->operands.items[0]->id] &&
           !op->results.items[0]->spec && op->dims.count > 0 &&
           op->dims.at[op->dims.count - 1] == op->dims.count - 1;
}

/* The slice becomes the transpose of a new one. */
static void slice_first(pod_builder *builder, pod_op *slice, const pod_op *transpose)
{
    pod_value *operands[1 + POD_MAX_RANK] = {transpose->operands.items[0]};
    pod_type type = *pod_result_type(slice, 0);
    for (int d = 0; d < type.rank; d++) {
        operands[1 + transpose->dims.at[d]] = slice->operands.items[1 + d];
        type.dims[transpose->dims.at[d]] = pod_result_type(slice, 0)->dims[d];
    }
    builder->location = slice->location;
    pod_op *first = pod_add_op(builder, POD_OP_DYNAMIC_SLICE, operands, 1 + type.rank);
    first->name = slice->name;
    first->runs_on_host = slice->runs_on_host;
    slice->code = POD_OP_TRANSPOSE;
    slice->dims = transpose->dims;
    slice->operands.items[0] = pod_add_result(builder->graph, first, &type);
    slice->operands.count = 1;
}

static void visit_block(const slicer *s, pod_block *block);

/* An array that the loop does not change is the same inside it and after it. */
static void visit_loop(const slicer *s, const pod_op *loop)
{
    pod_block *body = loop->regions.items[1];
    for (int i = 0; i < loop->operands.count; i++)
        if (body->results.items[i] == body->arguments.items[i])
            s->transposes[body->arguments.items[i]->id] =
                s->transposes[loop->results.items[i]->id] =
                    s->transposes[loop->operands.items[i]->id];
    visit_block(s, body);
}

static void visit_block(const slicer *s, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = s->graph, .block = block};
    for (int i = 0; i < old.ops.count; i++) {
        pod_op *op = old.ops.items[i];
        if (only_changes_layout(s, op))
            s->transposes[op->results.items[0]->id] = op;
        else if (op->code == POD_OP_WHILE)
            visit_loop(s, op);
        else if (op->code == POD_OP_DYNAMIC_SLICE && s->transposes[op->operands.items[0]->id])
            slice_first(&builder, op, s->transposes[op->operands.items[0]->id]);
        POD_PUSH(s->graph->arena, &block->ops, op);
    }
}

void pod_slice_before_transposing(pod_graph *graph)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    slicer s = {graph, POD_NEW(scratch, bool, graph->value_count),
                POD_NEW(scratch, const pod_op *, graph->value_count)};
    for (int i = 0; i < graph->main->arguments.count; i++)
        s.is_argument[graph->main->arguments.items[i]->id] = true;
    visit_block(&s, graph->main);
    pod_arena_destroy(scratch);
}
