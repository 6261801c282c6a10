/* Any float, one element at a time: computed in double and rounded once. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): asks for lgamma_r */
#include "base/arithmetic/real.h"
#include "base/arithmetic/round_to_odd.h"
#include "base/arithmetic/special.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/formulas.h"

#define UNARY_CASE(function, name) POD_FORMULA_CASE(function, name(a))
#define BINARY_CASE(function, name) POD_FORMULA_CASE(function, name(a, b))

static double reduce_precision(const pod_map *map, double value)
{
    pod_dtype own = pod_precision_dtype(map->dtype);
    return pod_reduce_precision(value, map->op.exponent_bits, map->op.mantissa_bits,
                                pod_float_exponent_bits(own), pod_dtypes[own].fraction_bits,
                                pod_dtypes[own].exponent_bias);
}

double pod_real_function(const pod_map *map, double a, double b)
{
    bool is_f64 = map->dtype == POD_F64;
    switch (map->op.function) {
        POD_REAL_FORMULAS(POD_FORMULA_CASE)
        POD_LIBRARY_UNARY(UNARY_CASE)
        POD_LIBRARY_BINARY(BINARY_CASE)
    case POD_FN_COMPARE:
        return pod_compares(map->op.comparison, (a < b), a == b, (a > b));
    case POD_FN_REDUCE_PRECISION:
        return reduce_precision(map, a);
    default: /* real and conj leave a real number as it is */
        return a;
    }
}

static void next_after(pod_dtype dtype, void *to, int i, double from, double towards)
{
    pod_neighbour next = pod_next_after(from, towards, pod_least_exponent(dtype));
    pod_store_real(dtype, to, i, next.start);
    pod_store_integer(dtype, to, i, pod_load_integer(dtype, to, i) + next.step);
}

void pod_real_lanes(const pod_map *map, void *to, const void *a, const void *b, int count)
{
    for (int i = 0; i < count; i++) {
        double x = pod_load_real(map->dtype, a, i), y = pod_load_real(map->dtype, b, i);
        if (map->op.function == POD_FN_NEXT_AFTER)
            next_after(map->dtype, to, i, x, y);
        else
            pod_store_real(map->result_dtype, to, i, pod_real_function(map, x, y));
    }
}

/* A double holds the product of two narrower floats exactly. */
void pod_real_fma(const pod_map *map, void *to, const void *const *from, int count)
{
    pod_dtype dtype = map->dtype;
    for (int i = 0; i < count; i++) {
        double a = pod_load_real(dtype, from[0], i), b = pod_load_real(dtype, from[1], i);
        double c = pod_load_real(dtype, from[2], i);
        pod_store_real(dtype, to, i, dtype == POD_F64 ? fma(a, b, c) : pod_add_to_odd(a * b, c));
    }
}
