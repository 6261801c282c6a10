/* Takes a batch through chip/linalg/triangular.h, one matrix at a time on each thread. */
#include "chip/linalg/triangular.h"

#include "chip/cpu/ops/double_complex.h"
#include "chip/cpu/ops/parallel.h"

typedef struct batch {
    const pod_evaluation *e;
    int64_t n;               /* the order of a */
    int64_t result_elements; /* of one matrix */
    bool is_real;
    double complex **a, **b, **x; /* scratch, by thread */
} batch;

static void run_batch(const pod_evaluation *e, pod_range_job *job)
{
    const pod_type *type = &e->results->type, *a = &e->operands->type;
    batch all = {.e = e,
                 .n = a->dims[a->rank - 1],
                 .result_elements = type->dims[type->rank - 2] * type->dims[type->rank - 1],
                 .is_real = pod_dtype_is(type->dtype, POD_FLOATS)};
    int64_t elements = pod_type_elements(type), count = elements / all.result_elements;
    int parts = pod_parallel_parts(e->mxu->threads, count, elements);
    all.a = pod_complex_scratch(e, parts, all.n * all.n);
    all.b = pod_complex_scratch(e, parts, e->op->operands.count > 1 ? all.result_elements : 0);
    all.x = pod_complex_scratch(e, parts, all.n * POD_SOLVE_LANES);
    pod_parallel(parts, count, job, &all);
}

static void factorise_each(const void *context, int64_t first, int64_t end, int part)
{
    const batch *all = context;
    pod_triangle t = {all->a[part], all->n, all->is_real, all->e->op->is_lower, all->x[part]};
    int64_t count = all->result_elements;
    for (int64_t item = first; item < end; item++) {
        pod_load_operand(all->e, 0, item * count, count, t.a);
        pod_factorise_cholesky(t);
        pod_store_result(all->e, item * count, count, t.a);
    }
}

void pod_evaluate_cholesky(const pod_evaluation *e)
{
    run_batch(e, factorise_each);
}

static void solve_each(const void *context, int64_t first, int64_t end, int part)
{
    const batch *all = context;
    const pod_triangular_solve *how = &all->e->op->solve;
    int64_t n = all->n, count = all->result_elements;
    pod_systems s = {{all->a[part], n, all->is_real, how->is_lower, all->x[part]},
                     all->b[part],
                     count / n,
                     how->is_left,
                     how->has_unit_diagonal};
    for (int64_t item = first; item < end; item++) {
        pod_load_operand(all->e, 0, item * n * n, n * n, s.t.a);
        pod_load_operand(all->e, 1, item * count, count, s.b);
        pod_solve_triangular(s, how->transposition != POD_NO_TRANSPOSE,
                             how->transposition == POD_ADJOINT);
        pod_store_result(all->e, item * count, count, s.b);
    }
}

void pod_evaluate_triangular_solve(const pod_evaluation *e)
{
    run_batch(e, solve_each);
}
