/* Discrete Fourier transforms. */
#include "program/op_def.h"

#include <math.h>

static pod_status verify(const pod_verifier *v)
{
    const pod_fft *fft = &v->op->fft;
    pod_type signal = *pod_operand_type(v->op, 0);
    pod_dtype part = pod_part_dtype(signal.dtype);
    POD_REQUIRE(v, part == POD_F32 || part == POD_F64, "it is not defined on %s",
                pod_dtypes[signal.dtype].name);
    POD_REQUIRE(v, fft->rank <= signal.rank,
                "%s has fewer dimensions than the %d that it transforms", pod_type_text(v, &signal),
                fft->rank);
    for (int i = 0; i < fft->rank; i++) {
        POD_REQUIRE(v, fft->lengths[i] >= 0, "its length is negative");
        signal.dims[signal.rank - fft->rank + i] = fft->lengths[i];
    }
    pod_type spectrum = pod_retype(&signal, part == POD_F32 ? POD_C64 : POD_C128);
    signal.dtype = spectrum.dtype;
    if (fft->kind == POD_RFFT || fft->kind == POD_IRFFT) {
        int64_t length = fft->lengths[fft->rank - 1];
        signal.dtype = part;
        spectrum.dims[spectrum.rank - 1] = length > 0 ? length / 2 + 1 : 0;
    }
    bool is_inverse = fft->kind == POD_IFFT || fft->kind == POD_IRFFT;
    POD_TRY(pod_require_operand(v, 0, is_inverse ? spectrum : signal));
    return pod_require_result(v, 0, is_inverse ? signal : spectrum);
}

static void print(pod_printer *p, const pod_op *op)
{
    static const char *const kinds[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
    pod_print(p, " %s rank=%d", kinds[op->fft.kind], op->fft.rank);
}

static void find_factors(const pod_op *op, pod_rule *rule)
{
    pod_share_batch(op, rule, pod_operand_type(op, 0)->rank - op->fft.rank);
}

/* The customary count: 5 log2(n) for each complex number of a transform of n points. */
static double vector_ops(const pod_op *op)
{
    const pod_type *spectrum =
        op->fft.kind == POD_IRFFT ? pod_operand_type(op, 0) : pod_result_type(op, 0);
    double points = 1;
    for (int i = 0; i < op->fft.rank; i++)
        points *= (double)op->fft.lengths[i];
    return 5 * (double)pod_type_elements(spectrum) * log2(fmax(points, 1));
}

const pod_op_def pod_fft_def = {
    .name = "fft",
    .operand_count = 1,
    .result_count = 1,
    .verify = verify,
    .print = print,
    .can_merge = true,
    .find_factors = find_factors,
    .vector_ops = vector_ops,
};
