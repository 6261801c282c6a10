#include "chip/ops/parallel.h"

#include "base/units.h"

enum { LEAST_ELEMENTS_PER_PART = 32 * 1024 };

int pod_parallel_parts(int threads, int64_t items, int64_t elements)
{
    return (int)pod_max(1, pod_min(pod_min(threads, items), elements / LEAST_ELEMENTS_PER_PART));
}

void pod_parallel(int parts, int64_t items, pod_range_job *job, const void *context)
{
    if (parts == 1) { /* even a team of one costs more than a small op */
        job(context, 0, items, 0);
        return;
    }
#pragma omp parallel for num_threads(parts) schedule(static)
    for (int part = 0; part < parts; part++)
        job(context, items * part / parts, items * (part + 1) / parts, part);
}
