#include "base/units.h"
#include "tests/support/check.h"

static void reads_sizes(void)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } sizes[] = {{"0", 0},           {"4096", 4096},         {"64MiB", 67108864},
                 {"64mb", 64000000}, {"1.5 GB", 1500000000}, {"5GiB", 5368709120},
                 {"1e6", 1000000}};
    int64_t bytes;
    for (int i = 0; i < POD_COUNT(sizes); i++) {
        REQUIRE_OK(pod_parse_bytes(sizes[i].text, &bytes, &err));
        CHECK_EQUAL(bytes, sizes[i].bytes);
    }
    CHECK_FAILS(pod_parse_bytes("64M", &bytes, &err), POD_EINVAL, "64MiB");
    CHECK_FAILS(pod_parse_bytes("-1", &bytes, &err), POD_EINVAL, "not a size");
    CHECK_FAILS(pod_parse_bytes("nan", &bytes, &err), POD_EINVAL, "not a size");
    CHECK_FAILS(pod_parse_bytes("1.5", &bytes, &err), POD_EINVAL, "whole");
    CHECK_FAILS(pod_parse_bytes("1e30", &bytes, &err), POD_EINVAL, "limit");
}

static void reads_whole_numbers(void)
{
    int64_t number;
    REQUIRE_OK(pod_parse_integer("32.00", 1, 99, &number, &err));
    CHECK_EQUAL(number, 32);
    static const char *const wrong[] = {"", ".0", "32.", "32.01", "3.0.0", "100", "1..4"};
    for (int i = 0; i < POD_COUNT(wrong); i++)
        CHECK_FAILS(pod_parse_integer(wrong[i], 0, 99, &number, &err), POD_EINVAL, "from 0 to 99");
}

static void prints_three_figures(void)
{
    CHECK_TEXT(pod_format_bytes(arena, 12), "12 B");
    CHECK_TEXT(pod_format_bytes(arena, 1.5 * POD_MIB), "1.50 MiB");
    CHECK_TEXT(pod_format_seconds(arena, 559.2e-6), "559 us");
    CHECK_TEXT(pod_format_seconds(arena, 999.9e-6), "1.00 ms");
    CHECK_TEXT(pod_format_si(arena, 45e9, "B/s"), "45.0 GB/s");
}

static void time_stops_at_forever(void)
{
    CHECK_EQUAL(pod_ceil_ps(2.01), 3);
    CHECK_EQUAL(pod_ceil_ps(1e300), POD_FOREVER_PS);
    CHECK_EQUAL(pod_add_ps(POD_FOREVER_PS, POD_FOREVER_PS), POD_FOREVER_PS);
}

TEST_MAIN(TEST(reads_sizes), TEST(reads_whole_numbers), TEST(prints_three_figures),
          TEST(time_stops_at_forever))
