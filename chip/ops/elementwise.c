#include "base/units.h"
#include "chip/ops/evaluators.h"
#include "chip/ops/parallel.h"

static void map_range(const void *context, int64_t first, int64_t end, int part)
{
    (void)part;
    const pod_evaluation *e = context;
    pod_map map = pod_map_of(e->op, e->mxu->numerics);
    _Alignas(64) double repeated[POD_MAP_OPERANDS][2 * POD_MAP_LANES]; /* the scalar operands */
    for (int64_t at = first; at < end; at += POD_MAP_LANES) {
        int count = (int)pod_min(POD_MAP_LANES, end - at);
        const void *from[POD_MAP_OPERANDS] = {0};
        for (int i = 0; i < e->op->operands.count; i++) {
            const pod_tensor *operand = &e->operands[i];
            bool repeats = operand->type.rank < e->results->type.rank;
            if (repeats && at == first)
                pod_fill(repeated[i], operand->data, pod_dtypes[operand->type.dtype].bytes, count);
            from[i] = repeats ? repeated[i] : pod_element(operand, at);
        }
        pod_map_lanes(&map, pod_element(e->results, at), from, count);
    }
}

void pod_evaluate_elementwise(const pod_evaluation *e)
{
    int64_t count = pod_type_elements(&e->results->type);
    pod_parallel(pod_parallel_parts(e->mxu->threads, count, count), count, map_range, e);
}
