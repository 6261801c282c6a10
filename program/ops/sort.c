/* The ops that rank elements. */
#include "program/op_def.h"

/* ---- sort */

static pod_status verify_sort(const pod_verifier *v)
{
    int count = v->op->operands.count;
    POD_REQUIRE(v, v->op->results.count == count, "it needs a result for each operand");
    POD_TRY(pod_require_dim(v, "sorted", v->op->dim, pod_operand_type(v->op, 0)->rank));
    POD_TRY(pod_require_one_shape(v, count));
    for (int i = 0; i < count; i++)
        POD_TRY(pod_require_result(v, i, *pod_operand_type(v->op, i)));
    return pod_require_comparator(v, 0, count);
}

static void sort_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < pod_operand_type(op, 0)->rank; d++)
        pod_share_factor(op, rule, d, d == op->dim ? POD_FACTOR_WHOLE : POD_FACTOR_PARALLEL, 0);
}

const pod_op_def pod_sort_def = {
    .name = "sort",
    .operand_count = POD_SOME,
    .result_count = POD_SOME,
    .region_count = 1,
    .verify = verify_sort,
    .print = pod_print_op_dim,
    .find_factors = sort_factors,
};

/* ---- top_k: CHLO's, which gives values and their indices, along the last dimension */

static pod_status verify_top_k(const pod_verifier *v)
{
    pod_type type = *pod_operand_type(v->op, 0);
    const pod_type *best = pod_result_type(v->op, 0);
    int last = type.rank - 1;
    bool can_take = last >= 0 && !pod_dtype_is(type.dtype, POD_COMPLEXES) &&
                    best->dims[last] <= type.dims[last];
    POD_REQUIRE(v, can_take, "it cannot take %s from %s", pod_type_text(v, best),
                pod_type_text(v, &type));
    type.dims[last] = best->dims[last];
    POD_TRY(pod_require_result(v, 0, type));
    return pod_require_result(v, 1, pod_retype(&type, POD_I32));
}

static void top_k_factors(const pod_op *op, pod_rule *rule)
{
    const pod_type *type = pod_operand_type(op, 0);
    int last = type->rank - 1;
    pod_share_batch(op, rule, last);
    rule->operands[0][last] = pod_add_factor(rule, POD_FACTOR_RANKED, type->dims[last]);
}

const pod_op_def pod_top_k_def = {
    .name = "top_k",
    .operand_count = 1,
    .result_count = 2,
    .verify = verify_top_k,
    .can_merge = true,
    .find_factors = top_k_factors,
};
