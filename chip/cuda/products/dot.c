/* dot_general. */
#include "chip/cuda/lowerings.h"
#include "chip/cuda/products/gemm.h"

#include <inttypes.h>

static pod_cuda_factor factor_of(pod_arena *arena, const pod_dot *dot, pod_side side,
                                 const pod_type *type)
{
    pod_dims free = pod_dot_free_dims(dot, side, type->rank);
    return (pod_cuda_factor){pod_format(arena, "return %s[%s + %s + %s];",
                                        side == POD_LHS ? "lhs" : "rhs",
                                        pod_cuda_offset(arena, "batch", type, &dot->batch[side]),
                                        pod_cuda_offset(arena, "line", type, &free),
                                        pod_cuda_offset(arena, "k", type, &dot->contracting[side])),
                             pod_cuda_has_minor_dim(type, &dot->contracting[side])};
}

void pod_cuda_lower_dot(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                        const pod_cuda_array *results)
{
    const pod_dot *dot = &op->dot;
    const pod_type *lhs = &operands[POD_LHS].type, *rhs = &operands[POD_RHS].type;
    pod_dot_size size = pod_dot_size_of(dot, lhs, rhs);
    pod_cuda_product product = {
        .stem = "dot",
        .size = size,
        .dtype = lhs->dtype,
        .result_dtype = results->type.dtype,
        .precision = dot->keeps_all_bits ? POD_PRECISION_HIGHEST : dot->precision,
        .arguments = {{{.name = "lhs", .array = operands[POD_LHS]},
                       {.name = "rhs", .array = operands[POD_RHS]},
                       {.name = "result", .array = *results, .is_written = true}}},
        .factors = {factor_of(p->arena, dot, POD_LHS, lhs), factor_of(p->arena, dot, POD_RHS, rhs)},
        .store = pod_format(p->arena,
                            "result[(batch * %" PRId64 " + row) * %" PRId64 " + column] = value;",
                            size.rows, size.columns),
        .is_batch_minor = pod_cuda_has_minor_dim(lhs, &dot->batch[POD_LHS]),
    };
    if (pod_cuda_gemm_pays(p, dot, &product))
        pod_cuda_multiply_by_gemm(p, op, &product);
    else
        pod_cuda_multiply(p, &product);
}
