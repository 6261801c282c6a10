/* The matrices that the decompositions work on, which are stored by columns. */
#ifndef POD_CHIP_LINALG_MATRIX_H
#define POD_CHIP_LINALG_MATRIX_H

#include "chip/linalg/vector.h"

typedef struct pod_dense_matrix {
    double *parts;
    int64_t rows, columns;
    int64_t stride; /* in elements, from one column to the next */
    int width;
} pod_dense_matrix;

POD_INLINE pod_dense_vector pod_column(pod_dense_matrix a, int64_t column)
{
    return pod_vector_at(a.parts + column * a.stride * a.width, a.rows, a.width);
}

/* For the team. */
POD_RARE void pod_set_identity(pod_dense_matrix a)
{
    for (int64_t j = 0; j < a.columns; j++)
        POD_SHARED_LOOP (i, a.rows)
            pod_set(pod_column(a, j), i, pod_from_real(i == j));
    POD_MEET();
}

enum { POD_ROOM_COLUMNS = 4 };

/* What a team has for one matrix of the batch. */
typedef struct pod_matrix_job {
    int threads;        /* of the CPU that it may use, which are several only if it works alone */
    pod_dense_matrix a; /* from operand 0 */
    pod_dense_matrix spare;        /* of the same size, if the op needs one */
    pod_dense_matrix room;         /* POD_ROOM_COLUMNS columns, as long as those of a */
    int32_t *pivots, *permutation; /* of LU */
} pod_matrix_job;

/* On a CPU, steps are applied a panel at a time, while the cache holds it. Each column still meets
 * them in order, so the panels change no bit. A GPU would leave a panel to one thread. */
#ifdef __cplusplus
enum { POD_PANEL_COLUMNS = 1 };
#else
enum { POD_PANEL_COLUMNS = 32 };
#endif

typedef void pod_step_maker(const pod_matrix_job *job, int64_t step);
typedef void pod_step_applier(const pod_matrix_job *job, int64_t step, pod_dense_vector column);

typedef struct pod_step_panel {
    const pod_matrix_job *job;
    pod_step_applier *apply_step;
    int64_t first, end; /* its steps */
} pod_step_panel;

/* The columns are counted from the panel's end. */
POD_INLINE void pod_apply_steps(const void *context, int64_t first, int64_t end, int part)
{
    const pod_step_panel *p = (const pod_step_panel *)context;
    (void)part;
    for (int64_t j = p->end + first; j < p->end + end; j++)
        for (int64_t step = p->first; step < p->end; step++)
            p->apply_step(p->job, step, pod_column(p->job->a, j));
}

/* For the team: makes one step of each column in turn, and applies it to all later ones. */
POD_INLINE void pod_eliminate(const pod_matrix_job *job, pod_step_maker *make_step,
                              pod_step_applier *apply_step)
{
    pod_dense_matrix a = job->a;
    int64_t steps = a.rows < a.columns ? a.rows : a.columns;
    for (int64_t first = 0; first < steps; first += POD_PANEL_COLUMNS) {
        pod_step_panel p = {job, apply_step, first, first};
        for (; p.end < first + POD_PANEL_COLUMNS && p.end < steps; p.end++) {
            if (POD_LEADS) {
                pod_apply_steps(&p, 0, 1, 0);
                make_step(job, p.end);
            }
        }
        POD_MEET();
        int64_t rest = a.columns - p.end;
        pod_share_out(job->threads, rest, rest * (a.rows - first), pod_apply_steps, &p);
    }
}

#endif
