/* The ops that make an array from nothing. */
#include "program/op_def.h"

#include <float.h>
#include <inttypes.h>

/* ---- constant */

static pod_status verify_constant(const pod_verifier *v)
{
    const pod_type *type = &v->op->constant.type;
    return pod_require_result(
        v, 0, type->rank ? *type : pod_retype(pod_result_type(v->op, 0), type->dtype));
}

static void print_element(pod_printer *p, const pod_tensor *tensor, int64_t index)
{
    pod_dtype dtype = tensor->type.dtype, part = pod_part_dtype(dtype);
    int digits = part == POD_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    if (pod_dtypes[dtype].kind == POD_KIND_COMPLEX)
        pod_print(p, "%.*g%+.*gi", digits, pod_load_real(part, tensor->data, 2 * index), digits,
                  pod_load_real(part, tensor->data, 2 * index + 1));
    else if (dtype == POD_U64)
        pod_print(p, "%" PRIu64, (uint64_t)pod_load_integer(dtype, tensor->data, index));
    else if (pod_dtype_is_integer(dtype))
        pod_print(p, "%" PRId64, pod_load_integer(dtype, tensor->data, index));
    else
        pod_print(p, "%.*g", digits, pod_load_real(dtype, tensor->data, index));
}

static void print_constant(pod_printer *p, const pod_op *op)
{
    const pod_tensor *tensor = &op->constant;
    int64_t count = pod_type_elements(&tensor->type);
    pod_print(p, tensor->type.rank > 0 ? " [" : " ");
    for (int64_t i = 0; i < count && i < POD_MOST_SHOWN; i++) {
        pod_print(p, "%s", pod_comma(i));
        print_element(p, tensor, i);
    }
    if (tensor->type.rank > 0)
        pod_print(p, count > POD_MOST_SHOWN ? ",...]" : "]");
}

/* Each device can make its own part of a splat. */
static void constant_factors(const pod_op *op, pod_rule *rule)
{
    if (op->constant.type.rank == 0)
        pod_elementwise_factors(op, rule);
}

/* A constant's text is cut short, so two constants are compared by their bytes. */
const pod_op_def pod_constant_def = {
    .name = "constant",
    .result_count = 1,
    .verify = verify_constant,
    .print = print_constant,
    .fusion = POD_FUSION_VIEW,
    .find_factors = constant_factors,
};

/* ---- iota */

static pod_status verify_iota(const pod_verifier *v)
{
    return pod_require_dim(v, "iota", v->op->dim, pod_result_type(v->op, 0)->rank);
}

const pod_op_def pod_iota_def = {
    .name = "iota",
    .result_count = 1,
    .verify = verify_iota,
    .print = pod_print_op_dim,
    .can_merge = true,
    .folding = POD_FOLD_SMALL,
    .fusion = POD_FUSION_VIEW,
    .find_factors = pod_elementwise_factors,
};

/* ---- rng_bit_generator */

static pod_status verify_rng(const pod_verifier *v)
{
    pod_type state = {
        POD_U64, 1, {2}}; /* a key and a counter, which Philox may have two words for */
    if (v->op->rng.algorithm != POD_RNG_THREE_FRY && pod_operand_type(v->op, 0)->dims[0] == 3)
        state.dims[0] = 3;
    POD_TRY(pod_require_operand(v, 0, state));
    int operand_count = 1 + (v->op->rng.whole ? v->op->rng.whole->rank : 0);
    POD_REQUIRE(v, v->op->operands.count == operand_count, "it should have %d operands",
                operand_count);
    for (int i = 1; i < operand_count; i++)
        POD_TRY(pod_require_operand(v, i, (pod_type){.dtype = POD_I64}));
    POD_REQUIRE(v, pod_dtype_is(pod_result_type(v->op, 1)->dtype, POD_INTEGERS | POD_FLOATS),
                "it gives only integers and floats");
    return pod_require_result(v, 0, state);
}

static void print_rng(pod_printer *p, const pod_op *op)
{
    static const char *const algorithms[] = {"default", "three_fry", "philox"};
    pod_print(p, " algorithm=%s", algorithms[op->rng.algorithm]);
    if (op->rng.whole)
        pod_print(p, " of=%s", pod_type_format(p->arena, op->rng.whole));
    else if (op->rng.can_shard)
        pod_print(p, " can_shard");
}

/* The generators count, so a device can skip to the bits of its own shard. */
static void rng_factors(const pod_op *op, pod_rule *rule)
{
    for (int d = 0; op->rng.can_shard && d < pod_result_type(op, 1)->rank; d++)
        rule->results[1][d] = pod_add_parallel(rule);
}

/* ThreeFry makes two words in 20 rounds of an addition, a rotation and an xor. A rotation takes
 * three instructions, and the key is added to both words six times. */
static double rng_ops(const pod_op *op)
{
    double words = (double)pod_type_bytes(pod_result_type(op, 1)) / 4;
    return words / 2 * (20 * 5 + 6 * 2);
}

const pod_op_def pod_rng_bit_generator_def = {
    .name = "rng_bit_generator",
    .operand_count = POD_SOME,
    .result_count = 2,
    .verify = verify_rng,
    .print = print_rng,
    .can_merge = true,
    .find_factors = rng_factors,
    .vector_ops = rng_ops,
};
