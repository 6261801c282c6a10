/* The ops that chip/linalg/ computes, with a block for each matrix or line. */
#include "base/units.h"
#include "chip/cuda/lowerings.h"
#include "chip/cuda/scalar.h"
#include "chip/cuda/signature.h"
#include "chip/cuda/text.h"
#include "chip/linalg/fft_tables.h"
#include "chip/linalg/matrix.h"

#include <inttypes.h>

/* Each block has room of its own, so there are no more than about fill a GPU. */
enum { WARP_THREADS = 32, MOST_THREADS = 256, MOST_GRID_THREADS = 1 << 17 };

/* One kernel, as it is written. */
typedef struct teams {
    pod_cuda_planner *p;
    pod_cuda_text text;
    pod_cuda_arguments arguments;
    int argument_count;
    int64_t items, blocks;
    int threads;
} teams;

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void take(teams *t, const char *name, pod_cuda_array array, bool is_written)
{
    t->arguments.at[t->argument_count++] =
        (pod_cuda_argument){.name = name, .array = array, .is_written = is_written};
}

static void take_rooms(teams *t, pod_dtype dtype, int64_t each)
{
    take(t, "rooms", pod_cuda_temporary(t->p, (pod_type){dtype, 2, {t->blocks, each}}), true);
}

static void write_narrowing(teams *t, const char *name, pod_dtype dtype)
{
    pod_cuda_line(&t->text, "auto %s = [](pod_c128 z) {\nreturn %s;\n};", name,
                  pod_cuda_convert(t->p->arena, t->p->numerics, dtype, POD_C128, "z"));
}

/* An item has work for `members` threads at once. */
static teams begin(pod_cuda_planner *p, pod_cuda_array operand, pod_cuda_array result,
                   int64_t items, int64_t members)
{
    teams t = {.p = p, .text = {.arena = p->arena}, .items = items};
    t.threads = (int)pod_min(pod_round_up(pod_max(members, 1), WARP_THREADS), MOST_THREADS);
    t.blocks = pod_min(items, MOST_GRID_THREADS / t.threads);
    take(&t, "operand", operand, false);
    take(&t, "result", result, true);
    pod_cuda_line(&t.text, "auto widen = [](%s x) {\nreturn %s;\n};",
                  pod_cuda_ctype(operand.type.dtype),
                  pod_cuda_convert(p->arena, p->numerics, POD_C128, operand.type.dtype, "x"));
    write_narrowing(&t, "narrow", result.type.dtype);
    return t;
}

static void end(const teams *t, const char *stem)
{
    pod_cuda_kernel kernel = {
        .stem = stem, .header = "linalg.h", .body = pod_cuda_body(&t->text), .threads = t->threads};
    pod_cuda_call_named(t->p, kernel, t->blocks, &t->arguments);
}

static void end_with_each_item(teams *t, const char *stem, const char *work)
{
    pod_cuda_line(&t->text,
                  "for (int64_t item = blockIdx.x; item < %" PRId64 "; item += gridDim.x) {\n%s\n}",
                  t->items, work);
    end(t, stem);
}

static int64_t length_from_end(pod_cuda_array array, int place)
{
    return array.type.dims[array.type.rank - place];
}

static int64_t count_matrices(pod_cuda_array array)
{
    return pod_type_elements(&array.type) / length_from_end(array, 1) / length_from_end(array, 2);
}

/* ---- fft */

static pod_cuda_array table_of(pod_cuda_planner *p, const pod_c128 *numbers, int64_t count)
{
    return pod_cuda_constant(p, (pod_tensor){{POD_C128, 1, {count}}, (void *)numbers});
}

/* Along dimension `d` of the transform's own. */
static void transform_lines(pod_cuda_planner *p, const pod_fft *fft, int d, pod_cuda_array to,
                            pod_cuda_array from)
{
    bool is_inverse = fft->kind == POD_IFFT || fft->kind == POD_IRFFT;
    pod_fft_tables tables = pod_make_fft_tables(p->arena, fft->lengths[d], is_inverse ? 1 : -1);
    int dim = to.type.rank - fft->rank + d;
    int64_t strides[POD_MAX_RANK], divisor = 1;
    pod_type_strides(&to.type, strides);
    for (int i = 0; is_inverse && d == fft->rank - 1 && i < fft->rank; i++)
        divisor *= fft->lengths[i];
    teams t =
        begin(p, from, to, pod_type_elements(&to.type) / to.type.dims[dim], tables.padded / 2);
    take_rooms(&t, POD_C128, tables.padded);
    if (tables.padded > 1)
        take(&t, "twiddles", table_of(p, tables.twiddles, tables.padded / 2), false);
    if (tables.chirp) {
        take(&t, "chirp", table_of(p, tables.chirp, tables.length), false);
        take(&t, "filter", table_of(p, tables.filter, tables.padded), false);
    }
    pod_cuda_line(&t.text, "pod_fft_tables tables = {%" PRId64 ", %" PRId64 "%s%s};", tables.length,
                  tables.padded, tables.padded > 1 ? ", twiddles" : "",
                  tables.chirp ? ", chirp, filter" : "");
    pod_cuda_line(&t.text,
                  "pod_fft_pass pass = {%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                  ", %" PRId64
                  "};\npod_transform_lines(result, operand, pass, tables, rooms, widen, narrow);",
                  t.items, strides[dim], from.type.dims[dim], to.type.dims[dim], divisor);
    end(&t, "fft");
}

/* As on the CPU, the last dimension comes first forwards and last backwards, and the others go from
 * the back to the front. */
void pod_cuda_lower_fft(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                        const pod_cuda_array *results)
{
    const pod_fft *fft = &op->fft;
    bool is_inverse = fft->kind == POD_IFFT || fft->kind == POD_IRFFT;
    pod_type spectra = pod_retype(is_inverse ? &operands->type : &results->type, POD_C128);
    pod_cuda_array from = *operands;
    for (int turn = 0; turn < fft->rank; turn++) {
        pod_cuda_array to = turn == fft->rank - 1 ? *results : pod_cuda_temporary(p, spectra);
        transform_lines(p, fft, pod_wrap(-1 - turn - is_inverse, fft->rank), to, from);
        from = to;
    }
}

/* ---- triangles */

/* Declares `triangle`, whose room has `more` numbers after those of the team's members. */
static void write_triangle(teams *t, pod_cuda_array a, bool is_lower, int64_t members, int64_t more)
{
    int64_t n = length_from_end(a, 1), each = n * n + members * n + more;
    take_rooms(t, POD_C128, each);
    pod_cuda_line(&t->text,
                  "const int64_t n = %" PRId64 ";\n"
                  "pod_c128 *a = rooms + (int64_t)blockIdx.x * %" PRId64 ";\n"
                  "pod_triangle triangle = {a, n, %s, %s, a + n * n};",
                  n, each, truth(pod_dtype_is(a.type.dtype, POD_FLOATS)), truth(is_lower));
}

void pod_cuda_lower_cholesky(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                             const pod_cuda_array *results)
{
    teams t = begin(p, *operands, *results, count_matrices(*results), length_from_end(*results, 1));
    write_triangle(&t, *operands, op->is_lower, 1, 0);
    end_with_each_item(&t, "cholesky",
                       "pod_load_matrix(pod_as_matrix(a, n * n), operand, item, widen);\n"
                       "pod_factorise_cholesky(triangle);\n"
                       "pod_store_matrix(result, item, pod_as_matrix(a, n * n), narrow);");
}

void pod_cuda_lower_triangular_solve(pod_cuda_planner *p, const pod_op *op,
                                     const pod_cuda_array *operands, const pod_cuda_array *results)
{
    const pod_triangular_solve *how = &op->solve;
    int64_t count = length_from_end(*results, how->is_left ? 1 : 2);
    teams t = begin(p, *operands, *results, count_matrices(*results), count);
    int64_t members = pod_min(count, t.threads);
    take(&t, "sides", operands[1], false);
    write_triangle(&t, *operands, how->is_lower, members, count * length_from_end(*operands, 1));
    pod_cuda_line(&t.text,
                  "pod_systems systems = {triangle, triangle.room + %" PRId64 " * n, %" PRId64
                  ", %s, %s};\npod_dense_matrix b = pod_as_matrix(systems.b, systems.count * n);",
                  members, count, truth(how->is_left), truth(how->has_unit_diagonal));
    end_with_each_item(
        &t, "triangular_solve",
        pod_format(p->arena,
                   "pod_load_matrix(pod_as_matrix(a, n * n), operand, item, widen);\n"
                   "pod_load_matrix(b, sides, item, widen);\n"
                   "pod_solve_triangular(systems, %s, %s);\n"
                   "pod_store_matrix(result, item, b, narrow);",
                   truth(how->transposition != POD_NO_TRANSPOSE),
                   truth(how->transposition == POD_ADJOINT)));
}

/* ---- decompositions */

/* Declares `job`, and the sizes `m` and `n` of its matrix. */
static teams begin_job(pod_cuda_planner *p, pod_cuda_array operand, pod_cuda_array result,
                       bool needs_spare)
{
    int64_t m = length_from_end(operand, 2), n = length_from_end(operand, 1);
    int width = pod_dtype_is(operand.type.dtype, POD_COMPLEXES) ? 2 : 1;
    int64_t each = m * (POD_ROOM_COLUMNS + n + (needs_spare ? n : 0)) * width;
    teams t = begin(p, operand, result, count_matrices(operand), n);
    take_rooms(&t, POD_F64, each);
    pod_cuda_line(&t.text,
                  "const int64_t m = %" PRId64 ", n = %" PRId64 ";\nconst int width = %d;\n"
                  "pod_matrix_job job = {};\n"
                  "job.room = {rooms + (int64_t)blockIdx.x * %" PRId64
                  ", m, POD_ROOM_COLUMNS, m, width};\n"
                  "job.a = {pod_column(job.room, POD_ROOM_COLUMNS).parts, m, n, m, width};",
                  m, n, width, each);
    if (needs_spare)
        pod_cuda_line(&t.text, "job.spare = {pod_column(job.a, n).parts, m, n, m, width};");
    return t;
}

static void end_job(teams *t, const char *stem, const char *work, const char *result)
{
    end_with_each_item(t, stem,
                       pod_format(t->p->arena,
                                  "pod_load_matrix(job.a, operand, item, widen);\n%s\n"
                                  "pod_store_matrix(result, item, %s, narrow);",
                                  work, result));
}

void pod_cuda_lower_qr(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                       const pod_cuda_array *results)
{
    (void)op;
    teams t = begin_job(p, *operands, *results, false);
    take(&t, "taus", results[1], true);
    end_job(&t, "qr",
            "pod_factorise_qr(&job);\n"
            "pod_store_matrix(taus, item, pod_as_matrix(pod_taus(&job, m < n ? m : n)), narrow);",
            "job.a");
}

void pod_cuda_lower_householder_product(pod_cuda_planner *p, const pod_op *op,
                                        const pod_cuda_array *operands,
                                        const pod_cuda_array *results)
{
    (void)op;
    teams t = begin_job(p, *operands, *results, true);
    take(&t, "factors", operands[1], false);
    pod_cuda_line(&t.text, "pod_dense_vector taus = pod_taus(&job, %" PRId64 ");",
                  length_from_end(operands[1], 1));
    end_job(&t, "householder_product",
            "pod_load_matrix(pod_as_matrix(taus), factors, item, widen);\n"
            "pod_multiply_reflectors(job.spare, job.a, taus, 1);",
            "job.spare");
}

void pod_cuda_lower_lu(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                       const pod_cuda_array *results)
{
    (void)op;
    teams t = begin_job(p, *operands, *results, false);
    take(&t, "pivots", results[1], true);
    take(&t, "permutations", results[2], true);
    end_job(&t, "lu",
            "job.pivots = pivots + item * (m < n ? m : n);\n"
            "job.permutation = permutations + item * m;\n"
            "pod_factorise_lu(&job);",
            "job.a");
}

void pod_cuda_lower_eigh(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                         const pod_cuda_array *results)
{
    teams t = begin_job(p, *operands, *results, true);
    take(&t, "values", results[1], true);
    write_narrowing(&t, "narrow_value", results[1].type.dtype);
    end_job(&t, "eigh",
            pod_format(p->arena,
                       "pod_decompose_hermitian(&job, %s, %s);\n"
                       "pod_store_matrix(values, item, pod_as_matrix(pod_eigenvalues(&job)), "
                       "narrow_value);",
                       truth(op->eigh.is_lower), truth(op->eigh.sorts)),
            "job.spare");
}
