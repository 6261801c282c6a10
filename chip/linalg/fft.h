/* The Fourier transform of a line, in double precision. A length that is a power of two takes the
 * radix-2 butterflies of Cooley and Tukey. Bluestein's algorithm turns any other into a
 * convolution, which three such transforms compute. */
#ifndef POD_CHIP_LINALG_FFT_H
#define POD_CHIP_LINALG_FFT_H

#include "chip/linalg/team.h"

/* These serve the transforms of one length in one direction. */
typedef struct pod_fft_tables {
    int64_t length;
    int64_t padded;           /* the power of two that the butterflies work on */
    const pod_c128 *twiddles; /* exp(sign 2 pi i k / padded), for the first half of k */
    /* Bluestein's, if the length is not `padded`: exp(sign pi i k^2 / length), and the spectrum of
     * its conjugate. */
    const pod_c128 *chirp, *filter;
} pod_fft_tables;

/* Halves change places, then the halves of each half, and so on. */
POD_INLINE uint64_t pod_reverse_bits(uint64_t word)
{
    uint64_t mask = ~(uint64_t)0;
    POD_UNROLL
    for (int level = 5; level >= 0; level--) {
        mask ^= mask << (1 << level);
        word = (word >> (1 << level) & mask) | (word & mask) << (1 << level);
    }
    return word;
}

/* For the team. */
POD_RARE void pod_run_butterflies(const pod_fft_tables *tables, pod_c128 *line)
{
    int64_t count = tables->padded;
    int unused_bits = 64 - ilogb((double)count);
    POD_SHARED_LOOP (i, count - 1) {
        int64_t reversed = (int64_t)(pod_reverse_bits((uint64_t)i) >> unused_bits);
        if (i < reversed) {
            pod_c128 held = line[i];
            line[i] = line[reversed];
            line[reversed] = held;
        }
    }
    POD_MEET();
    for (int64_t half = 1, step = count / 2; half < count; half *= 2, step /= 2) {
        POD_SHARED_LOOP (i, count / 2) {
            int64_t k = i & (half - 1);
            pod_c128 *even = line + 2 * i - k, odd = even[half] * tables->twiddles[k * step];
            even[half] = *even - odd;
            *even = *even + odd;
        }
        POD_MEET();
    }
}

/* For the team. It works in place, and does not scale. The line has room for `padded` numbers. */
POD_RARE void pod_transform_line(const pod_fft_tables *tables, pod_c128 *line)
{
    if (tables->length == tables->padded) {
        pod_run_butterflies(tables, line);
        return;
    }
    POD_SHARED_LOOP (k, tables->padded)
        line[k] = k < tables->length ? line[k] * tables->chirp[k] : pod_from_real(0);
    POD_MEET();
    pod_run_butterflies(tables, line);
    /* Between two conjugations, the same butterflies transform the other way. */
    POD_SHARED_LOOP (k, tables->padded)
        line[k] = conj(line[k] * tables->filter[k]);
    POD_MEET();
    pod_run_butterflies(tables, line);
    POD_SHARED_LOOP (k, tables->length)
        line[k] = conj(line[k]) * tables->chirp[k];
    POD_MEET();
}

#endif
