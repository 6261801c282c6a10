#include "chip/cuda/nvrtc.h"

#include "base/arena.h"
#include "chip/cuda/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pod_status pod_cuda_find_compiler(int newest_cuda, int architecture, pod_cuda_compiler *out,
                                  pod_error *err)
{
    *out = (pod_cuda_compiler){0};
    POD_TRY(pod_load_nvrtc(newest_cuda, &out->nvrtc, err));
    int known[256], count = 0;
    if (out->nvrtc.architecture_count(&count) != 0 || count > POD_COUNT(known) ||
        out->nvrtc.architectures(known) != 0)
        count = 0;
    for (int i = 0; i < count; i++)
        if (out->architecture < known[i] && known[i] <= architecture)
            out->architecture = known[i];
    out->gives_cubin = out->architecture == architecture;
    if (out->architecture == 0)
        return pod_fail(
            err, POD_ECANNOT,
            "this NVRTC cannot compile for sm_%d; install podsim with its extra [cuda12]",
            architecture);
    return POD_OK;
}

static int fetch(pod_nvrtc_program program, int (*measure)(pod_nvrtc_program, size_t *),
                 int (*read)(pod_nvrtc_program, char *), char **out)
{
    enum { NVRTC_OUT_OF_MEMORY = 1 };
    size_t bytes = 0;
    int result = measure(program, &bytes);
    if (result != 0)
        return result;
    *out = calloc(bytes + 1, 1);
    return *out ? read(program, *out) : NVRTC_OUT_OF_MEMORY;
}

static pod_status explain(const pod_nvrtc *nvrtc, pod_nvrtc_program program, int result,
                          pod_error *err)
{
    char *log = NULL;
    const char *cause = "";
    if (program && fetch(program, nvrtc->log_bytes, nvrtc->log, &log) == 0)
        cause = log;
    /* Warnings may come before the line of the first error. */
    const char *line = strstr(cause, "error");
    while (line && line > cause && line[-1] != '\n')
        line--;
    cause = line ? line : cause;
    pod_error_set(err,
                  "NVRTC cannot compile the program's kernels (%s), which --dump cuda shows: %.*s",
                  nvrtc->error_text(result), (int)strcspn(cause, "\n"), cause);
    free(log);
    return POD_ECANNOT;
}

pod_status pod_cuda_compile(const pod_cuda_compiler *compiler, const char *source, char **out,
                            pod_error *err)
{
    const pod_nvrtc *nvrtc = &compiler->nvrtc;
    char target[64];
    snprintf(target, sizeof target, "--gpu-architecture=%s_%d",
             compiler->gives_cubin ? "sm" : "compute", compiler->architecture);
    /* Contraction would let the compiler choose which bits come out. By default it keeps
     * subnormals, and rounds quotients and roots correctly. */
    const char *options[] = {target, "--std=c++17", "--fmad=false"};
    pod_nvrtc_program program = NULL;
    *out = NULL;
    int result = nvrtc->create(&program, source, "kernels.cu", pod_cuda_header_count,
                               pod_cuda_header_texts, pod_cuda_header_paths);
    if (result == 0)
        result = nvrtc->compile(program, POD_COUNT(options), options);
    if (result == 0)
        result = compiler->gives_cubin ? fetch(program, nvrtc->cubin_bytes, nvrtc->cubin, out)
                                       : fetch(program, nvrtc->ptx_bytes, nvrtc->ptx, out);
    pod_status status = result == 0 ? POD_OK : explain(nvrtc, program, result, err);
    if (program)
        nvrtc->destroy(&program);
    return status;
}
