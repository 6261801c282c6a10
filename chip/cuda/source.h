/* The text that NVRTC is given. */
#ifndef POD_CHIP_CUDA_SOURCE_H
#define POD_CHIP_CUDA_SOURCE_H

#include "base/text.h"
#include "chip/cuda/plan.h"

/* The headers that kernels include, by their paths in podsim's source. Made by embed.cmake. */
extern const char *const pod_cuda_header_paths[], *const pod_cuda_header_texts[];
extern const int pod_cuda_header_count;

typedef struct pod_cuda_source {
    const char *name;   /* the stem, and a hash of the rest */
    const char *header; /* as in the kernel */
    const char *text;   /* the whole definition */
} pod_cuda_source;

pod_cuda_source pod_cuda_source_of(pod_arena *arena, const pod_cuda_kernel *kernel);

/* The lines that include all that the kernels need. */
char *pod_cuda_includes(pod_arena *arena, const pod_cuda_source *kernels, int count);
/* Those lines, and then the kernels, which must all differ. */
char *pod_cuda_module_text(pod_arena *arena, const pod_cuda_source *kernels, int count);

#endif
