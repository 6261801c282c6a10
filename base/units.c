#include "base/units.h"

#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

static const char *const binary_units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
static const char *const decimal_units[] = {"B", "kB", "MB", "GB", "TB", "PB"};

/* The bytes in one `unit`, or 0 for an unknown unit. */
static double unit_bytes(const char *unit)
{
    for (int power = 0; power < POD_COUNT(binary_units); power++) {
        if (strcasecmp(unit, binary_units[power]) == 0)
            return pow(1024, power);
        if (strcasecmp(unit, decimal_units[power]) == 0)
            return pow(1000, power);
    }
    return *unit ? 0 : 1;
}

pod_status pod_parse_bytes(const char *text, int64_t *out, pod_error *err)
{
    char *unit;
    double amount = strtod(text, &unit);
    bool has_number = unit != text;
    double scale = unit_bytes(unit + strspn(unit, " "));
    if (!has_number || scale == 0 || !(amount >= 0))
        return pod_fail(err, POD_EINVAL, "'%s' is not a size; write 4096, 64MiB or 1.5GB", text);
    if (amount * scale > 0x1p50)
        return pod_fail(err, POD_EINVAL, "'%s' is above the limit of 1 PiB", text);
    if (scale == 1 && amount != floor(amount))
        return pod_fail(err, POD_EINVAL, "'%s' is not a whole number of bytes", text);
    *out = llround(amount * scale);
    return POD_OK;
}

pod_status pod_parse_integer(const char *text, int64_t least, int64_t most, int64_t *out,
                             pod_error *err)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    bool has_digits = end != text;
    /* Spreadsheets and some writers of JSON give 32 as 32.0. */
    if (end[0] == '.' && end[1] == '0')
        end += 1 + strspn(end + 1, "0");
    if (!has_digits || *end || errno || *out < least || *out > most)
        return pod_fail(err, POD_EINVAL, "'%s' is not a whole number from %" PRId64 " to %" PRId64,
                        text, least, most);
    return POD_OK;
}

pod_status pod_parse_real(const char *text, double *out, pod_error *err)
{
    char *end;
    *out = strtod(text, &end);
    if (end == text || *end || !isfinite(*out))
        return pod_fail(err, POD_EINVAL, "'%s' is not a number", text);
    return POD_OK;
}

/* The thresholds allow for rounding: 9.996 is shown as 10.0, not as 10.00. */
static int decimals_for_three_figures(double amount)
{
    return amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
}

/* Each of `units` is `step` times the one before. */
static char *format_scaled(pod_arena *arena, double amount, double step, const char *const *units,
                           int unit_count, const char *suffix)
{
    int power = 0;
    for (; power + 1 < unit_count && amount >= step - 0.5; power++)
        amount /= step;
    bool is_exact = power == 0 && amount == floor(amount);
    return pod_format(arena, "%.*f %s%s", is_exact ? 0 : decimals_for_three_figures(amount), amount,
                      units[power], suffix);
}

char *pod_format_bytes(pod_arena *arena, double bytes)
{
    return format_scaled(arena, bytes, 1024, binary_units, POD_COUNT(binary_units), "");
}

char *pod_format_seconds(pod_arena *arena, double seconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    if (seconds == 0)
        return pod_format(arena, "0 s");
    return format_scaled(arena, seconds * 1e9, 1000, units, POD_COUNT(units), "");
}

char *pod_format_si(pod_arena *arena, double amount, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E", "Z"};
    return format_scaled(arena, amount, 1000, prefixes, POD_COUNT(prefixes), unit);
}

double pod_wall_clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
