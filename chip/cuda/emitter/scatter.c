/* Scatter, in parallel and yet in the CPU's order. The updates are cut into items, any two of which
 * go to the same elements or to none in common. The items are sorted by their targets. Then the
 * threads at the first item of each target apply all of its items, in order, to their own elements.
 */
#include "chip/cuda/emitter/indexing.h"
#include "chip/cuda/region.h"
#include "chip/cuda/scalar.h"

#include <inttypes.h>

enum { MERGE_WAYS = 8, MOST_LANES = 4 };

typedef struct scatter {
    pod_cuda_emitter *e;
    const pod_op *op;
    pod_cuda_slices slices;
    pod_cuda_node *const *updates;
    const pod_cuda_array *results;
    /* The updates' dimensions that number the items, and those within an item. */
    pod_dims item_dims, row_dims;
    int64_t items, row;
    /* An item begins at `unit` times its target. One that is dropped has the target `targets`. */
    int64_t unit, targets;
    int index_bytes;
    int sorted; /* a buffer of pod_item */
} scatter;

/* Windows overlap in part along a dimension where they can begin at several places. */
static void cut_into_items(scatter *s)
{
    const pod_indexing *indexing = s->slices.indexing;
    const pod_type *updates = s->slices.batch;
    s->items = s->row = 1;
    for (int d = 0; d < updates->rank; d++)
        if (pod_dims_find(&indexing->offset_dims, d) < 0) {
            s->item_dims.at[s->item_dims.count++] = d;
            s->items *= updates->dims[d];
        }
    bool has_one_window = s->items == 1;
    for (int i = 0; i < indexing->offset_dims.count; i++) {
        int d = indexing->offset_dims.at[i], dim = pod_cuda_slice_dim(&s->slices, i);
        bool overlaps = !has_one_window && pod_dims_find(&indexing->start_index_map, dim) >= 0 &&
                        pod_cuda_last_start(&s->slices, dim) > 0;
        pod_dims *dims = overlaps ? &s->item_dims : &s->row_dims;
        dims->at[dims->count++] = d;
        *(overlaps ? &s->items : &s->row) *= updates->dims[d];
    }
}

/* Sets those of the updates' coordinates that `flat` counts through. */
static void unravel_into(pod_cuda_builder *k, const scatter *s, const pod_dims *dims,
                         pod_index flat, pod_index *coordinates)
{
    pod_type shape = {.rank = dims->count};
    pod_index parts[POD_MAX_RANK];
    for (int i = 0; i < dims->count; i++)
        shape.dims[i] = s->slices.batch->dims[dims->at[i]];
    pod_index_unravel(&k->scope.atoms, flat, &shape, parts);
    for (int i = 0; i < dims->count; i++)
        coordinates[dims->at[i]] = parts[i];
}

static const char *list_of(pod_cuda_builder *k, const scatter *s, int buffer, bool is_written)
{
    return pod_cuda_pointer(
        k, buffer, pod_format(k->arena, "pod_item<%s>", pod_cuda_word(s->index_bytes)), is_written);
}

static int new_list(const scatter *s)
{
    return pod_cuda_temporary(s->e->p, (pod_type){POD_U8, 2, {s->items, 2 * s->index_bytes}})
        .buffer;
}

static int run_length(const scatter *s)
{
    return (int)pod_min(s->items, POD_BLOCK_THREADS);
}

static void find_targets(scatter *s)
{
    pod_cuda_builder builder = pod_cuda_begin_kernel(s->e->p), *k = &builder;
    pod_cuda_line(&k->text,
                  "const index_t thread = blockIdx.x * index_t(blockDim.x) + threadIdx.x;");
    pod_cuda_line(&k->text, "const index_t item = thread < %" PRId64 " ? thread : 0;", s->items);
    pod_cuda_open_scope(k, 1);
    pod_index coordinates[POD_MAX_RANK] = {0}, rest;
    pod_cuda_term is_kept = {pod_format(k->arena, "thread < %" PRId64, s->items), false};
    unravel_into(k, s, &s->item_dims, pod_cuda_variable(k, "item", s->items), coordinates);
    pod_index start = pod_cuda_operand_index(k, &s->slices, coordinates, &is_kept);
    s->unit = pod_type_elements(s->slices.operand);
    for (int i = 0; i < start.count; i++)
        s->unit = pod_gcd(s->unit, start.terms[i].factor);
    s->targets = pod_type_elements(s->slices.operand) / s->unit;
    s->index_bytes = pod_max(s->targets, s->items) < INT32_MAX ? 4 : 8;
    s->sorted = new_list(s);
    const char *target =
        pod_cuda_index_text(k, pod_index_divide(&k->scope.atoms, start, s->unit, &rest));
    pod_cuda_close_scope(k);
    pod_cuda_line(&k->text, "pod_sort_run<%d, %s>(%s, %" PRId64 ", thread, %s ? %s : %" PRId64 ");",
                  run_length(s), pod_cuda_word(s->index_bytes), list_of(k, s, s->sorted, true),
                  s->items, is_kept.text, target, s->targets);
    pod_cuda_end_kernel(k, "scatter_targets", "scatter.h", run_length(s),
                        pod_ceil_div(s->items, run_length(s)));
}

static void merge_runs(scatter *s, int64_t length)
{
    pod_cuda_builder k = pod_cuda_begin_kernel(s->e->p);
    const char *runs = list_of(&k, s, s->sorted, false);
    s->sorted = new_list(s);
    pod_cuda_number_threads(&k, s->items);
    pod_cuda_line(&k.text, "pod_merge_runs<%d, %s>(%s, %s, %" PRId64 ", %" PRId64 ", thread);",
                  MERGE_WAYS, pod_cuda_word(s->index_bytes), list_of(&k, s, s->sorted, true), runs,
                  s->items, length);
    pod_cuda_end_kernel(&k, "scatter_merge", "scatter.h", POD_BLOCK_THREADS,
                        pod_ceil_div(s->items, POD_BLOCK_THREADS));
}

/* Opens a scope for the thread's elements of an item, and gives their coordinates within it. */
static void open_row(pod_cuda_builder *k, const scatter *s, int lanes, pod_index *coordinates)
{
    pod_cuda_open_scope(k, lanes);
    unravel_into(k, s, &s->row_dims,
                 pod_cuda_with_lane(k, pod_cuda_variable(k, "column", s->row / lanes)),
                 coordinates);
}

static const char *sum_of(const pod_cuda_builder *k, int result)
{
    return pod_format(k->arena, "sums%d[%s]", result, k->scope.lanes > 1 ? "lane" : "0");
}

/* Loads the thread's elements of the results into its sums, or stores them back. */
static void move_sums(pod_cuda_builder *k, const scatter *s, int lanes, bool stores)
{
    pod_index coordinates[POD_MAX_RANK] = {0};
    int64_t strides[POD_MAX_RANK];
    open_row(k, s, lanes, coordinates);
    pod_type_strides(s->slices.operand, strides);
    pod_index at = pod_index_add(&k->scope.atoms, pod_index_constant(0), s->unit,
                                 pod_cuda_variable(k, "target", s->targets));
    const pod_dims *offset_dims = &s->slices.indexing->offset_dims;
    for (int i = 0; i < offset_dims->count; i++)
        at = pod_index_add(&k->scope.atoms, at, strides[pod_cuda_slice_dim(&s->slices, i)],
                           coordinates[offset_dims->at[i]]);
    for (int i = 0; i < s->op->results.count; i++) {
        pod_cuda_access access = {s->results[i].buffer, s->results[i].type.dtype, at};
        pod_cuda_pointer(k, access.buffer, pod_cuda_ctype(access.dtype), true);
        if (stores)
            pod_cuda_store_element(k, access, sum_of(k, i));
        else
            pod_cuda_in_each_lane(k, "%s = %s;", sum_of(k, i),
                                  pod_cuda_load_element(k, access).text);
    }
    pod_cuda_close_scope(k);
}

static void fold_item(pod_cuda_builder *k, const scatter *s, int lanes)
{
    pod_index coordinates[POD_MAX_RANK] = {0};
    open_row(k, s, lanes, coordinates);
    unravel_into(k, s, &s->item_dims, pod_cuda_variable(k, "item", s->items), coordinates);
    pod_index flat = pod_index_ravel(&k->scope.atoms, coordinates, s->slices.batch);
    pod_strings arguments = {0};
    for (int i = 0; i < s->op->results.count; i++)
        POD_PUSH(k->arena, &arguments, sum_of(k, i));
    for (int i = 0; i < s->op->results.count; i++)
        POD_PUSH(k->arena, &arguments, pod_cuda_element(k, s->updates[i], flat).text);
    pod_cuda_in_each_lane(k, "region(%s);", pod_join(k->arena, &arguments, ", "));
    pod_cuda_close_scope(k);
}

static void apply_items(const scatter *s)
{
    pod_cuda_builder builder = pod_cuda_begin_kernel(s->e->p), *k = &builder;
    int size = s->updates[0]->buffer == POD_NOT_STORED ? s->updates[0]->size : 1;
    int lanes = pod_cuda_lanes_in(s->row, s->row >= 64 && size <= 32 ? MOST_LANES : 1);
    int64_t columns = s->row / lanes, threads = s->items * columns;
    const char *list = list_of(k, s, s->sorted, false);
    pod_cuda_number_threads(k, threads);
    pod_cuda_line(&k->text,
                  "const index_t first = thread / %" PRId64 ", column = thread %% %" PRId64
                  ", target = %s[first].target;",
                  columns, columns, list);
    pod_cuda_line(&k->text,
                  "if (target == %" PRId64
                  " || (first > 0 && %s[first - 1].target == target)) return;",
                  s->targets, list);
    pod_cuda_line(&k->text, "const index_t end = pod_end_of_target<%s>(%s, first, %" PRId64 ");",
                  pod_cuda_word(s->index_bytes), list, s->items);
    pod_cuda_define_fold(k->p, &k->text, s->op->regions.items[0], "region");
    for (int i = 0; i < s->op->results.count; i++)
        pod_cuda_line(&k->text, "%s sums%d[%d];", pod_cuda_ctype(s->results[i].type.dtype), i,
                      lanes);
    move_sums(k, s, lanes, false);
    /* Unrolled, the loads of many items with one target are in flight together. */
    pod_cuda_line(&k->text,
                  "POD_UNROLL_BY(%d)\nfor (index_t at = first; at < end; at++) {\nconst index_t "
                  "item = %s[at].number;",
                  size <= 4 && s->items > 64 ? 8 : 1, list);
    fold_item(k, s, lanes);
    pod_cuda_line(&k->text, "}");
    move_sums(k, s, lanes, true);
    k->is_wide |= s->index_bytes > 4;
    int64_t block = pod_min(threads, POD_BLOCK_THREADS);
    pod_cuda_end_kernel(k, "scatter", "scatter.h", (int)block, pod_ceil_div(threads, block));
}

void pod_cuda_emit_scatter(pod_cuda_emitter *e, const pod_op *op, pod_cuda_node *const *operands,
                           const pod_cuda_array *results)
{
    int count = op->results.count;
    scatter s = {e,
                 op,
                 {op->indexing, pod_operand_type(op, 0), pod_operand_type(op, count),
                  pod_operand_type(op, count + 1), operands[count]},
                 operands + count + 1,
                 .results = results};
    if (s.updates[0]->elements == 0)
        return;
    cut_into_items(&s);
    find_targets(&s);
    for (int64_t length = run_length(&s); length < s.items; length *= MERGE_WAYS)
        merge_runs(&s, length);
    apply_items(&s);
}
