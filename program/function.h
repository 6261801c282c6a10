/* The functions that an elementwise op can apply. */
#ifndef POD_PROGRAM_FUNCTION_H
#define POD_PROGRAM_FUNCTION_H

#include "base/dtype.h"

/* Sets of the kinds of element, with a bit for each pod_dtype_kind. */
enum {
    POD_BOOLS = 1 << POD_KIND_BOOL,
    POD_INTEGERS = 1 << POD_KIND_SIGNED | 1 << POD_KIND_UNSIGNED,
    POD_FLOATS = 1 << POD_KIND_FLOAT,
    POD_COMPLEXES = 1 << POD_KIND_COMPLEX,
    POD_INEXACT = POD_FLOATS | POD_COMPLEXES,
    POD_NUMBERS = POD_INTEGERS | POD_INEXACT,
    POD_ALL_KINDS = POD_BOOLS | POD_NUMBERS
};

static inline bool pod_dtype_is(pod_dtype dtype, unsigned kinds)
{
    return kinds >> pod_dtypes[dtype].kind & 1;
}

/* X(ENUMERATOR, name in StableHLO or CHLO, operands, the kinds that it is defined on, and then the
 * four counts of pod_function_info). The counts for exp, log, log1p, sqrt, division and erf_inv are
 * those of XLA's code for v6e. The others are estimated from the usual expansions. */
#define POD_FUNCTIONS(X)                                                                           \
    X(ADD, "add", 2, POD_ALL_KINDS, 1, 0, 0, 1)                                                    \
    X(SUBTRACT, "subtract", 2, POD_NUMBERS, 1, 0, 0, 1)                                            \
    X(MULTIPLY, "multiply", 2, POD_ALL_KINDS, 1, 0, 0, 4)                                          \
    X(DIVIDE, "divide", 2, POD_NUMBERS, 2, 1, 0, 60)                                               \
    X(REMAINDER, "remainder", 2, POD_INTEGERS | POD_FLOATS, 12, 1, 0, 64)                          \
    X(POWER, "power", 2, POD_NUMBERS, 24, 2, 0, 40)                                                \
    X(MAXIMUM, "maximum", 2, POD_ALL_KINDS, 1, 0, 0, 2)                                            \
    X(MINIMUM, "minimum", 2, POD_ALL_KINDS, 1, 0, 0, 2)                                            \
    X(AND, "and", 2, POD_BOOLS | POD_INTEGERS, 0, 0, 0, 1)                                         \
    X(OR, "or", 2, POD_BOOLS | POD_INTEGERS, 0, 0, 0, 1)                                           \
    X(XOR, "xor", 2, POD_BOOLS | POD_INTEGERS, 0, 0, 0, 1)                                         \
    X(SHIFT_LEFT, "shift_left", 2, POD_INTEGERS, 0, 0, 0, 1)                                       \
    X(SHIFT_RIGHT_ARITHMETIC, "shift_right_arithmetic", 2, POD_INTEGERS, 0, 0, 0, 1)               \
    X(SHIFT_RIGHT_LOGICAL, "shift_right_logical", 2, POD_INTEGERS, 0, 0, 0, 1)                     \
    X(ATAN2, "atan2", 2, POD_INEXACT, 40, 1, 0, 0)                                                 \
    X(NEXT_AFTER, "next_after", 2, POD_FLOATS, 16, 0, 0, 0)                                        \
    X(MULHI, "mulhi", 2, POD_INTEGERS, 0, 0, 0, 12)                                                \
    X(POLYGAMMA, "polygamma", 2, POD_FLOATS, 400, 24, 0, 0)                                        \
    X(ZETA, "zeta", 2, POD_FLOATS, 340, 22, 0, 0)                                                  \
    X(COMPLEX, "complex", 2, POD_FLOATS, 0, 0, 0, 0)                                               \
    X(COMPARE, "compare", 2, POD_ALL_KINDS, 1, 0, 0, 1)                                            \
    X(SELECT, "select", 3, POD_ALL_KINDS, 1, 0, 0, 1)                                              \
    X(CLAMP, "clamp", 3, POD_ALL_KINDS, 2, 0, 0, 4)                                                \
    X(FMA, "fma", 3, POD_FLOATS, 2, 0, 0, 0)                                                       \
    X(CONVERT, "convert", 1, POD_ALL_KINDS, 1, 0, 0, 1)                                            \
    X(REDUCE_PRECISION, "reduce_precision", 1, POD_FLOATS, 8, 0, 0, 0)                             \
    X(ABS, "abs", 1, POD_NUMBERS, 1, 0, 0, 1)                                                      \
    X(NEGATE, "negate", 1, POD_NUMBERS, 1, 0, 0, 1)                                                \
    X(SIGN, "sign", 1, POD_NUMBERS, 4, 0, 0, 4)                                                    \
    X(NOT, "not", 1, POD_BOOLS | POD_INTEGERS, 0, 0, 0, 1)                                         \
    X(POPCNT, "popcnt", 1, POD_INTEGERS, 0, 0, 0, 1)                                               \
    X(COUNT_LEADING_ZEROS, "count_leading_zeros", 1, POD_INTEGERS, 0, 0, 0, 1)                     \
    X(FLOOR, "floor", 1, POD_FLOATS, 1, 0, 0, 0)                                                   \
    X(CEIL, "ceil", 1, POD_FLOATS, 1, 0, 0, 0)                                                     \
    X(ROUND_NEAREST_EVEN, "round_nearest_even", 1, POD_FLOATS, 1, 0, 0, 0)                         \
    X(ROUND_NEAREST_AFZ, "round_nearest_afz", 1, POD_FLOATS, 6, 0, 0, 0)                           \
    X(IS_FINITE, "is_finite", 1, POD_FLOATS, 2, 0, 0, 0)                                           \
    X(IS_INF, "is_inf", 1, POD_FLOATS, 2, 0, 0, 0)                                                 \
    X(IS_POS_INF, "is_pos_inf", 1, POD_FLOATS, 1, 0, 0, 0)                                         \
    X(IS_NEG_INF, "is_neg_inf", 1, POD_FLOATS, 1, 0, 0, 0)                                         \
    X(CONJ, "conj", 1, POD_INEXACT, 1, 0, 0, 0)                                                    \
    X(REAL, "real", 1, POD_INEXACT, 0, 0, 0, 0)                                                    \
    X(IMAG, "imag", 1, POD_INEXACT, 0, 0, 0, 0)                                                    \
    X(SQUARE, "square", 1, POD_NUMBERS, 1, 0, 0, 4)                                                \
    X(SQRT, "sqrt", 1, POD_INEXACT, 7, 1, 0, 0)                                                    \
    X(RSQRT, "rsqrt", 1, POD_INEXACT, 1, 1, 0, 0)                                                  \
    X(CBRT, "cbrt", 1, POD_INEXACT, 10, 2, 0, 0)                                                   \
    X(EXPONENTIAL, "exponential", 1, POD_INEXACT, 2, 1, 0, 0)                                      \
    X(EXPONENTIAL_MINUS_ONE, "exponential_minus_one", 1, POD_INEXACT, 10, 2, 0, 0)                 \
    X(EXP2, "exp2", 1, POD_INEXACT, 1, 1, 0, 0)                                                    \
    X(LOG, "log", 1, POD_INEXACT, 2, 1, 0, 0)                                                      \
    X(LOG_PLUS_ONE, "log_plus_one", 1, POD_INEXACT, 9, 1, 0, 0)                                    \
    X(LOG2, "log2", 1, POD_INEXACT, 1, 1, 0, 0)                                                    \
    X(LOGISTIC, "logistic", 1, POD_INEXACT, 5, 2, 0, 0)                                            \
    X(SINE, "sine", 1, POD_INEXACT, 20, 0, 1, 0)                                                   \
    X(COSINE, "cosine", 1, POD_INEXACT, 20, 0, 1, 0)                                               \
    X(TAN, "tan", 1, POD_INEXACT, 24, 1, 1, 0)                                                     \
    X(TANH, "tanh", 1, POD_INEXACT, 1, 1, 0, 0)                                                    \
    X(SINH, "sinh", 1, POD_INEXACT, 22, 4, 0, 0)                                                   \
    X(COSH, "cosh", 1, POD_INEXACT, 8, 2, 0, 0)                                                    \
    X(ASIN, "asin", 1, POD_INEXACT, 52, 2, 0, 0)                                                   \
    X(ACOS, "acos", 1, POD_INEXACT, 54, 2, 0, 0)                                                   \
    X(ATAN, "atan", 1, POD_INEXACT, 30, 1, 0, 0)                                                   \
    X(ASINH, "asinh", 1, POD_INEXACT, 34, 4, 0, 0)                                                 \
    X(ACOSH, "acosh", 1, POD_INEXACT, 28, 4, 0, 0)                                                 \
    X(ATANH, "atanh", 1, POD_INEXACT, 24, 2, 0, 0)                                                 \
    X(ERF, "erf", 1, POD_FLOATS, 26, 1, 0, 0)                                                      \
    X(ERFC, "erfc", 1, POD_FLOATS, 64, 3, 0, 0)                                                    \
    X(ERF_INV, "erf_inv", 1, POD_FLOATS, 50, 2, 0, 0)                                              \
    X(LGAMMA, "lgamma", 1, POD_FLOATS, 150, 11, 1, 0)                                              \
    X(DIGAMMA, "digamma", 1, POD_FLOATS, 170, 19, 1, 0)                                            \
    X(BESSEL_I1E, "bessel_i1e", 1, POD_FLOATS, 80, 2, 0, 0)

#define POD_FUNCTION_ENUMERATOR(enumerator, ...) POD_FN_##enumerator,
typedef enum pod_function {
    POD_FUNCTIONS(POD_FUNCTION_ENUMERATOR) POD_FUNCTION_COUNT
} pod_function;

typedef struct pod_function_info {
    const char *name;
    int operand_count;
    unsigned kinds;
    /* The vector instructions that it takes on a register of f32. Each one for the transcendental
     * unit also takes the slot of an ALU, and is counted there too. */
    int alu_ops, transcendentals;
    int range_reductions; /* of an angle, to a quarter of a turn */
    int integer_alu_ops;  /* on a register of 32-bit integers */
} pod_function_info;
extern const pod_function_info pod_functions[POD_FUNCTION_COUNT];

#endif
