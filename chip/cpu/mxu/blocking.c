#include "chip/cpu/mxu/blocking.h"

#include "base/units.h"
#include "chip/cpu/mxu/weight.h"

enum {
    /* A task packs the right operand once for all its rows, and the left one, if it must, once for
     * all its columns. Its sums and packed rows should stay in the L3 cache. */
    TASK_ROWS = 171 * POD_TILE_ROWS, /* just above 2048 */
    PACKED_TASK_ROWS = 86 * POD_TILE_ROWS,
    PACKED_TASK_COLUMNS = 1024,
    BLOCK_WORDS = 512,
    BLOCK_COLUMNS = 1024,
    /* Half of the L2 cache: 512 KiB with AVX-512. CPUs with narrower vectors have less. */
    BLOCK_AREA_PER_LANE = 8192,
    FEW_ROWS = 2 * POD_TILE_ROWS,
    MANY_ROWS = 6 * POD_TILE_ROWS,
    LEAST_MACS_PER_THREAD = 1 << 21
};

pod_packing pod_packing_of(const pod_blocking *how, pod_side side, int pass)
{
    return (pod_packing){
        .lines = how->mxu->kernel->lines,
        .packed = how->multiplier->packed,
        .part = pod_part_in(how->parts, pass, side),
        .flips = side == POD_RHS,
    };
}

pod_blocking pod_choose_arithmetic(const pod_mxu *mxu, pod_dtype dtype, pod_precision precision)
{
    pod_blocking how = {.mxu = mxu};
    if (pod_dtype_is_integer(dtype)) {
        how.multiplier = mxu->kernel->int8;
    } else if (mxu->numerics == POD_NUMERICS_IEEE) {
        how.multiplier = mxu->kernel->f32;
    } else {
        how.multiplier = mxu->kernel->bf16;
        how.parts = pod_parts_of(dtype, how.multiplier->packed, precision);
    }
    how.first_pass = pod_first_pass(how.parts);
    return how;
}

static void choose_tasks(pod_blocking *how, int64_t most_columns)
{
    pod_task_shape most = {how->packs_lhs ? PACKED_TASK_ROWS : TASK_ROWS, most_columns};
    pod_task_shape task = pod_product_split(how->product.size, how->workers, most,
                                            (pod_task_shape){POD_TILE_ROWS, how->panel_columns});
    how->task_rows = task.rows;
    how->task_columns = task.columns;
}

/* A few rows use each element of the right operand too seldom to repay packing it. */
static pod_multiply_function *choose_loop(const pod_blocking *how)
{
    const pod_product *product = &how->product;
    const pod_multiplier *multiplier = how->multiplier;
    const pod_matrix *rhs = &product->operands[POD_RHS].first;
    int64_t rows = product->size.rows;
    if (product->form)
        return product->form->packing.packed == multiplier->packed ? multiplier->multiply
                                                                   : multiplier->multiply_pairs;
    if (how->mxu->numerics != POD_NUMERICS_TPU || rhs->dtype != POD_BF16 ||
        rhs->free % multiplier->lanes != 0)
        return multiplier->multiply;
    bool by_columns = pod_runs_in_depth(rhs);
    if (by_columns && multiplier->matvec && rows <= POD_MATVEC_ROWS &&
        rhs->depth % POD_MATVEC_DEPTH == 0)
        return multiplier->matvec;
    if (!by_columns && multiplier->multiply_in_place && rows <= POD_TILE_ROWS &&
        rhs->depth % 2 == 0)
        return multiplier->multiply_in_place;
    return multiplier->multiply;
}

typedef struct block_limits {
    int words, columns;
    bool is_whole_task; /* a task is one block wide */
} block_limits;

/* With few rows the time goes in reading the right operand, which is fastest along its lines. The
 * sizes are those that bench/mxu.c found fastest. */
static block_limits limits_of(const pod_blocking *how)
{
    const pod_product *product = &how->product;
    pod_dot_size size = product->size;
    if (product->form)
        return (block_limits){BLOCK_WORDS, BLOCK_COLUMNS, false};
    const pod_matrix *rhs = &product->operands[POD_RHS].first;
    bool runs_in_depth = pod_runs_in_depth(rhs);
    pod_packing packing = pod_packing_of(how, POD_RHS, POD_LAST_PASS);
    bool rounds =
        !runs_in_depth && packing.packed == POD_F32 && pod_pack_only_rounds(&packing, rhs);
    bool packs_quickly = how->multiplier->lanes > 8 && how->packs_rhs &&
                         (pod_pack_only_widens(&packing, rhs) || rounds);
    if (packs_quickly && runs_in_depth && size.rows <= MANY_ROWS / 2 && size.depth > BLOCK_WORDS)
        return (block_limits){128, how->panel_columns, true}; /* stays in the L1 cache */
    if (packs_quickly && !runs_in_depth && size.rows <= MANY_ROWS)
        return (block_limits){128, BLOCK_COLUMNS / 2, false};
    if (!runs_in_depth && size.rows <= FEW_ROWS && size.columns >= BLOCK_COLUMNS)
        return how->packs_rhs ? (block_limits){32, POD_PACK_ELEMENTS, false}
                              : (block_limits){8, 2 * BLOCK_COLUMNS, false};
    if (runs_in_depth && !how->packs_rhs)
        return (block_limits){POD_PACK_ELEMENTS, BLOCK_COLUMNS, false};
    if (runs_in_depth && size.rows <= 4 && how->multiplier->lanes <= 8)
        return (block_limits){256, how->panel_columns, true}; /* stays in the L1 cache */
    return (block_limits){BLOCK_WORDS, BLOCK_COLUMNS, false};
}

static void choose_blocks(pod_blocking *how)
{
    const pod_product *product = &how->product;
    pod_dot_size size = product->size;
    const pod_multiplier *multiplier = how->multiplier;
    pod_packing packing = pod_packing_of(how, POD_LHS, POD_LAST_PASS);
    const pod_matrix *lhs = &product->operands[POD_LHS].first;
    how->packs_lhs = !pod_pack_is_needless(&packing, lhs);
    how->packs_strips = how->packs_lhs && pod_runs_in_depth(lhs);
    how->multiply = choose_loop(how);
    how->packs_rhs = how->multiply == multiplier->multiply && !product->form;
    how->panel_columns = pod_panel_columns(multiplier, size.columns);

    block_limits most = limits_of(how);
    int per_word = pod_pack_elements_per_word(multiplier->packed);
    how->block_depth = pod_even_block(size.depth, most.words * per_word,
                                      pod_min(most.words, POD_LINE_WORDS) * per_word);
    int64_t columns = pod_min(
        BLOCK_AREA_PER_LANE * multiplier->lanes / (how->block_depth / per_word), most.columns);
    /* To widen the strips again for each wide block costs less than to keep twice their bytes. */
    bool repacks = how->packs_strips && size.rows > MANY_ROWS && columns >= BLOCK_COLUMNS / 4 &&
                   pod_pack_only_widens(&packing, lhs);
    bool reuses_rows = how->packs_lhs && !most.is_whole_task && !repacks;
    choose_tasks(how, reuses_rows ? pod_max(columns, PACKED_TASK_COLUMNS) : columns);
    how->block_columns = pod_even_block(how->task_columns, columns, how->panel_columns);
    how->keeps_rows = !how->packs_strips || how->block_columns < how->task_columns;
    how->keeps_sums = how->first_pass != POD_LAST_PASS || how->block_depth < size.depth;
}

static void size_scratch(pod_blocking *how)
{
    /* Strides have a line to spare, so that rows do not fall in the same cache sets. */
    int words = pod_pack_words(how->multiplier->packed, how->block_depth);
    int64_t sums_rows = how->keeps_sums
                            ? how->task_rows * pod_ceil_div(how->task_columns, how->block_columns)
                            : POD_TILE_ROWS;
    how->lhs_stride = pod_round_up(words, POD_LINE_WORDS) | POD_LINE_WORDS;
    how->lhs_words =
        how->packs_lhs ? (how->keeps_rows ? how->task_rows : POD_TILE_ROWS) * how->lhs_stride : 0;
    how->rhs_words = how->packs_rhs ? words * how->block_columns : 0;
    how->sums_words =
        pod_round_up(sums_rows * (how->block_columns + POD_LINE_WORDS), POD_LINE_WORDS);
}

/* A result of one column lies in memory as one row does, and a row fills the vectors. It costs a
 * transpose, which only the multipliers of f32 repay. */
static pod_product transposed_if_better(const pod_blocking *how, const pod_product *product)
{
    pod_product turned = *product;
    if (product->size.columns == 1 && how->multiplier->packed == POD_F32 && how->parts <= 1) {
        turned.size.rows = 1;
        turned.size.columns = product->size.rows;
        turned.operands[POD_LHS] = product->operands[POD_RHS];
        turned.operands[POD_RHS] = product->operands[POD_LHS];
    }
    return turned;
}

/* With a few rows the time goes in reading the right operand, which only the multipliers of f32 can
 * do in place. Both kinds give the same bits. */
static void prefer_reading_in_place(pod_blocking *how, const pod_product *product)
{
    if (how->multiplier->packed != POD_BF16 || product->operands[POD_LHS].first.dtype != POD_BF16)
        return;
    pod_blocking in_f32 = *how;
    in_f32.multiplier = how->mxu->kernel->f32;
    in_f32.product = transposed_if_better(&in_f32, product);
    if (choose_loop(&in_f32) != in_f32.multiplier->multiply)
        how->multiplier = in_f32.multiplier;
}

pod_blocking pod_choose_blocking(const pod_mxu *mxu, const pod_product *product,
                                 pod_precision precision)
{
    pod_blocking how =
        pod_choose_arithmetic(mxu, product->operands[POD_LHS].first.dtype, precision);
    if (!product->form)
        prefer_reading_in_place(&how, product);
    how.product = product->form ? *product : transposed_if_better(&how, product);
    how.workers = pod_product_workers(&how.product, mxu->threads, LEAST_MACS_PER_THREAD);
    choose_blocks(&how);
    size_scratch(&how);
    return how;
}
