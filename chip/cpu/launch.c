/* Runs the steps of one fusion, on one device. */
#include "chip/cpu/steps.h"

#include "base/units.h"
#include "chip/cpu/evaluate.h"
#include "chip/cpu/ops/layout.h"
#include "chip/cpu/shard.h"
#include "program/flops.h"

/* What a step has made. */
typedef struct slot {
    pod_view view;
    void *memory; /* its own, or NULL */
} slot;

typedef struct run {
    pod_arena *arena;
    const pod_launch *launch;
    pod_mxu mxu;
    const pod_cpu_fusion *code;
    const pod_cpu_step *steps;
    slot *slots;
    pod_tensor *tensors; /* room for the operands and results of any step */
    void **starts;       /* of each step's view */
    void *reusable;      /* memory that the fusion's result may take, or NULL */
} run;

static bool is_root(const run *r, int s)
{
    return s == r->code->steps.count - 1;
}

static void own(run *r, int s, pod_tensor tensor)
{
    r->slots[s].view = pod_view_of(&tensor);
    r->slots[s].memory = tensor.data;
}

static pod_tensor new_tensor(const run *r, int s)
{
    const pod_type *type = &r->steps[s].value->type;
    return is_root(r, s) && r->reusable ? (pod_tensor){*type, r->reusable}
                                        : pod_tensor_alloc(r->arena, type);
}

/* The operands of a step, from `first` on. They are stored. */
static pod_tensor *operands_of(const run *r, int s, int first)
{
    for (int i = first; i < r->steps[s].op->operands.count; i++) {
        const pod_view *view = &r->slots[r->steps[s].operands[i]].view;
        r->tensors[i] = (pod_tensor){view->type, pod_view_start(view)};
    }
    return r->tensors;
}

static pod_stream_launch stream_of(const run *r, int s, int k)
{
    return (pod_stream_launch){r->steps[s].streams[k], r->starts, r->mxu.threads, r->arena};
}

static void store_view(run *r, int s)
{
    slot *made = &r->slots[s], *base = &r->slots[r->steps[s].base];
    if (!is_root(r, s) && base != made && pod_view_is_dense(&made->view))
        return;
    bool can_take = base != made && base->memory && !r->steps[r->steps[s].base].write;
    if (can_take && r->steps[s].is_dense && made->view.data == base->memory &&
        pod_type_bytes(&base->view.type) == pod_type_bytes(&made->view.type)) {
        made->memory = base->memory;
        base->memory = NULL;
        return;
    }
    pod_tensor copy = new_tensor(r, s);
    pod_view_pack(r->mxu.threads, copy.data, &made->view);
    own(r, s, copy);
}

static pod_status reduce_slabs(run *r, int s, pod_tensor *results, pod_error *err)
{
    const pod_op *op = r->steps[s].op;
    int inputs = op->results.count;
    pod_slabs slabs = pod_slabs_of(op, r->mxu.threads);
    pod_tensor *operands = operands_of(r, s, inputs), *parts = results + inputs;
    pod_tensor *slab_buffers = parts + inputs;
    int64_t slab_results = pod_type_elements(&op->results.items[0]->type) / slabs.count;
    for (int k = 0; k < inputs; k++) {
        results[k] = pod_tensor_alloc(r->arena, &op->results.items[k]->type);
        slab_buffers[k].data = NULL;
    }
    pod_status status = POD_OK;
    for (int64_t first = 0; first < slabs.count && status == POD_OK; first += slabs.at_a_time) {
        int64_t count = pod_min(slabs.at_a_time, slabs.count - first);
        for (int k = 0; k < inputs; k++) {
            int input = r->steps[s].operands[k];
            const pod_view *view = &r->slots[input].view;
            pod_type type = r->steps[input].value->type;
            for (int d = 0; d < slabs.dim_count; d++)
                type.dims[d] = d == 0 ? count : 1;
            if (pod_step_has_view(&r->steps[input]) && pod_view_is_dense(view)) {
                pod_tensor whole = {type, pod_view_start(view)};
                operands[k] = (pod_tensor){type, pod_element(&whole, first * slabs.elements)};
            } else {
                slab_buffers[k] =
                    slab_buffers[k].data ? slab_buffers[k] : pod_tensor_alloc(r->arena, &type);
                operands[k] = (pod_tensor){type, slab_buffers[k].data};
                pod_stream_launch stream = stream_of(r, s, k);
                pod_stream_run(&stream, first * slabs.elements, count * slabs.elements,
                               operands[k].data);
            }
            parts[k] = (pod_tensor){{results[k].type.dtype, 1, {count * slab_results}},
                                    pod_element(&results[k], first * slab_results)};
        }
        status = pod_evaluate_into(r->arena, &r->mxu, op, operands, parts, err);
    }
    for (int k = 0; k < inputs; k++)
        pod_tensor_free(&slab_buffers[k]);
    return status;
}

static pod_status evaluate(run *r, int s, pod_tensor *results, pod_error *err)
{
    const pod_op *op = r->steps[s].op;
    const pod_launch *launch = r->launch;
    if (pod_slab_inputs(op))
        return reduce_slabs(r, s, results, err);
    const pod_tensor *operands = operands_of(r, s, 0);
    if (pod_op_depends_on_position(op)) {
        *results = pod_evaluate_at(r->arena, launch->mesh, launch->position, op, operands);
        return POD_OK;
    }
    if (is_root(r, s) && r->reusable) {
        *results = new_tensor(r, s);
        return pod_evaluate_into(r->arena, &r->mxu, op, operands, results, err);
    }
    if (op != r->code->fusion->matmul)
        return pod_evaluate(r->arena, &r->mxu, op, operands, results, err);
    pod_meter_start(launch->counters->meter);
    pod_status status = pod_evaluate(r->arena, &r->mxu, op, operands, results, err);
    pod_meter_stop(launch->counters->meter, pod_matmul_flops(op));
    return status;
}

static pod_status run_whole(run *r, int s, pod_error *err)
{
    const pod_op *op = r->steps[s].op;
    pod_tensor *results = r->tensors + op->operands.count;
    pod_status status = evaluate(r, s, results, err);
    if (op->results.count > 0)
        own(r, s, results[0]);
    for (int i = 1; i < op->results.count; i++)
        r->launch->results[i] = results[i].data;
    return status;
}

static pod_view view_of_step(run *r, int s)
{
    const pod_cpu_step *step = &r->steps[s];
    if (step->kind == POD_STEP_SPLAT)
        return (pod_view){.type = step->value->type, .data = step->op->constant.data};
    pod_view operand = r->slots[step->operands[0]].view;
    if (pod_op_is_view(step->op))
        return pod_view_through(step->op, operand, operands_of(r, s, 1) + 1);
    return pod_view_of(&(pod_tensor){step->value->type, pod_view_start(&operand)});
}

static void run_map(run *r, int s)
{
    pod_tensor result = new_tensor(r, s);
    own(r, s, result);
    if (r->steps[s].runs_at == s) {
        pod_stream_launch stream = stream_of(r, s, 0);
        pod_stream_run(&stream, 0, pod_type_elements(&result.type), result.data);
    }
}

static void run_reduce(run *r, int s)
{
    own(r, s, new_tensor(r, s));
    pod_stream_launch stream = stream_of(r, s, 0);
    pod_stream_reduce(&stream, r->starts[r->steps[s].operands[1]], r->slots[s].memory);
}

static void run_update(run *r, int s)
{
    const pod_type *part = pod_operand_type(r->steps[s].op, 1);
    own(r, s, new_tensor(r, s));
    if (!r->reusable)
        pod_view_copy(r->mxu.threads, r->slots[s].view, r->slots[r->steps[s].operands[0]].view);
    pod_view place = pod_view_box(r->slots[s].view, operands_of(r, s, 2) + 2, part);
    pod_stream_launch stream = stream_of(r, s, 0);
    pod_stream_run(&stream, 0, pod_type_elements(part), pod_view_start(&place));
}

static pod_status run_step(run *r, int s, pod_error *err)
{
    const pod_cpu_step *step = &r->steps[s];
    slot *made = &r->slots[s];
    if (step->kind == POD_STEP_READ) {
        made->view = pod_view_of(&(pod_tensor){step->value->type, r->launch->reads[s]});
    } else if (step->kind == POD_STEP_WHOLE || (step->kind == POD_STEP_IOTA && step->is_stored)) {
        return run_whole(r, s, err);
    } else if (step->kind == POD_STEP_IOTA) {
        made->view = pod_view_iota(r->arena, step->op, r->mxu.numerics);
        made->memory = made->view.data;
    } else if (step->kind == POD_STEP_SPLAT || step->kind == POD_STEP_VIEW) {
        made->view = view_of_step(r, s);
        if (step->is_stored)
            store_view(r, s);
    } else if (step->kind == POD_STEP_REDUCE) {
        run_reduce(r, s);
    } else if (step->kind == POD_STEP_UPDATE) {
        run_update(r, s);
    } else if (step->is_stored) {
        run_map(r, s);
    }
    return POD_OK;
}

/* One buffer holds all of a run's own lists. */
static void *make_lists(run *r)
{
    /* A reduce has three lists of results: the whole ones, their parts and its inputs' slabs. */
    size_t steps = r->code->steps.count, tensors = 0;
    for (size_t s = r->code->fusion->reads.count; s < steps; s++)
        tensors = pod_max((int64_t)tensors,
                          r->steps[s].op->operands.count + 3 * r->steps[s].op->results.count);
    r->slots = pod_bulk_alloc(r->arena, steps * (sizeof *r->slots + sizeof *r->starts) +
                                            tensors * sizeof *r->tensors);
    r->starts = (void **)(r->slots + steps);
    r->tensors = (pod_tensor *)(r->starts + steps);
    for (size_t s = 0; s < steps; s++)
        r->slots[s].memory = NULL;
    return r->slots;
}

static pod_status run_steps(run *r, pod_error *err)
{
    pod_status status = POD_OK;
    int root = r->code->steps.count - 1;
    for (int s = 0; s <= root; s++) {
        status = run_step(r, s, err); /* only the root can fail */
        if (s < root && pod_step_has_view(&r->steps[s]))
            r->starts[s] = pod_view_start(&r->slots[s].view);
        for (int i = 0; i < r->steps[s].frees.count; i++) {
            slot *done = &r->slots[r->steps[s].frees.items[i]];
            pod_bulk_free(done->memory);
            done->memory = NULL;
        }
    }
    return status;
}

pod_status pod_cpu_launch(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                          pod_error *err)
{
    const pod_cpu_fusion *code = launch->fusion->code;
    pod_tile_tally *tiles = &launch->counters->tiles;
    run r = {
        .arena = arena,
        .launch = launch,
        .mxu = {compute->kernel, compute->threads, compute->numerics, tiles->side ? tiles : NULL},
        .code = code,
        .steps = code->steps.items,
        .reusable = launch->is_in_place ? launch->reads[launch->fusion->overwritten] : NULL};
    void *lists = make_lists(&r);
    pod_status status = run_steps(&r, err);
    if (code->fusion->op->results.count > 0)
        launch->results[0] = r.reusable ? r.reusable : r.slots[code->steps.count - 1].memory;
    for (int s = 0; s < code->steps.count; s++)
        if (r.steps[s].write)
            launch->results[r.steps[s].write] = r.slots[s].memory;
    pod_bulk_free(lists);
    return status;
}
