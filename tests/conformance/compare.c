/* Whether a result is as near to the reference as it must be. */
#include "tests/conformance/suite.h"

#include <float.h>
#include <inttypes.h>

/* The library's own errors, and what a few steps of arithmetic make of them. */
static const double LIBRARY_ERROR = 0x1p-40;
/* Of so many narrower results, one may be rounded the other way for that. */
enum { ELEMENTS_PER_SLIP = 100 };

static int parts_of(pod_tensor x)
{
    return pod_dtype_is(x.type.dtype, POD_COMPLEXES) ? 2 : 1;
}

static double part_at(pod_tensor x, int64_t part)
{
    return pod_load_real(pod_part_dtype(x.type.dtype), x.data, part);
}

static uint64_t bits_at(pod_tensor x, int64_t part)
{
    uint64_t bits = 0;
    int bytes = pod_dtypes[pod_part_dtype(x.type.dtype)].bytes;
    memcpy(&bits, (char *)x.data + part * bytes, bytes);
    return bits;
}

/* Of `count` real parts, without infinities and NaNs. */
static double largest_of(pod_tensor x, int64_t first, int64_t count)
{
    double largest = 0;
    for (int64_t i = first; i < first + count; i++)
        largest = isfinite(part_at(x, i)) ? fmax(largest, fabs(part_at(x, i))) : largest;
    return largest;
}

const char *element_text(pod_tensor x, int64_t at)
{
    pod_strings parts = {0};
    for (int64_t i = at * parts_of(x); i < (at + 1) * parts_of(x); i++)
        POD_PUSH(arena, &parts,
                 pod_format(arena, "%.17g (%#" PRIx64 ")", part_at(x, i), bits_at(x, i)));
    return pod_join(arena, &parts, " + i ");
}

static bool has_open_sign(const leeway *allowed, int64_t part)
{
    for (int i = 0; i < POD_COUNT(allowed->operands); i++) {
        const pod_tensor *z = allowed->operands[i];
        if (z && (isnan(part_at(*z, part)) || isnan(part_at(*z, part ^ 1))))
            return true;
    }
    return false;
}

int64_t first_difference(pod_tensor got, pod_tensor want, const leeway *allowed)
{
    int parts = parts_of(want);
    int64_t count = pod_type_elements(&want.type) * parts, slips = 0;
    double least = allowed->least_scale;
    bool is_exact = !allowed->uses_library || pod_dtype_is_integer(want.type.dtype) ||
                    strcmp(suite.backend, "cpu") == 0;
    for (int64_t i = 0; i < count; i++) {
        if (bits_at(got, i) == bits_at(want, i))
            continue;
        if (!is_exact && has_open_sign(allowed, i) && part_at(got, i) == -part_at(want, i))
            continue;
        double error = fabs(part_at(got, i) - part_at(want, i));
        bool is_zeros_sign = error == 0 && least == 0;
        if (is_exact || is_zeros_sign)
            return i / parts;
        double scale = fmax(fmax(least, DBL_MIN), largest_of(want, i / parts * parts, parts));
        bool is_neighbour = bits_at(got, i) - bits_at(want, i) + 1 <= 2;
        if (!(error <= LIBRARY_ERROR * scale) &&
            !(is_neighbour && ++slips <= 1 + count / ELEMENTS_PER_SLIP))
            return i / parts;
    }
    return -1;
}

/* In any order, a sum of n terms errs by at most n roundings of the sum of their magnitudes
 * (Higham, "Accuracy and Stability of Numerical Algorithms", 4.2). Tensor cores truncate, which is
 * twice a rounding, and the reference errs too. */
int64_t first_beyond_reordering(pod_tensor got, pod_tensor want, pod_tensor magnitudes,
                                const leeway *allowed)
{
    int64_t count = pod_type_elements(&want.type);
    double overall = allowed->fast_share * largest_of(want, 0, count);
    for (int64_t i = 0; i < count; i++) {
        double a = value_at(got, i), b = value_at(want, i);
        double magnitude = allowed->terms ? value_at(magnitudes, i) : 0;
        double bound = overall + (double)allowed->terms * (3 * 0x1p-24 * magnitude + FLT_MIN) +
                       2 * pod_dtype_roundoff(want.type.dtype) * fabs(b);
        if (isfinite(b) ? !(fabs(a - b) <= bound) : bits_at(got, i) != bits_at(want, i))
            return i;
    }
    return -1;
}
