/* reduce_window and its gradient, select_and_scatter. Both take one tap of the window at a time,
 * for many of its positions at once. */
#include "base/simd.h"
#include "base/units.h"
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/parallel.h"
#include "chip/cpu/ops/window.h"
#include "program/window.h"

enum { LEAST_SLICE_POSITIONS = 512 };

/* Where the window does not reach across the first dimension, the arrays are taken a slice at a
 * time. A slice then fits the cache, and threads can share them. */
typedef struct slices {
    const pod_evaluation *e;
    int64_t count;
    int parts;
    void *scratch; /* an array, by part */
} slices;

static slices slices_of(const pod_evaluation *e, const pod_type *positions)
{
    const struct pod_window_dim *dim = &e->op->window->dims[0];
    int64_t elements = pod_type_elements(positions);
    bool is_apart = positions->rank > 0 && dim->size == 1 && dim->stride == 1 && dim->low == 0 &&
                    dim->base_dilation == 1 && positions->dims[0] == e->operands->type.dims[0] &&
                    elements / positions->dims[0] >= LEAST_SLICE_POSITIONS;
    int64_t count = is_apart ? positions->dims[0] : 1;
    return (slices){e, count, .parts = pod_parallel_parts(e->mxu->threads, count, elements)};
}

static pod_tensor slice_of(const slices *all, pod_tensor whole, int64_t index)
{
    if (all->count > 1) {
        whole.type.dims[0] = 1;
        whole.data = pod_element(&whole, index * pod_type_elements(&whole.type));
    }
    return whole;
}

static void fold_slices(const void *context, int64_t first, int64_t end, int part)
{
    const slices *all = context;
    const pod_evaluation *e = all->e;
    int count = e->op->results.count;
    const pod_tensor *under = ((const pod_tensor **)all->scratch)[part];
    int64_t positions = pod_type_elements(&under->type), tap[POD_MAX_RANK] = {0};
    pod_type taps = pod_window_taps(e->op->window, e->results->type.rank);
    for (int64_t i = first; i < end; i++)
        do {
            for (int k = 0; k < count; k++) {
                pod_tensor input = slice_of(all, e->operands[k], i);
                pod_tensor shaped = {slice_of(all, e->results[k], i).type, under[k].data};
                pod_tensor_fill(&shaped, e->operands[count + k].data);
                pod_window_copy(e->mxu->threads / all->parts, pod_view_of(&shaped),
                                pod_view_of(&input), e->op->window, tap);
            }
            pod_region_fold(e->regions, e->results, i * positions, under, 0, positions);
        } while (pod_index_next(tap, &taps));
}

static void fold_taps(const pod_evaluation *e)
{
    slices all = slices_of(e, &e->results->type);
    const pod_tensor **under = all.scratch = POD_NEW(e->scratch, const pod_tensor *, all.parts);
    for (int i = 0; i < all.parts; i++)
        under[i] = pod_scratch_tensors(e, pod_type_elements(&e->results->type) / all.count);
    pod_parallel(all.parts, all.count, fold_slices, &all);
}

static void copy_run(const pod_evaluation *e, const pod_tensor *to, int64_t to_at,
                     const pod_tensor *from, int64_t from_at, int64_t count)
{
    for (int k = 0; k < e->op->results.count; k++)
        memcpy(pod_element(&to[k], to_at), pod_element(&from[k], from_at),
               count * pod_dtypes[to[k].type.dtype].bytes);
}

/* Whether any amount of padding comes to the same as one initial value. */
static bool is_idempotent(const pod_evaluation *e, const pod_tensor *initial)
{
    const pod_tensor *twice = pod_scratch_tensors(e, 1);
    copy_run(e, twice, 0, initial, 0, 1);
    pod_region_fold(e->regions, twice, 0, initial, 0, 1);
    for (int k = 0; k < e->op->results.count; k++)
        if (memcmp(twice[k].data, initial[k].data, pod_type_bytes(&twice[k].type)) != 0)
            return false;
    return true;
}

/* Hillis and Steele's scan (1986): each of log n steps doubles the span that an element covers. */
static void scan(const pod_evaluation *e, const pod_tensor *inputs, int dim)
{
    pod_view view = pod_view_of(inputs);
    int64_t row = view.strides[dim], slab = row * view.type.dims[dim];
    bool is_forward = e->op->window->dims[dim].low != 0;
    const pod_tensor *spans = pod_scratch_tensors(e, slab), *next = pod_scratch_tensors(e, slab);
    for (int64_t at = 0; at < pod_type_elements(&view.type); at += slab) {
        copy_run(e, spans, 0, inputs, at, slab);
        for (int64_t gap = row; gap < slab; gap *= 2) {
            int64_t joined_at = is_forward ? gap : 0, done_at = is_forward ? 0 : slab - gap;
            copy_run(e, next, done_at, spans, done_at, gap);
            copy_run(e, next, joined_at, spans, 0, slab - gap);
            pod_region_fold(e->regions, next, joined_at, spans, gap, slab - gap);
            const pod_tensor *spare = spans;
            spans = next;
            next = spare;
        }
        pod_region_fold(e->regions, e->results, at, spans, 0, slab);
    }
}

void pod_evaluate_reduce_window(const pod_evaluation *e)
{
    int count = e->op->results.count, dim = pod_scanned_dim(e->op);
    const pod_tensor *inputs = e->operands, *initial = e->operands + count;
    for (int k = 0; k < count; k++)
        pod_tensor_fill(&e->results[k], initial[k].data);
    if (dim >= 0 && is_idempotent(e, initial))
        scan(e, inputs, dim);
    else
        fold_taps(e);
}

enum { NO_TAP = -1 };

/* Arrays with an element for each position of the window. */
typedef struct selection {
    pod_tensor under, other; /* the elements under a tap, and what may replace them */
    pod_tensor taps;         /* the number of the selected tap */
    pod_tensor flags, is_inside;
} selection;

/* to[i] = flags[i] ? from[i] : to[i] */
static void replace_flagged(const selection *s, const pod_tensor *to, const pod_tensor *from)
{
    pod_map map = {{.function = POD_FN_SELECT}, to->type.dtype, to->type.dtype, POD_NUMERICS_IEEE};
    for (int64_t at = 0, count = pod_type_elements(&to->type); at < count; at += POD_MAP_LANES) {
        const void *operands[] = {pod_element(&s->flags, at), pod_element(from, at),
                                  pod_element(to, at)};
        pod_map_lanes(&map, pod_element(to, at), operands, (int)pod_min(POD_MAP_LANES, count - at));
    }
}

/* Turns the flags of where the selected element stays into those of where `tap` replaces it. */
POD_CLONED static void take_tap(int64_t *taps, uint8_t *flags, const uint8_t *is_inside,
                                int64_t tap, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        flags[i] = is_inside[i] & ((taps[i] == NO_TAP) | !flags[i]);
        taps[i] = flags[i] ? tap : taps[i];
    }
}

POD_CLONED static void flag_tap(uint8_t *flags, const int64_t *taps, int64_t tap, int64_t count)
{
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        flags[i] = taps[i] == tap;
}

static void select_taps(const pod_evaluation *e, const selection *s, const pod_tensor *operand)
{
    pod_type taps = pod_window_taps(e->op->window, operand->type.rank);
    int64_t tap[POD_MAX_RANK] = {0}, number = 0, count = pod_type_elements(&s->under.type);
    pod_view everywhere = {pod_retype(&operand->type, POD_BOOL), .data = &(uint8_t){1}};
    pod_tensor_fill(&s->taps, &(int64_t){NO_TAP});
    do {
        memset(s->is_inside.data, 0, count);
        pod_window_copy(1, pod_view_of(&s->is_inside), everywhere, e->op->window, tap);
        pod_window_copy(1, pod_view_of(&s->under), pod_view_of(operand), e->op->window, tap);
        pod_region_compare(&e->regions[0], &s->other, &s->under, s->flags.data);
        take_tap(s->taps.data, s->flags.data, s->is_inside.data, number++, count);
        replace_flagged(s, &s->other, &s->under);
    } while (pod_index_next(tap, &taps));
}

/* Later positions reach an element by earlier taps. So going through the taps backwards applies
 * each element's updates in row-major order. */
static void scatter_taps(const pod_evaluation *e, const selection *s, const pod_tensor *source,
                         const pod_tensor *result)
{
    pod_type taps = pod_window_taps(e->op->window, result->type.rank);
    int64_t tap[POD_MAX_RANK], count = pod_type_elements(&source->type);
    for (int64_t number = pod_type_elements(&taps) - 1; number >= 0; number--) {
        pod_view under = pod_view_of(&s->under), covered = pod_view_of(result);
        pod_index_of(tap, &taps, number);
        if (!pod_window_align(&under, &covered, e->op->window, tap))
            continue;
        pod_view_copy(1, under, covered);
        memcpy(s->other.data, s->under.data, pod_type_bytes(&s->under.type));
        pod_region_fold(&e->regions[1], &s->other, 0, source, 0, count);
        flag_tap(s->flags.data, s->taps.data, number, count);
        replace_flagged(s, &s->under, &s->other);
        pod_view_copy(1, covered, under);
    }
}

static void scatter_slices(const void *context, int64_t first, int64_t end, int part)
{
    const slices *all = context;
    const pod_evaluation *e = all->e;
    const selection *own = (const selection *)all->scratch + part;
    for (int64_t i = first; i < end; i++) {
        pod_tensor operand = slice_of(all, e->operands[0], i),
                   source = slice_of(all, e->operands[1], i);
        pod_tensor result = slice_of(all, e->results[0], i);
        pod_tensor_fill(&result, e->operands[2].data);
        select_taps(e, own, &operand);
        scatter_taps(e, own, &source, &result);
    }
}

static pod_tensor zeros_like(const pod_evaluation *e, const pod_type *shape, pod_dtype dtype)
{
    pod_type type = pod_retype(shape, dtype);
    return pod_tensor_zeros(e->scratch, &type);
}

void pod_evaluate_select_and_scatter(const pod_evaluation *e)
{
    int64_t positions = pod_type_elements(&e->operands[1].type);
    if (positions == 0) {
        pod_tensor_fill(e->results, e->operands[2].data);
        return;
    }
    slices all = slices_of(e, &e->operands[1].type);
    pod_type shape = slice_of(&all, e->operands[1], 0).type;
    selection *selections = all.scratch = POD_NEW(e->scratch, selection, all.parts);
    for (int i = 0; i < all.parts; i++)
        selections[i] =
            (selection){zeros_like(e, &shape, shape.dtype), zeros_like(e, &shape, shape.dtype),
                        zeros_like(e, &shape, POD_I64), zeros_like(e, &shape, POD_BOOL),
                        zeros_like(e, &shape, POD_BOOL)};
    pod_parallel(all.parts, all.count, scatter_slices, &all);
}
