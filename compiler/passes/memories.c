/* Finds which arrays lie in the host's memory, as XLA's host offloader does. An array that is
 * there stays there while it is sliced, reshaped, stacked, or passed through loops and branches.
 * The pass then writes a transfer wherever an array is needed on the other side of PCIe, and drops
 * the transfers that move nothing. Scalars are at hand on both sides. */
#include "compiler/passes/passes.h"
#include "program/rewrite.h"

typedef struct array_facts {
    pod_values followers; /* that lie on the host if this one does */
    pod_value *copy;      /* on the other side, */
    const pod_block *copy_block;
} array_facts;

typedef struct placer {
    pod_arena *scratch;
    pod_graph *graph;
    /* These two have room for the values that were there before the pass, by id. */
    array_facts *facts;
    pod_value **map;
    pod_values pending; /* on the host, with followers that may not be yet */
} placer;

static bool computes_on_host(const pod_op *op)
{
    return op->runs_on_host && op->code != POD_OP_COLLECTIVE && op->code != POD_OP_TRANSFER &&
           op->code != POD_OP_OPTIMIZATION_BARRIER && op->code != POD_OP_WHILE &&
           op->code != POD_OP_CASE;
}

/* How many of the op's first operands it only copies into its one result. */
static int copied_operand_count(const pod_op *op)
{
    switch (op->code) {
    case POD_OP_RESHAPE:
    case POD_OP_SLICE:
    case POD_OP_DYNAMIC_SLICE:
    case POD_OP_TAKE_SHARD:
        return 1;
    case POD_OP_BROADCAST_IN_DIM:
        return pod_type_elements(pod_result_type(op, 0)) ==
               pod_type_elements(pod_operand_type(op, 0));
    case POD_OP_DYNAMIC_UPDATE_SLICE:
        return 2;
    default:
        return 0;
    }
}

/* ---- Finding the arrays */

static void put_on_host(placer *p, pod_value *value)
{
    if (value->is_offloaded || value->type.rank == 0)
        return;
    value->is_offloaded = true;
    POD_PUSH(p->scratch, &p->pending, value);
}

static void lead(placer *p, const pod_values *leaders, const pod_values *followers)
{
    for (int i = 0; i < leaders->count; i++)
        POD_PUSH(p->scratch, &p->facts[leaders->items[i]->id].followers, followers->items[i]);
}

static void link_block(placer *p, const pod_block *block);

static void link_op(placer *p, const pod_op *op)
{
    bool is_loop = op->code == POD_OP_WHILE;
    for (int r = 0; (is_loop || op->code == POD_OP_CASE) && r < op->regions.count; r++) {
        const pod_block *region = op->regions.items[r];
        link_block(p, region);
        if (is_loop)
            lead(p, &op->results, &region->arguments);
        if (!is_loop || r == 1)
            lead(p, &region->results, &op->results);
    }
    if (is_loop || op->code == POD_OP_OPTIMIZATION_BARRIER)
        lead(p, &op->operands, &op->results);
    for (int i = 0; i < copied_operand_count(op); i++)
        lead(p, &(pod_values){&op->operands.items[i], 1, 1}, &op->results);
    bool gives_to_host = op->code == POD_OP_TRANSFER ? op->is_to_host : computes_on_host(op);
    for (int i = 0; gives_to_host && i < op->results.count; i++)
        put_on_host(p, op->results.items[i]);
}

static void link_block(placer *p, const pod_block *block)
{
    for (int i = 0; i < block->ops.count; i++)
        link_op(p, block->ops.items[i]);
}

static void find_arrays_on_host(placer *p, const pod_graph *whole)
{
    const pod_block *block = p->graph->main;
    for (int i = 0; i < block->arguments.count; i++)
        if (whole->argument_memories.items[i] != POD_MEMORY_DEVICE)
            put_on_host(p, block->arguments.items[i]);
    link_block(p, block);
    while (p->pending.count > 0) {
        const pod_values *followers = &p->facts[p->pending.items[--p->pending.count]->id].followers;
        for (int i = 0; i < followers->count; i++)
            put_on_host(p, followers->items[i]);
    }
}

/* ---- Moving them */

static bool is_splat(const pod_op *op)
{
    return op && ((op->code == POD_OP_CONSTANT && op->constant.type.rank == 0) ||
                  (op->code == POD_OP_BROADCAST_IN_DIM && pod_operand_type(op, 0)->rank == 0));
}

/* The array itself if it is on that side already. A splat, such as the zeros that a scan stacks its
 * results into, is made where it is needed. */
static pod_value *bring(pod_builder *builder, pod_value *value, bool to_host)
{
    if (value->is_offloaded == to_host || value->type.rank == 0)
        return value;
    pod_op *op;
    if (is_splat(value->op)) {
        op = pod_add_draft(builder, value->op);
        op->runs_on_host = false;
    } else {
        op = pod_add_op(builder, POD_OP_TRANSFER, &value, 1);
        op->is_to_host = to_host;
    }
    pod_value *copy = pod_add_result(builder->graph, op, &value->type);
    copy->is_offloaded = to_host;
    copy->name = value->name;
    copy->spec = value->spec;
    copy->whole = value->whole;
    return copy;
}

/* Where the program asks for no transfer, one serves all the uses in a block. */
static void bring_for_use(const placer *p, pod_builder *builder, pod_value **use, bool to_host)
{
    array_facts *facts = &p->facts[(*use)->id];
    pod_value *value = p->map[(*use)->id] ? p->map[(*use)->id] : *use;
    if (value->is_offloaded == to_host) {
        *use = value;
        return;
    }
    if (facts->copy_block != builder->block) {
        facts->copy = bring(builder, value, to_host);
        facts->copy_block = builder->block;
    }
    *use = facts->copy;
}

static bool needs_on_host(const pod_op *op, int operand)
{
    if (op->code == POD_OP_WHILE || op->code == POD_OP_OPTIMIZATION_BARRIER)
        return op->results.items[operand]->is_offloaded;
    return computes_on_host(op) ||
           (operand < copied_operand_count(op) && op->results.items[0]->is_offloaded);
}

static void rewrite_regions(const placer *p, const pod_op *op);

/* Gives a builder at the block's end. The block's results are left to the caller. */
static pod_builder rewrite_ops(const placer *p, pod_block *block)
{
    pod_builder builder = {.graph = p->graph, .block = block};
    pod_block old = pod_take_ops(block);
    for (int i = 0; i < old.ops.count; i++) {
        pod_op *op = old.ops.items[i];
        int first_new = block->ops.count;
        builder.location = op->location;
        if (op->code == POD_OP_TRANSFER) {
            pod_remap(&op->operands, p->map);
            p->map[op->results.items[0]->id] =
                bring(&builder, op->operands.items[0], op->is_to_host);
        } else {
            for (int k = 0; k < op->operands.count; k++)
                bring_for_use(p, &builder, &op->operands.items[k], needs_on_host(op, k));
            rewrite_regions(p, op);
            POD_PUSH(p->graph->arena, &block->ops, op);
        }
        pod_name_ops(block, first_new, op->name);
    }
    return builder;
}

static void rewrite_regions(const placer *p, const pod_op *op)
{
    bool is_flow = op->code == POD_OP_WHILE || op->code == POD_OP_CASE;
    for (int r = 0; r < op->regions.count; r++) {
        pod_block *region = op->regions.items[r];
        bool gives_results = is_flow && (op->code == POD_OP_CASE || r == 1);
        pod_builder end = rewrite_ops(p, region);
        for (int i = 0; i < region->results.count; i++)
            bring_for_use(p, &end, &region->results.items[i],
                          gives_results && op->results.items[i]->is_offloaded);
    }
}

void pod_place_in_memories(const pod_graph *whole, pod_graph *device_graph)
{
    if (!whole->uses_host)
        return;
    pod_arena *scratch = pod_arena_child(device_graph->arena);
    placer p = {.scratch = scratch,
                .graph = device_graph,
                .facts = POD_NEW(scratch, array_facts, device_graph->value_count),
                .map = POD_NEW(scratch, pod_value *, device_graph->value_count)};
    find_arrays_on_host(&p, whole);
    pod_builder end = rewrite_ops(&p, device_graph->main);
    for (int i = 0; i < end.block->results.count; i++)
        bring_for_use(&p, &end, &end.block->results.items[i],
                      whole->result_memories.items[i] != POD_MEMORY_DEVICE);
    pod_arena_destroy(scratch);
    pod_remove_dead_code(device_graph);
}
