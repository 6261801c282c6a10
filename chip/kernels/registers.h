/* The loop that keeps a tile's sums in vector registers, written once for every instruction set.
 * The file that includes this first defines TARGET, its function attribute; LANES, the words in a
 * vector; and VECTORS, how many of them span a panel. It then supplies the one instruction. */
#ifndef POD_CHIP_KERNELS_REGISTERS_H
#define POD_CHIP_KERNELS_REGISTERS_H

#include "base/units.h"
#include "chip/kernels/kernel.h"

/* Once all is inlined, the counts are constants, the loops unroll and the arrays are registers. */
#define INLINE static inline __attribute__((always_inline)) TARGET
#define UNROLLED _Pragma("GCC unroll 12")

enum { COLUMNS = LANES * VECTORS };

typedef uint32_t vector __attribute__((vector_size(4 * LANES)));
typedef int32_t signed_vector __attribute__((vector_size(4 * LANES)));
typedef vector stored_vector __attribute__((may_alias, aligned(1)));

/* Adds to each lane of `sums` the products of the elements in that lane of `a` and `b`. */
typedef vector step_function(vector sums, vector a, vector b);

/* What a word holds. */
typedef enum contents {
    SINGLE_FLOATS,
    FLOAT_PAIRS,
    INTEGER_PAIRS,
    FLIPPED_BYTES /* each of which is off by 128 in the right operand */
} contents;

INLINE vector broadcast(uint32_t word)
{
    return (vector){0} + word;
}

/* What a row of flipped bytes gives against a column of zeros, and so adds to every sum. */
INLINE uint32_t flip_excess(step_function *step, const pod_word *row, int words)
{
    vector sums = {0}, flipped_zeros = broadcast(0x80808080);
    int w = 0;
    for (; w + LANES <= words; w += LANES)
        sums = step(sums, *(const stored_vector *)(row + w), flipped_zeros);
    for (; w < words; w++)
        sums = step(sums, (vector){row[w]}, flipped_zeros);
    uint32_t excess = 0;
    for (int lane = 0; lane < LANES; lane++)
        excess += sums[lane];
    return excess;
}

INLINE void multiply_rows(const pod_tile *tile, step_function *step, contents holds, int first_row,
                          int rows, int vectors)
{
    int64_t lhs_stride_bytes = tile->lhs_stride_bytes;
    const char *lhs = tile->lhs + first_row * lhs_stride_bytes;
    int64_t swaps_pairs = holds == SINGLE_FLOATS && tile->is_tpu;
    vector sums[POD_TILE_ROWS][VECTORS], b[VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        const pod_word *row = (const pod_word *)(lhs + r * lhs_stride_bytes);
        vector zero = broadcast(holds == FLIPPED_BYTES ? -flip_excess(step, row, tile->words) : 0);
        int64_t at = (first_row + r) * tile->start_stride;
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = tile->start ? zero + ((const stored_vector *)(tile->start + at))[v] : zero;
    }
    for (int64_t turn = 0; turn < tile->words;) {
        UNROLLED
        for (int r = 0; r < rows; r++)
            pod_prefetch(lhs, (r + POD_TILE_ROWS) * lhs_stride_bytes + 4 * turn);
        int64_t line_end = pod_min(turn + POD_LINE_WORDS, tile->words);
        do {
            int64_t w = turn ^ swaps_pairs;
            UNROLLED
            for (int v = 0; v < vectors; v++)
                b[v] = ((const stored_vector *)(tile->rhs + w * tile->rhs_stride))[v];
            UNROLLED
            for (int r = 0; r < rows; r++) {
                vector a = broadcast(((const pod_word *)(lhs + r * lhs_stride_bytes))[w]);
                UNROLLED
                for (int v = 0; v < vectors; v++)
                    sums[r][v] = step(sums[r][v], a, b[v]);
            }
        } while (++turn < line_end);
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        stored_vector *to = (stored_vector *)(tile->sums + (first_row + r) * tile->sums_stride);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            to[v] = sums[r][v];
    }
}

/* Six rows of a whole panel fill the registers, as do twelve of a narrow one. */
INLINE void multiply_vectors(const pod_tile *tile, step_function *step, contents holds, int vectors)
{
    int row = 0;
    for (; 2 * vectors <= VECTORS && row + 12 <= tile->rows; row += 12)
        multiply_rows(tile, step, holds, row, 12, vectors);
    for (; row + 6 <= tile->rows && row + 8 != tile->rows; row += 6)
        multiply_rows(tile, step, holds, row, 6, vectors);
    for (; row + 4 <= tile->rows; row += 4)
        multiply_rows(tile, step, holds, row, 4, vectors);
    for (; row < tile->rows; row++)
        multiply_rows(tile, step, holds, row, 1, vectors);
}

INLINE void make_nans_alike(pod_tile tile)
{
    for (int r = 0; r < tile.rows; r++)
        for (int c = 0; c < tile.columns; c += LANES) {
            stored_vector *sums = (stored_vector *)(tile.sums + r * tile.sums_stride + c);
            vector is_nan = (vector)((signed_vector)(*sums & 0x7fffffff) > 0x7f800000);
            *sums = (*sums & ~is_nan) | (is_nan & 0x7fc00000);
        }
}

INLINE void multiply_in_registers(const pod_tile *tile, step_function *step, contents holds)
{
    if (tile->columns == COLUMNS)
        multiply_vectors(tile, step, holds, VECTORS);
    else if (VECTORS > 3 && tile->columns == 3 * LANES)
        multiply_vectors(tile, step, holds, 3);
    else if (VECTORS > 2 && tile->columns == 2 * LANES)
        multiply_vectors(tile, step, holds, 2);
    else
        multiply_vectors(tile, step, holds, 1);
    if (holds == SINGLE_FLOATS || holds == FLOAT_PAIRS)
        make_nans_alike(*tile);
}

#if defined(__x86_64__)
#include <immintrin.h>

/* x86 flushes just as the MXU is defined to. */
INLINE void multiply_single_floats(const pod_tile *tile, step_function *step)
{
    unsigned control = _mm_getcsr();
    _mm_setcsr(tile->is_tpu ? control | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : control);
    multiply_in_registers(tile, step, SINGLE_FLOATS);
    _mm_setcsr(control);
}
#endif

#endif
