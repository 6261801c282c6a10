#include "chip/linalg/fft_tables.h"

/* exp(pi i part / whole) */
static pod_c128 phase(int64_t part, int64_t whole)
{
    double angle = POD_PI * (double)part / (double)whole;
    return cos(angle) + sin(angle) * I;
}

pod_fft_tables pod_make_fft_tables(pod_arena *arena, int64_t length, int sign)
{
    bool is_power_of_two = (length & (length - 1)) == 0;
    pod_fft_tables tables = {.length = length, .padded = 1};
    while (tables.padded < (is_power_of_two ? length : 2 * length - 1))
        tables.padded *= 2;
    pod_c128 *twiddles = POD_NEW(arena, pod_c128, tables.padded / 2);
    for (int64_t k = 0; k < tables.padded / 2; k++)
        twiddles[k] = phase(2 * k * sign, tables.padded);
    tables.twiddles = twiddles;
    if (is_power_of_two)
        return tables;

    pod_c128 *chirp = POD_NEW(arena, pod_c128, length);
    pod_c128 *filter = POD_NEW(arena, pod_c128, tables.padded);
    for (int64_t k = 0, square = 0; k < length; k++) {
        chirp[k] = phase(sign * square, length);
        filter[k] = conj(chirp[k]) / (double)tables.padded;
        filter[(tables.padded - k) % tables.padded] = filter[k];
        square = (square + 2 * k + 1) % (2 * length); /* so that the angle stays small, and exact */
    }
    pod_run_butterflies(&tables, filter);
    tables.chirp = chirp;
    tables.filter = filter;
    return tables;
}
