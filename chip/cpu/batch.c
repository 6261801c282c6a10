/* A chain is worked off a strip at a time, so that its partial sums stay in the first-level cache.
 * Each term is then read from memory once, and only the whole sum is written. */
#include "chip/cpu/batch.h"

#include "base/magnitude.h"
#include "base/workers.h"
#include "chip/cpu/ops/map.h"

#include <math.h>

enum { STRIP_BYTES = 4096, LEAST_PART_BYTES = 64 * 1024, PARTS_PER_THREAD = 4 };
/* A call to add costs about as much as adding this many bytes. */
enum { MOVE_BYTES = 256 };

typedef struct worker {
    const pod_batch *batch;
    pod_map map;
    int element_bytes;
    double largest;
    char (*temporaries)[STRIP_BYTES];
} worker;

/* Finds element `at` of a span, which is element `in_strip` of its strip. Lowers `count` to the
 * elements that follow it in memory. */
static char *locate(const worker *w, pod_batch_span span, int64_t at, int64_t in_strip,
                    int64_t *count)
{
    if (span.array == POD_TEMPORARY)
        return w->temporaries[span.block] + in_strip * w->element_bytes;
    const pod_block_array *array = &w->batch->arrays[span.array];
    int64_t element = span.first + at, row = element < array->row ? 0 : element / array->row;
    int64_t column = element - row * array->row;
    *count = pod_min(*count, array->row - column);
    return (char *)array->data +
           (span.block * array->row + row * array->stride + column) * w->element_bytes;
}

static void reduce(worker *w, void *to, const void *left, const void *right, int64_t count)
{
    if (w->batch->largest)
        w->largest = fmax(w->largest, pod_largest_magnitude(w->batch->dtype, right, count));
    pod_map_pairs(&w->map, to, left, right, count);
    if (w->batch->largest)
        w->largest = fmax(w->largest, pod_largest_magnitude(w->batch->dtype, to, count));
}

static void run_move(worker *w, const pod_move *move, int64_t first, int64_t end)
{
    for (int64_t at = first, count; at < end; at += count) {
        count = end - at;
        char *to = locate(w, move->to, at, at - first, &count);
        if (move->kind == POD_MOVE_ZERO) {
            memset(to, 0, count * w->element_bytes);
            continue;
        }
        const char *left = locate(w, move->left, at, at - first, &count);
        if (move->kind == POD_MOVE_COPY) {
            memcpy(to, left, count * w->element_bytes);
            continue;
        }
        const char *right = locate(w, move->right, at, at - first, &count);
        reduce(w, to, left, right, count);
    }
}

static void run_chain(worker *w, const pod_chain *chain, int64_t first, int64_t end)
{
    const pod_move *moves = &w->batch->moves[chain->first_move];
    bool is_one_copy = chain->move_count == 1 && moves->kind != POD_MOVE_REDUCE;
    int64_t strip = is_one_copy ? end - first : STRIP_BYTES / w->element_bytes;
    for (; first < end; first += strip)
        for (int i = 0; i < chain->move_count; i++)
            run_move(w, &moves[i], first, pod_min(first + strip, end));
}

static int64_t work_bytes(const pod_batch *batch, const pod_chain *chain)
{
    return (chain->elements * pod_dtypes[batch->dtype].bytes + MOVE_BYTES) * chain->move_count;
}

/* From an element of one chain up to the next part's start. */
typedef struct part {
    int chain;
    int64_t element;
    double largest;
} part;

typedef struct parts {
    const pod_batch *batch;
    pod_numerics numerics;
    part *items;
} parts;

static void run_part(void *context, int index)
{
    const parts *all = context;
    const pod_batch *batch = all->batch;
    _Alignas(64) char temporaries[POD_MOST_TEMPORARIES][STRIP_BYTES];
    worker w = {.batch = batch,
                .map = {{.function = batch->reducer}, batch->dtype, batch->dtype, all->numerics},
                .element_bytes = pod_dtypes[batch->dtype].bytes,
                .temporaries = temporaries};
    part *own = &all->items[index], *next = own + 1;
    for (int c = own->chain; c <= next->chain && c < batch->chain_count; c++)
        run_chain(&w, &batch->chains[c], c == own->chain ? own->element : 0,
                  c == next->chain ? next->element : batch->chains[c].elements);
    own->largest = w.largest;
}

static void cut_evenly(const pod_batch *batch, int64_t all_bytes, int count, part *out)
{
    int64_t before = 0;
    for (int i = 0, c = 0; i < count; i++) {
        int64_t start = all_bytes / count * i;
        while (before + work_bytes(batch, &batch->chains[c]) <= start)
            before += work_bytes(batch, &batch->chains[c++]);
        const pod_chain *chain = &batch->chains[c];
        int64_t element = (start - before) / chain->move_count / pod_dtypes[batch->dtype].bytes;
        out[i] = (part){.chain = c, .element = pod_min(element, chain->elements) / 64 * 64};
    }
    out[count] = (part){.chain = batch->chain_count};
}

void pod_cpu_run_batch(pod_arena *arena, const pod_compute *compute, const pod_batch *batch)
{
    int64_t bytes = 0;
    for (int c = 0; c < batch->chain_count; c++)
        bytes += work_bytes(batch, &batch->chains[c]);
    if (bytes == 0)
        return;
    int count = (int)pod_min(PARTS_PER_THREAD * compute->threads, bytes / LEAST_PART_BYTES);
    count = compute->threads > 1 && count > 1 ? count : 1;
    parts all = {batch, compute->numerics, pod_bulk_alloc(arena, (count + 1) * sizeof(part))};
    cut_evenly(batch, bytes, count, all.items);
    pod_parallel_for(compute->threads, count, run_part, &all);
    for (int i = 0; batch->largest && i < count; i++)
        *batch->largest = fmax(*batch->largest, all.items[i].largest);
    pod_bulk_free(all.items);
}
