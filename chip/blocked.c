/* The loops of Goto and van de Geijn (2008), for row-major results. A block of the right operand
 * stays in the L2 cache while strips of the left one pass over it. Each thread packs for itself, so
 * none ever waits for another. Every sum still takes its products in order of depth, which is why
 * neither the blocks nor the threads show in the bits. */
#include "chip/blocked.h"

#include "base/units.h"
#include "chip/pack.h"

enum {
    TASK_ROWS = 171 * POD_TILE_ROWS, /* just above 2048 */
    TASK_COLUMNS = 1024,
    BLOCK_WORDS = 512,
    /* Half of the L2 cache: 512 KiB with AVX-512. CPUs with narrower vectors have less. */
    BLOCK_AREA_PER_LANE = 8192,
    FEW_ROWS = 2 * POD_TILE_ROWS,
    FLAT_BLOCK_WORDS = 32,
    LEAST_MACS_PER_THREAD = 1 << 21
};

/* The parts that each pass multiplies, smallest product first. Fewer passes start further down. */
static const int pass_parts[][2] = {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
enum { LAST_PASS = POD_COUNT(pass_parts) - 1 };

typedef struct plan {
    const pod_mxu *mxu;
    const pod_multiplier *multiplier;
    pod_dtype result_dtype;
    int parts, first_pass; /* 0 parts where elements are multiplied whole */
    int64_t task_rows, task_columns;
    int64_t block_depth, block_columns;
    int panel_columns;
    bool packs_lhs, keeps_sums;
    /* Each worker has a packed block of either operand, and sums. */
    pod_word *scratch;
    int64_t lhs_stride, lhs_words, rhs_words, sums_words;
} plan;

/* One block of depth, in one pass. */
typedef struct stage {
    const char *lhs;
    int64_t lhs_stride_bytes;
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

static void prefetch_tile_below(const pod_tile *tile)
{
    for (int r = POD_TILE_ROWS; r < 2 * POD_TILE_ROWS; r++)
        for (int c = 0; c < tile->columns; c += POD_LINE_WORDS) {
            pod_prefetch(tile->start, (r * tile->start_stride + c) * (int)sizeof(pod_word));
            pod_prefetch(tile->sums, (r * tile->sums_stride + c) * (int)sizeof(pod_word));
        }
}

/* Every strip of the task's rows, times the `columns` from `first_column` that are packed. */
static void multiply_block(const plan *how, const pod_product_task *task, const stage *now,
                           const pod_word *panels, pod_word *sums, int64_t first_column,
                           int columns)
{
    pod_dtype sum_dtype = pod_dtype_is_integer(task->lhs.dtype) ? POD_I32 : POD_F32;
    int lanes = how->multiplier->lanes;
    bool sums_are_results = now->is_last && how->result_dtype == sum_dtype && columns % lanes == 0;
    int64_t stride = how->block_columns + POD_LINE_WORDS;
    pod_tile tile = {
        .lhs_stride_bytes = now->lhs_stride_bytes,
        .rhs_stride = how->panel_columns,
        .start_stride = stride,
        .sums_stride = sums_are_results ? task->result_stride_bytes / (int)sizeof *sums : stride,
        .words = now->words,
        .is_tpu = how->mxu->numerics == POD_NUMERICS_TPU,
        .is_unsigned = task->lhs.dtype == POD_U8,
    };
    if (how->keeps_sums)
        sums += first_column / how->block_columns * how->task_rows * stride;
    for (int64_t row = 0; row < task->lhs.free; row += POD_TILE_ROWS) {
        pod_word *strip = how->keeps_sums ? sums + row * stride : sums;
        char *result = task->result + row * task->result_stride_bytes +
                       first_column * pod_dtypes[how->result_dtype].bytes;
        tile.lhs = now->lhs + row * now->lhs_stride_bytes;
        tile.rows = (int)pod_min(POD_TILE_ROWS, task->lhs.free - row);
        for (int column = 0; column < columns; column += how->panel_columns) {
            tile.rhs = panels + column * now->words;
            tile.start = now->is_first ? NULL : strip + column;
            tile.sums = (sums_are_results ? (pod_word *)result : strip) + column;
            tile.columns = (int)pod_min(how->panel_columns, pod_round_up(columns - column, lanes));
            if (tile.start && row + POD_TILE_ROWS < task->lhs.free)
                prefetch_tile_below(&tile);
            how->multiplier->multiply(&tile);
        }
        for (int r = 0; now->is_last && !sums_are_results && r < tile.rows; r++)
            how->mxu->kernel->lines->finish(how->result_dtype,
                                            result + r * task->result_stride_bytes, sum_dtype,
                                            strip + r * stride, columns);
    }
}

static void run_task(const void *context, int worker, const pod_product_task *task)
{
    const plan *how = context;
    pod_word *rows = how->scratch + worker * (how->lhs_words + how->rhs_words + how->sums_words);
    pod_word *panels = rows + how->lhs_words, *sums = panels + how->rhs_words;
    for (int pass = how->first_pass; pass <= LAST_PASS; pass++) {
        pod_packing lhs_packing = packing_of(how, POD_LHS, pass);
        pod_packing rhs_packing = packing_of(how, POD_RHS, pass);
        for (int64_t k = 0; k < task->lhs.depth; k += how->block_depth) {
            pod_matrix lhs = pod_matrix_block(&task->lhs, 0, how->task_rows, k, how->block_depth);
            stage now = {
                .lhs = how->packs_lhs ? (const char *)rows : lhs.data,
                .lhs_stride_bytes =
                    how->packs_lhs ? how->lhs_stride * (int)sizeof *rows : lhs.free_stride_bytes,
                .words = pod_pack_words(how->multiplier->packed, lhs.depth),
                .is_first = pass == how->first_pass && k == 0,
                .is_last = pass == LAST_PASS && k + lhs.depth == task->lhs.depth,
            };
            if (how->packs_lhs)
                pod_pack_rows(&lhs_packing, &lhs, rows, how->lhs_stride);
            for (int64_t column = 0; column < task->rhs.free; column += how->block_columns) {
                pod_matrix rhs =
                    pod_matrix_block(&task->rhs, column, how->block_columns, k, how->block_depth);
                pod_pack_panels(&rhs_packing, &rhs, panels, how->panel_columns);
                multiply_block(how, task, &now, panels, sums, column, (int)rhs.free);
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
    int64_t down = pod_ceil_div(size.rows, TASK_ROWS),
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

static void choose_blocks(plan *how, const pod_product *product, int workers)
{
    pod_dot_size size = product->size;
    const pod_multiplier *multiplier = how->multiplier;
    pod_packing packing = packing_of(how, POD_LHS, LAST_PASS);
    const pod_matrix *rhs = &product->operands[POD_RHS].first;
    how->packs_lhs = !pod_pack_is_needless(&packing, &product->operands[POD_LHS].first);
    how->panel_columns =
        (int)pod_min(multiplier->columns, pod_round_up(size.columns, multiplier->lanes));

    /* With few rows the time goes in reading the right operand, which is fastest in long lines. */
    bool is_flat = size.rows <= FEW_ROWS && size.columns >= TASK_COLUMNS &&
                   rhs->free_stride_bytes < rhs->depth_stride_bytes;
    int per_word = pod_pack_elements_per_word(multiplier->packed);
    how->block_depth = even_block(size.depth, (is_flat ? FLAT_BLOCK_WORDS : BLOCK_WORDS) * per_word,
                                  POD_LINE_WORDS * per_word);
    int64_t columns =
        pod_min(BLOCK_AREA_PER_LANE * multiplier->lanes / (how->block_depth / per_word),
                is_flat ? POD_PACK_ELEMENTS : TASK_COLUMNS);
    /* Packed rows are worth using for several blocks. */
    choose_tasks(how, size, how->packs_lhs ? pod_max(columns, TASK_COLUMNS) : columns, workers);
    how->block_columns = even_block(how->task_columns, columns, how->panel_columns);
    how->keeps_sums = how->first_pass != LAST_PASS || how->block_depth < size.depth;
}

static int64_t size_scratch(plan *how)
{
    /* Strides have a line to spare, so that rows do not fall in the same cache sets. */
    int words = pod_pack_words(how->multiplier->packed, how->block_depth);
    int64_t sums_rows = how->keeps_sums
                            ? how->task_rows * pod_ceil_div(how->task_columns, how->block_columns)
                            : POD_TILE_ROWS;
    how->lhs_stride = words | POD_LINE_WORDS;
    how->lhs_words = how->packs_lhs ? how->task_rows * how->lhs_stride : 0;
    how->rhs_words = words * how->block_columns;
    how->sums_words =
        pod_round_up(sums_rows * (how->block_columns + POD_LINE_WORDS), POD_LINE_WORDS);
    return how->lhs_words + how->rhs_words + how->sums_words;
}

void pod_multiply_blocked(pod_arena *arena, const pod_mxu *mxu, const pod_product *product,
                          pod_precision precision)
{
    int workers = pod_product_workers(product, mxu->threads, LEAST_MACS_PER_THREAD);
    plan how = {.mxu = mxu, .result_dtype = product->result.type.dtype};
    choose_arithmetic(&how, product->operands[POD_LHS].first.dtype, precision);
    choose_blocks(&how, product, workers);
    how.scratch = pod_buffer_alloc(arena, workers * size_scratch(&how) * sizeof(pod_word));
    pod_product_run(product, how.task_rows, how.task_columns, workers, run_task, &how);
    pod_buffer_free(how.scratch);
}
