/* A reduce that takes its terms straight from a stream, in the order of chip/cpu/ops/reduce.c: the
 * first half of the terms pairs with the second until few are left, and those fold into the initial
 * value. The input is seen as [slab][term][column]. The first rounds of pairing are done depth
 * first, a block at a time, so no slab is ever held whole. */
#include "base/units.h"
#include "chip/cpu/ops/lanes.h"
#include "chip/cpu/ops/parallel.h"
#include "chip/cpu/ops/region.h"
#include "chip/cpu/stream/code.h"
#include "program/reducer.h"

enum {
    BLOCK = POD_MAP_LANES,
    MANY_COLUMNS = 128, /* enough to fill the loops by themselves */
    HELD =
        POD_TERMS_IN_SEQUENCE * MANY_COLUMNS, /* the most lanes of a narrower slab that are held */
    MOST_ROUNDS = 48
};

typedef struct reduction {
    const pod_stream_launch *launch;
    pod_dtype dtype;
    pod_loop *combine;
    uint32_t initial; /* wide */
    char *to;
    int64_t slabs, columns;
    int64_t terms[MOST_ROUNDS + 1]; /* that are left after each number of rounds */
    int rounds, deep_rounds;        /* all of them, and those that are done depth first */
    char *scratch;
    int64_t part_bytes, slab_at_hand;
} reduction;

/* One thread's lanes. */
typedef struct workspace {
    float held[HELD], left[HELD], sums[BLOCK];
    float partners[][BLOCK]; /* for each deep round */
} workspace;

typedef struct worker {
    const reduction *r;
    workspace *space;
    pod_stream_thread thread;
} worker;

/* Gives false if a kept dimension lies between reduced ones. */
static bool find_shape(const pod_op *op, reduction *r)
{
    const pod_type *type = pod_operand_type(op, 0);
    r->slabs = r->terms[0] = r->columns = 1;
    for (int d = 0; d < type->rank; d++) {
        bool is_reduced = pod_dims_find(&op->dims, d) >= 0;
        if (is_reduced && type->dims[d] > 1 && r->columns > 1)
            return false;
        *(is_reduced ? r->terms : r->terms[0] > 1 ? &r->columns : &r->slabs) *= type->dims[d];
    }
    return true;
}

static pod_loop *reducer_of(const pod_op *op)
{
    pod_elementwise reducer = {0};
    if (!pod_region_reducer(op->regions.items[0], &reducer.function))
        return NULL;
    return pod_wide_loops(&reducer, pod_result_type(op, 0)->dtype).by_lanes;
}

bool pod_stream_can_reduce(const pod_op *op)
{
    reduction r;
    return op->code == POD_OP_REDUCE && reducer_of(op) &&
           pod_operand_type(op, 0)->dtype == pod_result_type(op, 0)->dtype &&
           pod_type_elements(pod_operand_type(op, 0)) > 0 && find_shape(op, &r);
}

static void combine(const reduction *r, float *into, const float *from, int64_t count)
{
    r->combine(into, into, from, from, (int)count, r->launch->stream->kept_bits);
}

/* Gives up to a block of what is left of a slab after `rounds`, from lane `first` on. */
static void produce(const worker *w, int64_t slab, int rounds, int64_t first, int64_t count,
                    float *to)
{
    const reduction *r = w->r;
    if (rounds == 0) {
        pod_stream_compute(&w->thread, slab * r->terms[0] * r->columns + first, count, to);
        return;
    }
    int64_t left = r->terms[rounds] * r->columns;
    int64_t paired = pod_min(count, r->terms[rounds - 1] * r->columns - left - first);
    produce(w, slab, rounds - 1, first, count, to);
    if (paired > 0) {
        float *partners = w->space->partners[rounds - 1];
        produce(w, slab, rounds - 1, left + first, paired, partners);
        combine(r, to, partners, paired);
    }
}

static void begin_sums(const worker *w, int64_t count)
{
    pod_fill(w->space->sums, &w->r->initial, sizeof(float), count);
}

static void store_sums(const worker *w, int64_t first, int64_t count)
{
    const reduction *r = w->r;
    const float *sums = w->space->sums;
    pod_narrowing_loop(r->dtype)(r->to + first * pod_dtypes[r->dtype].bytes, sums, sums, sums,
                                 (int)count, 0);
}

static workspace *workspace_of(const reduction *r, int part)
{
    return (workspace *)(r->scratch + part * r->part_bytes);
}

static worker start_worker(const reduction *r, int part)
{
    workspace *space = workspace_of(r, part);
    return (worker){r, space, pod_stream_start(r->launch, space->partners[r->deep_rounds])};
}

/* With many columns, each block of them is a reduction of its own. If a block has room for several
 * whole terms, they are produced together. */
static void reduce_columns(const void *context, int64_t first_block, int64_t end_block, int part)
{
    const reduction *r = context;
    worker w = start_worker(r, part);
    int64_t blocks = pod_ceil_div(r->columns, BLOCK), terms = r->terms[r->rounds];
    int64_t at_a_time = pod_max(1, BLOCK / r->columns);
    for (int64_t block = first_block; block < end_block; block++) {
        int64_t slab = block / blocks, column = block % blocks * BLOCK;
        int64_t count = pod_min(BLOCK, r->columns - column);
        begin_sums(&w, count);
        for (int64_t term = 0; term < terms; term += at_a_time) {
            int64_t taken = pod_min(at_a_time, terms - term);
            produce(&w, slab, r->rounds, term * r->columns + column, taken * count, w.space->held);
            for (int64_t i = 0; i < taken; i++)
                combine(r, w.space->sums, w.space->held + i * count, count);
        }
        store_sums(&w, slab * r->columns + column, count);
    }
}

static int64_t lanes_after(const reduction *r, int rounds)
{
    return r->terms[rounds] * r->columns;
}

static void produce_blocks(const worker *w, int64_t slab, int64_t first, int64_t end, float *held)
{
    int64_t lanes = lanes_after(w->r, w->r->deep_rounds);
    for (int64_t at = first; at < pod_min(end, lanes); at += BLOCK)
        produce(w, slab, w->r->deep_rounds, at, pod_min(BLOCK, pod_min(end, lanes) - at),
                held + at);
}

/* Does the other rounds of a slab that is held, and copies the terms that are left. */
static void finish_rounds(const reduction *r, float *held, float *left)
{
    for (int round = r->deep_rounds; round < r->rounds; round++) {
        int64_t kept = lanes_after(r, round + 1);
        combine(r, held, held + kept, lanes_after(r, round) - kept);
    }
    memcpy(left, held, lanes_after(r, r->rounds) * sizeof *left);
}

/* Folds what is left of `count` slabs. Transposed, they all take each step at once. */
static void fold_slabs(const worker *w, int64_t first, int64_t count)
{
    const reduction *r = w->r;
    int64_t terms = r->terms[r->rounds], width = count * r->columns;
    pod_copy_strided(w->space->held, (int64_t[]){width, r->columns, 1}, w->space->left,
                     (int64_t[]){r->columns, terms * r->columns, 1},
                     &(pod_type){POD_F32, 3, {terms, count, r->columns}});
    begin_sums(w, width);
    for (int64_t term = 0; term < terms; term++)
        combine(r, w->space->sums, w->space->held + term * width, width);
    store_sums(w, first * r->columns, width);
}

/* Fills the workspace's `left` with what the rounds leave of `count` slabs. */
static void pair_slabs(const worker *w, int64_t first, int64_t count)
{
    const reduction *r = w->r;
    int64_t lanes = lanes_after(r, 0), left = lanes_after(r, r->rounds);
    if (r->rounds == 0) {
        pod_stream_compute(&w->thread, first * lanes, count * lanes, w->space->left);
        return;
    }
    for (int64_t done = 0, taken; done < count; done += taken) {
        taken = pod_min(count - done, pod_max(1, BLOCK / lanes));
        if (r->deep_rounds == 0)
            pod_stream_compute(&w->thread, (first + done) * lanes, taken * lanes, w->space->held);
        else
            produce_blocks(w, first + done, 0, HELD, w->space->held);
        for (int64_t i = 0; i < taken; i++)
            finish_rounds(r, w->space->held + i * lanes, w->space->left + (done + i) * left);
    }
}

static void reduce_slabs(const void *context, int64_t first, int64_t end, int part)
{
    const reduction *r = context;
    worker w = start_worker(r, part);
    int64_t at_a_time = pod_min(BLOCK / r->columns, HELD / lanes_after(r, r->rounds));
    for (int64_t slab = first; slab < end; slab += at_a_time) {
        pair_slabs(&w, slab, pod_min(at_a_time, end - slab));
        fold_slabs(&w, slab, pod_min(at_a_time, end - slab));
    }
}

/* The range counts cache lines of the lanes that the first workspace holds. */
static void share_slab(const void *context, int64_t first_line, int64_t end_line, int part)
{
    const reduction *r = context;
    worker w = start_worker(r, part);
    int line = POD_STREAM_LINE_BYTES / sizeof(float);
    produce_blocks(&w, r->slab_at_hand, first_line * line, end_line * line,
                   workspace_of(r, 0)->held);
}

/* With fewer slabs than threads, the threads share the deep rounds of each. */
static void reduce_long_slabs(reduction *r, int parts)
{
    worker first = {.r = r, .space = workspace_of(r, 0)};
    int64_t lines =
        pod_ceil_div(lanes_after(r, r->deep_rounds) * (int)sizeof(float), POD_STREAM_LINE_BYTES);
    for (r->slab_at_hand = 0; r->slab_at_hand < r->slabs; r->slab_at_hand++) {
        pod_parallel(parts, lines, share_slab, r);
        finish_rounds(r, first.space->held, first.space->left);
        fold_slabs(&first, r->slab_at_hand, 1);
    }
}

static void count_rounds(reduction *r)
{
    for (; r->terms[r->rounds] > POD_TERMS_IN_SEQUENCE; r->rounds++) {
        r->terms[r->rounds + 1] = r->terms[r->rounds] - r->terms[r->rounds] / 2;
        r->deep_rounds += r->columns >= MANY_COLUMNS || lanes_after(r, r->rounds) > HELD;
    }
}

void pod_stream_reduce(const pod_stream_launch *launch, const void *initial, void *to)
{
    const pod_stream *stream = launch->stream;
    reduction r = {launch, pod_result_type(stream->reduce, 0)->dtype, reducer_of(stream->reduce),
                   .to = to};
    find_shape(stream->reduce, &r);
    count_rounds(&r);
    pod_widening_loop(r.dtype)(&r.initial, initial, initial, initial, 1, stream->kept_bits);

    bool is_wide = r.columns >= MANY_COLUMNS;
    int64_t items = r.slabs * (is_wide ? pod_ceil_div(r.columns, BLOCK) : 1);
    int parts = pod_parallel_parts(launch->threads, items, r.slabs * lanes_after(&r, 0));
    int sharers = is_wide ? 1 : pod_parallel_parts(launch->threads, HELD / 128, lanes_after(&r, 0));
    r.part_bytes = (int64_t)(sizeof(workspace) + r.deep_rounds * sizeof(float[BLOCK])) +
                   pod_stream_thread_bytes(stream);
    r.scratch = pod_bulk_alloc(launch->arena, pod_max(parts, sharers) * r.part_bytes);
    if (sharers > parts)
        reduce_long_slabs(&r, sharers);
    else
        pod_parallel(parts, items, is_wide ? reduce_columns : reduce_slabs, &r);
    pod_bulk_free(r.scratch);
}
