/* Element types. */
#ifndef POD_BASE_DTYPE_H
#define POD_BASE_DTYPE_H

#include "base/arena.h"
#include "base/arithmetic/bits.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum pod_dtype_kind {
    POD_KIND_BOOL,
    POD_KIND_SIGNED,
    POD_KIND_UNSIGNED,
    POD_KIND_FLOAT,
    POD_KIND_COMPLEX
} pod_dtype_kind;

typedef struct pod_dtype_info {
    const char *name, *mlir_name, *numpy_name;
    pod_dtype_kind kind;
    int bytes; /* in a tensor, where each element has an address */
    int bits;  /* in the emulated memories and on the links, where narrow elements are packed */
    int fraction_bits, exponent_bias; /* of a float, or of each half of a complex number */
    pod_specials specials;
} pod_dtype_info;

extern const pod_dtype_info pod_dtypes[POD_DTYPE_COUNT];

/* Booleans count as integers. */
static inline bool pod_dtype_is_integer(pod_dtype dtype)
{
    return pod_dtypes[dtype].kind <= POD_KIND_UNSIGNED;
}

/* In a tensor such an element is the low bits of a byte. The other bits are written as zeros. */
static inline bool pod_dtype_is_sub_byte(pod_dtype dtype)
{
    return pod_dtypes[dtype].bits < 8;
}

/* The room that elements take on a device or a link, without padding. */
static inline int64_t pod_packed_bytes(pod_dtype dtype, int64_t elements)
{
    int bits = pod_dtypes[dtype].bits;
    return elements / 8 * bits + (elements % 8 * bits + 7) / 8;
}

static inline bool pod_float_has_sign(pod_dtype dtype)
{
    return pod_dtypes[dtype].specials != POD_SPECIALS_FNU;
}

static inline int pod_float_exponent_bits(pod_dtype dtype)
{
    return pod_dtypes[dtype].bits - pod_float_has_sign(dtype) - pod_dtypes[dtype].fraction_bits;
}

/* The type of each half of a complex number. Any other type is its own. */
static inline pod_dtype pod_part_dtype(pod_dtype dtype)
{
    return dtype == POD_C64 ? POD_F32 : dtype == POD_C128 ? POD_F64 : dtype;
}

/* Takes our names and NumPy's, in any letter case. "fp8" is f8e4m3fn. */
pod_status pod_dtype_parse(pod_arena *arena, const char *name, pod_dtype *out, pod_error *err);

/* The largest relative error of one rounding; 0 for an integer type. */
double pod_dtype_roundoff(pod_dtype dtype);

/* The greatest finite value of a real type, as nearly as a double holds it. */
double pod_dtype_largest(pod_dtype dtype);

/* Whether every value of `narrow` is a value of `wide` too. Only for real types. */
bool pod_dtype_holds(pod_dtype wide, pod_dtype narrow);

#endif
