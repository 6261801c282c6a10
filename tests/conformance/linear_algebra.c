/* Transforms and decompositions. No bit of them may differ, since the host makes the sines. */
#include "tests/conformance/suite.h"

static void add_fft(program *p, pod_dtype part, pod_fft fft)
{
    pod_type spectrum = {part == POD_F32 ? POD_C64 : POD_C128, 1 + fft.rank, {3}};
    memcpy(&spectrum.dims[1], fft.lengths, fft.rank * sizeof *fft.lengths);
    pod_type signal = spectrum;
    if (fft.kind == POD_RFFT || fft.kind == POD_IRFFT) {
        signal.dtype = part;
        spectrum.dims[fft.rank] = spectrum.dims[fft.rank] / 2 + 1;
    }
    bool is_inverse = fft.kind == POD_IFFT || fft.kind == POD_IRFFT;
    pod_value *x = input(p, is_inverse ? spectrum : signal, ordinary);
    pod_value *y = make(&p->m, POD_OP_FFT, OPERANDS(x), is_inverse ? &signal : &spectrum);
    y->op->fft = fft;
    expect(p, y);
}

/* A heavy diagonal keeps rounding errors small. The last matrix has none, if `is_last_light`. */
static pod_value *matrices(program *p, pod_dtype dtype, int rows, int columns, bool is_last_light)
{
    enum { BATCH = 2 };
    pod_tensor a = pod_tensor_random(arena, &TYPE(dtype, BATCH, rows, columns), p->m.random);
    for (int n = 0; n < BATCH - is_last_light; n++)
        for (int i = 0; i < rows && i < columns; i++)
            pod_store_real(dtype, a.data, (n * rows + i) * columns + i, rows + 2 * i);
    return given(p, a);
}

static pod_op *add_decomposition(program *p, pod_opcode code, pod_value *a, pod_type second)
{
    pod_op *op = make(&p->m, code, OPERANDS(a), &a->type)->op;
    pod_add_result(p->m.b.graph, op, &second);
    if (code == POD_OP_LU)
        pod_add_result(p->m.b.graph, op, &TYPE(POD_I32, 2, a->type.dims[1]));
    expect(p, op->results.items[0]);
    return op;
}

static void add_decompositions(program *p, pod_dtype dtype, int n, int variant)
{
    maker *m = &p->m;
    pod_value *square = matrices(p, dtype, n, n, false), *tall = matrices(p, dtype, n + 3, n, true);
    /* The light matrix is not positive definite, and so gives NaN. */
    pod_value *factor =
        make(m, POD_OP_CHOLESKY, OPERANDS(matrices(p, dtype, n, n, true)), &square->type);
    factor->op->is_lower = variant % 2;
    expect(p, factor);

    bool is_left = variant / 2 % 2;
    pod_value *b = input(p, TYPE(dtype, 2, is_left ? n : 5, is_left ? 5 : n), ordinary);
    pod_value *x = make(m, POD_OP_TRIANGULAR_SOLVE, OPERANDS(square, b), &b->type);
    x->op->solve = (pod_triangular_solve){is_left, variant % 2, variant % 5 == 4, variant % 3};
    expect(p, x);

    const pod_op *qr = add_decomposition(p, POD_OP_QR, tall, TYPE(dtype, 2, n));
    expect(p, make(m, POD_OP_HOUSEHOLDER_PRODUCT, qr->results.items, 2, &tall->type));
    add_decomposition(p, POD_OP_LU, variant % 2 ? matrices(p, dtype, n, n + 2, true) : tall,
                      TYPE(POD_I32, 2, n));
    add_decomposition(p, POD_OP_EIGH, square, TYPE(pod_part_dtype(dtype), 2, n))->eigh =
        (pod_eigh){.is_lower = variant % 2, .sorts = variant % 3 != 2};
}

void check_linear_algebra(void)
{
    static const pod_fft transforms[] = {{POD_FFT, 1, {64}},        {POD_IRFFT, 2, {6, 17}},
                                         {POD_IFFT, 3, {3, 1, 10}}, {POD_RFFT, 1, {101}},
                                         {POD_RFFT, 2, {4, 4096}},  {POD_IFFT, 1, {1000}}};
    static const pod_dtype dtypes[] = {POD_F32, POD_C64, POD_F64, POD_C128, POD_BF16, POD_F32};
    static const int sizes[] = {9, 6, 33, 12, 1, 70};
    program *p = new_program("x=1", 1);
    for (int i = 0; i < few_or_many(2, POD_COUNT(transforms)); i++)
        add_fft(p, i % 3 == 2 ? POD_F64 : POD_F32, transforms[i]);
    for (int i = 0; i < few_or_many(1, POD_COUNT(dtypes)); i++)
        add_decompositions(p, dtypes[i], sizes[i], i);
    check_program(p);
}
