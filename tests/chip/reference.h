/* A dot, one element at a time, as docs/chip.md defines it. It shares no code with chip/. */
#ifndef POD_TESTS_CHIP_REFERENCE_H
#define POD_TESTS_CHIP_REFERENCE_H

#include "program/dot.h"

#include <float.h>
#include <math.h>

/* What one element of the result sums over: the place of each factor in its operand. */
typedef struct factors {
    const pod_tensor *operands[2];
    int64_t start[2], *offsets[2], depth;
    pod_sums sums;
} factors;

/* Where the `index`th element along `dims` lies. */
static int64_t offset_of(const pod_type *type, pod_dims dims, int64_t index)
{
    int64_t offset = 0;
    for (int i = dims.count - 1; i >= 0; index /= type->dims[dims.at[i--]]) {
        int64_t place = index % type->dims[dims.at[i]];
        for (int d = dims.at[i] + 1; d < type->rank; d++)
            place *= type->dims[d];
        offset += place;
    }
    return offset;
}

/* Beyond the depth, zero. A complex number has two halves. */
static double real_factor(const factors *of, int side, int64_t k, int half)
{
    pod_dtype dtype = of->operands[side]->type.dtype;
    if (k >= of->depth || (half && pod_part_dtype(dtype) == dtype))
        return 0;
    int64_t at = of->start[side] + of->offsets[side][k];
    if (pod_part_dtype(dtype) == dtype)
        return pod_load_real(dtype, of->operands[side]->data, at);
    return pod_load_real(dtype == POD_C64 ? POD_F32 : POD_F64, of->operands[side]->data,
                         2 * at + half);
}

static float flushed(float value)
{
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

static float part_of(float value, int index, int parts, bool is_last_pass)
{
    if (!isfinite(value))
        return is_last_pass ? value : 0;
    float part = 0;
    for (int i = 0; i <= index; i++) {
        value = flushed(i == 0 ? value : value - part);
        int exponent;
        float eight_bits = ldexpf(frexpf(value, &exponent), 8);
        part = ldexpf(i == parts - 1 ? rintf(eight_bits) : truncf(eight_bits), exponent - 8);
    }
    return part;
}

/* Scaling a tiny sum up shows what it rounds to with all 24 bits. */
static float flushing_fma(float a, float b, float sum)
{
    float plain = fmaf(a, b, sum);
    if (fabsf(plain) != FLT_MIN)
        return flushed(plain);
    float scaled = (float)(((double)a * b + sum) * 0x1p64);
    return fabsf(scaled) < 0x1p-62F ? copysignf(0, plain) : plain;
}

/* One step of AMX's fast sums: 32 terms from `first` on, of which `pass` names the parts. */
static float fast_step(const factors *of, int64_t first, const char *pass, int parts)
{
    float chains[2] = {0, 0};
    for (int64_t k = first; k < first + 32; k++) {
        float a = part_of((float)real_factor(of, POD_LHS, k, 0), pass[0] - '0', parts, !pass[2]);
        float b = part_of((float)real_factor(of, POD_RHS, k, 0), pass[1] - '0', parts, !pass[2]);
        chains[k % 2] = flushing_fma(a, b, chains[k % 2]);
    }
    return flushed(chains[0] + chains[1]);
}

static float float_sum(const factors *of, int parts, pod_numerics numerics)
{
    static const char *const passes[] = {"00", "100100", "200211100100"};
    float sum = 0;
    if (of->sums == POD_SUMS_FAST && numerics == POD_NUMERICS_TPU) {
        for (const char *pass = passes[parts - 1]; *pass; pass += 2)
            for (int64_t first = 0; first < of->depth; first += 32)
                sum = flushed(sum + fast_step(of, first, pass, parts));
        return sum;
    }
    for (const char *pass = passes[parts - 1]; *pass; pass += 2)
        for (int64_t pair = 0; pair < of->depth; pair += 2)
            for (int turn = 0; turn < 2; turn++) {
                int64_t k = pair + (numerics == POD_NUMERICS_IEEE ? turn : 1 - turn);
                float a = (float)real_factor(of, POD_LHS, k, 0);
                float b = (float)real_factor(of, POD_RHS, k, 0);
                sum = numerics == POD_NUMERICS_IEEE
                          ? fmaf(a, b, sum)
                          : flushing_fma(part_of(a, pass[0] - '0', parts, !pass[2]),
                                         part_of(b, pass[1] - '0', parts, !pass[2]), sum);
            }
    return sum;
}

static int64_t integer_sum(const factors *of)
{
    pod_dtype dtype = of->operands[POD_LHS]->type.dtype;
    uint64_t sum = 0;
    for (int64_t k = 0; k < of->depth; k++) {
        uint64_t product = 1;
        for (int side = 0; side < 2; side++)
            product *= (uint64_t)pod_load_integer(dtype, of->operands[side]->data,
                                                  of->start[side] + of->offsets[side][k]);
        sum += product;
    }
    return dtype == POD_I8 || dtype == POD_U8 ? (int32_t)sum : (int64_t)sum;
}

static void store_wide_sum(const factors *of, pod_dtype dtype, void *to, pod_numerics numerics)
{
    bool is_complex = of->operands[POD_LHS]->type.dtype != POD_F64;
    double real = 0, imaginary = 0, sum[2];
    for (int64_t k = 0; k < of->depth; k++) {
        double a = real_factor(of, POD_LHS, k, 0), b = real_factor(of, POD_LHS, k, 1);
        double c = real_factor(of, POD_RHS, k, 0), d = real_factor(of, POD_RHS, k, 1);
        if (of->operands[POD_LHS]->type.dtype == POD_C64 && numerics == POD_NUMERICS_IEEE) {
            real = (float)real + ((float)(a * c) - (float)(b * d));
            imaginary = (float)imaginary + ((float)(a * d) + (float)(b * c));
        } else {
            real += a * c - b * d;
            imaginary += is_complex ? a * d + b * c : 0;
        }
    }
    pod_store_real(POD_F64, sum, 0, real);
    pod_store_real(POD_F64, sum, 1, imaginary);
    pod_convert(dtype, to, POD_C128, sum, 1, numerics);
}

static void store_sum(const factors *of, pod_precision precision, pod_numerics numerics,
                      pod_dtype dtype, void *to)
{
    pod_dtype from = of->operands[POD_LHS]->type.dtype;
    if (pod_dtype_is_integer(from)) {
        int64_t sum = integer_sum(of);
        bool is_unsigned = pod_dtypes[from].kind == POD_KIND_UNSIGNED && pod_dtypes[from].bytes > 1;
        pod_convert(dtype, to, is_unsigned ? POD_U64 : POD_I64, &sum, 1, numerics);
    } else if (from == POD_F64 || pod_part_dtype(from) != from) {
        store_wide_sum(of, dtype, to, numerics);
    } else {
        bool splits = numerics == POD_NUMERICS_TPU && (from == POD_F32 || from == POD_F16);
        pod_store_real(dtype, to, 0, float_sum(of, splits ? (int)precision + 1 : 1, numerics));
    }
}

static pod_tensor reference_dot_with(pod_sums sums, pod_arena *arena, const pod_dot *dot,
                                     const pod_tensor *lhs, const pod_tensor *rhs, pod_dtype dtype,
                                     pod_numerics numerics)
{
    pod_type type = pod_dot_type(dot, &lhs->type, &rhs->type, dtype);
    pod_dot_size size = pod_dot_size_of(dot, &lhs->type, &rhs->type);
    pod_tensor result = pod_tensor_alloc(arena, &type);
    factors of = {.operands = {lhs, rhs}, .depth = size.depth, .sums = sums};
    for (int side = 0; side < 2; side++) {
        of.offsets[side] = POD_NEW(arena, int64_t, size.depth);
        for (int64_t k = 0; k < size.depth; k++)
            of.offsets[side][k] = offset_of(&of.operands[side]->type, dot->contracting[side], k);
    }
    for (int64_t at = 0; at < pod_type_elements(&type); at++) {
        int64_t free[2] = {at / size.columns % size.rows, at % size.columns};
        for (int side = 0; side < 2; side++) {
            const pod_type *operand = &of.operands[side]->type;
            of.start[side] =
                offset_of(operand, dot->batch[side], at / size.columns / size.rows) +
                offset_of(operand, pod_dot_free_dims(dot, side, operand->rank), free[side]);
        }
        store_sum(&of, dot->precision, numerics, dtype,
                  (char *)result.data + at * pod_dtypes[dtype].bytes);
    }
    return result;
}

static inline pod_tensor reference_dot(pod_arena *arena, const pod_dot *dot, const pod_tensor *lhs,
                                       const pod_tensor *rhs, pod_dtype dtype,
                                       pod_numerics numerics)
{
    return reference_dot_with(POD_SUMS_EXACT, arena, dot, lhs, rhs, dtype, numerics);
}

#endif
