/* What a GPU would run, as text. None of this needs a GPU. */
#ifndef POD_CHIP_CUDA_DUMP_H
#define POD_CHIP_CUDA_DUMP_H

#include "chip/cuda/plan.h"

/* One file of CUDA C. Each fusion is a comment that lists its calls, and a kernel stands after the
 * first fusion that calls it. The planner gives the arena, the mesh, the numerics and the sums. */
const char *pod_cuda_format_source(const pod_cuda_planner *p, const pod_fusions *fusions);

/* The same comments, and then the kernels' PTX. It needs NVRTC. */
pod_status pod_cuda_format_ptx(const pod_cuda_planner *p, const pod_fusions *fusions,
                               const char **out, pod_error *err);

/* The headers that kernels may include, each under its path. */
const char *pod_cuda_format_headers(pod_arena *arena);

#endif
