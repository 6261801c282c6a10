/* The loops that a stream is compiled to.
 *
 * Between two ops, an f32 or a bf16 is kept as a "wide" lane: an f32 that is already flushed and
 * rounded to its type, and whose NaNs have any sign and payload. So an op neither widens nor
 * flushes its operands, and a NaN is made canonical only when it is narrowed again. A wide bf16 has
 * zeros in its low half. That holds for NaNs too, since the host's arithmetic either passes an
 * operand's payload on or gives its default NaN. */
#ifndef POD_CHIP_CPU_STREAM_LOOPS_H
#define POD_CHIP_CPU_STREAM_LOOPS_H

#include "base/simd.h"
#include "chip/cpu/ops/map.h"

/* to[i] = f(a[i], b[i], c[i]), where `to` may be an operand with elements of its size. `kept` has
 * the bits of a subnormal that survive. */
typedef void pod_loop(void *to, const void *a, const void *b, const void *c, int count,
                      uint32_t kept);

typedef struct pod_loops {
    pod_loop *by_lanes;
    pod_loop *by_scalar; /* reads only b[0]; may be NULL */
    bool commutes;
    bool swaps; /* it takes the op's second operand first */
} pod_loops;

static inline uint32_t pod_kept_bits(pod_numerics numerics)
{
    return numerics == POD_NUMERICS_TPU ? UINT32_C(1) << 31 : UINT32_MAX;
}

POD_INLINE uint32_t pod_flushed_bits(uint32_t bits, uint32_t kept)
{
    return bits & 0x7f800000 ? bits : bits & kept;
}

/* The loops of a function of wide lanes, which give wide lanes or booleans. */
pod_loops pod_wide_loops(const pod_elementwise *op, pod_dtype dtype);
/* The loops of a function of 32-bit or 64-bit integers. Either kind has NULL where there is none.
 */
pod_loops pod_integer_loops(const pod_elementwise *op, pod_dtype dtype, pod_dtype result_dtype);

/* From f32 or bf16 elements to wide lanes, and back. Booleans can be widened too, and narrowing
 * to bf16 also rounds an f32. */
pod_loop *pod_widening_loop(pod_dtype dtype);
pod_loop *pod_narrowing_loop(pod_dtype dtype);
/* From a wide f32 to a wide bf16. */
pod_loop *pod_rounding_loop(void);
/* c[i] ? a[i] : b[i], of any 32 bits. */
pod_loop *pod_selecting_loop(void);
/* a[i] << b[0] | a[i] >> c[0], which is how JAX writes the rotations of its random bits. */
pod_loop *pod_rotating_loop(void);

#endif
