/* Ops that would make a later stage read out of bounds. */
#include "program/rewrite.h"
#include "program/verify.h"
#include "tests/support/mlir.h"

#define BODY(type, op)                                                                             \
    "({ ^bb0(%l: " type ", %r: " type "): %s = stablehlo." op " %l, %r : " type                    \
    " stablehlo.return %s : " type " })"
#define GATHER(numbers, sizes, result)                                                             \
    "%0 = 'stablehlo.gather'(%a, %k) <{dimension_numbers = #stablehlo.gather<" numbers             \
    ">, slice_sizes = array<i64: " sizes ">}> : (<4x6xf32>, <3xi32>) -> " result
#define ROWS "collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1"

static void refuses_ops_that_disagree_with_themselves(void)
{
    static const char *const cases[][2] = {
        {"%0 = stablehlo.add %a, %k : <4x6xf32>", "t.mlir:1:"},
        {"%0 = stablehlo.abs %a : <6x4xf32>", "abs: result 0 is f32[6,4], but should be f32[4,6]"},
        {"%0 = stablehlo.shift_left %a, %a : <4x6xf32>", "not defined on f32"},
        {"%0 = stablehlo.select %a, %a, %a : <4x6xf32>", "should be bool[4,6]"},
        {"%0 = stablehlo.bitcast_convert %a : (<4x6xf32>) -> <4xf64>",
         "last dimension of f32[4,6] should be 2"},
        {"%0 = stablehlo.reshape %a : (<4x6xf32>) -> <25xf32>",
         "differ in their number of elements"},
        {"%0 = stablehlo.transpose %a, dims = [1, 1] : (<4x6xf32>) -> <6x6xf32>", "used twice"},
        {"%0 = stablehlo.reverse %a, dims = [2] : <4x6xf32>", "out of range for rank 2"},
        {"%0 = stablehlo.broadcast_in_dim %k, dims = [0] : (<3xi32>) -> <4xi32>",
         "should be int32[3]"},
        {"%0 = stablehlo.slice %k [-1:2] : (<3xi32>) -> <3xi32>", "does not lie in dimension 0"},
        {"%0 = stablehlo.slice %k [0:4] : (<3xi32>) -> <4xi32>", "does not lie in dimension 0"},
        {"%0 = stablehlo.dynamic_slice %k, %i, sizes = [4] : (<3xi32>, <i32>) -> <4xi32>",
         "is not a part of"},
        {"%0 = stablehlo.dynamic_slice %k, %f, sizes = [1] : (<3xi32>, <f32>) -> <1xi32>",
         "not an integer scalar"},
        {"%0 = stablehlo.dynamic_update_slice %a, %a, %i : <4x6xf32>",
         "a start index for each dimension"},
        {"%0 = stablehlo.pad %k, %i, low = [0], high = [0], interior = [-1] : <3xi32>",
         "out of range"},
        {"%0 = stablehlo.pad %k, %i, low = [1], high = [0], interior = [0] : <3xi32>",
         "turns out to be int32[4]"},
        {"%0 = stablehlo.concatenate %a, %k, dim = 0 : <7x6xf32>", "operand 1 is int32[3]"},
        {GATHER("offset_dims = [1], " ROWS, "1, 7", "<3x7xf32>"),
         "window is larger than dimension 1"},
        {GATHER("offset_dims = [1], " ROWS, "1, 6", "<4x6xf32>"), "should be f32[3,6]"},
        {GATHER(ROWS, "1, 6", "<3xf32>"), "do not make up f32[4,6]"},
        {GATHER("offset_dims = [0, 1], start_index_map = [0]", "1, 6", "<1x6xf32>"),
         "each index has 3 numbers"},
        {"%0 = 'stablehlo.scatter'(%k, %i, %k) " BODY(
             "<i32>", "add") " : (<3xi32>, <i32>, <3xi32>) -> <3xi32>",
         "each index has 1 numbers"},
        {"%0 = stablehlo.dot_general %a, %a, contracting_dims = [0] x [1] : <6x4xf32>",
         "contracting dimensions of"},
        {"%0 = stablehlo.convolution(%a, %a) dim_numbers = [b, f]x[i, o]->[b, f] : <4x6xf32>",
         "group counts"},
        {"%0 = stablehlo.reduce(%k init: %f) applies stablehlo.add across dimensions = [0] : <i32>",
         "operand 1 is f32[]"},
        {"%0 = 'stablehlo.reduce_window'(%k, %i) <{window_strides = array<i64: 0>}> " BODY(
             "<i32>", "add") " : (<3xi32>, <i32>) -> <3xi32>",
         "window dimension 0"},
        {"%0 = 'stablehlo.sort'(%k) " BODY("<i32>", "add") " : (<3xi32>) -> <3xi32>",
         "comparator's result 0 is int32[]"},
        {"%0:2 = chlo.top_k(%k, k = 4) : <3xi32> -> (<4xi32>, <4xi32>)",
         "cannot take int32[4] from int32[3]"},
        {"%0:2 = stablehlo.rng_bit_generator %k, algorithm = PHILOX : <3xi32>, <3xi32>",
         "should be uint64[3]"},
        {"%0 = stablehlo.fft %a, type = FFT, length = [6] : <4x6xf32>",
         "operand 0 is f32[4,6], but should be complex64[4,6]"},
        {"%0 = stablehlo.fft %a, type = RFFT, length = [8] : <4x5xcomplex<f32>>",
         "should be f32[4,8]"},
        {"%0 = stablehlo.fft %a, type = RFFT, length = [6] : <4x6xcomplex<f32>>",
         "should be complex64[4,4]"},
        {"%0 = stablehlo.fft %f, type = RFFT, length = [1] : <f32>",
         "f32[] has fewer dimensions than the 1 that it transforms"},
        {"%0 = stablehlo.fft %a, type = RFFT, length = [] : <f32>", "from 1 to 3 dimensions"},
        {"%0 = stablehlo.cholesky %a : <4x6xf32>", "are no square matrix"},
        {"%s = stablehlo.iota dim = 0 : <6x6xf32> %0 = stablehlo.triangular_solve %s, %a"
         " {left_side = true, lower = true, unit_diagonal = true, transpose_a = ADJOINT} : "
         "<4x6xf32>",
         "operand 1 is f32[4,6], but should be f32[6,6]"},
        {"%0 = stablehlo.while(%x = %i) : <i32> cond { stablehlo.return %x : <i32> } do { "
         "stablehlo.return %x : <i32> }",
         "should be bool[]"},
        {"%0 = 'stablehlo.case'(%i) ({ stablehlo.return %i : <i32> }, { stablehlo.return %f : "
         "<f32> }) : (<i32>) -> <i32>",
         "should be f32[]"},
        {"check.expect_eq %k, %i : <3xi32>", "operand 1 is int32[], but should be int32[3]"},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        const char *text = pod_format(
            arena,
            "func.func @main(%%a: <4x6xf32>, %%k: <3xi32>, %%i: <i32>, %%f: <f32>) { %s return }",
            cases[i][0]);
        CHECK_FAILS(mlir_try(text, &(pod_graph *){0}), POD_EINVAL, cases[i][1]);
    }
}

static const char *const branching =
    "func.func @main(%i: <i32>) -> <i32> {\n"
    "  %0 = 'stablehlo.case'(%i) ({ %1 = stablehlo.add %i, %i : <i32>\n"
    "    stablehlo.return %1 : <i32> }) : (<i32>) -> <i32>\n"
    "  %2 = stablehlo.abs %0 : <i32>\n"
    "  return %2 : <i32> }";

static void refuses_a_value_out_of_its_region(void)
{
    pod_graph *graph = mlir_read(branching);
    pod_op **ops = graph->main->ops.items;
    ops[1]->operands.items[0] = ops[0]->regions.items[0]->results.items[0];
    CHECK_FAILS(pod_verify(graph, &err), POD_EINVAL,
                "t.mlir:4: operand 0 is not defined where it is used");
}

static void counts_the_uses_in_regions_too(void)
{
    pod_graph *graph = mlir_read(branching);
    const pod_op *branch = graph->main->ops.items[0];
    const int *uses = pod_count_uses(arena, graph);
    CHECK_EQUAL(uses[graph->main->arguments.items[0]->id], 3);
    CHECK_EQUAL(uses[branch->regions.items[0]->results.items[0]->id], 1);
    CHECK_EQUAL(uses[graph->main->results.items[0]->id], 1);
}

TEST_MAIN(TEST(refuses_ops_that_disagree_with_themselves), TEST(refuses_a_value_out_of_its_region),
          TEST(counts_the_uses_in_regions_too))
