#include "tests/chip/ops.h"

#include <float.h>

static test_op map_of(pod_function function, pod_dtype result_dtype, pod_tensor a, pod_tensor b)
{
    pod_type type = a.type;
    type.dtype = result_dtype;
    test_op t = op_of(POD_OP_ELEMENTWISE, (pod_tensor[]){a, b},
                      pod_functions[function].operand_count, &type, 1);
    t.op->elementwise.function = function;
    return t;
}

static pod_tensor map(pod_function function, pod_tensor a, pod_tensor b)
{
    return *run(map_of(function, a.type.dtype, a, b));
}

static pod_tensor integer(pod_dtype dtype, int64_t value)
{
    pod_tensor scalar = SCALAR(dtype, 0);
    pod_store_integer(dtype, scalar.data, 0, value);
    return scalar;
}

static void integers_wrap_and_never_trap(void)
{
    static const struct {
        pod_function function;
        pod_dtype dtype;
        int64_t a, b, want;
    } cases[] = {
        {POD_FN_ADD, POD_I8, 127, 1, -128},
        {POD_FN_ADD, POD_BOOL, 1, 1, 1},
        {POD_FN_SUBTRACT, POD_U32, 0, 1, UINT32_MAX},
        {POD_FN_MULTIPLY, POD_I64, INT64_MAX, 2, -2},
        {POD_FN_DIVIDE, POD_I32, -7, 2, -3},
        {POD_FN_DIVIDE, POD_I32, 7, 0, -1},
        {POD_FN_DIVIDE, POD_I64, INT64_MIN, -1, INT64_MIN},
        {POD_FN_DIVIDE, POD_U64, -1, 2, INT64_MAX},
        {POD_FN_REMAINDER, POD_I16, -7, 2, -1},
        {POD_FN_REMAINDER, POD_U8, 7, 0, 7},
        {POD_FN_REMAINDER, POD_I64, INT64_MIN, -1, 0},
        {POD_FN_POWER, POD_I32, -3, 3, -27},
        {POD_FN_POWER, POD_I32, 2, -1, 0},
        {POD_FN_POWER, POD_I32, -1, -3, -1},
        {POD_FN_MAXIMUM, POD_U64, -1, 1, -1},
        {POD_FN_MINIMUM, POD_I8, -1, 1, -1},
        {POD_FN_MULHI, POD_I32, -65536, 65537, -2},
        {POD_FN_MULHI, POD_U64, -1, -1, -2},
        {POD_FN_MULHI, POD_I64, INT64_MIN, 6, -3},
        {POD_FN_SHIFT_LEFT, POD_U32, 1, 32, 0},
        {POD_FN_SHIFT_LEFT, POD_I8, 1, 7, -128},
        {POD_FN_SHIFT_LEFT, POD_I64, 1, -1, 0},
        {POD_FN_SHIFT_RIGHT_LOGICAL, POD_I8, -128, 7, 1},
        {POD_FN_SHIFT_RIGHT_LOGICAL, POD_I32, -1, 33, 0},
        {POD_FN_SHIFT_RIGHT_ARITHMETIC, POD_U8, 128, 1, 192},
        {POD_FN_SHIFT_RIGHT_ARITHMETIC, POD_I64, -5, 64, -1},
        {POD_FN_AND, POD_I16, -4, 14, 12},
        {POD_FN_OR, POD_U64, 9, 3, 11},
        {POD_FN_XOR, POD_BOOL, 1, 1, 0},
        {POD_FN_NOT, POD_BOOL, 1, 0, 0},
        {POD_FN_NOT, POD_I32, 5, 0, -6},
        {POD_FN_ABS, POD_I32, INT32_MIN, 0, INT32_MIN},
        {POD_FN_NEGATE, POD_U16, 1, 0, 65535},
        {POD_FN_SIGN, POD_I64, -9, 0, -1},
        {POD_FN_POPCNT, POD_I16, -1, 0, 16},
        {POD_FN_COUNT_LEADING_ZEROS, POD_U16, 1, 0, 15},
        {POD_FN_COUNT_LEADING_ZEROS, POD_I32, 0, 0, 32},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        pod_dtype dtype = cases[i].dtype;
        test_context("case %d, %s", i, pod_functions[cases[i].function].name);
        CHECK_SAME(map(cases[i].function, integer(dtype, cases[i].a), integer(dtype, cases[i].b)),
                   integer(dtype, cases[i].want));
    }
}

typedef struct real_case {
    pod_function function;
    double a, b, want;
} real_case;

static void floats_keep_ieee_corner_cases(void)
{
    static const real_case cases[] = {
        {POD_FN_MAXIMUM, -0.0, 0, 0},
        {POD_FN_MAXIMUM, 0, -0.0, 0},
        {POD_FN_MINIMUM, 0, -0.0, -0.0},
        {POD_FN_MAXIMUM, NAN, 1, NAN},
        {POD_FN_MAXIMUM, 1, NAN, NAN},
        {POD_FN_MINIMUM, 1, NAN, NAN},
        {POD_FN_SUBTRACT, INFINITY, INFINITY, NAN},
        {POD_FN_DIVIDE, -1, 0, -INFINITY},
        {POD_FN_REMAINDER, -7, 2, -1},
        {POD_FN_POWER, -2, 3, -8},
        {POD_FN_POWER, NAN, 0, 1},
        {POD_FN_NEGATE, 0, 0, -0.0},
        {POD_FN_ABS, -3, 0, 3},
        {POD_FN_SIGN, -0.0, 0, -0.0},
        {POD_FN_SIGN, NAN, 0, NAN},
        {POD_FN_FLOOR, -0.5, 0, -1},
        {POD_FN_CEIL, -0.5, 0, -0.0},
        {POD_FN_ROUND_NEAREST_EVEN, 2.5, 0, 2},
        {POD_FN_ROUND_NEAREST_AFZ, 2.5, 0, 3},
        {POD_FN_SQRT, -1, 0, NAN},
        {POD_FN_RSQRT, -0.0, 0, -INFINITY},
        {POD_FN_SQUARE, -2, 0, 4},
        {POD_FN_EXPONENTIAL, -INFINITY, 0, 0},
        {POD_FN_EXPONENTIAL, INFINITY, 0, INFINITY},
        {POD_FN_LOG, -0.0, 0, -INFINITY},
        {POD_FN_LOG, INFINITY, 0, INFINITY},
        {POD_FN_LOGISTIC, -INFINITY, 0, 0},
        {POD_FN_TANH, -0.0, 0, -0.0},
        {POD_FN_ERF, -INFINITY, 0, -1},
        {POD_FN_ERF_INV, -1, 0, -INFINITY},
        {POD_FN_ERF_INV, 2, 0, NAN},
        {POD_FN_DIGAMMA, -2, 0, NAN},
        {POD_FN_BESSEL_I1E, INFINITY, 0, 0},
        {POD_FN_ZETA, 1, 2, INFINITY},
    };
    for (pod_dtype dtype = POD_F8E5M2; dtype <= POD_F64; dtype++)
        for (int i = 0; i < POD_COUNT(cases); i++) {
            const real_case *c = &cases[i];
            test_context("case %d, %s", i, pod_dtypes[dtype].name);
            CHECK_VALUES(map(c->function, SCALAR(dtype, c->a), SCALAR(dtype, c->b)), c->want);
        }
}

static void special_functions_match_scipy(void)
{
    static const real_case cases[] = {
        {POD_FN_ERF_INV, 0.3, 0, 0.2724627147267544},
        {POD_FN_ERF_INV, -1e-09, 0, -8.86226925452758e-10},
        {POD_FN_ERF_INV, 0.9999999999990905, 0, 5.05125408524939},
        {POD_FN_LGAMMA, -2.5, 0, -0.05624371649767401},
        {POD_FN_DIGAMMA, 0.1, 0, -10.423754940411076},
        {POD_FN_DIGAMMA, -3.25, 0, 4.4662758723502805},
        {POD_FN_DIGAMMA, 100, 0, 4.600161852738088},
        {POD_FN_BESSEL_I1E, -0.5, 0, -0.15642080318487173},
        {POD_FN_BESSEL_I1E, 19.5, 0, 0.08857608609431485},
        {POD_FN_BESSEL_I1E, 20, 0, 0.08750622218328867},
        {POD_FN_BESSEL_I1E, 10000.0, 0, 0.003989273195983662},
        {POD_FN_ZETA, 2, 1, 1.6449340668482266},
        {POD_FN_ZETA, 1.5, 0.25, 10.213055360466601},
        {POD_FN_ZETA, 3, -2.25, -61.94847488703007},
        {POD_FN_ZETA, 40, 30, 1.1325911456066113e-59},
        {POD_FN_POLYGAMMA, 0, 2, 0.42278433509846713},
        {POD_FN_POLYGAMMA, 1, 0.5, 4.93480220054468},
        {POD_FN_POLYGAMMA, 4, 7.5, -0.002457482989368555},
        {POD_FN_ATAN2, -1, -2, -2.677945044588987},
        {POD_FN_CBRT, -5, 0, -1.709975946676697},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        const real_case *c = &cases[i];
        test_context("%s(%g)", pod_functions[c->function].name, c->a);
        CHECK_NEAR(value_at(map(c->function, SCALAR(POD_F64, c->a), SCALAR(POD_F64, c->b)), 0),
                   c->want, 1e-14);
    }
}

/* f32 has polynomials of its own, and f64 calls the C library. */
static void f32_functions_are_all_but_correctly_rounded(void)
{
    static const pod_function functions[] = {POD_FN_EXPONENTIAL, POD_FN_EXPONENTIAL_MINUS_ONE,
                                             POD_FN_LOG,         POD_FN_LOG_PLUS_ONE,
                                             POD_FN_LOGISTIC,    POD_FN_TANH,
                                             POD_FN_ERF,         POD_FN_ERFC,
                                             POD_FN_ERF_INV,     POD_FN_RSQRT};
    enum { COUNT = 30000 };
    pod_random random = {1};
    pod_tensor x = pod_tensor_alloc(arena, &TYPE(POD_F32, COUNT));
    for (int i = 0; i < COUNT; i++) {
        float any = pod_f32_from_bits((uint32_t)pod_random_bits(&random));
        float moderate = ldexpf((float)pod_random_unit(&random) * 2 - 1, i % 8);
        ((float *)x.data)[i] = i % 3 == 0   ? any
                               : i % 3 == 1 ? moderate
                                            : 1 - ldexpf(moderate, -i % 27);
    }
    pod_tensor wide = pod_tensor_convert(arena, &x, POD_F64, POD_NUMERICS_IEEE);
    for (int f = 0; f < POD_COUNT(functions); f++) {
        pod_tensor got = map(functions[f], x, x), exact = map(functions[f], wide, wide);
        pod_tensor want = pod_tensor_convert(arena, &exact, POD_F32, POD_NUMERICS_IEEE);
        int64_t worst = 0, differing = 0;
        for (int i = 0; i < COUNT; i++) {
            int64_t ulps = (int64_t)((uint32_t *)got.data)[i] - ((uint32_t *)want.data)[i];
            worst = pod_max(worst, pod_max(ulps, -ulps));
            differing += ulps != 0;
        }
        test_context("%s", pod_functions[functions[f]].name);
        CHECK_BETWEEN(worst, 0, 1);
        CHECK_BETWEEN(differing, 0, COUNT * 0.002);
    }
}

static void complex_functions_match_numpy(void)
{
    static const struct {
        pod_function function;
        double real, imaginary;
    } cases[] = {
        {POD_FN_MULTIPLY, 0, 0.625},
        {POD_FN_DIVIDE, -0.1, -0.075},
        {POD_FN_POWER, -4.4541218437334, -7.8702627089983},
        {POD_FN_EXPONENTIAL_MINUS_ONE, 0.274007023100744, -0.1600855264854},
        {POD_FN_LOG_PLUS_ONE, 0.228118716740794, -0.099668652491162},
        {POD_FN_RSQRT, 1.84088413051985, 0.43457379350328},
        {POD_FN_LOGISTIC, 0.562416231647421, -0.0308050182899917},
        {POD_FN_SIGN, 0.894427190999916, -0.447213595499958},
        {POD_FN_TANH, 0.248550328839923, -0.118005928629016},
        {POD_FN_ACOS, 1.32023833264251, 0.128673664896711},
        {POD_FN_MAXIMUM, 0.25, -0.125},
        {POD_FN_CONJ, 0.25, 0.125},
    };
    for (pod_dtype dtype = POD_C64; dtype <= POD_C128; dtype++) {
        pod_dtype part = dtype == POD_C64 ? POD_F32 : POD_F64;
        pod_tensor z =
            *run(map_of(POD_FN_COMPLEX, dtype, SCALAR(part, 0.25), SCALAR(part, -0.125)));
        pod_tensor w = *run(map_of(POD_FN_COMPLEX, dtype, SCALAR(part, -1), SCALAR(part, 2)));
        for (int i = 0; i < POD_COUNT(cases); i++) {
            test_context("%s", pod_functions[cases[i].function].name);
            pod_tensor got = map(cases[i].function, z, w);
            double share = dtype == POD_C64 ? 1e-7 : 1e-13;
            CHECK_NEAR(value_at(*run(map_of(POD_FN_REAL, part, got, got)), 0), cases[i].real,
                       share);
            CHECK_NEAR(value_at(*run(map_of(POD_FN_IMAG, part, got, got)), 0), cases[i].imaginary,
                       share);
        }
    }
}

static void comparisons_know_nan_and_total_order(void)
{
    static const double ordinary[][5] = {
        [POD_EQ] = {0, 1, 0, 0, 0}, [POD_NE] = {1, 0, 1, 1, 1}, [POD_GE] = {0, 1, 1, 0, 0},
        [POD_GT] = {0, 0, 1, 0, 0}, [POD_LE] = {1, 1, 0, 0, 0}, [POD_LT] = {1, 0, 0, 0, 0}};
    static const double total[][5] = {
        [POD_EQ] = {0, 0, 0, 0, 1}, [POD_NE] = {1, 1, 1, 1, 0}, [POD_GE] = {0, 0, 1, 1, 1},
        [POD_GT] = {0, 0, 1, 1, 0}, [POD_LE] = {1, 1, 0, 0, 1}, [POD_LT] = {1, 1, 0, 0, 0}};
    for (pod_dtype dtype = POD_F8E5M2; dtype <= POD_F64; dtype++)
        for (pod_comparison how = POD_EQ; how <= POD_LT; how++) {
            test_op t =
                map_of(POD_FN_COMPARE, POD_BOOL, TENSOR(TYPE(dtype, 5), -2, -0.0, 3, NAN, NAN),
                       TENSOR(TYPE(dtype, 5), -1, 0, 2, INFINITY, NAN));
            t.op->elementwise.comparison = how;
            CHECK_SAME(*run(t), tensor_of(TYPE(POD_BOOL, 5), ordinary[how], 5));
            t.op->elementwise.is_total_order = true;
            CHECK_SAME(*run(t), tensor_of(TYPE(POD_BOOL, 5), total[how], 5));
        }
    test_op t = map_of(POD_FN_COMPARE, POD_BOOL, integer(POD_U64, -1), integer(POD_U64, 1));
    t.op->elementwise.comparison = POD_GT;
    CHECK_VALUES(*run(t), 1);
}

static void the_tpu_flushes_operands_and_results(void)
{
    for (pod_dtype dtype = POD_BF16; dtype <= POD_F32; dtype += POD_F32 - POD_BF16) {
        test_op t =
            map_of(POD_FN_MULTIPLY, dtype, TENSOR(TYPE(dtype, 3), FLT_MIN / 2, -FLT_MIN, FLT_MIN),
                   TENSOR(TYPE(dtype, 3), 4, 0.5, 1));
        CHECK_VALUES(*run(t), 2 * FLT_MIN, -FLT_MIN / 2, FLT_MIN);
        t.mxu.numerics = POD_NUMERICS_TPU;
        CHECK_VALUES(*run(t), 0, -0.0, FLT_MIN);
    }
}

static void converts_as_the_plain_loops_do(void)
{
    pod_random random = {2};
    for (pod_dtype from = 0; from < POD_DTYPE_COUNT; from++) {
        pod_tensor x = whole_numbers(TYPE(from, 1500), -300, 300, &random);
        for (int64_t i = 0; from != POD_BOOL && i < 1200 * pod_dtypes[from].bytes; i++)
            ((uint8_t *)x.data)[i] = (uint8_t)pod_random_bits(&random);
        for (pod_dtype to = 0; to < POD_DTYPE_COUNT; to++) {
            test_context("%s to %s", pod_dtypes[from].name, pod_dtypes[to].name);
            test_op t = map_of(POD_FN_CONVERT, to, x, x);
            t.mxu.numerics = POD_NUMERICS_TPU;
            pod_tensor got = *run(t), want = pod_tensor_convert(arena, &x, to, POD_NUMERICS_TPU);
            /* By way of f64, so that all NaNs are alike. */
            pod_dtype shown = to == POD_F32 ? POD_F64 : to;
            CHECK_SAME(pod_tensor_convert(arena, &got, shown, POD_NUMERICS_IEEE),
                       pod_tensor_convert(arena, &want, shown, POD_NUMERICS_IEEE));
        }
    }
}

/* Halving and tripling every f16 meets every tie, subnormal and overflow. */
static void f16_rounds_as_the_plain_loops_do(void)
{
    enum { CODES = 1 << 16 };
    pod_tensor x = pod_tensor_alloc(arena, &TYPE(POD_F16, CODES)),
               want = pod_tensor_alloc(arena, &x.type);
    for (int i = 0; i < CODES; i++)
        ((uint16_t *)x.data)[i] = (uint16_t)i;
    static const double factors[] = {0.5, 3};
    for (int f = 0; f < POD_COUNT(factors); f++) {
        for (int i = 0; i < CODES; i++)
            pod_store_real(POD_F16, want.data, i, value_at(x, i) * factors[f]);
        CHECK_SAME(map(POD_FN_MULTIPLY, x, SCALAR(POD_F16, factors[f])), want);
    }
}

static void steps_to_neighbours_and_reduces_precision(void)
{
    CHECK_VALUES(map(POD_FN_NEXT_AFTER, TENSOR(TYPE(POD_F16, 5), 1, -1, 0, 65504, 2),
                     TENSOR(TYPE(POD_F16, 5), 2, 0, -1, INFINITY, NAN)),
                 1 + 0x1p-10, -1 + 0x1p-11, -0x1p-24, INFINITY, NAN);
    pod_tensor x = TENSOR(TYPE(POD_F32, 5), 1 + 0x1p-11, 1 + 0x3p-11, 65520, -0x1p-15, NAN);
    test_op t = map_of(POD_FN_REDUCE_PRECISION, POD_F32, x, x);
    t.op->elementwise.exponent_bits = 5;
    t.op->elementwise.mantissa_bits = 10;
    CHECK_VALUES(*run(t), 1, 1 + 0x1p-9, INFINITY, -0.0, NAN);
}

static void scalars_stand_for_every_element_on_any_threads(void)
{
    enum { COUNT = 100003 };
    static const pod_dtype dtypes[] = {POD_I8, POD_BF16, POD_F32, POD_I64};
    pod_random random = {3};
    for (int k = 0; k < POD_COUNT(dtypes); k++) {
        pod_type types[] = {TYPE(dtypes[k], COUNT)};
        pod_tensor x = whole_numbers(*types, -9, 9, &random),
                   mask = whole_numbers(TYPE(POD_BOOL, COUNT), 0, 1, &random);
        pod_tensor bounded[] = {SCALAR(dtypes[k], -2), x, SCALAR(dtypes[k], 5)},
                   masked[] = {mask, x, bounded[0]};
        test_op clamp = OP(POD_OP_ELEMENTWISE, bounded, types),
                select = OP(POD_OP_ELEMENTWISE, masked, types);
        clamp.op->elementwise.function = POD_FN_CLAMP;
        select.op->elementwise.function = POD_FN_SELECT;
        clamp.mxu.threads = 3;
        pod_tensor clamped = *run(clamp), selected = *run(select);
        int wrong = 0;
        for (int i = 0; i < COUNT; i++)
            wrong += value_at(clamped, i) != fmin(fmax(value_at(x, i), -2), 5) ||
                     value_at(selected, i) != (value_at(mask, i) ? value_at(x, i) : -2);
        CHECK_EQUAL(wrong, 0);
    }
}

static void a_hop_of_a_reduction_rounds_to_its_type(void)
{
    pod_tensor into = TENSOR(TYPE(POD_BF16, 3), 256, 258, 1), from = TENSOR(into.type, 1, 1, 300);
    pod_accumulate(POD_FN_ADD, POD_BF16, into.data, from.data, 2, POD_NUMERICS_TPU);
    CHECK_VALUES(into, 256, 260, 1);
    pod_accumulate(POD_FN_MAXIMUM, POD_BF16, into.data, from.data, 3, POD_NUMERICS_TPU);
    CHECK_VALUES(into, 256, 260, 300);
}

TEST_MAIN(TEST(integers_wrap_and_never_trap), TEST(floats_keep_ieee_corner_cases),
          TEST(special_functions_match_scipy), TEST(f32_functions_are_all_but_correctly_rounded),
          TEST(complex_functions_match_numpy), TEST(comparisons_know_nan_and_total_order),
          TEST(the_tpu_flushes_operands_and_results), TEST(converts_as_the_plain_loops_do),
          TEST(f16_rounds_as_the_plain_loops_do), TEST(steps_to_neighbours_and_reduces_precision),
          TEST(scalars_stand_for_every_element_on_any_threads),
          TEST(a_hop_of_a_reduction_rounds_to_its_type))
