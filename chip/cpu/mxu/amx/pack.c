/* Packs a band of an operand's lines at a time, from end to end, which the hardware prefetches
 * well. A piece of a band that has another type, or a ragged edge, is first copied into whole
 * tiles. */
#include "chip/cpu/mxu/amx/amx.h"

#if defined(__x86_64__)
#include "chip/cpu/mxu/kernels/avx512_vectors.h"

#include <stdalign.h>

/* A band has at most 64 lines. */
enum { PIECE_ELEMENTS = 256, PIECE_BYTES = 64 * PIECE_ELEMENTS };

typedef struct packer {
    const pod_packing *packing;
    bool runs_in_depth;
    bool transposes; /* the lines run the other way than a tile's rows do */
    int step_depth;
    int64_t panel_words;
} packer;

/* A word from each of 16 places of two lines of bf16, or of four lines of bytes. */
INLINE vector interleaved(const char *line, int64_t stride_bytes, int element_bytes)
{
    if (element_bytes == 2)
        return load_halves(line) | load_halves(line + stride_bytes) << 16;
    vector words = {0};
    UNROLLED
    for (int i = 0; i < 4; i++)
        words |= (vector)_mm512_cvtepu8_epi32(
                     _mm_loadu_si128((const __m128i_u *)(line + i * stride_bytes)))
                 << 8 * i;
    return words;
}

/* `from` may be `to`. */
static TARGET void transpose_tile(pod_word *to, const char *from, int64_t stride_bytes)
{
    vector rows[POD_AMX_SIDE];
    UNROLLED
    for (int r = 0; r < POD_AMX_SIDE; r++)
        rows[r] = *(const stored_vector *)(from + r * stride_bytes);
    transpose_square(rows);
    UNROLLED
    for (int r = 0; r < POD_AMX_SIDE; r++)
        ((stored_vector *)to)[r] = rows[r];
}

INLINE void pack_tile(const packer *p, const pod_matrix *piece, const char *from, pod_word *to)
{
    stored_vector *rows = (stored_vector *)to;
    int64_t stride_bytes = p->runs_in_depth ? piece->free_stride_bytes : piece->depth_stride_bytes;
    if (p->runs_in_depth && p->transposes) {
        transpose_tile(to, from, stride_bytes);
    } else if (p->runs_in_depth) {
        for (int r = 0; r < POD_AMX_SIDE; r++)
            rows[r] = *(const stored_vector *)(from + r * stride_bytes);
    } else if (piece->dtype == POD_BF16) {
        for (int w = 0; w < POD_AMX_SIDE; w++)
            rows[w] = interleaved(from + 2 * stride_bytes * w, stride_bytes, 2);
    } else {
        for (int w = 0; w < POD_AMX_SIDE; w++)
            rows[w] = interleaved(from + 4 * stride_bytes * w, stride_bytes, 1);
    }
    if (!p->runs_in_depth && p->transposes)
        transpose_tile(to, (const char *)to, POD_AMX_ROW_BYTES);
}

/* The piece has whole tiles of the packed type. */
static TARGET void pack_tiles(const packer *p, const pod_matrix *piece, pod_word *to)
{
    for (int64_t i = 0; i < piece->free; i += POD_AMX_SIDE) {
        pod_word *tile =
            to + i / POD_AMX_PANEL * p->panel_words + i / POD_AMX_SIDE % 2 * POD_AMX_TILE_WORDS;
        for (int64_t k = 0; k < piece->depth; k += p->step_depth, tile += POD_AMX_STEP_WORDS) {
            const char *from =
                piece->data + i * piece->free_stride_bytes + k * piece->depth_stride_bytes;
            pack_tile(p, piece, from, tile);
        }
    }
}

static void pack_through_copy(const packer *p, const pod_matrix *piece, pod_word *to)
{
    alignas(64) char copy[PIECE_BYTES];
    int bytes = pod_dtypes[p->packing->packed].bytes;
    pod_matrix whole = {copy,
                        p->packing->packed,
                        pod_round_up(piece->free, POD_AMX_SIDE),
                        pod_round_up(piece->depth, p->step_depth),
                        bytes,
                        bytes};
    if (whole.free != piece->free || whole.depth != piece->depth)
        memset(copy, 0, whole.free * whole.depth * bytes);
    if (p->runs_in_depth) {
        whole.free_stride_bytes *= whole.depth;
        for (int64_t i = 0; i < piece->free; i++)
            pod_encode(p->packing, copy + i * whole.free_stride_bytes, piece->dtype,
                       piece->data + i * piece->free_stride_bytes, (int)piece->depth);
    } else {
        whole.depth_stride_bytes *= whole.free;
        for (int64_t k = 0; k < piece->depth; k++)
            pod_encode(p->packing, copy + k * whole.depth_stride_bytes, piece->dtype,
                       piece->data + k * piece->depth_stride_bytes, (int)piece->free);
    }
    pack_tiles(p, &whole, to);
}

/* Packs at most `free` x `depth` of the block, from the corner given. */
static void pack_piece(const packer *p, const pod_matrix *block, int64_t i, int64_t free, int64_t k,
                       int64_t depth, pod_word *to)
{
    pod_matrix piece = pod_matrix_block(block, i, free, k, depth);
    to += i / POD_AMX_PANEL * p->panel_words + i / POD_AMX_SIDE % 2 * POD_AMX_TILE_WORDS +
          k / p->step_depth * POD_AMX_STEP_WORDS;
    if (piece.dtype == p->packing->packed && piece.free % POD_AMX_SIDE == 0 &&
        piece.depth % p->step_depth == 0)
        pack_tiles(p, &piece, to);
    else
        pack_through_copy(p, &piece, to);
}

void pod_amx_pack(const pod_packing *packing, pod_side side, const pod_matrix *block, pod_word *to)
{
    packer p = {.packing = packing,
                .runs_in_depth = pod_runs_in_depth(block),
                .step_depth = pod_amx_step_depth(packing->packed)};
    p.transposes = p.runs_in_depth == (side == POD_RHS);
    p.panel_words = pod_ceil_div(block->depth, p.step_depth) * POD_AMX_STEP_WORDS;
    if (p.runs_in_depth) {
        for (int64_t i = 0; i < block->free; i += POD_AMX_SIDE)
            for (int64_t k = 0; k < block->depth; k += 2 * PIECE_ELEMENTS)
                pack_piece(&p, block, i, POD_AMX_SIDE, k, 2 * PIECE_ELEMENTS, to);
    } else {
        for (int64_t k = 0; k < block->depth; k += p.step_depth)
            for (int64_t i = 0; i < block->free; i += PIECE_ELEMENTS)
                pack_piece(&p, block, i, PIECE_ELEMENTS, k, p.step_depth, to);
    }
}
#endif
