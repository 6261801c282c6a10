#include "chip/cpu/mxu/mxu.h"

#include "chip/cpu/mxu/blocked.h"
#include "chip/cpu/mxu/kernels/kernel.h"
#include "chip/cpu/mxu/wide.h"
#include "chip/cpu/mxu/zero_tiles.h"

#include <assert.h>

/* Below these, VNNI is done before a matrix unit's tiles are set up and filled. */
enum { LEAST_TILED_DEPTH = 32, LEAST_TILED_MACS = 1 << 16 };

static bool has_kernels(pod_dtype dtype)
{
    return dtype == POD_I8 || dtype == POD_U8 ||
           (pod_dtypes[dtype].kind == POD_KIND_FLOAT && dtype != POD_F64);
}

/* Floats go there whatever their shape, so that a sum does not depend on the rows beside it. They
 * never do under IEEE's numerics, since the unit flushes subnormals. */
static bool suits_matrix_unit(const pod_mxu *mxu, const pod_product *product)
{
    pod_dot_size size = product->size;
    if (pod_dtype_is_integer(product->operands[POD_LHS].first.dtype))
        return size.depth >= LEAST_TILED_DEPTH &&
               size.rows * size.columns >= LEAST_TILED_MACS / size.depth;
    return mxu->kernel->has_fast_sums && mxu->numerics == POD_NUMERICS_TPU;
}

static void multiply_by_kernel(pod_arena *arena, pod_mxu mxu, const pod_product *product,
                               pod_precision precision)
{
    mxu.kernel = pod_kernel_for(mxu.kernel, pod_dot_flops(product->size) / 2);
    if (mxu.kernel->matrix_unit && suits_matrix_unit(&mxu, product))
        mxu.kernel->matrix_unit(arena, &mxu, product, precision);
    else
        pod_multiply_blocked(arena, &mxu, product, precision);
}

/* Clearing the bits would not do for f8e8m0fnu, which has no zero. */
static pod_tensor empty_sums(pod_arena *arena, const pod_type *type)
{
    double zero[2];
    pod_store_real(type->dtype, zero, 0, 0);
    pod_tensor sums = pod_tensor_alloc(arena, type);
    pod_fill(sums.data, zero, pod_dtypes[type->dtype].bytes, pod_type_elements(type));
    return sums;
}

static pod_tensor multiply_as_int8(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                                   const pod_tensor *lhs, const pod_tensor *rhs,
                                   pod_dtype result_dtype)
{
    pod_tensor left = pod_tensor_convert(arena, lhs, POD_I8, mxu->numerics);
    pod_tensor right = pod_tensor_convert(arena, rhs, POD_I8, mxu->numerics);
    pod_tensor result = pod_mxu_dot(arena, mxu, dot, &left, &right, result_dtype);
    pod_tensor_free(&left);
    pod_tensor_free(&right);
    return result;
}

pod_tensor pod_mxu_dot(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                       const pod_tensor *lhs, const pod_tensor *rhs, pod_dtype result_dtype)
{
    assert(lhs->type.dtype == rhs->type.dtype);
    pod_type type = pod_dot_type(dot, &lhs->type, &rhs->type, result_dtype);
    if (pod_type_elements(&lhs->type) == 0 || pod_type_elements(&rhs->type) == 0)
        return empty_sums(arena, &type);

    if (pod_dtype_is_integer(lhs->type.dtype) && pod_dtype_is_sub_byte(lhs->type.dtype))
        return multiply_as_int8(arena, mxu, dot, lhs, rhs, result_dtype);

    pod_product product = {
        .size = pod_dot_size_of(dot, &lhs->type, &rhs->type),
        .operands = {pod_operand_of(arena, dot, POD_LHS, lhs),
                     pod_operand_of(arena, dot, POD_RHS, rhs)},
        .result = pod_tensor_alloc(arena, &type),
    };
    if (mxu->tally)
        pod_count_tiles(mxu->tally, &product);
    if (has_kernels(lhs->type.dtype))
        multiply_by_kernel(arena, *mxu, &product,
                           dot->keeps_all_bits ? POD_PRECISION_HIGHEST : dot->precision);
    else
        pod_multiply_wide(mxu, &product);
    pod_bulk_free(product.operands[POD_LHS].copy);
    pod_bulk_free(product.operands[POD_RHS].copy);
    return product.result;
}
