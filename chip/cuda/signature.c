#include "chip/cuda/signature.h"

#include "chip/cuda/scalar.h"

#include <inttypes.h>

enum { THREADS = 256 };

static void add_arrays(pod_cuda_signature *s, const char *qualifier, const char *stem,
                       const pod_cuda_array *arrays, int count)
{
    pod_arena *arena = s->p->arena;
    for (int k = 0; k < count; k++) {
        POD_PUSH(arena, &s->arrays, arrays[k]);
        POD_PUSH(arena, &s->parameters,
                 pod_format(arena, "%s%s *%s%d", qualifier, pod_cuda_ctype(arrays[k].type.dtype),
                            stem, k));
    }
}

void pod_cuda_reads(pod_cuda_signature *s, const char *stem, const pod_cuda_array *arrays,
                    int count)
{
    add_arrays(s, "const ", stem, arrays, count);
}

void pod_cuda_writes(pod_cuda_signature *s, const char *stem, const pod_cuda_array *arrays,
                     int count)
{
    add_arrays(s, "", stem, arrays, count);
}

void pod_cuda_call_with(const pod_cuda_signature *s, pod_cuda_kernel kernel, int64_t blocks)
{
    kernel.parameters = pod_join(s->p->arena, &s->parameters, ", ");
    pod_cuda_add_call(s->p, kernel, blocks, s->arrays.items, s->arrays.count);
}

void pod_cuda_begin_each(pod_cuda_text *text, int64_t count)
{
    pod_cuda_line(text,
                  "const int64_t i = (int64_t)blockIdx.x * %d + threadIdx.x;\n"
                  "if (i >= %" PRId64 ") {\nreturn;\n}",
                  THREADS, count);
}

void pod_cuda_call_each(const pod_cuda_signature *s, const char *stem, const char *header,
                        const pod_cuda_text *text, int64_t count)
{
    pod_cuda_kernel kernel = {
        .stem = stem, .header = header, .body = pod_cuda_body(text), .threads = THREADS};
    pod_cuda_call_with(s, kernel, pod_max(1, pod_ceil_div(count, THREADS)));
}

/* With __restrict__ on a written array, the compiler could move its accesses across a barrier. */
pod_cuda_call *pod_cuda_call_named(pod_cuda_planner *p, pod_cuda_kernel kernel, int64_t blocks,
                                   const pod_cuda_arguments *arguments)
{
    pod_cuda_array arrays[POD_CUDA_MOST_ARGUMENTS];
    pod_strings parameters = {0};
    for (const pod_cuda_argument *a = arguments->at; a < arguments->at + POD_COUNT(arrays); a++) {
        if (!a->name)
            continue;
        arrays[parameters.count] = a->array;
        POD_PUSH(p->arena, &parameters,
                 pod_format(p->arena, a->is_written ? "%s *%s" : "const %s *__restrict__ %s",
                            a->record ? a->record : pod_cuda_ctype(a->array.type.dtype), a->name));
    }
    kernel.parameters = pod_join(p->arena, &parameters, ", ");
    return pod_cuda_add_call(p, kernel, blocks, arrays, parameters.count);
}
