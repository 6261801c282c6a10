/* Some ops compute in double complex whatever their type, and round each result once. */
#ifndef POD_CHIP_CPU_OPS_DOUBLE_COMPLEX_H
#define POD_CHIP_CPU_OPS_DOUBLE_COMPLEX_H

#include "chip/cpu/ops/evaluators.h"

#include <complex.h>
#include <math.h>

/* Elements [first, first + count) of an operand. */
static inline void pod_load_operand(const pod_evaluation *e, int operand, int64_t first,
                                    int64_t count, double complex *to)
{
    const pod_tensor *from = &e->operands[operand];
    pod_convert(POD_C128, to, from->type.dtype, pod_element(from, first), count, e->mxu->numerics);
}

/* Hosts differ in the sign and the payload of the NaN that an operation gives. */
static inline void pod_settle_nans(double *parts, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        parts[i] = isnan(parts[i]) ? NAN : parts[i];
}

/* Stores such elements of the one result. A real one takes the real parts. */
static inline void pod_store_result(const pod_evaluation *e, int64_t first, int64_t count,
                                    double complex *from)
{
    pod_settle_nans((double *)from, 2 * count);
    pod_convert(e->results->type.dtype, pod_element(e->results, first), POD_C128, from, count,
                e->mxu->numerics);
}

/* Room for `count` numbers, for each of `parts` threads. */
static inline double complex **pod_complex_scratch(const pod_evaluation *e, int parts,
                                                   int64_t count)
{
    double complex **rooms = POD_NEW(e->scratch, double complex *, parts);
    for (int part = 0; part < parts; part++)
        rooms[part] = pod_bulk_alloc(e->scratch, count * sizeof **rooms);
    return rooms;
}

#endif
