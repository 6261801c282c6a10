/* `cut` and `paste` of chip/backend.h. A failure is kept, as gpu.h tells. */
#ifndef POD_CHIP_CUDA_BOX_H
#define POD_CHIP_CUDA_BOX_H

#include "base/tensor.h"

void pod_cuda_cut(const pod_tensor *part, const pod_tensor *from, const int64_t *start);
void pod_cuda_paste(pod_tensor *to, const int64_t *start, const pod_tensor *part);

#endif
