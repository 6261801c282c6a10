/* A row that fits in shared memory takes one call. A longer one takes a call for its interleaved
 * lines, one for each of the passes that are left, and one that stores its items. */
#include "chip/cuda/sorting.h"

#include "chip/cuda/scalar.h"

#include <inttypes.h>

enum { SHARED_BYTES = 48 * 1024, LEAST_THREADS = 256, MOST_THREADS = 512, WIDEST_LOAD_BYTES = 16 };

void pod_cuda_define_item(pod_cuda_sorting *s, const pod_dtype *keys, int count, int64_t places)
{
    int origin_bytes = places < INT32_MAX / 2 ? 4 : 8, alignment = origin_bytes;
    int64_t bytes = origin_bytes;
    for (int k = 0; k < count; k++)
        bytes = pod_round_up(bytes, pod_dtypes[keys[k]].bytes) + pod_dtypes[keys[k]].bytes;
    while (alignment < bytes && alignment < WIDEST_LOAD_BYTES)
        alignment *= 2;
    s->item_bytes = (int)pod_round_up(bytes, alignment);
    pod_cuda_line(&s->order, "struct alignas(%d) item {\nint%d_t origin;", alignment,
                  8 * origin_bytes);
    for (int k = 0; k < count; k++)
        pod_cuda_line(&s->order, "%s key%d;", pod_cuda_ctype(keys[k]), k);
    pod_cuda_line(&s->order, "};");
}

static int64_t top_of(int64_t length)
{
    int64_t top = 1;
    while (2 * top < length)
        top *= 2;
    return top;
}

/* A kernel's start: its lines, and its parameters with the sorted items among them, if any. */
static pod_cuda_text begin_kernel(const pod_cuda_sorting *s, bool has_access,
                                  const pod_cuda_array *items, pod_cuda_signature *out)
{
    pod_arena *arena = s->signature.p->arena;
    pod_cuda_text text = {.arena = arena};
    *out = (pod_cuda_signature){.p = s->signature.p};
    pod_cuda_line(&text, "%s", pod_cuda_body(&s->order));
    if (has_access)
        pod_cuda_line(&text, "%s", pod_cuda_body(&s->access));
    for (int i = 0; has_access && i < s->signature.arrays.count; i++) {
        POD_PUSH(arena, &out->arrays, s->signature.arrays.items[i]);
        POD_PUSH(arena, &out->parameters, s->signature.parameters.items[i]);
    }
    if (items) {
        pod_cuda_writes(out, "items", items, 1);
        pod_cuda_line(&text, "item *const items = (item *)items0;");
    }
    return text;
}

static void sort_lines(const pod_cuda_sorting *s, int64_t spacing, const pod_cuda_array *items)
{
    int64_t longest = pod_ceil_div(s->length, spacing),
            top = pod_max(1, top_of(s->length) / spacing);
    int64_t lines =
        pod_max(1, pod_min(LEAST_THREADS / top, SHARED_BYTES / (longest * s->item_bytes)));
    int threads = top > LEAST_THREADS ? MOST_THREADS : LEAST_THREADS;
    pod_cuda_signature signature;
    pod_cuda_text text = begin_kernel(s, true, items, &signature);
    if (items)
        pod_cuda_line(&text,
                      "const auto keep = [=](int64_t row, int64_t place, item sorted) {\n"
                      "items[row * %" PRId64 " + place] = sorted;\n};",
                      s->length);
    pod_cuda_line(&text,
                  "__shared__ item tile[%" PRId64 "];\n"
                  "pod_sort_lines<item, %d, %" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64
                  ", %" PRId64 ">(tile, less, load, %s);",
                  lines * longest, threads, lines, top, s->rows, s->length, spacing,
                  items ? "keep" : "store");
    pod_cuda_kernel kernel = {
        .stem = s->stem, .header = "sort.h", .body = pod_cuda_body(&text), .threads = threads};
    pod_cuda_call_with(&signature, kernel, pod_ceil_div(s->rows * spacing, lines));
}

/* All passes share one kernel, and a constant tells them apart. */
static void add_pass(const pod_cuda_sorting *s, pod_cuda_array items, int64_t bit, int64_t value,
                     int64_t gap)
{
    pod_cuda_planner *p = s->signature.p;
    const int64_t numbers[] = {bit, value, gap}, top = top_of(s->length);
    pod_cuda_array pass = pod_cuda_constant(
        p, (pod_tensor){{POD_I64, 1, {3}}, pod_arena_copy(p->arena, numbers, 3, sizeof *numbers)});
    pod_cuda_signature signature;
    pod_cuda_text text = begin_kernel(s, false, &items, &signature);
    pod_cuda_reads(&signature, "pass", &pass, 1);
    pod_cuda_begin_each(&text, s->rows * top);
    pod_cuda_line(&text,
                  "pod_exchange(items + i / %" PRId64 " * %" PRId64 ", (int64_t)%" PRId64
                  ", i %% %" PRId64 ", pass0[0], pass0[1], pass0[2], less);",
                  top, s->length, s->length, top);
    pod_cuda_call_each(&signature, pod_format(p->arena, "%s_pass", s->stem), "sort.h", &text,
                       s->rows * top);
}

static void store_items(const pod_cuda_sorting *s, pod_cuda_array items)
{
    pod_cuda_signature signature;
    pod_cuda_text text = begin_kernel(s, true, &items, &signature);
    pod_cuda_begin_each(&text, s->rows * s->length);
    pod_cuda_line(&text, "store(i / %" PRId64 ", i %% %" PRId64 ", items[i]);", s->length,
                  s->length);
    pod_cuda_call_each(&signature, pod_format(text.arena, "%s_store", s->stem), NULL, &text,
                       s->rows * s->length);
}

void pod_cuda_sort_rows(const pod_cuda_sorting *s)
{
    int64_t spacing = 1, top = top_of(s->length);
    while (pod_ceil_div(s->length, spacing) * s->item_bytes > SHARED_BYTES && spacing < top)
        spacing *= 2;
    if (spacing == 1) {
        sort_lines(s, 1, NULL);
        return;
    }
    pod_cuda_array items = pod_cuda_temporary(
        s->signature.p, (pod_type){POD_U8, 3, {s->rows, s->length, s->item_bytes}});
    sort_lines(s, spacing, &items);
    for (int64_t bit = spacing / 2; bit > 0; bit /= 2) {
        add_pass(s, items, bit, 0, bit);
        for (int64_t span = top; span > bit; span /= 2)
            add_pass(s, items, bit, bit, span - bit);
    }
    store_items(s, items);
}
