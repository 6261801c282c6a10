/* cuBLAS's batched product of column-major matrices. It sums in an order of its own. */
#include "stand_in.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { R_32F = 0, R_16BF = 14, COMPUTE_32F = 68 };
enum { GEMM_DEFAULT = -1, GEMM_DEFAULT_TENSOR_OP = 99 };
enum { PEDANTIC_MATH = 2, DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };
enum { ALLOC_FAILED = 3, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
enum { CHAINS = 4 };

typedef struct handle {
    struct handle *next;
    stream *stream;
    int mode;
} handle;

/* Its rows and columns are those of the operand, after any transposition. */
typedef struct matrix {
    uint64_t address;
    int type;
    int64_t rows, columns, row_step, column_step, batch_step;
} matrix;

typedef struct gemm {
    matrix a, b, c;
    int batch;
} gemm;

static handle *handles;

static size_t bytes_of(int type)
{
    return type == R_16BF ? 2 : 4;
}

static size_t extent(const matrix *m, int batch)
{
    return bytes_of(m->type) * (size_t)((batch - 1) * m->batch_step + (m->rows - 1) * m->row_step +
                                        (m->columns - 1) * m->column_step + 1);
}

static float element(int type, const void *data, int64_t at)
{
    uint32_t bits = type == R_16BF ? (uint32_t)((const uint16_t *)data)[at] << 16
                                   : ((const uint32_t *)data)[at];
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Gives `count` vectors of `depth` floats. */
static float *widen(const matrix *m, int index, int64_t count, int64_t step, int64_t depth,
                    int64_t depth_step)
{
    const void *data = reach("a product", m->address, extent(m, index + 1));
    float *wide = zeroed((size_t)(count * depth) * sizeof *wide);
    for (int64_t i = 0; i < count; i++)
        for (int64_t k = 0; k < depth; k++)
            wide[i * depth + k] =
                element(m->type, data, index * m->batch_step + i * step + k * depth_step);
    return wide;
}

static float dot(const float *a, const float *b, int64_t depth)
{
    float chains[CHAINS] = {0};
    for (int64_t k = depth - 1; k >= 0; k--)
        chains[k % CHAINS] = fmaf(a[k], b[k], chains[k % CHAINS]);
    return (chains[0] + chains[2]) + (chains[1] + chains[3]);
}

static void store(int type, void *data, int64_t at, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (type == R_32F)
        ((float *)data)[at] = value;
    else
        ((uint16_t *)data)[at] = isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static void multiply(void *work)
{
    const gemm *g = work;
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    void *c = reach("a product", g->c.address, extent(&g->c, g->batch));
    int64_t depth = g->a.columns, size = (int64_t)bytes_of(g->c.type);
    for (int n = 0; n < g->batch; n++) {
        float *a = widen(&g->a, n, g->a.rows, g->a.row_step, depth, g->a.column_step);
        float *b = widen(&g->b, n, g->b.columns, g->b.column_step, depth, g->b.row_step);
        for (int64_t j = 0; j < g->c.columns; j++) {
            int64_t column = n * g->c.batch_step + j * g->c.column_step;
            for (int64_t i = 0; i < g->c.rows; i++)
                store(g->c.type, c, column + i, dot(a + i * depth, b + j * depth, depth));
            note_written(g->c.address + column * size, g->c.rows * size);
        }
        free(a), free(b);
    }
    fesetenv(&callers);
}

static matrix describe(const char *name, uint64_t address, int type, int is_transposed, int rows,
                       int columns, int leading, long long stride, int batch)
{
    EXPECT(is_transposed == 0 || is_transposed == 1, "cuBLAS: %s has no such operation", name);
    EXPECT(leading >= (is_transposed ? columns : rows),
           "cuBLAS: the leading dimension of %s, %d, is shorter than a column", name, leading);
    EXPECT(address % bytes_of(type) == 0, "cuBLAS: %s is misaligned", name);
    matrix m = {
        address, type, rows, columns, is_transposed ? leading : 1, is_transposed ? 1 : leading,
        stride};
    check_range("cuBLAS", address, extent(&m, batch));
    return m;
}

static bool overlap(const matrix *a, const matrix *b, int batch)
{
    return a->address < b->address + extent(b, batch) && b->address < a->address + extent(a, batch);
}

EXPORTED int cublasGemmStridedBatchedEx(handle *h, int transposes_a, int transposes_b, int m, int n,
                                        int k, const float *alpha, uint64_t a, int a_type, int lda,
                                        long long a_stride, uint64_t b, int b_type, int ldb,
                                        long long b_stride, const float *beta, uint64_t c,
                                        int c_type, int ldc, long long c_stride, int batch,
                                        int compute_type, int algorithm)
{
    ENTER();
    EXPECT(m > 0 && n > 0 && k > 0 && batch > 0, "cuBLAS: a size is not positive");
    EXPECT(a_type == b_type && (a_type == R_32F || a_type == R_16BF) &&
               (c_type == R_32F || c_type == a_type) && compute_type == COMPUTE_32F,
           "the stand-in has only products of f32 or bf16, with sums in f32");
    EXPECT(c_type == R_32F || h->mode & DISALLOW_REDUCED_PRECISION_REDUCTION,
           "cuBLAS: in this math mode, partial sums may be rounded to bf16");
    EXPECT(*alpha == 1 && *beta == 0, "the stand-in has only alpha = 1 and beta = 0");
    EXPECT(algorithm == GEMM_DEFAULT || algorithm == GEMM_DEFAULT_TENSOR_OP,
           "cuBLAS: no such algorithm");
    gemm g = {describe("A", a, a_type, transposes_a, m, k, lda, a_stride, batch),
              describe("B", b, b_type, transposes_b, k, n, ldb, b_stride, batch),
              describe("C", c, c_type, 0, m, n, ldc, c_stride, batch), batch};
    EXPECT(!overlap(&g.c, &g.a, batch) && !overlap(&g.c, &g.b, batch) &&
               (batch == 1 || c_stride >= (long long)ldc * (n - 1) + m),
           "cuBLAS: the results overlap the operands, or each other");
    *(gemm *)defer(h->stream, multiply, sizeof g) = g;
    log_line("gemm %d %d %d %d", batch, m, n, k);
    return SUCCESS;
}

EXPORTED int cublasCreate_v2(handle **out)
{
    ENTER();
    *out = zeroed(sizeof **out);
    (*out)->next = handles;
    handles = *out;
    return SUCCESS;
}

EXPORTED int cublasSetStream_v2(handle *h, stream *s)
{
    ENTER();
    h->stream = s;
    return SUCCESS;
}

EXPORTED int cublasSetMathMode(handle *h, int mode)
{
    h->mode = mode;
    EXPECT((mode & ~(DISALLOW_REDUCED_PRECISION_REDUCTION | PEDANTIC_MATH)) == 0,
           "cuBLAS: math mode %d would round the operands", mode);
    return SUCCESS;
}

EXPORTED const char *cublasGetStatusString(int status)
{
    return status == SUCCESS            ? "success"
           : status == ALLOC_FAILED     ? "the resource allocation failed"
           : status == EXECUTION_FAILED ? "the function failed to launch on the GPU"
           : status == NOT_SUPPORTED    ? "the requested functionality is not supported"
                                        : "an internal operation failed";
}
