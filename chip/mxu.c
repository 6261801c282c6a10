#include "chip/mxu.h"

#include "base/units.h"

#include <math.h>

struct pod_kernel {
    const char *name;
};

static const pod_kernel scalar = {"scalar"};

pod_strings pod_kernel_names(pod_arena *arena)
{
    pod_strings names = {0};
    POD_PUSH(arena, &names, scalar.name);
    return names;
}

pod_status pod_kernel_find(pod_arena *arena, const char *name, const pod_kernel **out,
                           pod_error *err)
{
    pod_strings names = pod_kernel_names(arena);
    int choice = 0;
    if (name)
        POD_TRY(pod_choose(arena, "kernel", name, &names, &choice, err));
    *out = &scalar;
    return POD_OK;
}

const char *pod_kernel_name(const pod_kernel *kernel)
{
    return kernel->name;
}

/* As [batch][free][depth], in `dtype`. */
static void *arrange(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot, pod_side side,
                     const pod_tensor *operand, pod_dtype dtype)
{
    pod_dims groups[] = {dot->batch[side], pod_dot_free_dims(dot, side, operand->type.rank),
                         dot->contracting[side]};
    pod_dims order = {0};
    for (int g = 0; g < POD_COUNT(groups); g++)
        for (int i = 0; i < groups[g].count; i++)
            order.at[order.count++] = groups[g].at[i];
    pod_tensor moved = pod_tensor_transpose(arena, operand, &order);
    if (dtype == POD_F32 && mxu->numerics == POD_NUMERICS_TPU &&
        dot->precision == POD_PRECISION_DEFAULT)
        moved = pod_tensor_convert(arena, &moved, POD_BF16, mxu->numerics);
    return pod_tensor_convert(arena, &moved, dtype, mxu->numerics).data;
}

pod_tensor pod_mxu_dot(pod_arena *arena, const pod_mxu *mxu, const pod_dot *dot,
                       const pod_tensor *lhs, const pod_tensor *rhs, pod_dtype result_dtype)
{
    pod_dtype dtype = pod_dtype_is_integer(lhs->type.dtype) ? POD_I32 : POD_F32;
    pod_arena *scratch = pod_arena_child(arena);
    pod_dot_size size = pod_dot_size_of(dot, &lhs->type, &rhs->type);
    pod_type type = pod_dot_type(dot, &lhs->type, &rhs->type, dtype);
    pod_tensor sums = pod_tensor_zeros(scratch, &type);
    void *a = arrange(scratch, mxu, dot, POD_LHS, lhs, dtype);
    void *b = arrange(scratch, mxu, dot, POD_RHS, rhs, dtype);
    for (int64_t at = 0; at < pod_type_elements(&type); at++) {
        int64_t row = at / size.columns;
        int64_t column = row / size.rows * size.columns + at % size.columns;
        for (int64_t step = 0; step < pod_round_up(size.depth, 2); step++) {
            int64_t k = step ^ 1, i = row * size.depth + k, j = column * size.depth + k;
            if (k < size.depth && dtype == POD_I32)
                ((uint32_t *)sums.data)[at] += ((uint32_t *)a)[i] * ((uint32_t *)b)[j];
            else if (k < size.depth)
                ((float *)sums.data)[at] += ((float *)a)[i] * ((float *)b)[j];
        }
    }
    pod_tensor result = pod_tensor_convert(arena, &sums, result_dtype, mxu->numerics);
    pod_arena_destroy(scratch);
    return result;
}
