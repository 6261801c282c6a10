/* Attention, one key head at a time and a tile of scores at a time, as a flash kernel has it.
 * Scores and sums are f32, and the probabilities and their gradients are rounded to the operands'
 * type for the MXU. */
#include "base/progress.h"
#include "base/simd.h"
#include "base/units.h"
#include "base/workers.h"
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/parallel.h"
#include "chip/cpu/stream/loops.h"

#include <math.h>
#include <stdatomic.h>

/* Both show in the bits, so neither may follow the host. */
enum { TILE_SIDE = 128, SUM_LANES = 16 };
/* With fewer queries, a head takes its time in reading the keys. */
enum { LEAST_COSTED_ROWS = 16 };

typedef struct range {
    int64_t first, end;
} range;

/* Some queries of one head against some of its keys. Its sums are whole: it has all the keys that
 * its queries see or, for the keys' gradients, all the queries that see its keys. */
typedef struct tile {
    const pod_evaluation *e;
    pod_arena *arena;
    pod_attention_size size;
    int64_t head;
    int64_t *rows, row_count; /* of the head's groups of queries, one under another */
    range keys;
} tile;

/* Some rows of the head's part of an operand or a result, as a matrix. */
static pod_tensor rows_of(const tile *t, const pod_tensor *tensor, range rows)
{
    int64_t elements = pod_type_elements(&tensor->type) / t->size.batch;
    int64_t columns = tensor->type.dims[tensor->type.rank - 1];
    return (pod_tensor){{tensor->type.dtype, 2, {rows.end - rows.first, columns}},
                        pod_element(tensor, t->head * elements + rows.first * columns)};
}

static pod_tensor key_rows(const tile *t, pod_attention_operand operand)
{
    return rows_of(t, &t->e->operands[operand], t->keys);
}

static pod_tensor query_rows(const tile *t, pod_attention_operand operand)
{
    pod_type type = rows_of(t, &t->e->operands[operand], (range){0, t->row_count}).type;
    pod_tensor gathered = pod_tensor_alloc(t->arena, &type);
    for (int64_t i = 0; i < t->row_count; i++) {
        pod_tensor row = rows_of(t, &t->e->operands[operand], (range){t->rows[i], t->rows[i] + 1});
        memcpy(pod_element(&gathered, i * type.dims[1]), row.data, pod_type_bytes(&row.type));
    }
    return gathered;
}

/* This is for an array that has one number for each query. */
static float *per_query(const tile *t, const pod_tensor *tensor, int64_t i)
{
    return pod_element(tensor, t->head * t->size.group * t->size.queries + t->rows[i]);
}

static pod_tensor multiply(const tile *t, pod_tensor lhs, int lhs_dim, pod_tensor rhs, int rhs_dim,
                           pod_dtype dtype)
{
    const pod_mxu *mxu = t->e->mxu;
    if (lhs.type.dtype != rhs.type.dtype)
        lhs = pod_tensor_convert(t->arena, &lhs, rhs.type.dtype, mxu->numerics);
    pod_dot dot = {.contracting = {{1, {lhs_dim}}, {1, {rhs_dim}}}};
    return pod_mxu_dot(t->arena, mxu, &dot, &lhs, &rhs, dtype);
}

/* Sums `lhs` along `lhs_dim` against the rows of `rhs`, into a result's rows from `first` on. */
static void store_product(const tile *t, int result, int64_t first, pod_tensor lhs, int lhs_dim,
                          pod_tensor rhs)
{
    const pod_tensor *to = &t->e->results[result];
    pod_tensor product = multiply(t, lhs, lhs_dim, rhs, 0, to->type.dtype);
    memcpy(rows_of(t, to, (range){first, first}).data, product.data, pod_type_bytes(&product.type));
}

/* The vector unit's own functions, so that the host's library does not show in the bits. */
static void apply(const tile *t, pod_function function, float *values, int64_t count)
{
    pod_map map = {{.function = function}, POD_F32, POD_F32, t->e->mxu->numerics};
    pod_map_pairs(&map, values, values, values, count);
}

/* The exponential of a subnormal is 1 whether or not it is flushed, so scores are wide lanes. */
static void exponentiate(const tile *t, float *scores, int64_t count)
{
    pod_loop *loop =
        pod_wide_loops(&(pod_elementwise){.function = POD_FN_EXPONENTIAL}, POD_F32).by_lanes;
    if (loop && count > 0 && count <= INT32_MAX)
        loop(scores, scores, scores, scores, (int)count, pod_kept_bits(t->e->mxu->numerics));
    else
        apply(t, POD_FN_EXPONENTIAL, scores, count);
}

static int64_t clamp(int64_t x, int64_t most)
{
    return pod_max(pod_min(x, most), 0);
}

static range keys_seen_by(const tile *t, int64_t row)
{
    if (t->e->op->attention.keys_met) {
        const pod_tensor *bounds = &t->e->operands[POD_POSITION];
        int64_t at = t->head * 2 * t->size.queries + row % t->size.queries;
        int64_t end = clamp(pod_load_index(bounds, at + t->size.queries), t->size.keys);
        return (range){clamp(pod_load_index(bounds, at), end), end};
    }
    int64_t window = t->e->op->attention.window;
    int64_t position = pod_load_index(&t->e->operands[POD_POSITION], row % t->size.queries);
    int64_t end = pod_max(pod_min(position + 1, t->size.keys), 1);
    if (window && t->e->op->attention.is_chunked)
        return (range){(end - 1) / window * window, end};
    return (range){window ? pod_max(end - window, 0) : 0, end};
}

/* The scores of one query that the mask leaves. */
typedef struct span {
    float *scores;
    int64_t first, count;
} span;

POD_INLINE void rescale(span s, float shift, float factor)
{
#pragma omp simd
    for (int64_t k = 0; k < s.count; k++)
        s.scores[k] = (s.scores[k] - shift) * factor;
}

/* Scales and caps what is visible, and zeroes the rest. */
POD_INLINE span visible_scores(const tile *t, const pod_tensor *scores, int64_t i)
{
    const pod_attention *how = &t->e->op->attention;
    range seen = keys_seen_by(t, t->rows[i]);
    int64_t width = t->keys.end - t->keys.first;
    int64_t first = clamp(seen.first - t->keys.first, width);
    int64_t end = clamp(seen.end - t->keys.first, width);
    float *all = pod_element(scores, i * width);
    memset(all, 0, first * sizeof *all);
    memset(all + end, 0, (width - end) * sizeof *all);
    span s = {all + first, first, end - first};
    rescale(s, 0, (float)(how->cap > 0 ? how->scale / how->cap : how->scale));
    if (how->cap > 0) {
        apply(t, POD_FN_TANH, s.scores, s.count);
        rescale(s, 0, (float)how->cap);
    }
    return s;
}

POD_INLINE void fold_lanes(float *lanes, const float *scores, int count, bool adds)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        lanes[i] = adds ? lanes[i] + scores[i] : scores[i] > lanes[i] ? scores[i] : lanes[i];
}

/* The sum or the largest: lane by lane, and then of the lanes in order. */
POD_INLINE float fold(span s, bool adds)
{
    float lanes[SUM_LANES], total = adds ? 0 : -INFINITY;
    for (int lane = 0; lane < SUM_LANES; lane++)
        lanes[lane] = total;
    int64_t whole = s.count - s.count % SUM_LANES;
    for (int64_t k = 0; k < whole; k += SUM_LANES)
        fold_lanes(lanes, s.scores + k, SUM_LANES, adds);
    fold_lanes(lanes, s.scores + whole, (int)(s.count - whole), adds);
    for (int lane = 0; lane < SUM_LANES; lane++)
        total = adds ? total + lanes[lane] : lanes[lane] > total ? lanes[lane] : total;
    return total;
}

POD_CLONED static void run_forward(const tile *t, const pod_tensor *scores)
{
    for (int64_t i = 0; i < t->row_count; i++) {
        span s = visible_scores(t, scores, i);
        float largest = fold(s, false);
        rescale(s, largest, 1);
        exponentiate(t, s.scores, s.count);
        float sum = fold(s, true);
        rescale(s, 0, 1 / sum);
        apply(t, POD_FN_LOG, &sum, 1);
        *per_query(t, &t->e->results[1], i) = largest + sum;
    }
    store_product(t, 0, t->rows[0], *scores, 1, key_rows(t, POD_VALUE));
}

POD_CLONED static void run_backward(const tile *t, const pod_tensor *queries,
                                    const pod_tensor *scores)
{
    const pod_attention *how = &t->e->op->attention;
    pod_tensor output_grad = query_rows(t, POD_OUTPUT_GRAD);
    pod_tensor grads = multiply(t, output_grad, 1, key_rows(t, POD_VALUE), 1, POD_F32);
    float scale = (float)how->scale, inverse_cap = how->cap > 0 ? (float)(1 / how->cap) : 0;
    int64_t width = t->keys.end - t->keys.first;
    for (int64_t i = 0; i < t->row_count; i++) {
        span s = visible_scores(t, scores, i);
        float *row_grads = pod_element(&grads, i * width), *visible = row_grads + s.first;
        float output_dot = *per_query(t, &t->e->operands[POD_OUTPUT_DOT], i);
#pragma omp simd
        for (int64_t k = 0; k < s.count; k++) {
            float tanh_of_score = s.scores[k] * inverse_cap;
            visible[k] = (visible[k] - output_dot) * scale * (1 - tanh_of_score * tanh_of_score);
        }
        rescale(s, *per_query(t, &t->e->operands[POD_LOG_SUM], i), 1);
        exponentiate(t, s.scores, s.count);
        const float *probabilities = s.scores - s.first;
#pragma omp simd
        for (int64_t k = 0; k < width; k++)
            row_grads[k] *= probabilities[k];
    }
    if (how->pass == POD_QUERY_GRAD_PASS) {
        store_product(t, 0, t->rows[0], grads, 1, key_rows(t, POD_KEY));
        return;
    }
    store_product(t, 0, t->keys.first, grads, 0, *queries);
    store_product(t, 1, t->keys.first, *scores, 0, output_grad);
}

static void choose_queries(tile *t, range rows)
{
    t->row_count = 0;
    t->keys = (range){t->size.keys, 0};
    for (int64_t row = rows.first; row < rows.end; row++) {
        range seen = keys_seen_by(t, row);
        t->keys = (range){pod_min(t->keys.first, seen.first), pod_max(t->keys.end, seen.end)};
        t->rows[t->row_count++] = row;
    }
    if (t->keys.first >= t->keys.end) /* one hidden key gives the zeros */
        t->keys = (range){0, 1};
}

static void choose_keys(tile *t, range keys)
{
    t->row_count = 0;
    t->keys = keys;
    for (int64_t row = 0; row < t->size.group * t->size.queries; row++) {
        range seen = keys_seen_by(t, row);
        if (seen.first < keys.end && keys.first < seen.end)
            t->rows[t->row_count++] = row;
    }
    if (!t->row_count) /* one query that sees none of them gives the zeros */
        t->rows[t->row_count++] = 0;
}

static void run_tile(pod_arena *arena, tile *t)
{
    t->arena = pod_arena_child(arena);
    pod_tensor queries = query_rows(t, POD_QUERY);
    pod_tensor scores = multiply(t, queries, 1, key_rows(t, POD_KEY), 1, POD_F32);
    if (t->e->op->attention.pass == POD_FORWARD_PASS)
        run_forward(t, &scores);
    else
        run_backward(t, &queries, &scores);
    pod_arena_destroy(t->arena);
}

/* The tiles of all heads. They write apart, so threads can take them in any order. */
typedef struct tiles {
    const pod_evaluation *e;
    pod_attention_size size;
    int64_t length, per_head; /* the queries or keys that are tiled, and the tiles of one head */
    pod_monitor *monitor;
    atomic_int_fast64_t next;
    atomic_bool has_failed;
} tiles;

static pod_status take_tiles(pod_arena *arena, void *context, pod_error *err)
{
    (void)err;
    tiles *all = context;
    tile t = {all->e, .size = all->size,
              .rows = POD_NEW(arena, int64_t, all->size.group * all->size.queries)};
    for (int64_t n; (n = all->next++) < all->size.batch * all->per_head;) {
        int64_t first = n % all->per_head * TILE_SIDE;
        range next = {first, pod_min(first + TILE_SIDE, all->length)};
        t.head = n / all->per_head;
        if (t.e->op->attention.pass == POD_KEY_GRAD_PASS)
            choose_keys(&t, next);
        else
            choose_queries(&t, next);
        run_tile(arena, &t);
    }
    return POD_OK;
}

static void take_tiles_in_own_arena(void *context, int index)
{
    (void)index;
    tiles *all = context;
    pod_monitor part = {.whole = all->monitor};
    pod_error unread;
    if (pod_arena_run_monitored(&part, take_tiles, all, &unread) != POD_OK)
        all->has_failed = true;
}

void pod_evaluate_attention(const pod_evaluation *e)
{
    pod_attention_size size =
        pod_attention_size_of(&e->operands[POD_QUERY].type, &e->operands[POD_VALUE].type);
    int64_t rows = size.group * size.queries;
    int64_t length = e->op->attention.pass == POD_KEY_GRAD_PASS ? size.keys : rows;
    tiles all = {e, size, length, pod_ceil_div(length, TILE_SIDE),
                 .monitor = pod_arena_monitor(e->scratch)};
    int parts = pod_parallel_parts(e->mxu->threads, size.batch * all.per_head,
                                   size.batch * pod_max(rows, LEAST_COSTED_ROWS) * size.keys);
    pod_mxu mxu = *e->mxu;
    mxu.threads /= parts;
    mxu.tally = NULL;
    pod_evaluation each = *e;
    each.mxu = &mxu;
    all.e = &each;
    pod_parallel_for(parts, parts, take_tiles_in_own_arena, &all);
    pod_checkpoint(e->scratch);
    if (all.has_failed) /* No one cancelled, so a thread ran out of memory. */
        pod_arena_exhaust(e->scratch);
}
