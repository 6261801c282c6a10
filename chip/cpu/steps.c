#include "chip/cpu/steps.h"

#include "base/units.h"
#include "chip/cpu/ops/layout.h"
#include "program/flops.h"
#include "program/rewrite.h"

enum { SLAB_ELEMENTS = 128 * 1024, FLOPS_PER_ELEMENT = 64 };

typedef struct preparer {
    pod_arena *arena;
    pod_numerics numerics;
    int *step_of; /* by value, within the fusion at hand */
} preparer;

pod_slabs pod_slabs_of(const pod_op *reduce, int threads)
{
    const pod_type *type = &reduce->operands.items[0]->type;
    pod_slabs slabs = {.count = 1};
    while (slabs.dim_count < type->rank && pod_dims_find(&reduce->dims, slabs.dim_count) < 0)
        slabs.count *= type->dims[slabs.dim_count++];
    slabs.elements = pod_type_elements(type) / slabs.count;
    slabs.at_a_time = pod_min(slabs.count, threads * pod_max(1, SLAB_ELEMENTS / slabs.elements));
    return slabs;
}

/* The order of the bytes is what counts here, so a bitcast to a type as wide keeps it too. */
static bool keeps_order(const pod_op *op)
{
    if (op->code != POD_OP_BITCAST_CONVERT)
        return pod_keeps_order(op);
    return pod_type_elements(pod_operand_type(op, 0)) == pod_type_elements(pod_result_type(op, 0));
}

/* Reading such a view in order would touch a new cache line for each element. */
static bool turns_rows(const pod_op *op)
{
    const pod_type *type = &op->results.items[0]->type;
    int last = type->rank - 1;
    while (last > 0 && type->dims[last] == 1)
        last--;
    for (int d = 0; op->code == POD_OP_TRANSPOSE && d < last; d++)
        if (type->dims[d] > 1 && op->dims.at[d] > op->dims.at[last])
            return true;
    return false;
}

static pod_step_kind kind_of(const pod_op *op, const pod_cpu_step *operand)
{
    if (op->results.count != 1 || pod_type_elements(&op->results.items[0]->type) == 0)
        return POD_STEP_WHOLE;
    if (op->code == POD_OP_CONSTANT && op->constant.type.rank == 0)
        return POD_STEP_SPLAT;
    if (op->code == POD_OP_IOTA)
        return POD_STEP_IOTA;
    if (op->code == POD_OP_ELEMENTWISE)
        return POD_STEP_MAP;
    if (pod_stream_can_reduce(op))
        return POD_STEP_REDUCE;
    if (!operand || !keeps_order(op))
        return pod_op_is_view(op) ? POD_STEP_VIEW : POD_STEP_WHOLE;
    bool is_view = operand->is_dense || operand->is_stored ||
                   (pod_step_has_view(operand) && pod_op_is_view(op));
    return is_view ? POD_STEP_VIEW : POD_STEP_SAME_ORDER;
}

static void store_operands(pod_cpu_fusion *r, const pod_cpu_step *step)
{
    for (int i = pod_slab_inputs(step->op); i < step->op->operands.count; i++) {
        pod_cpu_step *operand = &r->steps.items[step->operands[i]];
        if (step->kind == POD_STEP_WHOLE || step->kind == POD_STEP_REDUCE)
            operand->is_stored = true;
        else if (step->kind == POD_STEP_UPDATE)
            operand->is_stored |= i != 1;
        else if (step->kind == POD_STEP_VIEW)
            operand->is_stored |= i > 0 || !pod_step_has_view(operand);
        else if (step->kind == POD_STEP_MAP) /* a scalar is computed once */
            operand->is_stored |= operand->value->type.rank < step->value->type.rank;
    }
}

static int place_among_writes(const pod_fusion *fusion, const pod_value *value)
{
    for (int i = fusion->op->results.count; i < fusion->writes.count; i++)
        if (fusion->writes.items[i] == value)
            return i;
    return 0;
}

/* Whether the new part lies in one piece, and is made without looking at the array that it joins.
 */
static bool can_stream_update(const pod_cpu_fusion *r, const pod_cpu_step *update)
{
    if (update->op != r->fusion->op || update->op->code != POD_OP_DYNAMIC_UPDATE_SLICE ||
        r->steps.items[update->operands[0]].kind != POD_STEP_READ ||
        update->operands[0] == update->operands[1])
        return false;
    for (const pod_cpu_step *step = r->steps.items; step < r->steps.items + r->steps.count; step++)
        for (int i = 0; step->op && i < step->op->operands.count; i++)
            if (step->operands[i] == update->operands[0])
                return false;
    pod_view part = pod_view_of(&(pod_tensor){.type = *pod_result_type(update->op, 0)});
    part.type = *pod_operand_type(update->op, 1);
    return pod_type_elements(&part.type) > 0 && pod_view_is_dense(&part);
}

/* A slice that lies in one piece costs nothing to store, and a reshape of it is then a view. So a
 * dot reads one layer of a stack of weights where it lies. */
static bool slices_one_piece(const pod_cpu_fusion *r, const pod_cpu_step *step)
{
    if (step->kind != POD_STEP_VIEW ||
        (step->op->code != POD_OP_SLICE && step->op->code != POD_OP_DYNAMIC_SLICE))
        return false;
    const pod_cpu_step *whole = &r->steps.items[step->operands[0]];
    pod_view view =
        pod_view_through(step->op, pod_view_of(&(pod_tensor){.type = whole->value->type}), NULL);
    return whole->kind == POD_STEP_READ && pod_view_is_dense(&view);
}

static void add_step(preparer *p, pod_cpu_fusion *r, const pod_op *op)
{
    int *operands = POD_NEW(p->arena, int, op->operands.count), index = r->steps.count;
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = p->step_of[op->operands.items[i]->id];
    pod_cpu_step *first = op->operands.count ? &r->steps.items[operands[0]] : NULL;
    if (first && op->code == POD_OP_RESHAPE)
        first->is_stored |= slices_one_piece(r, first);
    pod_cpu_step step = {.kind = kind_of(op, first),
                         .op = op,
                         .value = op->results.count ? op->results.items[0] : NULL,
                         .operands = operands,
                         .base = index};
    if (can_stream_update(r, &step))
        step.kind = POD_STEP_UPDATE;
    store_operands(r, &step);
    step.is_dense = step.kind == POD_STEP_WHOLE || step.kind == POD_STEP_REDUCE;
    step.write = place_among_writes(r->fusion, step.value);
    step.is_stored = step.is_dense || step.write || op == r->fusion->op;
    if (first && step.kind == POD_STEP_VIEW) {
        step.is_dense = keeps_order(op) && (first->is_dense || first->is_stored);
        step.is_stored |= turns_rows(op);
        step.base = turns_rows(op) ? index : first->base;
    }
    if (step.write) /* It gets memory of its own, which no view of it may take. */
        step.base = index;
    if (step.value)
        p->step_of[step.value->id] = index;
    POD_PUSH(p->arena, &r->steps, step);
}

/* An update that takes a part of its own operand can work in place once that part is copied. A view
 * that is its own base is such a copy. */
static void copy_views_of_updated(pod_cpu_fusion *r)
{
    const pod_cpu_step *root = &r->steps.items[r->steps.count - 1];
    if (!pod_is_update(root->op) || r->steps.items[root->operands[0]].kind != POD_STEP_READ)
        return;
    for (int i = 1; i < root->op->operands.count; i++) {
        pod_cpu_step *operand = &r->steps.items[root->operands[i]];
        if (operand->kind == POD_STEP_VIEW && operand->base == root->operands[0])
            operand->base = root->operands[i];
    }
}

pod_view pod_step_view(const pod_cpu_step *step)
{
    pod_view view = step->is_stored || !step->shown
                        ? pod_view_of(&(pod_tensor){.type = step->value->type})
                        : *step->shown;
    view.offset = 0;
    return view;
}

static void find_view(pod_arena *arena, pod_cpu_fusion *r, int s)
{
    pod_cpu_step *step = &r->steps.items[s];
    pod_view view = {.type = step->value->type};
    if (step->kind == POD_STEP_IOTA)
        view.strides[step->op->dim] = 1;
    else if (pod_op_is_view(step->op))
        view = pod_view_through(step->op, pod_step_view(&r->steps.items[step->operands[0]]), NULL);
    else if (step->kind == POD_STEP_VIEW)
        pod_type_strides(&view.type, view.strides);
    step->shown = pod_arena_copy(arena, &view, 1, sizeof view);
    bool needs_memory = step->op == r->fusion->op || step->write ||
                        (step->kind == POD_STEP_VIEW && step->base == s);
    step->is_copied = step->is_stored && (needs_memory || !pod_view_is_dense(&view));
}

static void lay_out(pod_arena *arena, pod_cpu_fusion *r)
{
    for (int s = r->fusion->reads.count; s < r->steps.count; s++) {
        const pod_cpu_step *step = &r->steps.items[s];
        if (step->kind == POD_STEP_SPLAT || step->kind == POD_STEP_IOTA ||
            step->kind == POD_STEP_VIEW)
            find_view(arena, r, s);
        /* A reduce has three lists of results: the whole ones, their parts and its inputs' slabs.
         */
        r->most_tensors =
            (int)pod_max(r->most_tensors, step->op->operands.count + 3 * step->op->results.count);
    }
}

/* A view or a stream needs its operands for as long as it is needed itself. */
static void mark_last_uses(pod_cpu_fusion *r)
{
    for (int s = r->steps.count - 1; s >= 0 && r->steps.items[s].op; s--) {
        pod_cpu_step *step = &r->steps.items[s];
        step->last_use = (int)pod_max(step->last_use, step->runs_at);
        bool is_made = step->kind == POD_STEP_VIEW ? step->base == s : step->is_stored;
        int until = is_made ? step->runs_at : step->last_use;
        for (int i = 0; i < step->op->operands.count; i++) {
            pod_cpu_step *operand = &r->steps.items[step->operands[i]];
            operand->last_use = (int)pod_max(operand->last_use, until);
        }
    }
}

/* Only a step that is stored allocates, so memory need not go sooner than after one of those. */
static void list_frees(pod_arena *arena, pod_cpu_fusion *r)
{
    int count = r->steps.count, *next_stored = POD_NEW(arena, int, count);
    for (int s = count - 1; s >= 0; s--)
        next_stored[s] = r->steps.items[s].is_stored ? s : next_stored[s + 1];
    for (int s = r->fusion->reads.count; s < count - 1; s++)
        if (!r->steps.items[s].write)
            POD_PUSH(arena,
                     &r->steps.items[next_stored[pod_max(r->steps.items[s].last_use, s + 1)]].frees,
                     s);
}

/* Each element of a stream's result may replace the one of the read that it was made from. */
static bool stream_may_overwrite(const pod_cpu_fusion *r, int read)
{
    const pod_cpu_step *root = &r->steps.items[r->steps.count - 1];
    const pod_type *type = &r->steps.items[read].value->type;
    bool may = type->dtype == root->value->type.dtype &&
               pod_type_elements(type) == pod_type_elements(&root->value->type) &&
               root->op->elementwise.function != POD_FN_CONVERT;
    for (int s = r->fusion->reads.count; may && s < r->steps.count; s++)
        may = r->steps.items[s].base != read || r->steps.items[s].is_dense;
    return may;
}

static bool update_may_overwrite(const pod_cpu_fusion *r, int read)
{
    const pod_cpu_step *root = &r->steps.items[r->steps.count - 1];
    bool may = root->operands[0] == read;
    for (int i = 1; i < root->op->operands.count; i++)
        may &= r->steps.items[root->operands[i]].base != read;
    return may;
}

static int find_overwritten(const pod_cpu_fusion *r)
{
    bool streams = r->steps.items[r->steps.count - 1].kind == POD_STEP_MAP;
    for (int read = 0; (streams || pod_is_update(r->fusion->op)) && read < r->fusion->reads.count;
         read++)
        if ((streams ? stream_may_overwrite : update_may_overwrite)(r, read) &&
            pod_is_last_use(r->fusion, r->steps.items[read].value))
            return read;
    return -1;
}

static int64_t slab_bytes(const pod_cpu_step *step)
{
    const pod_op *op = step->op;
    int64_t bytes = 0;
    for (int i = 0; step->kind == POD_STEP_WHOLE && i < pod_slab_inputs(op); i++)
        bytes = pod_saturating_add(bytes, pod_slabs_of(op, 1).elements *
                                              pod_dtypes[pod_operand_type(op, i)->dtype].bytes);
    return bytes;
}

static int64_t scratch_bytes(pod_arena *arena, const pod_cpu_fusion *r)
{
    int64_t held = 0, most = 0, *freed_after = POD_NEW(arena, int64_t, r->steps.count);
    for (int s = r->fusion->reads.count; s < r->steps.count - 1; s++) {
        const pod_cpu_step *step = &r->steps.items[s];
        bool is_borrowed = step->kind == POD_STEP_VIEW && step->is_dense && step->base != s;
        bool is_copy = step->is_stored && !is_borrowed && !step->write;
        int64_t bytes = is_copy ? pod_type_bytes(&step->value->type) : 0;
        held = pod_saturating_add(held, bytes);
        most = pod_max(most, pod_saturating_add(held, slab_bytes(step)));
        freed_after[step->last_use] = pod_saturating_add(freed_after[step->last_use], bytes);
        held -= freed_after[s];
    }
    return pod_max(most, pod_saturating_add(held, slab_bytes(&r->steps.items[r->steps.count - 1])));
}

static double work_elements(const pod_fusion *fusion)
{
    double elements = fusion->matmul ? pod_matmul_flops(fusion->matmul) / FLOPS_PER_ELEMENT : 0;
    for (int i = 0; i < fusion->reads.count; i++)
        elements += (double)fusion->reads.items[i].elements;
    for (int i = 0; i < fusion->ops.count; i++)
        if (fusion->ops.items[i]->results.count > 0)
            elements += (double)pod_type_elements(&fusion->ops.items[i]->results.items[0]->type);
    return elements;
}

/* Marks all that the marked steps need. Those that share a stream need each other. */
static void spread_needs(pod_cpu_fusion *r, pod_cpu_run run)
{
    for (int s = r->steps.count - 1; s >= r->fusion->reads.count; s--) {
        pod_cpu_step *step = &r->steps.items[s], *end = &r->steps.items[step->runs_at];
        step->needed_by |= end->needed_by & run;
        if (!(step->needed_by & run))
            continue;
        for (int i = 0; i < step->op->operands.count; i++)
            if (s != r->dot || i != POD_RHS)
                r->steps.items[step->operands[i]].needed_by |= run;
        if (!(end->needed_by & run)) {
            end->needed_by |= run;
            s = step->runs_at + 1;
        }
    }
}

static void mark_needs(pod_cpu_fusion *r)
{
    r->dot = -1;
    for (int s = 0; s < r->steps.count; s++) {
        pod_cpu_step *step = &r->steps.items[s];
        bool is_result = step->write || s == r->steps.count - 1;
        step->needed_by = POD_RUN_ALL | (is_result ? POD_RUN_PACKED : 0);
        if (step->op && step->op == r->fusion->matmul && step->op->code == POD_OP_DOT_GENERAL)
            r->dot = s;
    }
    if (r->dot < 0)
        return;
    r->steps.items[r->steps.items[r->dot].operands[POD_RHS]].needed_by |= POD_RUN_PACK;
    spread_needs(r, POD_RUN_PACK);
    spread_needs(r, POD_RUN_PACKED);
}

static pod_prepared_fusion prepare(preparer *p, const pod_fusion *fusion)
{
    pod_cpu_fusion *r = POD_NEW(p->arena, pod_cpu_fusion, 1);
    r->fusion = fusion;
    for (int i = 0; i < fusion->reads.count; i++) {
        const pod_value *read = fusion->reads.items[i].value;
        p->step_of[read->id] = i;
        POD_PUSH(p->arena, &r->steps,
                 (pod_cpu_step){POD_STEP_READ, .value = read, .is_dense = true, .base = i});
    }
    for (int i = 0; i < fusion->ops.count; i++)
        add_step(p, r, fusion->ops.items[i]);
    copy_views_of_updated(r);
    lay_out(p->arena, r);
    pod_compile_streams(p->arena, p->numerics, r);
    mark_last_uses(r);
    list_frees(p->arena, r);
    mark_needs(r);
    return (pod_prepared_fusion){r, find_overwritten(r), work_elements(fusion),
                                 scratch_bytes(p->arena, r)};
}

void pod_cpu_prepare(pod_arena *arena, const pod_compute *compute, const pod_graph *graph,
                     const pod_fusion *const *fusions, int count, pod_prepared_fusion *out)
{
    preparer p = {arena, compute->numerics, POD_NEW(arena, int, graph->value_count)};
    for (int i = 0; i < count; i++)
        out[i] = prepare(&p, pod_fold_transposes(arena, fusions[i]));
}
