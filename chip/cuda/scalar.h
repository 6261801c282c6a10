/* Single elements as expressions of device code, with the CPU's bits. An element is held as it lies
 * in memory; see device/prelude.h. An operand's text may be repeated, so it must have no side
 * effect, and it must bind as tightly as a name, a call or `array[i]`. So do the results. */
#ifndef POD_CHIP_CUDA_SCALAR_H
#define POD_CHIP_CUDA_SCALAR_H

#include "chip/cuda/plan.h"

/* "float", "uint16_t" for bf16, "pod_c64". */
const char *pod_cuda_ctype(pod_dtype dtype);
/* The unsigned type of so many bytes, up to 8. */
const char *pod_cuda_word(int bytes);
const char *pod_cuda_literal(pod_arena *arena, pod_dtype dtype, const void *element);
const char *pod_cuda_zero(pod_arena *arena, pod_dtype dtype);

/* The bits of an element of up to 8 bytes as its pod_cuda_word, and back. */
const char *pod_cuda_bits(pod_arena *arena, pod_dtype dtype, const char *element);
const char *pod_cuda_from_bits(pod_arena *arena, pod_dtype dtype, const char *bits);
/* Between two types of one width. */
const char *pod_cuda_bitcast(pod_arena *arena, pod_dtype to, pod_dtype from, const char *element);

/* The value of an element, exact and not flushed: a float for f32 and narrower floats, a double for
 * f64, a pod_c128 for a complex number, and an integer of C. */
const char *pod_cuda_value(pod_arena *arena, pod_dtype dtype, const char *element);
/* An integer element as an int64_t, as pod_load_index gives it. */
const char *pod_cuda_index(pod_arena *arena, pod_dtype dtype, const char *element);
/* An int64_t that compares as the elements do, floats in total order. Not for complex numbers. */
const char *pod_cuda_order_key(pod_arena *arena, pod_dtype dtype, const char *element);

/* StableHLO's convert. */
const char *pod_cuda_convert(pod_arena *arena, pod_numerics numerics, pod_dtype to, pod_dtype from,
                             const char *element);

/* `dtype` is that of the operands, apart from a select's predicate. */
const char *pod_cuda_apply(const pod_cuda_planner *p, const pod_elementwise *op, pod_dtype dtype,
                           pod_dtype result_dtype, const char *const *operands);

static inline const char *pod_cuda_apply_op(const pod_cuda_planner *p, const pod_op *op,
                                            const char *const *operands)
{
    return pod_cuda_apply(p, &op->elementwise, pod_operand_type(op, op->operands.count - 1)->dtype,
                          pod_result_type(op, 0)->dtype, operands);
}

#endif
