/* An elementwise function as an expression. It sorts the functions as chip/cpu/ops/map.c does, and
 * takes their arithmetic from the same formulas. */
#include "chip/cuda/scalar.h"

#include "chip/formulas.h"

#include <ctype.h>

#define TEXT(function, formula) [POD_FN_##function] = #formula,
#define UNARY_TEXT(function, name) [POD_FN_##function] = "pod_libm_" #name "(a)",
#define BINARY_TEXT(function, name) [POD_FN_##function] = "pod_libm_" #name "(a, b)",

typedef const char *const formulas[POD_FUNCTION_COUNT];
static formulas single_formulas = {POD_SINGLE_FORMULAS(TEXT)};
static formulas real_formulas = {POD_REAL_FORMULAS(TEXT) POD_LIBRARY_UNARY(UNARY_TEXT)
                                     POD_LIBRARY_BINARY(BINARY_TEXT)};
static formulas integer_formulas = {POD_INTEGER_FORMULAS(TEXT)};
static formulas complex_formulas = {POD_COMPLEX_FORMULAS(TEXT)};

typedef struct application {
    pod_arena *arena;
    pod_numerics numerics;
    const pod_elementwise *op;
    pod_dtype dtype, result_dtype;
    const char *a, *b; /* the first operand and the last */
} application;

static const char *truth(bool holds)
{
    return holds ? "true" : "false";
}

static bool flushes(const application *f)
{
    pod_dtype part = pod_part_dtype(f->dtype);
    return f->numerics == POD_NUMERICS_TPU && (part == POD_F32 || part == POD_BF16);
}

static const char *flushed(const application *f, const char *value)
{
    return flushes(f) ? pod_format(f->arena, "pod_ftz(%s)", value) : value;
}

/* An operand as a float, or as a double if it is f64. */
static const char *as_real(const application *f, const char *element)
{
    return flushed(f, pod_cuda_value(f->arena, f->dtype, element));
}

static const char *as_double(const application *f, const char *element)
{
    return f->dtype == POD_F64 ? element : pod_format(f->arena, "double(%s)", as_real(f, element));
}

static const char *as_integer(const application *f, const char *element)
{
    return pod_format(f->arena, "uint64_t(%s)", pod_cuda_value(f->arena, f->dtype, element));
}

static const char *as_complex(const application *f, const char *element)
{
    if (f->dtype == POD_C64)
        return pod_format(f->arena, "pod_c64_widen(%s, %s)", element, truth(flushes(f)));
    return f->dtype == POD_C128
               ? element
               : pod_format(f->arena, "pod_make_complex(%s, 0)", as_real(f, element));
}

typedef const char *reading(const application *f, const char *element);

static const char *meaning_of(const application *f, reading *read, const char *word)
{
    if (strcmp(word, "a") == 0 || strcmp(word, "b") == 0)
        return read(f, word[0] == 'a' ? f->a : f->b);
    if (strcmp(word, "bits") == 0)
        return pod_format(f->arena, "%d", f->dtype == POD_BOOL ? 1 : pod_dtypes[f->dtype].bits);
    if (strcmp(word, "is_signed") == 0)
        return truth(pod_dtypes[f->dtype].kind == POD_KIND_SIGNED);
    return strcmp(word, "is_f64") == 0 ? truth(pod_part_dtype(f->dtype) == POD_F64) : word;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The formula, with its variables replaced. */
static const char *fill_in(const application *f, reading *read, const char *formula)
{
    pod_strings parts = {0};
    for (const char *end = formula; *formula; formula = end) {
        while (*end && is_in_word(*end) == is_in_word(*formula))
            end++;
        POD_PUSH(f->arena, &parts,
                 meaning_of(f, read, pod_format(f->arena, "%.*s", (int)(end - formula), formula)));
    }
    return pod_join(f->arena, &parts, "");
}

static bool is_single_or_half(pod_dtype dtype)
{
    return dtype == POD_F32 || dtype == POD_BF16 || dtype == POD_F16;
}

static const char *from_single(const application *f, const char *value)
{
    value = flushed(f, value);
    return f->dtype == POD_F32
               ? pod_format(f->arena, "pod_f32_result(%s)", value)
               : pod_cuda_convert(f->arena, POD_NUMERICS_IEEE, f->dtype, POD_F32, value);
}

/* One rounding, without a flush. */
static const char *from_double(const application *f, const char *value)
{
    return f->dtype == POD_F64
               ? pod_format(f->arena, "pod_f64_result(%s)", value)
               : pod_cuda_convert(f->arena, POD_NUMERICS_IEEE, f->dtype, POD_F64, value);
}

static const char *compare(const application *f)
{
    static const char *const signs[] = {[POD_EQ] = "==", [POD_NE] = "!=", [POD_GE] = ">=",
                                        [POD_GT] = ">",  [POD_LE] = "<=", [POD_LT] = "<"};
    static const char *const of_complex[] = {[POD_EQ] = "a == b",
                                             [POD_NE] = "!(a == b)",
                                             [POD_GE] = "pod_complex_less(b, a) || a == b",
                                             [POD_GT] = "pod_complex_less(b, a)",
                                             [POD_LE] = "pod_complex_less(a, b) || a == b",
                                             [POD_LT] = "pod_complex_less(a, b)"};
    if (pod_dtype_is(f->dtype, POD_COMPLEXES))
        return pod_format(f->arena, "uint8_t(%s)",
                          fill_in(f, as_complex, of_complex[f->op->comparison]));
    bool takes_keys = f->op->is_total_order && pod_dtype_is(f->dtype, POD_FLOATS);
    return pod_format(f->arena, "uint8_t(%s %s %s)",
                      takes_keys ? pod_cuda_order_key(f->arena, f->dtype, f->a) : as_real(f, f->a),
                      signs[f->op->comparison],
                      takes_keys ? pod_cuda_order_key(f->arena, f->dtype, f->b) : as_real(f, f->b));
}

static const char *apply_complex(const application *f)
{
    const char *value = fill_in(f, as_complex, complex_formulas[f->op->function]);
    if (f->result_dtype == POD_C128)
        return pod_format(f->arena, "pod_c128_result(%s)", value);
    if (f->result_dtype == POD_F64)
        return pod_format(f->arena, "pod_f64_result(creal(%s))", value);
    return pod_cuda_convert(f->arena, f->numerics, f->result_dtype, POD_C128, value);
}

static const char *apply_integer(const application *f)
{
    pod_function function = f->op->function;
    const char *formula = function == POD_FN_AND   ? "a & b"
                          : function == POD_FN_OR  ? "a | b"
                          : function == POD_FN_XOR ? "a ^ b"
                                                   : integer_formulas[function];
    const char *value = fill_in(f, as_integer, formula);
    return f->dtype == POD_BOOL ? pod_format(f->arena, "uint8_t((%s) != 0)", value)
                                : pod_cuda_from_bits(f->arena, f->dtype, value);
}

/* A float's negate and abs touch only the sign bit, even of a NaN. */
static const char *change_sign(const application *f)
{
    uint32_t sign = 1U << (pod_min(32, pod_dtypes[f->dtype].bits) - 1);
    bool negates = f->op->function == POD_FN_NEGATE;
    const char *masks =
        pod_format(f->arena, "0x%x, 0x%x", negates ? ~0U : ~sign, negates ? sign : 0);
    if (f->dtype == POD_F64)
        return pod_format(f->arena, "pod_change_upper_bits(%s, %s)", f->a, masks);
    return pod_cuda_from_bits(f->arena, f->dtype,
                              pod_format(f->arena, "pod_change_bits(%s, %s)",
                                         pod_cuda_bits(f->arena, f->dtype, f->a), masks));
}

static const char *next_after(application f)
{
    f.numerics = POD_NUMERICS_IEEE;
    const char *next = pod_format(f.arena, "pod_next_after(%s, %s, %d)", as_double(&f, f.a),
                                  as_double(&f, f.b), pod_least_exponent(f.dtype));
    const char *start = from_double(&f, pod_format(f.arena, "%s.start", next));
    return pod_cuda_from_bits(
        f.arena, f.dtype,
        pod_format(f.arena, "%s + %s.step", pod_cuda_bits(f.arena, f.dtype, start), next));
}

static const char *reduce_precision(const application *f)
{
    if (pod_keeps_precision(f->op, f->dtype))
        return f->a;
    pod_dtype own = pod_precision_dtype(f->dtype);
    const char *value =
        pod_format(f->arena, "pod_reduce_precision(%s, %d, %d, %d, %d, %d)", as_double(f, f->a),
                   f->op->exponent_bits, f->op->mantissa_bits, pod_float_exponent_bits(own),
                   pod_dtypes[own].fraction_bits, pod_dtypes[own].exponent_bias);
    return flushes(f) ? from_single(f, pod_format(f->arena, "float(%s)", value))
                      : from_double(f, value);
}

/* A double holds the product of two narrower floats exactly. */
static const char *multiply_add(const application *f, const char *const *operands)
{
    const char *a = as_double(f, operands[0]), *b = as_double(f, operands[1]),
               *c = as_double(f, operands[2]);
    if (f->dtype == POD_F64)
        return from_double(f, pod_format(f->arena, "fma(%s, %s, %s)", a, b, c));
    return from_single(f, pod_format(f->arena, "%s(pod_add_to_odd(%s * %s, %s))",
                                     f->dtype == POD_F32 ? "float" : "pod_narrow_to_odd", a, b, c));
}

static const char *apply_real(const application *f)
{
    pod_function function = f->op->function;
    if (function == POD_FN_NEXT_AFTER)
        return next_after(*f);
    if (function == POD_FN_REDUCE_PRECISION)
        return reduce_precision(f);
    if ((function == POD_FN_NEGATE || function == POD_FN_ABS) &&
        pod_dtypes[f->dtype].specials != POD_SPECIALS_FNUZ && pod_float_has_sign(f->dtype))
        return change_sign(f);
    if (is_single_or_half(f->dtype) && single_formulas[function])
        return from_single(f, fill_in(f, as_real, single_formulas[function]));
    /* Real and conj leave a real number as it is. */
    const char *value =
        fill_in(f, as_double, real_formulas[function] ? real_formulas[function] : "a");
    if (f->result_dtype == POD_BOOL)
        return pod_format(f->arena, "uint8_t(%s)", value);
    return is_single_or_half(f->dtype) ? from_single(f, pod_format(f->arena, "float(%s)", value))
                                       : from_double(f, value);
}

static const char *clamp(const pod_cuda_planner *p, pod_dtype dtype, const char *const *operands)
{
    const char *raised = pod_cuda_apply(p, &(pod_elementwise){.function = POD_FN_MAXIMUM}, dtype,
                                        dtype, (const char *[]){operands[1], operands[0]});
    return pod_cuda_apply(p, &(pod_elementwise){.function = POD_FN_MINIMUM}, dtype, dtype,
                          (const char *[]){raised, operands[2]});
}

const char *pod_cuda_apply(const pod_cuda_planner *p, const pod_elementwise *op, pod_dtype dtype,
                           pod_dtype result_dtype, const char *const *operands)
{
    application f = {p->arena,
                     p->numerics,
                     op,
                     dtype,
                     result_dtype,
                     operands[0],
                     operands[pod_functions[op->function].operand_count - 1]};
    switch (op->function) {
    case POD_FN_SELECT:
        return pod_format(p->arena, "%s(%s ? %s : %s)", pod_cuda_ctype(dtype), operands[0],
                          operands[1], operands[2]);
    case POD_FN_CLAMP:
        return clamp(p, dtype, operands);
    case POD_FN_FMA:
        return multiply_add(&f, operands);
    case POD_FN_CONVERT:
        return pod_cuda_convert(p->arena, p->numerics, result_dtype, dtype, f.a);
    case POD_FN_COMPARE:
        return compare(&f);
    default:
        if (pod_dtype_is(dtype, POD_COMPLEXES) || op->function == POD_FN_COMPLEX)
            return apply_complex(&f);
        return pod_dtype_is_integer(dtype) ? apply_integer(&f) : apply_real(&f);
    }
}
