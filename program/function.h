/* The functions that an elementwise op can apply. */
#ifndef POD_PROGRAM_FUNCTION_H
#define POD_PROGRAM_FUNCTION_H

/* X(ENUMERATOR, name in StableHLO or CHLO, operands) */
#define POD_FUNCTIONS(X)                                                                           \
    X(ADD, "add", 2)                                                                               \
    X(SUBTRACT, "subtract", 2)                                                                     \
    X(MULTIPLY, "multiply", 2)                                                                     \
    X(DIVIDE, "divide", 2)                                                                         \
    X(REMAINDER, "remainder", 2)                                                                   \
    X(POWER, "power", 2)                                                                           \
    X(MAXIMUM, "maximum", 2)                                                                       \
    X(MINIMUM, "minimum", 2)                                                                       \
    X(AND, "and", 2)                                                                               \
    X(OR, "or", 2)                                                                                 \
    X(XOR, "xor", 2)                                                                               \
    X(SHIFT_LEFT, "shift_left", 2)                                                                 \
    X(SHIFT_RIGHT_ARITHMETIC, "shift_right_arithmetic", 2)                                         \
    X(SHIFT_RIGHT_LOGICAL, "shift_right_logical", 2)                                               \
    X(ATAN2, "atan2", 2)                                                                           \
    X(NEXT_AFTER, "next_after", 2)                                                                 \
    X(MULHI, "mulhi", 2)                                                                           \
    X(POLYGAMMA, "polygamma", 2)                                                                   \
    X(ZETA, "zeta", 2)                                                                             \
    X(COMPLEX, "complex", 2)                                                                       \
    X(COMPARE, "compare", 2)                                                                       \
    X(SELECT, "select", 3)                                                                         \
    X(CLAMP, "clamp", 3)                                                                           \
    X(CONVERT, "convert", 1)                                                                       \
    X(REDUCE_PRECISION, "reduce_precision", 1)                                                     \
    X(ABS, "abs", 1)                                                                               \
    X(NEGATE, "negate", 1)                                                                         \
    X(SIGN, "sign", 1)                                                                             \
    X(NOT, "not", 1)                                                                               \
    X(POPCNT, "popcnt", 1)                                                                         \
    X(COUNT_LEADING_ZEROS, "count_leading_zeros", 1)                                               \
    X(FLOOR, "floor", 1)                                                                           \
    X(CEIL, "ceil", 1)                                                                             \
    X(ROUND_NEAREST_EVEN, "round_nearest_even", 1)                                                 \
    X(ROUND_NEAREST_AFZ, "round_nearest_afz", 1)                                                   \
    X(IS_FINITE, "is_finite", 1)                                                                   \
    X(IS_INF, "is_inf", 1)                                                                         \
    X(IS_POS_INF, "is_pos_inf", 1)                                                                 \
    X(IS_NEG_INF, "is_neg_inf", 1)                                                                 \
    X(CONJ, "conj", 1)                                                                             \
    X(REAL, "real", 1)                                                                             \
    X(IMAG, "imag", 1)                                                                             \
    X(SQUARE, "square", 1)                                                                         \
    X(SQRT, "sqrt", 1)                                                                             \
    X(RSQRT, "rsqrt", 1)                                                                           \
    X(CBRT, "cbrt", 1)                                                                             \
    X(EXPONENTIAL, "exponential", 1)                                                               \
    X(EXPONENTIAL_MINUS_ONE, "exponential_minus_one", 1)                                           \
    X(LOG, "log", 1)                                                                               \
    X(LOG_PLUS_ONE, "log_plus_one", 1)                                                             \
    X(LOGISTIC, "logistic", 1)                                                                     \
    X(SINE, "sine", 1)                                                                             \
    X(COSINE, "cosine", 1)                                                                         \
    X(TAN, "tan", 1)                                                                               \
    X(TANH, "tanh", 1)                                                                             \
    X(SINH, "sinh", 1)                                                                             \
    X(COSH, "cosh", 1)                                                                             \
    X(ASIN, "asin", 1)                                                                             \
    X(ACOS, "acos", 1)                                                                             \
    X(ATAN, "atan", 1)                                                                             \
    X(ASINH, "asinh", 1)                                                                           \
    X(ACOSH, "acosh", 1)                                                                           \
    X(ATANH, "atanh", 1)                                                                           \
    X(ERF, "erf", 1)                                                                               \
    X(ERFC, "erfc", 1)                                                                             \
    X(ERF_INV, "erf_inv", 1)                                                                       \
    X(LGAMMA, "lgamma", 1)                                                                         \
    X(DIGAMMA, "digamma", 1)                                                                       \
    X(BESSEL_I1E, "bessel_i1e", 1)

#define POD_FUNCTION_ENUMERATOR(enumerator, name, operands) POD_FN_##enumerator,
typedef enum pod_function {
    POD_FUNCTIONS(POD_FUNCTION_ENUMERATOR) POD_FUNCTION_COUNT
} pod_function;

typedef struct pod_function_info {
    const char *name;
    int operand_count;
} pod_function_info;
extern const pod_function_info pod_functions[POD_FUNCTION_COUNT];

#endif
