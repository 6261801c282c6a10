/* Common subexpressions, by value numbering within each block.
 *
 * An array that is generated (a constant, an iota, a broadcast, or a function of only those) costs
 * nothing to make in any sharding, while sharing one would tie its users' shardings together. So
 * equal ones get one number, which lets their users merge, but stay apart themselves. */
#include "program/passes/passes.h"
#include "program/reducer.h"
#include "program/rewrite.h"

enum { MOST_CONSTANT_BYTES = 256 };

/* All that decides an op's results, as bytes. */
typedef POD_LIST(char) key;

typedef struct entry {
    key key;
    const pod_op *op;
} entry;

typedef struct merger {
    pod_arena *arena;
    pod_value **map;
    int *numbers;       /* by value id: the id of the first equal value */
    bool *is_generated; /* likewise */
    key key;            /* of the op at hand */
} merger;

static void add_bytes(merger *m, const void *bytes, size_t count)
{
    while (!m->key.items || m->key.count + count > (size_t)m->key.capacity)
        m->key.items = pod_arena_grow(m->arena, m->key.items, &m->key.capacity, 1);
    memcpy(m->key.items + m->key.count, bytes, count);
    m->key.count += (int)count;
}

static void add_number(merger *m, int64_t number)
{
    add_bytes(m, &number, sizeof number);
}

static void add_window(merger *m, const pod_window *window)
{
    for (const struct pod_window_dim *w = window->dims; w < window->dims + POD_MAX_RANK; w++) {
        int64_t fields[] = {w->size,          w->stride,          w->low,        w->high,
                            w->base_dilation, w->window_dilation, w->is_reversed};
        add_bytes(m, fields, sizeof fields);
    }
}

static void add_convolution(merger *m, const pod_convolution *c)
{
    pod_dims layouts[] = {c->input, c->kernel, c->output};
    int64_t fields[] = {c->feature_groups, c->batch_groups, c->precision};
    add_window(m, &c->window);
    add_bytes(m, layouts, sizeof layouts);
    add_bytes(m, fields, sizeof fields);
}

/* False for an op that is never merged. */
static bool add_attributes(merger *m, const pod_op *op)
{
    const pod_elementwise *how = &op->elementwise;
    switch (op->code) {
    case POD_OP_CONSTANT:
        if (pod_type_bytes(&op->constant.type) > MOST_CONSTANT_BYTES)
            return false;
        add_bytes(m, op->constant.data, (size_t)pod_type_bytes(&op->constant.type));
        return true;
    case POD_OP_IOTA:
    case POD_OP_CONCATENATE:
        add_number(m, op->dim);
        return true;
    case POD_OP_ELEMENTWISE: {
        int fields[] = {how->function, how->comparison, how->is_total_order, how->exponent_bits,
                        how->mantissa_bits};
        add_bytes(m, fields, sizeof fields);
        return true;
    }
    case POD_OP_BROADCAST_IN_DIM:
    case POD_OP_TRANSPOSE:
    case POD_OP_REVERSE:
    case POD_OP_REDUCE:
        add_bytes(m, op->dims.at, op->dims.count * sizeof *op->dims.at);
        return true;
    case POD_OP_SLICE:
        add_bytes(m, op->slice, sizeof *op->slice);
        return true;
    case POD_OP_PAD:
        add_bytes(m, op->pad, sizeof *op->pad);
        return true;
    case POD_OP_GATHER:
    case POD_OP_SCATTER:
        add_bytes(m, op->indexing, sizeof *op->indexing);
        return true;
    case POD_OP_DOT_GENERAL:
        add_bytes(m, &op->dot, sizeof op->dot);
        return true;
    case POD_OP_CONVOLUTION:
        add_convolution(m, op->convolution);
        return true;
    case POD_OP_REDUCE_WINDOW:
        add_window(m, op->window);
        return true;
    case POD_OP_RNG_BIT_GENERATOR:
        add_number(m, op->rng_algorithm);
        return true;
    case POD_OP_BITCAST_CONVERT:
    case POD_OP_RESHAPE:
    case POD_OP_DYNAMIC_SLICE:
    case POD_OP_DYNAMIC_UPDATE_SLICE:
    case POD_OP_TOP_K:
    case POD_OP_PARTITION_ID:
    case POD_OP_SHARDING_CONSTRAINT:
        return true;
    default:
        return false;
    }
}

static void add_result(merger *m, const pod_value *result)
{
    int fields[] = {result->type.dtype, result->type.rank,
                    result->spec ? (int)result->spec->open_dims : -1};
    add_bytes(m, fields, sizeof fields);
    add_bytes(m, result->type.dims, result->type.rank * sizeof *result->type.dims);
    for (int d = 0; result->spec && d < result->type.rank; d++) {
        add_bytes(m, &result->spec->dims[d].count, 1);
        add_bytes(m, result->spec->dims[d].at, result->spec->dims[d].count);
    }
}

/* Of regions, only the plain reducers are compared. */
static bool make_key(merger *m, const pod_op *op)
{
    pod_function reducer = POD_FUNCTION_COUNT;
    if (op->regions.count > 0 && !pod_region_reducer(op->regions.items[0], &reducer))
        return false;
    int fields[] = {op->code, reducer, op->operands.count, op->results.count};
    m->key.count = 0;
    add_bytes(m, fields, sizeof fields);
    for (int i = 0; i < op->operands.count; i++)
        add_number(m, m->numbers[op->operands.items[i]->id]);
    for (int i = 0; i < op->results.count; i++)
        add_result(m, op->results.items[i]);
    return add_attributes(m, op);
}

/* Gives the first op with the key at hand, which is `op` if it is new. */
static const pod_op *find_equal(merger *m, entry *table, size_t slot_count, const pod_op *op)
{
    const key *wanted = &m->key;
    pod_tensor bytes = {{POD_U8, 1, {wanted->count}}, wanted->items};
    for (uint64_t i = pod_tensor_checksum(&bytes, 0);; i++) {
        entry *slot = &table[i % slot_count];
        if (!slot->op)
            *slot = (entry){
                {pod_arena_copy(m->arena, wanted->items, wanted->count, 1), wanted->count, 0}, op};
        if (slot->key.count == wanted->count &&
            memcmp(slot->key.items, wanted->items, wanted->count) == 0)
            return slot->op;
    }
}

static bool generates(const merger *m, const pod_op *op)
{
    for (int i = 0; op->code != POD_OP_BROADCAST_IN_DIM && i < op->operands.count; i++)
        if (op->operands.items[i]->type.rank > 0 && !m->is_generated[op->operands.items[i]->id])
            return false;
    return op->results.count == 1 && op->results.items[0]->type.rank > 0 &&
           !op->results.items[0]->spec;
}

static void merge_block(merger *m, pod_block *block)
{
    size_t slot_count = 2 * (size_t)block->ops.count + 1;
    entry *table = POD_NEW(m->arena, entry, slot_count);
    int kept = 0;
    for (int i = 0; i < block->ops.count; i++) {
        pod_op *op = block->ops.items[i];
        pod_remap(&op->operands, m->map);
        for (int r = 0; r < op->regions.count; r++)
            merge_block(m, op->regions.items[r]);
        const pod_op *first = make_key(m, op) ? find_equal(m, table, slot_count, op) : op;
        bool is_generated = generates(m, op), stays = first == op || is_generated;
        for (int k = 0; k < op->results.count; k++) {
            pod_value *result = op->results.items[k], *equal = first->results.items[k];
            m->numbers[result->id] = equal->id;
            m->is_generated[result->id] = is_generated;
            m->map[result->id] = stays ? NULL : equal;
            if (!stays && !equal->name)
                equal->name = result->name;
        }
        if (stays)
            block->ops.items[kept++] = op;
    }
    block->ops.count = kept;
    pod_remap(&block->results, m->map);
}

void pod_merge_common_subexpressions(pod_graph *graph)
{
    merger m = {.arena = pod_arena_child(graph->arena)};
    m.map = POD_NEW(m.arena, pod_value *, graph->value_count);
    m.numbers = POD_NEW(m.arena, int, graph->value_count);
    m.is_generated = POD_NEW(m.arena, bool, graph->value_count);
    for (int id = 0; id < graph->value_count; id++)
        m.numbers[id] = id;
    merge_block(&m, graph->main);
    pod_arena_destroy(m.arena);
}
