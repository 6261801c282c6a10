/* A tensor program in single-assignment form. The same structure holds the whole program as it
 * was written and, after partitioning, the program that each device runs on its shards. */
#ifndef POD_PROGRAM_GRAPH_H
#define POD_PROGRAM_GRAPH_H

#include "program/layout.h"
#include "program/ops.h"

struct pod_value {
    int id;            /* below the graph's value_count */
    bool is_donated;   /* an argument of main whose memory a result may take over */
    bool is_offloaded; /* it lies in the host's memory */
    pod_layout layout;
    pod_type type;
    pod_op *op;           /* NULL for a block's argument */
    const char *name;     /* the user's own, if any */
    const char *kind;     /* its heading in a report of memory, such as "weights"; may be NULL */
    const pod_spec *spec; /* NULL where nothing is known of its sharding */
    /* In a device program, the value of the whole program that this is a shard of, by `spec`.
     * NULL for partial sums and other intermediates. */
    const pod_value *whole;
};

/* A region. Its ops may also use any value of the blocks around it. */
struct pod_block {
    pod_values arguments;
    POD_LIST(pod_op *) ops;
    pod_values results;
    const char *name;       /* of a function */
    const pod_block *whole; /* in a device program, the region that this was made from */
};

typedef POD_LIST(pod_memory_kind) pod_memories;

typedef struct pod_graph {
    pod_arena *arena;
    pod_mesh *mesh;
    pod_block *main;
    POD_LIST(const pod_block *) functions; /* that its calls reach; none once they are inlined */
    const bool *stated_results; /* by result: main's signature gives its sharding; may be NULL */
    int value_count;
    bool pins_collectives; /* none is merged with another, or moved out of its loop */
    bool picks_layouts;    /* the arguments and results lie as suits their ops */
    /* A program's text says where main's arguments and results lie. If it mentions the host at all,
     * the compiler works out which shards are offloaded. A model marks its whole arrays itself. */
    bool uses_host;
    pod_memories argument_memories, result_memories;
    /* It may also state their layouts, such as "{0,1:T(8,128)}". Each is NULL where it does not. */
    pod_strings argument_layouts, result_layouts;
} pod_graph;

/* Appends ops to one block of a graph. */
typedef struct pod_builder {
    pod_graph *graph;
    pod_block *block;
    const char *location; /* given to each new op */
} pod_builder;

pod_graph *pod_graph_create(pod_arena *arena, pod_mesh *mesh);
pod_value *pod_add_argument(pod_builder *builder, const pod_type *type);

/* The caller sets the attributes. */
pod_op *pod_add_op(pod_builder *builder, pod_opcode code, pod_value *const *operands,
                   int operand_count);
/* An op with the attributes, operands and regions of `draft`, and no results yet. */
pod_op *pod_add_draft(pod_builder *builder, const pod_op *draft);
pod_value *pod_add_result(pod_graph *graph, pod_op *op, const pod_type *type);

/* Gives `name` to the block's ops from `first` on, unless they have one. */
void pod_name_ops(pod_block *block, int first, const char *name);

/* An op with one operand and one result. Gives the result, whose `op` takes the attributes. */
pod_value *pod_add_unary(pod_builder *builder, pod_opcode code, pod_value *operand,
                         const pod_type *type);

static inline const pod_type *pod_operand_type(const pod_op *op, int index)
{
    return &op->operands.items[index]->type;
}

static inline const pod_type *pod_result_type(const pod_op *op, int index)
{
    return &op->results.items[index]->type;
}

/* Whether it is the elementwise op of that function. `op` may be NULL, as an argument's is. */
static inline bool pod_op_applies(const pod_op *op, pod_function function)
{
    return op && op->code == POD_OP_ELEMENTWISE && op->elementwise.function == function;
}

/* Whether the result has the operand's elements in the same row-major order. */
static inline bool pod_only_reshapes(const pod_op *op)
{
    return op->code == POD_OP_RESHAPE || op->code == POD_OP_COPY;
}

static inline bool pod_is_host_transfer(const pod_op *op)
{
    return op->code == POD_OP_SEND || op->code == POD_OP_RECV;
}

/* A shard is also offloaded if its whole array is. */
static inline bool pod_is_offloaded(const pod_value *value)
{
    return value->is_offloaded || (value->whole && value->whole->is_offloaded);
}

/* Whether two collective ops do the same to their operands. */
bool pod_collectives_match(const pod_op *a, const pod_op *b);

bool pod_type_equal(const pod_type *a, const pod_type *b);

/* A type with the same shape and another element type. */
static inline pod_type pod_retype(const pod_type *shape, pod_dtype dtype)
{
    pod_type type = *shape;
    type.dtype = dtype;
    return type;
}

/* Into how many shards the manual axes cut dimension `dim` of a value with that spec. */
int pod_manual_shards(const pod_mesh *mesh, const pod_manual *manual, const pod_spec *spec,
                      int dim);

/* The op's name as StableHLO spells it, without the dialect: "dot_general", "tanh",
 * "all-gather". */
const char *pod_op_name(const pod_op *op);
/* The op's name with its location, if it has one: "tanh at model.py:7". */
const char *pod_op_label(pod_arena *arena, const pod_op *op);

#endif
