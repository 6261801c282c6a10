/* Calls that copy, rearrange, convert or fill whole arrays, for the lowerings. */
#ifndef POD_CHIP_CUDA_ARRAYS_H
#define POD_CHIP_CUDA_ARRAYS_H

#include "chip/cuda/plan.h"

/* to[index] = convert(from[offset + index . strides]), over the shape of `to`. The offset and the
 * strides count elements, and a stride may be zero or negative. The buffers differ. */
void pod_cuda_copy_view(pod_cuda_planner *p, pod_cuda_array to, pod_cuda_array from, int64_t offset,
                        const int64_t *strides);

/* Copies an array into one of as many elements, and converts them if the types differ. */
void pod_cuda_copy(pod_cuda_planner *p, pod_cuda_array to, pod_cuda_array from);

/* Dimension i of the result is dimension order->at[i] of `from`. The result is `from`'s own buffer
 * if no element has to move or to be converted. */
pod_cuda_array pod_cuda_transpose(pod_cuda_planner *p, pod_cuda_array from, const pod_dims *order,
                                  pod_dtype dtype);

/* Clears every bit. */
void pod_cuda_fill_zeros(pod_cuda_planner *p, pod_cuda_array to);

#endif
