/* The rules of the ops that compute on elements. */
#include "program/verify_parts.h"

enum {
    BOOLS = 1 << POD_KIND_BOOL,
    SIGNED = 1 << POD_KIND_SIGNED,
    INTEGERS = SIGNED | 1 << POD_KIND_UNSIGNED,
    FLOATS = 1 << POD_KIND_FLOAT,
    COMPLEXES = 1 << POD_KIND_COMPLEX,
    NUMBERS = INTEGERS | FLOATS | COMPLEXES
};

static bool is_among(pod_dtype dtype, unsigned kinds)
{
    return kinds >> pod_dtypes[dtype].kind & 1;
}

/* The kinds of element that a function is defined on. */
static unsigned domain_of(pod_function function)
{
    switch (function) {
    case POD_FN_ADD:
    case POD_FN_MULTIPLY:
    case POD_FN_MAXIMUM:
    case POD_FN_MINIMUM:
    case POD_FN_COMPARE:
    case POD_FN_SELECT:
    case POD_FN_CLAMP:
    case POD_FN_CONVERT:
        return BOOLS | NUMBERS;
    case POD_FN_SUBTRACT:
    case POD_FN_DIVIDE:
    case POD_FN_POWER:
    case POD_FN_ABS:
    case POD_FN_NEGATE:
    case POD_FN_SIGN:
    case POD_FN_SQUARE:
        return NUMBERS;
    case POD_FN_REMAINDER:
        return INTEGERS | FLOATS;
    case POD_FN_AND:
    case POD_FN_OR:
    case POD_FN_XOR:
    case POD_FN_NOT:
        return BOOLS | INTEGERS;
    case POD_FN_SHIFT_LEFT:
    case POD_FN_SHIFT_RIGHT_ARITHMETIC:
    case POD_FN_SHIFT_RIGHT_LOGICAL:
    case POD_FN_MULHI:
    case POD_FN_POPCNT:
    case POD_FN_COUNT_LEADING_ZEROS:
        return INTEGERS;
    case POD_FN_NEXT_AFTER:
    case POD_FN_COMPLEX:
    case POD_FN_REDUCE_PRECISION:
    case POD_FN_FLOOR:
    case POD_FN_CEIL:
    case POD_FN_ROUND_NEAREST_EVEN:
    case POD_FN_ROUND_NEAREST_AFZ:
    case POD_FN_IS_FINITE:
    case POD_FN_IS_INF:
    case POD_FN_IS_POS_INF:
    case POD_FN_IS_NEG_INF:
    case POD_FN_ERF:
    case POD_FN_ERFC:
    case POD_FN_ERF_INV:
    case POD_FN_LGAMMA:
    case POD_FN_DIGAMMA:
    case POD_FN_POLYGAMMA:
    case POD_FN_ZETA:
    case POD_FN_BESSEL_I1E:
        return FLOATS;
    default:
        return FLOATS | COMPLEXES;
    }
}

static pod_dtype result_dtype(const pod_verifier *v, pod_dtype dtype)
{
    switch (v->op->elementwise.function) {
    case POD_FN_CONVERT:
        return pod_result_type(v, 0)->dtype;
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

pod_status pod_verify_elementwise(const pod_verifier *v)
{
    const pod_elementwise *how = &v->op->elementwise;
    int count = pod_functions[how->function].operand_count;
    POD_REQUIRE(v, v->op->operands.count == count, "it has %d operands, but should have %d",
                v->op->operands.count, count);
    pod_dtype dtype = pod_operand_type(v, count - 1)->dtype;
    POD_REQUIRE(v,
                is_among(dtype, domain_of(how->function)) &&
                    (how->function != POD_FN_COMPLEX || pod_dtypes[dtype].bytes >= 4),
                "it is not defined on %s", pod_dtypes[dtype].name);
    POD_REQUIRE(v,
                how->function != POD_FN_REDUCE_PRECISION ||
                    (how->exponent_bits >= 1 && how->mantissa_bits >= 0),
                "its format needs at least one exponent bit");

    const pod_type *shape = pod_operand_type(v, 0);
    for (int i = 1; i < count && shape->rank == 0; i++)
        shape = pod_operand_type(v, i);
    for (int i = 0; i < count; i++) {
        const pod_type *operand = pod_operand_type(v, i);
        bool is_predicate = how->function == POD_FN_SELECT && i == 0;
        POD_TRY(pod_require_operand(
            v, i, pod_retype(operand->rank ? shape : operand, is_predicate ? POD_BOOL : dtype)));
    }
    return pod_require_result(
        v, 0, pod_retype(shape->rank ? shape : pod_result_type(v, 0), result_dtype(v, dtype)));
}

static pod_status require_product_dtypes(const pod_verifier *v)
{
    const pod_type *lhs = pod_operand_type(v, 0), *result = pod_result_type(v, 0);
    POD_REQUIRE(v, is_among(lhs->dtype, COMPLEXES) == is_among(result->dtype, COMPLEXES),
                "products of %s cannot be summed as %s", pod_dtypes[lhs->dtype].name,
                pod_dtypes[result->dtype].name);
    return pod_require_operand(v, 1, pod_retype(pod_operand_type(v, 1), lhs->dtype));
}

static pod_status require_paired(const pod_verifier *v, const char *what, const pod_dims dims[2],
                                 unsigned seen[2])
{
    const pod_type *lhs = pod_operand_type(v, POD_LHS), *rhs = pod_operand_type(v, POD_RHS);
    POD_TRY(pod_require_dims(v, what, &dims[POD_LHS], lhs->rank, &seen[POD_LHS]));
    POD_TRY(pod_require_dims(v, what, &dims[POD_RHS], rhs->rank, &seen[POD_RHS]));
    bool agree = dims[POD_LHS].count == dims[POD_RHS].count;
    for (int i = 0; agree && i < dims[POD_LHS].count; i++)
        agree = lhs->dims[dims[POD_LHS].at[i]] == rhs->dims[dims[POD_RHS].at[i]];
    POD_REQUIRE(v, agree, "the %s dimensions of %s and %s differ", what, pod_type_text(v, lhs),
                pod_type_text(v, rhs));
    return POD_OK;
}

pod_status pod_verify_dot(const pod_verifier *v)
{
    const pod_dot *dot = &v->op->dot;
    const pod_type *lhs = pod_operand_type(v, POD_LHS), *rhs = pod_operand_type(v, POD_RHS);
    unsigned seen[2] = {0};
    POD_TRY(require_product_dtypes(v));
    POD_TRY(require_paired(v, "batching", dot->batch, seen));
    POD_TRY(require_paired(v, "contracting", dot->contracting, seen));
    POD_REQUIRE(v,
                lhs->rank + rhs->rank - dot->batch[0].count - 2 * dot->contracting[0].count <=
                    POD_MAX_RANK,
                "its result has too many dimensions");
    return pod_require_result(v, 0, pod_dot_type(dot, lhs, rhs, pod_result_type(v, 0)->dtype));
}

/* Turns `size` into the number of places that the window takes along it. */
static pod_status slide_window(const pod_verifier *v, const pod_window *window, int dim,
                               int64_t *size)
{
    const struct pod_window_dim *w = &window->dims[dim];
    POD_REQUIRE(
        v,
        pod_is_within(w->size, v->op->code != POD_OP_CONVOLUTION) && pod_is_within(w->stride, 1) &&
            pod_is_within(w->base_dilation, 1) && pod_is_within(w->window_dilation, 1) &&
            pod_is_within(w->low, -POD_MAX_SIZE) && pod_is_within(w->high, -POD_MAX_SIZE),
        "the size, stride, padding or dilation of window dimension %d is out of range", dim);
    int64_t span = pod_dilate(w->size, w->window_dilation);
    int64_t padded = w->low + pod_dilate(*size, w->base_dilation) + w->high;
    POD_REQUIRE(v, span <= POD_MAX_SIZE && padded <= POD_MAX_SIZE,
                "window dimension %d is dilated too far", dim);
    *size = padded <= 0 || span > padded ? 0 : (padded - span) / w->stride + 1;
    return POD_OK;
}

pod_status pod_verify_convolution(const pod_verifier *v)
{
    const pod_convolution *c = v->op->convolution;
    const pod_type *input = pod_operand_type(v, 0), *kernel = pod_operand_type(v, 1);
    pod_type type = pod_retype(input, pod_result_type(v, 0)->dtype);
    POD_TRY(require_product_dtypes(v));
    POD_REQUIRE(v,
                type.rank >= 2 && kernel->rank == type.rank && c->input.count == type.rank &&
                    c->kernel.count == type.rank && c->output.count == type.rank,
                "its dimension numbers do not suit %s and %s", pod_type_text(v, input),
                pod_type_text(v, kernel));
    POD_TRY(pod_require_dims(v, "input", &c->input, type.rank, &(unsigned){0}));
    POD_TRY(pod_require_dims(v, "kernel", &c->kernel, type.rank, &(unsigned){0}));
    POD_TRY(pod_require_dims(v, "output", &c->output, type.rank, &(unsigned){0}));

    int64_t batch = input->dims[c->input.at[0]], features = input->dims[c->input.at[1]];
    int64_t outputs = kernel->dims[c->kernel.at[0]];
    POD_REQUIRE(v,
                c->feature_groups >= 1 && c->batch_groups >= 1 &&
                    (c->feature_groups == 1 || c->batch_groups == 1) &&
                    batch % c->batch_groups == 0 && outputs % c->batch_groups == 0 &&
                    outputs % c->feature_groups == 0 && features % c->feature_groups == 0 &&
                    features / c->feature_groups == kernel->dims[c->kernel.at[1]],
                "the features and group counts of %s and %s do not agree", pod_type_text(v, input),
                pod_type_text(v, kernel));
    type.dims[c->output.at[0]] = batch / c->batch_groups;
    type.dims[c->output.at[1]] = outputs;
    for (int i = 2; i < type.rank; i++) {
        POD_REQUIRE(v, c->window.dims[i - 2].size == kernel->dims[c->kernel.at[i]],
                    "its window is not the size of its kernel");
        type.dims[c->output.at[i]] = input->dims[c->input.at[i]];
        POD_TRY(slide_window(v, &c->window, i - 2, &type.dims[c->output.at[i]]));
    }
    return pod_require_result(v, 0, type);
}

/* Inputs of one shape and their initial values give results of shape `shape`. */
static pod_status require_reduction(const pod_verifier *v, const pod_type *shape)
{
    int count = v->op->results.count;
    POD_REQUIRE(v, v->op->operands.count == 2 * count,
                "it needs an input and an initial value for each result");
    POD_TRY(pod_require_one_shape(v, count));
    for (int i = 0; i < count; i++) {
        pod_dtype dtype = pod_operand_type(v, i)->dtype;
        POD_TRY(pod_require_operand(v, count + i, (pod_type){.dtype = dtype}));
        POD_TRY(pod_require_result(v, i, pod_retype(shape, dtype)));
    }
    return pod_require_combiner(v, 0, count);
}

pod_status pod_verify_reduce(const pod_verifier *v)
{
    const pod_type *input = pod_operand_type(v, 0);
    pod_type shape = {0};
    unsigned reduced = 0;
    POD_TRY(pod_require_dims(v, "reduced", &v->op->dims, input->rank, &reduced));
    for (int d = 0; d < input->rank; d++)
        if (!(reduced >> d & 1))
            shape.dims[shape.rank++] = input->dims[d];
    return require_reduction(v, &shape);
}

static pod_status slide_over_operand(const pod_verifier *v, pod_type *out)
{
    *out = *pod_operand_type(v, 0);
    double window_elements = 1;
    for (int d = 0; d < out->rank; d++) {
        POD_TRY(slide_window(v, v->op->window, d, &out->dims[d]));
        window_elements *= (double)v->op->window->dims[d].size;
    }
    POD_REQUIRE(v, window_elements <= (double)POD_MAX_SIZE, "its window is too large");
    return POD_OK;
}

pod_status pod_verify_reduce_window(const pod_verifier *v)
{
    pod_type shape;
    POD_TRY(slide_over_operand(v, &shape));
    return require_reduction(v, &shape);
}

pod_status pod_verify_select_and_scatter(const pod_verifier *v)
{
    pod_type source;
    POD_TRY(slide_over_operand(v, &source));
    POD_TRY(pod_require_operand(v, 1, source));
    POD_TRY(pod_require_operand(v, 2, (pod_type){.dtype = source.dtype}));
    POD_TRY(pod_require_comparator(v, 0, 1));
    POD_TRY(pod_require_combiner(v, 1, 1));
    return pod_require_result(v, 0, *pod_operand_type(v, 0));
}

pod_status pod_verify_sort(const pod_verifier *v)
{
    int count = v->op->operands.count;
    POD_REQUIRE(v, v->op->results.count == count, "it needs a result for each operand");
    POD_TRY(pod_require_dims(v, "sorted", &(pod_dims){1, {v->op->dim}},
                             pod_operand_type(v, 0)->rank, &(unsigned){0}));
    POD_TRY(pod_require_one_shape(v, count));
    for (int i = 0; i < count; i++)
        POD_TRY(pod_require_result(v, i, *pod_operand_type(v, i)));
    return pod_require_comparator(v, 0, count);
}

pod_status pod_verify_top_k(const pod_verifier *v)
{
    pod_type type = *pod_operand_type(v, 0);
    int last = type.rank - 1;
    POD_REQUIRE(v,
                last >= 0 && !is_among(type.dtype, COMPLEXES) &&
                    pod_result_type(v, 0)->dims[last] <= type.dims[last],
                "it cannot take %s from %s", pod_type_text(v, pod_result_type(v, 0)),
                pod_type_text(v, &type));
    type.dims[last] = pod_result_type(v, 0)->dims[last];
    POD_TRY(pod_require_result(v, 0, type));
    return pod_require_result(v, 1, pod_retype(&type, POD_I32));
}

pod_status pod_verify_rng(const pod_verifier *v)
{
    pod_type state = {POD_U64, 1, {2}};
    if (v->op->rng_algorithm != POD_RNG_THREE_FRY && pod_operand_type(v, 0)->dims[0] == 3)
        state.dims[0] = 3;
    POD_TRY(pod_require_operand(v, 0, state));
    POD_REQUIRE(v, is_among(pod_result_type(v, 1)->dtype, INTEGERS | FLOATS),
                "it gives only integers and floats");
    return pod_require_result(v, 0, state);
}

/* The type that an operand must have, given those of the queries and the values. */
static pod_type attention_type(const pod_type *query, const pod_type *value,
                               pod_attention_operand operand)
{
    int last = query->rank - 1;
    pod_type type = operand == POD_KEY || operand == POD_VALUE ? *value : *query;
    type.dtype = query->dtype;
    memcpy(type.dims, query->dims, (last - 2) * sizeof *type.dims);
    if (operand == POD_KEY)
        type.dims[last - 1] = query->dims[last];
    else if (operand == POD_POSITION)
        type = (pod_type){POD_I32, 1, {query->dims[last - 1]}};
    else if (operand == POD_OUTPUT_GRAD)
        type.dims[last] = value->dims[last - 1];
    if (operand >= POD_LOG_SUM) {
        type.dtype = POD_F32;
        type.rank--;
    }
    return type;
}

pod_status pod_verify_attention(const pod_verifier *v)
{
    pod_attention_pass pass = v->op->attention.pass;
    int operands = pass == POD_FORWARD_PASS ? POD_OUTPUT_GRAD : POD_ATTENTION_OPERANDS;
    int results = pass == POD_QUERY_GRAD_PASS ? 1 : 2;
    POD_REQUIRE(v, v->op->operands.count == operands && v->op->results.count == results,
                "it should have %d operands and %d results", operands, results);
    const pod_type *query = pod_operand_type(v, POD_QUERY), *value = pod_operand_type(v, POD_VALUE);
    POD_REQUIRE(v, value->rank >= 2 && query->rank == value->rank + 1, "%s cannot attend to %s",
                pod_type_text(v, query), pod_type_text(v, value));
    for (int i = 0; i < operands; i++)
        POD_TRY(pod_require_operand(v, i, attention_type(query, value, (pod_attention_operand)i)));
    for (int i = 0; i < results; i++)
        POD_TRY(pod_require_result(
            v, i, attention_type(query, value, pod_attention_result_like(pass, i))));
    return POD_OK;
}
