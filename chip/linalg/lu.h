/* Gaussian elimination with partial pivoting. */
#ifndef POD_CHIP_LINALG_LU_H
#define POD_CHIP_LINALG_LU_H

#include "chip/linalg/matrix.h"

/* LAPACK compares complex numbers by this sum, and not by their modulus. */
POD_INLINE double pod_pivot_size(pod_c128 z)
{
    return fabs(creal(z)) + fabs(cimag(z));
}

POD_INLINE void pod_swap_rows(const pod_matrix_job *job, int64_t i, int64_t k)
{
    int32_t row = job->permutation[i];
    job->permutation[i] = job->permutation[k];
    job->permutation[k] = row;
    for (int64_t j = 0; j < job->a.columns; j++)
        pod_swap(pod_column(job->a, j), i, pod_column(job->a, j), k);
}

/* The pivot is the first of the largest. A column of zeros is left as it is. */
POD_RARE void pod_make_lu_step(const pod_matrix_job *job, int64_t step)
{
    pod_dense_vector column = pod_column(job->a, step);
    int64_t pivot = step;
    for (int64_t i = step + 1; i < column.length; i++)
        if (pod_pivot_size(pod_get(column, i)) > pod_pivot_size(pod_get(column, pivot)))
            pivot = i;
    job->pivots[step] = (int32_t)pivot;
    pod_swap_rows(job, step, pivot);
    if (pod_pivot_size(pod_get(column, step)) != 0)
        pod_divide(pod_tail(column, step + 1), pod_get(column, step));
}

POD_RARE void pod_apply_lu_step(const pod_matrix_job *job, int64_t step, pod_dense_vector column)
{
    pod_add_multiple(pod_tail(column, step + 1), -pod_get(column, step),
                     pod_tail(pod_column(job->a, step), step + 1));
}

/* For the team: leaves both factors in a. */
POD_RARE void pod_factorise_lu(const pod_matrix_job *job)
{
    for (int32_t i = 0; POD_LEADS && i < job->a.rows; i++)
        job->permutation[i] = i;
    pod_eliminate(job, pod_make_lu_step, pod_apply_lu_step);
}

#endif
