#include "chip/cpu/mxu/mxu.h"

#include "chip/cpu/mxu/blocked.h"
#include "chip/cpu/mxu/kernels/kernel.h"
#include "chip/cpu/mxu/weight.h"
#include "chip/cpu/mxu/wide.h"
#include "chip/cpu/mxu/zero_tiles.h"

#include <assert.h>
#include <math.h>

/* Below these, VNNI is done before a matrix unit's tiles are set up and filled. */
enum { LEAST_TILED_DEPTH = 32, LEAST_TILED_MACS = 1 << 16 };

/* With more rows, packing is too small a part of a dot to repay the memory of a packed weight. A
 * smaller weight is packed in about the time that a launch takes, and a thinner one is mostly
 * padding. */
enum {
    MOST_PACKED_ROWS = 6 * POD_TILE_ROWS,
    MOST_TILED_PACKED_ROWS = 256,
    LEAST_PACKED_ELEMENTS = 4096,
    LEAST_PACKED_SIDE = 32
};

static bool has_kernels(pod_dtype dtype)
{
    return dtype == POD_I8 || dtype == POD_U8 ||
           (pod_dtypes[dtype].kind == POD_KIND_FLOAT && dtype != POD_F64);
}

/* Floats go there whatever their shape, so that a sum does not depend on the rows beside it. They
 * never do under IEEE's numerics, since the unit flushes subnormals. */
static bool suits_matrix_unit(const pod_mxu *mxu, pod_dot_size size, pod_dtype dtype)
{
    if (!mxu->kernel->matrix_unit)
        return false;
    if (pod_dtype_is_integer(dtype))
        return size.depth >= LEAST_TILED_DEPTH &&
               size.rows * size.columns >= LEAST_TILED_MACS / size.depth;
    return mxu->kernel->has_fast_sums && mxu->numerics == POD_NUMERICS_TPU;
}

static pod_precision precision_of(const pod_dot *dot)
{
    return dot->keeps_all_bits ? POD_PRECISION_HIGHEST : dot->precision;
}

static void multiply_by_kernel(pod_arena *arena, pod_mxu mxu, const pod_product *product,
                               pod_precision precision)
{
    mxu.kernel = pod_kernel_for(mxu.kernel, pod_dot_flops(product->size) / 2);
    if (suits_matrix_unit(&mxu, product->size, product->operands[POD_LHS].first.dtype))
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
        multiply_by_kernel(arena, *mxu, &product, precision_of(dot));
    else
        pod_multiply_wide(mxu, &product);
    pod_bulk_free(product.operands[POD_LHS].copy);
    pod_bulk_free(product.operands[POD_RHS].copy);
    return product.result;
}

/* Stored bf16 is the cheapest to pack, and the fewest rows read it in place. */
static bool rows_repay_packing(const pod_compute *compute, int64_t rows, bool is_stored_bf16)
{
    bool is_tpu = compute->numerics == POD_NUMERICS_TPU;
    if (is_tpu && compute->kernel->has_fast_sums)
        return rows <= MOST_TILED_PACKED_ROWS;
    if (is_stored_bf16)
        return is_tpu && rows > POD_TILE_ROWS && rows <= MOST_PACKED_ROWS / 2;
    return rows <= MOST_PACKED_ROWS;
}

int64_t pod_mxu_packed_bytes(const pod_compute *compute, const pod_op *dot, bool is_computed)
{
    const pod_type *rhs = pod_operand_type(dot, POD_RHS);
    pod_dot_size size = pod_dot_size_of(&dot->dot, pod_operand_type(dot, POD_LHS), rhs);
    if (!has_kernels(rhs->dtype) || size.rows == 0 ||
        !rows_repay_packing(compute, size.rows, rhs->dtype == POD_BF16 && !is_computed) ||
        pod_min(size.depth, size.columns) < LEAST_PACKED_SIDE ||
        pod_type_elements(rhs) < LEAST_PACKED_ELEMENTS || pod_type_elements(rhs) > INT32_MAX)
        return 0;
    int parts = pod_parts_of(rhs->dtype, POD_BF16, precision_of(&dot->dot));
    return pod_most_weight_bytes(size, compute->numerics == POD_NUMERICS_TPU ? parts : 0);
}

pod_packed_weight *pod_mxu_pack(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                                const pod_type *lhs, const pod_tensor *rhs)
{
    pod_mxu settled = *mxu;
    settled.kernel = pod_kernel_for(mxu->kernel, INFINITY);
    pod_dot_size size = pod_dot_size_of(dot, lhs, &rhs->type);
    pod_weight_form form = suits_matrix_unit(&settled, size, lhs->dtype)
                               ? settled.kernel->tiled_form(&settled, lhs->dtype, precision_of(dot))
                               : pod_blocked_form(&settled, size, lhs->dtype, precision_of(dot));
    pod_operand operand = pod_operand_of(arena, dot, POD_RHS, rhs);
    pod_packed_weight *packed = pod_pack_weight(arena, &settled, &form, size.batch, &operand);
    pod_bulk_free(operand.copy);
    return packed;
}

pod_tensor pod_mxu_dot_packed(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                              const pod_tensor *lhs, const pod_packed_weight *rhs,
                              const pod_type *result)
{
    pod_mxu settled = *mxu;
    settled.kernel = rhs->kernel;
    pod_operand rows = pod_operand_of(arena, dot, POD_LHS, lhs);
    pod_product product = {
        .size = {rhs->operand.batch[0].length, rows.first.free, rows.first.depth,
                 rhs->operand.first.free},
        .operands = {rows, rhs->operand},
        .result = pod_tensor_alloc(arena, result),
        .form = &rhs->form,
    };
    rhs->form.multiply(arena, &settled, &product, precision_of(dot));
    pod_bulk_free(rows.copy);
    return product.result;
}
