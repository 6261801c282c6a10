/* The real functions that come from the C library, or on a GPU from CUDA's, in double. Each row is
 * X(enumerator of program/function.h, name). */
#ifndef POD_BASE_ARITHMETIC_LIBRARY_H
#define POD_BASE_ARITHMETIC_LIBRARY_H

#include "base/arithmetic/libm.h"

#define POD_LIBRARY_UNARY(X)                                                                       \
    X(CBRT, cbrt)                                                                                  \
    X(EXPONENTIAL, exp)                                                                            \
    X(EXPONENTIAL_MINUS_ONE, expm1)                                                                \
    X(EXP2, exp2)                                                                                  \
    X(LOG, log)                                                                                    \
    X(LOG_PLUS_ONE, log1p)                                                                         \
    X(LOG2, log2)                                                                                  \
    X(SINE, sin)                                                                                   \
    X(COSINE, cos)                                                                                 \
    X(TAN, tan)                                                                                    \
    X(TANH, tanh)                                                                                  \
    X(ASIN, asin)                                                                                  \
    X(ACOS, acos)                                                                                  \
    X(ATAN, atan)                                                                                  \
    X(ASINH, asinh)                                                                                \
    X(ACOSH, acosh)                                                                                \
    X(ATANH, atanh)                                                                                \
    X(ERF, erf)                                                                                    \
    X(ERFC, erfc)

#define POD_LIBRARY_BINARY(X)                                                                      \
    X(REMAINDER, fmod)                                                                             \
    X(POWER, pow)                                                                                  \
    X(ATAN2, atan2)

#endif
