/* Fourier transforms, in double precision and one dimension at a time. */
#include "base/units.h"
#include "chip/cpu/ops/double_complex.h"
#include "chip/cpu/ops/parallel.h"
#include "chip/linalg/fft_tables.h"

/* One item of the batch has `rows` rows along its last dimension. */
typedef struct transform {
    const pod_evaluation *e;
    int last; /* of the tables */
    pod_fft_tables tables[POD_MAX_FFT_RANK];
    int64_t rows, spectrum_width;
    double complex **spectra, **lines; /* scratch, by thread */
} transform;

/* Along all dimensions but the last. */
static void transform_columns(const transform *t, double complex *spectrum, double complex *line)
{
    int64_t stride = t->spectrum_width, count = t->rows * t->spectrum_width;
    for (int d = t->last - 1; d >= 0; d--) {
        int64_t length = t->tables[d].length;
        for (int64_t i = 0; i < count / length; i++) {
            double complex *column = spectrum + i / stride * stride * length + i % stride;
            for (int64_t k = 0; k < length; k++)
                line[k] = column[k * stride];
            pod_transform_line(&t->tables[d], line);
            for (int64_t k = 0; k < length; k++)
                column[k * stride] = line[k];
        }
        stride *= length;
    }
}

static void run_forward(const void *context, int64_t first, int64_t end, int part)
{
    const transform *t = context;
    const pod_fft_tables *tables = &t->tables[t->last];
    double complex *spectrum = t->spectra[part], *line = t->lines[part];
    int64_t width = t->spectrum_width, count = t->rows * width;
    for (int64_t item = first; item < end; item++) {
        for (int64_t row = 0; row < t->rows; row++) {
            pod_load_operand(t->e, 0, (item * t->rows + row) * tables->length, tables->length,
                             line);
            pod_transform_line(tables, line);
            memcpy(spectrum + row * width, line, width * sizeof *line);
        }
        transform_columns(t, spectrum, line);
        pod_store_result(t->e, item * count, count, spectrum);
    }
}

/* The half of a real signal's spectrum that is left out mirrors the other. */
static void run_inverse(const void *context, int64_t first, int64_t end, int part)
{
    const transform *t = context;
    const pod_fft_tables *tables = &t->tables[t->last];
    double complex *spectrum = t->spectra[part], *line = t->lines[part];
    int64_t width = t->spectrum_width, count = t->rows * width, length = tables->length;
    for (int64_t item = first; item < end; item++) {
        pod_load_operand(t->e, 0, item * count, count, spectrum);
        transform_columns(t, spectrum, line);
        for (int64_t row = 0; row < t->rows; row++) {
            const double complex *kept = spectrum + row * width;
            for (int64_t k = 0; k < length; k++)
                line[k] = k < width ? kept[k] : conj(kept[length - k]);
            pod_transform_line(tables, line);
            for (int64_t k = 0; k < length; k++)
                line[k] /= (double)(t->rows * length);
            pod_store_result(t->e, (item * t->rows + row) * length, length, line);
        }
    }
}

void pod_evaluate_fft(const pod_evaluation *e)
{
    const pod_fft *fft = &e->op->fft;
    bool is_inverse = fft->kind == POD_IFFT || fft->kind == POD_IRFFT;
    const pod_type *spectra = is_inverse ? &e->operands->type : &e->results->type;
    transform t = {.e = e,
                   .last = fft->rank - 1,
                   .rows = 1,
                   .spectrum_width = spectra->dims[spectra->rank - 1]};
    for (int d = 0; d < fft->rank - 1; d++)
        t.rows *= fft->lengths[d];
    int64_t longest = 0;
    for (int d = 0; d < fft->rank; d++) {
        t.tables[d] = pod_make_fft_tables(e->scratch, fft->lengths[d], is_inverse ? 1 : -1);
        longest = pod_max(longest, t.tables[d].padded);
    }
    int64_t elements = pod_type_elements(spectra), batch = elements / (t.rows * t.spectrum_width);
    int parts = pod_parallel_parts(e->mxu->threads, batch, elements);
    t.spectra = pod_complex_scratch(e, parts, t.rows * t.spectrum_width);
    t.lines = pod_complex_scratch(e, parts, longest);
    pod_parallel(parts, batch, is_inverse ? run_inverse : run_forward, &t);
}
