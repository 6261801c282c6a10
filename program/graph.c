#include "program/graph.h"

static const char *const opcode_names[POD_OPCODE_COUNT] = {
    [POD_OP_CONSTANT] = "constant",
    [POD_OP_IOTA] = "iota",
    [POD_OP_BITCAST_CONVERT] = "bitcast_convert",
    [POD_OP_BROADCAST_IN_DIM] = "broadcast_in_dim",
    [POD_OP_RESHAPE] = "reshape",
    [POD_OP_TRANSPOSE] = "transpose",
    [POD_OP_REVERSE] = "reverse",
    [POD_OP_SLICE] = "slice",
    [POD_OP_DYNAMIC_SLICE] = "dynamic_slice",
    [POD_OP_DYNAMIC_UPDATE_SLICE] = "dynamic_update_slice",
    [POD_OP_PAD] = "pad",
    [POD_OP_CONCATENATE] = "concatenate",
    [POD_OP_GATHER] = "gather",
    [POD_OP_SCATTER] = "scatter",
    [POD_OP_DOT_GENERAL] = "dot_general",
    [POD_OP_CONVOLUTION] = "convolution",
    [POD_OP_REDUCE] = "reduce",
    [POD_OP_REDUCE_WINDOW] = "reduce_window",
    [POD_OP_SELECT_AND_SCATTER] = "select_and_scatter",
    [POD_OP_SORT] = "sort",
    [POD_OP_TOP_K] = "top_k",
    [POD_OP_RNG_BIT_GENERATOR] = "rng_bit_generator",
    [POD_OP_TRANSFER] = "transfer",
    [POD_OP_WHILE] = "while",
    [POD_OP_CASE] = "case",
    [POD_OP_CALL] = "call",
    [POD_OP_OPTIMIZATION_BARRIER] = "optimization_barrier",
    [POD_OP_CHECK] = "check",
    [POD_OP_PARTITION_ID] = "partition_id",
    [POD_OP_SHARDING_CONSTRAINT] = "sharding_constraint",
    [POD_OP_MANUAL_COMPUTATION] = "manual_computation",
    [POD_OP_TAKE_SHARD] = "take_shard",
    [POD_OP_FILL_PADDING] = "fill_padding",
};

const char *pod_op_name(const pod_op *op)
{
    static const char *const passes[] = {"attention", "attention_query_grad", "attention_key_grad"};
    return op->code == POD_OP_ELEMENTWISE  ? pod_functions[op->elementwise.function].name
           : op->code == POD_OP_ATTENTION  ? passes[op->attention.pass]
           : op->code == POD_OP_COLLECTIVE ? pod_collective_names[op->collective->kind]
                                           : opcode_names[op->code];
}

const char *pod_op_label(pod_arena *arena, const pod_op *op)
{
    return op->location ? pod_format(arena, "%s at %s", pod_op_name(op), op->location)
                        : pod_op_name(op);
}

pod_graph *pod_graph_create(pod_arena *arena, pod_mesh *mesh)
{
    pod_graph *graph = POD_NEW(arena, pod_graph, 1);
    *graph = (pod_graph){.arena = arena, .mesh = mesh, .main = POD_NEW(arena, pod_block, 1)};
    return graph;
}

static pod_value *add_value(pod_graph *graph, pod_values *list, pod_op *op, const pod_type *type)
{
    pod_value *value = POD_NEW(graph->arena, pod_value, 1);
    *value = (pod_value){.id = graph->value_count++, .type = *type, .op = op};
    POD_PUSH(graph->arena, list, value);
    return value;
}

pod_value *pod_add_argument(pod_builder *builder, const pod_type *type)
{
    return add_value(builder->graph, &builder->block->arguments, NULL, type);
}

pod_op *pod_add_op(pod_builder *builder, pod_opcode code, pod_value *const *operands,
                   int operand_count)
{
    pod_arena *arena = builder->graph->arena;
    pod_op *op = POD_NEW(arena, pod_op, 1);
    op->code = code;
    op->location = builder->location;
    for (int i = 0; i < operand_count; i++)
        POD_PUSH(arena, &op->operands, operands[i]);
    POD_PUSH(arena, &builder->block->ops, op);
    return op;
}

pod_value *pod_add_result(pod_graph *graph, pod_op *op, const pod_type *type)
{
    return add_value(graph, &op->results, op, type);
}

void pod_name_ops(pod_block *block, int first, const char *name)
{
    for (int i = first; i < block->ops.count; i++)
        if (!block->ops.items[i]->name)
            block->ops.items[i]->name = name;
}

pod_value *pod_add_unary(pod_builder *builder, pod_opcode code, pod_value *operand,
                         const pod_type *type)
{
    return pod_add_result(builder->graph, pod_add_op(builder, code, &operand, 1), type);
}

bool pod_type_equal(const pod_type *a, const pod_type *b)
{
    return a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

int pod_manual_shards(const pod_mesh *mesh, const pod_manual *manual, const pod_spec *spec, int dim)
{
    pod_axes axes =
        pod_axes_of_mask(pod_axes_mask(&manual->axes) & pod_axes_mask(&spec->dims[dim]));
    return pod_axes_size(mesh, &axes);
}
