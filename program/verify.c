/* The verifier's driver, what its rules share, and the rules of sources and control flow. */
#include "program/rewrite.h"
#include "program/verify_parts.h"

bool pod_has_unknown_size(const pod_type *type)
{
    for (int d = 0; d < type->rank; d++)
        if (type->dims[d] == POD_UNKNOWN_SIZE)
            return true;
    return false;
}

bool pod_type_fits(const pod_type *partial, const pod_type *type)
{
    bool fits = partial->dtype == type->dtype && partial->rank == type->rank;
    for (int d = 0; fits && d < type->rank; d++)
        fits = partial->dims[d] == type->dims[d] || partial->dims[d] == POD_UNKNOWN_SIZE;
    return fits;
}

int64_t pod_dilate(int64_t size, int64_t step)
{
    if (size == 0)
        return 0;
    return (double)(size - 1) * (double)step > 0x1p60 ? INT64_C(1) << 60 : (size - 1) * step + 1;
}

const char *pod_type_text(const pod_verifier *v, const pod_type *type)
{
    return pod_type_format(v->graph->arena, type);
}

static pod_status require_type(const pod_verifier *v, const char *what, int index,
                               const pod_type *got, const pod_type *wanted)
{
    POD_REQUIRE(v, pod_type_fits(got, wanted), "%s %d is %s, but should be %s", what, index,
                pod_type_text(v, got), pod_type_text(v, wanted));
    return POD_OK;
}

pod_status pod_require_operand(const pod_verifier *v, int index, pod_type type)
{
    return require_type(v, "operand", index, pod_operand_type(v, index), &type);
}

pod_status pod_require_result(const pod_verifier *v, int index, pod_type type)
{
    POD_TRY(require_type(v, "result", index, pod_result_type(v, index), &type));
    v->op->results.items[index]->type = type;
    return POD_OK;
}

pod_status pod_require_dims(const pod_verifier *v, const char *what, const pod_dims *dims, int rank,
                            unsigned *seen)
{
    for (int i = 0; i < dims->count; i++) {
        int dim = dims->at[i];
        POD_REQUIRE(v, dim >= 0 && dim < rank, "%s dimension %d is out of range for rank %d", what,
                    dim, rank);
        POD_REQUIRE(v, !(*seen >> dim & 1), "%s dimension %d is used twice", what, dim);
        *seen |= 1U << dim;
    }
    return POD_OK;
}

pod_status pod_require_one_shape(const pod_verifier *v, int count)
{
    for (int i = 1; i < count; i++)
        POD_TRY(pod_require_operand(
            v, i, pod_retype(pod_operand_type(v, 0), pod_operand_type(v, i)->dtype)));
    return POD_OK;
}

static pod_status require_signature(const pod_verifier *v, const pod_block *block,
                                    int argument_count, int result_count)
{
    POD_REQUIRE(v, block->arguments.count == argument_count && block->results.count == result_count,
                "its body takes %d values and gives %d, but should take %d and give %d",
                block->arguments.count, block->results.count, argument_count, result_count);
    return POD_OK;
}

static pod_status require_scalar(const pod_verifier *v, const char *what, const pod_values *values,
                                 int index, pod_dtype dtype)
{
    return require_type(v, what, index, &values->items[index]->type, &(pod_type){.dtype = dtype});
}

/* Such a region is run for each element, by the evaluator of single ops. */
static pod_status require_scalar_ops(const pod_verifier *v, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        bool is_simple = op->code == POD_OP_ELEMENTWISE || op->code == POD_OP_CONSTANT ||
                         op->code == POD_OP_BITCAST_CONVERT || op->code == POD_OP_RESHAPE ||
                         op->code == POD_OP_BROADCAST_IN_DIM;
        POD_REQUIRE(v, is_simple && pod_type_elements(&op->results.items[0]->type) == 1,
                    "its body holds a %s; only elementwise ops on scalars are supported there",
                    pod_op_name(op));
    }
    return POD_OK;
}

pod_status pod_require_combiner(const pod_verifier *v, int region, int count)
{
    const pod_block *block = v->op->regions.items[region];
    POD_TRY(require_signature(v, block, 2 * count, count));
    for (int i = 0; i < count; i++) {
        pod_dtype dtype = pod_operand_type(v, i)->dtype;
        POD_TRY(require_scalar(v, "its body's argument", &block->arguments, i, dtype));
        POD_TRY(require_scalar(v, "its body's argument", &block->arguments, count + i, dtype));
        POD_TRY(require_scalar(v, "its body's result", &block->results, i, dtype));
    }
    return require_scalar_ops(v, block);
}

pod_status pod_require_comparator(const pod_verifier *v, int region, int count)
{
    const pod_block *block = v->op->regions.items[region];
    POD_TRY(require_signature(v, block, 2 * count, 1));
    for (int i = 0; i < 2 * count; i++)
        POD_TRY(require_scalar(v, "its comparator's argument", &block->arguments, i,
                               pod_operand_type(v, i / 2)->dtype));
    POD_TRY(require_scalar(v, "its comparator's result", &block->results, 0, POD_BOOL));
    return require_scalar_ops(v, block);
}

static pod_status require_results(const pod_verifier *v, const pod_values *like)
{
    POD_REQUIRE(v, v->op->results.count == like->count, "it has %d results, but should have %d",
                v->op->results.count, like->count);
    for (int i = 0; i < like->count; i++)
        POD_TRY(pod_require_result(v, i, like->items[i]->type));
    return POD_OK;
}

/* The block takes the op's operands. */
static pod_status require_arguments(const pod_verifier *v, const pod_block *block, int result_count)
{
    POD_TRY(require_signature(v, block, v->op->operands.count, result_count));
    for (int i = 0; i < block->arguments.count; i++)
        POD_TRY(pod_require_operand(v, i, block->arguments.items[i]->type));
    return POD_OK;
}

static pod_status verify_constant(const pod_verifier *v)
{
    const pod_type *type = &v->op->constant.type;
    return pod_require_result(v, 0,
                              type->rank ? *type : pod_retype(pod_result_type(v, 0), type->dtype));
}

static pod_status verify_iota(const pod_verifier *v)
{
    return pod_require_dims(v, "iota", &(pod_dims){1, {v->op->dim}}, pod_result_type(v, 0)->rank,
                            &(unsigned){0});
}

static pod_status verify_partition_id(const pod_verifier *v)
{
    return pod_require_result(v, 0, (pod_type){.dtype = POD_U32});
}

static pod_status verify_identity(const pod_verifier *v)
{
    return require_results(v, &v->op->operands);
}

static pod_status verify_check(const pod_verifier *v)
{
    return pod_require_operand(v, 1, *pod_operand_type(v, 0));
}

static pod_status verify_while(const pod_verifier *v)
{
    const pod_block *condition = v->op->regions.items[0], *body = v->op->regions.items[1];
    POD_TRY(require_arguments(v, condition, 1));
    POD_TRY(require_scalar(v, "its condition's result", &condition->results, 0, POD_BOOL));
    POD_TRY(require_arguments(v, body, v->op->operands.count));
    for (int i = 0; i < body->results.count; i++)
        POD_TRY(require_type(v, "its body's result", i, &body->results.items[i]->type,
                             pod_operand_type(v, i)));
    return verify_identity(v);
}

static pod_status verify_case(const pod_verifier *v)
{
    POD_REQUIRE(v, v->op->regions.count > 0, "it has no branches");
    POD_TRY(pod_require_operand(v, 0, (pod_type){.dtype = POD_I32}));
    for (int r = 0; r < v->op->regions.count; r++) {
        POD_TRY(require_signature(v, v->op->regions.items[r], 0, v->op->results.count));
        POD_TRY(require_results(v, &v->op->regions.items[r]->results));
    }
    return POD_OK;
}

static pod_status verify_call(const pod_verifier *v)
{
    POD_TRY(require_arguments(v, v->op->callee, v->op->results.count));
    return require_results(v, &v->op->callee->results);
}

enum { ANY = -1, SOME = -2 /* one or more */ };

static const struct {
    pod_op_rule *check;
    int operand_count, result_count, region_count;
} rules[POD_OPCODE_COUNT] = {
    [POD_OP_CONSTANT] = {verify_constant, 0, 1, 0},
    [POD_OP_IOTA] = {verify_iota, 0, 1, 0},
    [POD_OP_ELEMENTWISE] = {pod_verify_elementwise, SOME, 1, 0},
    [POD_OP_BITCAST_CONVERT] = {pod_verify_bitcast, 1, 1, 0},
    [POD_OP_BROADCAST_IN_DIM] = {pod_verify_broadcast, 1, 1, 0},
    [POD_OP_RESHAPE] = {pod_verify_reshape, 1, 1, 0},
    [POD_OP_TRANSPOSE] = {pod_verify_transpose, 1, 1, 0},
    [POD_OP_REVERSE] = {pod_verify_reverse, 1, 1, 0},
    [POD_OP_SLICE] = {pod_verify_slice, 1, 1, 0},
    [POD_OP_DYNAMIC_SLICE] = {pod_verify_dynamic_slice, SOME, 1, 0},
    [POD_OP_DYNAMIC_UPDATE_SLICE] = {pod_verify_dynamic_update, SOME, 1, 0},
    [POD_OP_PAD] = {pod_verify_pad, 2, 1, 0},
    [POD_OP_CONCATENATE] = {pod_verify_concatenate, SOME, 1, 0},
    [POD_OP_GATHER] = {pod_verify_gather, 2, 1, 0},
    [POD_OP_SCATTER] = {pod_verify_scatter, SOME, SOME, 1},
    [POD_OP_DOT_GENERAL] = {pod_verify_dot, 2, 1, 0},
    [POD_OP_CONVOLUTION] = {pod_verify_convolution, 2, 1, 0},
    [POD_OP_REDUCE] = {pod_verify_reduce, SOME, SOME, 1},
    [POD_OP_REDUCE_WINDOW] = {pod_verify_reduce_window, SOME, SOME, 1},
    [POD_OP_SELECT_AND_SCATTER] = {pod_verify_select_and_scatter, 3, 1, 2},
    [POD_OP_SORT] = {pod_verify_sort, SOME, SOME, 1},
    [POD_OP_TOP_K] = {pod_verify_top_k, 1, 2, 0},
    [POD_OP_RNG_BIT_GENERATOR] = {pod_verify_rng, 1, 2, 0},
    [POD_OP_ATTENTION] = {pod_verify_attention, SOME, SOME, 0},
    [POD_OP_TRANSFER] = {verify_identity, 1, 1, 0},
    [POD_OP_WHILE] = {verify_while, ANY, ANY, 2},
    [POD_OP_CASE] = {verify_case, 1, ANY, ANY},
    [POD_OP_CALL] = {verify_call, ANY, ANY, 0},
    [POD_OP_OPTIMIZATION_BARRIER] = {verify_identity, ANY, ANY, 0},
    [POD_OP_CHECK] = {verify_check, 2, 0, 0},
    [POD_OP_PARTITION_ID] = {verify_partition_id, 0, 1, 0},
    [POD_OP_COLLECTIVE] = {pod_verify_collective, 1, 1, 0},
    [POD_OP_SHARDING_CONSTRAINT] = {verify_identity, 1, 1, 0},
    [POD_OP_MANUAL_COMPUTATION] = {pod_verify_manual, ANY, ANY, 1},
    [POD_OP_TAKE_SHARD] = {pod_verify_take_shard, 1, 1, 0},
    [POD_OP_FILL_PADDING] = {pod_verify_fill_padding, SOME, 1, 0},
};

static pod_status require_count(const pod_verifier *v, const char *what, int count, int wanted)
{
    POD_REQUIRE(v, wanted != SOME || count > 0, "it has no %s", what);
    POD_REQUIRE(v, wanted < 0 || count == wanted, "it has %d %s, but should have %d", count, what,
                wanted);
    return POD_OK;
}

/* Each rule must cope with unknown sizes, since those that it cannot work out remain until here. */
static pod_status require_sound(const pod_verifier *v, const pod_value *value)
{
    for (int d = 0; d < value->type.rank; d++)
        POD_REQUIRE(v, value->type.dims[d] >= 0, "dimension %d of %s has no known, valid size", d,
                    pod_type_text(v, &value->type));
    POD_TRY(pod_type_check(&value->type, v->err));
    return value->spec ? pod_require_spec(v, value->spec, value->type.rank) : POD_OK;
}

static pod_status verify_op(const pod_verifier *v)
{
    const pod_op *op = v->op;
    POD_TRY(require_count(v, "operands", op->operands.count, rules[op->code].operand_count));
    POD_TRY(require_count(v, "results", op->results.count, rules[op->code].result_count));
    POD_TRY(require_count(v, "regions", op->regions.count, rules[op->code].region_count));
    for (int i = 0; i < op->results.count; i++)
        POD_TRY(pod_type_check(pod_result_type(v, i), v->err));
    POD_TRY(rules[op->code].check(v));
    for (int i = 0; i < op->results.count; i++)
        POD_TRY(require_sound(v, op->results.items[i]));
    return POD_OK;
}

pod_status pod_verify_op(const pod_graph *graph, const pod_op *op, pod_error *err)
{
    pod_status status = verify_op(&(pod_verifier){graph, op, err});
    if (status != POD_OK)
        pod_error_locate(err, "%s", pod_op_name(op));
    return status;
}

static void set_visible(bool *is_visible, const pod_values *values, bool to)
{
    for (int i = 0; i < values->count; i++)
        is_visible[values->items[i]->id] = to;
}

static pod_status require_visible(const pod_verifier *v, const bool *is_visible, const char *what,
                                  const pod_values *values)
{
    for (int i = 0; i < values->count; i++)
        POD_REQUIRE(v, is_visible[values->items[i]->id], "%s %d is not defined where it is used",
                    what, i);
    return POD_OK;
}

/* Leaves `v` at the op that fails. */
static pod_status verify_block(pod_verifier *v, bool *is_visible, const pod_block *block)
{
    for (int i = 0; i < block->arguments.count; i++)
        POD_TRY(require_sound(v, block->arguments.items[i]));
    set_visible(is_visible, &block->arguments, true);
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        for (int r = 0; r < op->regions.count; r++)
            POD_TRY(verify_block(v, is_visible, op->regions.items[r]));
        v->op = op;
        POD_TRY(require_visible(v, is_visible, "operand", &op->operands));
        POD_TRY(pod_verify_op(v->graph, op, v->err));
        set_visible(is_visible, &op->results, true);
    }
    POD_TRY(require_visible(v, is_visible, "a block's result", &block->results));
    set_visible(is_visible, &block->arguments, false);
    for (int i = 0; i < block->ops.count; i++)
        set_visible(is_visible, &block->ops.items[i]->results, false);
    return POD_OK;
}

pod_status pod_verify(const pod_graph *graph, pod_error *err)
{
    pod_arena *scratch = pod_arena_child(graph->arena);
    pod_verifier v = {.graph = graph, .err = err};
    pod_function_list functions = pod_list_functions(scratch, graph);
    bool *is_visible = POD_NEW(scratch, bool, graph->value_count);
    pod_status status = POD_OK;
    for (int i = 0; status == POD_OK && i < functions.count; i++)
        status = verify_block(&v, is_visible, functions.items[i]);
    if (status != POD_OK && v.op && v.op->location)
        pod_error_locate(err, "%s", v.op->location);
    pod_arena_destroy(scratch);
    return status;
}
