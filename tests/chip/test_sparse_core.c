#include "tests/chip/report.h"

#define TABLE "tensor<4096x128xf32>"
#define IDS "tensor<4194304x1xi32>"
#define ROWS "tensor<4194304x128xf32>"
#define SQUARE "tensor<16384x16384xbf16>"
#define MAIN(results)                                                                              \
    "func.func @main(%t: " TABLE ", %i: " IDS ", %u: " ROWS ", %m: " SQUARE ") -> (" results ") "  \
    "{\n"
#define GATHER(name, width)                                                                        \
    name " = \"stablehlo.gather\"(%t, %i) <{dimension_numbers = #stablehlo.gather<"                \
         "offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], "                  \
         "index_vector_dim = 1>, slice_sizes = array<i64: 1, " width ">}> : (" TABLE ", " IDS      \
         ") -> tensor<4194304x" width "xf32>\n"
#define SCATTER(function)                                                                          \
    "%s = \"stablehlo.scatter\"(%t, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<"     \
    "update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], "   \
    "index_vector_dim = 1>}> ({^bb0(%a: tensor<f32>, %b: tensor<f32>):\n"                          \
    "%c = stablehlo." function " %a, %b : tensor<f32>\n stablehlo.return %c : tensor<f32>\n"       \
    "}) : (" TABLE ", " IDS ", " ROWS ") -> " TABLE "\n"
#define DOT                                                                                        \
    "%d = stablehlo.dot_general %m, %m, contracting_dims = [1] x [0] : (" SQUARE ", " SQUARE       \
    ") -> " SQUARE "\n"

static const char lookup[] = MAIN(ROWS) GATHER("%g", "128") "return %g : " ROWS "}";

static double time_s(const char *program, const char *flags)
{
    REQUIRE_OK(try_program(
        program,
        pod_format(arena, "--time-only --set chip.offloads_lookups=true --pod %s", flags)));
    CHECK_NEAR(figure("time.compute_s") + figure("time.memory_s") + figure("time.network_s") +
                   figure("time.overhead_s") + figure("time.sparse_core_s"),
               figure("time_s"), 1e-12);
    return figure("time_s");
}

static const char *unit_of(const char *program, const char *flags)
{
    time_s(program, flags);
    return figure("time.lookups_s") > 0 ? "SparseCore" : "vector";
}

/* JAX's SparseCore guide times this gather on either unit of one 7x device. */
static void matches_the_measured_gather(void)
{
    CHECK_NEAR(time_s(lookup, "tpu7x-1x1x1"), 4.05e-3, 0.005);
    CHECK_NEAR(time_s(lookup, "tpu7x-1x1x1 --set chip.sparse_cores=0"), 18.1e-3, 0.005);
}

static void takes_only_whole_rows_and_only_if_faster(void)
{
    CHECK_TEXT(unit_of(lookup, "v5p-1x1x1"), "SparseCore");
    CHECK_TEXT(pod_json_text(report, "steps.0.unit"), "SparseCore");
    CHECK_TEXT(unit_of(lookup, "v5p-1x1x1 --set chip.offloads_lookups=false"), "vector");
    CHECK_TEXT(unit_of(lookup, "v5e-1"), "vector");
    CHECK_TEXT(unit_of(lookup, "v5p-1x1x1 --set chip.sparse_core_mrows_per_s=1"), "vector");
    CHECK_TEXT(unit_of(MAIN("tensor<4194304x64xf32>")
                           GATHER("%g", "64") "return %g : tensor<4194304x64xf32>}",
                       "v5p-1x1x1"),
               "vector");
    CHECK_TEXT(unit_of(MAIN(TABLE) SCATTER("add") "return %s : " TABLE "}", "v5p-1x1x1"),
               "SparseCore");
    CHECK_TEXT(unit_of(MAIN(TABLE) SCATTER("maximum") "return %s : " TABLE "}", "v5p-1x1x1"),
               "vector");
}

static void padded_rows_can_be_bound_by_hbm(void)
{
    const char *flags = "v5p-1x1x1 --ideal --set chip.sparse_core_granule_bytes=2048";
    CHECK_NEAR(time_s(lookup, flags), 4194304.0 * (2 * 2048 + 4) / 2765e9, 1e-9);
}

static void works_beside_the_tensor_cores(void)
{
    const char *both =
        MAIN(SQUARE ", " ROWS) DOT GATHER("%g", "128") "return %d, %g : " SQUARE ", " ROWS "}";
    double dot_s = time_s(MAIN(SQUARE) DOT "return %d : " SQUARE "}", "v5p-1x1x1 --ideal");
    double lookup_s = 4194304 / (4 * 216e6);
    CHECK_NEAR(time_s(both, "v5p-1x1x1 --ideal"), dot_s, 1e-9);
    CHECK_NEAR(figure("time.sparse_core_s"), 0, 0);
    CHECK_NEAR(figure("time.lookups_s"), lookup_s, 1e-9);
    CHECK_NEAR(time_s(both, "v5p-1x1x1 --ideal --overlap off"), dot_s + lookup_s, 1e-9);
    CHECK_NEAR(figure("time.sparse_core_s"), lookup_s, 1e-9);
    CHECK_NEAR(time_s(both, "v5p-1x1x1 --ideal --set chip.mxus_per_core=64"), lookup_s, 1e-9);
    CHECK_NEAR(figure("time.sparse_core_s"),
               lookup_s - figure("time.compute_s") - figure("time.memory_s"), 1e-9);
}

static void lookups_take_turns(void)
{
    const char *two = MAIN(ROWS ", " TABLE) GATHER("%g", "128")
        SCATTER("add") "return %g, %s : " ROWS ", " TABLE "}";
    CHECK_NEAR(time_s(two, "v5p-1x1x1 --ideal"), 2 * 4194304 / (4 * 216e6), 1e-9);
    CHECK_TEXT(pod_json_text(report, "bound"), "sparse_core");
}

TEST_MAIN(TEST(matches_the_measured_gather), TEST(takes_only_whole_rows_and_only_if_faster),
          TEST(padded_rows_can_be_bound_by_hbm), TEST(works_beside_the_tensor_cores),
          TEST(lookups_take_turns))
