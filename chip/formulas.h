/* The elementwise functions, as expressions in the operands `a` and `b`. The CPU compiles them, and
 * the GPU's emitter copies their text into kernels. A function of one operand has it as both.
 * Each row is X(enumerator of program/function.h, expression), and base/arithmetic/ has what the
 * expressions call. */
#ifndef POD_CHIP_FORMULAS_H
#define POD_CHIP_FORMULAS_H

#include "base/arithmetic/library.h"
#include "program/ops.h"

#define POD_FORMULA_CASE(function, formula)                                                        \
    case POD_FN_##function:                                                                        \
        return (formula);

/* clang-format off */

/* In float, for f32, bf16 and f16. Their other functions take the way through double. */
#define POD_SINGLE_FORMULAS(X) \
    X(ADD, a + b) \
    X(SUBTRACT, a - b) \
    X(MULTIPLY, a * b) \
    X(SQUARE, a * a) \
    X(DIVIDE, a / b) \
    X(MAXIMUM, pod_f32_maximum(a, b)) \
    X(MINIMUM, -pod_f32_maximum(-a, -b)) \
    X(SIGN, a > 0 ? 1 : a < 0 ? -1 : a) \
    X(FLOOR, floorf(a)) \
    X(ROUND_NEAREST_EVEN, rintf(a)) \
    X(SQRT, sqrtf(a)) \
    X(RSQRT, (float)(1 / sqrt((double)a))) \
    X(EXPONENTIAL, (float)pod_fast_exp(a)) \
    X(EXPONENTIAL_MINUS_ONE, (float)pod_fast_expm1(a)) \
    X(EXP2, (float)pod_fast_exp(a * POD_LN_2)) \
    X(LOG, (float)pod_fast_log(a)) \
    X(LOG_PLUS_ONE, (float)pod_fast_log1p(a)) \
    X(LOG2, (float)(pod_fast_log(a) * (1 / POD_LN_2))) \
    X(LOGISTIC, (float)(1 / (1 + pod_fast_exp(-a)))) \
    X(TANH, (float)pod_fast_tanh(a)) \
    X(ERF, (float)pod_fast_erf(a)) \
    X(ERFC, (float)pod_fast_erfc(a)) \
    X(ERF_INV, (float)pod_fast_erf_inv(a))

/* In double, for any float. base/arithmetic/library.h lists the rest. */
#define POD_REAL_FORMULAS(X) \
    X(ADD, a + b) \
    X(SUBTRACT, a - b) \
    X(MULTIPLY, a * b) \
    X(SQUARE, a * a) \
    X(DIVIDE, a / b) \
    X(MAXIMUM, pod_f64_maximum(a, b)) \
    X(MINIMUM, -pod_f64_maximum(-a, -b)) \
    X(NEGATE, -a) \
    X(ABS, fabs(a)) \
    X(SIGN, a > 0 ? 1 : a < 0 ? -1 : a) \
    X(FLOOR, floor(a)) \
    X(CEIL, ceil(a)) \
    X(ROUND_NEAREST_EVEN, rint(a)) \
    X(ROUND_NEAREST_AFZ, round(a)) \
    X(IS_FINITE, fabs(a) < INFINITY) \
    X(IS_INF, fabs(a) == INFINITY) \
    X(IS_POS_INF, a == INFINITY) \
    X(IS_NEG_INF, a == -INFINITY) \
    X(IMAG, 0.0) \
    X(SQRT, sqrt(a)) \
    X(RSQRT, 1 / sqrt(a)) \
    X(SINH, pod_sinh(a, is_f64)) \
    X(COSH, pod_cosh(a, is_f64)) \
    X(LOGISTIC, 1 / (1 + exp(-a))) \
    X(ERF_INV, pod_erf_inv(a)) \
    X(LGAMMA, pod_lgamma(a)) \
    X(DIGAMMA, pod_digamma(a)) \
    X(BESSEL_I1E, pod_bessel_i1e(a)) \
    X(ZETA, pod_zeta(a, b)) \
    X(POLYGAMMA, pod_polygamma(a, b))

/* In uint64_t, for booleans and integers of `bits` bits. The result wraps around. */
#define POD_INTEGER_FORMULAS(X) \
    X(ADD, a + b) \
    X(SUBTRACT, a - b) \
    X(MULTIPLY, a * b) \
    X(SQUARE, a * a) \
    X(MULHI, pod_high_product(a, b, bits, is_signed)) \
    X(DIVIDE, pod_quotient(a, b, is_signed)) \
    X(REMAINDER, pod_remainder(a, b, is_signed)) \
    X(POWER, pod_integer_power(a, b, is_signed)) \
    X(MAXIMUM, pod_integer_less(b, a, is_signed) ? a : b) \
    X(MINIMUM, pod_integer_less(a, b, is_signed) ? a : b) \
    X(SHIFT_LEFT, pod_shift_left(a, b, bits)) \
    X(SHIFT_RIGHT_LOGICAL, pod_shift_right_logical(a, b, bits)) \
    X(SHIFT_RIGHT_ARITHMETIC, pod_shift_right_arithmetic(a, b, bits)) \
    X(NEGATE, -a) \
    X(ABS, pod_integer_less(a, 0, is_signed) ? -a : a) \
    X(SIGN, pod_integer_less(a, 0, is_signed) ? ~0UL : a != 0) \
    X(NOT, pod_low_bits(~a, bits)) \
    X(POPCNT, pod_count_ones(a, bits)) \
    X(COUNT_LEADING_ZEROS, pod_leading_zeros(a, bits))

/* In double complex. A real result is the real part. */
#define POD_COMPLEX_FORMULAS(X) \
    X(COMPLEX, pod_make_complex(creal(a), creal(b))) \
    X(ADD, a + b) \
    X(SUBTRACT, a - b) \
    X(MULTIPLY, pod_complex_multiply(a, b, is_f64)) \
    X(SQUARE, pod_complex_square(a)) \
    X(DIVIDE, a / b) \
    X(POWER, b == 0 ? pod_make_complex(1, 0) : cpow(a, b)) \
    X(MAXIMUM, pod_complex_has_nan(a) || pod_complex_less(b, a) ? a : b) \
    X(MINIMUM, pod_complex_has_nan(a) || pod_complex_less(a, b) ? a : b) \
    X(ATAN2, pod_complex_atan2(a, b)) \
    X(NEGATE, -a) \
    X(CONJ, conj(a)) \
    X(ABS, pod_make_complex(cabs(a), 0)) \
    X(SIGN, a == 0 ? a : pod_complex_shrink(a, cabs(a))) \
    X(REAL, a) \
    X(IMAG, pod_make_complex(cimag(a), 0)) \
    X(SQRT, csqrt(a)) \
    X(RSQRT, 1 / csqrt(a)) \
    X(CBRT, a == 0 ? a : cexp(pod_complex_shrink(clog(a), 3))) \
    X(EXPONENTIAL, cexp(a)) \
    X(EXPONENTIAL_MINUS_ONE, pod_complex_expm1(a)) \
    X(EXP2, cexp(pod_make_complex(creal(a) * POD_LN_2, cimag(a) * POD_LN_2))) \
    X(LOG, clog(a)) \
    X(LOG_PLUS_ONE, pod_complex_log1p(a)) \
    X(LOG2, pod_complex_shrink(clog(a), POD_LN_2)) \
    X(LOGISTIC, 1 / (1 + cexp(-a))) \
    X(SINE, csin(a)) \
    X(COSINE, ccos(a)) \
    X(TAN, ctan(a)) \
    X(SINH, csinh(a)) \
    X(COSH, ccosh(a)) \
    X(TANH, ctanh(a)) \
    X(ASIN, casin(a)) \
    X(ACOS, cacos(a)) \
    X(ATAN, catan(a)) \
    X(ASINH, casinh(a)) \
    X(ACOSH, cacosh(a)) \
    X(ATANH, catanh(a))

/* clang-format on */

/* JAX rounds to a type's own precision to keep the compiler from using more. */
static inline bool pod_keeps_precision(const pod_elementwise *op, pod_dtype dtype)
{
    return op->mantissa_bits >= pod_dtypes[dtype].fraction_bits &&
           op->exponent_bits >= pod_float_exponent_bits(dtype);
}

/* XLA reduces the precision of a narrower float in f16, where its subnormals are normal numbers. */
static inline pod_dtype pod_precision_dtype(pod_dtype dtype)
{
    return pod_float_exponent_bits(dtype) < pod_float_exponent_bits(POD_F16) ? POD_F16 : dtype;
}

/* Of the smallest subnormal. */
static inline int pod_least_exponent(pod_dtype dtype)
{
    return 1 - pod_dtypes[dtype].exponent_bias - pod_dtypes[dtype].fraction_bits;
}

#endif
