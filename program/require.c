#include "program/require.h"

const char *pod_type_text(const pod_verifier *v, const pod_type *type)
{
    return pod_type_format(v->graph->arena, type);
}

pod_status pod_require_type(const pod_verifier *v, const char *what, int index, const pod_type *got,
                            const pod_type *wanted)
{
    POD_REQUIRE(v, pod_type_fits(got, wanted), "%s %d is %s, but should be %s", what, index,
                pod_type_text(v, got), pod_type_text(v, wanted));
    return POD_OK;
}

pod_status pod_require_operand(const pod_verifier *v, int index, pod_type type)
{
    return pod_require_type(v, "operand", index, pod_operand_type(v->op, index), &type);
}

pod_status pod_require_result(const pod_verifier *v, int index, pod_type type)
{
    POD_TRY(pod_require_type(v, "result", index, pod_result_type(v->op, index), &type));
    v->op->results.items[index]->type = type;
    return POD_OK;
}

pod_status pod_require_results(const pod_verifier *v, const pod_values *like)
{
    POD_REQUIRE(v, v->op->results.count == like->count, "it has %d results, but should have %d",
                v->op->results.count, like->count);
    for (int i = 0; i < like->count; i++)
        POD_TRY(pod_require_result(v, i, like->items[i]->type));
    return POD_OK;
}

pod_status pod_require_results_like_operands(const pod_verifier *v)
{
    return pod_require_results(v, &v->op->operands);
}

pod_status pod_require_one_shape(const pod_verifier *v, int count)
{
    for (int i = 1; i < count; i++)
        POD_TRY(pod_require_operand(
            v, i, pod_retype(pod_operand_type(v->op, 0), pod_operand_type(v->op, i)->dtype)));
    return POD_OK;
}

pod_status pod_require_kinds(const pod_verifier *v, unsigned kinds)
{
    pod_dtype dtype = pod_operand_type(v->op, 0)->dtype;
    POD_REQUIRE(v, pod_dtype_is(dtype, kinds), "it is not defined on %s", pod_dtypes[dtype].name);
    return POD_OK;
}

pod_status pod_require_product_dtypes(const pod_verifier *v)
{
    const pod_type *lhs = pod_operand_type(v->op, 0), *result = pod_result_type(v->op, 0);
    POD_REQUIRE(
        v, pod_dtype_is(lhs->dtype, POD_COMPLEXES) == pod_dtype_is(result->dtype, POD_COMPLEXES),
        "products of %s cannot be summed as %s", pod_dtypes[lhs->dtype].name,
        pod_dtypes[result->dtype].name);
    return pod_require_operand(v, 1, pod_retype(pod_operand_type(v->op, 1), lhs->dtype));
}

pod_status pod_require_dim(const pod_verifier *v, const char *what, int dim, int rank)
{
    POD_REQUIRE(v, dim >= 0 && dim < rank, "%s dimension %d is out of range for rank %d", what, dim,
                rank);
    return POD_OK;
}

pod_status pod_require_dims(const pod_verifier *v, const char *what, const pod_dims *dims, int rank,
                            unsigned *seen)
{
    unsigned used = seen ? *seen : 0;
    for (int i = 0; i < dims->count; i++) {
        int dim = dims->at[i];
        POD_TRY(pod_require_dim(v, what, dim, rank));
        POD_REQUIRE(v, !(used >> dim & 1), "%s dimension %d is used twice", what, dim);
        used |= 1U << dim;
    }
    if (seen)
        *seen = used;
    return POD_OK;
}

pod_status pod_require_spec(const pod_verifier *v, const pod_spec *spec, int rank)
{
    const pod_mesh *mesh = v->graph->mesh;
    unsigned seen = 0;
    for (int d = 0; d < POD_MAX_RANK; d++)
        for (int i = 0; i < spec->dims[d].count; i++) {
            int axis = spec->dims[d].at[i];
            POD_REQUIRE(v, d < rank && axis < mesh->names.count,
                        "a sharding names a dimension or an axis that does not exist");
            POD_REQUIRE(v, !(seen >> axis & 1), "a sharding uses the axis '%s' twice",
                        mesh->names.items[axis]);
            seen |= 1U << axis;
        }
    return POD_OK;
}

pod_status pod_require_signature(const pod_verifier *v, const pod_block *block, int argument_count,
                                 int result_count)
{
    POD_REQUIRE(v, block->arguments.count == argument_count && block->results.count == result_count,
                "its body takes %d values and gives %d, but should take %d and give %d",
                block->arguments.count, block->results.count, argument_count, result_count);
    return POD_OK;
}

pod_status pod_require_scalar(const pod_verifier *v, const char *what, const pod_values *values,
                              int index, pod_dtype dtype)
{
    return pod_require_type(v, what, index, &values->items[index]->type,
                            &(pod_type){.dtype = dtype});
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
    POD_TRY(pod_require_signature(v, block, 2 * count, count));
    for (int i = 0; i < count; i++) {
        pod_dtype dtype = pod_operand_type(v->op, i)->dtype;
        POD_TRY(pod_require_scalar(v, "its body's argument", &block->arguments, i, dtype));
        POD_TRY(pod_require_scalar(v, "its body's argument", &block->arguments, count + i, dtype));
        POD_TRY(pod_require_scalar(v, "its body's result", &block->results, i, dtype));
    }
    return require_scalar_ops(v, block);
}

pod_status pod_require_comparator(const pod_verifier *v, int region, int count)
{
    const pod_block *block = v->op->regions.items[region];
    POD_TRY(pod_require_signature(v, block, 2 * count, 1));
    for (int i = 0; i < 2 * count; i++)
        POD_TRY(pod_require_scalar(v, "its comparator's argument", &block->arguments, i,
                                   pod_operand_type(v->op, i / 2)->dtype));
    POD_TRY(pod_require_scalar(v, "its comparator's result", &block->results, 0, POD_BOOL));
    return require_scalar_ops(v, block);
}
