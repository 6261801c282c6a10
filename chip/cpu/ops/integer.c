/* Booleans and integers widen to 64 bits, and wrap around on the way back. */
#include "base/arithmetic/integer.h"
#include "base/sub_byte.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/formulas.h"

/* NOLINTBEGIN(bugprone-branch-clone): it takes any two OpenMP loops for the same */
#define FOR_LANES(statement) _Pragma("omp simd") for (int i = 0; i < count; i++)(statement)

/* Of a float, it takes the bits. */
POD_CLONED static void widen(int64_t *to, pod_dtype dtype, const void *from, int count)
{
    int bits = pod_dtypes[dtype].bits;
    bool is_signed = pod_dtype_is_integer(dtype) ? pod_dtypes[dtype].kind == POD_KIND_SIGNED
                                                 : pod_float_has_sign(dtype);
    if (bits <= 8)
        FOR_LANES(to[i] = pod_extend_byte(((const uint8_t *)from)[i], bits, is_signed));
    else if (dtype == POD_U16)
        FOR_LANES(to[i] = ((const uint16_t *)from)[i]);
    else if (bits == 16)
        FOR_LANES(to[i] = ((const int16_t *)from)[i]);
    else if (dtype == POD_U32)
        FOR_LANES(to[i] = ((const uint32_t *)from)[i]);
    else if (bits == 32)
        FOR_LANES(to[i] = ((const int32_t *)from)[i]);
    else
        memcpy(to, from, count * sizeof *to);
}

POD_CLONED static void narrow(pod_dtype dtype, void *to, const int64_t *from, int count)
{
    uint8_t mask = pod_byte_mask(dtype);
    if (dtype == POD_BOOL)
        FOR_LANES(((uint8_t *)to)[i] = from[i] != 0);
    else if (dtype == POD_F32)
        FOR_LANES(((float *)to)[i] = (float)from[i]);
    else if (pod_dtypes[dtype].bytes == 1)
        FOR_LANES(((uint8_t *)to)[i] = (uint8_t)from[i] & mask);
    else if (pod_dtypes[dtype].bytes == 2)
        FOR_LANES(((uint16_t *)to)[i] = (uint16_t)from[i]);
    else if (pod_dtypes[dtype].bytes == 4)
        FOR_LANES(((uint32_t *)to)[i] = (uint32_t)from[i]);
    else
        memcpy(to, from, count * sizeof *from);
}

POD_CLONED void pod_order_keys(int64_t *keys, pod_dtype dtype, const void *from, int count)
{
    bool is_float = pod_dtypes[dtype].kind == POD_KIND_FLOAT;
    int bits = pod_dtypes[dtype].bits;
    widen(keys, dtype, from, count);
    if (pod_dtypes[dtype].specials == POD_SPECIALS_FNUZ)
        FOR_LANES(keys[i] = pod_total_order_key(keys[i], bits, true));
    else if (is_float)
        FOR_LANES(keys[i] = pod_total_order_key(keys[i], bits, false));
    else if (dtype == POD_U64)
        FOR_LANES(keys[i] ^= INT64_MIN);
}

POD_CLONED static void compare(const pod_map *map, uint8_t *to, const void *a, const void *b,
                               int count)
{
    int64_t x[POD_MAP_LANES], y[POD_MAP_LANES];
    pod_order_keys(x, map->dtype, a, count);
    pod_order_keys(y, map->dtype, b, count);
    pod_comparison comparison = map->op.comparison;
    uint8_t if_less = pod_compares(comparison, true, false, false);
    uint8_t if_equal = pod_compares(comparison, false, true, false);
    uint8_t if_greater = pod_compares(comparison, false, false, true);
    FOR_LANES(to[i] = x[i] < y[i] ? if_less : x[i] == y[i] ? if_equal : if_greater);
}

POD_INLINE uint64_t apply(pod_function function, uint64_t a, uint64_t b, int bits, bool is_signed)
{
    switch (function) {
        POD_INTEGER_FORMULAS(POD_FORMULA_CASE)
    default:
        return a; /* convert */
    }
}

POD_INLINE void wide_loop(pod_function function, pod_dtype dtype, int64_t *a, const int64_t *b,
                          int count)
{
    int bits = dtype == POD_BOOL ? 1 : pod_dtypes[dtype].bits;
    bool is_signed = pod_dtypes[dtype].kind == POD_KIND_SIGNED;
    FOR_LANES(a[i] = (int64_t)apply(function, a[i], b[i], bits, is_signed));
}

POD_CLONED static void apply_wide(pod_function function, pod_dtype dtype, int64_t *a,
                                  const int64_t *b, int count)
{
    /* A constant function gets a loop of its own, which vectorises. */
    if (function == POD_FN_ADD)
        wide_loop(POD_FN_ADD, dtype, a, b, count);
    else if (function == POD_FN_MULTIPLY)
        wide_loop(POD_FN_MULTIPLY, dtype, a, b, count);
    else if (function == POD_FN_MAXIMUM)
        wide_loop(POD_FN_MAXIMUM, dtype, a, b, count);
    else if (function == POD_FN_MINIMUM)
        wide_loop(POD_FN_MINIMUM, dtype, a, b, count);
    else if (function == POD_FN_SHIFT_RIGHT_LOGICAL)
        wide_loop(POD_FN_SHIFT_RIGHT_LOGICAL, dtype, a, b, count);
    else if (function == POD_FN_NOT)
        wide_loop(POD_FN_NOT, dtype, a, b, count);
    else if (function != POD_FN_CONVERT)
        wide_loop(function, dtype, a, b, count);
}

/* Random bits and indices are made of these few, which need neither widening nor a sign. */
POD_CLONED static bool apply_to_words(pod_function function, uint32_t *to, const uint32_t *a,
                                      const uint32_t *b, int count)
{
    if (function == POD_FN_ADD)
        FOR_LANES(to[i] = a[i] + b[i]);
    else if (function == POD_FN_SUBTRACT)
        FOR_LANES(to[i] = a[i] - b[i]);
    else if (function == POD_FN_MULTIPLY)
        FOR_LANES(to[i] = a[i] * b[i]);
    else if (function == POD_FN_SHIFT_LEFT)
        FOR_LANES(to[i] = a[i] << (b[i] & 31) & -(uint32_t)(b[i] < 32));
    else if (function == POD_FN_SHIFT_RIGHT_LOGICAL)
        FOR_LANES(to[i] = a[i] >> (b[i] & 31) & -(uint32_t)(b[i] < 32));
    else
        return false;
    return true;
}

/* NOLINTEND(bugprone-branch-clone) */

void pod_integer_lanes(const pod_map *map, void *to, const void *a, const void *b, int count)
{
    pod_function function = map->op.function;
    if (function == POD_FN_COMPARE) {
        compare(map, to, a, b, count);
    } else if (pod_dtypes[map->dtype].bytes != 4 || !apply_to_words(function, to, a, b, count)) {
        int64_t x[POD_MAP_LANES], y[POD_MAP_LANES];
        widen(x, map->dtype, a, count);
        if (b != a)
            widen(y, map->dtype, b, count);
        apply_wide(function, map->dtype, x, b != a ? y : x, count);
        narrow(map->result_dtype, to, x, count);
    }
}
