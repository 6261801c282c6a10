/* One elementwise op by itself. In a fusion, such ops are compiled together (chip/cpu/stream/). */
#include "base/units.h"
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/parallel.h"

typedef struct mapping {
    const pod_evaluation *e;
    pod_map map;
    const void *repeated[POD_MAP_OPERANDS]; /* a scalar operand in every lane, or NULL */
} mapping;

static void map_range(const void *context, int64_t first, int64_t end, int part)
{
    (void)part;
    const mapping *m = context;
    for (int64_t at = first; at < end; at += POD_MAP_LANES) {
        const void *from[POD_MAP_OPERANDS] = {0};
        for (int i = 0; i < m->e->op->operands.count; i++)
            from[i] = m->repeated[i] ? m->repeated[i] : pod_element(&m->e->operands[i], at);
        pod_map_lanes(&m->map, pod_element(m->e->results, at), from,
                      (int)pod_min(POD_MAP_LANES, end - at));
    }
}

void pod_evaluate_elementwise(const pod_evaluation *e)
{
    mapping m = {.e = e, .map = pod_map_of(e->op, e->mxu->numerics)};
    int64_t count = pod_type_elements(&e->results->type);
    for (int i = 0; i < e->op->operands.count; i++)
        if (pod_type_elements(&e->operands[i].type) < count) {
            pod_type type = {e->operands[i].type.dtype, 1, {pod_min(count, POD_MAP_LANES)}};
            pod_tensor lanes = pod_tensor_alloc(e->scratch, &type);
            pod_tensor_fill(&lanes, e->operands[i].data);
            m.repeated[i] = lanes.data;
        }
    pod_parallel(pod_parallel_parts(e->mxu->threads, count, count), count, map_range, &m);
}
