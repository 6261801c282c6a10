/* Gather and scatter. Each index vector pairs a slice of the operand with a window of the "batch":
 * a gather's result, or a scatter's updates. */
#include "base/units.h"
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/parallel.h"

enum { SHORT_RUN = 8, MOST_PENDING = 256, MARK_BITS = 12 };
/* A batch of fewer runs costs more than it saves. After a few such batches, as sorted indices give,
 * the next runs are applied one by one. */
enum { LEAST_BATCHED_RUNS = 6, MOST_SHORT_BATCHES = 4, UNBATCHED_RUNS = 512 };

/* Updates of single elements wait here, and are applied together. No two have the same place. */
typedef struct pending {
    int count;
    int short_batches;  /* in a row */
    int unbatched_runs; /* that are to pass by before any more wait here */
    int64_t places[MOST_PENDING], updates[MOST_PENDING];
    const pod_tensor *olds, *news;         /* room for their elements */
    uint64_t marks[(1 << MARK_BITS) / 64]; /* a bit for the hash of each place */
} pending;

typedef struct slice_walk {
    const pod_evaluation *e;
    const pod_tensor *indices;
    const pod_tensor *updates; /* NULL in a gather */
    /* These have an element for each index vector: where it, its window and its part of a batched
     * operand begin. */
    pod_view vectors, windows, parts;
    int64_t vector_stride;
    struct {
        int64_t most, stride;
    } starts[POD_MAX_RANK]; /* by position in an index vector */
    /* One slice and one window, as dense runs of `run` elements. */
    pod_view slice, window;
    int64_t run;
    pending *pending; /* in a scatter of short runs */
} slice_walk;

static void find_batches(slice_walk *p, const pod_view *operand, const pod_view *batch)
{
    const pod_indexing *indexing = p->e->op->indexing;
    pod_view indices = pod_view_of(p->indices);
    pod_dims vector_dims = {0}, window_dims = {0};
    for (int d = 0; d < indices.type.rank; d++)
        if (d == indexing->index_vector_dim)
            p->vector_stride = indices.strides[d];
        else
            vector_dims.at[vector_dims.count++] = d;
    for (int d = 0; d < batch->type.rank; d++)
        if (pod_dims_find(&indexing->offset_dims, d) < 0)
            window_dims.at[window_dims.count++] = d;
    p->vectors = pod_view_permute(&indices, &vector_dims);
    p->windows = pod_view_permute(batch, &window_dims);
    p->parts = (pod_view){.type = p->vectors.type};
    for (int i = 0; i < indexing->operand_batching_dims.count; i++)
        p->parts.strides[pod_dims_find(&vector_dims, indexing->indices_batching_dims.at[i])] =
            operand->strides[indexing->operand_batching_dims.at[i]];
}

static void find_slices(slice_walk *p, const pod_view *operand, const pod_view *batch)
{
    const pod_indexing *indexing = p->e->op->indexing;
    pod_dims slice_dims = {0};
    for (int d = 0; d < operand->type.rank; d++)
        if (pod_dims_find(&indexing->collapsed_dims, d) < 0 &&
            pod_dims_find(&indexing->operand_batching_dims, d) < 0)
            slice_dims.at[slice_dims.count++] = d;
    p->window = pod_view_permute(batch, &indexing->offset_dims);
    p->slice = pod_view_permute(operand, &slice_dims);
    for (int i = 0; i < indexing->start_index_map.count; i++) {
        int d = indexing->start_index_map.at[i], in_slice = pod_dims_find(&slice_dims, d);
        p->starts[i].most =
            operand->type.dims[d] - (in_slice < 0 ? 1 : p->window.type.dims[in_slice]);
        p->starts[i].stride = operand->strides[d];
    }
    pod_views_merge(&p->window, &p->slice);
    int last = p->window.type.rank - 1;
    p->run = 1;
    if (last >= 0 && p->window.strides[last] == 1 && p->slice.strides[last] == 1) {
        p->run = p->window.type.dims[last];
        p->window.type.rank = p->slice.type.rank = last;
    }
}

static slice_walk walk_of(const pod_evaluation *e, const pod_tensor *indices,
                          const pod_tensor *updates)
{
    slice_walk p = {.e = e, .indices = indices, .updates = updates};
    pod_view operand = pod_view_of(e->operands),
             batch = pod_view_of(updates ? updates : e->results);
    find_batches(&p, &operand, &batch);
    find_slices(&p, &operand, &batch);
    return p;
}

static void apply_pending(const slice_walk *p)
{
    const pod_evaluation *e = p->e;
    pending *waiting = p->pending;
    for (int k = 0; k < e->op->results.count; k++) {
        pod_take(waiting->olds[k].data, &e->results[k], waiting->places, waiting->count);
        pod_take(waiting->news[k].data, &p->updates[k], waiting->updates, waiting->count);
    }
    pod_region_fold(e->regions, waiting->olds, 0, waiting->news, 0, waiting->count);
    for (int k = 0; k < e->op->results.count; k++)
        pod_put(&e->results[k], waiting->places, waiting->olds[k].data, waiting->count);
    waiting->count = 0;
    memset(waiting->marks, 0, sizeof waiting->marks);
}

static void add_pending(const slice_walk *p, int64_t place, int64_t update)
{
    pending *waiting = p->pending;
    uint64_t hash = (uint64_t)place * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MARK_BITS);
    if (waiting->count == MOST_PENDING || waiting->marks[hash / 64] >> hash % 64 & 1) {
        bool is_short = waiting->count < LEAST_BATCHED_RUNS * p->run;
        waiting->short_batches = is_short ? waiting->short_batches + 1 : 0;
        apply_pending(p);
    }
    waiting->marks[hash / 64] |= UINT64_C(1) << hash % 64;
    waiting->places[waiting->count] = place;
    waiting->updates[waiting->count++] = update;
}

/* Whether the next run should wait in a batch. If not, no earlier one is left waiting. */
static bool should_batch(const slice_walk *p)
{
    pending *waiting = p->pending;
    if (waiting->short_batches >= MOST_SHORT_BATCHES) {
        apply_pending(p);
        waiting->short_batches = 0;
        waiting->unbatched_runs = UNBATCHED_RUNS;
    }
    if (waiting->unbatched_runs == 0)
        return true;
    waiting->unbatched_runs--;
    return false;
}

/* A gather moves a slice until it lies inside the operand. A scatter drops it. */
static void visit_slice(const slice_walk *p, const int64_t *index)
{
    const pod_evaluation *e = p->e;
    int64_t vector_at = pod_view_at(&p->vectors, index), slice_at = pod_view_at(&p->parts, index);
    for (int i = 0; i < e->op->indexing->start_index_map.count; i++) {
        int64_t start = pod_load_index(p->indices, vector_at + i * p->vector_stride);
        int64_t inside = pod_max(0, pod_min(start, p->starts[i].most));
        if (p->updates && inside != start)
            return;
        slice_at += inside * p->starts[i].stride;
    }
    int64_t window_at = pod_view_at(&p->windows, index), run[POD_MAX_RANK] = {0};
    do {
        int64_t in_operand = slice_at + pod_view_at(&p->slice, run);
        int64_t in_batch = window_at + pod_view_at(&p->window, run);
        if (p->pending && should_batch(p))
            for (int64_t i = 0; i < p->run; i++)
                add_pending(p, in_operand + i, in_batch + i);
        else if (p->updates)
            pod_region_fold(e->regions, e->results, in_operand, p->updates, in_batch, p->run);
        else
            memcpy(pod_element(e->results, in_batch), pod_element(e->operands, in_operand),
                   p->run * pod_dtypes[e->results->type.dtype].bytes);
    } while (pod_index_next(run, &p->window.type));
}

static void visit_slices(const void *context, int64_t first, int64_t end, int part)
{
    (void)part;
    const slice_walk *p = context;
    int64_t index[POD_MAX_RANK] = {0};
    pod_index_of(index, &p->vectors.type, first);
    for (int64_t at = first; at < end; at++, pod_index_next(index, &p->vectors.type))
        visit_slice(p, index);
}

void pod_evaluate_gather(const pod_evaluation *e)
{
    slice_walk p = walk_of(e, &e->operands[1], NULL);
    int64_t count = pod_type_elements(&p.vectors.type);
    pod_parallel(pod_parallel_parts(e->mxu->threads, count, pod_type_elements(&e->results->type)),
                 count, visit_slices, &p);
}

/* Updates apply in row-major order of their index vectors, so one thread does them all. */
void pod_evaluate_scatter(const pod_evaluation *e)
{
    int count = e->op->results.count;
    const pod_tensor *inputs = e->operands, *updates = e->operands + count + 1;
    for (int k = 0; k < count; k++)
        if (e->results[k].data != inputs[k].data)
            memcpy(e->results[k].data, inputs[k].data, pod_type_bytes(&inputs[k].type));
    if (pod_type_elements(&updates->type) == 0)
        return;
    slice_walk p = walk_of(e, &e->operands[count], updates);
    pending waiting;
    if (p.run < SHORT_RUN && pod_type_elements(&updates->type) > SHORT_RUN) {
        waiting = (pending){.olds = pod_scratch_tensors(e, MOST_PENDING),
                            .news = pod_scratch_tensors(e, MOST_PENDING)};
        p.pending = &waiting;
    }
    visit_slices(&p, 0, pod_type_elements(&p.vectors.type), 0);
    if (p.pending)
        apply_pending(&p);
}
