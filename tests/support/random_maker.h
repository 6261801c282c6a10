/* What the families of random ops are made with. Each family makes a new array of an array x.
 *
 * C leaves open the order of a call's arguments, of an initialiser's items and of an operator's
 * operands. So no two of them draw a number or add an op, and a seed means one program everywhere.
 */
#ifndef POD_TESTS_SUPPORT_RANDOM_MAKER_H
#define POD_TESTS_SUPPORT_RANDOM_MAKER_H

#include "sharding/emit.h"
#include "sharding/specs.h"
#include "tests/chip/ops.h"
#include "tests/support/random_graph.h"

enum { MOST_RANK = 4 };

typedef struct maker {
    pod_builder b;
    pod_random *random;
    pod_values pool; /* the arrays in reach */
    unsigned manual; /* the axes that are manual here */
    int depth;
} maker;

typedef pod_value *random_family(maker *m, pod_value *x);

/* random_movement.c */
random_family random_barrier, random_bitcast, random_broadcast, random_reshape, random_transpose,
    random_reverse, random_slice, random_pad, random_concatenate, random_roll,
    random_dynamic_slice_or_update, random_gather_or_scatter;
/* random_arithmetic.c */
random_family random_dot, random_convolution, random_pool, random_reduce, random_argmax,
    random_sort, random_top_k, random_fft, random_triangular;
/* random_sums.c */
random_family random_sum, random_accumulation, random_unreduced;

#define OPERANDS(...) (pod_value *[]){__VA_ARGS__}, POD_COUNT(((pod_value *[]){__VA_ARGS__}))

static inline int below(const maker *m, int64_t bound)
{
    return pod_random_below(m->random, (int)bound);
}

static inline int64_t some_size(const maker *m)
{
    static const int sizes[] = {1, 2, 3, 4, 4, 5, 6, 6, 7, 8, 8, 12};
    return sizes[below(m, POD_COUNT(sizes))];
}

static inline pod_dims some_dims(const maker *m, int rank)
{
    pod_dims dims = {0};
    for (int d = 0, surely = below(m, rank); d < rank; d++)
        if (d == surely || !below(m, 3))
            dims.at[dims.count++] = d;
    return dims;
}

static inline const pod_spec *some_spec(const maker *m, int rank)
{
    pod_spec spec = random_spec(m->b.graph->mesh, rank, ~m->manual, m->random);
    spec.open_dims = below(m, 3) ? 0 : below(m, 1 << rank);
    if (!below(m, 8))
        spec.unreduced =
            below(m, 1 << m->b.graph->mesh->names.count) & ~m->manual & ~pod_spec_mask(&spec);
    return pod_arena_copy(arena, &spec, 1, sizeof spec);
}

static inline pod_function some_reducer(const maker *m, pod_dtype dtype)
{
    static const pod_function reducers[] = {POD_FN_ADD,     POD_FN_ADD,     POD_FN_MAXIMUM,
                                            POD_FN_MINIMUM, POD_FN_AND,     POD_FN_OR,
                                            POD_FN_XOR,     POD_FN_MULTIPLY};
    pod_function reducer = reducers[below(m, POD_COUNT(reducers))];
    return pod_dtype_is(dtype, pod_functions[reducer].kinds) ? reducer : POD_FN_ADD;
}

static inline pod_value *number(maker *m, int64_t value)
{
    return pod_add_integer(&m->b, POD_I32, value);
}

static inline pod_value *number_for(maker *m, const pod_type *type, double value)
{
    return pod_add_real(&m->b, type->dtype, value);
}

static inline pod_value *make(maker *m, pod_opcode code, pod_value *const *operands, int count,
                              const pod_type *type)
{
    return pod_add_result(m->b.graph, pod_add_op(&m->b, code, operands, count), type);
}

static inline pod_value *iota(maker *m, const pod_type *type, int dim)
{
    pod_value *result = make(m, POD_OP_IOTA, NULL, 0, type);
    result->op->dim = dim;
    return result;
}

/* Some array of that type: a new argument where one is in reach, or else a generated one. */
static inline pod_value *like(maker *m, const pod_type *type)
{
    if (!m->manual && below(m, 4)) {
        pod_value *argument =
            pod_add_argument(&(pod_builder){m->b.graph, m->b.graph->main, 0}, type);
        argument->spec = below(m, 5) ? some_spec(m, type->rank) : NULL;
        return argument;
    }
    if (type->rank && below(m, 2)) {
        pod_value *counts = iota(m, type, below(m, type->rank));
        return pod_add_binary(&m->b, POD_FN_SUBTRACT, counts, number_for(m, type, below(m, 2)));
    }
    if (!below(m, 3))
        return pod_add_broadcast(&m->b, number_for(m, type, below(m, 2)), (pod_dims){0}, type);
    pod_value *constant = make(m, POD_OP_CONSTANT, NULL, 0, type);
    constant->op->constant =
        below(m, 2) ? SCALAR(type->dtype, below(m, 3)) : whole_numbers(*type, -3, 9, m->random);
    return constant;
}

static inline maker region_of(maker *m, pod_op *op, const pod_type *type, int argument_count)
{
    maker inner = {
        {m->b.graph, POD_NEW(arena, pod_block, 1), NULL}, m->random, {0}, m->manual, m->depth + 1};
    POD_PUSH(arena, &op->regions, inner.b.block);
    for (int i = 0; i < argument_count; i++)
        pod_add_argument(&inner.b, type);
    return inner;
}

static inline void yield(maker *m, pod_value *value)
{
    POD_PUSH(arena, &m->b.block->results, value);
}

static inline void combine_with(maker *m, pod_op *op, pod_function function)
{
    maker r = region_of(m, op, &(pod_type){.dtype = pod_operand_type(op, 0)->dtype}, 2);
    pod_value **sides = r.b.block->arguments.items;
    yield(&r, function == POD_FN_COMPARE  ? pod_add_compare(&r.b, POD_GT, sides[0], sides[1])
              : function == POD_FN_SELECT ? sides[1]
                                          : pod_add_binary(&r.b, function, sides[0], sides[1]));
}

static inline pod_value *binary(maker *m, pod_value *x)
{
    pod_value *other = like(m, below(m, 5) ? &x->type : &(pod_type){.dtype = x->type.dtype});
    return pod_add_binary(&m->b, some_reducer(m, x->type.dtype), x, other);
}

static inline pod_value *constrain(maker *m, pod_value *x)
{
    pod_value *result = make(m, POD_OP_SHARDING_CONSTRAINT, OPERANDS(x), &x->type);
    result->spec = some_spec(m, x->type.rank);
    return result;
}

static inline pod_value *multiply(maker *m, const pod_dot *numbers, pod_value *lhs, pod_value *rhs)
{
    pod_type type = pod_dot_type(numbers, &lhs->type, &rhs->type, lhs->type.dtype);
    pod_value *result = make(m, POD_OP_DOT_GENERAL, OPERANDS(lhs, rhs), &type);
    result->op->dot = *numbers;
    return result;
}

#endif
