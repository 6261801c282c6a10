/* Sizes and times: their arithmetic, and how people write them. GB is 10^9 and GiB 2^30. */
#ifndef POD_BASE_UNITS_H
#define POD_BASE_UNITS_H

#include "base/arena.h"

#include <stdint.h>

/* Simulated time is whole picoseconds. Sums stop at this value, about 53 days, and a run that
 * reaches it is refused. */
#define POD_FOREVER_PS (INT64_MAX / 2)
#define POD_PS_PER_S 1e12
#define POD_PS_PER_US 1e6
#define POD_MIB (INT64_C(1) << 20)
#define POD_GIB (INT64_C(1) << 30)

static inline int64_t pod_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t pod_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t pod_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t pod_round_up(int64_t a, int64_t multiple)
{
    return pod_ceil_div(a, multiple) * multiple;
}

static inline int64_t pod_gcd(int64_t a, int64_t b)
{
    return b ? pod_gcd(b, a % b) : a;
}

/* The remainder in [0, n), also of a negative number. */
static inline int pod_wrap(int a, int n)
{
    int remainder = a % n;
    return remainder < 0 ? remainder + n : remainder;
}

/* Counts that a long loop could overflow stop where time does. Neither operand is above that. */
static inline int64_t pod_saturating_add(int64_t a, int64_t b)
{
    return pod_min(a + b, POD_FOREVER_PS);
}

static inline int64_t pod_saturating_times(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? POD_FOREVER_PS
                                                  : pod_min(product, POD_FOREVER_PS);
}

static inline int64_t pod_add_ps(int64_t a_ps, int64_t b_ps)
{
    return pod_saturating_add(a_ps, b_ps);
}

static inline int64_t pod_times_ps(int64_t time_ps, int64_t times)
{
    return pod_saturating_times(time_ps, times);
}

/* Rounds up, so that no time beats the rate it came from. */
static inline int64_t pod_ceil_ps(double time_ps)
{
    if (!(time_ps < (double)POD_FOREVER_PS))
        return POD_FOREVER_PS;
    int64_t whole_ps = (int64_t)time_ps;
    return whole_ps + ((double)whole_ps < time_ps);
}

static inline double pod_seconds(int64_t time_ps)
{
    return (double)time_ps / POD_PS_PER_S;
}

/* Reads "4096", "64MiB", "1.5 GB" or "1e6". */
pod_status pod_parse_bytes(const char *text, int64_t *out, pod_error *err);
/* Reads "32" or "32.0". The range includes both its ends. */
pod_status pod_parse_integer(const char *text, int64_t least, int64_t most, int64_t *out,
                             pod_error *err);
/* Reads a finite number. */
pod_status pod_parse_real(const char *text, double *out, pod_error *err);

/* "1.50 MiB", "559 us" and "197 TFLOP/s", to three figures. */
char *pod_format_bytes(pod_arena *arena, double bytes);
char *pod_format_seconds(pod_arena *arena, double seconds);
char *pod_format_si(pod_arena *arena, double amount, const char *unit);

/* The host's own clock, for reporting the emulator's speed; never part of simulated time. */
double pod_wall_clock_s(void);

#endif
