#include "program/rewrite.h"
#include "program/trips.h"
#include "tests/support/mlir.h"

/* The bound is captured as %bound, and carried as %n. */
static int64_t trips_of(int start, int bound, int step, const char *test, const char *next,
                        const char *next_n)
{
    pod_graph *graph = mlir_read(
        pod_format(arena,
                   "func.func @main(%%input: <i8>) {"
                   "  %%start = stablehlo.constant dense<%d> : <i8>"
                   "  %%bound = stablehlo.constant dense<%d> : <i8>"
                   "  %%step = stablehlo.constant dense<%d> : <i8>"
                   "  %%0:2 = stablehlo.while(%%n = %%bound, %%i = %%start) : <i8>, <i8>"
                   "  cond { %%t = stablehlo.compare %s : <i1> stablehlo.return %%t : <i1> }"
                   "  do { %%j = stablehlo.%s : <i8> stablehlo.return %s, %%j : <i8>, <i8> }"
                   "  return }",
                   start, bound, step, test, next, next_n));
    return pod_trip_count(graph->main->ops.items[3]);
}

/* Steps in 8 bits, and gives up where the counter would wrap around or never stop. */
static int64_t count_by_hand(int comparison, int i, int bound, int step, bool is_swapped)
{
    for (int64_t trips = 0; i >= INT8_MIN && i <= INT8_MAX && trips < 300; trips++, i += step) {
        int a = is_swapped ? bound : i, b = is_swapped ? i : bound;
        if (!(bool[]){a == b, a != b, a >= b, a > b, a <= b, a < b}[comparison])
            return trips;
    }
    return POD_UNKNOWN_TRIPS;
}

static void agrees_with_counting(void)
{
    static const char *const names[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
    static const char *const nexts[] = {"add %i, %step", "add %step, %i", "subtract %i, %step"};
    pod_random random = {3};
    for (int round = 0; round < 2000; round++) {
        int range = round % 5 ? 8 : 128, comparison = pod_random_below(&random, 6);
        int start = pod_random_below(&random, 2 * range) - range,
            bound = pod_random_below(&random, 2 * range) - range;
        int step = pod_random_below(&random, 9) - 4, next = pod_random_below(&random, 3);
        bool is_swapped = pod_random_below(&random, 2);
        const char *limit = round % 2 ? "%n" : "%bound";
        const char *test = pod_format(arena, "%s, %s, %s", names[comparison],
                                      is_swapped ? limit : "%i", is_swapped ? "%i" : limit);
        test_context("from %d to %d by %d: %s; %s", start, bound, step, test, nexts[next]);
        CHECK_EQUAL(trips_of(start, bound, step, test, nexts[next], "%n"),
                    count_by_hand(comparison, start, bound, next == 2 ? -step : step, is_swapped));
    }
}

static void knows_nothing_of_other_loops(void)
{
    CHECK_EQUAL(trips_of(0, 9, 1, "LT, %i, %input", "add %i, %step", "%n"), POD_UNKNOWN_TRIPS);
    CHECK_EQUAL(trips_of(0, 9, 1, "LT, %i, %n", "add %i, %input", "%n"), POD_UNKNOWN_TRIPS);
    CHECK_EQUAL(trips_of(1, 9, 2, "LT, %i, %n", "multiply %i, %step", "%n"), POD_UNKNOWN_TRIPS);
    CHECK_EQUAL(trips_of(0, 9, 1, "LT, %i, %n", "subtract %step, %i", "%n"), POD_UNKNOWN_TRIPS);
    CHECK_EQUAL(trips_of(0, 9, 1, "LT, %i, %n", "add %i, %step", "%j"), POD_UNKNOWN_TRIPS);
}

/* A loop over %i from `start` to `bound`, which writes a slice of four rows at `index`. */
static bool overwrites(int start, int bound, const char *index, const char *slice,
                       const char *other)
{
    pod_graph *graph = mlir_read(pod_format(
        arena,
        "func.func @main(%%rows: <4x2xf32>, %%row: <1x2xf32>, %%half: <1x1xf32>, %%any: <i32>) {"
        "  %%start = stablehlo.constant dense<%d> : <i32>"
        "  %%bound = stablehlo.constant dense<%d> : <i32>"
        "  %%one = stablehlo.constant dense<1> : <i32>"
        "  %%three = stablehlo.constant dense<3> : <i32>"
        "  %%0:3 = stablehlo.while(%%x = %%rows, %%y = %%rows, %%i = %%start)"
        "      : <4x2xf32>, <4x2xf32>, <i32>"
        "  cond { %%t = stablehlo.compare LT, %%i, %%bound : <i1> stablehlo.return %%t : <i1> }"
        "  do { %%j = stablehlo.add %%i, %%one : <i32>"
        "       %%at = stablehlo.%s : <i32>"
        "       %%z = stablehlo.dynamic_update_slice %%x, %s, %%at, %%any : <4x2xf32>"
        "       stablehlo.return %%z, %s, %%j : <4x2xf32>, <4x2xf32>, <i32> }"
        "  return }",
        start, bound, index, slice, other));
    return pod_loop_overwrites(graph->main->ops.items[4], 0, pod_count_uses(arena, graph));
}

static void knows_when_every_row_is_replaced(void)
{
    CHECK(overwrites(0, 4, "subtract %j, %one", "%row", "%y"));
    CHECK(overwrites(0, 4, "subtract %three, %i", "%row", "%y"));
    CHECK(overwrites(-3, 1, "add %three, %i", "%row", "%y"));
    CHECK(!overwrites(0, 3, "subtract %j, %one", "%row", "%y"));
    CHECK(!overwrites(0, 4, "add %i, %one", "%row", "%y"));
    CHECK(!overwrites(0, 4, "subtract %i, %one", "%row", "%y"));
    CHECK(!overwrites(0, 4, "add %i, %i", "%row", "%y"));
    CHECK(!overwrites(0, 4, "add %i, %any", "%row", "%y"));
    CHECK(!overwrites(0, 4, "subtract %three, %i", "%half", "%y"));
    CHECK(!overwrites(0, 4, "subtract %three, %i", "%row", "%x"));
    CHECK(!overwrites(0, 4, "subtract %three, %i", "%row", "%z"));
}

TEST_MAIN(TEST(agrees_with_counting), TEST(knows_when_every_row_is_replaced),
          TEST(knows_nothing_of_other_loops))
