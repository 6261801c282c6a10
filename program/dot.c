#include "program/dot.h"

pod_dims pod_dot_free_dims(const pod_dot *dot, pod_side side, int rank)
{
    pod_dims dims = {0};
    for (int d = 0; d < rank; d++)
        if (pod_dims_find(&dot->batch[side], d) < 0 &&
            pod_dims_find(&dot->contracting[side], d) < 0)
            dims.at[dims.count++] = d;
    return dims;
}

static void append_dims(pod_type *to, const pod_type *from, pod_dims dims)
{
    for (int i = 0; i < dims.count; i++)
        to->dims[to->rank++] = from->dims[dims.at[i]];
}

pod_type pod_dot_type(const pod_dot *dot, const pod_type *lhs, const pod_type *rhs, pod_dtype dtype)
{
    pod_type type = {.dtype = dtype};
    append_dims(&type, lhs, dot->batch[POD_LHS]);
    append_dims(&type, lhs, pod_dot_free_dims(dot, POD_LHS, lhs->rank));
    append_dims(&type, rhs, pod_dot_free_dims(dot, POD_RHS, rhs->rank));
    return type;
}

static int64_t elements_along(const pod_type *type, pod_dims dims)
{
    int64_t elements = 1;
    for (int i = 0; i < dims.count; i++)
        elements *= type->dims[dims.at[i]];
    return elements;
}

pod_dot_size pod_dot_size_of(const pod_dot *dot, const pod_type *lhs, const pod_type *rhs)
{
    return (pod_dot_size){
        .batch = elements_along(lhs, dot->batch[POD_LHS]),
        .rows = elements_along(lhs, pod_dot_free_dims(dot, POD_LHS, lhs->rank)),
        .depth = elements_along(lhs, dot->contracting[POD_LHS]),
        .columns = elements_along(rhs, pod_dot_free_dims(dot, POD_RHS, rhs->rank)),
    };
}

double pod_dot_flops(pod_dot_size size)
{
    return 2.0 * (double)size.batch * (double)size.rows * (double)size.depth * (double)size.columns;
}
