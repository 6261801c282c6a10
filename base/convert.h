/* Reading, writing and rounding elements. Every rounding is to nearest, ties to even. */
#ifndef POD_BASE_CONVERT_H
#define POD_BASE_CONVERT_H

#include "base/dtype.h"

#include <stdint.h>
#include <string.h>

/* Element `index` of an array. Of a complex number, the real part. */
double pod_load_real(pod_dtype dtype, const void *array, int64_t index);
/* Floats round; integers truncate and saturate, with NaN as 0. */
void pod_store_real(pod_dtype dtype, void *array, int64_t index, double value);

/* For booleans and integers, or for the bits of a float. Storing wraps around. */
int64_t pod_load_integer(pod_dtype dtype, const void *array, int64_t index);
void pod_store_integer(pod_dtype dtype, void *array, int64_t index, int64_t value);

/* StableHLO's convert over `count` elements. The arrays must not overlap. */
void pod_convert(pod_dtype to_dtype, void *to, pod_dtype from_dtype, const void *from,
                 int64_t count, pod_numerics numerics);

#endif
