/* A ragged dot. Only the device knows the groups' sizes, so a first kernel writes a table of spans
 * of rows, and the second has a product for each. */
#include "base/units.h"
#include "chip/cuda/lowerings.h"
#include "chip/cuda/products/product.h"

#include <inttypes.h>

enum { THREADS = 128, SPAN_WORDS = 3, LEAST_SPAN_ROWS = 8, MOST_SPAN_ROWS = 128 };

typedef struct ragged_dot {
    pod_cuda_planner *p;
    pod_ragged_size size;
    pod_cuda_argument sizes;
    pod_cuda_product product;
} ragged_dot;

/* The table is also the product's fourth argument. */
static pod_cuda_argument new_spans(ragged_dot *r, int64_t count)
{
    pod_cuda_argument spans = {
        "spans", pod_cuda_temporary(r->p, (pod_type){POD_I64, 2, {count, SPAN_WORDS}}), false,
        "pod_row_span"};
    r->product.arguments.at[3] = spans;
    spans.is_written = true;
    return spans;
}

static void add_table_call(const ragged_dot *r, const pod_cuda_text *text, int64_t blocks,
                           const pod_cuda_arguments *arguments)
{
    pod_cuda_kernel kernel = {.stem = "find_groups",
                              .header = "ragged_dot.h",
                              .body = pod_cuda_body(text),
                              .threads = THREADS};
    pod_cuda_call_named(r->p, kernel, blocks, arguments);
}

static const char *sizes_text(const ragged_dot *r)
{
    return pod_format(
        r->p->arena, "const int64_t lists = %" PRId64 ", groups = %" PRId64 ", rows = %" PRId64 ";",
        r->size.lists, r->size.groups, r->size.rows);
}

/* A group's last span is partly empty, so spans are about as long as an average group. */
static int64_t span_rows_of(pod_ragged_size size)
{
    int64_t rows = LEAST_SPAN_ROWS;
    while (rows < MOST_SPAN_ROWS && rows * size.groups < size.rows)
        rows *= 2;
    return rows;
}

static void multiply_rows_in_groups(ragged_dot *r)
{
    pod_arena *arena = r->p->arena;
    pod_ragged_size size = r->size;
    int64_t span_rows = span_rows_of(size), lists = size.batch * size.lists;
    int64_t per_list = pod_ceil_div(size.rows, span_rows) + size.groups;
    pod_cuda_text text = {.arena = arena};
    pod_cuda_line(&text, "%s\nint64_t list = (int64_t)blockIdx.x * %d + threadIdx.x;",
                  sizes_text(r), THREADS);
    pod_cuda_line(&text,
                  "if (list < %" PRId64 " * lists) {\npod_cut_list(spans + list * %" PRId64
                  ", %" PRId64 ", %" PRId64 ", sizes + list * groups, groups, rows);\n}",
                  size.batch, per_list, per_list, span_rows);
    add_table_call(r, &text, pod_ceil_div(lists, THREADS),
                   &(pod_cuda_arguments){{r->sizes, new_spans(r, lists * per_list)}});

    r->product.size = (pod_dot_size){lists * per_list, span_rows, size.depth, size.columns};
    r->product.setup = pod_format(arena,
                                  "%s\npod_row_span span = spans[batch];\n"
                                  "const Index depth = size.depth, list = batch / %" PRId64 ";\n"
                                  "Index first = list * rows + span.first;\n"
                                  "Index matrix = list / lists * groups + span.group;\n"
                                  "size.rows = span.count;\n"
                                  "size.depth = span.group < 0 ? 0 : depth;",
                                  sizes_text(r), per_list);
    r->product.factors[POD_LHS] =
        (pod_cuda_factor){"return lhs[(first + line) * depth + k];", true};
    r->product.factors[POD_RHS] =
        (pod_cuda_factor){"return rhs[(matrix * depth + k) * size.columns + line];", false};
    r->product.store = "result[(first + row) * size.columns + column] = "
                       "span.group < 0 ? decltype(value)() : value;";
}

static void sum_rows_of_groups(ragged_dot *r)
{
    pod_arena *arena = r->p->arena;
    pod_ragged_size size = r->size;
    int64_t matrices = size.batch * size.groups, rows = size.lists * size.rows;
    pod_cuda_argument order = {
        .name = "order",
        .array = pod_cuda_temporary(r->p, (pod_type){POD_I64, 2, {size.batch, rows}})};
    r->product.arguments.at[4] = order;
    order.is_written = true;
    pod_cuda_text text = {.arena = arena};
    pod_cuda_line(&text,
                  "%s\nint64_t batch = blockIdx.x / groups, group = blockIdx.x %% groups;\n"
                  "pod_row_span span = pod_collect_group(order + batch * lists * rows, "
                  "sizes + batch * lists * groups, group, lists, groups, rows);\n"
                  "if (threadIdx.x == 0) {\nspans[blockIdx.x] = span;\n}",
                  sizes_text(r));
    add_table_call(r, &text, matrices,
                   &(pod_cuda_arguments){{r->sizes, new_spans(r, matrices), order}});

    r->product.size = (pod_dot_size){matrices, size.depth, rows, size.columns};
    r->product.setup =
        pod_format(arena,
                   "%s\npod_row_span span = spans[batch];\n"
                   "Index origin = batch / groups * lists * rows, first = origin + span.first;\n"
                   "size.depth = span.count;\n"
                   "auto row_at = [=](Index k) {\n"
                   "return lists == 1 ? first + k : origin + (Index)order[first + k];\n};",
                   sizes_text(r));
    r->product.factors[POD_LHS].load = "return lhs[row_at(k) * size.rows + line];";
    r->product.factors[POD_RHS].load = "return rhs[row_at(k) * size.columns + line];";
    r->product.store = "result[(batch * size.rows + row) * size.columns + column] = "
                       "span.count == 0 ? decltype(value)() : value;";
}

void pod_cuda_lower_ragged_dot(pod_cuda_planner *p, const pod_op *op,
                               const pod_cuda_array *operands, const pod_cuda_array *results)
{
    ragged_dot r = {
        .p = p,
        .size = pod_ragged_size_of(op),
        .sizes = {.name = "sizes", .array = operands[POD_GROUP_SIZES]},
        .product = {.stem = "ragged_dot",
                    .header = "ragged_dot.h",
                    .dtype = operands->type.dtype,
                    .result_dtype = results->type.dtype,
                    .precision = op->ragged_dot.precision,
                    .arguments = {{{.name = "lhs", .array = operands[POD_LHS]},
                                   {.name = "rhs", .array = operands[POD_RHS]},
                                   {.name = "result", .array = *results, .is_written = true}}}}};
    if (op->ragged_dot.sums_rows)
        sum_rows_of_groups(&r);
    else
        multiply_rows_in_groups(&r);
    pod_cuda_multiply(p, &r.product);
}
