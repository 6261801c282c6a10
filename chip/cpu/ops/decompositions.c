/* Takes a batch through a decomposition of chip/linalg/, one matrix at a time on each thread. */
#include "chip/cpu/ops/double_complex.h"
#include "chip/linalg/eigh.h"
#include "chip/linalg/lu.h"

static pod_dtype dtype_of(pod_dense_vector x)
{
    return x.width == 2 ? POD_C128 : POD_F64;
}

static void load_row(const pod_evaluation *e, const pod_tensor *tensor, int64_t row,
                     pod_dense_vector to)
{
    if (to.length > 0)
        pod_convert(dtype_of(to), to.parts, tensor->type.dtype,
                    pod_element(tensor, row * to.length), to.length, e->mxu->numerics);
}

static void store_row(const pod_evaluation *e, const pod_tensor *tensor, int64_t row,
                      pod_dense_vector from)
{
    pod_settle_nans(from.parts, from.length * from.width);
    pod_convert(tensor->type.dtype, pod_element(tensor, row * from.length), dtype_of(from),
                from.parts, from.length, e->mxu->numerics);
}

/* Works on matrix `item` of operand 0, and gives the matrix to store in result 0. */
typedef pod_dense_matrix decomposition(const pod_evaluation *e, int64_t item, pod_matrix_job *job);

typedef struct batch {
    const pod_evaluation *e;
    decomposition *work;
    const pod_matrix_job *jobs;   /* by thread */
    const pod_dense_matrix *rows; /* by thread: one column, which holds a row of the matrix */
} batch;

static void work_on_each(const void *context, int64_t first, int64_t end, int part)
{
    const batch *all = context;
    pod_matrix_job job = all->jobs[part];
    pod_dense_vector row = pod_column(all->rows[part], 0);
    for (int64_t item = first; item < end; item++) {
        for (int64_t i = 0; i < job.a.rows; i++) {
            load_row(all->e, all->e->operands, item * job.a.rows + i, row);
            for (int64_t j = 0; j < row.length; j++)
                pod_set(pod_column(job.a, j), i, pod_get(row, j));
        }
        pod_dense_matrix result = all->work(all->e, item, &job);
        for (int64_t i = 0; i < result.rows; i++) {
            for (int64_t j = 0; j < row.length; j++)
                pod_set(row, j, pod_get(pod_column(result, j), i));
            store_row(all->e, all->e->results, item * result.rows + i, row);
        }
    }
}

static pod_dense_matrix new_matrix(const pod_evaluation *e, int64_t rows, int64_t columns)
{
    int width = pod_dtype_is(e->operands->type.dtype, POD_COMPLEXES) ? 2 : 1;
    double *parts = pod_bulk_alloc(e->scratch, rows * columns * width * sizeof *parts);
    return (pod_dense_matrix){parts, rows, columns, rows, width};
}

static void for_each_matrix(const pod_evaluation *e, bool needs_spare, decomposition *work)
{
    const pod_type *type = &e->operands->type;
    int64_t m = type->dims[type->rank - 2], n = type->dims[type->rank - 1];
    int64_t elements = pod_type_elements(type), count = elements / (m * n);
    int parts = pod_parallel_parts(e->mxu->threads, count, elements);
    pod_matrix_job *jobs = POD_NEW(e->scratch, pod_matrix_job, parts);
    pod_dense_matrix *rows = POD_NEW(e->scratch, pod_dense_matrix, parts);
    for (int part = 0; part < parts; part++) {
        jobs[part] = (pod_matrix_job){.threads = parts == 1 ? e->mxu->threads : 1,
                                      .a = new_matrix(e, m, n),
                                      .spare = new_matrix(e, m, needs_spare ? n : 0),
                                      .room = new_matrix(e, m, POD_ROOM_COLUMNS)};
        rows[part] = new_matrix(e, n, 1);
    }
    pod_parallel(parts, count, work_on_each, &(batch){e, work, jobs, rows});
}

static int64_t row_length(const pod_tensor *tensor)
{
    return tensor->type.dims[tensor->type.rank - 1];
}

static pod_dense_matrix factorise_qr(const pod_evaluation *e, int64_t item, pod_matrix_job *job)
{
    pod_factorise_qr(job);
    store_row(e, &e->results[1], item, pod_taus(job, row_length(&e->results[1])));
    return job->a;
}

void pod_evaluate_qr(const pod_evaluation *e)
{
    for_each_matrix(e, false, factorise_qr);
}

static pod_dense_matrix multiply_reflectors(const pod_evaluation *e, int64_t item,
                                            pod_matrix_job *job)
{
    pod_dense_vector taus = pod_taus(job, row_length(&e->operands[1]));
    load_row(e, &e->operands[1], item, taus);
    pod_multiply_reflectors(job->spare, job->a, taus, job->threads);
    return job->spare;
}

void pod_evaluate_householder_product(const pod_evaluation *e)
{
    for_each_matrix(e, true, multiply_reflectors);
}

static pod_dense_matrix factorise_lu(const pod_evaluation *e, int64_t item, pod_matrix_job *job)
{
    job->pivots = pod_element(&e->results[1], item * row_length(&e->results[1]));
    job->permutation = pod_element(&e->results[2], item * job->a.rows);
    pod_factorise_lu(job);
    return job->a;
}

void pod_evaluate_lu(const pod_evaluation *e)
{
    for_each_matrix(e, false, factorise_lu);
}

static pod_dense_matrix decompose_hermitian(const pod_evaluation *e, int64_t item,
                                            pod_matrix_job *job)
{
    pod_decompose_hermitian(job, e->op->eigh.is_lower, e->op->eigh.sorts);
    store_row(e, &e->results[1], item, pod_eigenvalues(job));
    return job->spare;
}

void pod_evaluate_eigh(const pod_evaluation *e)
{
    for_each_matrix(e, true, decompose_hermitian);
}
