#include "tests/support/lockstep.h"

#include "sharding/specs.h"
#include "tests/chip/ops.h"

enum { RUBBISH = 77 };

static void run_block(lockstep *run, const pod_block *block);

static pod_tensor shard_of(const pod_mesh *mesh, const pod_spec *spec, pod_tensor whole, int device,
                           const pod_tensor *padding)
{
    pod_type type = pod_shard_type(mesh, spec, &whole.type);
    int64_t start[POD_MAX_RANK], size = pod_dtypes[type.dtype].bytes;
    pod_shard_start(mesh, spec, &type, device, start);
    pod_tensor shard = pod_tensor_alloc(arena, &type);
    for (int64_t i = 0; i < pod_type_elements(&type); i++) {
        pod_store_real(type.dtype, shard.data, i, RUBBISH + device);
        if (padding)
            memcpy((char *)shard.data + i * size, padding->data, size);
    }
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = pod_max(0, pod_min(type.dims[d], whole.type.dims[d] - start[d]));
    if (pod_type_elements(&type)) {
        pod_tensor real = pod_tensor_window(arena, &whole, start, &type);
        pod_tensor_paste(&shard, (int64_t[POD_MAX_RANK]){0}, &real);
    }
    return shard;
}

static int term_at(const pod_mesh *mesh, const pod_spec *spec, int device)
{
    pod_axes unreduced = pod_axes_of_mask(spec->unreduced);
    return pod_axes_index(mesh, &unreduced, device);
}

/* Along unreduced axes, each later device holds 1 and the first holds what is left of the sum. */
static pod_tensor argument_of(const pod_mesh *mesh, const pod_spec *spec, pod_tensor whole,
                              int device)
{
    pod_tensor shard = shard_of(mesh, spec, whole, device, NULL);
    pod_axes unreduced = pod_axes_of_mask(spec->unreduced);
    int others = pod_axes_size(mesh, &unreduced) - 1;
    for (int64_t i = 0; others && i < pod_type_elements(&shard.type); i++)
        pod_store_real(shard.type.dtype, shard.data, i,
                       term_at(mesh, spec, device) ? 1 : value_at(shard, i) - others);
    return shard;
}

/* The device's shard, plus those of its peers along the spec's unreduced axes. */
static pod_tensor summed_shard(const lockstep *run, const pod_spec *spec, const pod_value *value,
                               int device)
{
    const pod_tensor *terms = run->values[value->id].on;
    pod_axes others = pod_axes_of_mask(~spec->unreduced & pod_all_axes_mask(run->mesh));
    pod_tensor sum =
        pod_tensor_convert(arena, &terms[device], value->type.dtype, POD_NUMERICS_IEEE);
    for (int peer = 0; spec->unreduced && peer < run->mesh->device_count; peer++)
        if (peer != device &&
            pod_axes_index(run->mesh, &others, peer) == pod_axes_index(run->mesh, &others, device))
            pod_accumulate(POD_FN_ADD, sum.type.dtype, sum.data, terms[peer].data,
                           pod_type_elements(&sum.type), POD_NUMERICS_IEEE);
    return sum;
}

static void paste_shard(const pod_mesh *mesh, const pod_spec *spec, pod_tensor *whole, int device,
                        const pod_tensor *shard)
{
    int64_t start[POD_MAX_RANK];
    pod_shard_start(mesh, spec, &shard->type, device, start);
    pod_tensor_paste(whole, start, shard);
}

/* The corner of piece number `index`, of that shape, in an array of counts[d] pieces. */
static position corner_of(const int *counts, const pod_type *piece, int index)
{
    position corner = {{0}};
    for (int d = piece->rank - 1; d >= 0; d--) {
        int count = counts[d] ? counts[d] : 1;
        corner.at[d] = index % count * piece->dims[d];
        index /= count;
    }
    return corner;
}

static pod_tensor receive(const lockstep *run, const pod_op *op, const int *group, int member)
{
    const spread *sent = &run->values[op->operands.items[0]->id];
    const pod_collective_op *c = op->collective;
    pod_tensor result = pod_tensor_zeros(arena, &op->results.items[0]->type);
    pod_type piece = op->operands.items[0]->type;
    for (int d = 0; d < piece.rank; d++)
        piece.dims[d] = pod_ceil_div(piece.dims[d], c->split[d] ? c->split[d] : 1);
    for (int from = 0; from < c->groups.size; from++) {
        if ((c->kind == POD_PERMUTE && c->targets[from] != member) ||
            (c->kind == POD_BROADCAST && from > 0))
            continue;
        pod_tensor part = pod_tensor_window(arena, &sent->on[group[from]],
                                            corner_of(c->split, &piece, member).at, &piece);
        if (from > 0 && (c->kind == POD_ALL_REDUCE || c->kind == POD_REDUCE_SCATTER))
            pod_accumulate(c->reducer, piece.dtype, result.data, part.data,
                           pod_type_elements(&piece), run->mxu.numerics);
        else
            pod_tensor_paste(&result, corner_of(c->concat, &piece, from).at, &part);
    }
    return result;
}

static void run_collective(lockstep *run, const pod_op *op)
{
    const pod_groups *groups = &op->collective->groups;
    for (int i = 0; i < groups->count * groups->size; i++)
        run->values[op->results.items[0]->id].on[groups->members[i]] =
            receive(run, op, &groups->members[i - i % groups->size], i % groups->size);
}

static void assign(lockstep *run, const pod_values *to, const pod_values *from)
{
    spread *copies = POD_NEW(arena, spread, from->count);
    for (int i = 0; i < from->count; i++)
        copies[i] = run->values[from->items[i]->id];
    for (int i = 0; i < to->count; i++)
        run->values[to->items[i]->id] = copies[i];
}

/* Of a scalar that all devices agree on. */
static int scalar_of(const lockstep *run, const pod_value *value)
{
    return (int)value_at(run->values[value->id].on[0], 0);
}

static void run_while(lockstep *run, const pod_op *op)
{
    const pod_block *condition = op->regions.items[0], *body = op->regions.items[1];
    for (assign(run, &op->results, &op->operands);; assign(run, &op->results, &body->results)) {
        assign(run, &condition->arguments, &op->results);
        run_block(run, condition);
        if (!scalar_of(run, condition->results.items[0]))
            return;
        assign(run, &body->arguments, &op->results);
        run_block(run, body);
    }
}

static void run_manual(lockstep *run, const pod_op *op)
{
    const pod_block *region = op->regions.items[0];
    unsigned manual = pod_axes_mask(&op->manual->axes);
    pod_axes others = pod_axes_of_mask(~manual & pod_all_axes_mask(run->mesh));
    int devices = run->mesh->device_count;
    for (int i = 0; i < op->operands.count; i++) {
        pod_spec cut = pod_spec_within(run->mesh, &op->manual->in_specs[i], manual);
        for (int device = 0; device < devices; device++)
            run->values[region->arguments.items[i]->id].on[device] = shard_of(
                run->mesh, &cut, run->values[op->operands.items[i]->id].on[device], device, NULL);
    }
    run_block(run, region);
    for (int i = 0; i < op->results.count; i++) {
        pod_spec cut = pod_spec_within(run->mesh, &op->manual->out_specs[i], manual);
        for (int device = 0; device < devices; device++) {
            pod_tensor *whole = &run->values[op->results.items[i]->id].on[device];
            *whole = pod_tensor_zeros(arena, &op->results.items[i]->type);
            for (int peer = 0; peer < devices; peer++) {
                if (pod_axes_index(run->mesh, &others, peer) !=
                    pod_axes_index(run->mesh, &others, device))
                    continue;
                pod_tensor shard =
                    summed_shard(run, &op->manual->out_specs[i], region->results.items[i], peer);
                paste_shard(run->mesh, &cut, whole, peer, &shard);
            }
        }
    }
}

static void run_on_device(lockstep *run, const pod_op *op, int device)
{
    pod_tensor *operands = POD_NEW(arena, pod_tensor, op->operands.count);
    pod_tensor *results = POD_NEW(arena, pod_tensor, op->results.count);
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = run->values[op->operands.items[i]->id].on[device];
    if (op->code == POD_OP_PARTITION_ID) {
        results[0] = SCALAR(POD_U32, device);
    } else if (op->code == POD_OP_TAKE_SHARD) {
        results[0] = shard_of(run->mesh, &op->sharding->spec, operands[0], device, NULL);
    } else if (op->code == POD_OP_FILL_PADDING) {
        pod_tensor whole = pod_tensor_zeros(arena, &op->sharding->whole);
        pod_tensor fill = op->operands.count > 1 ? operands[1] : SCALAR(whole.type.dtype, 0);
        paste_shard(run->mesh, &op->sharding->spec, &whole, device, &operands[0]);
        results[0] = shard_of(run->mesh, &op->sharding->spec, whole, device, &fill);
    } else {
        REQUIRE_OK(pod_evaluate(arena, &run->mxu, op, operands, results, &err));
    }
    for (int i = 0; i < op->results.count; i++)
        run->values[op->results.items[i]->id].on[device] = results[i];
}

static void run_block(lockstep *run, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        if (op->code == POD_OP_WHILE) {
            run_while(run, op);
        } else if (op->code == POD_OP_CASE) {
            const pod_block *branch = op->regions.items[scalar_of(run, op->operands.items[0])];
            run_block(run, branch);
            assign(run, &op->results, &branch->results);
        } else if (op->code == POD_OP_MANUAL_COMPUTATION) {
            run_manual(run, op);
        } else if (op->code == POD_OP_COLLECTIVE) {
            run_collective(run, op);
        } else if (op->code == POD_OP_SHARDING_CONSTRAINT ||
                   op->code == POD_OP_OPTIMIZATION_BARRIER) {
            assign(run, &op->results, &op->operands);
        } else {
            for (int device = 0; device < run->mesh->device_count; device++)
                run_on_device(run, op, device);
        }
    }
}

lockstep lockstep_run(const pod_graph *graph, const pod_tensor *inputs)
{
    return lockstep_run_as(graph, inputs, POD_NUMERICS_IEEE);
}

lockstep lockstep_run_as(const pod_graph *graph, const pod_tensor *inputs, pod_numerics numerics)
{
    lockstep run = {graph->mesh,
                    {.threads = 1, .numerics = numerics},
                    POD_NEW(arena, spread, graph->value_count)};
    REQUIRE_OK(pod_kernel_find(arena, "scalar", &run.mxu.kernel, &err));
    for (int i = 0; i < graph->main->arguments.count; i++) {
        const pod_value *argument = graph->main->arguments.items[i];
        for (int device = 0; device < run.mesh->device_count; device++)
            run.values[argument->id].on[device] =
                argument->whole ? argument_of(run.mesh, argument->spec, inputs[i], device)
                                : inputs[i];
    }
    run_block(&run, graph->main);
    return run;
}

bool lockstep_holds(const lockstep *run, const pod_value *shard, pod_tensor whole)
{
    pod_type type = pod_shard_type(run->mesh, shard->spec, &whole.type);
    bool is_same = pod_type_equal(&type, &shard->type);
    for (int device = 0; is_same && device < run->mesh->device_count; device++) {
        pod_tensor got = pod_tensor_convert(arena, &whole, type.dtype, POD_NUMERICS_IEEE);
        pod_tensor held = summed_shard(run, shard->spec, shard, device);
        paste_shard(run->mesh, shard->spec, &got, device, &held);
        is_same = !memcmp(got.data, whole.data, pod_type_bytes(&whole.type));
    }
    return is_same;
}
