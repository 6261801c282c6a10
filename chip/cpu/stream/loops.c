#include "chip/cpu/stream/loops.h"

#include "base/arithmetic/polynomials.h"

#include <math.h>

/* Whether `fma` is one instruction in the loops that this host runs. */
#if defined __FP_FAST_FMA || defined __aarch64__
#define HAS_FMA true
#elif defined __x86_64__ && __GNUC__ >= 12 && !defined __SANITIZE_THREAD__
#define HAS_FMA __builtin_cpu_supports("x86-64-v3")
#else
#define HAS_FMA false
#endif

/* Defines a pod_loop that stores `result`, an expression of `a` and `b`. */
#define LOOP_WITH(name, to_type, from_type, second, result)                                        \
    POD_CLONED static void name(void *to, const void *as, const void *bs, const void *cs,          \
                                int count, uint32_t kept)                                          \
    {                                                                                              \
        from_type scalar = *(const from_type *)bs;                                                 \
        _Pragma("omp simd") for (int i = 0; i < count; i++)                                        \
        {                                                                                          \
            from_type a = ((const from_type *)as)[i], b = (second);                                \
            ((to_type *)to)[i] = (result);                                                         \
            (void)b, (void)cs, (void)kept, (void)scalar;                                           \
        }                                                                                          \
    }
#define LOOP(name, to_type, from_type, result)                                                     \
    LOOP_WITH(name, to_type, from_type, ((const from_type *)bs)[i], result)
#define LOOPS(name, to_type, from_type, result)                                                    \
    LOOP(name, to_type, from_type, result)                                                         \
    LOOP_WITH(name##_by_scalar, to_type, from_type, scalar, result)
#define BOTH(name) .by_lanes = (name), .by_scalar = name##_by_scalar

POD_INLINE uint32_t wide_f32(float value, uint32_t kept)
{
    return pod_flushed_bits(pod_f32_bits(value), kept);
}

/* A NaN must have zeros in its low half, or the carry could reach its sign. */
POD_INLINE uint32_t wide_bf16(float value, uint32_t kept)
{
    uint32_t bits = wide_f32(value, kept);
    return (bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
}

POD_INLINE float canonical(float value)
{
    return isnan(value) ? NAN : value;
}

/* Of equal numbers, only zeros differ. A NaN's bits stay a NaN's whatever is or-ed into them. */
POD_INLINE uint32_t smaller(float a, float b)
{
    return pod_f32_bits(a < b ? a : b) | pod_f32_bits(b < a ? b : a);
}

/* pod_exp_minus of base/arithmetic/polynomials.h, with fused multiply-adds in two chains. Its
 * doubles differ in their last bits. But for each of the 2^32 arguments, each of the three loops
 * that use it has been checked to round to the same f32; change nothing here without that check. */
POD_INLINE double fused_exp_minus(float argument, double minus)
{
    const double rounder = 0x1.8p52 + 1023;
    double x = pod_f32_from_bits(pod_pick(
        fabsf(argument) > 200, pod_f32_bits(copysignf(200, argument)), pod_f32_bits(argument)));
    double k = fma(x, 1 / POD_LN_2, rounder), scale = pod_f64_from_bits(pod_f64_bits(k) << 52);
    double r = x - (k - rounder) * POD_LN_2, s = r * r;
    double even = fma(fma(fma(1. / 40320, s, 1. / 720), s, 1. / 24), s, 1. / 2);
    double odd = fma(fma(fma(1. / 362880, s, 1. / 5040), s, 1. / 120), s, 1. / 6);
    return minus == 0 ? scale * fma(fma(odd, r, even), s, 1 + r)
                      : fma(scale, fma(fma(odd, r, even), s, r), scale - minus);
}

POD_INLINE double fused_logistic(float x)
{
    return 1 / (1 + fused_exp_minus(-x, 0));
}

POD_INLINE double fused_tanh(float x)
{
    double grown = fused_exp_minus(2 * fabsf(x), 1);
    return copysign(grown / (grown + 2), x);
}

POD_INLINE uint32_t shifted_left(uint32_t word, uint32_t by)
{
    return word << (by & 31) & -(uint32_t)(by < 32);
}

POD_INLINE uint32_t shifted_right(uint32_t word, uint32_t by)
{
    return word >> (by & 31) & -(uint32_t)(by < 32);
}

/* NOLINTBEGIN(bugprone-macro-parentheses, misc-unused-parameters) */
/* clang-format off */
LOOP(widen_f32,         uint32_t, uint32_t, pod_flushed_bits(a, kept))
LOOP(widen_bf16,        uint32_t, uint16_t, pod_flushed_bits((uint32_t)a << 16, kept))
LOOP(widen_bool,        float,    uint8_t,  (float)a)
LOOP(narrow_f32,        float,    float,    canonical(a))
LOOP(narrow_bf16,       uint16_t, float,    wide_bf16(canonical(a), UINT32_MAX) >> 16)
LOOP(round_bf16,        uint32_t, float,    wide_bf16(canonical(a), UINT32_MAX))

LOOPS(add_f32,          uint32_t, float,    wide_f32(a + b, kept))
LOOPS(subtract_f32,     uint32_t, float,    wide_f32(a - b, kept))
LOOPS(multiply_f32,     uint32_t, float,    wide_f32(a * b, kept))
LOOPS(divide_f32,       uint32_t, float,    wide_f32(a / b, kept))
LOOP(sqrt_f32,          float,    float,    sqrtf(a))
LOOP(exponential_f32,   uint32_t, float,    wide_f32((float)fused_exp_minus(a, 0), kept))
LOOP(logistic_f32,      uint32_t, float,    wide_f32((float)fused_logistic(a), kept))
LOOP(tanh_f32,          float,    float,    (float)fused_tanh(a))
LOOPS(add_bf16,         uint32_t, float,    wide_bf16(a + b, kept))
LOOPS(subtract_bf16,    uint32_t, float,    wide_bf16(a - b, kept))
LOOPS(multiply_bf16,    uint32_t, float,    wide_bf16(a * b, kept))
LOOP(divide_bf16,       uint32_t, float,    wide_bf16(a / b, kept))

LOOP(minimum,           uint32_t, float,    smaller(a, b))
LOOPS(maximum,          float,    float,    -pod_f32_from_bits(smaller(-a, -b)))
LOOP(negate,            float,    float,    -a)
LOOP(absolute,          float,    float,    fabsf(a))
LOOP(floats_equal,      uint8_t,  float,    a == b)
LOOP(floats_differ,     uint8_t,  float,    a != b)
LOOP(floats_rise,       uint8_t,  float,    a < b)
LOOP(floats_never_fall, uint8_t,  float,    a <= b)

LOOPS(add_words,        uint32_t, uint32_t, a + b)
LOOP(subtract_words,    uint32_t, uint32_t, a - b)
LOOP(multiply_words,    uint32_t, uint32_t, a * b)
LOOP(and_words,         uint32_t, uint32_t, a & b)
LOOP(or_words,          uint32_t, uint32_t, a | b)
LOOP(xor_words,         uint32_t, uint32_t, a ^ b)
LOOP(shift_words_left,  uint32_t, uint32_t, shifted_left(a, b))
LOOP(shift_words_right, uint32_t, uint32_t, shifted_right(a, b))
LOOP(words_equal,       uint8_t,  int32_t,  a == b)
LOOP(words_differ,      uint8_t,  int32_t,  a != b)
LOOP(words_rise,        uint8_t,  int32_t,  a < b)
LOOP(words_never_fall,  uint8_t,  int32_t,  a <= b)

LOOP(add_longs,         uint64_t, uint64_t, a + b)
LOOP(multiply_longs,    uint64_t, uint64_t, a * b)
LOOP(shift_longs_right, uint64_t, uint64_t, a >> (b & 63) & -(uint64_t)(b < 64))
LOOP(truncate_longs,    uint32_t, uint64_t, (uint32_t)a)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses, misc-unused-parameters) */

POD_CLONED static void select_words(void *to, const void *a, const void *b, const void *c,
                                    int count, uint32_t kept)
{
    (void)kept;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint32_t yes = ((const uint32_t *)a)[i], no = ((const uint32_t *)b)[i];
        ((uint32_t *)to)[i] = ((const uint8_t *)c)[i] ? yes : no;
    }
}

POD_CLONED static void rotate_words(void *to, const void *a, const void *b, const void *c,
                                    int count, uint32_t kept)
{
    (void)kept;
    uint32_t left = *(const uint32_t *)b, right = *(const uint32_t *)c;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint32_t word = ((const uint32_t *)a)[i];
        ((uint32_t *)to)[i] = shifted_left(word, left) | shifted_right(word, right);
    }
}

static pod_loops compare_with(pod_comparison comparison, pod_loop *equal, pod_loop *differ,
                              pod_loop *rise, pod_loop *never_fall)
{
    pod_loop *loops[] = {[POD_EQ] = equal, [POD_NE] = differ,     [POD_LT] = rise,
                         [POD_GT] = rise,  [POD_LE] = never_fall, [POD_GE] = never_fall};
    return (pod_loops){loops[comparison], .swaps = comparison == POD_GT || comparison == POD_GE};
}

pod_loops pod_wide_loops(const pod_elementwise *op, pod_dtype dtype)
{
    static const pod_loops of_f32[POD_FUNCTION_COUNT] = {
        [POD_FN_ADD] = {BOTH(add_f32), .commutes = true},
        [POD_FN_SUBTRACT] = {BOTH(subtract_f32)},
        [POD_FN_MULTIPLY] = {BOTH(multiply_f32), .commutes = true},
        [POD_FN_SQUARE] = {.by_lanes = multiply_f32},
        [POD_FN_DIVIDE] = {BOTH(divide_f32)},
        [POD_FN_SQRT] = {.by_lanes = sqrt_f32},
        [POD_FN_EXPONENTIAL] = {.by_lanes = exponential_f32},
        [POD_FN_LOGISTIC] = {.by_lanes = logistic_f32},
        [POD_FN_TANH] = {.by_lanes = tanh_f32},
        [POD_FN_MAXIMUM] = {BOTH(maximum), .commutes = true},
        [POD_FN_MINIMUM] = {.by_lanes = minimum},
        [POD_FN_NEGATE] = {.by_lanes = negate},
        [POD_FN_ABS] = {.by_lanes = absolute}};
    static const pod_loops of_bf16[POD_FUNCTION_COUNT] = {
        [POD_FN_ADD] = {BOTH(add_bf16), .commutes = true},
        [POD_FN_SUBTRACT] = {BOTH(subtract_bf16)},
        [POD_FN_MULTIPLY] = {BOTH(multiply_bf16), .commutes = true},
        [POD_FN_SQUARE] = {.by_lanes = multiply_bf16},
        [POD_FN_DIVIDE] = {.by_lanes = divide_bf16},
        [POD_FN_MAXIMUM] = {BOTH(maximum), .commutes = true},
        [POD_FN_MINIMUM] = {.by_lanes = minimum},
        [POD_FN_NEGATE] = {.by_lanes = negate},
        [POD_FN_ABS] = {.by_lanes = absolute}};
    bool needs_fma = op->function == POD_FN_EXPONENTIAL || op->function == POD_FN_LOGISTIC ||
                     op->function == POD_FN_TANH;
    if ((dtype != POD_F32 && dtype != POD_BF16) || (needs_fma && !HAS_FMA))
        return (pod_loops){0};
    if (op->function == POD_FN_COMPARE && !op->is_total_order)
        return compare_with(op->comparison, floats_equal, floats_differ, floats_rise,
                            floats_never_fall);
    return (dtype == POD_F32 ? of_f32 : of_bf16)[op->function];
}

pod_loops pod_integer_loops(const pod_elementwise *op, pod_dtype dtype, pod_dtype result_dtype)
{
    /* The counters of random bits are made of these. */
    static const pod_loops of_longs[POD_FUNCTION_COUNT] = {
        [POD_FN_ADD] = {.by_lanes = add_longs},
        [POD_FN_MULTIPLY] = {.by_lanes = multiply_longs},
        [POD_FN_SHIFT_RIGHT_LOGICAL] = {.by_lanes = shift_longs_right}};
    static const pod_loops of_words[POD_FUNCTION_COUNT] = {
        [POD_FN_ADD] = {BOTH(add_words), .commutes = true},
        [POD_FN_SUBTRACT] = {.by_lanes = subtract_words},
        [POD_FN_MULTIPLY] = {.by_lanes = multiply_words},
        [POD_FN_AND] = {.by_lanes = and_words},
        [POD_FN_OR] = {.by_lanes = or_words},
        [POD_FN_XOR] = {.by_lanes = xor_words},
        [POD_FN_SHIFT_LEFT] = {.by_lanes = shift_words_left},
        [POD_FN_SHIFT_RIGHT_LOGICAL] = {.by_lanes = shift_words_right}};
    bool gives_words = result_dtype == POD_I32 || result_dtype == POD_U32;
    if (dtype == POD_I64 || dtype == POD_U64)
        return gives_words ? (pod_loops){.by_lanes = truncate_longs} : of_longs[op->function];
    if (dtype == POD_I32 && op->function == POD_FN_COMPARE)
        return compare_with(op->comparison, words_equal, words_differ, words_rise,
                            words_never_fall);
    return dtype == POD_I32 || dtype == POD_U32 ? of_words[op->function] : (pod_loops){0};
}

pod_loop *pod_widening_loop(pod_dtype dtype)
{
    return dtype == POD_F32 ? widen_f32 : dtype == POD_BF16 ? widen_bf16 : widen_bool;
}

pod_loop *pod_narrowing_loop(pod_dtype dtype)
{
    return dtype == POD_F32 ? narrow_f32 : narrow_bf16;
}

pod_loop *pod_rounding_loop(void)
{
    return round_bf16;
}

pod_loop *pod_selecting_loop(void)
{
    return select_words;
}

pod_loop *pod_rotating_loop(void)
{
    return rotate_words;
}
