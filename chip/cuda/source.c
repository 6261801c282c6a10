#include "chip/cuda/source.h"

#include <inttypes.h>
#include <string.h>

pod_cuda_source pod_cuda_source_of(pod_arena *arena, const pod_cuda_kernel *kernel)
{
    const char *bounds = kernel->least_blocks
                             ? pod_format(arena, "%d, %d", kernel->threads, kernel->least_blocks)
                             : pod_format(arena, "%d", kernel->threads);
    size_t length = strlen(kernel->body);
    char *rest = pod_format(arena, "(%s%sint position)\n{\n%s%s}\n", kernel->parameters,
                            *kernel->parameters ? ", " : "", kernel->body,
                            length && kernel->body[length - 1] == '\n' ? "" : "\n");
    pod_tensor bytes = {{POD_U8, 1, {(int64_t)strlen(rest)}}, rest};
    uint64_t hash =
        pod_tensor_checksum(&bytes, (uint64_t)kernel->least_blocks << 32 | kernel->threads);
    char *name = pod_format(arena, "%s_%016" PRIx64, kernel->stem, hash);
    return (pod_cuda_source){name, kernel->header,
                             pod_format(arena,
                                        "extern \"C\" __global__ void __launch_bounds__(%s)\n%s%s",
                                        bounds, name, rest)};
}

char *pod_cuda_includes(pod_arena *arena, const pod_cuda_source *kernels, int count)
{
    pod_strings headers = {0};
    POD_PUSH(arena, &headers, "prelude.h");
    for (int i = 0; i < count; i++)
        if (kernels[i].header)
            pod_strings_include(arena, &headers, kernels[i].header);
    for (int i = 0; i < headers.count; i++)
        headers.items[i] =
            pod_format(arena, "#include \"chip/cuda/device/%s\"\n", headers.items[i]);
    return pod_join(arena, &headers, "");
}

char *pod_cuda_module_text(pod_arena *arena, const pod_cuda_source *kernels, int count)
{
    pod_strings parts = {0};
    POD_PUSH(arena, &parts, pod_cuda_includes(arena, kernels, count));
    for (int i = 0; i < count; i++)
        POD_PUSH(arena, &parts, kernels[i].text);
    return pod_join(arena, &parts, "\n");
}
