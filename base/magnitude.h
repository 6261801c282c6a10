/* How large an array's numbers are, and how far two arrays are apart. */
#ifndef POD_BASE_MAGNITUDE_H
#define POD_BASE_MAGNITUDE_H

#include "base/tensor.h"

/* Of the finite elements; of a complex array, of their real and imaginary parts. */
double pod_largest_magnitude(pod_dtype dtype, const void *array, int64_t count);

/* The elements that are NaN or infinite, in either part if they are complex. */
int64_t pod_count_not_finite(const pod_tensor *tensor);

typedef struct pod_difference {
    double largest; /* infinite where one element is finite and the other is not */
    int64_t index;  /* of that element */
} pod_difference;

/* The tensors have one type. */
pod_difference pod_tensor_difference(const pod_tensor *got, const pod_tensor *want);

#endif
