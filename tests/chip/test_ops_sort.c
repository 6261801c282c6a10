#include "tests/chip/ops.h"

static pod_tensor places_along(pod_type type, int dim)
{
    type.dtype = POD_I32;
    test_op t = op_of(POD_OP_IOTA, NULL, 0, &type, 1);
    t.op->dim = dim;
    return *run(t);
}

/* Gives the keys in falling order, and where each came from. An element's rank is the number of
 * those that come before it. */
static void plain_sort(pod_tensor keys, int dim, pod_tensor *sorted)
{
    sorted[0] = pod_tensor_alloc(arena, &keys.type);
    sorted[1] = places_along(keys.type, dim);
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(&keys.type, strides);
    const int16_t *key = keys.data;
    for (int64_t i = 0; i < pod_type_elements(&keys.type); i++) {
        int64_t own = position_of(keys.type, i).at[dim], first = i - own * strides[dim], to = first;
        for (int64_t j = 0, at = first; j < keys.type.dims[dim]; j++, at += strides[dim])
            to += key[at] > key[i] || (key[at] == key[i] && j < own) ? strides[dim] : 0;
        ((int16_t *)sorted[0].data)[to] = key[i];
        ((int32_t *)sorted[1].data)[to] = (int32_t)own;
    }
}

static void sorts_stably_along_any_dimension(void)
{
    pod_random random = {1};
    for (int trial = 0; trial < 100; trial++) {
        test_context("trial %d", trial);
        int rank = 1 + trial % 3, dim = pod_random_below(&random, rank);
        pod_type type = trial == 1 ? TYPE(POD_I16, 257, 256)
                                   : random_type(POD_I16, rank, rank == 1 ? 700 : 14, &random);
        pod_tensor operands[] = {whole_numbers(type, -5, 5, &random), places_along(type, dim)},
                   want[2];
        pod_type types[] = {type, operands[1].type};
        test_op t = OP(POD_OP_SORT, operands, types);
        t.op->dim = dim;
        t.mxu.threads = 2;
        pod_builder region = add_region(t, (pod_dtype[]){POD_I16, POD_I16, POD_I32, POD_I32}, 4);
        pod_value **arguments = region.block->arguments.items;
        POD_PUSH(arena, &region.block->results,
                 COMPARE(&region, POD_GT, arguments[0], arguments[1]));
        pod_tensor *got = run(t);
        plain_sort(operands[0], dim, want);
        CHECK_SAME(got[0], want[0]);
        CHECK_SAME(got[1], want[1]);
    }
}

static pod_tensor *top_k(pod_tensor x, int k)
{
    pod_type types[] = {x.type, x.type};
    types[0].dims[x.type.rank - 1] = types[1].dims[x.type.rank - 1] = k;
    types[1].dtype = POD_I32;
    return run(op_of(POD_OP_TOP_K, &x, 1, types, 2));
}

static void top_k_is_the_start_of_a_stable_sort(void)
{
    pod_random random = {2};
    for (int trial = 0; trial < 40; trial++) {
        test_context("trial %d", trial);
        pod_tensor x = whole_numbers(random_type(POD_I16, 2, trial % 2 ? 9 : 60, &random), -9, 9,
                                     &random),
                   want[2];
        pod_tensor *got = top_k(x, pod_random_below(&random, (int)x.type.dims[1] + 1));
        plain_sort(x, 1, want);
        for (int k = 0; k < 2; k++)
            CHECK_SAME(got[k], pod_tensor_window(arena, &want[k], (int64_t[]){0, 0}, &got[k].type));
    }
}

/* As JAX 0.10 does. */
static void top_k_ranks_floats_in_total_order(void)
{
    CHECK_VALUES(top_k(TENSOR(TYPE(POD_F32, 6), 0, -0.0, NAN, -INFINITY, 1, 0), 6)[1], 2, 4, 0, 5,
                 1, 3);
}

TEST_MAIN(TEST(sorts_stably_along_any_dimension), TEST(top_k_is_the_start_of_a_stable_sort),
          TEST(top_k_ranks_floats_in_total_order))
