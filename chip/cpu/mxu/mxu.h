/* The matrix unit's arithmetic. docs/chip.md gives the order of every rounding. */
#ifndef POD_CHIP_CPU_MXU_MXU_H
#define POD_CHIP_CPU_MXU_MXU_H

#include "base/text.h"
#include "chip/backend.h"
#include "program/dot.h"

/* How this host emulates the unit. Only `numerics` and a kernel with fast sums change the bits. */
typedef struct pod_mxu {
    const pod_kernel *kernel;
    int threads;
    pod_numerics numerics;
    pod_tile_tally *tally; /* that each dot adds to; may be NULL */
} pod_mxu;

/* The kernels with exact sums that this host can run. */
pod_strings pod_kernel_names(pod_arena *arena);
/* A NULL name gives the fastest kernel that keeps to the choice's sums. */
pod_status pod_kernel_choose(pod_arena *arena, const pod_compute_choice *choice,
                             const pod_kernel **out, pod_error *err);
/* The same, for exact sums. */
pod_status pod_kernel_find(pod_arena *arena, const char *name, const pod_kernel **out,
                           pod_error *err);
const char *pod_kernel_name(const pod_kernel *kernel);
bool pod_kernel_has_fast_sums(const pod_kernel *kernel);

/* StableHLO's dot_general. The operands have one element type, and pod_dot_type gives the shape of
 * the result. Scratch memory is given back before it returns. */
pod_tensor pod_mxu_dot(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                       const pod_tensor *lhs, const pod_tensor *rhs, pod_dtype result_dtype);

/* A right operand that is laid out as the kernel reads it, so that many dots need not each do that.
 * It is one buffer of bulk memory, and does not refer to the operand. */
typedef struct pod_packed_weight pod_packed_weight;

/* `packed_bytes` of chip/backend.h. */
int64_t pod_mxu_packed_bytes(const pod_compute *compute, const pod_op *dot, bool is_computed);
/* The operands are not empty, and are 8-bit integers or floats of up to 32 bits. */
pod_packed_weight *pod_mxu_pack(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                                const pod_type *lhs, const pod_tensor *rhs);
/* Gives the bits of pod_mxu_dot. The numerics, the precision and the right operand's dimension
 * numbers are those that it was packed for. */
pod_tensor pod_mxu_dot_packed(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                              const pod_tensor *lhs, const pod_packed_weight *rhs,
                              const pod_type *result);

#endif
