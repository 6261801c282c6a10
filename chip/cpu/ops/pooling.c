/* reduce_window and its gradient, select_and_scatter. Both take one tap of the window at a time,
 * in row-major order, for all its positions at once. */
#include "base/units.h"
#include "chip/cpu/ops/evaluators.h"
#include "chip/cpu/ops/window.h"
#include "program/window.h"

static void fold_taps(const pod_evaluation *e, const pod_tensor *inputs, const pod_tensor *initial)
{
    int64_t positions = pod_type_elements(&e->results->type), tap[POD_MAX_RANK] = {0};
    pod_type taps = pod_window_taps(e->op->window, e->results->type.rank);
    pod_tensor *under = pod_scratch_tensors(e, positions);
    do {
        for (int k = 0; k < e->op->results.count; k++) {
            under[k].type = e->results[k].type;
            pod_tensor_fill(&under[k], initial[k].data);
            pod_window_copy(e->mxu->threads, pod_view_of(&under[k]), pod_view_of(&inputs[k]),
                            e->op->window, tap);
        }
        pod_region_fold(e->regions, e->results, 0, under, 0, positions);
    } while (pod_index_next(tap, &taps));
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
        fold_taps(e, inputs, initial);
}

static const int64_t padding = -1;

/* For each position of the window, where in the operand its selected element is, or `padding`. */
static const int64_t *select_places(const pod_evaluation *e)
{
    pod_type type = e->operands[0].type, positions = e->operands[1].type;
    type.dtype = positions.dtype = POD_I64;
    pod_tensor places = pod_tensor_alloc(e->scratch, &type);
    for (int64_t at = 0, end = pod_type_elements(&type); at < end; at++)
        ((int64_t *)places.data)[at] = at;

    int64_t count = pod_type_elements(&positions), tap[POD_MAX_RANK] = {0};
    pod_tensor under = pod_tensor_alloc(e->scratch, &positions);
    int64_t *candidates = under.data, *selected = pod_tensor_alloc(e->scratch, &positions).data;
    pod_fill(selected, &padding, sizeof padding, count);
    pod_type taps = pod_window_taps(e->op->window, type.rank);
    do {
        pod_tensor_fill(&under, &padding);
        pod_window_copy(e->mxu->threads, pod_view_of(&under), pod_view_of(&places), e->op->window,
                        tap);
        for (int64_t done = 0; done < count; done += POD_MAP_LANES) {
            int64_t *old = selected + done, *new = candidates + done, left[POD_MAP_LANES],
                    right[POD_MAP_LANES];
            int64_t lanes = pod_min(POD_MAP_LANES, count - done);
            uint8_t keeps[POD_MAP_LANES];
            for (int64_t i = 0; i < lanes; i++) {
                left[i] = pod_max(old[i], 0);
                right[i] = pod_max(new[i], 0);
            }
            pod_region_test(&e->regions[0], e->operands, left, right, keeps, lanes);
            for (int64_t i = 0; i < lanes; i++)
                old[i] = (new[i] == padding) | ((old[i] != padding) & keeps[i]) ? old[i] : new[i];
        }
    } while (pod_index_next(tap, &taps));
    return selected;
}

void pod_evaluate_select_and_scatter(const pod_evaluation *e)
{
    const pod_tensor *source = &e->operands[1];
    pod_tensor_fill(e->results, e->operands[2].data);
    if (pod_type_elements(&source->type) == 0)
        return;
    const int64_t *selected = select_places(e);
    for (int64_t at = 0, end = pod_type_elements(&source->type); at < end; at++)
        if (selected[at] != padding)
            pod_region_fold(&e->regions[1], e->results, selected[at], source, at, 1);
}
