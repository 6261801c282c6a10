/* Matmuls on Intel's AMX. A tile is 16 rows of 16 words, and one instruction adds the product of
 * two tiles to a third. A step is the depth of one tile: 32 bf16 numbers, or 64 bytes.
 *
 * Both operands are packed in panels of 32 rows or columns. A panel has two tiles for each step,
 * each of them 1 KiB of adjacent, aligned memory. */
#ifndef POD_CHIP_CPU_MXU_AMX_AMX_H
#define POD_CHIP_CPU_MXU_AMX_AMX_H

#include "chip/cpu/mxu/pack.h"

enum {
    POD_AMX_SIDE = 16,
    POD_AMX_TILE_WORDS = POD_AMX_SIDE * POD_AMX_SIDE,
    POD_AMX_PANEL = 2 * POD_AMX_SIDE,
    POD_AMX_STEP_WORDS = 2 * POD_AMX_TILE_WORDS, /* of one panel */
    POD_AMX_SUMS_WORDS = 4 * POD_AMX_TILE_WORDS, /* of one panel times another */
    POD_AMX_ROW_BYTES = POD_AMX_SIDE * sizeof(pod_word)
};

static inline int pod_amx_step_depth(pod_dtype packed)
{
    return POD_AMX_ROW_BYTES / pod_dtypes[packed].bytes;
}

/* Packs as [panel][step][2 tiles], with zeros to fill the last step and the last tile. A tile has
 * [free][words] of the left operand, and [words][free] of the right one. */
void pod_amx_pack(const pod_packing *packing, pod_side side, const pod_matrix *block, pod_word *to);

/* One panel of the left operand, times some panels of the right. */
typedef struct pod_amx_strip {
    pod_dtype packed; /* bf16, int8 or uint8 */
    const pod_word *lhs, *rhs;
    int64_t rhs_panel_words;
    int rows, columns, steps;
    pod_word *sums; /* [panel][32][32], or two such squares if the strip is both first and last */
    bool is_first;  /* so the sums start from zero */
    char *result;   /* NULL until the sums are complete */
    pod_dtype result_dtype;
    int64_t result_stride_bytes;
    const pod_line_ops *lines;
    pod_lookahead *ahead; /* what is packed next */
    int lines_ahead;      /* to ask for in each step */
} pod_amx_strip;

/* A thread multiplies only between these two. Tiles in use slow down its context switches. */
void pod_amx_configure(void);
void pod_amx_release(void);
void pod_amx_multiply_strip(const pod_amx_strip *strip);

#endif
