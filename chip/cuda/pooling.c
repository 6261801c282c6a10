/* reduce_window and select_and_scatter, in the orders of chip/cpu/ops/pooling.c. A thread makes one
 * element of the result. */
#include "chip/cuda/lowerings.h"
#include "chip/cuda/region.h"
#include "chip/cuda/scalar.h"
#include "chip/cuda/signature.h"
#include "program/window.h"

#include <inttypes.h>

enum { SPANS_A_CALL = 16 }; /* four steps of a scan */

/* Defines i0, i1 and so on: the index of element i. */
static void split_index(pod_cuda_text *text, const pod_type *type)
{
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(type, strides);
    for (int d = 0; d < type->rank; d++)
        pod_cuda_line(text, "const int64_t i%d = i / %" PRId64 " %% %" PRId64 ";", d, strides[d],
                      type->dims[d]);
}

/* Opens a loop for each dimension of the window at position i. In the innermost, `at` is the index
 * of the input's element under the tap, if it `is_inside`, and not on padding. */
static void open_taps(pod_cuda_text *text, const pod_window *window, const pod_type *input,
                      const pod_type *positions)
{
    pod_arena *arena = text->arena;
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(input, strides);
    split_index(text, positions);
    const char *inside = "true", *at = "0";
    for (int d = 0; d < input->rank; d++) {
        const pod_window_dim *dim = &window->dims[d];
        pod_cuda_line(text,
                      "for (int64_t t%d = 0; t%d < %" PRId64 "; t%d++) {\n"
                      "const int64_t x%d = i%d * %" PRId64 " + t%d * %" PRId64 " - (%" PRId64 ");",
                      d, d, dim->size, d, d, d, dim->stride, d, dim->window_dilation, dim->low);
        inside = pod_format(arena, "%s && x%d >= 0 && x%d <= %" PRId64, inside, d, d,
                            (input->dims[d] - 1) * dim->base_dilation);
        if (dim->base_dilation > 1)
            inside =
                pod_format(arena, "%s && x%d %% %" PRId64 " == 0", inside, d, dim->base_dilation);
        at = pod_format(arena, "%s + x%d / %" PRId64 " * %" PRId64, at, d, dim->base_dilation,
                        strides[d]);
    }
    pod_cuda_line(text, "const bool is_inside = %s;\nconst int64_t at = is_inside ? %s : 0;",
                  inside, at);
}

static void close_loops(pod_cuda_text *text, int count)
{
    for (int d = 0; d < count; d++)
        pod_cuda_line(text, "}");
}

/* "STEM0SUFFIX, STEM1SUFFIX" */
static const char *list_of(pod_arena *arena, const char *stem, const char *suffix, int count)
{
    pod_strings names = {0};
    for (int k = 0; k < count; k++)
        POD_PUSH(arena, &names, pod_format(arena, "%s%d%s", stem, k, suffix));
    return pod_join(arena, &names, ", ");
}

/* Defines `item`, which has an element of each input, and the lambda `combine`. */
static pod_cuda_text begin_reduction(pod_cuda_planner *p, const pod_op *op)
{
    int count = op->results.count;
    pod_cuda_text text = {.arena = p->arena};
    pod_cuda_begin_each(&text, pod_type_elements(pod_result_type(op, 0)));
    pod_cuda_line(&text, "struct item {");
    for (int k = 0; k < count; k++)
        pod_cuda_line(&text, "%s v%d;", pod_cuda_ctype(pod_result_type(op, k)->dtype), k);
    pod_cuda_line(&text, "};");
    pod_cuda_define_fold(p, &text, op->regions.items[0], "fold");
    pod_cuda_line(&text, "const auto combine = [=](item a, item b) {\nfold(%s, %s);\nreturn a;\n};",
                  list_of(p->arena, "a.v", "", count), list_of(p->arena, "b.v", "", count));
    return text;
}

/* Defines `joined`, which covers the spans next to element i, each of `span` elements. */
static void join_spans(pod_cuda_text *text, const pod_op *op, int dim, int64_t span)
{
    const pod_type *type = pod_result_type(op, 0);
    int64_t strides[POD_MAX_RANK], length = type->dims[dim];
    pod_type_strides(type, strides);
    bool is_forward = op->window->dims[dim].low != 0;
    pod_cuda_line(
        text,
        "const int64_t place = i / %" PRId64 " %% %" PRId64 ";\n"
        "const auto load = [=](int64_t j) {\nconst int64_t at = i %c j * %" PRId64 ";\n"
        "return item{%s};\n};\n"
        "const item joined = pod_join_spans<%d, %s>((%s) / %" PRId64 " + 1, load, combine);",
        strides[dim], length, is_forward ? '-' : '+', span * strides[dim],
        list_of(text->arena, "spans", "[at]", op->results.count), SPANS_A_CALL,
        is_forward ? "true" : "false",
        is_forward ? "place" : pod_format(text->arena, "%" PRId64 " - place", length - 1), span);
}

static void store_item(pod_cuda_text *text, const char *name, int count)
{
    for (int k = 0; k < count; k++)
        pod_cuda_line(text, "out%d[i] = %s.v%d;", k, name, k);
}

static const pod_cuda_array *lengthen_spans(pod_cuda_planner *p, const pod_op *op, int dim,
                                            int64_t span, const pod_cuda_array *spans)
{
    int count = op->results.count;
    pod_cuda_array *longer = POD_NEW(p->arena, pod_cuda_array, count);
    for (int k = 0; k < count; k++)
        longer[k] = pod_cuda_temporary(p, spans[k].type);
    pod_cuda_signature s = {.p = p};
    pod_cuda_writes(&s, "out", longer, count);
    pod_cuda_reads(&s, "spans", spans, count);
    pod_cuda_text text = begin_reduction(p, op);
    join_spans(&text, op, dim, span);
    store_item(&text, "joined", count);
    pod_cuda_call_each(&s, "scan", "pooling.h", &text, pod_type_elements(&spans->type));
    return longer;
}

/* A scan stands for the window only if any amount of padding comes to the same as one initial
 * value, which the kernel finds out. */
static void try_scan(pod_cuda_signature *s, pod_cuda_text *text, const pod_op *op, int dim,
                     const pod_cuda_array *spans)
{
    int count = op->results.count;
    int64_t span = 1, length = spans->type.dims[dim];
    for (; span * SPANS_A_CALL < length; span *= SPANS_A_CALL)
        spans = lengthen_spans(s->p, op, dim, span, spans);
    pod_cuda_reads(s, "spans", spans, count);
    pod_strings tests = {0};
    for (int k = 0; k < count; k++)
        POD_PUSH(text->arena, &tests,
                 pod_format(text->arena, "pod_same_bits(twice.v%d, initial.v%d)", k, k));
    pod_cuda_line(text, "const item twice = combine(initial, initial);\nif (%s) {",
                  pod_join(text->arena, &tests, " && "));
    join_spans(text, op, dim, span);
    pod_cuda_line(text, "sum = combine(sum, joined);");
    store_item(text, "sum", count);
    pod_cuda_line(text, "return;\n}");
}

void pod_cuda_lower_reduce_window(pod_cuda_planner *p, const pod_op *op,
                                  const pod_cuda_array *operands, const pod_cuda_array *results)
{
    int count = op->results.count, dim = pod_scanned_dim(op);
    pod_cuda_signature s = {.p = p};
    pod_cuda_writes(&s, "out", results, count);
    pod_cuda_reads(&s, "in", operands, count);
    pod_cuda_reads(&s, "initial", operands + count, count);
    pod_cuda_text text = begin_reduction(p, op);
    pod_cuda_line(&text, "const item initial = {%s};\nitem sum = initial;",
                  list_of(p->arena, "*initial", "", count));
    if (dim >= 0)
        try_scan(&s, &text, op, dim, operands);
    open_taps(&text, op->window, &operands->type, &results->type);
    pod_cuda_line(&text, "sum = combine(sum, is_inside ? item{%s} : initial);",
                  list_of(p->arena, "in", "[at]", count));
    close_loops(&text, results->type.rank);
    store_item(&text, "sum", count);
    pod_cuda_call_each(&s, "reduce_window", "pooling.h", &text, pod_type_elements(&results->type));
}

/* For each position of the window, the index of its selected element, or -1 if it has only padding.
 */
static pod_cuda_array select_places(pod_cuda_planner *p, const pod_op *op,
                                    const pod_cuda_array *operands)
{
    pod_type positions = operands[1].type;
    positions.dtype = POD_I64;
    pod_cuda_array selected = pod_cuda_temporary(p, positions);
    pod_cuda_signature s = {.p = p};
    pod_cuda_writes(&s, "selected", &selected, 1);
    pod_cuda_reads(&s, "in", operands, 1);
    pod_cuda_text text = {.arena = p->arena};
    pod_cuda_begin_each(&text, pod_type_elements(&positions));
    pod_cuda_define_region(p, &text, op->regions.items[0], "keeps");
    pod_cuda_line(&text, "int64_t best = -1;");
    open_taps(&text, op->window, &operands->type, &positions);
    pod_cuda_line(&text,
                  "if (is_inside && (best < 0 || !keeps(in0[best], in0[at]))) {\nbest = at;\n}");
    close_loops(&text, positions.rank);
    pod_cuda_line(&text, "selected0[i] = best;");
    pod_cuda_call_each(&s, "select", NULL, &text, pod_type_elements(&positions));
    return selected;
}

/* Opens loops over the positions whose windows reach across element i, in row-major order. In the
 * innermost, `at` is the position's index. */
static void open_positions(pod_cuda_text *text, const pod_window *window, const pod_type *input,
                           const pod_type *positions)
{
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(positions, strides);
    split_index(text, input);
    const char *at = "0";
    for (int d = 0; d < input->rank; d++) {
        const pod_window_dim *dim = &window->dims[d];
        int64_t reach = (dim->size - 1) * dim->window_dilation;
        pod_cuda_line(text,
                      "const int64_t x%d = i%d * %" PRId64 " + (%" PRId64 ");\n"
                      "const int64_t first%d = x%d > %" PRId64 " ? (x%d - %" PRId64
                      " - 1) / %" PRId64 " + 1 : 0;\n"
                      "for (int64_t p%d = first%d; p%d < %" PRId64 " && p%d * %" PRId64
                      " <= x%d; p%d++) {",
                      d, d, dim->base_dilation, dim->low, d, d, reach, d, reach, dim->stride, d, d,
                      d, positions->dims[d], d, dim->stride, d, d);
        at = pod_format(text->arena, "%s + p%d * %" PRId64, at, d, strides[d]);
    }
    pod_cuda_line(text, "const int64_t at = %s;", at);
}

void pod_cuda_lower_select_and_scatter(pod_cuda_planner *p, const pod_op *op,
                                       const pod_cuda_array *operands,
                                       const pod_cuda_array *results)
{
    int64_t count = pod_type_elements(&results->type);
    pod_cuda_signature s = {.p = p};
    pod_cuda_writes(&s, "out", results, 1);
    pod_cuda_reads(&s, "initial", &operands[2], 1);
    pod_cuda_text text = {.arena = p->arena};
    pod_cuda_begin_each(&text, count);
    pod_cuda_line(&text, "auto sum = *initial0;");
    if (pod_type_elements(&operands[1].type) > 0) {
        pod_cuda_array selected = select_places(p, op, operands);
        pod_cuda_reads(&s, "source", &operands[1], 1);
        pod_cuda_reads(&s, "selected", &selected, 1);
        pod_cuda_define_fold(p, &text, op->regions.items[1], "fold");
        open_positions(&text, op->window, &results->type, &operands[1].type);
        pod_cuda_line(&text, "if (selected0[at] == i) {\nfold(sum, source0[at]);\n}");
        close_loops(&text, results->type.rank);
    }
    pod_cuda_line(&text, "out0[i] = sum;");
    pod_cuda_call_each(&s, "select_and_scatter", NULL, &text, count);
}
