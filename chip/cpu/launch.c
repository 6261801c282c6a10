/* Runs the steps of one fusion, on one device. */
#include "chip/cpu/steps.h"

#include "base/units.h"
#include "chip/cpu/evaluate.h"
#include "chip/cpu/ops/layout.h"
#include "chip/cpu/shard.h"
#include "program/flops.h"

/* Most launches find room for their lists on the stack. */
enum { STACKED_BYTES = 4096 };

typedef struct run {
    pod_arena *arena;
    const pod_launch *launch;
    pod_mxu mxu;
    const pod_cpu_fusion *code;
    const pod_cpu_step *steps;
    void **starts;       /* by step: its first element */
    void **memories;     /* by step: its own memory, or NULL */
    pod_tensor *tensors; /* room for the operands and results of any step */
    void *reusable;      /* memory that the fusion's result may take, or NULL */
} run;

static bool is_root(const run *r, int s)
{
    return s == r->code->steps.count - 1;
}

/* Gives the step memory of its own. */
static void *allocate(const run *r, int s)
{
    return r->starts[s] = r->memories[s] =
               is_root(r, s) && r->reusable
                   ? r->reusable
                   : pod_bulk_alloc(r->arena, pod_type_bytes(&r->steps[s].value->type));
}

/* The operands of a step, from `first` on. They are stored. */
static pod_tensor *operands_of(const run *r, int s, int first)
{
    const pod_cpu_step *step = &r->steps[s];
    for (int i = first; i < step->op->operands.count; i++)
        r->tensors[i] = (pod_tensor){*pod_operand_type(step->op, i), r->starts[step->operands[i]]};
    return r->tensors;
}

static pod_stream_launch stream_of(const run *r, int s, int k)
{
    return (pod_stream_launch){r->steps[s].streams[k], r->starts, r->mxu.threads, r->arena};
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
            pod_type type = r->steps[input].value->type;
            for (int d = 0; d < slabs.dim_count; d++)
                type.dims[d] = d == 0 ? count : 1;
            if (r->steps[input].is_dense || r->steps[input].is_stored) {
                pod_tensor whole = {type, r->starts[input]};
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
        *results = (pod_tensor){r->steps[s].value->type, r->reusable};
        return pod_evaluate_into(r->arena, &r->mxu, op, operands, results, err);
    }
    if (op != r->code->fusion->matmul)
        return pod_evaluate(r->arena, &r->mxu, op, operands, results, err);
    pod_meter_start(launch->counters->meter);
    pod_status status = POD_OK;
    if (launch->packed)
        *results = pod_mxu_dot_packed(r->arena, &r->mxu, &op->dot, &operands[POD_LHS],
                                      launch->packed, pod_result_type(op, 0));
    else
        status = pod_evaluate(r->arena, &r->mxu, op, operands, results, err);
    pod_meter_stop(launch->counters->meter, pod_matmul_flops(op));
    return status;
}

static pod_status run_whole(run *r, int s, pod_error *err)
{
    const pod_op *op = r->steps[s].op;
    pod_tensor *results = r->tensors + op->operands.count;
    pod_status status = evaluate(r, s, results, err);
    if (op->results.count > 0)
        r->starts[s] = r->memories[s] = results[0].data;
    for (int i = 1; i < op->results.count; i++)
        r->launch->results[i] = results[i].data;
    return status;
}

/* Where the box of the step's shape begins in a view, by the step's operands from `first` on. */
static int64_t box_offset_bytes(const run *r, int s, int first, const pod_type *whole,
                                const int64_t *strides, const pod_type *box)
{
    int64_t offset = 0;
    for (int d = 0; d < box->rank; d++)
        offset += strides[d] * pod_clamped_start(pod_operand_type(r->steps[s].op, first + d)->dtype,
                                                 r->starts[r->steps[s].operands[first + d]],
                                                 whole->dims[d] - box->dims[d]);
    return offset * pod_dtypes[box->dtype].bytes;
}

static void *start_of_view(const run *r, int s)
{
    const pod_cpu_step *step = &r->steps[s];
    const pod_view *shown = step->shown;
    if (step->kind == POD_STEP_SPLAT)
        return step->op->constant.data;
    char *start = r->starts[step->operands[0]];
    if (step->op->code == POD_OP_DYNAMIC_SLICE)
        return start + box_offset_bytes(r, s, 1, pod_operand_type(step->op, 0), shown->strides,
                                        &shown->type);
    return start + shown->offset * pod_dtypes[shown->type.dtype].bytes;
}

/* A view that shows all of another step's memory, in order, can take that memory over. */
static bool takes_memory(const run *r, int s)
{
    const pod_cpu_step *step = &r->steps[s], *base = &r->steps[step->base];
    return step->is_dense && base != step && !base->write &&
           r->memories[step->base] == r->starts[s] &&
           pod_type_bytes(&base->value->type) == pod_type_bytes(&step->value->type);
}

static void run_view(const run *r, int s)
{
    const pod_cpu_step *step = &r->steps[s];
    r->starts[s] = start_of_view(r, s);
    if (!step->is_copied)
        return;
    if (takes_memory(r, s)) {
        r->memories[s] = r->starts[s];
        r->memories[step->base] = NULL;
        return;
    }
    pod_view from = *step->shown;
    from.data = r->starts[s];
    from.offset = 0;
    pod_view_pack(r->mxu.threads, allocate(r, s), &from);
}

static void run_map(const run *r, int s)
{
    void *result = allocate(r, s);
    if (r->steps[s].runs_at == s) {
        pod_stream_launch stream = stream_of(r, s, 0);
        pod_stream_run(&stream, 0, pod_type_elements(&r->steps[s].value->type), result);
    }
}

static void run_reduce(const run *r, int s)
{
    pod_stream_launch stream = stream_of(r, s, 0);
    pod_stream_reduce(&stream, r->starts[r->steps[s].operands[1]], allocate(r, s));
}

static void run_update(const run *r, int s)
{
    const pod_type *whole = &r->steps[s].value->type, *part = pod_operand_type(r->steps[s].op, 1);
    char *result = allocate(r, s);
    if (!r->reusable) {
        pod_view old = pod_view_of(&(pod_tensor){*whole, r->starts[r->steps[s].operands[0]]});
        pod_view_pack(r->mxu.threads, result, &old);
    }
    int64_t strides[POD_MAX_RANK];
    pod_type_strides(whole, strides);
    pod_stream_launch stream = stream_of(r, s, 0);
    pod_stream_run(&stream, 0, pod_type_elements(part),
                   result + box_offset_bytes(r, s, 2, whole, strides, part));
}

static pod_status run_step(run *r, int s, pod_error *err)
{
    const pod_cpu_step *step = &r->steps[s];
    if (r->code->fusion->is_unread && r->code->steps.count == 1)
        allocate(r, s);
    else if (step->kind == POD_STEP_READ)
        r->starts[s] = r->launch->reads[s];
    else if (step->kind == POD_STEP_WHOLE || (step->kind == POD_STEP_IOTA && step->is_stored))
        return run_whole(r, s, err);
    else if (step->kind == POD_STEP_IOTA)
        r->starts[s] = r->memories[s] = pod_view_iota(r->arena, step->op, r->mxu.numerics).data;
    else if (step->kind == POD_STEP_SPLAT || step->kind == POD_STEP_VIEW)
        run_view(r, s);
    else if (step->kind == POD_STEP_REDUCE)
        run_reduce(r, s);
    else if (step->kind == POD_STEP_UPDATE)
        run_update(r, s);
    else if (step->is_stored)
        run_map(r, s);
    return POD_OK;
}

/* Runs those of the first `count` steps that are needed. */
static pod_status run_steps(run *r, pod_cpu_run kind, int count, pod_error *err)
{
    pod_status status = POD_OK;
    for (int s = 0; s < count; s++) {
        r->starts[s] = r->memories[s] = NULL;
        if (r->steps[s].needed_by & kind)
            status = run_step(r, s, err); /* only the root can fail */
        for (int i = 0; i < r->steps[s].frees.count; i++) {
            void **memory = &r->memories[r->steps[s].frees.items[i]];
            pod_bulk_free(*memory);
            *memory = NULL;
        }
    }
    return status;
}

static size_t list_bytes(const pod_cpu_fusion *code)
{
    return 2 * sizeof(void *) * code->steps.count + code->most_tensors * sizeof(pod_tensor);
}

static run begin_run(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                     void **lists)
{
    const pod_cpu_fusion *code = launch->fusion->code;
    pod_tile_tally *tiles = &launch->counters->tiles;
    return (run){
        .arena = arena,
        .launch = launch,
        .mxu = {compute->kernel, compute->threads, compute->numerics, tiles->side ? tiles : NULL},
        .code = code,
        .steps = code->steps.items,
        .starts = lists,
        .memories = lists + code->steps.count,
        .tensors = (pod_tensor *)(lists + 2 * code->steps.count),
        .reusable = launch->is_in_place ? launch->reads[launch->fusion->overwritten] : NULL};
}

pod_status pod_cpu_launch(pod_arena *arena, const pod_compute *compute, const pod_launch *launch,
                          pod_error *err)
{
    const pod_cpu_fusion *code = launch->fusion->code;
    _Alignas(pod_tensor) char stacked[STACKED_BYTES];
    void *bulk = list_bytes(code) > sizeof stacked ? pod_bulk_alloc(arena, list_bytes(code)) : NULL;
    run r = begin_run(arena, compute, launch, bulk ? bulk : stacked);
    pod_status status =
        run_steps(&r, launch->packed ? POD_RUN_PACKED : POD_RUN_ALL, code->steps.count, err);
    if (code->fusion->op->results.count > 0)
        launch->results[0] = r.memories[code->steps.count - 1];
    for (int s = 0; s < code->steps.count; s++)
        if (r.steps[s].write)
            launch->results[r.steps[s].write] = r.memories[s];
    pod_bulk_free(bulk);
    return status;
}

void *pod_cpu_pack(pod_arena *arena, const pod_compute *compute, const pod_launch *launch)
{
    const pod_cpu_fusion *code = launch->fusion->code;
    run r = begin_run(arena, compute, launch, pod_bulk_alloc(arena, list_bytes(code)));
    pod_error unread;
    run_steps(&r, POD_RUN_PACK, code->dot, &unread);
    const pod_tensor *operands = operands_of(&r, code->dot, 0);
    pod_meter_start(launch->counters->meter);
    pod_packed_weight *packed = pod_mxu_pack(arena, &r.mxu, &code->fusion->matmul->dot,
                                             &operands[POD_LHS].type, &operands[POD_RHS]);
    pod_meter_stop(launch->counters->meter, 0);
    for (int s = 0; s < code->dot; s++)
        pod_bulk_free(r.memories[s]);
    pod_bulk_free(r.starts);
    return packed;
}
