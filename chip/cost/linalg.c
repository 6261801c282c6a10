/* Each op costs the sum of the ops that XLA's expander makes of it (xla/hlo/transforms/expanders).
 * The blocked algorithms take a panel of 128 columns at a time. A loop works through the panel's
 * columns on the vector unit, and then matmuls at the highest precision update the rest of the
 * matrix. The loops have static shapes, so each trip works on the whole panel. For all but large
 * matrices, most of the time is the overhead of launching the loops' fusions. */
#include "chip/cost/linalg.h"

#include "base/units.h"
#include "chip/cost/memory_spaces.h"

#include <math.h>

enum { PANEL_COLUMNS = 128 };

typedef struct tally {
    const pod_chip_spec *chip;
    pod_dtype dtype;
    int64_t batch;
    pod_cost *total;
    pod_status status; /* the first failure */
    pod_error *err;
} tally;

static double bytes_of(const tally *t, int64_t rows, int64_t columns)
{
    return (double)t->batch * (double)rows * (double)columns * pod_dtypes[t->dtype].bytes;
}

static void add_vector_work(tally *t, int64_t runs, double ops, double hbm_bytes)
{
    pod_cost part =
        pod_vector_cost(t->chip, (int64_t)fmin(ops, 0x1p62), (int64_t)fmin(hbm_bytes, 0x1p62));
    pod_append_cost(t->total, &part, runs);
}

/* A fusion in a loop of `trips`, with `ops` operations for each element of a block. The block stays
 * in VMEM if it fits, and is otherwise read and written in each trip. */
static void add_passes(tally *t, int64_t trips, int64_t rows, int64_t columns, int ops)
{
    double bytes = bytes_of(t, rows, columns), elements = bytes / pod_dtypes[t->dtype].bytes;
    int real_products = pod_dtype_is(t->dtype, POD_COMPLEXES) ? 4 : 1;
    add_vector_work(t, trips, elements * ops * real_products,
                    bytes > (double)pod_spare_vmem_bytes(t->chip) ? 2 * bytes : 0);
}

static void add_matmuls(tally *t, int64_t runs, int64_t rows, int64_t depth, int64_t columns)
{
    if (rows == 0 || depth == 0 || columns == 0 || t->status != POD_OK)
        return;
    pod_dot_work work = {.size = {t->batch, rows, depth, columns},
                         .dtype = t->dtype,
                         .result_dtype = t->dtype,
                         .precision = POD_PRECISION_HIGHEST};
    pod_cost part;
    t->status = pod_dot_cost(t->chip, work, &part, t->err);
    if (t->status == POD_OK)
        pod_append_cost(t->total, &part, runs);
}

/* All the diagonal blocks are inverted together, a row in each trip. Then each block of unknowns
 * takes two matmuls: one removes the known part, and one applies the inverse. */
static void add_solve(tally *t, int64_t n, int64_t systems)
{
    if (systems == 0)
        return;
    int64_t side = pod_min(n, PANEL_COLUMNS);
    add_passes(t, side, pod_round_up(n, side), side, 2);
    for (int64_t i = 0; i < n; i += side) {
        int64_t k = pod_min(side, n - i);
        add_matmuls(t, 1, k, i, systems);
        add_matmuls(t, 1, k, k, systems);
    }
}

/* Each panel is updated from those on its left. A trip squares the diagonal block's factor so far,
 * and finds one more column of it. A solve gives the rest of the panel. */
static void add_cholesky(tally *t, int64_t n)
{
    for (int64_t i = 0; i < n; i += PANEL_COLUMNS) {
        int64_t k = pod_min(PANEL_COLUMNS, n - i);
        add_matmuls(t, 1, n - i, i, k);
        add_matmuls(t, k, k, k, k);
        add_passes(t, k, k, k, 3);
        add_solve(t, k, n - i - k);
    }
}

/* Combines a panel's k reflectors as I + Y T Y^H, and applies that to `columns` columns. */
static void add_block_reflector(tally *t, int64_t rows, int64_t k, int64_t columns)
{
    if (columns == 0)
        return;
    add_matmuls(t, 1, k, rows, k);
    add_passes(t, k, k, k, 2);
    add_matmuls(t, 1, k, rows, columns);
    add_matmuls(t, 1, k, k, columns);
    add_matmuls(t, 1, rows, k, columns);
}

/* A trip takes its column's norm, scales it to v, finds v^H A, and updates the panel. */
static void add_qr(tally *t, int64_t m, int64_t n)
{
    for (int64_t i = 0; i < pod_min(m, n); i += PANEL_COLUMNS) {
        int64_t k = pod_min(PANEL_COLUMNS, pod_min(m, n) - i);
        add_passes(t, 2 * k, m - i, 1, 2);
        add_passes(t, 2 * k, m - i, k, 3);
        add_block_reflector(t, m - i, k, n - i - k);
    }
}

static void add_householder_product(tally *t, int64_t m, int64_t n, const pod_type *taus)
{
    int64_t count = taus->dims[taus->rank - 1];
    for (int64_t i = 0; i < count; i += PANEL_COLUMNS)
        add_block_reflector(t, m - i, pod_min(PANEL_COLUMNS, count - i), n - i);
}

/* XLA's own LU for TPUs is not public, so this is the blocked one that JAX has for other devices. A
 * trip finds the pivot, swaps two rows, and updates the panel. Then the swaps are applied to the
 * whole matrix, a solve gives the panel's rows of U, and a matmul updates the rest. */
static void add_lu(tally *t, int64_t m, int64_t n)
{
    for (int64_t i = 0; i < pod_min(m, n); i += PANEL_COLUMNS) {
        int64_t k = pod_min(PANEL_COLUMNS, pod_min(m, n) - i);
        add_passes(t, k, m - i, 1, 2);
        add_passes(t, k, 2, k, 1);
        add_passes(t, k, m - i, k, 3);
        add_passes(t, 1, m - i, n, 1);
        add_solve(t, k, n - i - k);
        add_matmuls(t, 1, m - i - k, k, n - i - k);
    }
}

/* Jacobi's method, with n / 2 rotations at once. A sweep has n - 1 rounds and a test of
 * convergence. A round finds the angles, rotates the matrix from both sides, and rotates the
 * eigenvectors. The sweeps depend on the data; Brent and Luk (1985) found that their number grows
 * as log n. */
static void add_eigh(tally *t, int64_t n)
{
    int64_t sweeps = 1;
    while (INT64_C(1) << sweeps < n)
        sweeps++;
    add_passes(t, sweeps * (n - 1), n, 1, 4 * pod_functions[POD_FN_SQRT].alu_ops);
    add_passes(t, sweeps * (n - 1), n, n, 6);
    add_passes(t, sweeps * (n - 1), n, n, 3);
    add_passes(t, sweeps, n, n, 4);
}

bool pod_op_is_linalg(const pod_op *op)
{
    return op->code == POD_OP_CHOLESKY || op->code == POD_OP_TRIANGULAR_SOLVE ||
           op->code == POD_OP_QR || op->code == POD_OP_HOUSEHOLDER_PRODUCT ||
           op->code == POD_OP_LU || op->code == POD_OP_EIGH;
}

pod_status pod_linalg_cost(const pod_chip_spec *chip, const pod_op *op, pod_cost *out,
                           pod_error *err)
{
    const pod_type *a = pod_operand_type(op, 0), *result = pod_result_type(op, 0);
    int64_t m = a->dims[a->rank - 2], n = a->dims[a->rank - 1];
    *out = (pod_cost){.window_share = 1};
    if (pod_type_elements(result) == 0)
        return POD_OK;
    tally t = {chip, a->dtype, pod_type_elements(a) / (m * n), out, POD_OK, err};
    /* The work is done in place, on a copy. */
    add_vector_work(&t, 1, 0, (double)pod_type_bytes(a) + (double)pod_type_bytes(result));
    if (op->code == POD_OP_CHOLESKY)
        add_cholesky(&t, n);
    else if (op->code == POD_OP_TRIANGULAR_SOLVE)
        add_solve(&t, n, pod_type_elements(result) / (t.batch * n));
    else if (op->code == POD_OP_QR)
        add_qr(&t, m, n);
    else if (op->code == POD_OP_HOUSEHOLDER_PRODUCT)
        add_householder_product(&t, m, n, pod_operand_type(op, 1));
    else if (op->code == POD_OP_LU)
        add_lu(&t, m, n);
    else
        add_eigh(&t, n);
    return t.status;
}
