/* Sorts rows of items, for sort and top_k. device/sort.h has the method. */
#ifndef POD_CHIP_CUDA_SORTING_H
#define POD_CHIP_CUDA_SORTING_H

#include "chip/cuda/signature.h"

typedef struct pod_cuda_sorting {
    const char *stem;
    pod_cuda_signature signature; /* of the arrays that `access` uses */
    /* Lines that define the struct `item` and the lambda `less`; and then `load` and `store`. */
    pod_cuda_text order, access;
    int64_t rows, length;
    int item_bytes;
} pod_cuda_sorting;

/* Defines `item`, with keys that are named key0 and so on, and an `origin` of up to `places`. */
void pod_cuda_define_item(pod_cuda_sorting *s, const pod_dtype *keys, int count, int64_t places);

void pod_cuda_sort_rows(const pod_cuda_sorting *s);

#endif
