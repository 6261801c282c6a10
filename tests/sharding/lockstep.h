/* A plain interpreter that runs a graph, whole or partitioned, on all devices of its mesh in step.
 * It shares only the evaluation of local ops with the product, and fills padding with rubbish. */
#ifndef POD_TESTS_SHARDING_LOCKSTEP_H
#define POD_TESTS_SHARDING_LOCKSTEP_H

#include "sharding/specs.h"
#include "tests/chip/ops.h"

enum { MOST_DEVICES = 24, MOST_TENSORS = 16, RUBBISH = 77 };

typedef struct spread {
    pod_tensor on[MOST_DEVICES];
} spread;

typedef struct machine {
    const pod_mesh *mesh;
    pod_mxu mxu;
    spread *values; /* by id */
} machine;

static inline void run_block(machine *m, const pod_block *block);

static inline pod_tensor shard_of(const pod_mesh *mesh, const pod_spec *spec, pod_tensor whole,
                                  int device, const pod_tensor *padding)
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

static inline void paste_shard(const pod_mesh *mesh, const pod_spec *spec, pod_tensor *whole,
                               int device, const pod_tensor *shard)
{
    int64_t start[POD_MAX_RANK];
    pod_shard_start(mesh, spec, &shard->type, device, start);
    pod_tensor_paste(whole, start, shard);
}

/* The corner of piece number `index`, of that shape, in an array of counts[d] pieces. */
static inline position corner_of(const int *counts, const pod_type *piece, int index)
{
    position corner = {{0}};
    for (int d = piece->rank - 1; d >= 0; d--) {
        int count = counts[d] ? counts[d] : 1;
        corner.at[d] = index % count * piece->dims[d];
        index /= count;
    }
    return corner;
}

static inline pod_tensor receive(const pod_op *op, const spread *sent, const int *group, int member)
{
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
                           pod_type_elements(&piece), POD_NUMERICS_IEEE);
        else
            pod_tensor_paste(&result, corner_of(c->concat, &piece, from).at, &part);
    }
    return result;
}

static inline void run_collective(machine *m, const pod_op *op)
{
    const pod_groups *groups = &op->collective->groups;
    for (int i = 0; i < groups->count * groups->size; i++)
        m->values[op->results.items[0]->id].on[groups->members[i]] =
            receive(op, &m->values[op->operands.items[0]->id],
                    &groups->members[i - i % groups->size], i % groups->size);
}

static inline void assign(machine *m, const pod_values *to, const pod_values *from)
{
    spread *copies = POD_NEW(arena, spread, from->count);
    for (int i = 0; i < from->count; i++)
        copies[i] = m->values[from->items[i]->id];
    for (int i = 0; i < to->count; i++)
        m->values[to->items[i]->id] = copies[i];
}

/* Of a scalar that all devices agree on. */
static inline int scalar_of(const machine *m, const pod_value *value)
{
    return (int)value_at(m->values[value->id].on[0], 0);
}

static inline void run_while(machine *m, const pod_op *op)
{
    const pod_block *condition = op->regions.items[0], *body = op->regions.items[1];
    for (assign(m, &op->results, &op->operands);; assign(m, &op->results, &body->results)) {
        assign(m, &condition->arguments, &op->results);
        run_block(m, condition);
        if (!scalar_of(m, condition->results.items[0]))
            return;
        assign(m, &body->arguments, &op->results);
        run_block(m, body);
    }
}

static inline void run_manual(machine *m, const pod_op *op)
{
    const pod_block *region = op->regions.items[0];
    unsigned manual = pod_axes_mask(&op->manual->axes);
    pod_axes others = pod_axes_of_mask(~manual & ((1U << m->mesh->names.count) - 1));
    int devices = m->mesh->device_count;
    for (int i = 0; i < op->operands.count; i++) {
        pod_spec cut = pod_spec_within(m->mesh, &op->manual->in_specs[i], manual);
        for (int device = 0; device < devices; device++)
            m->values[region->arguments.items[i]->id].on[device] = shard_of(
                m->mesh, &cut, m->values[op->operands.items[i]->id].on[device], device, NULL);
    }
    run_block(m, region);
    for (int i = 0; i < op->results.count; i++) {
        pod_spec cut = pod_spec_within(m->mesh, &op->manual->out_specs[i], manual);
        for (int device = 0; device < devices; device++) {
            pod_tensor *whole = &m->values[op->results.items[i]->id].on[device];
            *whole = pod_tensor_zeros(arena, &op->results.items[i]->type);
            for (int peer = 0; peer < devices; peer++)
                if (pod_axes_index(m->mesh, &others, peer) ==
                    pod_axes_index(m->mesh, &others, device))
                    paste_shard(m->mesh, &cut, whole, peer,
                                &m->values[region->results.items[i]->id].on[peer]);
        }
    }
}

static inline void run_on_device(machine *m, const pod_op *op, int device)
{
    pod_tensor operands[MOST_TENSORS] = {0}, results[MOST_TENSORS] = {0};
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = m->values[op->operands.items[i]->id].on[device];
    if (op->code == POD_OP_PARTITION_ID) {
        results[0] = SCALAR(POD_U32, device);
    } else if (op->code == POD_OP_TAKE_SHARD) {
        results[0] = shard_of(m->mesh, &op->sharding->spec, operands[0], device, NULL);
    } else if (op->code == POD_OP_FILL_PADDING) {
        pod_tensor whole = pod_tensor_zeros(arena, &op->sharding->whole);
        pod_tensor fill = op->operands.count > 1 ? operands[1] : SCALAR(whole.type.dtype, 0);
        paste_shard(m->mesh, &op->sharding->spec, &whole, device, &operands[0]);
        results[0] = shard_of(m->mesh, &op->sharding->spec, whole, device, &fill);
    } else {
        REQUIRE_OK(pod_evaluate(arena, &m->mxu, op, operands, results, &err));
    }
    for (int i = 0; i < op->results.count; i++)
        m->values[op->results.items[i]->id].on[device] = results[i];
}

static inline void run_block(machine *m, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        if (op->code == POD_OP_WHILE) {
            run_while(m, op);
        } else if (op->code == POD_OP_CASE) {
            const pod_block *branch = op->regions.items[scalar_of(m, op->operands.items[0])];
            run_block(m, branch);
            assign(m, &op->results, &branch->results);
        } else if (op->code == POD_OP_MANUAL_COMPUTATION) {
            run_manual(m, op);
        } else if (op->code == POD_OP_COLLECTIVE) {
            run_collective(m, op);
        } else if (op->code == POD_OP_SHARDING_CONSTRAINT ||
                   op->code == POD_OP_OPTIMIZATION_BARRIER) {
            assign(m, &op->results, &op->operands);
        } else {
            for (int device = 0; device < m->mesh->device_count; device++)
                run_on_device(m, op, device);
        }
    }
}

/* `inputs` are whole. An argument of a device program gets its shards, and any other all of it. */
static inline machine run_graph(const pod_graph *graph, const pod_tensor *inputs)
{
    machine m = {graph->mesh,
                 {.threads = 1, .numerics = POD_NUMERICS_IEEE},
                 POD_NEW(arena, spread, graph->value_count)};
    REQUIRE_OK(pod_kernel_find(arena, NULL, &m.mxu.kernel, &err));
    for (int i = 0; i < graph->main->arguments.count; i++) {
        const pod_value *argument = graph->main->arguments.items[i];
        for (int device = 0; device < m.mesh->device_count; device++)
            m.values[argument->id].on[device] =
                argument->whole ? shard_of(m.mesh, argument->spec, inputs[i], device, NULL)
                                : inputs[i];
    }
    run_block(&m, graph->main);
    return m;
}

/* Whether every device's shard, padding aside, is its part of `whole`. */
static inline bool holds(const machine *m, const pod_value *shard, pod_tensor whole)
{
    pod_type type = pod_shard_type(m->mesh, shard->spec, &whole.type);
    bool is_same = !strcmp(pod_type_format(arena, &type), pod_type_format(arena, &shard->type));
    for (int device = 0; is_same && device < m->mesh->device_count; device++) {
        pod_tensor got = pod_tensor_convert(arena, &whole, type.dtype, POD_NUMERICS_IEEE);
        paste_shard(m->mesh, shard->spec, &got, device, &m->values[shard->id].on[device]);
        is_same = !memcmp(got.data, whole.data, pod_type_bytes(&whole.type));
    }
    return is_same;
}

typedef struct reference {
    const pod_tensor *inputs;
    machine whole;
} reference;

/* On random whole numbers. */
static inline reference run_whole(const pod_graph *graph, pod_random *random)
{
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, graph->main->arguments.count);
    for (int i = 0; i < graph->main->arguments.count; i++)
        inputs[i] = whole_numbers(graph->main->arguments.items[i]->type, -3, 9, random);
    return (reference){inputs, run_graph(graph, inputs)};
}

/* Checks the results of a device program, and all else in its main block that claims to be a shard.
 */
static inline bool check_partitioned(const pod_graph *graph, const pod_graph *program,
                                     const reference *want)
{
    machine whole = want->whole, sharded = run_graph(program, want->inputs);
    bool is_right = true;
    for (int i = 0; is_right && i < program->main->ops.count; i++) {
        const pod_values *results = &program->main->ops.items[i]->results;
        for (int r = 0; r < results->count; r++) {
            const pod_value *shard = results->items[r], *of = shard->whole;
            if (of)
                is_right &=
                    check_that(HERE, holds(&sharded, shard, whole.values[of->id].on[0]),
                               "a shard of %s is wrong", pod_op_name(of->op ? of->op : shard->op));
        }
    }
    for (int i = 0; is_right && i < graph->main->results.count; i++) {
        const pod_value *shard = program->main->results.items[i];
        is_right =
            CHECK(shard->whole &&
                  holds(&sharded, shard, whole.values[graph->main->results.items[i]->id].on[0]));
    }
    return is_right;
}

#endif
