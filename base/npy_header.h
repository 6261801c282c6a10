/* The header of a .npy file, as numpy.lib.format defines it. */
#ifndef POD_BASE_NPY_HEADER_H
#define POD_BASE_NPY_HEADER_H

#include "base/tensor.h"

#include <stdio.h>

#define POD_NPY_MAGIC "\x93NUMPY"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "'<' is taken for the host's own order");

/* An element is one scalar, or two if it is complex. */
typedef struct pod_npy_header {
    pod_type type;    /* the array's shape, and the type that is wanted */
    pod_dtype scalar; /* f64 for a long double, which only its bytes tell apart */
    int scalar_bytes, scalars_per_element;
    bool is_big_endian, is_fortran_order;
} pod_npy_header;

/* Checks that exactly the array's bytes follow, and leaves the stream at the first. */
pod_status pod_npy_read_header(pod_arena *arena, FILE *stream, int64_t file_bytes, pod_dtype wanted,
                               pod_npy_header *out, pod_error *err);

#endif
