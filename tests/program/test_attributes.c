/* What follows from an op's attributes alone, beyond its values. */
#include "program/flops.h"
#include "tests/support/mlir.h"

#define SQUARE " : (<4x4xf32>) -> <4x4xf32>"
#define CONVOLUTION(window, groups)                                                                \
    "convolution(%image, %kernel) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {" window \
    "} {batch_group_count = 1 : i64, feature_group_count = " groups " : i64}"
#define FFT(attributes) "fft %z, " attributes " : <2x2xcomplex<f32>>"
#define SOLVE(left, lower, unit, transpose)                                                        \
    "triangular_solve %a, %a {left_side = " #left ", lower = " #lower ", unit_diagonal = " #unit   \
    ", transpose_a = " #transpose "} : <4x4xf32>"
#define CONVOLVED " : (<1x2x5xf32>, <3x2x2xf32>) -> <1x3x5xf32>"

static int ops_after_merging(const char *first, const char *second)
{
    pod_graph *graph =
        mlir_read(pod_format(arena,
                             "func.func @main(%%a: <4x4xf32>, %%s: <f32>, %%z: <2x2xcomplex<f32>>,"
                             "  %%image: <1x2x5xf32>, %%kernel: <3x2x2xf32>) {"
                             "  %%0 = stablehlo.%s  %%1 = stablehlo.%s  return }",
                             first, second));
    pod_merge_common_subexpressions(graph);
    return graph->main->ops.count;
}

static void ops_that_differ_in_one_attribute_stay_apart(void)
{
    static const char *const pairs[][2] = {
        {"pad %a, %s, low = [1, 0], high = [0, 0], interior = [0, 0]"
         " : (<4x4xf32>, <f32>) -> <5x4xf32>",
         "pad %a, %s, low = [0, 0], high = [1, 0], interior = [0, 0]"
         " : (<4x4xf32>, <f32>) -> <5x4xf32>"},
        {"reverse %a, dims = [0] : <4x4xf32>", "reverse %a, dims = [1] : <4x4xf32>"},
        {"transpose %a, dims = [0, 1]" SQUARE, "transpose %a, dims = [1, 0]" SQUARE},
        {"reduce_precision %a, format = e5m2 : <4x4xf32>",
         "reduce_precision %a, format = e5m3 : <4x4xf32>"},
        {"compare LT, %s, %s : (<f32>, <f32>) -> <i1>",
         "compare LE, %s, %s : (<f32>, <f32>) -> <i1>"},
        {"dot_general %a, %a, contracting_dims = [0] x [0] : (<4x4xf32>, <4x4xf32>) -> <4x4xf32>",
         "dot_general %a, %a, contracting_dims = [1] x [0] : (<4x4xf32>, <4x4xf32>) -> <4x4xf32>"},
        {CONVOLUTION("pad = [[0, 1]]", "1") CONVOLVED,
         CONVOLUTION("pad = [[1, 0]]", "1") CONVOLVED},
        {FFT("type = FFT, length = [2]"), FFT("type = IFFT, length = [2]")},
        {FFT("type = FFT, length = [2]"), FFT("type = FFT, length = [2, 2]")},
        {"cholesky %a : <4x4xf32>", "cholesky %a, lower = true : <4x4xf32>"},
        {SOLVE(0, 0, 0, TRANSPOSE), SOLVE(1, 0, 0, TRANSPOSE)},
        {SOLVE(0, 0, 0, TRANSPOSE), SOLVE(0, 1, 0, TRANSPOSE)},
        {SOLVE(0, 0, 0, TRANSPOSE), SOLVE(0, 0, 1, TRANSPOSE)},
        {SOLVE(0, 0, 0, TRANSPOSE), SOLVE(0, 0, 0, ADJOINT)},
    };
    for (int i = 0; i < POD_COUNT(pairs); i++) {
        test_context("%s", pairs[i][1]);
        CHECK_EQUAL(ops_after_merging(pairs[i][1], pairs[i][1]), 1);
        CHECK_EQUAL(ops_after_merging(pairs[i][0], pairs[i][1]), 2);
    }
}

/* Each of the 6 x 4 results sums 2 taps of the 3 features of its own group. */
static void a_grouped_convolution_multiplies_within_groups(void)
{
    const pod_graph *graph = mlir_read(
        "func.func @main(%image: <1x6x5xf32>, %kernel: <6x3x2xf32>) { %0 = stablehlo." CONVOLUTION(
            "", "2") " : (<1x6x5xf32>, <6x3x2xf32>) -> <1x6x4xf32> return }");
    CHECK_NEAR(pod_useful_flops(graph, 1), 2 * (6 * 4) * (2 * 3), 0);
}

static double vector_ops_of(const char *op)
{
    const pod_graph *graph = mlir_read(pod_format(
        arena,
        "func.func @main(%%z: <3x8x16xcomplex<f32>>, %%a: <3x6x6xf32>, %%b: <3x6x5xf32>) {"
        "  %%0 = stablehlo.%s return }",
        op));
    return pod_vector_ops(graph->main->ops.items[0]);
}

/* 5 n log2(n), n^3 / 3, and n^2 for each system; in a batch of 3. */
static void linear_algebra_takes_its_textbook_work(void)
{
    CHECK_NEAR(vector_ops_of("fft %z, type = FFT, length = [8, 16] : <3x8x16xcomplex<f32>>"),
               3 * (5 * 128 * 7), 0);
    CHECK_NEAR(vector_ops_of("cholesky %a : <3x6x6xf32>"), 3 * (6 * 6 * 6 / 3.0), 0);
    CHECK_NEAR(vector_ops_of("triangular_solve %a, %b {left_side = true, lower = true,"
                             " unit_diagonal = false, transpose_a = TRANSPOSE} : <3x6x5xf32>"),
               3 * 5 * (6 * 6), 0);
}

TEST_MAIN(TEST(linear_algebra_takes_its_textbook_work),
          TEST(ops_that_differ_in_one_attribute_stay_apart),
          TEST(a_grouped_convolution_multiplies_within_groups))
