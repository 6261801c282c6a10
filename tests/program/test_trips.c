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

TEST_MAIN(TEST(agrees_with_counting), TEST(knows_nothing_of_other_loops))
