/* Each expected time follows from the rules in docs/vector-unit.md, in cycles of a v5e. */
#include "tests/chip/report.h"

#define CHIP                                                                                       \
    "--time-only --pod v5e-1 --ideal --set chip.cycles_per_transcendental=1 "                      \
    "--set chip.cycles_per_lane_op=3 --set chip.range_reduction_ops=80 "                           \
    "--set chip.cycles_per_window_tap=2 --set chip.cycles_per_sort_layer=5 "                       \
    "--set chip.cycles_per_gathered_row=10"

/* An array of 1,024 registers. */
#define X "tensor<1024x1024xf32>"
#define ZERO "%z = stablehlo.constant dense<0.0> : tensor<f32>\n"
#define REGION(function, result)                                                                   \
    "{^bb0(%a: tensor<f32>, %b: tensor<f32>):\n %c = stablehlo." function                          \
    "\n stablehlo.return %c : tensor<" result ">}"
#define ADD REGION("add %a, %b : tensor<f32>", "f32")

static const double clock_hz = 1.5e9;

/* The body makes %y. */
static double cycles_with(const char *flags, const char *arguments, const char *body,
                          const char *result)
{
    REQUIRE_OK(try_program(pod_format(arena, "func.func @main(%s) -> %s {\n%s\nreturn %%y : %s}",
                                      arguments, result, body, result),
                           pod_format(arena, CHIP "%s", flags)));
    return figure("time.compute_s") * clock_hz;
}

static double cycles(const char *arguments, const char *body, const char *result)
{
    return cycles_with("", arguments, body, result);
}

static double function_cycles(const char *call, const char *type)
{
    return cycles(pod_format(arena, "%%x: %s, %%w: %s", type, type),
                  pod_format(arena, "%%y = stablehlo.%s : %s", call, type), type);
}

static void a_function_takes_as_long_as_its_busiest_unit(void)
{
    CHECK_NEAR(function_cycles("add %x, %w", X), 1024 / 4.0, 1e-4);
    CHECK_NEAR(function_cycles("tanh %x", X), 1024, 1e-4);
    CHECK_NEAR(function_cycles("sqrt %x", X), 1024 * 7 / 4.0, 1e-4);
    CHECK_NEAR(function_cycles("cosine %x", X), 1024 * (20 + 80) / 4.0, 1e-4);
    CHECK_NEAR(function_cycles("divide %x, %w", "tensor<1024x1024xi32>"), 1024 * 60 / 4.0, 1e-4);
}

static void narrow_elements_and_padding_take_whole_registers(void)
{
    CHECK_NEAR(function_cycles("add %x, %w", "tensor<1024x1024xbf16>"), 1024 * (2 + 1 + 1) / 4.0,
               1e-4);
    CHECK_NEAR(function_cycles("tanh %x", "tensor<1024x65x65xf32>"), 8 * 9 * 65, 1e-4);
}

static void a_shared_divisor_is_inverted_once(void)
{
    CHECK_NEAR(cycles("%x: " X ", %d: tensor<1024xf32>",
                      "%w = stablehlo.broadcast_in_dim %d, dims = [1] : (tensor<1024xf32>) -> " X
                      "\n%y = stablehlo.divide %x, %w : " X,
                      X),
               1024 / 4.0, 1e-4);
}

#define ROWS "tensor<8192x128xf32>"

static double sum_cycles(int dim, const char *result)
{
    return cycles("%x: " ROWS,
                  pod_format(arena,
                             "%s%%y = stablehlo.reduce(%%x init: %%z) applies stablehlo.add across "
                             "dimensions = [%d] : (" ROWS ", tensor<f32>) -> %s",
                             ZERO, dim, result),
                  result);
}

static void short_rows_are_bound_by_crossing_lanes(void)
{
    CHECK_NEAR(sum_cycles(0, "tensor<128xf32>"), 1024 / 4.0, 1e-4);
    CHECK_NEAR(sum_cycles(1, "tensor<8192xf32>"), 1024 * 3, 1e-4);
    CHECK_NEAR(cycles("%x: " ROWS ", %d: tensor<8192xf32>",
                      "%w = stablehlo.broadcast_in_dim %d, dims = [0] : (tensor<8192xf32>) -> " ROWS
                      "\n%y = stablehlo.add %x, %w : " ROWS,
                      ROWS),
               1024 * 3, 1e-4);
}

static void a_share_of_an_epilogue_is_exposed(void)
{
    const char *body = "%d = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (" X
                       ", " X ") -> " X "\n%y = stablehlo.tanh %d : " X;
    CHECK_NEAR(cycles_with(" --set chip.exposed_vector_share=0.25", "%x: " X, body, X) -
                   cycles("%x: " X, body, X),
               1024 * 0.25, 1e-3);
}

/* Each register of the weights is unpacked and converted, and the scale goes to the 8 rows. */
static void the_vector_unit_widens_weights(void)
{
#define FEW "tensor<8x1024xbf16>"
#define WEIGHTS "tensor<1024x1024xbf16>"
    const char *body = "%s = stablehlo.constant dense<0.3> : " WEIGHTS "\n"
                       "%c = stablehlo.convert %w : (tensor<1024x1024xi8>) -> " WEIGHTS "\n"
                       "%v = stablehlo.multiply %c, %s : " WEIGHTS "\n"
                       "%y = stablehlo.dot_general %x, %v, contracting_dims = [1] x [0] : (" FEW
                       ", " WEIGHTS ") -> " FEW;
    CHECK_NEAR(cycles_with(" --set chip.vector_alus=1", "%x: " FEW ", %w: tensor<1024x1024xi8>",
                           body, FEW),
               2 * 1024 + 8, 1e-4);
}

/* The window is along the first dimension, so each place is one register. */
static double window_cycles(int length, int places, const char *window)
{
    const char *input = pod_format(arena, "tensor<%dx8x128xf32>", length);
    const char *result = pod_format(arena, "tensor<%dx8x128xf32>", places);
    return cycles_with(" --set chip.hbm_gbytes_per_s=1e6", pod_format(arena, "%%x: %s", input),
                       pod_format(arena,
                                  "%s%%y = \"stablehlo.reduce_window\"(%%x, %%z) <{%s}> (%s) : "
                                  "(%s, tensor<f32>) -> %s",
                                  ZERO, window, ADD, input, result),
                       result);
}

static void a_window_visits_its_holes_but_not_its_padding(void)
{
#define THREE "window_dimensions = array<i64: 3, 1, 1>"
    CHECK_NEAR(window_cycles(100, 98, THREE), 98 * 3 * 2, 1e-3);
    CHECK_NEAR(window_cycles(100, 96, THREE ", window_dilations = array<i64: 2, 1, 1>"), 96 * 5 * 2,
               1e-3);
    CHECK_NEAR(window_cycles(100, 100,
                             THREE ", padding = dense<[[1, 1], [0, 0], [0, 0]]> : tensor<3x2xi64>"),
               (100 * 3 - 2) * 2, 1e-3);
}

static double scan_cycles(int length)
{
    return window_cycles(length, length,
                         pod_format(arena,
                                    "window_dimensions = array<i64: %d, 1, 1>, padding = "
                                    "dense<[[%d, 0], [0, 0], [0, 0]]> : tensor<3x2xi64>",
                                    length, length - 1));
}

static void a_scan_is_quadratic_only_within_a_block(void)
{
    CHECK_NEAR(scan_cycles(100), 5050 * 2, 1e-2);
    CHECK_NEAR(scan_cycles(128 * 50), 50 * (128 * 129 / 2.0) * 2, 1e-2);
}

static void top_k_sorts_values_and_indices(void)
{
    CHECK_NEAR(cycles("%x: " X,
                      "%y, %i = chlo.top_k(%x, k = 5) : " X
                      " -> (tensor<1024x5xf32>, tensor<1024x5xi32>)",
                      "tensor<1024x5xf32>"),
               1024 * 2 * 55 * 5, 1e-4);
}

static double approximate_top_k_cycles(const char *recall)
{
    const char *text = pod_format(
        arena,
        "func.func @main(%%x: " X ") -> tensor<1024x4xf32> {\n%s"
        "%%y = stablehlo.custom_call @ApproxTopK(%%x, %%z) {called_computations = [@above], "
        "mhlo.backend_config = {aggregate_to_topk = true, recall_target = %s : f32, reduction_dim "
        "= 1 : i64, top_k = 4 : i64}} : (" X ", tensor<f32>) -> tensor<1024x4xf32>\n"
        "return %%y : tensor<1024x4xf32>}\n"
        "func.func private @above(%%a: tensor<f32>, %%b: tensor<f32>) -> tensor<i1> {\n"
        "%%c = stablehlo.compare GT, %%a, %%b : (tensor<f32>, tensor<f32>) -> tensor<i1>\n"
        "return %%c : tensor<i1>}",
        ZERO, recall);
    REQUIRE_OK(try_program(text, CHIP " --set chip.cycles_per_lane_op=0"));
    return figure("time.compute_s") * clock_hz;
}

/* A recall of 15/16 takes 64 bins, which are 64 registers and 21 layers. */
static void an_approximate_top_k_sorts_only_its_bins(void)
{
    CHECK_NEAR(approximate_top_k_cycles("0.9375"), (1024 + 64 * 21) * 5, 1e-3);
    CHECK_NEAR(approximate_top_k_cycles("1.0"), 1024 * 55 * 5, 1e-3);
}

/* A window of 3 taps at 1,000 places, with a batch of 8. */
static double convolution_cycles(const char *flags, int inputs, int outputs, int groups)
{
    const char *input = pod_format(arena, "tensor<1002x8x%dxf32>", inputs);
    const char *kernel = pod_format(arena, "tensor<3x%dx%dxf32>", inputs / groups, outputs);
    const char *result = pod_format(arena, "tensor<1000x8x%dxf32>", outputs);
    return cycles_with(
        flags, pod_format(arena, "%%x: %s, %%k: %s", input, kernel),
        pod_format(arena,
                   "%%y = stablehlo.convolution(%%x, %%k) dim_numbers = [0, b, f]x[0, i, o]->[0, "
                   "b, f], window = {} {batch_group_count = 1 : i64, feature_group_count = %d : "
                   "i64} : (%s, %s) -> %s",
                   groups, input, kernel, result),
        result);
}

static void few_features_are_packed_by_the_vector_unit(void)
{
    const char *slow = " --set chip.cycles_per_patch_tap=7 --set chip.cycles_per_lane_op=0";
    CHECK_NEAR(convolution_cycles(slow, 16, 128, 1), 1000 * 3 * 7, 1e-4);
    CHECK_NEAR(convolution_cycles(slow, 128, 128, 1), convolution_cycles("", 128, 128, 1), 0);
}

static void groups_share_the_lanes_and_single_features_leave_the_mxus(void)
{
    CHECK_NEAR(convolution_cycles("", 128, 128, 8), convolution_cycles("", 128, 128, 1), 0);
    CHECK_NEAR(convolution_cycles("", 256, 256, 256), 1000 * 3 * 2 * 2, 1e-4);
}

static double gather_cycles(const char *slice, const char *offset_dims, const char *sizes)
{
    const char *table = pod_format(arena, "tensor<64x%sxbf16>", slice);
    const char *result = pod_format(arena, "tensor<1000x%sxbf16>", slice);
    return cycles_with(
        " --set chip.op_overhead_us=1",
        pod_format(arena, "%%t: %s, %%i: tensor<1000x1xi32>", table),
        pod_format(arena,
                   "%%y = \"stablehlo.gather\"(%%t, %%i) <{dimension_numbers = "
                   "#stablehlo.gather<offset_dims = [%s], collapsed_slice_dims = [0], "
                   "start_index_map = [0], index_vector_dim = 1>, slice_sizes = "
                   "array<i64: 1, %s>}> : (%s, tensor<1000x1xi32>) -> %s",
                   offset_dims, sizes, table, result),
        result);
}

static void a_gather_fetches_rows_in_pieces_and_tiles_whole(void)
{
    CHECK_NEAR(gather_cycles("2048", "1", "2048"), 1000 * 8 * 10, 1e-4);
    CHECK_NEAR(gather_cycles("8x256", "1, 2", "8, 256"), 1000 * 10, 1e-4);
    CHECK_NEAR(gather_cycles("80x512", "1, 2", "80, 512"), 1000 * 20 * 10, 1e-4);
    CHECK_NEAR(gather_cycles("1024x1024", "1, 2", "1024, 1024"), 1000 * 1e-6 * clock_hz, 1e-4);
}

/* Each sort is a fusion, and leaves its result in VMEM for the next. */
static void an_op_waits_for_hbm_only_where_it_uses_it(void)
{
#define SORT(to, from)                                                                             \
    to " = \"stablehlo.sort\"(" from ") <{dimension = 1 : i64}> (" REGION(                         \
        "compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>", "i1") ") : (" X ") -> " X \
                                                                               "\n"
    const char *flags = " --set chip.op_overhead_us=9 --set chip.issue_overhead_us=1";
    cycles_with(flags, "%x: " X, SORT("%y", "%x"), X);
    CHECK_NEAR(figure("time.overhead_s"), 9e-6, 1e-6);
    cycles_with(flags, "%x: " X, SORT("%p", "%x") SORT("%q", "%p") SORT("%y", "%q"), X);
    CHECK_NEAR(figure("time.overhead_s"), (5 + 1 + 5) * 1e-6, 1e-6);
}

TEST_MAIN(TEST(a_function_takes_as_long_as_its_busiest_unit),
          TEST(narrow_elements_and_padding_take_whole_registers),
          TEST(a_shared_divisor_is_inverted_once), TEST(short_rows_are_bound_by_crossing_lanes),
          TEST(a_share_of_an_epilogue_is_exposed), TEST(the_vector_unit_widens_weights),
          TEST(a_window_visits_its_holes_but_not_its_padding),
          TEST(a_scan_is_quadratic_only_within_a_block), TEST(top_k_sorts_values_and_indices),
          TEST(an_approximate_top_k_sorts_only_its_bins),
          TEST(few_features_are_packed_by_the_vector_unit),
          TEST(groups_share_the_lanes_and_single_features_leave_the_mxus),
          TEST(a_gather_fetches_rows_in_pieces_and_tiles_whole),
          TEST(an_op_waits_for_hbm_only_where_it_uses_it))
