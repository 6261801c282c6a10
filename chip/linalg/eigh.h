/* Eigenvalues and eigenvectors of a Hermitian matrix: reflectors make it real and tridiagonal, and
 * implicit QR steps make that diagonal (Golub and Van Loan, "Matrix Computations", section 8.3).
 *
 * Neither stage mixes the blocks of a block-diagonal matrix. JAX relies on that: it pads a matrix,
 * asks for no sorting, and takes the leading corner of the answer. */
#ifndef POD_CHIP_LINALG_EIGH_H
#define POD_CHIP_LINALG_EIGH_H

#include "chip/linalg/householder.h"

/* The columns of a job's room. The first two later hold the rotations of a QR step. */
enum { POD_TAUS_COLUMN, POD_WORK_COLUMN, POD_DIAGONAL_COLUMN, POD_BESIDE_COLUMN };
/* An eigenvalue needs about two. LAPACK has the same limit. */
enum { POD_MOST_STEPS_PER_EIGENVALUE = 30 };

typedef struct pod_tridiagonal {
    double *diagonal;
    double *beside; /* element i joins i and i + 1 */
    double *cosines, *sines;
    pod_dense_matrix vectors; /* the basis in which the operand is this matrix */
} pod_tridiagonal;

/* For the team: fills one triangle from the other. */
POD_INLINE void pod_make_hermitian(pod_dense_matrix a, bool is_lower)
{
    POD_SHARED_LOOP (j, a.columns) {
        pod_dense_vector column = pod_column(a, j);
        pod_set(column, j, pod_from_real(creal(pod_get(column, j))));
        for (int64_t i = is_lower ? j + 1 : 0; i < (is_lower ? a.rows : j); i++)
            pod_set(pod_column(a, i), j, conj(pod_get(column, i)));
    }
    POD_MEET();
}

/* What is left without the first `rows` rows and `columns` columns. */
POD_INLINE pod_dense_matrix pod_corner(pod_dense_matrix a, int64_t rows, int64_t columns)
{
    a.parts = pod_tail(pod_column(a, columns), rows).parts;
    a.rows -= rows;
    a.columns -= columns;
    return a;
}

/* For the team: sets a to H^H a H, which is a - v w^H - w v^H for the w that is found first. */
POD_RARE void pod_reflect_both_sides(pod_dense_matrix a, pod_c128 tau, pod_dense_vector v,
                                     pod_dense_vector w)
{
    POD_SHARED_LOOP (j, a.columns)
        pod_set(w, j, pod_times(tau, pod_inner_product(pod_column(a, j), v)));
    POD_MEET();
    if (POD_LEADS)
        pod_add_multiple(w, pod_complex_shrink(pod_times(tau, pod_inner_product(w, v)), -2), v);
    POD_MEET();
    POD_SHARED_LOOP (j, a.columns) {
        pod_add_multiple(pod_column(a, j), -conj(pod_get(w, j)), v);
        pod_add_multiple(pod_column(a, j), -conj(pod_get(v, j)), w);
    }
    POD_MEET();
}

/* For the team. */
POD_RARE void pod_tridiagonalise(const pod_matrix_job *job, const pod_tridiagonal *t)
{
    pod_dense_matrix a = job->a;
    pod_dense_vector taus = pod_tail(pod_column(job->room, POD_TAUS_COLUMN), 1);
    for (int64_t j = 0; j < a.columns - 1; j++) {
        pod_dense_vector v = pod_tail(pod_column(a, j), j + 1);
        if (POD_LEADS) {
            pod_set(taus, j, pod_make_reflector(v));
            t->beside[j] = creal(pod_get(v, 0));
            pod_set(v, 0, pod_from_real(1));
        }
        POD_MEET();
        if (pod_get(taus, j) == 0)
            continue;
        pod_reflect_both_sides(pod_corner(a, j + 1, j + 1), pod_get(taus, j), v,
                               pod_tail(pod_column(job->room, POD_WORK_COLUMN), j + 1));
    }
    POD_SHARED_LOOP (j, a.columns)
        t->diagonal[j] = creal(pod_get(pod_column(a, j), j));
    pod_set_identity(t->vectors);
    if (a.rows > 1)
        pod_multiply_reflectors(pod_corner(t->vectors, 1, 1), pod_corner(a, 1, 0), taus,
                                job->threads);
}

/* Wilkinson's shift: the eigenvalue of the last 2 x 2 block that is nearer to the last element. */
POD_INLINE double pod_wilkinson_shift(const pod_tridiagonal *t, int64_t last)
{
    double half_gap = (t->diagonal[last - 1] - t->diagonal[last]) / 2, e = t->beside[last - 1];
    return t->diagonal[last] - e * (e / (half_gap + copysign(pod_hypot(half_gap, e), half_gap)));
}

/* The first rotation makes a bulge beyond the three diagonals, and the others chase it out. */
POD_RARE void pod_take_qr_step(const pod_tridiagonal *t, int64_t first, int64_t last)
{
    double *d = t->diagonal, *e = t->beside;
    double x = d[first] - pod_wilkinson_shift(t, last), bulge = e[first];
    for (int64_t k = first; k < last; k++) {
        double length = pod_hypot(x, bulge);
        double cosine = length == 0 ? 1 : x / length, sine = length == 0 ? 0 : bulge / length;
        double mixed = sine * (d[k + 1] - d[k]) + 2 * cosine * e[k];
        if (k > first)
            e[k - 1] = length;
        d[k] += sine * mixed;
        d[k + 1] -= sine * mixed;
        x = e[k] = cosine * mixed - e[k];
        if (k + 1 < last) {
            bulge = sine * e[k + 1];
            e[k + 1] *= cosine;
        }
        t->cosines[k] = cosine;
        t->sines[k] = sine;
    }
}

/* For the team: applies the rotations of the last QR step to the vectors. */
POD_RARE void pod_rotate_vectors(const pod_tridiagonal *t, int64_t first, int64_t last)
{
    pod_dense_matrix a = t->vectors;
    for (int64_t k = first; k < last; k++) {
        double *left = pod_column(a, k).parts, *right = pod_column(a, k + 1).parts;
        double cosine = t->cosines[k], sine = t->sines[k];
        POD_SHARED_LOOP (i, a.rows * a.width) {
            double x = left[i], y = right[i];
            left[i] = cosine * x + sine * y;
            right[i] = cosine * y - sine * x;
        }
    }
    POD_MEET();
}

/* The matrix has a norm near 1, so the floor is far below its own rounding errors. */
POD_INLINE bool pod_is_joined_to_previous(const pod_tridiagonal *t, int64_t i)
{
    const double epsilon = 0x1p-52;
    double neighbours = fabs(t->diagonal[i - 1]) + fabs(t->diagonal[i]);
    return fabs(t->beside[i - 1]) > fmax(epsilon / 2 * neighbours, epsilon * epsilon);
}

/* For the team. Gives false if the steps do not converge. */
POD_RARE bool pod_diagonalise(const pod_tridiagonal *t)
{
    int64_t n = t->vectors.columns, steps_left = POD_MOST_STEPS_PER_EIGENVALUE * n;
    for (int64_t last = n - 1; last > 0 && steps_left > 0;) {
        int64_t first = last;
        while (POD_LEADS && first > 0 && pod_is_joined_to_previous(t, first))
            first--;
        if (first < last)
            pod_take_qr_step(t, first, last);
        first = pod_follow_leader(first);
        if (first == last) {
            last--;
        } else {
            pod_rotate_vectors(t, first, last);
            steps_left--;
        }
    }
    return steps_left > 0;
}

/* For the team. A selection sort moves each column once. */
POD_RARE void pod_sort_eigenvalues(const pod_tridiagonal *t)
{
    double *d = t->diagonal;
    for (int64_t j = 0; j < t->vectors.columns; j++) {
        int64_t least = j;
        if (POD_LEADS) {
            for (int64_t k = j + 1; k < t->vectors.columns; k++)
                least = d[k] < d[least] ? k : least;
            double value = d[j];
            d[j] = d[least];
            d[least] = value;
        }
        least = pod_follow_leader(least);
        POD_SHARED_LOOP (i, t->vectors.rows)
            pod_swap(pod_column(t->vectors, j), i, pod_column(t->vectors, least), i);
    }
    POD_MEET();
}

POD_INLINE pod_dense_vector pod_all_parts(pod_dense_matrix a)
{
    return pod_vector_at(a.parts, a.rows * a.columns * a.width, 1);
}

/* For the team. */
POD_RARE void pod_scale_by_power_of_two(pod_dense_vector x, int exponent)
{
    POD_SHARED_LOOP (i, x.length)
        x.parts[i] = scalbn(x.parts[i], exponent);
    POD_MEET();
}

POD_INLINE pod_dense_vector pod_eigenvalues(const pod_matrix_job *job)
{
    return pod_vector_at(pod_column(job->room, POD_DIAGONAL_COLUMN).parts, job->a.rows, 1);
}

/* For the team. Gives false if the matrix holds a NaN or an infinity. */
POD_RARE bool pod_solve_eigenproblem(const pod_matrix_job *job, const pod_tridiagonal *t)
{
    double norm = POD_LEADS ? pod_norm(pod_all_parts(job->a)) : 0;
    if (!pod_follow_leader(isfinite(norm)))
        return false;
    int exponent = (int)pod_follow_leader(norm > 0 ? ilogb(norm) : 0);
    pod_scale_by_power_of_two(pod_all_parts(job->a), -exponent);
    pod_tridiagonalise(job, t);
    bool has_converged = pod_diagonalise(t);
    pod_scale_by_power_of_two(pod_eigenvalues(job), exponent);
    return has_converged;
}

/* For the team: leaves the eigenvectors in the spare matrix, and their values in pod_eigenvalues.
 */
POD_RARE void pod_decompose_hermitian(const pod_matrix_job *job, bool is_lower, bool sorts)
{
    pod_tridiagonal t = {pod_eigenvalues(job).parts, pod_column(job->room, POD_BESIDE_COLUMN).parts,
                         pod_column(job->room, POD_TAUS_COLUMN).parts,
                         pod_column(job->room, POD_WORK_COLUMN).parts, job->spare};
    pod_make_hermitian(job->a, is_lower);
    if (!pod_solve_eigenproblem(job, &t)) {
        POD_SHARED_LOOP (i, job->a.rows)
            t.diagonal[i] = NAN;
        POD_SHARED_LOOP (i, pod_all_parts(t.vectors).length)
            t.vectors.parts[i] = NAN;
        POD_MEET();
    } else if (sorts) {
        pod_sort_eigenvalues(&t);
    }
}

#endif
