/* The regions that only apply one function, as most reductions and scatters have. */
#ifndef POD_PROGRAM_REDUCER_H
#define POD_PROGRAM_REDUCER_H

#include "program/graph.h"

/* Whether `region` returns add, multiply, maximum, minimum, and, or, or xor of its two arguments,
 * which may then be applied in any order. If so, sets *function. */
bool pod_region_reducer(const pod_block *region, pod_function *function);

/* Whether applying the reducer to a value twice is as good as once. */
static inline bool pod_is_idempotent(pod_function reducer)
{
    return reducer != POD_FN_ADD && reducer != POD_FN_MULTIPLY && reducer != POD_FN_XOR;
}

/* A new region that returns `function` of two scalars of that type. */
pod_block *pod_make_reducer(pod_graph *graph, pod_function function, pod_dtype dtype);

#endif
