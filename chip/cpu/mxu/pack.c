/* A block whose lines run in depth encodes straight into rows, and one whose lines run across it
 * interleaves into panels. The other two cases do the same in pieces, and transpose the words. */
#include "chip/cpu/mxu/pack.h"

#include "base/units.h"

#include <stdalign.h>

enum { PIECE_LINES = 16, PIECE_WORDS = 256, LINES_AHEAD = 16 };

int pod_parts_of(pod_dtype dtype, pod_dtype packed, pod_precision precision)
{
    if (dtype == POD_F32 || dtype == POD_F16)
        return (int)precision + 1;
    return packed == POD_BF16 && dtype != POD_BF16;
}

int pod_first_pass(int parts)
{
    return POD_LAST_PASS + 1 - (int)pod_max(1, parts * (parts + 1) / 2);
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

bool pod_pack_only_widens(const pod_packing *packing, const pod_matrix *block)
{
    return packing->packed == POD_F32 && block->dtype == POD_BF16 && packing->part.count == 0 &&
           block->depth % 2 == 0;
}

bool pod_pack_only_rounds(const pod_packing *packing, const pod_matrix *block)
{
    return block->dtype == POD_F32 && packing->part.count == 1 && block->depth % 2 == 0;
}

bool pod_runs_in_depth(const pod_matrix *block)
{
    int element_bytes = pod_dtypes[block->dtype].bytes;
    return block->depth_stride_bytes == element_bytes &&
           (block->free_stride_bytes != element_bytes || block->free == 1);
}

pod_lookahead pod_lookahead_of(const pod_matrix *block)
{
    bool in_depth = pod_runs_in_depth(block);
    int64_t stride_bytes = in_depth ? block->free_stride_bytes : block->depth_stride_bytes;
    int64_t line_bytes = (in_depth ? block->depth : block->free) * pod_dtypes[block->dtype].bytes;
    return (pod_lookahead){.data = block->data,
                           .line_bytes = line_bytes,
                           .stride_bytes = stride_bytes,
                           .line_end = line_bytes,
                           .end = (in_depth ? block->free : block->depth) * stride_bytes};
}

bool pod_pack_is_needless(const pod_packing *packing, const pod_matrix *block)
{
    int words = pod_pack_words(packing->packed, block->depth);
    return keeps_elements(packing, block->dtype) && pod_runs_in_depth(block) &&
           block->depth == words * pod_pack_elements_per_word(packing->packed);
}

void pod_encode(const pod_packing *packing, void *to, pod_dtype dtype, const void *from, int count)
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
    if (pod_pack_only_widens(packing, block)) {
        packing->lines->widen_lines((pod_panels){to, words, stride, 0}, block->data,
                                    block->free_stride_bytes, (int)block->free, words);
        return;
    }
    if (pod_pack_only_rounds(packing, block) && packing->packed == POD_F32) {
        packing->lines->round_lines(POD_F32, (pod_panels){to, words, stride, 0}, block->data,
                                    block->free_stride_bytes, (int)block->free, words);
        return;
    }
    for (int64_t i = 0; i < block->free; i++, to += stride) {
        to[words - 1] = 0;
        pod_encode(packing, to, block->dtype, block->data + i * block->free_stride_bytes,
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
                pod_encode(packing, line, block->dtype, block->data + k * block->depth_stride_bytes,
                           count);
        }
        packing->lines->interleave(to + w * width, width, words * width, lines, line_count, count);
    }
}

/* Whether the elements can be transposed straight out of the operand, each into a word. */
static bool transposes_directly(const pod_packing *packing, const pod_matrix *block)
{
    return pod_pack_only_widens(packing, block) ||
           (block->depth % 2 == 0 && packing->packed == POD_F32 &&
            keeps_elements(packing, block->dtype));
}

/* Packs a piece the way that its lines run, and transposes the words. */
static void pack_transposed(const pod_packing *packing, const pod_matrix *piece, bool runs_in_depth,
                            pod_word *to, int64_t to_stride)
{
    int words = pod_pack_words(packing->packed, piece->depth);
    int lines = runs_in_depth ? (int)piece->free : words;
    int count = runs_in_depth ? words : (int)piece->free;
    if (transposes_directly(packing, piece)) {
        packing->lines->transpose(to, to_stride, piece->data,
                                  runs_in_depth ? piece->free_stride_bytes
                                                : piece->depth_stride_bytes,
                                  lines, count, piece->dtype == POD_BF16);
        return;
    }
    alignas(64) pod_word packed[PIECE_LINES * PIECE_WORDS];
    if (runs_in_depth)
        encode_rows(packing, piece, packed, PIECE_WORDS);
    else
        interleave_panels(packing, piece, packed, PIECE_WORDS);
    packing->lines->transpose(to, to_stride, (const char *)packed, sizeof packed / PIECE_LINES,
                              lines, count, false);
}

void pod_pack_rows(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                   int64_t stride)
{
    if (pod_runs_in_depth(block)) {
        encode_rows(packing, block, to, stride);
        return;
    }
    int per_word = pod_pack_elements_per_word(packing->packed);
    for (int64_t w = 0; w * per_word < block->depth; w += PIECE_LINES)
        for (int64_t i = 0; i < block->free; i += PIECE_WORDS) {
            pod_matrix piece =
                pod_matrix_block(block, i, PIECE_WORDS, w * per_word, PIECE_LINES * per_word);
            pack_transposed(packing, &piece, false, to + i * stride + w, stride);
        }
}

void pod_pack_panels(const pod_packing *packing, const pod_matrix *block, pod_word *to, int width)
{
    int64_t panel_words = pod_pack_words(packing->packed, block->depth) * width;
    if (block->free % width != 0)
        memset(to + block->free / width * panel_words, 0, panel_words * sizeof *to);
    if (!pod_runs_in_depth(block)) {
        pod_panels panels = {to, width, width, panel_words};
        if (pod_pack_only_widens(packing, block))
            packing->lines->widen_lines(panels, block->data, block->depth_stride_bytes,
                                        (int)block->depth, (int)block->free);
        else if (pod_pack_only_rounds(packing, block))
            packing->lines->round_lines(packing->packed, panels, block->data,
                                        block->depth_stride_bytes, (int)block->depth,
                                        (int)block->free);
        else
            interleave_panels(packing, block, to, width);
        return;
    }
    int per_word = pod_pack_elements_per_word(packing->packed);
    for (int64_t i = 0, lines; i < block->free; i += lines) {
        lines = pod_min(PIECE_LINES, width - i % width);
        for (int64_t w = 0; w * per_word < block->depth; w += PIECE_WORDS) {
            pod_matrix piece =
                pod_matrix_block(block, i, lines, w * per_word, PIECE_WORDS * per_word);
            pack_transposed(packing, &piece, true,
                            to + i / width * panel_words + w * width + i % width, width);
        }
    }
}
