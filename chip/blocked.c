/* The loops of Goto and van de Geijn (2008), for row-major results. A block of the right operand
 * stays in the L2 cache while strips of the left one pass over it. Each thread packs for itself, so
 * none ever waits for another. Every sum still takes its products in order of depth, which is why
 * neither the blocks nor the threads show in the bits. */
#include "chip/blocked.h"

#include "base/units.h"
#include "chip/pack.h"

enum {
    /* A task packs the right operand once for all its rows, and the left one, if it must, once for
     * all its columns. Its sums and packed rows should stay in the L3 cache. */
    TASK_ROWS = 171 * POD_TILE_ROWS, /* just above 2048 */
    PACKED_TASK_ROWS = 86 * POD_TILE_ROWS,
    PACKED_TASK_COLUMNS = 2048,
    BLOCK_COLUMNS = 1024,
    /* Half of the L2 cache: 512 KiB with AVX-512. CPUs with narrower vectors have less. */
    BLOCK_AREA_PER_LANE = 8192,
    FEW_ROWS = 2 * POD_TILE_ROWS,
    LEAST_MACS_PER_THREAD = 1 << 21
};

/* The parts that each pass multiplies, smallest product first. Fewer passes start further down. */
static const int pass_parts[][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
enum { LAST_PASS = POD_COUNT(pass_parts) - 1 };

typedef struct plan {
    const pod_mxu *mxu;
    const pod_multiplier *multiplier;
    pod_multiply_function *multiply; /* one of the multiplier's */
    pod_dtype result_dtype;
    int parts, first_pass; /* 0 parts where elements are multiplied whole */
    int64_t task_rows, task_columns;
    int64_t block_depth, block_columns;
    int panel_columns;
    bool packs_lhs, packs_rhs;
    bool packs_strips;           /* of the left operand, each just before its first use */
    bool keeps_rows, keeps_sums; /* of the whole task, and not of one strip */
    /* Each worker has a packed block of either operand, and sums. */
    pod_word *scratch;
    int64_t lhs_stride, lhs_words, rhs_words, sums_words;
} plan;

/* One block of depth, in one pass. */
typedef struct stage {
    pod_matrix lhs;
    pod_packing lhs_packing, rhs_packing;
    pod_word *rows, *panels, *sums;
    int words;
    bool is_first, is_last;
} stage;

static pod_packing packing_of(const plan *how, pod_side side, int pass)
{
    return (pod_packing){
        .lines = how->mxu->kernel->lines,
        .packed = how->multiplier->packed,
        .part = {pass_parts[pass][side], how->parts, pass != LAST_PASS},
        .flips = side == POD_RHS,
    };
}

static void place_rhs(const plan *how, const stage *now, const pod_matrix *rhs, pod_tile *tile)
{
    if (how->packs_rhs) {
        pod_pack_panels(&now->rhs_packing, rhs, now->panels, how->panel_columns);
        tile->rhs = (const char *)now->panels;
        tile->rhs_stride_bytes = how->panel_columns * (int)sizeof(pod_word);
        tile->panel_stride_bytes = now->words * tile->rhs_stride_bytes;
    } else {
        tile->rhs = rhs->data;
        tile->rhs_stride_bytes = rhs->depth_stride_bytes;
        tile->panel_stride_bytes = how->panel_columns * rhs->free_stride_bytes;
        tile->column_stride_bytes = rhs->free_stride_bytes;
    }
}

static void place_lhs(const plan *how, const stage *now, int64_t row, bool is_first_use,
                      pod_tile *tile)
{
    pod_matrix strip = pod_matrix_block(&now->lhs, row, POD_TILE_ROWS, 0, now->lhs.depth);
    pod_word *packed = now->rows + (how->keeps_rows ? row * how->lhs_stride : 0);
    tile->rows = (int)strip.free;
    tile->lhs = how->packs_lhs ? (const char *)packed : strip.data;
    tile->lhs_stride_bytes =
        how->packs_lhs ? how->lhs_stride * (int)sizeof *packed : strip.free_stride_bytes;
    tile->next_lhs = tile->lhs;
    tile->next_stride_bytes = tile->lhs_stride_bytes;
    tile->next_word_bytes = sizeof *packed;
    if (how->packs_strips && is_first_use) {
        pod_pack_rows(&now->lhs_packing, &strip, packed, how->lhs_stride);
        tile->next_lhs = strip.data;
        tile->next_stride_bytes = strip.free_stride_bytes;
        tile->next_word_bytes =
            strip.depth_stride_bytes * pod_pack_elements_per_word(how->multiplier->packed);
    }
    bool is_last = row + POD_TILE_ROWS >= now->lhs.free;
    tile->next_lhs = is_last ? NULL : tile->next_lhs + POD_TILE_ROWS * tile->next_stride_bytes;
}

/* Every strip of the task's rows, times the block `rhs`, which begins at `first_column`. */
static void multiply_block(const plan *how, const pod_product_task *task, const stage *now,
                           const pod_matrix *rhs, int64_t first_column)
{
    pod_dtype sum_dtype = pod_dtype_is_integer(task->lhs.dtype) ? POD_I32 : POD_F32;
    int lanes = how->multiplier->lanes, columns = (int)rhs->free;
    bool sums_are_results = now->is_last && how->result_dtype == sum_dtype && columns % lanes == 0;
    int64_t stride = how->block_columns + POD_LINE_WORDS;
    pod_word *sums = now->sums;
    pod_tile tile = {
        .start_stride = stride,
        .sums_stride = sums_are_results ? task->result_stride_bytes / (int)sizeof *sums : stride,
        .columns = (int)pod_round_up(columns, lanes),
        .words = now->words,
        .is_tpu = how->mxu->numerics == POD_NUMERICS_TPU,
        .is_unsigned = task->lhs.dtype == POD_U8,
        .is_last = now->is_last,
    };
    place_rhs(how, now, rhs, &tile);
    if (how->keeps_sums)
        sums += first_column / how->block_columns * how->task_rows * stride;
    for (int64_t row = 0; row < task->lhs.free; row += POD_TILE_ROWS) {
        pod_word *strip = how->keeps_sums ? sums + row * stride : sums;
        char *result = task->result + row * task->result_stride_bytes +
                       first_column * pod_dtypes[how->result_dtype].bytes;
        place_lhs(how, now, row, first_column == 0, &tile);
        tile.start = now->is_first ? NULL : strip;
        tile.sums = sums_are_results ? (pod_word *)result : strip;
        how->multiply(&tile);
        for (int r = 0; now->is_last && !sums_are_results && r < tile.rows; r++)
            how->mxu->kernel->lines->finish(how->result_dtype,
                                            result + r * task->result_stride_bytes, sum_dtype,
                                            strip + r * stride, columns);
    }
}

static void run_task(const void *context, int worker, const pod_product_task *task)
{
    const plan *how = context;
    stage now;
    now.rows = how->scratch + worker * (how->lhs_words + how->rhs_words + how->sums_words);
    now.panels = now.rows + how->lhs_words;
    now.sums = now.panels + how->rhs_words;
    for (int pass = how->first_pass; pass <= LAST_PASS; pass++) {
        now.lhs_packing = packing_of(how, POD_LHS, pass);
        now.rhs_packing = packing_of(how, POD_RHS, pass);
        for (int64_t k = 0; k < task->lhs.depth; k += how->block_depth) {
            now.lhs = pod_matrix_block(&task->lhs, 0, how->task_rows, k, how->block_depth);
            now.words = pod_pack_words(how->multiplier->packed, now.lhs.depth);
            now.is_first = pass == how->first_pass && k == 0;
            now.is_last = pass == LAST_PASS && k + now.lhs.depth == task->lhs.depth;
            if (how->packs_lhs && !how->packs_strips)
                pod_pack_rows(&now.lhs_packing, &now.lhs, now.rows, how->lhs_stride);
            for (int64_t column = 0; column < task->rhs.free; column += how->block_columns) {
                pod_matrix rhs =
                    pod_matrix_block(&task->rhs, column, how->block_columns, k, how->block_depth);
                multiply_block(how, task, &now, &rhs, column);
            }
        }
    }
}

static void choose_arithmetic(plan *how, pod_dtype dtype, pod_precision precision)
{
    const pod_kernel *kernel = how->mxu->kernel;
    if (pod_dtype_is_integer(dtype)) {
        how->multiplier = kernel->int8;
    } else if (how->mxu->numerics == POD_NUMERICS_IEEE) {
        how->multiplier = kernel->f32;
    } else {
        how->multiplier = kernel->bf16;
        if (dtype == POD_F32 || dtype == POD_F16)
            how->parts = (int)precision + 1;
        else if (dtype != POD_BF16 && how->multiplier->packed == POD_BF16)
            how->parts = 1;
    }
    how->first_pass = LAST_PASS + 1 - (int)pod_max(1, how->parts * (how->parts + 1) / 2);
}

/* The size of the fewest equal blocks, of at most about `most`, that cover `length`. */
static int64_t even_block(int64_t length, int64_t most, int64_t multiple)
{
    return pod_round_up(pod_ceil_div(length, pod_ceil_div(length, most)), multiple);
}

/* Cuts the result until the workers have equal shares, or so many tasks that it hardly matters. */
static void choose_tasks(plan *how, pod_dot_size size, int64_t most_columns, int workers)
{
    int64_t down = pod_ceil_div(size.rows, how->packs_lhs ? PACKED_TASK_ROWS : TASK_ROWS),
            across = pod_ceil_div(size.columns, most_columns);
    for (;;) {
        how->task_rows = pod_round_up(pod_ceil_div(size.rows, down), POD_TILE_ROWS);
        how->task_columns = pod_round_up(pod_ceil_div(size.columns, across), how->panel_columns);
        int64_t tasks = size.batch * down * across;
        if (tasks % workers == 0 || tasks >= 8 * workers)
            return;
        /* Tasks one above another pack the same panels, which costs more than sharing rows. */
        if (how->task_columns > how->panel_columns && 4 * how->task_columns >= how->task_rows)
            across++;
        else
            down++;
    }
}

/* A few rows use each element of the right operand too seldom to repay packing it. */
static pod_multiply_function *choose_loop(const plan *how, const pod_product *product)
{
    const pod_multiplier *multiplier = how->multiplier;
    const pod_matrix *rhs = &product->operands[POD_RHS].first;
    int64_t rows = product->size.rows;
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
    bool spans_task;
} block_limits;

/* With few rows the time goes in reading the right operand, which is fastest along its lines. */
static block_limits limits_of(const plan *how, const pod_product *product)
{
    pod_dot_size size = product->size;
    bool runs_in_depth = pod_runs_in_depth(&product->operands[POD_RHS].first);
    if (!runs_in_depth && size.rows <= FEW_ROWS && size.columns >= BLOCK_COLUMNS)
        return how->packs_rhs ? (block_limits){32, POD_PACK_ELEMENTS, false}
                              : (block_limits){8, 2 * BLOCK_COLUMNS, false};
    if (runs_in_depth && !how->packs_rhs)
        return (block_limits){POD_PACK_ELEMENTS, BLOCK_COLUMNS, false};
    if (runs_in_depth && size.rows <= 4 && how->multiplier->lanes <= 8)
        return (block_limits){256, how->panel_columns, true}; /* stays in the L1 cache */
    return (block_limits){512, BLOCK_COLUMNS, false};
}

static void choose_blocks(plan *how, const pod_product *product, int workers)
{
    pod_dot_size size = product->size;
    const pod_multiplier *multiplier = how->multiplier;
    pod_packing packing = packing_of(how, POD_LHS, LAST_PASS);
    const pod_matrix *lhs = &product->operands[POD_LHS].first;
    how->packs_lhs = !pod_pack_is_needless(&packing, lhs);
    how->packs_strips = how->packs_lhs && pod_runs_in_depth(lhs);
    how->multiply = choose_loop(how, product);
    how->packs_rhs = how->multiply == multiplier->multiply;
    how->panel_columns =
        (int)pod_min(multiplier->columns, pod_round_up(size.columns, multiplier->lanes));

    block_limits most = limits_of(how, product);
    int per_word = pod_pack_elements_per_word(multiplier->packed);
    how->block_depth = even_block(size.depth, most.words * per_word,
                                  pod_min(most.words, POD_LINE_WORDS) * per_word);
    int64_t columns = pod_min(
        BLOCK_AREA_PER_LANE * multiplier->lanes / (how->block_depth / per_word), most.columns);
    choose_tasks(how, size,
                 how->packs_lhs && !most.spans_task ? pod_max(columns, PACKED_TASK_COLUMNS)
                                                    : columns,
                 workers);
    how->block_columns = even_block(how->task_columns, columns, how->panel_columns);
    how->keeps_rows = !how->packs_strips || how->block_columns < how->task_columns;
    how->keeps_sums = how->first_pass != LAST_PASS || how->block_depth < size.depth;
}

static int64_t size_scratch(plan *how)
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
    return how->lhs_words + how->rhs_words + how->sums_words;
}

/* A result of one column lies in memory as one row does, and a row fills the vectors. It costs a
 * transpose, which only the multipliers of f32 repay. */
static pod_product turned_if_better(const plan *how, const pod_product *product)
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

void pod_multiply_blocked(pod_arena *arena, const pod_mxu *mxu, const pod_product *asked,
                          pod_precision precision)
{
    plan how = {.mxu = mxu, .result_dtype = asked->result.type.dtype};
    choose_arithmetic(&how, asked->operands[POD_LHS].first.dtype, precision);
    pod_product product = turned_if_better(&how, asked);
    int workers = pod_product_workers(&product, mxu->threads, LEAST_MACS_PER_THREAD);
    choose_blocks(&how, &product, workers);
    how.scratch = pod_buffer_alloc(arena, workers * size_scratch(&how) * sizeof(pod_word));
    pod_product_run(&product, how.task_rows, how.task_columns, workers, run_task, &how);
    pod_buffer_free(how.scratch);
}
