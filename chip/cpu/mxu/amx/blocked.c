/* The loops around AMX. Its speed is more than the L3 cache can feed, so a task is small enough
 * for all its sums to stay in the L2 cache, beside one block of the right operand. Steps begin at
 * the same depths whatever the blocks are, which is why neither they nor the threads show in the
 * bits. The sizes are for 48 KiB of L1 cache and 2 MiB of L2. */
#include "chip/cpu/mxu/amx/amx.h"
#include "chip/cpu/mxu/weight.h"

#if defined(__x86_64__)

enum {
    BLOCK_STEPS = 16, /* so that a panel takes 32 KiB */
    BLOCK_BYTES = 512 << 10,
    SUMS_BYTES = 1 << 20,
    MOST_TASK_ROWS = 2048,
    /* A transposed left operand is packed four panels at a time, so as to read longer lines. */
    TRANSPOSED_ROWS = 4 * POD_AMX_PANEL,
    LEAST_MACS_PER_THREAD = 1 << 22
};

typedef struct amx_blocking {
    const pod_line_ops *lines;
    pod_dtype packed, result_dtype;
    int parts;
    const pod_weight_form *form; /* NULL unless the right operand is already packed */
    pod_task_shape task;
    int64_t block_depth, packed_rows;
    bool keeps_sums;                          /* from one block or pass to the next */
    int64_t lhs_words, rhs_words, sums_words; /* of one worker's scratch */
    pod_word *scratch;
} amx_blocking;

/* One block of depth, in one pass. */
typedef struct stage {
    pod_matrix lhs;
    pod_packing lhs_packing;
    pod_word *rows, *sums;
    char *result;        /* NULL until the last stage */
    pod_amx_strip strip; /* all that its strips have in common */
} stage;

/* Packs some rows and multiplies them, while the next ones are on their way from memory. */
static void multiply_packed_rows(const amx_blocking *how, const stage *now, int64_t first)
{
    pod_matrix rows = pod_matrix_block(&now->lhs, first, how->packed_rows, 0, now->lhs.depth);
    pod_amx_pack(&now->lhs_packing, POD_LHS, &rows, now->rows);

    pod_lookahead ahead = {0};
    if (first + rows.free < now->lhs.free) {
        pod_matrix next = pod_matrix_block(&now->lhs, first + rows.free, rows.free, 0, rows.depth);
        ahead = pod_lookahead_of(&next);
    }
    pod_amx_strip strip = now->strip;
    int64_t panels = pod_ceil_div(strip.columns, POD_AMX_PANEL);
    strip.ahead = &ahead;
    /* That is as many cache lines as the next rows have, spread over all the steps. */
    strip.lines_ahead = (int)pod_ceil_div(
        POD_AMX_PANEL * pod_dtypes[rows.dtype].bytes / pod_dtypes[how->packed].bytes, panels);
    for (int64_t row = 0; row < rows.free; row += POD_AMX_PANEL) {
        int64_t squares_above = how->keeps_sums ? (first + row) / POD_AMX_PANEL * panels : 0;
        strip.lhs = now->rows + row / POD_AMX_PANEL * strip.steps * POD_AMX_STEP_WORDS;
        strip.rows = (int)pod_min(POD_AMX_PANEL, rows.free - row);
        strip.sums = now->sums + squares_above * POD_AMX_SUMS_WORDS;
        strip.result = now->result ? now->result + (first + row) * strip.result_stride_bytes : NULL;
        pod_amx_multiply_strip(&strip);
    }
}

static void run_stage(const amx_blocking *how, const pod_product_task *task, pod_word *scratch,
                      int pass, int64_t k)
{
    pod_matrix rhs = pod_matrix_block(&task->rhs, 0, task->rhs.free, k, how->block_depth);
    pod_packing rhs_packing = {how->lines, how->packed, pod_part_in(how->parts, pass, POD_RHS),
                               false};
    if (!how->form)
        pod_amx_pack(&rhs_packing, POD_RHS, &rhs, scratch);
    int steps = (int)pod_ceil_div(rhs.depth, pod_amx_step_depth(how->packed));
    bool is_last = pass == POD_LAST_PASS && k + rhs.depth == task->rhs.depth;
    stage now = {
        .lhs = pod_matrix_block(&task->lhs, 0, task->lhs.free, k, how->block_depth),
        .lhs_packing = {how->lines, how->packed, pod_part_in(how->parts, pass, POD_LHS), false},
        .rows = scratch + how->rhs_words,
        .sums = scratch + how->rhs_words + how->lhs_words,
        .result = is_last ? task->result : NULL,
        .strip = {.packed = how->packed,
                  .rhs = scratch,
                  .rhs_panel_words = steps * POD_AMX_STEP_WORDS,
                  .columns = (int)rhs.free,
                  .steps = steps,
                  .is_first = pass == pod_first_pass(how->parts) && k == 0,
                  .result_dtype = how->result_dtype,
                  .result_stride_bytes = task->result_stride_bytes,
                  .lines = how->lines},
    };
    if (how->form) {
        now.strip.rhs = (const pod_word *)pod_packed_block(how->form, &rhs, pass);
        now.strip.rhs_panel_words = POD_AMX_PANEL * rhs.free_stride_bytes / (int)sizeof(pod_word);
    }
    for (int64_t row = 0; row < now.lhs.free; row += how->packed_rows)
        multiply_packed_rows(how, &now, row);
}

static int64_t scratch_words(const amx_blocking *how)
{
    return how->lhs_words + how->rhs_words + how->sums_words;
}

static void run_task(const void *context, int worker, const pod_product_task *task)
{
    const amx_blocking *how = context;
    pod_amx_configure();
    for (int pass = pod_first_pass(how->parts); pass <= POD_LAST_PASS; pass++)
        for (int64_t k = 0; k < task->lhs.depth; k += how->block_depth)
            run_stage(how, task, how->scratch + worker * scratch_words(how), pass, k);
    pod_amx_release();
}

/* With one panel of rows the time goes in reading the right operand, which is fastest along its
 * lines. */
static int64_t most_steps(const pod_product *product)
{
    if (product->size.rows > POD_AMX_PANEL || product->form)
        return BLOCK_STEPS;
    return pod_runs_in_depth(&product->operands[POD_RHS].first) ? 4 * BLOCK_STEPS : BLOCK_STEPS / 4;
}

static void choose_blocks(amx_blocking *how, const pod_product *product, int workers)
{
    pod_dot_size size = product->size;
    int step_depth = pod_amx_step_depth(how->packed);
    how->block_depth = pod_even_block(size.depth, most_steps(product) * step_depth, step_depth);
    how->keeps_sums = how->parts > 1 || how->block_depth < size.depth;
    int64_t steps = how->block_depth / step_depth;
    int64_t columns =
        pod_even_block(size.columns, BLOCK_BYTES / (steps * POD_AMX_ROW_BYTES), POD_AMX_PANEL);
    int64_t rows = how->keeps_sums ? SUMS_BYTES / (int)sizeof(pod_word) / columns : MOST_TASK_ROWS;
    how->task = pod_product_split(size, workers, (pod_task_shape){rows, columns},
                                  (pod_task_shape){POD_AMX_PANEL, POD_AMX_PANEL});
    how->packed_rows = pod_runs_in_depth(&product->operands[POD_LHS].first)
                           ? POD_AMX_PANEL
                           : pod_min(TRANSPOSED_ROWS, how->task.rows);

    int64_t panels = how->task.columns / POD_AMX_PANEL;
    how->lhs_words = how->packed_rows / POD_AMX_PANEL * steps * POD_AMX_STEP_WORDS;
    how->rhs_words = how->form ? 0 : panels * steps * POD_AMX_STEP_WORDS;
    how->sums_words =
        (how->keeps_sums ? how->task.rows / POD_AMX_PANEL * panels : 2) * POD_AMX_SUMS_WORDS;
}

static void pack_weight(const pod_packing *packing, const pod_matrix *block, pod_word *to,
                        int width)
{
    (void)width;
    pod_amx_pack(packing, POD_RHS, block, to);
}

pod_weight_form pod_amx_form(const pod_mxu *mxu, pod_dtype dtype, pod_precision precision)
{
    pod_dtype packed = pod_dtype_is_integer(dtype) ? dtype : POD_BF16;
    return (pod_weight_form){.packing = {.lines = mxu->kernel->lines, .packed = packed},
                             .parts = pod_parts_of(dtype, packed, precision),
                             .panel_columns = POD_AMX_PANEL,
                             .step_depth = pod_amx_step_depth(packed),
                             .pack = pack_weight,
                             .multiply = mxu->kernel->matrix_unit};
}

void pod_multiply_on_amx(pod_arena *arena, const pod_mxu *mxu, const pod_product *product,
                         pod_precision precision)
{
    pod_weight_form form = pod_amx_form(mxu, product->operands[POD_LHS].first.dtype, precision);
    amx_blocking how = {.lines = mxu->kernel->lines,
                        .packed = form.packing.packed,
                        .result_dtype = product->result.type.dtype,
                        .parts = form.parts,
                        .form = product->form};
    int workers = pod_product_workers(product, mxu->threads, LEAST_MACS_PER_THREAD);
    choose_blocks(&how, product, workers);
    how.scratch = pod_bulk_alloc(arena, workers * scratch_words(&how) * sizeof(pod_word));
    pod_product_run(product, how.task.rows, how.task.columns, workers, run_task, &how);
    pod_bulk_free(how.scratch);
}
#endif
