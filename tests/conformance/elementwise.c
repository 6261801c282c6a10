/* Each function on each type that it is defined on, and each conversion. The cases of one type read
 * the same arrays, so they fuse into a few kernels. */
#include "tests/conformance/suite.h"

/* One type for each way in which arithmetic is done. */
static bool is_typical(pod_dtype dtype)
{
    return dtype == POD_BOOL || dtype == POD_I4 || dtype == POD_I32 || dtype == POD_U64 ||
           dtype == POD_F8E4M3FN || dtype == POD_BF16 || dtype == POD_F32 || dtype == POD_F64 ||
           dtype == POD_C64;
}

/* docs/numerics.md says which functions come from the C library. */
static leeway leeway_of(pod_function function, pod_dtype dtype)
{
    bool has_polynomials = dtype == POD_F32 || dtype == POD_BF16 || dtype == POD_F16;
    bool is_complex = pod_dtype_is(dtype, POD_COMPLEXES);
    switch (function) {
    case POD_FN_LGAMMA:
    case POD_FN_DIGAMMA:
    case POD_FN_POLYGAMMA:
    case POD_FN_ZETA: /* Near their roots, these are differences of larger terms. */
        return (leeway){.uses_library = true, .least_scale = 1};
    case POD_FN_EXPONENTIAL:
    case POD_FN_EXPONENTIAL_MINUS_ONE:
    case POD_FN_EXP2:
    case POD_FN_LOG:
    case POD_FN_LOG_PLUS_ONE:
    case POD_FN_LOG2:
    case POD_FN_LOGISTIC:
    case POD_FN_TANH:
    case POD_FN_ERF:
    case POD_FN_ERFC:
    case POD_FN_ERF_INV:
        return (leeway){.uses_library = !has_polynomials};
    case POD_FN_ATAN2: /* Of complex numbers, it is a logarithm, which may be of nearly 1. */
        return (leeway){.uses_library = true, .least_scale = is_complex};
    case POD_FN_DIVIDE:
    case POD_FN_ABS:
    case POD_FN_SIGN:
    case POD_FN_SQRT:
    case POD_FN_RSQRT:
        return (leeway){.uses_library = is_complex};
    default:
        return (leeway){.uses_library = function == POD_FN_POWER || function >= POD_FN_CBRT};
    }
}

static pod_dtype result_dtype(pod_function function, pod_dtype dtype)
{
    if (function == POD_FN_COMPARE ||
        (function >= POD_FN_IS_FINITE && function <= POD_FN_IS_NEG_INF))
        return POD_BOOL;
    if (function == POD_FN_COMPLEX)
        return dtype == POD_F32 ? POD_C64 : POD_C128;
    bool is_real = function == POD_FN_ABS || function == POD_FN_REAL || function == POD_FN_IMAG;
    return is_real ? pod_part_dtype(dtype) : dtype;
}

static void add_function(program *p, pod_elementwise how, pod_value **operands)
{
    int count = pod_functions[how.function].operand_count;
    const pod_type *type = &operands[count - 1]->type;
    pod_type result_type = pod_retype(type, result_dtype(how.function, type->dtype));
    pod_value *result = make(&p->m, POD_OP_ELEMENTWISE, operands, count, &result_type);
    result->op->elementwise = how;
    leeway allowed = leeway_of(how.function, type->dtype);
    for (int i = 0;
         i < count && allowed.uses_library && pod_dtype_is(result_type.dtype, POD_COMPLEXES); i++)
        allowed.operands[i] = input_of(p, operands[i]);
    expect_within(p, result, allowed);
}

static void add_variants(program *p, pod_function function, pod_value **x)
{
    static const int formats[][2] = {{5, 10}, {8, 7}, {4, 3}, {1, 0}, {11, 52}};
    pod_dtype dtype = x[0]->type.dtype;
    if (function == POD_FN_COMPARE) {
        for (int i = 0; i < (pod_dtype_is(dtype, POD_FLOATS) ? 12 : 6); i++)
            add_function(p, (pod_elementwise){function, i % 6, .is_total_order = i >= 6}, x);
    } else if (function == POD_FN_REDUCE_PRECISION) {
        for (int i = 0; i < few_or_many(2, POD_COUNT(formats)); i++)
            add_function(p,
                         (pod_elementwise){function, .exponent_bits = formats[i][0],
                                           .mantissa_bits = formats[i][1]},
                         x);
    } else if (function == POD_FN_SELECT) {
        pod_value *which = input(p, pod_retype(&x[0]->type, POD_BOOL), any_bits);
        add_function(p, (pod_elementwise){.function = function},
                     (pod_value *[]){which, x[0], x[1]});
    } else if (function == POD_FN_POWER && pod_dtype_is(dtype, POD_COMPLEXES)) {
        /* With a huge exponent, the last bit of a logarithm would turn the result by any angle. */
        add_function(p, (pod_elementwise){.function = function},
                     (pod_value *[]){x[0], input(p, x[0]->type, sprinkled)});
    } else if (function != POD_FN_COMPLEX || dtype == POD_F32 || dtype == POD_F64) {
        add_function(p, (pod_elementwise){.function = function}, x);
    }
}

void check_functions(void)
{
    program *p = new_program("x=1", 1);
    for (pod_dtype dtype = 0; dtype < POD_DTYPE_COUNT; dtype++) {
        if (!suite.is_full && !is_typical(dtype))
            continue;
        pod_value *operands[3];
        for (int i = 0; i < POD_COUNT(operands); i++)
            operands[i] = given(p, corner_cases(dtype, i, p->m.random));
        for (pod_function function = 0; function < POD_FUNCTION_COUNT; function++)
            if (function != POD_FN_CONVERT && pod_dtype_is(dtype, pod_functions[function].kinds))
                add_variants(p, function, operands);
    }
    check_program(p);
}

static void add_bitcast(program *p, pod_value *x, pod_dtype to)
{
    int from_bits = pod_dtypes[x->type.dtype].bits, to_bits = pod_dtypes[to].bits;
    pod_type type = pod_retype(&x->type, to);
    if (from_bits > to_bits)
        type.dims[type.rank++] = from_bits / to_bits;
    type.rank -= from_bits < to_bits;
    expect(p, make(&p->m, POD_OP_BITCAST_CONVERT, OPERANDS(x), &type));
}

static void add_bitcasts(program *p)
{
    static const pod_dtype pairs[][2] = {
        {POD_F32, POD_U32},  {POD_F32, POD_U8},  {POD_BF16, POD_F64}, {POD_I4, POD_U16},
        {POD_I32, POD_U2},   {POD_U64, POD_F32}, {POD_F16, POD_I16},  {POD_U2, POD_F4E2M1FN},
        {POD_C128, POD_U32}, {POD_C64, POD_C128}};
    for (int i = 0; i < POD_COUNT(pairs); i++) {
        int parts = pod_dtypes[pairs[i][1]].bits / pod_dtypes[pairs[i][0]].bits;
        add_bitcast(p, input(p, TYPE(pairs[i][0], 37, parts > 1 ? parts : 9), any_bits),
                    pairs[i][1]);
    }
}

/* Short of all pairs, each type goes to and from f32, and to a few others. */
void check_conversions(void)
{
    program *p = new_program("x=1", 1);
    for (pod_dtype from = 0; from < POD_DTYPE_COUNT; from++) {
        pod_value *x = input(p, TYPE(from, pod_dtypes[from].bits > 8 ? 4001 : 283), near_ties);
        for (pod_dtype to = 0; to < POD_DTYPE_COUNT; to++) {
            if (!suite.is_full && from != POD_F32 && to != POD_F32 && from != POD_F64 &&
                (from + to + suite.seed) % 6 != 0)
                continue;
            pod_type type = pod_retype(&x->type, to);
            pod_value *converted = make(&p->m, POD_OP_ELEMENTWISE, OPERANDS(x), &type);
            converted->op->elementwise.function = POD_FN_CONVERT;
            expect(p, converted);
        }
    }
    add_bitcasts(p);
    check_program(p);
}
