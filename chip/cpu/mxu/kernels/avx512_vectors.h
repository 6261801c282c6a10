/* What the AVX-512 kernel and the AMX kernel both do with vectors. One is a row of an AMX tile. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_AVX512_VECTORS_H
#define POD_CHIP_CPU_MXU_KERNELS_AVX512_VECTORS_H

#define TARGET __attribute__((target("avx512f,avx512bw")))
enum { LANES = 16 };
#include "chip/cpu/mxu/kernels/vectors.h"

#include <immintrin.h>

/* Sixteen 16-bit numbers, each in the lower half of a word. */
INLINE vector load_halves(const char *from)
{
    return (vector)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i_u *)from));
}

/* Four perfect shuffles of the 256 words turn each one's row into its column. */
INLINE void transpose_square(vector rows[LANES])
{
    UNROLLED
    for (int round = 0; round < 4; round++) {
        vector zipped[LANES];
        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            vector a = rows[i], b = rows[i + LANES / 2];
            zipped[2 * i] =
                SHUFFLE(vector, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            zipped[2 * i + 1] =
                SHUFFLE(vector, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            rows[i] = zipped[i];
    }
}

/* The 32 bf16 numbers nearest to two vectors of f32, whose NaNs have been made alike. */
INLINE vector rounded_to_bf16(vector first, vector second)
{
    typedef uint16_t halves __attribute__((vector_size(sizeof(vector))));
    halves a = (halves)(first + 0x7fff + (first >> 16 & 1));
    halves b = (halves)(second + 0x7fff + (second >> 16 & 1));
    return (vector)SHUFFLE(halves, a, b, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31,
                           33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59, 61, 63);
}

#endif
