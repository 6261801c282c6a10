/* Types, literals and conversions. elementwise.c has the other functions. */
#include "chip/cuda/scalar.h"

#include "base/sub_byte.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *pod_cuda_word(int bytes)
{
    return bytes == 1 ? "uint8_t" : bytes == 2 ? "uint16_t" : bytes == 4 ? "uint32_t" : "uint64_t";
}

static bool is_signed(pod_dtype dtype)
{
    return pod_dtypes[dtype].kind == POD_KIND_SIGNED;
}

static bool is_complex(pod_dtype dtype)
{
    return pod_dtypes[dtype].kind == POD_KIND_COMPLEX;
}

const char *pod_cuda_ctype(pod_dtype dtype)
{
    if (dtype == POD_F32 || dtype == POD_F64)
        return dtype == POD_F32 ? "float" : "double";
    if (is_complex(dtype))
        return dtype == POD_C64 ? "pod_c64" : "pod_c128";
    bool drops_u = is_signed(dtype) && !pod_dtype_is_sub_byte(dtype);
    return pod_cuda_word(pod_dtypes[dtype].bytes) + drops_u;
}

/* Of the types that are not held in an integer. */
static const char *name_with_bits(pod_dtype dtype)
{
    return dtype == POD_F32 ? "f32" : dtype == POD_F64 ? "f64" : dtype == POD_C64 ? "c64" : NULL;
}

const char *pod_cuda_bits(pod_arena *arena, pod_dtype dtype, const char *element)
{
    if (name_with_bits(dtype))
        return pod_format(arena, "pod_%s_bits(%s)", name_with_bits(dtype), element);
    const char *word = pod_cuda_word(pod_dtypes[dtype].bytes);
    return is_signed(dtype) ? pod_format(arena, "%s(%s)", word, element) : element;
}

const char *pod_cuda_from_bits(pod_arena *arena, pod_dtype dtype, const char *bits)
{
    if (name_with_bits(dtype))
        return pod_format(arena, "pod_%s_from_bits(%s)", name_with_bits(dtype), bits);
    if (pod_dtype_is_sub_byte(dtype))
        return pod_format(arena, "uint8_t((%s) & %d)", bits, pod_byte_mask(dtype));
    return pod_format(arena, "%s(%s)", pod_cuda_ctype(dtype), bits);
}

const char *pod_cuda_bitcast(pod_arena *arena, pod_dtype to, pod_dtype from, const char *element)
{
    return to == from ? element
                      : pod_cuda_from_bits(arena, to, pod_cuda_bits(arena, from, element));
}

/* With as few digits as give the number back. */
static const char *float_literal(pod_arena *arena, float value)
{
    const char *text = pod_format(arena, "%g", value);
    for (int digits = FLT_DIG + 1; strtof(text, NULL) != value; digits++)
        text = pod_format(arena, "%.*g", digits, value);
    return pod_format(arena, signbit(value) ? "(%s%sf)" : "%s%sf", text,
                      strpbrk(text, ".e") ? "" : ".0");
}

const char *pod_cuda_literal(pod_arena *arena, pod_dtype dtype, const void *element)
{
    int bytes = pod_dtypes[dtype].bytes;
    if (is_complex(dtype))
        return pod_format(
            arena, "%s{%s, %s}", pod_cuda_ctype(dtype),
            pod_cuda_literal(arena, pod_part_dtype(dtype), element),
            pod_cuda_literal(arena, pod_part_dtype(dtype), (const char *)element + bytes / 2));
    double value = pod_load_real(dtype, element, 0);
    if (dtype == POD_F32 && (isnormal((float)value) || value == 0))
        return float_literal(arena, (float)value);
    if (pod_dtype_is_integer(dtype) && !pod_dtype_is_sub_byte(dtype) && fabs(value) <= INT32_MAX)
        return pod_format(arena, "%s(%d)", pod_cuda_ctype(dtype), (int)value);
    uint64_t bits = (uint64_t)pod_load_integer(dtype, element, 0) & UINT64_MAX >> (64 - 8 * bytes);
    return pod_cuda_from_bits(arena, dtype,
                              pod_format(arena, "0x%" PRIx64 " /* %g */", bits, value));
}

const char *pod_cuda_zero(pod_arena *arena, pod_dtype dtype)
{
    return pod_format(arena, "%s()", pod_cuda_ctype(dtype));
}

static const char *small_format(pod_arena *arena, pod_dtype dtype)
{
    static const char *const specials[] = {[POD_SPECIALS_IEEE] = "IEEE",
                                           [POD_SPECIALS_FN] = "FN",
                                           [POD_SPECIALS_FNUZ] = "FNUZ",
                                           [POD_SPECIALS_FNU] = "FNU",
                                           [POD_SPECIALS_NONE] = "NONE"};
    const pod_dtype_info *info = &pod_dtypes[dtype];
    return pod_format(arena, "pod_small_format(%d, %d, %d, POD_SPECIALS_%s)", info->bits,
                      info->fraction_bits, info->exponent_bias, specials[info->specials]);
}

const char *pod_cuda_value(pod_arena *arena, pod_dtype dtype, const char *element)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    if (dtype == POD_BF16 || dtype == POD_F16)
        return pod_format(arena, "pod_%s_widen(%s)", info->name, element);
    if (dtype == POD_C64)
        return pod_format(arena, "pod_c64_widen(%s, false)", element);
    if (dtype == POD_F8E8M0FNU)
        return pod_format(arena, "pod_decode_e8m0(%s)", element);
    if (info->kind == POD_KIND_FLOAT && info->bytes == 1)
        return pod_format(arena, "pod_decode_small(%s, %s)", small_format(arena, dtype), element);
    if (pod_dtype_is_sub_byte(dtype))
        return pod_format(arena, "pod_extend_byte(%s, %d, %s)", element, info->bits,
                          is_signed(dtype) ? "true" : "false");
    return element;
}

const char *pod_cuda_index(pod_arena *arena, pod_dtype dtype, const char *element)
{
    return pod_format(arena, "%s(%s)", dtype == POD_U64 ? "pod_u64_index" : "int64_t",
                      pod_cuda_value(arena, dtype, element));
}

const char *pod_cuda_order_key(pod_arena *arena, pod_dtype dtype, const char *element)
{
    const pod_dtype_info *info = &pod_dtypes[dtype];
    if (dtype == POD_U64)
        return pod_format(arena, "int64_t(%s ^ 1UL << 63)", element);
    if (pod_dtype_is_integer(dtype))
        return pod_cuda_index(arena, dtype, element);
    if (dtype == POD_F64) /* So the key is not made with an instruction for floats. */
        element = pod_format(arena, "pod_change_upper_bits(%s, ~0U, 0)", element);
    const char *code = pod_cuda_bits(arena, dtype, element);
    if (!pod_float_has_sign(dtype))
        return pod_format(arena, "int64_t(%s)", code);
    code = info->bytes == 1 ? pod_format(arena, "pod_extend_byte(%s, %d, true)", code, info->bits)
                            : pod_format(arena, "int%d_t(%s)", info->bits, code);
    return pod_format(arena, "pod_total_order_key(%s, %d, %s)", code, info->bits,
                      info->specials == POD_SPECIALS_FNUZ ? "true" : "false");
}

/* Rounds a float to f32 or to a narrower float. */
static const char *round_single(pod_arena *arena, pod_dtype to, const char *value)
{
    if (to == POD_F32)
        return pod_format(arena, "pod_f32_result(%s)", value);
    if (to == POD_BF16 || to == POD_F16)
        return pod_format(arena, "pod_%s_round(%s)", pod_dtypes[to].name, value);
    if (to == POD_F8E8M0FNU)
        return pod_format(arena, "uint8_t(pod_encode_e8m0(%s))", value);
    return pod_format(arena, "uint8_t(pod_encode_small(%s, %s))", small_format(arena, to), value);
}

static const char *to_float(pod_arena *arena, pod_numerics numerics, pod_dtype to, pod_dtype from,
                            const char *value)
{
    if (to == POD_F64)
        return pod_format(arena, "pod_f64_result(double(%s))", value);
    bool flushes = numerics == POD_NUMERICS_TPU && (to == POD_F32 || to == POD_BF16);
    if (pod_dtype_is_integer(from) && (to == POD_F32 || pod_dtypes[from].bytes <= 2))
        return round_single(arena, to, pod_format(arena, "float(%s)", value));
    if (pod_dtype_holds(POD_F32, from)) {
        /* Widening f8e8m0fnu to f32 keeps its least value, which is subnormal there. */
        flushes &= from == POD_F32 || from == POD_BF16 || (from == POD_F8E8M0FNU && to == POD_BF16);
        return round_single(arena, to, flushes ? pod_format(arena, "pod_ftz(%s)", value) : value);
    }
    if (from == POD_I64 || from == POD_U64)
        value =
            pod_format(arena, "pod_long_to_odd(%s, %s)", value, is_signed(from) ? "true" : "false");
    else if (from == POD_F64 && flushes)
        value = pod_format(arena, "pod_flush_below_f32(%s)", value);
    return round_single(
        arena, to,
        pod_format(arena, "%s(%s)", to == POD_F32 ? "float" : "pod_narrow_to_odd", value));
}

const char *pod_cuda_convert(pod_arena *arena, pod_numerics numerics, pod_dtype to, pod_dtype from,
                             const char *element)
{
    if (to == from)
        return element;
    const char *value = pod_cuda_value(arena, from, element);
    if (is_complex(to) && is_complex(from))
        return to == POD_C128 ? pod_format(arena, "pod_c128_result(%s)", value)
                              : pod_format(arena, "pod_c64_round(%s, %s)", value,
                                           numerics == POD_NUMERICS_TPU ? "true" : "false");
    if (is_complex(to))
        return pod_format(arena, "%s{%s, 0}", pod_cuda_ctype(to),
                          to_float(arena, POD_NUMERICS_IEEE, pod_part_dtype(to), from, value));
    if (is_complex(from)) {
        value = pod_format(arena, "%s.re", element);
        from = pod_part_dtype(from);
    }
    if (to == POD_BOOL)
        return pod_format(arena, "uint8_t(%s != 0)", value);
    if (!pod_dtype_is_integer(to))
        return to_float(arena, numerics, to, from, value);
    if (!pod_dtype_is_integer(from))
        value = pod_format(arena, "pod_saturate(%s, %d, %s)", value, pod_dtypes[to].bits,
                           is_signed(to) ? "true" : "false");
    return pod_cuda_from_bits(arena, to, value);
}
