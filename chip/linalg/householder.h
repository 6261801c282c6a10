/* QR by Householder reflectors (Golub and Van Loan, "Matrix Computations", section 5.2). A
 * reflector H = I - tau v v^H is stored as LAPACK stores it: v[0] is 1 and is left out, so that its
 * place can hold something else. */
#ifndef POD_CHIP_LINALG_HOUSEHOLDER_H
#define POD_CHIP_LINALG_HOUSEHOLDER_H

#include "chip/linalg/matrix.h"

/* Finds the H for which H^H x is a real multiple of the first axis, with the sign opposite to
 * x[0]'s. Leaves that multiple in x[0] and v in the rest of x, and gives tau. If x is such a
 * multiple already, H is I. */
POD_RARE pod_c128 pod_make_reflector(pod_dense_vector x)
{
    pod_c128 head = pod_get(x, 0);
    if (cimag(head) == 0 && pod_norm(pod_tail(x, 1)) == 0)
        return pod_from_real(0);
    double multiple = -copysign(pod_norm(x), creal(head));
    pod_divide(pod_tail(x, 1), pod_make_complex(creal(head) - multiple, cimag(head)));
    pod_set(x, 0, pod_from_real(multiple));
    return pod_complex_shrink(pod_make_complex(multiple - creal(head), -cimag(head)), multiple);
}

/* Applies the reflector of column `step` to x, whose elements before `step` it leaves alone. */
POD_RARE void pod_reflect(pod_dense_matrix vectors, int64_t step, pod_c128 tau, pod_dense_vector x)
{
    if (tau == 0)
        return;
    pod_dense_vector v = pod_tail(pod_column(vectors, step), step + 1),
                     rest = pod_tail(x, step + 1);
    pod_c128 scale = -pod_times(tau, pod_get(x, step) + pod_inner_product(v, rest));
    pod_set(x, step, pod_get(x, step) + scale);
    pod_add_multiple(rest, scale, v);
}

POD_INLINE pod_dense_vector pod_taus(const pod_matrix_job *job, int64_t count)
{
    return pod_vector_at(job->room.parts, count, job->room.width);
}

POD_RARE void pod_make_qr_step(const pod_matrix_job *job, int64_t step)
{
    pod_set(pod_taus(job, step + 1), step,
            pod_make_reflector(pod_tail(pod_column(job->a, step), step)));
}

POD_RARE void pod_apply_qr_step(const pod_matrix_job *job, int64_t step, pod_dense_vector column)
{
    pod_reflect(job->a, step, conj(pod_get(pod_taus(job, step + 1), step)), column);
}

/* For the team: leaves R and the reflectors in a, and their factors in pod_taus. */
POD_RARE void pod_factorise_qr(const pod_matrix_job *job)
{
    pod_eliminate(job, pod_make_qr_step, pod_apply_qr_step);
}

typedef struct pod_reflector_panel {
    pod_dense_matrix q, vectors;
    pod_dense_vector taus;
    int64_t first, end; /* its reflectors */
} pod_reflector_panel;

/* The columns are counted from the panel's first. No reflector changes a column before its own. */
POD_RARE void pod_apply_reflectors(const void *context, int64_t first, int64_t end, int part)
{
    const pod_reflector_panel *p = (const pod_reflector_panel *)context;
    (void)part;
    for (int64_t j = p->first + first; j < p->first + end; j++)
        for (int64_t step = j < p->end ? j : p->end - 1; step >= p->first; step--)
            pod_reflect(p->vectors, step, pod_get(p->taus, step), pod_column(p->q, j));
}

/* For the team: sets q to the first columns of H_0 H_1 ..., where column j of `vectors` has v_j
 * from row j on. */
POD_RARE void pod_multiply_reflectors(pod_dense_matrix q, pod_dense_matrix vectors,
                                      pod_dense_vector taus, int threads)
{
    pod_set_identity(q);
    for (int64_t end = taus.length; end > 0; end -= POD_PANEL_COLUMNS) {
        int64_t first = end > POD_PANEL_COLUMNS ? end - POD_PANEL_COLUMNS : 0;
        pod_reflector_panel p = {q, vectors, taus, first, end};
        pod_share_out(threads, q.columns - first, (q.columns - first) * (q.rows - first),
                      pod_apply_reflectors, &p);
    }
}

#endif
