#include "chip/cpu/ops/parallel.h"

#include "base/units.h"
#include "base/workers.h"

enum { LEAST_ELEMENTS_PER_PART = 32 * 1024 };

int pod_parallel_parts(int threads, int64_t items, int64_t elements)
{
    return (int)pod_max(1, pod_min(pod_min(threads, items), elements / LEAST_ELEMENTS_PER_PART));
}

typedef struct ranges {
    int parts;
    int64_t items;
    pod_range_job *job;
    const void *context;
} ranges;

static void run_range(void *context, int part)
{
    const ranges *all = context;
    all->job(all->context, all->items * part / all->parts, all->items * (part + 1) / all->parts,
             part);
}

void pod_parallel(int parts, int64_t items, pod_range_job *job, const void *context)
{
    if (parts == 1)
        job(context, 0, items, 0);
    else
        pod_parallel_for(parts, parts, run_range, &(ranges){parts, items, job, context});
}
