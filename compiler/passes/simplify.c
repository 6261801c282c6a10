/* Algebraic simplification, by rules of XLA's pass of that name. A dot or a convolution that sums
 * nothing is a multiply, a product with a vector keeps all its operands' bits, and a sum over
 * dimensions of size 1 is a reshape. */
#include "compiler/passes/passes.h"
#include "program/reducer.h"
#include "program/rewrite.h"
#include "program/window.h"
#include "sharding/emit.h"

/* Dimension d of the value becomes dimension places[d] of the result. */
static pod_value *broadcast(pod_builder *builder, pod_value *value, pod_dims places,
                            const pod_type *type)
{
    bool is_in_place = places.count == type->rank;
    for (int d = 0; d < places.count; d++)
        is_in_place &= places.at[d] == d;
    if (is_in_place)
        return value;
    value = pod_add_unary(builder, POD_OP_BROADCAST_IN_DIM, value, type);
    value->op->dims = places;
    return value;
}

/* The vector unit multiplies in the result's type, so the op's precision no longer matters. */
static void become_multiply(pod_op *op, pod_value *lhs, pod_value *rhs)
{
    op->operands.items[POD_LHS] = lhs;
    op->operands.items[POD_RHS] = rhs;
    op->code = POD_OP_ELEMENTWISE;
    op->elementwise = (pod_elementwise){.function = POD_FN_MULTIPLY};
}

/* ---- Dots */

static bool dot_sums_nothing(const pod_op *op)
{
    return op->code == POD_OP_DOT_GENERAL &&
           pod_dot_size_of(&op->dot, pod_operand_type(op, POD_LHS), pod_operand_type(op, POD_RHS))
                   .depth == 1;
}

/* One operand of the dot, with the type of its result. The operand's free dimensions start at
 * `next_free` there. */
static pod_value *factor_of(pod_builder *builder, const pod_op *op, pod_side side, int next_free)
{
    pod_value *operand = op->operands.items[side];
    pod_type squeezed = {.dtype = operand->type.dtype};
    pod_dims places = {0};
    for (int d = 0; d < operand->type.rank; d++) {
        if (pod_dims_find(&op->dot.contracting[side], d) >= 0)
            continue;
        int batch = pod_dims_find(&op->dot.batch[side], d);
        places.at[places.count++] = batch >= 0 ? batch : next_free++;
        squeezed.dims[squeezed.rank++] = operand->type.dims[d];
    }
    if (squeezed.rank < operand->type.rank)
        operand = pod_add_unary(builder, POD_OP_RESHAPE, operand, &squeezed);
    const pod_type *result = pod_result_type(op, 0);
    return broadcast(builder, pod_add_convert(builder, operand, result->dtype), places, result);
}

static void simplify_dot(pod_builder *builder, pod_op *op)
{
    int batch_count = op->dot.batch[POD_LHS].count;
    pod_dims lhs_free = pod_dot_free_dims(&op->dot, POD_LHS, pod_operand_type(op, POD_LHS)->rank);
    pod_value *lhs = factor_of(builder, op, POD_LHS, batch_count);
    become_multiply(op, lhs, factor_of(builder, op, POD_RHS, batch_count + lhs_free.count));
}

/* XLA makes such a dot a multiply and a sum on the vector unit, which rounds nothing to bf16. It
 * stays a dot here, since that is sharded alike and needs no room for the products. */
static bool is_wide_vector_product(const pod_op *op)
{
    if (op->code != POD_OP_DOT_GENERAL)
        return false;
    const pod_type *lhs = pod_operand_type(op, POD_LHS);
    pod_dot_size size = pod_dot_size_of(&op->dot, lhs, pod_operand_type(op, POD_RHS));
    return (lhs->dtype == POD_F32 || lhs->dtype == POD_F16) &&
           (size.rows == 1 || size.columns == 1);
}

/* ---- Convolutions */

/* Whether the kernel has one element for each output feature. */
static bool convolution_sums_nothing(const pod_op *op)
{
    if (op->code != POD_OP_CONVOLUTION || op->convolution->batch_groups > 1)
        return false;
    const pod_type *kernel = pod_operand_type(op, POD_RHS), *result = pod_result_type(op, 0);
    return pod_type_elements(kernel) ==
               kernel->dims[op->convolution->kernel.at[POD_OUTPUT_FEATURE_DIM]] &&
           pod_type_elements(pod_operand_type(op, POD_LHS)) > 0 && pod_type_elements(result) > 0 &&
           result->rank < POD_MAX_RANK;
}

/* The elements of the input that the window visits, once the input is dilated and padded. */
static pod_value *sample_input(pod_builder *builder, const pod_op *op)
{
    const pod_convolution *conv = op->convolution;
    pod_value *input = op->operands.items[POD_LHS];
    pod_type padded = input->type, sampled = input->type;
    pod_pad *pad = POD_NEW(builder->graph->arena, pod_pad, 1);
    pod_slice *slice = POD_NEW(builder->graph->arena, pod_slice, 1);
    bool pads = false;
    for (int d = 0; d < sampled.rank; d++)
        slice->stride[d] = 1;
    for (int i = POD_FIRST_SPATIAL_DIM; i < conv->input.count; i++) {
        const pod_window_dim *window = &conv->window.dims[i - POD_FIRST_SPATIAL_DIM];
        int d = conv->input.at[i];
        pad->low[d] = window->low;
        pad->interior[d] = window->base_dilation - 1;
        pads |= window->low || window->high || window->base_dilation > 1;
        padded.dims[d] =
            window->low + (padded.dims[d] - 1) * window->base_dilation + 1 + window->high;
        slice->stride[d] = window->stride;
        sampled.dims[d] = pod_result_type(op, 0)->dims[conv->output.at[i]];
    }
    if (pads) {
        pod_value *operands[] = {input, pod_add_integer(builder, padded.dtype, 0)};
        input =
            pod_add_result(builder->graph, pod_add_op(builder, POD_OP_PAD, operands, 2), &padded);
        input->op->pad = pad;
    }
    if (!pod_type_equal(&padded, &sampled)) {
        input = pod_add_unary(builder, POD_OP_SLICE, input, &sampled);
        input->op->slice = slice;
    }
    return input;
}

/* Repeats each element along dimension `dim`, until that has `size` elements. */
static pod_value *repeat_along(pod_builder *builder, pod_value *value, int dim, int64_t size)
{
    if (value->type.dims[dim] == size)
        return value;
    pod_type copies = value->type, repeated = value->type;
    pod_dims places = {.count = copies.rank++};
    for (int d = 0; d < places.count; d++) {
        places.at[d] = d + (d > dim);
        copies.dims[places.at[d]] = value->type.dims[d];
    }
    copies.dims[dim + 1] = size / value->type.dims[dim];
    repeated.dims[dim] = size;
    value = pod_add_broadcast(builder, value, places, &copies);
    return pod_add_unary(builder, POD_OP_RESHAPE, value, &repeated);
}

static void simplify_convolution(pod_builder *builder, pod_op *op)
{
    const pod_convolution *conv = op->convolution;
    const pod_type *result = pod_result_type(op, 0);
    int feature_dim = conv->output.at[POD_FEATURE_DIM];
    pod_type features = {pod_operand_type(op, POD_RHS)->dtype, 1, {result->dims[feature_dim]}};
    pod_dims places = {.count = result->rank};
    for (int i = 0; i < result->rank; i++)
        places.at[conv->input.at[i]] = conv->output.at[i];

    pod_value *input = pod_add_convert(builder, sample_input(builder, op), result->dtype);
    input = repeat_along(builder, input, conv->input.at[POD_FEATURE_DIM], features.dims[0]);
    input = broadcast(builder, input, places, result);
    pod_value *kernel =
        pod_add_unary(builder, POD_OP_RESHAPE, op->operands.items[POD_RHS], &features);
    kernel = pod_add_convert(builder, kernel, result->dtype);
    become_multiply(op, input, broadcast(builder, kernel, (pod_dims){1, {feature_dim}}, result));
}

/* ---- Sums */

static bool reduce_sums_nothing(const pod_op *op)
{
    pod_function reducer;
    if (op->code != POD_OP_REDUCE || !pod_region_reducer(op->regions.items[0], &reducer) ||
        reducer != POD_FN_ADD || !pod_is_zero(op->operands.items[1]))
        return false;
    const pod_type *operand = pod_operand_type(op, 0), *result = pod_result_type(op, 0);
    return operand->dtype == result->dtype &&
           pod_type_elements(operand) == pod_type_elements(result);
}

/* In the gradient of a bias, JAX adds a dimension by a reshape and then sums over it. The two
 * reshapes become one, or none if they undo each other. */
static void simplify_reduce(pod_op *op, pod_value **replacements)
{
    const pod_value *operand = op->operands.items[0];
    if (operand->op && operand->op->code == POD_OP_RESHAPE && !operand->spec)
        op->operands.items[0] = operand->op->operands.items[0];
    op->code = POD_OP_RESHAPE;
    op->operands.count = 1;
    op->regions = (pod_blocks){0};
    const pod_value *result = op->results.items[0];
    if (!result->spec && !result->name && pod_type_equal(pod_operand_type(op, 0), &result->type))
        replacements[result->id] = op->operands.items[0];
}

static void simplify_op(pod_builder *builder, pod_op *op, pod_value **replacements)
{
    int first_new = builder->block->ops.count;
    builder->location = op->location;
    if (dot_sums_nothing(op))
        simplify_dot(builder, op);
    else if (is_wide_vector_product(op))
        op->dot.keeps_all_bits = true;
    else if (convolution_sums_nothing(op))
        simplify_convolution(builder, op);
    else if (reduce_sums_nothing(op))
        simplify_reduce(op, replacements);
    pod_name_ops(builder->block, first_new, op->name);
}

/* `replacements` is a map, as in program/rewrite.h. */
static void simplify_block(pod_graph *graph, pod_block *block, pod_value **replacements)
{
    pod_block old = pod_take_ops(block);
    pod_builder builder = {.graph = graph, .block = block};
    for (int i = 0; i < old.ops.count; i++) {
        pod_op *op = old.ops.items[i];
        pod_remap(&op->operands, replacements);
        simplify_op(&builder, op, replacements);
        for (int r = 0; r < op->regions.count; r++)
            simplify_block(graph, op->regions.items[r], replacements);
        POD_PUSH(graph->arena, &block->ops, op);
    }
    pod_remap(&block->results, replacements);
}

void pod_simplify_algebra(pod_graph *graph)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    simplify_block(graph, graph->main, POD_NEW(scratch, pod_value *, graph->value_count));
    pod_arena_destroy(scratch);
    pod_remove_dead_code(graph);
}
