#include "program/reducer.h"
#include "tests/chip/ops.h"

static test_op reduce_of(pod_tensor x, double initial, pod_dims dims)
{
    pod_tensor operands[] = {x, SCALAR(x.type.dtype, initial)};
    pod_type types[] = {{.dtype = x.type.dtype}};
    for (int d = 0; d < x.type.rank; d++)
        if (pod_dims_find(&dims, d) < 0)
            types->dims[types->rank++] = x.type.dims[d];
    test_op t = OP(POD_OP_REDUCE, operands, types);
    t.op->dims = dims;
    return t;
}

/* a + b * 1, with the 1 from outside the region. */
static void add_roundabout_sum(test_op t)
{
    pod_builder region = add_region(t, (pod_dtype[]){POD_F32, POD_F32}, 2);
    pod_op *one =
        pod_add_op(&(pod_builder){t.graph, t.graph->main, NULL}, POD_OP_CONSTANT, NULL, 0);
    one->constant = SCALAR(POD_F32, 1);
    pod_value **arguments = region.block->arguments.items;
    pod_value *product = APPLY(&region, POD_FN_MULTIPLY, arguments[1],
                               pod_add_result(t.graph, one, &one->constant.type));
    POD_PUSH(arena, &region.block->results, APPLY(&region, POD_FN_ADD, arguments[0], product));
}

static void sums_any_dimensions(void)
{
    pod_random random = {1};
    for (int trial = 0; trial < 300; trial++) {
        test_context("trial %d", trial);
        int rank = pod_random_below(&random, 5);
        pod_type type = random_type(POD_F32, rank, rank < 3 ? 150 : 9, &random);
        type.dims[0] *= trial % 20 != 0;
        pod_tensor x = whole_numbers(type, -9, 9, &random);
        pod_dims dims = random_order(rank, &random);
        dims.count = pod_random_below(&random, rank + 1);
        test_op t = reduce_of(x, 5, dims);
        if (trial % 3)
            add_reducer(t, POD_FN_ADD);
        else
            add_roundabout_sum(t);
        pod_tensor got = *run(t), want = whole_numbers(got.type, 5, 5, &random);
        for (int64_t i = 0; i < pod_type_elements(&type); i++) {
            position from = position_of(type, i), to = {{0}};
            for (int d = 0, kept = 0; d < rank; d++)
                if (pod_dims_find(&dims, d) < 0)
                    to.at[kept++] = from.at[d];
            ((float *)want.data)[flat_of(want.type, to)] += ((float *)x.data)[i];
        }
        CHECK_SAME(got, want);
    }
}

static pod_tensor sum(pod_tensor x, int dim, int threads)
{
    test_op t = reduce_of(x, 0, (pod_dims){1, {dim}});
    add_reducer(t, POD_FN_ADD);
    t.mxu.threads = threads;
    return *run(t);
}

/* JAX 0.10 on a CPU gives both figures. */
static void a_bf16_sum_rounds_at_each_step_but_does_not_stall(void)
{
    pod_random random = {2};
    CHECK_VALUES(sum(TENSOR(TYPE(POD_BF16, 5), 256, 1, 1, 1, 1), 0, 1), 256);
    CHECK_VALUES(sum(whole_numbers(TYPE(POD_BF16, 4096), 1, 1, &random), 0, 1), 4096);
}

static void neither_layout_nor_threads_change_a_sum(void)
{
    pod_random random = {3};
    pod_tensor x = pod_tensor_random(arena, &TYPE(POD_F32, 101, 999), &random);
    pod_tensor turned = pod_tensor_transpose(arena, &x, &(pod_dims){2, {1, 0}});
    CHECK_SAME(sum(x, 1, 3), sum(turned, 0, 1));
}

/* As JAX writes it. */
static void add_argmax(test_op t)
{
    pod_builder region = add_region(t, (pod_dtype[]){POD_F32, POD_I32, POD_F32, POD_I32}, 4),
                *r = &region;
    pod_value **v = region.block->arguments.items;
    pod_value *wins =
        APPLY(r, POD_FN_OR, COMPARE(r, POD_GT, v[0], v[2]), COMPARE(r, POD_NE, v[0], v[0]));
    pod_value *ties =
        APPLY(r, POD_FN_AND, COMPARE(r, POD_EQ, v[0], v[2]), COMPARE(r, POD_LT, v[1], v[3]));
    POD_PUSH(arena, &region.block->results, APPLY(r, POD_FN_SELECT, wins, v[0], v[2]));
    POD_PUSH(arena, &region.block->results,
             APPLY(r, POD_FN_SELECT, APPLY(r, POD_FN_OR, wins, ties), v[1], v[3]));
}

static void argmax_finds_the_first_maximum_or_nan(void)
{
    enum { LENGTH = 1001 };
    pod_random random = {4};
    pod_tensor x = whole_numbers(TYPE(POD_F32, 2, LENGTH), 0, 9, &random);
    pod_tensor places = pod_tensor_alloc(arena, &TYPE(POD_I32, 2, LENGTH));
    for (int i = 0; i < 2 * LENGTH; i++) {
        ((int32_t *)places.data)[i] = i % LENGTH;
        if (i % LENGTH == 77 || i % LENGTH == 501 || i % LENGTH == 1000)
            ((float *)x.data)[i] = i < LENGTH ? 10 : NAN;
    }
    pod_tensor operands[] = {x, places, SCALAR(POD_F32, -INFINITY), SCALAR(POD_I32, 0)};
    pod_type types[] = {TYPE(POD_F32, 2), TYPE(POD_I32, 2)};
    test_op t = OP(POD_OP_REDUCE, operands, types);
    t.op->dims = (pod_dims){1, {1}};
    add_argmax(t);
    pod_tensor *results = run(t);
    CHECK_VALUES(results[0], 10, NAN);
    CHECK_VALUES(results[1], 77, 77);
}

static void recognises_only_commutative_functions_of_both_arguments(void)
{
    test_op t = reduce_of(SCALAR(POD_F32, 0), 0, (pod_dims){0});
    add_reducer(t, POD_FN_MAXIMUM);
    add_reducer(t, POD_FN_SUBTRACT);
    add_roundabout_sum(t);
    pod_function function = POD_FN_ADD;
    CHECK(pod_region_reducer(t.op->regions.items[0], &function) && function == POD_FN_MAXIMUM);
    CHECK(!pod_region_reducer(t.op->regions.items[1], &function));
    CHECK(!pod_region_reducer(t.op->regions.items[2], &function));
}

static void refuses_a_region_that_is_not_elementwise(void)
{
    test_op t = reduce_of(SCALAR(POD_F32, 0), 0, (pod_dims){0});
    pod_builder region = add_region(t, (pod_dtype[]){POD_F32, POD_F32}, 2);
    pod_value *first = region.block->arguments.items[0];
    POD_PUSH(arena, &region.block->results,
             pod_add_unary(&region, POD_OP_WHILE, first, &first->type));
    pod_tensor result;
    CHECK_FAILS(pod_evaluate(arena, &t.mxu, t.op, t.operands, &result, &err), POD_EINVAL,
                "model.py:7:3: a scalar region may use only its arguments");
    pod_block body = {0}, outer = {0};
    pod_op loop = {.code = POD_OP_WHILE};
    POD_PUSH(arena, &body.ops, t.op);
    POD_PUSH(arena, &loop.regions, &body);
    POD_PUSH(arena, &outer.ops, &loop);
    CHECK_FAILS(pod_check_regions(arena, &outer, &err), POD_EINVAL,
                "model.py:7:3: a scalar region");
}

TEST_MAIN(TEST(sums_any_dimensions), TEST(a_bf16_sum_rounds_at_each_step_but_does_not_stall),
          TEST(neither_layout_nor_threads_change_a_sum),
          TEST(argmax_finds_the_first_maximum_or_nan),
          TEST(recognises_only_commutative_functions_of_both_arguments),
          TEST(refuses_a_region_that_is_not_elementwise))
