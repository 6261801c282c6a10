#include "tests/chip/ops.h"
#include "tests/support/random_graph.h"

enum { MOST_OPS = 14, MOST_ELEMENTS = 300000 };

typedef struct maker {
    pod_builder builder;
    pod_random *random;
    pod_values made;
} maker;

static int below(maker *m, int64_t bound)
{
    return pod_random_below(m->random, (int)bound);
}

static pod_value *add(maker *m, pod_opcode code, pod_value **operands, int count, pod_type type)
{
    return pod_add_result(m->builder.graph, pod_add_op(&m->builder, code, operands, count), &type);
}

static pod_value *splat(maker *m, pod_type type, double number)
{
    pod_value *value = add(m, POD_OP_CONSTANT, NULL, 0, type);
    value->op->constant = tensor_of((pod_type){.dtype = type.dtype}, &number, 1);
    return value;
}

/* An earlier value of that type if there is one, or else a new one. */
static pod_value *partner(maker *m, pod_type type)
{
    for (int tries = 0; tries < 6; tries++) {
        pod_value *earlier = m->made.items[below(m, m->made.count)];
        if (pod_type_equal(&earlier->type, &type))
            return earlier;
    }
    if (below(m, 2) || type.rank == 0)
        return below(m, 3) ? pod_add_argument(&m->builder, &type) : splat(m, type, 0.5);
    pod_value *iota = add(m, POD_OP_IOTA, NULL, 0, type);
    iota->op->dim = below(m, type.rank);
    return iota;
}

static pod_value *combine(maker *m, pod_value *x)
{
    static const pod_function functions[] = {POD_FN_ADD, POD_FN_SUBTRACT, POD_FN_MAXIMUM};
    pod_type other = below(m, 6) ? x->type : (pod_type){.dtype = x->type.dtype};
    pod_value *y = add(m, POD_OP_ELEMENTWISE, (pod_value *[]){x, partner(m, other)}, 2, x->type);
    y->op->elementwise.function = functions[below(m, POD_COUNT(functions))];
    return y;
}

static pod_value *convert(maker *m, pod_value *x)
{
    pod_type type = x->type;
    type.dtype = below(m, 2) ? POD_F32 : POD_BF16;
    pod_value *y = add(m, POD_OP_ELEMENTWISE, &x, 1, type);
    y->op->elementwise.function = POD_FN_CONVERT;
    return y;
}

static pod_value *transpose(maker *m, pod_value *x)
{
    pod_dims order = random_order(x->type.rank, m->random);
    pod_type type = x->type;
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = x->type.dims[order.at[d]];
    pod_value *y = add(m, POD_OP_TRANSPOSE, &x, 1, type);
    y->op->dims = order;
    return y;
}

static pod_value *broadcast(maker *m, pod_value *x)
{
    pod_type type = {.dtype = x->type.dtype, .rank = x->type.rank + 1};
    pod_dims dims = {.count = x->type.rank};
    int added = below(m, type.rank);
    bool may_grow = pod_type_elements(&x->type) * 9 <= MOST_ELEMENTS;
    type.dims[added] = may_grow && below(m, 3) ? 1 + below(m, 9) : 1;
    for (int d = 0; d < dims.count; d++) {
        dims.at[d] = d + (d >= added);
        type.dims[dims.at[d]] = x->type.dims[d];
    }
    pod_value *y = add(m, POD_OP_BROADCAST_IN_DIM, &x, 1, type);
    y->op->dims = dims;
    return y;
}

/* Merges two neighbouring dimensions, or exchanges their lengths. */
static pod_value *reshape(maker *m, pod_value *x)
{
    pod_type type = x->type;
    if (type.rank > 1) {
        int d = below(m, type.rank - 1);
        int64_t both = type.dims[d] * type.dims[d + 1];
        type.dims[d] = below(m, 2) ? 1 : type.dims[d + 1];
        type.dims[d + 1] = both / type.dims[d];
    }
    return add(m, POD_OP_RESHAPE, &x, 1, type);
}

static pod_value *reverse(maker *m, pod_value *x)
{
    pod_value *y = add(m, POD_OP_REVERSE, &x, 1, x->type);
    y->op->dims = random_order(x->type.rank, m->random);
    y->op->dims.count = below(m, x->type.rank + 1);
    return y;
}

/* Puts random starts after the operands that are there. */
static int add_starts(maker *m, pod_value **operands, int count)
{
    const pod_type *type = &operands[0]->type;
    for (int d = 0; d < type->rank; d++)
        operands[count + d] = splat(m, (pod_type){.dtype = POD_I32}, below(m, type->dims[d]));
    return count + type->rank;
}

static pod_value *slice(maker *m, pod_value *x)
{
    pod_type type = x->type;
    pod_value *operands[1 + POD_MAX_RANK] = {x};
    for (int d = 0; d < type.rank; d++)
        type.dims[d] -= below(m, 2) ? 0 : below(m, type.dims[d]);
    return add(m, POD_OP_DYNAMIC_SLICE, operands, add_starts(m, operands, 1), type);
}

static pod_value *update(maker *m, pod_value *x)
{
    pod_value *part = slice(m, x);
    pod_value *operands[2 + POD_MAX_RANK] = {x, below(m, 2) ? part : combine(m, part)};
    return add(m, POD_OP_DYNAMIC_UPDATE_SLICE, operands, add_starts(m, operands, 2), x->type);
}

static pod_value *reduce(maker *m, pod_value *x)
{
    pod_type type = {.dtype = x->type.dtype};
    pod_value *initial = splat(m, type, 0);
    pod_dims dims = {0};
    for (int d = 0; d < x->type.rank; d++)
        if (below(m, 3))
            type.dims[type.rank++] = x->type.dims[d];
        else
            dims.at[dims.count++] = d;
    pod_value *y = add(m, POD_OP_REDUCE, (pod_value *[]){x, initial}, 2, type);
    y->op->dims = dims;
    add_reducer(
        (test_op){.op = y->op, .graph = m->builder.graph, .operands = &(pod_tensor){.type = type}},
        POD_FN_ADD);
    return y;
}

void random_chain(pod_graph *graph, pod_type type, pod_random *random)
{
    static pod_value *(*const moves[])(maker *, pod_value *) = {
        combine, combine, combine, convert, transpose, broadcast,
        reshape, reverse, slice,   update,  reduce};
    maker own = {{graph, graph->main, NULL}, random, {0}}, *m = &own;
    POD_PUSH(arena, &m->made, pod_add_argument(&m->builder, &type));
    for (int ops = 1 + below(m, MOST_OPS); ops > 0; ops--) {
        pod_value *x = m->made.items[below(m, 5) ? m->made.count - 1 : below(m, m->made.count)];
        pod_value *y = (x->type.rank == 6 ? reduce : moves[below(m, POD_COUNT(moves))])(m, x);
        POD_PUSH(arena, &m->made, y);
        if (ops == 1 || below(m, 8) == 0)
            POD_PUSH(arena, &graph->main->results, y);
    }
}
