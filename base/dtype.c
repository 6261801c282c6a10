#include "base/dtype.h"

#include "base/text.h"

#include <math.h>
#include <strings.h>

const pod_dtype_info pod_dtypes[POD_DTYPE_COUNT] = {
    [POD_BOOL] = {.name = "bool", .kind = POD_KIND_BOOL, .bytes = 1},
    [POD_I8] = {.name = "int8", .kind = POD_KIND_SIGNED, .bytes = 1},
    [POD_I16] = {.name = "int16", .kind = POD_KIND_SIGNED, .bytes = 2},
    [POD_I32] = {.name = "int32", .kind = POD_KIND_SIGNED, .bytes = 4},
    [POD_I64] = {.name = "int64", .kind = POD_KIND_SIGNED, .bytes = 8},
    [POD_U8] = {.name = "uint8", .kind = POD_KIND_UNSIGNED, .bytes = 1},
    [POD_U16] = {.name = "uint16", .kind = POD_KIND_UNSIGNED, .bytes = 2},
    [POD_U32] = {.name = "uint32", .kind = POD_KIND_UNSIGNED, .bytes = 4},
    [POD_U64] = {.name = "uint64", .kind = POD_KIND_UNSIGNED, .bytes = 8},
    [POD_F8E4M3FN] = {"f8e4m3fn", POD_KIND_FLOAT, 1, 3, 7, POD_SPECIALS_FN},
    [POD_F8E4M3B11FNUZ] = {"f8e4m3b11fnuz", POD_KIND_FLOAT, 1, 3, 11, POD_SPECIALS_FNUZ},
    [POD_F8E5M2] = {"f8e5m2", POD_KIND_FLOAT, 1, 2, 15, POD_SPECIALS_IEEE},
    [POD_BF16] = {"bf16", POD_KIND_FLOAT, 2, 7, 127, POD_SPECIALS_IEEE},
    [POD_F16] = {"f16", POD_KIND_FLOAT, 2, 10, 15, POD_SPECIALS_IEEE},
    [POD_F32] = {"f32", POD_KIND_FLOAT, 4, 23, 127, POD_SPECIALS_IEEE},
    [POD_F64] = {"f64", POD_KIND_FLOAT, 8, 52, 1023, POD_SPECIALS_IEEE},
    [POD_C64] = {"complex64", POD_KIND_COMPLEX, 8, 23, 127, POD_SPECIALS_IEEE},
    [POD_C128] = {"complex128", POD_KIND_COMPLEX, 16, 52, 1023, POD_SPECIALS_IEEE},
};

static const struct {
    const char *name;
    pod_dtype dtype;
} aliases[] = {
    {"i8", POD_I8},
    {"s8", POD_I8},
    {"u8", POD_U8},
    {"i32", POD_I32},
    {"s32", POD_I32},
    {"fp8", POD_F8E4M3FN},
    {"f8", POD_F8E4M3FN},
    {"float8_e4m3fn", POD_F8E4M3FN},
    {"float8_e4m3b11fnuz", POD_F8E4M3B11FNUZ},
    {"float8_e5m2", POD_F8E5M2},
    {"bfloat16", POD_BF16},
    {"fp16", POD_F16},
    {"float16", POD_F16},
    {"fp32", POD_F32},
    {"float32", POD_F32},
    {"float64", POD_F64},
};

pod_status pod_dtype_parse(pod_arena *arena, const char *name, pod_dtype *out, pod_error *err)
{
    for (int i = 0; i < POD_COUNT(aliases); i++)
        if (strcasecmp(name, aliases[i].name) == 0)
            name = pod_dtypes[aliases[i].dtype].name;
    pod_strings names = {0};
    for (int i = 0; i < POD_DTYPE_COUNT; i++)
        POD_PUSH(arena, &names, pod_dtypes[i].name);
    int choice;
    POD_TRY(pod_choose(arena, "element type", name, &names, &choice, err));
    *out = (pod_dtype)choice;
    return POD_OK;
}

double pod_dtype_roundoff(pod_dtype dtype)
{
    return pod_dtype_is_integer(dtype) ? 0 : ldexp(1, -pod_dtypes[dtype].fraction_bits - 1);
}
