/* f32 and bf16: each loop widens, flushes, computes and rounds in registers. */
#include "base/arithmetic/polynomials.h"
#include "base/arithmetic/real.h"
#include "base/arithmetic/round_to_odd.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/formulas.h"

#include <float.h>

typedef struct lanes {
    void *to;
    const void *a, *b;
    int count;
    uint32_t least_bits; /* of the smallest magnitude that is not flushed to zero */
} lanes;

POD_INLINE float flush(float value, uint32_t least_bits)
{
    uint32_t bits = pod_f32_bits(value);
    return pod_f32_from_bits((int32_t)(bits & 0x7fffffff) < (int32_t)least_bits ? bits & 0x80000000
                                                                                : bits);
}

POD_INLINE float load(lanes l, pod_dtype dtype, const void *from, int i)
{
    return flush(dtype == POD_BF16 ? pod_bf16_widen(((const uint16_t *)from)[i])
                                   : ((const float *)from)[i],
                 l.least_bits);
}

POD_INLINE void store(lanes l, pod_dtype dtype, int i, float value)
{
    value = flush(value, l.least_bits);
    if (dtype == POD_BF16)
        ((uint16_t *)l.to)[i] = pod_bf16_round(value);
    else
        ((float *)l.to)[i] = isnan(value) ? NAN : value;
}

POD_INLINE float apply(pod_function function, float a, float b)
{
    switch (function) {
        POD_SINGLE_FORMULAS(POD_FORMULA_CASE)
    default:
        return a; /* convert */
    }
}

POD_INLINE void loop(pod_function function, pod_dtype to, pod_dtype from, lanes l)
{
#pragma omp simd
    for (int i = 0; i < l.count; i++)
        store(l, to, i, apply(function, load(l, from, l.a, i), load(l, from, l.b, i)));
}

POD_INLINE void compare(pod_comparison comparison, pod_dtype dtype, lanes l)
{
    uint8_t if_less = pod_compares(comparison, true, false, false);
    uint8_t if_equal = pod_compares(comparison, false, true, false);
    uint8_t if_greater = pod_compares(comparison, false, false, true);
    uint8_t if_unordered = pod_compares(comparison, false, false, false);
#pragma omp simd
    for (int i = 0; i < l.count; i++) {
        float a = load(l, dtype, l.a, i), b = load(l, dtype, l.b, i);
        uint8_t result = a < b ? if_less : if_unordered;
        result = a == b ? if_equal : result;
        ((uint8_t *)l.to)[i] = a > b ? if_greater : result;
    }
}

/* The functions that have no loop of their own. */
POD_INLINE void call_real(const pod_map *map, pod_dtype dtype, lanes l)
{
    for (int i = 0; i < l.count; i++) {
        double result = pod_real_function(map, load(l, dtype, l.a, i), load(l, dtype, l.b, i));
        if (map->result_dtype == POD_BOOL)
            ((uint8_t *)l.to)[i] = result != 0;
        else
            store(l, dtype, i, (float)result);
    }
}

#define OWN_LOOP(function, formula)                                                                \
    case POD_FN_##function:                                                                        \
        loop(POD_FN_##function, dtype, dtype, l);                                                  \
        break;

POD_INLINE void dispatch(const pod_map *map, pod_dtype dtype, lanes l)
{
    switch (map->op.function) {
        POD_SINGLE_FORMULAS(OWN_LOOP)
    case POD_FN_CONVERT:
        loop(POD_FN_CONVERT, dtype == POD_F32 ? POD_BF16 : POD_F32, dtype, l);
        break;
    case POD_FN_COMPARE:
        compare(map->op.comparison, dtype, l);
        break;
    default:
        call_real(map, dtype, l);
    }
}

static uint32_t least_bits_of(const pod_map *map)
{
    return map->numerics == POD_NUMERICS_TPU ? pod_f32_bits(FLT_MIN) : 0;
}

POD_CLONED void pod_single_lanes(const pod_map *map, void *to, const void *a, const void *b,
                                 int count)
{
    lanes l = {to, a, b, count, least_bits_of(map)};
    if (map->dtype == POD_F32)
        dispatch(map, POD_F32, l);
    else
        dispatch(map, POD_BF16, l);
}

POD_INLINE void fma_loop(pod_dtype dtype, lanes l, const void *addends)
{
#pragma omp simd
    for (int i = 0; i < l.count; i++) {
        double product = (double)load(l, dtype, l.a, i) * load(l, dtype, l.b, i);
        double sum = pod_add_to_odd(product, load(l, dtype, addends, i));
        store(l, dtype, i, dtype == POD_F32 ? (float)sum : pod_narrow_to_odd(sum));
    }
}

POD_CLONED void pod_single_fma(const pod_map *map, void *to, const void *const *from, int count)
{
    lanes l = {to, from[0], from[1], count, least_bits_of(map)};
    if (map->dtype == POD_F32)
        fma_loop(POD_F32, l, from[2]);
    else
        fma_loop(POD_BF16, l, from[2]);
}
