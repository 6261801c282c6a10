#include "chip/ops/evaluators.h"

const pod_tensor *pod_promote(const pod_evaluation *e, int first)
{
    int count = e->op->results.count;
    pod_tensor *promoted = pod_arena_copy(e->scratch, e->operands + first, count, sizeof *promoted);
    for (int k = 0; k < count; k++)
        if (promoted[k].type.dtype != e->results[k].type.dtype)
            promoted[k] = pod_tensor_convert(e->scratch, &promoted[k], e->results[k].type.dtype,
                                             e->mxu->numerics);
    return promoted;
}

pod_tensor *pod_scratch_tensors(const pod_evaluation *e, int64_t elements)
{
    pod_tensor *tensors = POD_NEW(e->scratch, pod_tensor, e->op->results.count);
    for (int k = 0; k < e->op->results.count; k++)
        tensors[k] =
            pod_tensor_alloc(e->scratch, &(pod_type){e->results[k].type.dtype, 1, {elements}});
    return tensors;
}
