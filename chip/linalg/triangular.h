/* Cholesky factors and triangular systems, in double precision. Their matrices are row-major, and
 * complex even if the operands are real. */
#ifndef POD_CHIP_LINALG_TRIANGULAR_H
#define POD_CHIP_LINALG_TRIANGULAR_H

#include "chip/linalg/team.h"

/* A CPU solves this many systems side by side, in one pass over their matrix. */
#ifdef __cplusplus
enum { POD_SOLVE_LANES = 1 };
#else
enum { POD_SOLVE_LANES = 8 };
#endif

typedef struct pod_triangle {
    pod_c128 *a;
    int64_t n; /* its order */
    bool is_real, is_lower;
    pod_c128 *room; /* n x POD_SOLVE_LANES numbers for each member of the team */
} pod_triangle;

/* For the team. */
POD_RARE void pod_transpose_triangle(pod_triangle *t)
{
    POD_SHARED_LOOP (i, t->n) {
        for (int64_t j = 0; j < i; j++) {
            pod_c128 held = t->a[i * t->n + j];
            t->a[i * t->n + j] = t->a[j * t->n + i];
            t->a[j * t->n + i] = held;
        }
    }
    t->is_lower = !t->is_lower;
    POD_MEET();
}

POD_INLINE pod_c128 pod_add_product(pod_c128 sum, pod_c128 a, pod_c128 b, bool is_real)
{
    return is_real ? pod_make_complex(creal(sum) + creal(a) * creal(b), cimag(sum)) : sum + a * b;
}

/* ---- cholesky */

/* An element less the products of the earlier ones in its row with those in the room. */
POD_RARE pod_c128 pod_cholesky_remainder(const pod_triangle *t, int64_t i, int64_t j)
{
    const pod_c128 *row = t->a + i * t->n;
    pod_c128 sum = pod_from_real(0);
    if (t->is_real)
        for (int64_t k = 0; k < j; k++)
            sum = pod_add_product(sum, row[k], t->room[k], true);
    else
        for (int64_t k = 0; k < j; k++)
            sum = pod_add_product(sum, row[k], t->room[k], false);
    return row[j] - sum;
}

/* For the team: turns the lower triangle of a into L, where a = L L^H, and clears the upper. Gives
 * false if a is not positive definite. */
POD_RARE bool pod_factorise_lower(const pod_triangle *t)
{
    int64_t n = t->n;
    for (int64_t j = 0; j < n; j++) {
        pod_c128 *row = t->a + j * n;
        POD_SHARED_LOOP (k, j)
            t->room[k] = conj(row[k]);
        POD_MEET();
        double square = creal(pod_cholesky_remainder(t, j, j));
        POD_MEET();
        if (square <= 0 || isnan(square))
            return false;
        if (POD_LEADS)
            row[j] = pod_from_real(sqrt(square));
        POD_SHARED_LOOP (below, n - j - 1) {
            int64_t i = j + 1 + below;
            t->a[i * n + j] = pod_complex_shrink(pod_cholesky_remainder(t, i, j), sqrt(square));
            row[i] = pod_from_real(0);
        }
        POD_MEET();
    }
    return true;
}

/* For the team. The upper factor of a is the transpose of the lower factor of its transpose. */
POD_RARE void pod_factorise_cholesky(pod_triangle t)
{
    bool transposes = !t.is_lower;
    if (transposes)
        pod_transpose_triangle(&t);
    if (!pod_factorise_lower(&t)) {
        POD_SHARED_LOOP (i, t.n * t.n)
            t.a[i] = pod_make_complex(NAN, NAN);
        POD_MEET();
    }
    if (transposes)
        pod_transpose_triangle(&t);
}

/* ---- triangular_solve */

typedef struct pod_systems {
    pod_triangle t;
    pod_c128 *b; /* On the left, each of its columns is a system. On the right each row is. */
    int64_t count;
    bool is_left, has_unit_diagonal;
} pod_systems;

/* Solves a x = b in place of b, which is n x POD_SOLVE_LANES, reading only one triangle of a. */
POD_INLINE void pod_substitute(const pod_systems *s, pod_c128 *x, bool is_real)
{
    int64_t n = s->t.n;
    for (int64_t known = 0; known < n; known++) {
        int64_t i = s->t.is_lower ? known : n - 1 - known, first_known = s->t.is_lower ? 0 : i + 1;
        const pod_c128 *row = s->t.a + i * n;
        pod_c128 sums[POD_SOLVE_LANES] = {pod_from_real(0)};
        for (int64_t k = first_known; k < first_known + known; k++)
            for (int lane = 0; lane < POD_SOLVE_LANES; lane++)
                sums[lane] =
                    pod_add_product(sums[lane], row[k], x[k * POD_SOLVE_LANES + lane], is_real);
        for (int lane = 0; lane < POD_SOLVE_LANES; lane++) {
            pod_c128 rest = x[i * POD_SOLVE_LANES + lane] - sums[lane];
            if (!s->has_unit_diagonal)
                rest = is_real ? pod_from_real(creal(rest) / creal(row[i])) : rest / row[i];
            x[i * POD_SOLVE_LANES + lane] = rest;
        }
    }
}

/* Solves the systems from `first` on, as many as there are lanes. */
POD_RARE void pod_solve_lanes(const pod_systems *s, int64_t first)
{
    int64_t n = s->t.n, left = s->count - first;
    int64_t system_stride = s->is_left ? 1 : n, unknown_stride = s->is_left ? s->count : 1;
    pod_c128 *b = s->b + first * system_stride, *x = s->t.room + POD_MEMBER * n * POD_SOLVE_LANES;
    for (int64_t k = 0; k < n; k++)
        for (int lane = 0; lane < POD_SOLVE_LANES; lane++)
            x[k * POD_SOLVE_LANES + lane] =
                lane < left ? b[lane * system_stride + k * unknown_stride] : pod_from_real(0);
    if (s->t.is_real)
        pod_substitute(s, x, true);
    else
        pod_substitute(s, x, false);
    for (int64_t k = 0; k < n; k++)
        for (int lane = 0; lane < POD_SOLVE_LANES && lane < left; lane++)
            b[lane * system_stride + k * unknown_stride] = x[k * POD_SOLVE_LANES + lane];
}

/* For the team: overwrites b, and spoils a. A system on the right is one on the left, with a
 * transposed. */
POD_RARE void pod_solve_triangular(pod_systems s, bool is_transposed, bool is_conjugated)
{
    if (s.is_left == is_transposed)
        pod_transpose_triangle(&s.t);
    POD_SHARED_LOOP (k, is_conjugated ? s.t.n * s.t.n : 0)
        s.t.a[k] = conj(s.t.a[k]);
    POD_MEET();
    POD_SHARED_LOOP (group, (s.count + POD_SOLVE_LANES - 1) / POD_SOLVE_LANES)
        pod_solve_lanes(&s, group * POD_SOLVE_LANES);
    POD_MEET();
}

#endif
