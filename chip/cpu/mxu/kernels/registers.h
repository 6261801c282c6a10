/* The loop that keeps a tile's sums in vector registers, written once for every instruction set.
 * The file that includes this first defines TARGET, its function attribute; LANES, the words in a
 * vector; and VECTORS, how many of them span a panel. It then supplies the one instruction.
 *
 * Small changes here can make gcc keep a sum on the stack in the AVX-512 kernels, which no test
 * shows. So read their innermost loops with objdump -d afterwards. */
#ifndef POD_CHIP_CPU_MXU_KERNELS_REGISTERS_H
#define POD_CHIP_CPU_MXU_KERNELS_REGISTERS_H

#include "base/units.h"
#include "chip/cpu/mxu/kernels/kernel.h"
#include "chip/cpu/mxu/kernels/vectors.h"

enum { COLUMNS = LANES * VECTORS, LONE_ROW_VECTORS = 8, PAIRS_AHEAD_BYTES = 4096 };

/* Adds to each lane of `sums` the products of the elements in that lane of `a` and `b`. */
typedef vector step_function(vector sums, vector a, vector b);

/* What a word holds. The floats come first, and of them those that are one to a word. */
typedef enum contents {
    SINGLE_FLOATS,
    SWAPPED_FLOATS, /* of which each odd one goes before its even one */
    NARROW_FLOATS,  /* likewise, but the right operand's are still bf16 */
    WIDENED_PAIRS,  /* likewise, and two of those share a word */
    FLOAT_PAIRS,
    INTEGER_PAIRS,
    FLIPPED_BYTES /* each of which is off by 128 in the right operand */
} contents;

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

/* This works on stored sums. Done in the registers, it would make gcc spill them all along. */
INLINE void make_nans_alike(pod_word *sums, int64_t stride, int rows, int vectors)
{
    for (int r = 0; r < rows; r++) {
        stored_vector *row = (stored_vector *)(sums + r * stride);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            row[v] = with_nans_alike(row[v]);
    }
}

/* A few rows of one panel, on their way through its depth. The arrays lie outside it, or clang
 * would not see that the rest are constants. */
typedef struct pass {
    step_function *step;
    contents holds;
    int rows, vectors;
    const pod_word **lhs;
    vector *sums; /* [rows][vectors] */
} pass;

INLINE void add_word(pass p, const pod_tile *tile, const char *rhs, int64_t w, bool is_odd)
{
    vector b[LONE_ROW_VECTORS];
    UNROLLED
    for (int at = 0; at < p.vectors * LANES / 2; at += POD_LINE_WORDS)
        if (p.holds == NARROW_FLOATS)
            pod_prefetch(rhs, tile->words * tile->rhs_stride_bytes + at * (int)sizeof(pod_word));
    UNROLLED
    for (int v = 0; v < p.vectors; v++)
        if (p.holds == NARROW_FLOATS)
            b[v] = widened(rhs + v * sizeof(vector) / 2);
        else if (p.holds == WIDENED_PAIRS && is_odd)
            b[v] = ((const stored_vector *)rhs)[v] & 0xffff0000;
        else if (p.holds == WIDENED_PAIRS)
            b[v] = ((const stored_vector *)rhs)[v] << 16;
        else
            b[v] = ((const stored_vector *)rhs)[v];
    UNROLLED
    for (int r = 0; r < p.rows; r++) {
        vector a = broadcast(p.lhs[r][w]);
        UNROLLED
        for (int v = 0; v < p.vectors; v++)
            p.sums[r * p.vectors + v] = p.step(p.sums[r * p.vectors + v], a, b[v]);
    }
}

/* Gives `end`. Floats that are one to a word go in pairs, whose order may be swapped. */
INLINE int64_t add_words(pass p, const pod_tile *tile, int64_t w, int64_t end)
{
    bool is_whole = p.vectors == VECTORS && p.holds != NARROW_FLOATS;
    int64_t stride_bytes = is_whole ? COLUMNS * (int)sizeof(pod_word) : tile->rhs_stride_bytes;
    /* With two words in flight, gcc has too few registers left for the most sums. */
    int count = p.holds <= NARROW_FLOATS && p.rows * p.vectors <= 16 ? 2 : 1;
    int swaps = p.holds == SWAPPED_FLOATS || p.holds == NARROW_FLOATS;
    do {
        UNROLLED
        for (int i = 0; i < count; i++) {
            int64_t word = count == 2 ? w + (i ^ swaps) : w ^ swaps;
            add_word(p, tile, tile->rhs + word * stride_bytes, word, false);
        }
    } while ((w += count) < end);
    return w;
}

INLINE void add_pairs(pass p, const pod_tile *tile)
{
    const char *rhs = tile->rhs;
    for (int64_t w = 0; w < tile->words; w += 2, rhs += tile->rhs_stride_bytes) {
        UNROLLED
        for (int at = 0; at < p.vectors * LANES; at += POD_LINE_WORDS)
            pod_prefetch(rhs, PAIRS_AHEAD_BYTES + at * (int)sizeof(pod_word));
        add_word(p, tile, rhs, w + 1, true);
        /* This makes the compiler load the pairs again, as it has no registers to keep them in. */
        __asm__("" : "+r"(rhs));
        add_word(p, tile, rhs, w, false);
    }
}

INLINE void add_depth(pass p, const pod_tile *tile, int first_row)
{
    if (p.holds == WIDENED_PAIRS) {
        add_pairs(p, tile);
        return;
    }
    for (int64_t w = 0; w < tile->words;) {
        int64_t end = tile->words;
        if (tile->next_lhs && p.holds != NARROW_FLOATS) {
            UNROLLED
            for (int r = 0; r < p.rows; r++)
                pod_prefetch(tile->next_lhs,
                             (first_row + r) * tile->next_stride_bytes + w * tile->next_word_bytes);
            end = pod_min(w + POD_LINE_WORDS, end);
        }
        w = add_words(p, tile, w, end);
    }
}

INLINE void multiply_rows(const pod_tile *tile, step_function *step, contents holds, int first_row,
                          int rows, int vectors)
{
    const pod_word *lhs[POD_TILE_ROWS];
    vector sums[6 * VECTORS];
    UNROLLED
    for (int r = 0; r < rows; r++) {
        lhs[r] = (const pod_word *)(tile->lhs + (first_row + r) * tile->lhs_stride_bytes);
        vector zero =
            broadcast(holds == FLIPPED_BYTES ? -flip_excess(step, lhs[r], tile->words) : 0);
        int64_t at = (first_row + r) * tile->start_stride;
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r * vectors + v] =
                tile->start ? zero + ((const stored_vector *)(tile->start + at))[v] : zero;
    }
    add_depth((pass){step, holds, rows, vectors, lhs, sums}, tile, first_row);
    UNROLLED
    for (int r = 0; r < rows; r++) {
        stored_vector *to = (stored_vector *)(tile->sums + (first_row + r) * tile->sums_stride);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            to[v] = sums[r * vectors + v];
    }
    if (holds <= FLOAT_PAIRS && tile->is_last)
        make_nans_alike(tile->sums + first_row * tile->sums_stride, tile->sums_stride, rows,
                        vectors);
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

INLINE void prefetch_rows(const void *first, int64_t stride_bytes, int from, int64_t bytes)
{
    for (int r = from; first && r < from + POD_TILE_ROWS; r++)
        for (int64_t at = 0; at < bytes; at += POD_LINE_WORDS * sizeof(pod_word))
            pod_prefetch(first, r * stride_bytes + at);
}

/* Asks for the sums of the strip below, and for the place of this one's results. */
INLINE void prefetch_sums(const pod_tile *tile)
{
    int64_t word = sizeof(pod_word), bytes = tile->columns * word;
    prefetch_rows(tile->start, tile->start_stride * word, POD_TILE_ROWS, bytes);
    if (tile->results)
        prefetch_rows(tile->results, tile->results_stride_bytes, 0,
                      tile->columns * tile->result_bytes);
    else if (tile->sums != tile->start)
        prefetch_rows(tile->sums, tile->sums_stride * word, POD_TILE_ROWS, bytes);
}

INLINE void multiply_in_registers(const pod_tile *whole, step_function *step, contents holds)
{
    const pod_tile tile = *whole; /* a copy, which no sum that is stored can alias */
    for (int i = 0; i * COLUMNS < tile.columns; i++) {
        pod_tile panel = pod_tile_panel(&tile, i, COLUMNS);
        if (tile.rows == POD_TILE_ROWS && holds != NARROW_FLOATS)
            prefetch_sums(&panel);
        /* One row of one panel has too few sums to keep busy. Operands in place have no panels. */
        if (holds == NARROW_FLOATS && tile.rows == 1 &&
            i * COLUMNS + LONE_ROW_VECTORS * LANES <= tile.columns) {
            multiply_rows(&panel, step, holds, 0, 1, LONE_ROW_VECTORS);
            i += LONE_ROW_VECTORS / VECTORS - 1;
            continue;
        }
        if (panel.columns == COLUMNS)
            multiply_vectors(&panel, step, holds, VECTORS);
        else if (VECTORS > 3 && panel.columns == 3 * LANES)
            multiply_vectors(&panel, step, holds, 3);
        else if (VECTORS > 2 && panel.columns == 2 * LANES)
            multiply_vectors(&panel, step, holds, 2);
        else
            multiply_vectors(&panel, step, holds, 1);
    }
}

#if defined(__x86_64__)
#include <immintrin.h>

/* x86 flushes just as the MXU is defined to. Gives the control register as it was. */
INLINE unsigned begin_floats(const pod_tile *tile)
{
    unsigned control = _mm_getcsr();
    _mm_setcsr(tile->is_tpu ? control | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : control);
    return control;
}
#endif

#endif
