/* CUDA's intrinsics and its mathematical library, for shim.h. */
#ifndef POD_TESTS_CUDA_INTRINSICS_H
#define POD_TESTS_CUDA_INTRINSICS_H

#define DEFINE(R, name, parameters, value)                                                         \
    inline R name parameters                                                                       \
    {                                                                                              \
        return value;                                                                              \
    }

extern "C" void *memcpy(void *, const void *, size_t) noexcept;
extern "C" void *memset(void *, int, size_t) noexcept;

DEFINE(unsigned, __float_as_uint, (float x), __builtin_bit_cast(unsigned, x))
DEFINE(int, __float_as_int, (float x), __builtin_bit_cast(int, x))
DEFINE(float, __uint_as_float, (unsigned x), __builtin_bit_cast(float, x))
DEFINE(float, __int_as_float, (int x), __builtin_bit_cast(float, x))
DEFINE(long long, __double_as_longlong, (double x), __builtin_bit_cast(long long, x))
DEFINE(double, __longlong_as_double, (long long x), __builtin_bit_cast(double, x))
DEFINE(float, __fadd_rn, (float a, float b), a + b)
DEFINE(float, __fsub_rn, (float a, float b), a - b)
DEFINE(float, __fmul_rn, (float a, float b), (a * b))
DEFINE(float, __fdiv_rn, (float a, float b), a / b)
DEFINE(float, __fsqrt_rn, (float x), __builtin_sqrtf(x))
DEFINE(float, __fmaf_rn, (float a, float b, float c), __builtin_fmaf(a, b, c))
DEFINE(int, __popc, (unsigned x), __builtin_popcount(x))
DEFINE(int, __popcll, (unsigned long long x), __builtin_popcountll(x))
DEFINE(int, __clz, (int x), x ? __builtin_clz(x) : 32)
DEFINE(int, __clzll, (long long x), x ? __builtin_clzll(x) : 64)
DEFINE(int, __ffs, (int x), __builtin_ffs(x))
DEFINE(unsigned, __umulhi, (unsigned a, unsigned b), (1ULL * a * b) >> 32)
DEFINE(unsigned long long, __umul64hi, (unsigned long long a, unsigned long long b),
       ((unsigned __int128)a * b) >> 64)
template <typename T>
DEFINE(T, __ldg, (const T *address), *address)

#define EXTREMES(T)                                                                                \
    DEFINE(T, min, (T a, T b), a < b ? a : b)                                                      \
    DEFINE(T, max, (T a, T b), a < b ? b : a)
EXTREMES(int) EXTREMES(unsigned) EXTREMES(long long) EXTREMES(unsigned long long)

/* These have one right answer, which CUDA gives. */
#define EXACT_1(name)                                                                              \
    extern "C" double name(double) noexcept;                                                       \
    extern "C" float name##f(float) noexcept;                                                      \
    DEFINE(float, name, (float x), name##f(x))
#define EXACT_2(name, D, F)                                                                        \
    extern "C" double name(double, D) noexcept;                                                    \
    extern "C" float name##f(float, F) noexcept;                                                   \
    DEFINE(float, name, (float x, F y), name##f(x, y))
    EXACT_1(sqrt) EXACT_1(fabs) EXACT_1(floor) EXACT_1(ceil) EXACT_1(trunc) EXACT_1(round)
        EXACT_1(rint) EXACT_1(nearbyint) EXACT_2(copysign, double, float)
            EXACT_2(fmin, double, float) EXACT_2(fmax, double, float) EXACT_2(fmod, double, float)
                EXACT_2(remainder, double, float) EXACT_2(nextafter, double, float)
                    EXACT_2(ldexp, int, int) EXACT_2(scalbn, int, int)
                        EXACT_2(frexp, int *, int *) extern "C" double fma(double, double,
                                                                           double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
extern "C" int ilogb(double) noexcept;
DEFINE(float, fma, (float a, float b, float c), fmaf(a, b, c))
template <typename T>
DEFINE(bool, isnan, (T x), __builtin_isnan(x))
template <typename T>
DEFINE(bool, isinf, (T x), __builtin_isinf(x))
template <typename T>
DEFINE(bool, isfinite, (T x), __builtin_isfinite(x))
template <typename T>
DEFINE(bool, signbit, (T x), __builtin_signbit(x))

namespace stand_in{

    /* CUDA's other functions are not the host's. So that nothing can count on their last bit, it is
     * flipped for half of the results that are not round numbers. */
    template <typename Bits, typename T>
    T off_by_a_bit(T x){Bits bits = __builtin_bit_cast(Bits, x);
return __builtin_isnormal(x) && (bits & 0xfe) && (bits & 2) ? __builtin_bit_cast(T, bits ^ 1) : x;
}
DEFINE(float, roughly, (float x), off_by_a_bit<unsigned>(x))
DEFINE(double, roughly, (double x), off_by_a_bit<unsigned long long>(x))

} // namespace stand_in

#define ROUGH_1(name)                                                                              \
    DEFINE(double, name, (double x), stand_in::roughly(__builtin_##name(x)))                       \
    DEFINE(float, name##f, (float x), stand_in::roughly(__builtin_##name##f(x)))                   \
    DEFINE(float, name, (float x), name##f(x))
#define ROUGH_2(name)                                                                              \
    DEFINE(double, name, (double x, double y), stand_in::roughly(__builtin_##name(x, y)))          \
    DEFINE(float, name##f, (float x, float y), stand_in::roughly(__builtin_##name##f(x, y)))       \
    DEFINE(float, name, (float x, float y), name##f(x, y))
ROUGH_1(exp)
ROUGH_1(exp2)
ROUGH_1(expm1)
ROUGH_1(log)
ROUGH_1(log2)
ROUGH_1(log1p)
ROUGH_1(cbrt)
ROUGH_1(sin)
ROUGH_1(cos)
ROUGH_1(tan)
ROUGH_1(asin)
ROUGH_1(acos)
ROUGH_1(atan)
ROUGH_1(sinh)
ROUGH_1(cosh)
ROUGH_1(tanh)
ROUGH_1(asinh)
ROUGH_1(acosh)
ROUGH_1(atanh)
ROUGH_1(erf)
ROUGH_1(erfc)
ROUGH_1(lgamma)
ROUGH_1(tgamma)
ROUGH_2(pow)
ROUGH_2(atan2)
ROUGH_2(hypot)

/* One thread runs at a time, so these are atomic as they stand. */
#define ATOMIC(name, updated)                                                                      \
    template <typename T, typename V>                                                              \
    __attribute__((no_sanitize("thread", "undefined"))) T name(T *address, V operand)              \
    {                                                                                              \
        T old = *address, value = operand;                                                         \
        *address = updated;                                                                        \
        return old;                                                                                \
    }
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, old < value ? value : old)
ATOMIC(atomicAnd, (old & value))
ATOMIC(atomicOr, old | value)
ATOMIC(atomicExch, value)

#undef DEFINE
#undef EXTREMES
#undef EXACT_1
#undef EXACT_2
#undef ROUGH_1
#undef ROUGH_2
#undef ATOMIC

#endif
