/* top_k. A long row plays a tournament: each round sorts it in chunks, and keeps the indices of the
 * best k of each. An index at the row's length stands for padding, which ranks below all. */
#include "chip/cuda/lowerings.h"
#include "chip/cuda/scalar.h"
#include "chip/cuda/sorting.h"

#include <inttypes.h>

enum { SHORTEST_CHUNK = 512, LONGEST_CHUNK = 2048, LEAST_SHRINKING = 4 };

typedef struct tournament {
    pod_cuda_planner *p;
    pod_cuda_array input;
    int64_t rows, length, k;
    pod_cuda_array entrants; /* i64[rows, entrant_count]; in the first round all are, unlisted */
    int64_t entrant_count;
} tournament;

/* All of a round but `store`. A row of the sorting is a chunk. */
static pod_cuda_sorting begin_round(const tournament *t, int64_t chunk)
{
    pod_arena *arena = t->p->arena;
    pod_dtype dtype = t->input.type.dtype;
    int64_t chunks = pod_ceil_div(t->entrant_count, chunk);
    bool is_first = t->entrant_count == t->length;
    pod_cuda_sorting s = {.stem = "top_k",
                          .signature.p = t->p,
                          .order.arena = arena,
                          .access.arena = arena,
                          .rows = t->rows * chunks,
                          .length = chunk};
    pod_cuda_reads(&s.signature, "in", &t->input, 1);
    pod_cuda_reads(&s.signature, "entrants", &t->entrants, !is_first);
    pod_cuda_define_item(&s, &dtype, 1, t->length);
    pod_cuda_line(&s.order,
                  "const auto less = [](item a, item b) {\n"
                  "return a.origin < %" PRId64 " && (b.origin == %" PRId64 " || %s > %s);\n};",
                  t->length, t->length, pod_cuda_order_key(arena, dtype, "a.key0"),
                  pod_cuda_order_key(arena, dtype, "b.key0"));
    pod_cuda_line(
        &s.access,
        "const auto load = [=](int64_t chunk, int64_t place) {\n"
        "const int64_t length = %" PRId64 ", entrants = %" PRId64 ", chunks = %" PRId64 ";\n"
        "const int64_t row = chunk / chunks, at = chunk %% chunks * %" PRId64 " + place;\n"
        "const int64_t index = at < entrants ? %s : length;\n"
        "return item{(decltype(item::origin))index, in0[row * length + (index < length ? index : "
        "0)]};\n};",
        t->length, t->entrant_count, chunks, chunk,
        is_first ? "at" : "entrants0[row * entrants + at]");
    pod_cuda_line(&s.access,
                  "const auto store = [=](int64_t chunk, int64_t place, item sorted) {\n"
                  "const int64_t at = chunk * %" PRId64 " + place;\nif (place < %" PRId64 ") {",
                  t->k, t->k);
    return s;
}

static void play_round(tournament *t, int64_t chunk)
{
    pod_cuda_sorting s = begin_round(t, chunk);
    t->entrant_count = pod_ceil_div(t->entrant_count, chunk) * t->k;
    t->entrants = pod_cuda_temporary(t->p, (pod_type){POD_I64, 2, {t->rows, t->entrant_count}});
    pod_cuda_writes(&s.signature, "winners", &t->entrants, 1);
    pod_cuda_line(&s.access, "winners0[at] = sorted.origin;\n}\n};");
    pod_cuda_sort_rows(&s);
}

void pod_cuda_lower_top_k(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                          const pod_cuda_array *results)
{
    (void)op;
    int last = operands->type.rank - 1;
    int64_t length = operands->type.dims[last], k = results->type.dims[last];
    tournament t = {.p = p,
                    .input = *operands,
                    .rows = pod_type_elements(&operands->type) / length,
                    .length = length,
                    .k = k,
                    .entrant_count = length};
    int64_t chunk = SHORTEST_CHUNK;
    while (chunk < LEAST_SHRINKING * k)
        chunk *= 2;
    while (chunk <= LONGEST_CHUNK && t.entrant_count > chunk)
        play_round(&t, chunk);
    pod_cuda_sorting s = begin_round(&t, t.entrant_count);
    pod_cuda_writes(&s.signature, "out", results, 2);
    pod_cuda_line(
        &s.access,
        "const int64_t index = sorted.origin;\nout0[at] = sorted.key0;\nout1[at] = %s;\n}\n};",
        pod_cuda_convert(p->arena, p->numerics, results[1].type.dtype, POD_I64, "index"));
    pod_cuda_sort_rows(&s);
}
