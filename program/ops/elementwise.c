/* One of the functions of function.h, applied to each element. Any operand may be a scalar, which
 * stands for itself everywhere. */
#include "program/op_def.h"

static pod_dtype result_dtype(const pod_verifier *v, pod_dtype dtype)
{
    switch (v->op->elementwise.function) {
    case POD_FN_CONVERT:
        return pod_result_type(v->op, 0)->dtype;
    case POD_FN_COMPARE:
    case POD_FN_IS_FINITE:
    case POD_FN_IS_INF:
    case POD_FN_IS_POS_INF:
    case POD_FN_IS_NEG_INF:
        return POD_BOOL;
    case POD_FN_COMPLEX:
        return dtype == POD_F32 ? POD_C64 : POD_C128;
    case POD_FN_ABS:
    case POD_FN_REAL:
    case POD_FN_IMAG:
        return pod_part_dtype(dtype);
    default:
        return dtype;
    }
}

/* The shape of the operands that are not scalars, or else that of the result. */
static const pod_type *shape_of(const pod_op *op)
{
    for (int i = 0; i < op->operands.count; i++)
        if (pod_operand_type(op, i)->rank > 0)
            return pod_operand_type(op, i);
    return pod_result_type(op, 0);
}

static pod_status verify(const pod_verifier *v)
{
    const pod_elementwise *how = &v->op->elementwise;
    const pod_function_info *info = &pod_functions[how->function];
    int count = v->op->operands.count;
    POD_REQUIRE(v, count == info->operand_count, "it has %d operands, but should have %d", count,
                info->operand_count);
    pod_dtype dtype = pod_operand_type(v->op, count - 1)->dtype;
    bool is_defined = how->function == POD_FN_COMPLEX ? dtype == POD_F32 || dtype == POD_F64
                                                      : pod_dtype_is(dtype, info->kinds);
    POD_REQUIRE(v, is_defined, "it is not defined on %s", pod_dtypes[dtype].name);
    if (how->function == POD_FN_REDUCE_PRECISION)
        POD_REQUIRE(v, how->exponent_bits >= 1 && how->mantissa_bits >= 0,
                    "its format needs at least one exponent bit");

    const pod_type *shape = shape_of(v->op);
    for (int i = 0; i < count; i++) {
        const pod_type *operand = pod_operand_type(v->op, i);
        bool is_predicate = how->function == POD_FN_SELECT && i == 0;
        POD_TRY(pod_require_operand(
            v, i, pod_retype(operand->rank ? shape : operand, is_predicate ? POD_BOOL : dtype)));
    }
    return pod_require_result(v, 0, pod_retype(shape, result_dtype(v, dtype)));
}

static const char *name_of(const pod_op *op)
{
    return pod_functions[op->elementwise.function].name;
}

static void print(pod_printer *p, const pod_op *op)
{
    const pod_elementwise *how = &op->elementwise;
    static const char *const comparisons[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
    if (how->function == POD_FN_COMPARE)
        pod_print(p, " %s%s", comparisons[how->comparison],
                  how->is_total_order ? " total_order" : "");
    if (how->function == POD_FN_REDUCE_PRECISION)
        pod_print(p, " e%dm%d", how->exponent_bits, how->mantissa_bits);
}

const pod_op_def pod_elementwise_def = {
    .name = "elementwise",
    .operand_count = POD_SOME,
    .result_count = 1,
    .verify = verify,
    .name_of = name_of,
    .print = print,
    .can_merge = true,
    .folding = POD_FOLD_SMALL,
    .fusion = POD_FUSION_POINTWISE,
    .find_factors = pod_elementwise_factors,
};
