/* The loops of Goto and van de Geijn (2008), for row-major results. A block of the right operand
 * stays in the L2 cache while strips of the left one pass over it. Each thread packs for itself, so
 * none ever waits for another. Every sum still takes its products in order of depth, which is why
 * neither the blocks nor the threads show in the bits. */
#include "chip/cpu/mxu/blocked.h"

#include "base/units.h"
#include "chip/cpu/mxu/blocking.h"
#include "chip/cpu/mxu/weight.h"

typedef struct workspace {
    const pod_blocking *how;
    pod_word *scratch; /* of all the workers */
} workspace;

/* One block of depth, in one pass. */
typedef struct stage {
    pod_matrix lhs;
    pod_packing lhs_packing, rhs_packing;
    pod_word *rows, *panels, *sums;
    int pass, words;
    bool is_first, is_last;
} stage;

static void place_rhs(const pod_blocking *how, const stage *now, const pod_matrix *rhs,
                      pod_tile *tile)
{
    if (how->packs_rhs) {
        pod_pack_panels(&now->rhs_packing, rhs, now->panels, how->panel_columns);
        tile->rhs = (const char *)now->panels;
        tile->rhs_stride_bytes = how->panel_columns * (int)sizeof(pod_word);
        tile->panel_stride_bytes = now->words * tile->rhs_stride_bytes;
    } else if (how->product.form) {
        tile->rhs = pod_packed_block(how->product.form, rhs, now->pass);
        tile->rhs_stride_bytes = how->panel_columns * (int)sizeof(pod_word);
        tile->panel_stride_bytes = how->panel_columns * rhs->free_stride_bytes;
    } else {
        tile->rhs = rhs->data;
        tile->rhs_stride_bytes = rhs->depth_stride_bytes;
        tile->panel_stride_bytes = how->panel_columns * rhs->free_stride_bytes;
        tile->column_stride_bytes = rhs->free_stride_bytes;
    }
}

static void place_lhs(const pod_blocking *how, const stage *now, int64_t row, bool is_first_use,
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
static void multiply_block(const pod_blocking *how, const pod_product_task *task, const stage *now,
                           const pod_matrix *rhs, int64_t first_column)
{
    pod_dtype result_dtype = how->product.result.type.dtype;
    pod_dtype sum_dtype = pod_dtype_is_integer(task->lhs.dtype) ? POD_I32 : POD_F32;
    int lanes = how->multiplier->lanes, columns = (int)rhs->free;
    bool sums_are_results = now->is_last && result_dtype == sum_dtype && columns % lanes == 0;
    int64_t stride = how->block_columns + POD_LINE_WORDS;
    pod_word *sums = now->sums;
    pod_tile tile = {
        .start_stride = stride,
        .sums_stride = sums_are_results ? task->result_stride_bytes / (int)sizeof *sums : stride,
        .columns = (int)pod_round_up(columns, lanes),
        .words = now->words,
        .is_tpu = how->mxu->numerics == POD_NUMERICS_TPU,
        .is_unsigned = task->lhs.dtype == POD_U8,
        .results_stride_bytes = task->result_stride_bytes,
        .result_bytes = pod_dtypes[result_dtype].bytes,
        .is_last = now->is_last && result_dtype != POD_BF16, /* rounding makes NaNs alike */
    };
    place_rhs(how, now, rhs, &tile);
    if (how->keeps_sums)
        sums += first_column / how->block_columns * how->task_rows * stride;
    for (int64_t row = 0; row < task->lhs.free; row += POD_TILE_ROWS) {
        pod_word *strip = how->keeps_sums ? sums + row * stride : sums;
        char *result = task->result + row * task->result_stride_bytes +
                       first_column * pod_dtypes[result_dtype].bytes;
        place_lhs(how, now, row, first_column == 0, &tile);
        tile.start = now->is_first ? NULL : strip;
        tile.sums = sums_are_results ? (pod_word *)result : strip;
        tile.results = now->is_last && !sums_are_results ? result : NULL;
        how->multiply(&tile);
        for (int r = 0; now->is_last && !sums_are_results && r < tile.rows; r++)
            how->mxu->kernel->lines->finish(result_dtype, result + r * task->result_stride_bytes,
                                            sum_dtype, strip + r * stride, columns);
    }
}

static void run_task(const void *context, int worker, const pod_product_task *task)
{
    const workspace *space = context;
    const pod_blocking *how = space->how;
    stage now;
    now.rows = space->scratch + worker * pod_scratch_words(how);
    now.panels = now.rows + how->lhs_words;
    now.sums = now.panels + how->rhs_words;
    for (int pass = how->first_pass; pass <= POD_LAST_PASS; pass++) {
        now.pass = pass;
        now.lhs_packing = pod_packing_of(how, POD_LHS, pass);
        now.rhs_packing = pod_packing_of(how, POD_RHS, pass);
        for (int64_t k = 0; k < task->lhs.depth; k += how->block_depth) {
            now.lhs = pod_matrix_block(&task->lhs, 0, how->task_rows, k, how->block_depth);
            now.words = pod_pack_words(how->multiplier->packed, now.lhs.depth);
            now.is_first = pass == how->first_pass && k == 0;
            now.is_last = pass == POD_LAST_PASS && k + now.lhs.depth == task->lhs.depth;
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

void pod_multiply_blocked(pod_arena *arena, const pod_mxu *mxu, const pod_product *product,
                          pod_precision precision)
{
    pod_blocking how = pod_choose_blocking(mxu, product, precision);
    workspace space = {
        &how, pod_bulk_alloc(arena, how.workers * pod_scratch_words(&how) * sizeof(pod_word))};
    pod_product_run(&how.product, how.task_rows, how.task_columns, how.workers, run_task, &space);
    pod_bulk_free(space.scratch);
}

/* To widen pairs of bf16 in registers adds a sixth to the arithmetic. But f32 is twice the bytes,
 * and is slower once a program's weights outgrow the cache. */
pod_weight_form pod_blocked_form(const pod_mxu *mxu, pod_dot_size size, pod_dtype dtype,
                                 pod_precision precision)
{
    pod_blocking how = pod_choose_arithmetic(mxu, dtype, precision);
    pod_weight_form form = {.packing = pod_packing_of(&how, POD_RHS, POD_LAST_PASS),
                            .parts = how.parts,
                            .panel_columns = pod_panel_columns(how.multiplier, size.columns),
                            .pack = pod_pack_panels,
                            .multiply = pod_multiply_blocked};
    if (mxu->numerics == POD_NUMERICS_TPU && how.multiplier->multiply_pairs) {
        form.packing.packed = POD_BF16;
        form.parts = pod_parts_of(dtype, POD_BF16, precision);
    }
    form.step_depth = (int)pod_max(2, pod_pack_elements_per_word(form.packing.packed));
    return form;
}
