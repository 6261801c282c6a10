/* x[arange(n), i] picks one element of each row, but its indices spell the row out. As XLA's
 * partitioner does, this pass finds the indices that only count along a dimension, and makes that a
 * batching dimension. Each device can then look up its own rows. */
#include "compiler/passes/passes.h"
#include "program/rewrite.h"
#include "sharding/emit.h"

enum { NO_DIM = -1, DEEPEST = 32 };

typedef struct finder {
    pod_graph *graph;
    int first_new_id;
    const pod_value **invariants; /* by value id: what a loop's unchanging argument starts as */
} finder;

/* JAX wraps a negative index round by select(i < 0, i + n, i), which leaves a count as it is. */
static bool wraps_negatives(const pod_op *op)
{
    if (!pod_op_applies(op, POD_FN_SELECT))
        return false;
    const pod_op *test = op->operands.items[0]->op;
    return test && pod_op_applies(test, POD_FN_COMPARE) && test->elementwise.comparison == POD_LT &&
           test->operands.items[0] == op->operands.items[2] && pod_is_zero(test->operands.items[1]);
}

/* Constant folding turns a short iota into a constant. */
static int counted_dim_of_constant(const pod_tensor *constant)
{
    int64_t count = pod_type_elements(&constant->type), stride = 1;
    for (int d = constant->type.rank - 1; d >= 0 && count > 1; d--) {
        int64_t size = constant->type.dims[d], i = 0;
        while (i < count && pod_load_real(constant->type.dtype, constant->data, i) ==
                                (double)(i / stride % size))
            i++;
        if (i == count && size > 1)
            return d;
        stride *= size;
    }
    return NO_DIM;
}

/* The dimension along which the value is 0, 1, 2..., whatever its other coordinates. */
static int counted_dim(const finder *f, const pod_value *value, int depth)
{
    const pod_op *op = value->op;
    if (depth == DEEPEST || value->id >= f->first_new_id || pod_dtypes[value->type.dtype].bits < 32)
        return NO_DIM;
    if (!op)
        return f->invariants[value->id] ? counted_dim(f, f->invariants[value->id], depth + 1)
                                        : NO_DIM;
    if (op->code == POD_OP_IOTA)
        return op->dim;
    if (op->code == POD_OP_CONSTANT)
        return counted_dim_of_constant(&op->constant);
    if (op->code == POD_OP_SHARDING_CONSTRAINT || wraps_negatives(op))
        return counted_dim(f, op->operands.items[op->operands.count - 1], depth + 1);
    int dim = op->code == POD_OP_BROADCAST_IN_DIM ? counted_dim(f, op->operands.items[0], depth + 1)
                                                  : NO_DIM;
    bool keeps_count =
        dim != NO_DIM && pod_operand_type(op, 0)->dims[dim] == value->type.dims[op->dims.at[dim]];
    return keeps_count ? op->dims.at[dim] : NO_DIM;
}

static void remove_at(pod_dims *dims, int index)
{
    for (dims->count--; index < dims->count; index++)
        dims->at[index] = dims->at[index + 1];
}

/* Makes part k of each index a batching dimension, if it can be one. */
static bool take_as_batch(const finder *f, const pod_op *op, const pod_value *part, int k,
                          pod_indexing *how)
{
    int dim = counted_dim(f, part, 0), operand_dim = how->start_index_map.at[k];
    int collapsed = pod_dims_find(&how->collapsed_dims, operand_dim);
    pod_dims *batching = &how->operand_batching_dims;
    if (dim == NO_DIM || dim == how->index_vector_dim || collapsed < 0 ||
        part->type.dims[dim] != pod_operand_type(op, 0)->dims[operand_dim] ||
        pod_dims_find(&how->indices_batching_dims, dim) >= 0 ||
        (batching->count > 0 && batching->at[batching->count - 1] > operand_dim))
        return false;
    remove_at(&how->collapsed_dims, collapsed);
    remove_at(&how->start_index_map, k);
    batching->at[batching->count++] = operand_dim;
    how->indices_batching_dims.at[how->indices_batching_dims.count++] = dim;
    return true;
}

static void find_batches(const finder *f, pod_builder *builder, pod_op *op)
{
    pod_value **indices = &op->operands.items[op->code == POD_OP_GATHER ? 1 : op->results.count];
    const pod_op *join = (*indices)->op;
    pod_indexing how = *op->indexing;
    if (!join || join->code != POD_OP_CONCATENATE || join->dim != how.index_vector_dim ||
        join->operands.count != how.start_index_map.count)
        return;
    pod_value *kept[POD_MAX_RANK];
    int count = 0;
    for (int i = 0; i < join->operands.count; i++) {
        pod_value *part = join->operands.items[i];
        if (part->type.dims[join->dim] != 1)
            return;
        if (how.start_index_map.count == 1 || !take_as_batch(f, op, part, count, &how))
            kept[count++] = part;
    }
    if (count == join->operands.count)
        return;
    builder->location = op->location;
    *indices = pod_add_concatenate(builder, kept, count, join->dim);
    op->indexing = pod_arena_copy(f->graph->arena, &how, 1, sizeof how);
}

static void rewrite_block(const finder *f, pod_block *block)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = f->graph, .block = block};
    for (int n = 0; n < old.ops.count; n++) {
        pod_op *op = old.ops.items[n];
        const pod_block *body = op->code == POD_OP_WHILE ? op->regions.items[1] : NULL;
        for (int i = 0; body && i < body->arguments.count; i++)
            if (body->results.items[i] == body->arguments.items[i])
                f->invariants[body->arguments.items[i]->id] = op->operands.items[i];
        for (int r = 0; op->code != POD_OP_KERNEL && r < op->regions.count; r++)
            rewrite_block(f, op->regions.items[r]);
        if (op->code == POD_OP_GATHER || op->code == POD_OP_SCATTER)
            find_batches(f, &builder, op);
        POD_PUSH(f->graph->arena, &block->ops, op);
    }
}

void pod_find_batched_lookups(pod_graph *graph)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    finder f = {graph, graph->value_count, POD_NEW(scratch, const pod_value *, graph->value_count)};
    rewrite_block(&f, graph->main);
    pod_arena_destroy(scratch);
}
