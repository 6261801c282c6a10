#include "tests/chip/report.h"

#include <string.h>

static pod_status try_matmul(const char *flags)
{
    return try_command(
        pod_format(arena, "matmul A[I,J]*B[J,K]->C[I,K] --pod v5e-1 --ideal %s", flags));
}

/* Each of four MXUs has 256 tiles, of which it keeps 64, at 1500 MHz. */
static void skipped_tiles_save_their_beats(void)
{
    REQUIRE_OK(try_matmul("--dims I=4096,J=4096,K=4096 --time-only --skip-zero-tiles 0.75"));
    CHECK_NEAR(figure("time.compute_s"), (128 + 64 * 4096 + 2 * 127) / 1.5e9, 1e-6);
    CHECK(strstr(pod_json_text(report, "notes.0"), "no real TPU"));
    REQUIRE_OK(try_matmul("--dims I=4096,J=4096,K=4096 --time-only --skip-zero-tiles 1"));
    CHECK_NEAR(figure("time_s"), 3 * 4096 * 4096 * 2 / 820e9, 1e-6);
}

static void values_and_time_do_not_touch(void)
{
    REQUIRE_OK(try_matmul("--dims I=8,J=512,K=512"));
    double whole_s = figure("time.compute_s");
    const char *checksum = pod_format(arena, "%s", pod_json_text(report, "checksum"));
    REQUIRE_OK(try_matmul("--dims I=8,J=512,K=512 --skip-zero-tiles 0.5"));
    CHECK_TEXT(pod_json_text(report, "checksum"), checksum);
    double skipping_s = figure("time.compute_s");
    CHECK(skipping_s < whole_s);
    REQUIRE_OK(try_matmul("--dims I=8,J=512,K=512 --skip-zero-tiles 0.5 --time-only"));
    CHECK_NEAR(figure("time.compute_s"), skipping_s, 0);
}

static void refuses_what_is_no_share(void)
{
    static const char *const shares[] = {"25", "-0.1", "nan", "half"};
    for (int i = 0; i < POD_COUNT(shares); i++)
        CHECK_FAILS(
            try_matmul(pod_format(arena, "--dims I=8,J=8,K=8 --skip-zero-tiles %s", shares[i])),
            POD_EINVAL, "is not a share from 0 to 1");
}

TEST_MAIN(TEST(skipped_tiles_save_their_beats), TEST(values_and_time_do_not_touch),
          TEST(refuses_what_is_no_share))
