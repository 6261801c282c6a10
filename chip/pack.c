/* A block whose lines run in depth encodes straight into rows, and one whose lines run across it
 * interleaves into panels. The other two cases do the same in pieces, and transpose the words. */
#include "chip/pack.h"

#include "base/units.h"

#include <stdalign.h>

enum { PIECE_LINES = 16, PIECE_WORDS = 256, LINES_AHEAD = 16 };

typedef uint32_t quad __attribute__((vector_size(16), may_alias, aligned(1)));

int pod_pack_elements_per_word(pod_dtype packed)
{
    return (int)sizeof(pod_word) / pod_dtypes[packed].bytes;
}

int pod_pack_words(pod_dtype packed, int64_t depth)
{
    return (int)pod_ceil_div(pod_round_up(depth, 2) * pod_dtypes[packed].bytes, sizeof(pod_word));
}

static bool keeps_elements(const pod_packing *packing, pod_dtype dtype)
{
    return packing->packed == POD_I8 ? !packing->flips
                                     : packing->packed == dtype && packing->part.count == 0;
}

static bool runs_in_depth(const pod_matrix *block)
{
    int element_bytes = pod_dtypes[block->dtype].bytes;
    return block->depth_stride_bytes == element_bytes &&
           (block->free_stride_bytes != element_bytes || block->free == 1);
}

bool pod_pack_is_needless(const pod_packing *packing, const pod_matrix *block)
{
    int words = pod_pack_words(packing->packed, block->depth);
    return keeps_elements(packing, block->dtype) && runs_in_depth(block) &&
           block->depth == words * pod_pack_elements_per_word(packing->packed);
}

static void encode(const pod_packing *packing, void *to, pod_dtype dtype, const void *from,
                   int count)
{
    const pod_line_ops *lines = packing->lines;
    if (keeps_elements(packing, dtype)) {
        memcpy(to, from, (size_t)count * pod_dtypes[dtype].bytes);
    } else if (pod_dtype_is_integer(dtype)) {
        lines->recode(packing->packed, to, dtype, from, count);
    } else if (packing->part.count == 0) {
        lines->widen(to, dtype, from, count);
    } else if (dtype == POD_F32) {
        lines->split(packing->packed, to, from, count, packing->part);
    } else {
        alignas(64) float widened[POD_PACK_ELEMENTS];
        lines->widen(widened, dtype, from, count);
        lines->split(packing->packed, to, widened, count, packing->part);
    }
}

static void encode_rows(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                        int64_t stride)
{
    int words = pod_pack_words(packing->packed, block->depth);
    for (int64_t i = 0; i < block->free; i++, to += stride) {
        to[words - 1] = 0;
        encode(packing, to, block->dtype, block->data + i * block->free_stride_bytes,
               (int)block->depth);
    }
}

static void interleave_panels(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                              int width)
{
    int words = pod_pack_words(packing->packed, block->depth), count = (int)block->free;
    int line_count = pod_pack_elements_per_word(packing->packed);
    /* Lines lie far apart, and the hardware's own prefetch needs a while to catch on to each. */
    int64_t prefetched_bytes = pod_min(count * pod_dtypes[block->dtype].bytes, 1024);
    bool keeps = keeps_elements(packing, block->dtype);
    alignas(64) pod_word encoded[POD_PACK_ELEMENTS];
    for (int w = 0; w < words; w++) {
        const void *lines[sizeof(pod_word)];
        for (int i = 0; i < line_count; i++) {
            int64_t k = w * line_count + i;
            pod_word *line = encoded + i * (POD_PACK_ELEMENTS / line_count);
            lines[i] = line;
            for (int64_t at = 0; at < prefetched_bytes; at += POD_LINE_WORDS * sizeof *line)
                pod_prefetch(block->data, (k + LINES_AHEAD) * block->depth_stride_bytes + at);
            if (k >= block->depth)
                memset(line, 0, (size_t)count * pod_dtypes[packing->packed].bytes);
            else if (keeps)
                lines[i] = block->data + k * block->depth_stride_bytes;
            else
                encode(packing, line, block->dtype, block->data + k * block->depth_stride_bytes,
                       count);
        }
        packing->lines->interleave(to + w * width, width, words * width, lines, line_count, count);
    }
}

static void transpose_4x4(pod_word *to, int64_t to_stride, const pod_word *from)
{
    quad a = *(const quad *)from, b = *(const quad *)(from + PIECE_WORDS);
    quad c = *(const quad *)(from + 2 * PIECE_WORDS), d = *(const quad *)(from + 3 * PIECE_WORDS);
    quad ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    quad cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    *(quad *)to = (quad){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    *(quad *)(to + to_stride) = (quad){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    *(quad *)(to + 2 * to_stride) = (quad){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    *(quad *)(to + 3 * to_stride) = (quad){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

static void transpose(pod_word *to, int64_t to_stride, const pod_word *piece, int lines, int words)
{
    int even_lines = lines & ~3, even_words = words & ~3;
    for (int w = 0; w < even_words; w += 4)
        for (int i = 0; i < even_lines; i += 4)
            transpose_4x4(to + w * to_stride + i, to_stride, piece + i * PIECE_WORDS + w);
    for (int i = 0; i < lines; i++)
        for (int w = i < even_lines ? even_words : 0; w < words; w++)
            to[w * to_stride + i] = piece[i * PIECE_WORDS + w];
}

void pod_pack_rows(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                   int64_t stride)
{
    if (runs_in_depth(block)) {
        encode_rows(packing, block, to, stride);
        return;
    }
    int per_word = pod_pack_elements_per_word(packing->packed);
    alignas(64) pod_word words[PIECE_LINES * PIECE_WORDS];
    for (int64_t w = 0; w * per_word < block->depth; w += PIECE_LINES)
        for (int64_t i = 0; i < block->free; i += PIECE_WORDS) {
            pod_matrix piece =
                pod_matrix_block(block, i, PIECE_WORDS, w * per_word, PIECE_LINES * per_word);
            interleave_panels(packing, &piece, words, PIECE_WORDS);
            transpose(to + i * stride + w, stride, words,
                      pod_pack_words(packing->packed, piece.depth), (int)piece.free);
        }
}

void pod_pack_panels(const pod_packing *packing, const pod_matrix *block, pod_word *to, int width)
{
    int64_t panel_words = pod_pack_words(packing->packed, block->depth) * width;
    if (block->free % width != 0)
        memset(to + block->free / width * panel_words, 0, panel_words * sizeof *to);
    if (!runs_in_depth(block)) {
        interleave_panels(packing, block, to, width);
        return;
    }
    int per_word = pod_pack_elements_per_word(packing->packed);
    alignas(64) pod_word words[PIECE_LINES * PIECE_WORDS];
    for (int64_t i = 0, lines; i < block->free; i += lines) {
        lines = pod_min(PIECE_LINES, width - i % width);
        for (int64_t w = 0; w * per_word < block->depth; w += PIECE_WORDS) {
            pod_matrix piece =
                pod_matrix_block(block, i, lines, w * per_word, PIECE_WORDS * per_word);
            encode_rows(packing, &piece, words, PIECE_WORDS);
            transpose(to + i / width * panel_words + w * width + i % width, width, words,
                      (int)piece.free, pod_pack_words(packing->packed, piece.depth));
        }
    }
}
