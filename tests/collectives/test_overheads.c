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

TEST_MAIN(TEST(a_launch_counts_once))
