/* How the blocked matmul takes a product: with which loop, in which blocks, and what it packs. None
 * of it but the passes shows in the bits. */
#ifndef POD_CHIP_CPU_MXU_BLOCKING_H
#define POD_CHIP_CPU_MXU_BLOCKING_H

#include "chip/cpu/mxu/pack.h"

typedef struct pod_blocking {
    pod_product product; /* as it was asked for, or transposed */
    const pod_mxu *mxu;
    const pod_multiplier *multiplier;
    pod_multiply_function *multiply; /* one of the multiplier's */
    int parts, first_pass;           /* 0 parts where elements are multiplied whole */

    /* A worker takes a task at a time. It goes through that in blocks of the right operand, which
     * lie in panels, and passes strips of POD_TILE_ROWS rows over each block. */
    int workers;
    int64_t task_rows, task_columns;
    int64_t block_depth, block_columns;
    int panel_columns;

    bool packs_lhs, packs_rhs;
    bool packs_strips;           /* of the left operand, each just before its first use */
    bool keeps_rows, keeps_sums; /* of the whole task, and not of one strip */
    int64_t lhs_stride;          /* of packed rows */
    int64_t lhs_words, rhs_words, sums_words; /* of one worker's scratch */
} pod_blocking;

pod_blocking pod_choose_blocking(const pod_mxu *mxu, const pod_product *product,
                                 pod_precision precision);
/* Only the multiplier and the passes. */
pod_blocking pod_choose_arithmetic(const pod_mxu *mxu, pod_dtype dtype, pod_precision precision);

static inline int pod_panel_columns(const pod_multiplier *multiplier, int64_t columns)
{
    return (int)pod_min(multiplier->columns, pod_round_up(columns, multiplier->lanes));
}

pod_packing pod_packing_of(const pod_blocking *how, pod_side side, int pass);

static inline int64_t pod_scratch_words(const pod_blocking *how)
{
    return how->lhs_words + how->rhs_words + how->sums_words;
}

#endif
