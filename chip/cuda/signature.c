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
