/* Compiles CUDA C with NVRTC, which needs no GPU. */
#ifndef POD_CHIP_CUDA_NVRTC_H
#define POD_CHIP_CUDA_NVRTC_H

#include "chip/cuda/api.h"

typedef struct pod_cuda_compiler {
    pod_nvrtc nvrtc;
    int architecture; /* such as 90, for sm_90 */
    bool gives_cubin; /* and not PTX, which the driver compiles further */
} pod_cuda_compiler;

/* It gives machine code if NVRTC knows the architecture, and otherwise PTX for an earlier one. */
pod_status pod_cuda_find_compiler(int newest_cuda, int architecture, pod_cuda_compiler *out,
                                  pod_error *err);

/* The source may include the headers of chip/cuda/source.h. The caller frees *out with free(), even
 * on failure. Threads may compile at once. */
pod_status pod_cuda_compile(const pod_cuda_compiler *compiler, const char *source, char **out,
                            pod_error *err);

#endif
