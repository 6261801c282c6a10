/* The ops that give all of an array's elements another shape or order. */
#include "base/units.h"
#include "program/op_def.h"

/* ---- bitcast_convert */

static pod_status verify_bitcast(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v->op, 0);
    pod_type type = pod_retype(operand, pod_result_type(v->op, 0)->dtype);
    int from_bits = pod_dtypes[operand->dtype].bits, to_bits = pod_dtypes[type.dtype].bits;
    POD_REQUIRE(v, (operand->dtype == POD_BOOL) == (type.dtype == POD_BOOL),
                "booleans have no bits to reinterpret");
    POD_REQUIRE(v, from_bits % to_bits == 0 || to_bits % from_bits == 0,
                "elements of %d bits cannot be regrouped into elements of %d", from_bits, to_bits);
    if (from_bits > to_bits) {
        POD_REQUIRE(v, type.rank < POD_MAX_RANK, "its result has too many dimensions");
        type.dims[type.rank++] = from_bits / to_bits;
    } else if (from_bits < to_bits) {
        POD_REQUIRE(v, type.rank > 0 && type.dims[type.rank - 1] == to_bits / from_bits,
                    "the last dimension of %s should be %d", pod_type_text(v, operand),
                    to_bits / from_bits);
        type.dims[--type.rank] = 0;
    }
    return pod_require_result(v, 0, type);
}

static void bitcast_factors(const pod_op *op, pod_rule *rule)
{
    pod_share_batch(op, rule,
                    (int)pod_min(pod_operand_type(op, 0)->rank, pod_result_type(op, 0)->rank));
}

const pod_op_def pod_bitcast_convert_def = {
    .name = "bitcast_convert",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_bitcast,
    .can_merge = true,
    .folding = POD_FOLD_SMALL,
    .fusion = POD_FUSION_VIEW,
    .find_factors = bitcast_factors,
};

/* ---- broadcast_in_dim */

static pod_status require_dim_for_each(const pod_verifier *v, int rank)
{
    const pod_dims *dims = &v->op->dims;
    POD_REQUIRE(v, dims->count == pod_operand_type(v->op, 0)->rank, "it lists %d dimensions for %s",
                dims->count, pod_type_text(v, pod_operand_type(v->op, 0)));
    return pod_require_dims(v, "listed", dims, rank, NULL);
}

static pod_status verify_broadcast(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v->op, 0);
    pod_type type = pod_retype(pod_result_type(v->op, 0), operand->dtype);
    POD_TRY(require_dim_for_each(v, type.rank));
    for (int d = 0; d < operand->rank; d++)
        if (operand->dims[d] != 1)
            type.dims[v->op->dims.at[d]] = operand->dims[d];
    return pod_require_result(v, 0, type);
}

static void broadcast_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < pod_result_type(op, 0)->rank; d++)
        rule->results[0][d] = pod_add_parallel(rule);
    for (int d = 0; d < op->dims.count; d++)
        if (pod_operand_type(op, 0)->dims[d] == pod_result_type(op, 0)->dims[op->dims.at[d]])
            rule->operands[0][d] = rule->results[0][op->dims.at[d]];
}

const pod_op_def pod_broadcast_in_dim_def = {
    .name = "broadcast_in_dim",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_broadcast,
    .print = pod_print_op_dims,
    .can_merge = true,
    .folding = POD_FOLD_SPLATS,
    .fusion = POD_FUSION_VIEW,
    .find_factors = broadcast_factors,
};

/* ---- reshape */

static pod_status verify_reshape(const pod_verifier *v)
{
    const pod_type *operand = pod_operand_type(v->op, 0), *result = pod_result_type(v->op, 0);
    POD_REQUIRE(v, pod_type_elements(operand) == pod_type_elements(result),
                "%s and %s differ in their number of elements", pod_type_text(v, operand),
                pod_type_text(v, result));
    return pod_require_result(v, 0, pod_retype(result, operand->dtype));
}

/* Walks both shapes from the major end, taking off what their present dimensions have in common.
 * Where that is nothing, as after the 2 of [6,4] and [4,6], the rest stays whole until the two
 * come to the end of a dimension together. */
static void reshape_factors(const pod_op *op, pod_rule *rule)
{
    const pod_type *types[2] = {pod_operand_type(op, 0), pod_result_type(op, 0)};
    int d[2] = {-1, -1};
    int64_t left[2] = {1, 1};
    for (;;) {
        for (int t = 0; t < 2; t++)
            while (left[t] == 1 && d[t] + 1 < types[t]->rank)
                left[t] = types[t]->dims[++d[t]];
        if (left[0] == 1)
            return;
        int64_t common = pod_gcd(left[0], left[1]);
        if (common <= 1) {
            while (left[0] != left[1]) {
                int t = left[1] < left[0];
                left[t] *= types[t]->dims[++d[t]];
            }
            left[0] = left[1] = 1;
            continue;
        }
        bool is_kept = common == types[0]->dims[d[0]] && common == types[1]->dims[d[1]];
        pod_factor_range factor = pod_add_factor(rule, POD_FACTOR_PARALLEL, is_kept ? 0 : common);
        for (int t = 0; t < 2; t++) {
            if (rule->dims[t][d[t]].count++ == 0)
                rule->dims[t][d[t]] = factor;
            left[t] /= common;
        }
    }
}

const pod_op_def pod_reshape_def = {
    .name = "reshape",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_reshape,
    .can_merge = true,
    .folding = POD_FOLD_SPLATS,
    .fusion = POD_FUSION_VIEW,
    .find_factors = reshape_factors,
};

/* ---- copy */

/* Layout assignment writes this op. It has the values of a reshape, and moves them into the layout
 * of its result. A reshape that is left after that pass moves nothing. */
const pod_op_def pod_copy_def = {
    .name = "copy",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_reshape,
    .folding = POD_FOLD_SPLATS,
    .fusion = POD_FUSION_ROOT,
};

/* ---- transpose */

static pod_status verify_transpose(const pod_verifier *v)
{
    pod_type type = *pod_operand_type(v->op, 0);
    POD_TRY(require_dim_for_each(v, type.rank));
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = pod_operand_type(v->op, 0)->dims[v->op->dims.at[d]];
    return pod_require_result(v, 0, type);
}

static void transpose_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < op->dims.count; d++)
        rule->results[0][d] = rule->operands[0][op->dims.at[d]] = pod_add_parallel(rule);
}

const pod_op_def pod_transpose_def = {
    .name = "transpose",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_transpose,
    .print = pod_print_op_dims,
    .can_merge = true,
    .folding = POD_FOLD_SPLATS,
    .fusion = POD_FUSION_VIEW,
    .find_factors = transpose_factors,
};

/* ---- reverse */

static pod_status verify_reverse(const pod_verifier *v)
{
    POD_TRY(pod_require_dims(v, "reversed", &v->op->dims, pod_operand_type(v->op, 0)->rank, NULL));
    return pod_require_result(v, 0, *pod_operand_type(v->op, 0));
}

static void reverse_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; d < pod_operand_type(op, 0)->rank; d++)
        if (pod_dims_find(&op->dims, d) >= 0)
            pod_share_factor(op, rule, d, POD_FACTOR_MIRRORED, pod_operand_type(op, 0)->dims[d]);
        else
            pod_share_parallel(op, rule, d);
}

const pod_op_def pod_reverse_def = {
    .name = "reverse",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify_reverse,
    .print = pod_print_op_dims,
    .can_merge = true,
    .folding = POD_FOLD_SPLATS,
    .fusion = POD_FUSION_POINTWISE,
    .find_factors = reverse_factors,
};
