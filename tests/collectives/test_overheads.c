/* How often the fitted overheads count. */
#include "tests/chip/report.h"

static double time_with(const char *setting)
{
    REQUIRE_OK(try_command(pod_format(arena,
                                      "collective all-gather --bytes 1MB --pod v5e-4x1 --wrap all "
                                      "--algorithm one-way-ring --ideal --time-only --set %s",
                                      setting)));
    return figure("time_s");
}

static void a_launch_counts_once(void)
{
    double bare_s = time_with("ici.launch_overhead_us=0");
    CHECK_NEAR(time_with("ici.launch_overhead_us=7"), bare_s + 7e-6, 1e-9);
}

static double time_of(const char *collective, int barrier_us)
{
    REQUIRE_OK(try_command(pod_format(
        arena, "collective %s --bytes 4KiB --ideal --time-only --set ici.barrier_us_per_hop=%d",
        collective, barrier_us)));
    return figure("time_s");
}

static void a_barrier_takes_the_hops_of_its_group(void)
{
    static const struct {
        const char *collective;
        int hops;
    } cases[] = {
        {"all-gather --pod v5e-4x1", 1},
        {"all-gather --pod v5e-8x16 --over y", 1},
        {"all-reduce --pod v4-4x4x4", 3},
        {"all-reduce --pod v5e-4x4", 2},
        {"reduce-scatter --pod v5e-2x4", 8 - 1},
        {"all-gather --pod v5e-8x16", 2},
        {"all-gather --pod tpu7x-2x2x4", 32 - 1},
        {"all-gather --pod v4-2x4x4 --set ici.barrier_line_members=16", 16 - 1},
        {"all-gather --pod v5e-2x2 --slices 4 --over slice", 0},
        {"all-to-all --pod v4-2x4x4", 1 + 3 + 3},
        {"all-to-all --pod v4-4x4x4", 2 + 2 + 2},
        {"permute --pod v5e-4x1", 0},
    };
    for (int i = 0; i < POD_COUNT(cases); i++) {
        const char *collective = cases[i].collective;
        test_context("%s", collective);
        CHECK_NEAR(time_of(collective, 5), time_of(collective, 0) + cases[i].hops * 5e-6, 1e-9);
    }
}

TEST_MAIN(TEST(a_launch_counts_once), TEST(a_barrier_takes_the_hops_of_its_group))
