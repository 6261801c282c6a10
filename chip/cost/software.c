/* A server keeps its KV cache in pages, and has one kernel for prefill and decoding. That kernel
 * takes the sequences one after another. For each it looks up the pages and waits for the first,
 * and then it fetches and masks page by page, which is slower than streaming one array. */
#include "chip/cost/software.h"

#include "base/units.h"

void pod_add_software_cost(const pod_software_spec *software, const pod_fusion *fusion,
                           pod_cost *cost)
{
    double sequences = fusion->matmul ? fusion->matmul->cached_sequences : 0;
    if (sequences == 0 && fusion->op->code != POD_OP_ATTENTION)
        return;
    cost->compute_ps = pod_ceil_ps((double)cost->compute_ps / software->attention_efficiency);
    cost->memory_ps = pod_ceil_ps((double)cost->memory_ps / software->attention_efficiency);
    cost->overhead_ps = pod_add_ps(
        cost->overhead_ps, pod_ceil_ps(sequences * software->us_per_sequence * POD_PS_PER_US));
}
