/* Sends each function to its loop. Those that only pick or combine bits are here. */
#include "chip/cpu/ops/map.h"

#include "base/units.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/cpu/ops/view.h"
#include "chip/formulas.h"

#include <math.h>

pod_map pod_map_of(const pod_op *op, pod_numerics numerics)
{
    return (pod_map){op->elementwise, op->operands.items[op->operands.count - 1]->type.dtype,
                     op->results.items[0]->type.dtype, numerics};
}

POD_INLINE void bitwise_loop(pod_function function, uint8_t *to, const uint8_t *a, const uint8_t *b,
                             int bytes)
{
#pragma omp simd
    for (int i = 0; i < bytes; i++)
        to[i] = function == POD_FN_AND  ? a[i] & b[i]
                : function == POD_FN_OR ? a[i] | b[i]
                                        : a[i] ^ b[i];
}

POD_CLONED static void bitwise(pod_function function, void *to, const void *a, const void *b,
                               int bytes)
{
    if (function == POD_FN_AND)
        bitwise_loop(POD_FN_AND, to, a, b, bytes);
    else if (function == POD_FN_OR)
        bitwise_loop(POD_FN_OR, to, a, b, bytes);
    else
        bitwise_loop(POD_FN_XOR, to, a, b, bytes);
}

/* A float's negate and abs touch only the sign bit, even of a NaN. */
static void change_sign(const pod_map *map, void *to, const void *from, int count)
{
    int bytes = pod_dtypes[map->dtype].bytes;
    bool negates = map->op.function == POD_FN_NEGATE;
    uint64_t sign = UINT64_C(1) << (pod_dtypes[map->dtype].bits - 1), mask, masks[POD_MAP_LANES];
    pod_store_integer(map->dtype, &mask, 0, (int64_t)(negates ? sign : ~sign));
    pod_fill(masks, &mask, bytes, count);
    bitwise(negates ? POD_FN_XOR : POD_FN_AND, to, from, masks, count * bytes);
}

/* Reads both choices before picking, so that the loop needs no branch. */
#define SELECT_LOOP(word)                                                                          \
    _Pragma("omp simd") for (int i = 0; i < count; i++)                                            \
    {                                                                                              \
        word yes = ((const word *)from[1])[i], no = ((const word *)from[2])[i];                    \
        ((word *)to)[i] = predicates[i] ? yes : no;                                                \
    }

POD_CLONED static void choose(int bytes, void *to, const void *const *operands, int count)
{
    const void *from[] = {operands[0], operands[1], operands[2]};
    const uint8_t *predicates = from[0];
    if (bytes == 1)
        SELECT_LOOP(uint8_t) /* NOLINT(bugprone-branch-clone): the types differ */
    else if (bytes == 2)
        SELECT_LOOP(uint16_t)
    else if (bytes == 4)
        SELECT_LOOP(uint32_t)
    else
        for (int i = 0; i < count; i++)
            memmove((char *)to + i * bytes, (const char *)from[predicates[i] ? 1 : 2] + i * bytes,
                    bytes);
}

static void clamp(const pod_map *map, void *to, const void *const *from, int count)
{
    double raised[2 * POD_MAP_LANES];
    pod_map bound = *map;
    bound.op.function = POD_FN_MAXIMUM;
    pod_map_pairs(&bound, raised, from[1], from[0], count);
    bound.op.function = POD_FN_MINIMUM;
    pod_map_pairs(&bound, to, raised, from[2], count);
}

/* Converts to integers of up to 32 bits, whose limits a double holds exactly. */
POD_CLONED static void saturate(int64_t *to, pod_dtype dtype, const float *from, int count)
{
    bool is_signed = pod_dtypes[dtype].kind == POD_KIND_SIGNED;
    double most = UINT32_MAX >> (32 - pod_dtypes[dtype].bits + is_signed);
    double least = is_signed ? -most - 1 : 0;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double value = isnan(from[i]) ? 0 : from[i];
        value = value < least ? least : value;
        to[i] = (int64_t)(value > most ? most : value);
    }
}

static bool is_integer_within(pod_dtype dtype, int bytes)
{
    return pod_dtype_is_integer(dtype) && pod_dtypes[dtype].bytes <= bytes;
}

/* The same results as pod_convert, from faster loops where the pair of types is a common one. */
static void convert(pod_dtype target, void *to, pod_dtype source, const void *from, int count,
                    pod_numerics numerics)
{
    pod_map map = {{.function = POD_FN_CONVERT}, source, target, numerics};
    if (source != target && pod_is_single(source) && pod_is_single(target)) {
        pod_single_lanes(&map, to, from, from, count);
    } else if (pod_dtype_is_integer(source) &&
               (pod_dtype_is_integer(target) || (source != POD_U64 && target == POD_F32))) {
        pod_integer_lanes(&map, to, from, from, count);
    } else if (source == POD_F32 && is_integer_within(target, 4) && target != POD_BOOL) {
        int64_t whole[POD_MAP_LANES];
        saturate(whole, target, from, count);
        convert(target, to, POD_I64, whole, count, numerics);
    } else if ((is_integer_within(source, 2) && target == POD_BF16) ||
               (source == POD_BF16 && is_integer_within(target, 4))) {
        float exact[POD_MAP_LANES];
        convert(POD_F32, exact, source, from, count, POD_NUMERICS_IEEE);
        convert(target, to, POD_F32, exact, count, numerics);
    } else {
        pod_convert(target, to, source, from, count, numerics);
    }
}

void pod_map_lanes(const pod_map *map, void *to, const void *const *from, int count)
{
    pod_function function = map->op.function;
    const pod_dtype_info *info = &pod_dtypes[map->dtype];
    const void *a = from[0], *b = from[pod_functions[function].operand_count - 1];
    if (function == POD_FN_SELECT)
        choose(info->bytes, to, from, count);
    else if (function == POD_FN_CLAMP)
        clamp(map, to, from, count);
    else if (function == POD_FN_FMA)
        (pod_is_single(map->dtype) ? pod_single_fma : pod_real_fma)(map, to, from, count);
    else if (function == POD_FN_CONVERT)
        convert(map->result_dtype, to, map->dtype, a, count, map->numerics);
    else if (function == POD_FN_AND || function == POD_FN_OR || function == POD_FN_XOR)
        bitwise(function, to, a, b, count * info->bytes);
    else if (function == POD_FN_REDUCE_PRECISION && pod_keeps_precision(&map->op, map->dtype))
        memmove(to, a, (size_t)count * info->bytes);
    else if (info->kind == POD_KIND_COMPLEX || function == POD_FN_COMPLEX)
        pod_complex_lanes(map, to, a, b, count);
    else if (info->kind != POD_KIND_FLOAT || (function == POD_FN_COMPARE && map->op.is_total_order))
        pod_integer_lanes(map, to, a, b, count);
    else if ((function == POD_FN_NEGATE || function == POD_FN_ABS) &&
             info->specials != POD_SPECIALS_FNUZ && pod_float_has_sign(map->dtype))
        change_sign(map, to, a, count);
    else if (pod_is_single(map->dtype) && function != POD_FN_NEXT_AFTER)
        pod_single_lanes(map, to, a, b, count);
    else if (map->dtype == POD_F16 && function != POD_FN_NEXT_AFTER &&
             function != POD_FN_REDUCE_PRECISION)
        pod_half_lanes(map, to, a, b, count);
    else
        pod_real_lanes(map, to, a, b, count);
}

void pod_map_pairs(const pod_map *map, void *to, const void *a, const void *b, int64_t count)
{
    int bytes = pod_dtypes[map->dtype].bytes;
    for (int64_t done = 0; done < count; done += POD_MAP_LANES) {
        const char *second = (const char *)b + done * bytes;
        const void *from[POD_MAP_OPERANDS] = {(const char *)a + done * bytes, second, second};
        pod_map_lanes(map, (char *)to + done * pod_dtypes[map->result_dtype].bytes, from,
                      (int)pod_min(POD_MAP_LANES, count - done));
    }
}
