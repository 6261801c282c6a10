/* The host makes the tables for every back end, so that all have its sines and cosines. */
#ifndef POD_CHIP_LINALG_FFT_TABLES_H
#define POD_CHIP_LINALG_FFT_TABLES_H

#include "base/arena.h"
#include "chip/linalg/fft.h"

/* `sign` is that of the exponent: -1 forwards, and 1 backwards. */
pod_fft_tables pod_make_fft_tables(pod_arena *arena, int64_t length, int sign);

#endif
