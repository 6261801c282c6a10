/* The numbers that cases work on. */
#include "tests/conformance/suite.h"

enum { CORNERS = 24, RANDOM_CASES = 455 };

/* A complex array, as one of its real parts. */
static int64_t part_count(pod_type type)
{
    return pod_type_elements(&type) * (pod_dtype_is(type.dtype, POD_COMPLEXES) ? 2 : 1);
}

static void store_bits(pod_dtype dtype, void *data, int64_t at, uint64_t bits)
{
    int width = dtype == POD_BOOL ? 1 : pod_dtypes[dtype].bits;
    bits &= UINT64_MAX >> (64 - width);
    memcpy((char *)data + at * pod_dtypes[dtype].bytes, &bits, pod_dtypes[dtype].bytes);
}

pod_tensor any_bits(pod_type type, pod_random *random)
{
    pod_tensor x = pod_tensor_alloc(arena, &type);
    pod_dtype part = pod_part_dtype(type.dtype);
    for (int64_t i = 0; i < part_count(type); i++) {
        uint64_t bits = pod_random_bits(random);
        /* With the top bits set, a float is a NaN. */
        if (pod_random_below(random, 16) == 0 && pod_dtypes[part].bits >= 16)
            bits |= UINT64_C(0x7ff) << (pod_dtypes[part].bits - 12);
        store_bits(part, x.data, i, bits);
    }
    return x;
}

static void store_ordinary(pod_dtype part, void *data, int64_t at, pod_random *random)
{
    int kind = pod_random_below(random, 32);
    double unit = 2 * pod_random_unit(random) - 1;
    if (pod_dtype_is_integer(part))
        store_bits(part, data, at, kind < 16 ? pod_random_bits(random) : (uint64_t)kind - 20);
    else if (kind == 0)
        store_bits(part, data, at, 1 + pod_random_below(random, 100));
    else
        pod_store_real(part, data, at, kind < 6 ? round(2 * unit) : ldexp(unit, kind % 5 - 2));
}

pod_tensor ordinary(pod_type type, pod_random *random)
{
    pod_tensor x = pod_tensor_alloc(arena, &type);
    for (int64_t i = 0; i < part_count(type); i++)
        store_ordinary(pod_part_dtype(type.dtype), x.data, i, random);
    return x;
}

pod_tensor sprinkled(pod_type type, pod_random *random)
{
    static const double specials[] = {-NAN, INFINITY, -INFINITY};
    pod_tensor x = ordinary(type, random);
    int count = (int)part_count(type);
    for (int i = 0; i < POD_COUNT(specials) && count > 50 * (i + 1); i++)
        pod_store_real(pod_part_dtype(type.dtype), x.data, pod_random_below(random, count),
                       specials[i]);
    return x;
}

/* An odd number of a few bits is a tie for the type that has one bit fewer. */
static void store_near_tie(pod_dtype part, void *data, int64_t at, pod_random *random)
{
    static const int lengths[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 11, 12, 12, 24, 25, 25, 54};
    static const int exponents[] = {0,  0,  4,  8,   16,  32,   64,   128,
                                    -4, -8, -9, -16, -24, -126, -133, -149};
    int length = lengths[pod_random_below(random, POD_COUNT(lengths))];
    uint64_t odd = pod_random_below(random, 4) ? pod_random_bits(random) : UINT64_MAX;
    odd = (odd | UINT64_C(1) << 63) >> (64 - length) | 1;
    int nudge = pod_random_below(random, 3) - 1, sign = pod_random_below(random, 2) ? 1 : -1;
    if (pod_dtype_is_integer(part)) {
        odd <<= pod_random_below(random, pod_dtypes[part].bits);
        store_bits(part, data, at, (odd + nudge) * sign);
        return;
    }
    int exponent = exponents[pod_random_below(random, POD_COUNT(exponents))];
    exponent += pod_random_below(random, 5) - 2;
    pod_store_real(part, data, at, ldexp((double)odd * sign, exponent - length));
    store_bits(part, data, at, (uint64_t)pod_load_integer(part, data, at) + nudge);
}

static void store_corner(pod_dtype part, void *data, int64_t at, int corner)
{
    const pod_dtype_info *info = &pod_dtypes[part];
    uint64_t top = UINT64_C(1) << (info->bits - 1), normal = UINT64_C(1) << info->fraction_bits;
    double largest = pod_dtype_largest(part), ulp = ldexp(1, -info->fraction_bits);
    const uint64_t codes[] = {0, 1, top, top + 1, top - 1, UINT64_MAX, normal, normal - 1};
    const int64_t integers[CORNERS - POD_COUNT(codes)] = {
        2, 3, 5, 7, 10, 31, 32, 33, 64, -2, -3, -7, -64, info->bits - 1, info->bits, 100};
    const double reals[CORNERS - POD_COUNT(codes)] = {
        1,   -1,      2,           -2,      0.5,      -0.5,     2.5,       -3,
        100, 1 + ulp, 1 - ulp / 2, largest, -largest, INFINITY, -INFINITY, NAN};
    if (corner < POD_COUNT(codes))
        store_bits(part, data, at, codes[corner]);
    else if (pod_dtype_is_integer(part))
        store_bits(part, data, at, (uint64_t)integers[corner - POD_COUNT(codes)]);
    else
        pod_store_real(part, data, at, reals[corner - POD_COUNT(codes)]);
}

pod_tensor near_ties(pod_type type, pod_random *random)
{
    pod_tensor x = any_bits(type, random);
    pod_dtype part = pod_part_dtype(type.dtype);
    for (int64_t i = 0; i < part_count(type); i++) {
        if (i < CORNERS)
            store_corner(part, x.data, i, (int)i);
        else if (pod_dtypes[part].bits <= 8)
            store_bits(part, x.data, i, (uint64_t)i);
        else if (i % 8)
            store_near_tie(part, x.data, i, random);
    }
    return x;
}

/* At the ends of a double's range, C libraries differ in whether a complex function overflows or
 * underflows on its way. So complex128 has the corners of complex64. */
static pod_tensor widened_corner_cases(int operand, pod_random *random)
{
    pod_tensor narrow = corner_cases(POD_C64, operand, random);
    pod_tensor x = pod_tensor_convert(arena, &narrow, POD_C128, POD_NUMERICS_IEEE);
    for (int64_t i = 2 * CORNERS * CORNERS; i < part_count(x.type); i++)
        ((double *)x.data)[i] *= 1 + pod_random_unit(random);
    return x;
}

pod_tensor corner_cases(pod_dtype dtype, int operand, pod_random *random)
{
    if (dtype == POD_C128)
        return widened_corner_cases(operand, random);
    pod_tensor x = ordinary(TYPE(dtype, CORNERS * CORNERS + RANDOM_CASES), random);
    pod_dtype part = pod_part_dtype(dtype);
    for (int i = 0; i < CORNERS * CORNERS; i++) {
        int pair[] = {i / CORNERS, i % CORNERS, pod_random_below(random, CORNERS)};
        if (part == dtype) {
            store_corner(part, x.data, i, pair[operand]);
            continue;
        }
        for (int half = 0; half < 2; half++)
            store_corner(part, x.data, 2 * i + half,
                         operand ? pod_random_below(random, CORNERS) : pair[half]);
    }
    for (int i = 0; part == dtype && i < 256; i++)
        store_bits(part, x.data, CORNERS * CORNERS + i,
                   operand || pod_dtypes[part].bits > 8 ? pod_random_bits(random) : (uint64_t)i);
    return x;
}
