/* Complex numbers, one at a time: computed in double, and each half rounded once. */
#include "base/arithmetic/complex.h"
#include "base/arithmetic/real.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/formulas.h"

static double flush(const pod_map *map, pod_dtype part, double value)
{
    bool flushes = map->numerics == POD_NUMERICS_TPU && part == POD_F32;
    return flushes ? pod_flush_below_f32(value) : value;
}

static double complex load(const pod_map *map, const void *from, int i)
{
    pod_dtype part = pod_part_dtype(map->dtype);
    if (part == map->dtype)
        return flush(map, part, pod_load_real(part, from, i));
    return pod_make_complex(flush(map, part, pod_load_real(part, from, 2 * i)),
                            flush(map, part, pod_load_real(part, from, 2 * i + 1)));
}

static void store(const pod_map *map, void *to, int i, double complex value)
{
    pod_dtype part = pod_part_dtype(map->result_dtype);
    int halves = part == map->result_dtype ? 1 : 2;
    for (int half = 0; half < halves; half++)
        pod_store_real(part, to, halves * i + half,
                       flush(map, part, half ? cimag(value) : creal(value)));
}

static double complex apply(const pod_map *map, double complex a, double complex b)
{
    bool is_f64 = map->dtype != POD_C64;
    switch (map->op.function) {
        POD_COMPLEX_FORMULAS(POD_FORMULA_CASE)
    case POD_FN_COMPARE:
        return pod_compares(map->op.comparison, pod_complex_less(a, b), a == b,
                            pod_complex_less(b, a));
    default:
        return pod_make_complex(NAN, NAN);
    }
}

void pod_complex_lanes(const pod_map *map, void *to, const void *a, const void *b, int count)
{
    for (int i = 0; i < count; i++)
        store(map, to, i, apply(map, load(map, a, i), load(map, b, i)));
}
