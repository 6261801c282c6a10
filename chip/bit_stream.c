#include "chip/bit_stream.h"

#include "base/units.h"

/* The first dimension of even size, or else the first of the largest. */
static int paired_dim(const pod_type *type)
{
    int largest = 0;
    for (int d = 0; d < type->rank; d++) {
        if (type->dims[d] % 2 == 0)
            return d;
        largest = type->dims[d] > type->dims[largest] ? d : largest;
    }
    return largest;
}

pod_bit_stream pod_bit_stream_of(const pod_op *op)
{
    const pod_type *whole = op->rng.whole ? op->rng.whole : pod_result_type(op, 1);
    int64_t elements = pod_type_elements(whole);
    pod_bit_stream s = {.state_words = (int)pod_result_type(op, 0)->dims[0],
                        .is_wide = pod_dtypes[whole->dtype].bytes == 8,
                        .length = 1,
                        .inner = 1};
    if (!s.is_wide && whole->rank > 0 && elements > 0) {
        int dim = paired_dim(whole);
        s.length = whole->dims[dim];
        for (int d = dim + 1; d < whole->rank; d++)
            s.inner *= whole->dims[d];
    }
    s.draws = op->rng.algorithm == POD_RNG_THREE_FRY
                  ? elements / s.length * pod_ceil_div(s.length, 2)
                  : pod_ceil_div(elements, s.is_wide ? 2 : 4);
    return s;
}
