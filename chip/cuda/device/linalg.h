/* Brings arrays to the routines of chip/linalg/ and back. A block is a team, and each function is
 * for the team. `widen` makes a pod_c128 of an element, and `narrow` an element of a pod_c128. */
#ifndef POD_CHIP_CUDA_DEVICE_LINALG_H
#define POD_CHIP_CUDA_DEVICE_LINALG_H

#include "chip/linalg/eigh.h"
#include "chip/linalg/fft.h"
#include "chip/linalg/lu.h"
#include "chip/linalg/triangular.h"

/* Numbers in a row-major order are one column of a matrix. */
POD_INLINE pod_dense_matrix pod_as_matrix(pod_dense_vector x)
{
    return {x.parts, x.length, 1, x.length, x.width};
}

POD_INLINE pod_dense_matrix pod_as_matrix(pod_c128 *numbers, int64_t count)
{
    return pod_as_matrix(pod_vector_at((double *)numbers, count, 2));
}

/* The array is a batch of row-major matrices of the same shape. */
template <class Element, class Widen>
POD_INLINE void pod_load_matrix(pod_dense_matrix to, const Element *array, int64_t item,
                                Widen widen)
{
    POD_SHARED_LOOP (i, to.rows * to.columns)
        pod_set(pod_column(to, i % to.columns), i / to.columns,
                widen(array[item * to.rows * to.columns + i]));
    POD_MEET();
}

template <class Element, class Narrow>
POD_INLINE void pod_store_matrix(Element *array, int64_t item, pod_dense_matrix from, Narrow narrow)
{
    POD_SHARED_LOOP (i, from.rows * from.columns)
        array[item * from.rows * from.columns + i] =
            narrow(pod_c128_result(pod_get(pod_column(from, i % from.columns), i / from.columns)));
    POD_MEET();
}

/* The lines along one dimension of an array, which has `from_length` numbers there before the
 * transform and `to_length` after it. Elements of a line lie `stride` apart. */
struct pod_fft_pass {
    int64_t lines, stride, from_length, to_length;
    double divisor;
};

/* The half of a real signal's spectrum that is left out mirrors the other. */
template <class From, class To, class Widen, class Narrow>
POD_INLINE void pod_transform_lines(To *to, const From *from, pod_fft_pass pass,
                                    pod_fft_tables tables, pod_c128 *rooms, Widen widen,
                                    Narrow narrow)
{
    pod_c128 *line = rooms + blockIdx.x * tables.padded;
    for (int64_t i = blockIdx.x; i < pass.lines; i += gridDim.x) {
        int64_t outer = i / pass.stride * pass.stride, inner = i % pass.stride;
        const From *kept = from + outer * pass.from_length + inner;
        POD_SHARED_LOOP (k, tables.length)
            line[k] = k < pass.from_length ? widen(kept[k * pass.stride])
                                           : conj(widen(kept[(tables.length - k) * pass.stride]));
        POD_MEET();
        pod_transform_line(&tables, line);
        POD_SHARED_LOOP (k, pass.to_length)
            to[outer * pass.to_length + inner + k * pass.stride] =
                narrow(pod_c128_result(pod_complex_shrink(line[k], pass.divisor)));
        POD_MEET();
    }
}

#endif
