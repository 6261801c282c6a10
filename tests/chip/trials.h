/* Random dots and their operands, for the tests of the kernels. */
#ifndef POD_TESTS_CHIP_TRIALS_H
#define POD_TESTS_CHIP_TRIALS_H

#include "program/dot.h"

#include <float.h>
#include <math.h>

typedef enum values {
    ORDINARY,
    ANY_BITS,     /* subnormals, infinities, NaNs and sums that overflow */
    FEW_SPECIALS, /* ordinary, with a few of those */
    UNDERFLOWING, /* sums that hover around the least normal f32 */
    VALUES_COUNT
} values;

typedef struct trial {
    pod_dot dot;
    pod_type types[2];
    pod_dtype result_dtype;
    pod_numerics numerics;
    values fill;
} trial;

static const pod_dtype fast_dtypes[] = {POD_BF16, POD_F32,      POD_I8,     POD_U8,
                                        POD_F16,  POD_F8E4M3FN, POD_F8E5M2, POD_F8E4M3B11FNUZ};

static pod_tensor random_operand(pod_arena *arena, pod_random *random, const pod_type *type,
                                 values fill)
{
    static const double specials[] = {INFINITY, -INFINITY, NAN, 0, -0.0, 0x1p-127, FLT_MAX};
    static const double tiny[] = {0x1p-63, -0x1p-63, 0x1p-88, -0x1p-88, -0x1.8p-88, -0x1p-89};
    pod_tensor tensor = pod_tensor_random(arena, type, random);
    /* Seeded complex numbers need imaginary parts. */
    for (int64_t i = 0;
         pod_part_dtype(type->dtype) != type->dtype && i < 2 * pod_type_elements(type); i++)
        pod_store_real(type->dtype == POD_C64 ? POD_F32 : POD_F64, tensor.data, i,
                       pod_random_unit(random));
    for (int64_t i = 0; fill == ANY_BITS && i < pod_type_bytes(type); i++)
        ((uint8_t *)tensor.data)[i] =
            (uint8_t)pod_random_below(random, type->dtype == POD_BOOL ? 2 : 256);
    for (int64_t i = 0; i < pod_type_elements(type); i++)
        if (fill == UNDERFLOWING)
            pod_store_real(type->dtype, tensor.data, i,
                           tiny[pod_random_below(random, POD_COUNT(tiny))]);
        else if (fill == FEW_SPECIALS && pod_random_below(random, 40) == 0)
            pod_store_real(type->dtype, tensor.data, i,
                           specials[pod_random_below(random, POD_COUNT(specials))]);
    return tensor;
}

static trial random_arithmetic(pod_random *random, pod_dtype dtype)
{
    trial it = {.types = {{.dtype = dtype}, {.dtype = dtype}}, .result_dtype = dtype};
    it.dot.precision = (pod_precision)pod_random_below(random, 3);
    it.numerics = pod_random_below(random, 3) ? POD_NUMERICS_TPU : POD_NUMERICS_IEEE;
    it.fill = (values)pod_random_below(random, VALUES_COUNT);
    int kind = pod_random_below(random, 4);
    if (kind == 0)
        it.result_dtype = (pod_dtype)pod_random_below(random, POD_DTYPE_COUNT);
    else if (kind > 1 && dtype != POD_F64 && pod_part_dtype(dtype) == dtype)
        it.result_dtype = pod_dtype_is_integer(dtype) ? POD_I32 : POD_F32;
    return it;
}

/* Puts a dimension at a random place, and gives that place. */
static int insert_dim(pod_random *random, trial *it, int side, int64_t length)
{
    pod_type *type = &it->types[side];
    int at = pod_random_below(random, ++type->rank);
    memmove(&type->dims[at + 1], &type->dims[at], (type->rank - 1 - at) * sizeof *type->dims);
    type->dims[at] = length;
    pod_dims *lists[] = {&it->dot.batch[side], &it->dot.contracting[side]};
    for (int l = 0; l < POD_COUNT(lists); l++)
        for (int i = 0; i < lists[l]->count; i++)
            lists[l]->at[i] += lists[l]->at[i] >= at;
    return at;
}

static void insert_pair(pod_random *random, trial *it, pod_dims lists[2], int64_t length)
{
    for (int side = 0; side < 2; side++) {
        int at = insert_dim(random, it, side, length);
        lists[side].at[lists[side].count++] = at;
    }
}

/* Gives a trial its rows, depth and columns. Either operand is transposed or not, by chance. */
static void insert_matmul(pod_random *random, trial *it, const int size[3])
{
    insert_dim(random, it, POD_LHS, size[0]);
    insert_pair(random, it, it->dot.contracting, size[1]);
    insert_dim(random, it, POD_RHS, size[2]);
}

#endif
