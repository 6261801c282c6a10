/* C leaves open the order of a call's arguments, of an initialiser's items and of an operator's
 * operands. So no two of them draw a number or add an op, and a seed means one program everywhere.
 */
#include "tests/support/random_graph.h"

#include "sharding/emit.h"
#include "sharding/mesh.h"
#include "tests/chip/ops.h"

enum { MOST_ELEMENTS = 600, MOST_RANK = 4 };

typedef struct maker {
    pod_builder b;
    pod_random *random;
    pod_values pool; /* the arrays in reach */
    unsigned manual; /* the axes that are manual here */
    int depth;
} maker;

static pod_value *grow(maker *m, int steps);

static int below(const maker *m, int64_t bound)
{
    return pod_random_below(m->random, (int)bound);
}

static int64_t some_size(const maker *m)
{
    static const int sizes[] = {1, 2, 3, 4, 4, 5, 6, 6, 7, 8, 8, 12};
    return sizes[below(m, POD_COUNT(sizes))];
}

pod_spec random_spec(const pod_mesh *mesh, int rank, unsigned allowed, pod_random *random)
{
    pod_spec spec = {0};
    pod_dims order = random_order(mesh->names.count, random);
    for (int i = 0; rank > 0 && i < order.count; i++)
        if (allowed >> order.at[i] & 1 && pod_random_below(random, 4))
            pod_axes_add(&spec.dims[pod_random_below(random, rank)], order.at[i]);
    return spec;
}

static const pod_spec *some_spec(const maker *m, int rank)
{
    pod_spec spec = random_spec(m->b.graph->mesh, rank, ~m->manual, m->random);
    spec.open_dims = below(m, 3) ? 0 : below(m, 1 << rank);
    return pod_arena_copy(arena, &spec, 1, sizeof spec);
}

static pod_value *number(maker *m, int64_t value)
{
    return pod_add_integer(&m->b, POD_I32, value);
}

#define OPERANDS(...) (pod_value *[]){__VA_ARGS__}, POD_COUNT(((pod_value *[]){__VA_ARGS__}))

static pod_value *make(maker *m, pod_opcode code, pod_value *const *operands, int count,
                       const pod_type *type)
{
    return pod_add_result(m->b.graph, pod_add_op(&m->b, code, operands, count), type);
}

static pod_value *iota(maker *m, const pod_type *type, int dim)
{
    pod_value *result = make(m, POD_OP_IOTA, NULL, 0, type);
    result->op->dim = dim;
    return result;
}

/* Some array of that type: a new argument where one is in reach, or else a generated one. */
static pod_value *like(maker *m, const pod_type *type)
{
    if (!m->manual && below(m, 4)) {
        pod_value *argument =
            pod_add_argument(&(pod_builder){m->b.graph, m->b.graph->main, 0}, type);
        argument->spec = below(m, 5) ? some_spec(m, type->rank) : NULL;
        return argument;
    }
    if (type->rank && below(m, 2)) {
        pod_value *counts = iota(m, type, below(m, type->rank));
        return pod_add_binary(&m->b, POD_FN_SUBTRACT, counts, number(m, below(m, 2)));
    }
    if (!below(m, 3))
        return pod_add_broadcast(&m->b, number(m, below(m, 2)), (pod_dims){0}, type);
    pod_value *constant = make(m, POD_OP_CONSTANT, NULL, 0, type);
    constant->op->constant =
        below(m, 2) ? SCALAR(POD_I32, below(m, 3)) : whole_numbers(*type, -3, 9, m->random);
    return constant;
}

static maker region_of(maker *m, pod_op *op, const pod_type *type, int argument_count)
{
    maker inner = {
        {m->b.graph, POD_NEW(arena, pod_block, 1), NULL}, m->random, {0}, m->manual, m->depth + 1};
    POD_PUSH(arena, &op->regions, inner.b.block);
    for (int i = 0; i < argument_count; i++)
        pod_add_argument(&inner.b, type);
    return inner;
}

static void yield(maker *m, pod_value *value)
{
    POD_PUSH(arena, &m->b.block->results, value);
}

static void combine_with(maker *m, pod_op *op, pod_function function)
{
    maker r = region_of(m, op, &(pod_type){.dtype = POD_I32}, 2);
    pod_value **sides = r.b.block->arguments.items;
    yield(&r, function == POD_FN_COMPARE  ? pod_add_compare(&r.b, POD_GT, sides[0], sides[1])
              : function == POD_FN_SELECT ? sides[1]
                                          : pod_add_binary(&r.b, function, sides[0], sides[1]));
}

static pod_function some_reducer(const maker *m)
{
    static const pod_function reducers[] = {POD_FN_ADD,     POD_FN_ADD,     POD_FN_MAXIMUM,
                                            POD_FN_MINIMUM, POD_FN_AND,     POD_FN_OR,
                                            POD_FN_XOR,     POD_FN_MULTIPLY};
    return reducers[below(m, POD_COUNT(reducers))];
}

/* ---- The families of ops. Each makes a new array of x. */

static pod_value *binary(maker *m, pod_value *x)
{
    pod_value *other = like(m, below(m, 5) ? &x->type : &(pod_type){.dtype = POD_I32});
    return pod_add_binary(&m->b, some_reducer(m), x, other);
}

static pod_value *constrain(maker *m, pod_value *x)
{
    pod_value *result = make(m, POD_OP_SHARDING_CONSTRAINT, OPERANDS(x), &x->type);
    result->spec = some_spec(m, x->type.rank);
    return result;
}

static pod_value *barrier(maker *m, pod_value *x)
{
    return make(m, POD_OP_OPTIMIZATION_BARRIER, OPERANDS(x), &x->type);
}

static pod_value *bitcast(maker *m, pod_value *x)
{
    pod_type bytes = x->type;
    bytes.dtype = POD_U8;
    bytes.dims[bytes.rank++] = 4;
    pod_value *cut = constrain(m, make(m, POD_OP_BITCAST_CONVERT, OPERANDS(x), &bytes));
    return make(m, POD_OP_BITCAST_CONVERT, OPERANDS(cut), &x->type);
}

static pod_value *broadcast(maker *m, pod_value *x)
{
    pod_type type = {POD_I32, x->type.rank + 1, {0}};
    pod_dims dims = random_order(type.rank, m->random);
    type.dims[dims.at[--dims.count]] = some_size(m);
    for (int d = 0; d < dims.count; d++)
        type.dims[dims.at[d]] = x->type.dims[d] > 1 ? x->type.dims[d] : 1 + below(m, 4);
    return pod_add_broadcast(&m->b, x, dims, &type);
}

static pod_value *reshape(maker *m, pod_value *x)
{
    pod_type type = {POD_I32, 1 + below(m, MOST_RANK), {0}};
    int64_t left = pod_type_elements(&x->type);
    for (int d = 0; d < type.rank; left /= type.dims[d++]) {
        type.dims[d] = d == type.rank - 1 ? left : some_size(m);
        while (left % type.dims[d])
            type.dims[d]--;
    }
    return make(m, POD_OP_RESHAPE, OPERANDS(x), &type);
}

static pod_value *transpose(maker *m, pod_value *x)
{
    pod_dims order = random_order(x->type.rank, m->random);
    pod_type type = x->type;
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = x->type.dims[order.at[d]];
    pod_value *result = make(m, POD_OP_TRANSPOSE, OPERANDS(x), &type);
    result->op->dims = order;
    return result;
}

static pod_dims some_dims(const maker *m, int rank)
{
    pod_dims dims = {0};
    for (int d = 0, surely = below(m, rank); d < rank; d++)
        if (d == surely || !below(m, 3))
            dims.at[dims.count++] = d;
    return dims;
}

static pod_value *reverse(maker *m, pod_value *x)
{
    pod_value *result = make(m, POD_OP_REVERSE, OPERANDS(x), &x->type);
    result->op->dims = some_dims(m, x->type.rank);
    return result;
}

static pod_value *slice(maker *m, pod_value *x)
{
    pod_slice *box = POD_NEW(arena, pod_slice, 1);
    pod_type type = x->type;
    for (int d = 0; d < type.rank; d++) {
        box->stride[d] = 1 + !below(m, 4);
        box->start[d] = below(m, 2) ? 0 : below(m, type.dims[d]);
        type.dims[d] = pod_ceil_div(type.dims[d] - box->start[d], box->stride[d]);
        type.dims[d] -= below(m, 3) ? 0 : below(m, type.dims[d]);
    }
    pod_value *result = make(m, POD_OP_SLICE, OPERANDS(x), &type);
    result->op->slice = box;
    return result;
}

static pod_value *pad(maker *m, pod_value *x)
{
    pod_pad *edges = POD_NEW(arena, pod_pad, 1);
    pod_type type = x->type;
    pod_dims dims = some_dims(m, type.rank);
    for (int i = 0; i < dims.count; i++) {
        int d = dims.at[i];
        edges->low[d] = below(m, 5) - 1;
        edges->interior[d] = !below(m, 5);
        type.dims[d] = pod_max(1, type.dims[d] + edges->interior[d] * (type.dims[d] - 1) +
                                      edges->low[d] + below(m, 5) - 1);
    }
    pod_value *result = make(m, POD_OP_PAD, OPERANDS(x, number(m, 5)), &type);
    result->op->pad = edges;
    return result;
}

static pod_value *concatenate(maker *m, pod_value *x)
{
    pod_type other = x->type;
    int dim = below(m, other.rank);
    other.dims[dim] = some_size(m);
    pod_value *parts[] = {like(m, &other), x, x};
    int first = below(m, 2);
    return pod_add_concatenate(&m->b, parts + first, 2 + (!first && below(m, 2)), dim);
}

static pod_value *roll(maker *m, pod_value *x)
{
    int dim = below(m, x->type.rank);
    int64_t size = x->type.dims[dim], cut = below(m, size);
    if (!cut)
        return concatenate(m, x);
    pod_value *parts[] = {pod_add_slice(&m->b, x, dim, cut, size), NULL};
    parts[1] = pod_add_slice(&m->b, x, dim, 0, cut);
    return pod_add_concatenate(&m->b, parts, 2, dim);
}

static int64_t some_extent(const maker *m, int64_t size)
{
    return below(m, 2) ? size : below(m, 3) ? 1 : 1 + below(m, size);
}

static pod_value *dynamic_slice_or_update(maker *m, pod_value *x)
{
    pod_value *operands[2 + MOST_RANK] = {x};
    pod_type part = x->type;
    int count = 1, is_update = below(m, 2);
    for (int d = 0; d < part.rank; d++)
        part.dims[d] = some_extent(m, part.dims[d]);
    if (is_update)
        operands[count++] = like(m, &part);
    for (int d = 0; d < part.rank; d++)
        operands[count++] = like(m, &(pod_type){.dtype = POD_I32});
    return is_update ? make(m, POD_OP_DYNAMIC_UPDATE_SLICE, operands, count, &x->type)
                     : make(m, POD_OP_DYNAMIC_SLICE, operands, count, &part);
}

/* Each dimension of x is a batch, collapsed or a window; the slices have the lookups first. */
static pod_value *gather_or_scatter(maker *m, pod_value *x)
{
    pod_indexing *ix = POD_NEW(arena, pod_indexing, 1);
    pod_type lookups = {POD_I32, 1, {some_size(m)}}, window = {0};
    for (int d = 0, indexed = below(m, x->type.rank); d < x->type.rank; d++) {
        if (d != indexed && !below(m, 3)) {
            ix->operand_batching_dims.at[ix->operand_batching_dims.count++] = d;
            ix->indices_batching_dims.at[ix->indices_batching_dims.count++] = lookups.rank;
            lookups.dims[lookups.rank++] = x->type.dims[d];
            continue;
        }
        bool is_indexed = d == indexed || !below(m, 3);
        if (is_indexed)
            ix->start_index_map.at[ix->start_index_map.count++] = d;
        if (below(m, 4) < (is_indexed ? 3 : 1))
            ix->collapsed_dims.at[ix->collapsed_dims.count++] = d;
        else
            window.dims[window.rank++] = some_extent(m, x->type.dims[d]);
    }
    pod_type slices = lookups;
    for (int d = 0; d < window.rank; d++) {
        ix->offset_dims.at[ix->offset_dims.count++] = slices.rank;
        slices.dims[slices.rank++] = window.dims[d];
    }
    ix->index_vector_dim = lookups.rank;
    if (ix->start_index_map.count > 1 || below(m, 2))
        lookups.dims[lookups.rank++] = ix->start_index_map.count;
    pod_value *indices = like(m, &lookups), *result;
    if (below(m, 2)) {
        result = make(m, POD_OP_GATHER, OPERANDS(x, indices), &slices);
    } else {
        result = make(m, POD_OP_SCATTER, OPERANDS(x, indices, like(m, &slices)), &x->type);
        combine_with(m, result->op, below(m, 4) ? some_reducer(m) : POD_FN_SELECT);
    }
    result->op->indexing = ix;
    return result;
}

static pod_value *multiply(maker *m, const pod_dot *numbers, pod_value *lhs, pod_value *rhs)
{
    pod_type type = pod_dot_type(numbers, &lhs->type, &rhs->type, POD_I32);
    pod_value *result = make(m, POD_OP_DOT_GENERAL, OPERANDS(lhs, rhs), &type);
    result->op->dot = *numbers;
    return result;
}

/* Sometimes the difference of two, which may stay a partial sum. */
static pod_value *dot(maker *m, pod_value *x)
{
    pod_dot numbers = {0};
    pod_type other = {POD_I32, 1, {some_size(m)}};
    pod_dims shared = some_dims(m, x->type.rank);
    for (int i = 0; i < shared.count; i++) {
        pod_dims *pair = below(m, 4) ? numbers.contracting : numbers.batch;
        pair[POD_LHS].at[pair[POD_LHS].count++] = shared.at[i];
        pair[POD_RHS].at[pair[POD_RHS].count++] = other.rank;
        other.dims[other.rank++] = x->type.dims[shared.at[i]];
    }
    pod_value *rhs = like(m, &other), *product = multiply(m, &numbers, x, rhs);
    if (below(m, 2))
        return product;
    pod_value *second = multiply(m, &numbers, binary(m, x), rhs);
    second = make(m, POD_OP_RESHAPE, OPERANDS(reshape(m, second)), &second->type);
    return pod_add_binary(&m->b, POD_FN_SUBTRACT, below(m, 2) ? product : constrain(m, product),
                          second);
}

/* Sets *size to the number of windows. */
static pod_window_dim some_window(const maker *m, int64_t *size, bool dilates)
{
    pod_window_dim w = {1, 1, 0, 0, 1, 1, false};
    if (below(m, 3)) {
        w.size = below(m, 4) ? 1 + below(m, 3) : *size;
        w.stride += below(m, 2);
        w.low = below(m, 2);
        w.high = below(m, 2);
        w.base_dilation += dilates && !below(m, 6);
        w.window_dilation += dilates && !below(m, 4);
    }
    int64_t extent = (w.size - 1) * w.window_dilation + 1;
    int64_t padded = (*size - 1) * w.base_dilation + 1 + w.low + w.high;
    w.high += pod_max(0, extent - padded);
    *size = pod_max(0, padded - extent) / w.stride + 1;
    return w;
}

static pod_value *convolution(maker *m, pod_value *x)
{
    if (x->type.rank < 3)
        return broadcast(m, x);
    pod_convolution *conv = POD_NEW(arena, pod_convolution, 1);
    conv->input = conv->kernel = conv->output = random_order(x->type.rank, m->random);
    const int *at = conv->input.at;
    int grouped = below(m, 2);
    int64_t groups = below(m, 2) ? 1 : some_size(m);
    while (groups > 1 && x->type.dims[at[grouped]] % groups)
        groups--;
    conv->batch_groups = grouped == 0 ? groups : 1;
    conv->feature_groups = grouped == 1 ? groups : 1;
    pod_type kernel = x->type, type = x->type;
    kernel.dims[at[0]] = type.dims[at[1]] = groups * (1 + below(m, 4));
    kernel.dims[at[1]] /= conv->feature_groups;
    type.dims[at[0]] /= conv->batch_groups;
    for (int i = 2; i < type.rank; i++) {
        conv->window.dims[i - 2] = some_window(m, &type.dims[at[i]], true);
        kernel.dims[at[i]] = conv->window.dims[i - 2].size;
    }
    pod_value *result = make(m, POD_OP_CONVOLUTION, OPERANDS(x, like(m, &kernel)), &type);
    result->op->convolution = conv;
    return result;
}

static pod_value *pool(maker *m, pod_value *x)
{
    pod_window *window = POD_NEW(arena, pod_window, 1);
    pod_type type = x->type;
    bool is_gradient = below(m, 2);
    for (int d = 0; d < type.rank; d++)
        window->dims[d] = some_window(m, &type.dims[d], !is_gradient);
    pod_value *zero = number(m, 0);
    pod_value *result = is_gradient ? make(m, POD_OP_SELECT_AND_SCATTER,
                                           OPERANDS(x, like(m, &type), zero), &x->type)
                                    : make(m, POD_OP_REDUCE_WINDOW, OPERANDS(x, zero), &type);
    result->op->window = window;
    if (is_gradient)
        combine_with(m, result->op, POD_FN_COMPARE);
    combine_with(m, result->op, below(m, 2) ? POD_FN_ADD : POD_FN_MAXIMUM);
    return result;
}

static pod_type without(const pod_type *whole, const pod_dims *dims)
{
    pod_type type = {.dtype = whole->dtype};
    for (int d = 0; d < whole->rank; d++)
        if (pod_dims_find(dims, d) < 0)
            type.dims[type.rank++] = whole->dims[d];
    return type;
}

static pod_value *reduce(maker *m, pod_value *x)
{
    pod_dims dims = some_dims(m, x->type.rank);
    pod_type type = without(&x->type, &dims);
    pod_value *result = make(m, POD_OP_REDUCE, OPERANDS(x, number(m, 3 * below(m, 3))), &type);
    result->op->dims = dims;
    combine_with(m, result->op, below(m, 8) ? some_reducer(m) : POD_FN_SUBTRACT);
    return result;
}

static pod_value *argmax(maker *m, pod_value *x)
{
    pod_dims dims = some_dims(m, x->type.rank);
    pod_type type = without(&x->type, &dims);
    pod_value *indices = iota(m, &x->type, dims.at[0]), *least = number(m, INT32_MIN);
    pod_op *op = make(m, POD_OP_REDUCE, OPERANDS(x, indices, least, number(m, 0)), &type)->op;
    op->dims = dims;
    maker r = region_of(m, op, &least->type, 4);
    pod_value **a = r.b.block->arguments.items;
    pod_value *is_tied = pod_add_compare(&r.b, POD_EQ, a[0], a[2]);
    pod_value *is_earlier = pod_add_compare(&r.b, POD_LT, a[1], a[3]);
    pod_value *wins =
        pod_add_select(&r.b, is_tied, is_earlier, pod_add_compare(&r.b, POD_GT, a[0], a[2]));
    yield(&r, pod_add_select(&r.b, wins, a[0], a[2]));
    yield(&r, pod_add_select(&r.b, wins, a[1], a[3]));
    return pod_add_result(m->b.graph, op, &type);
}

static pod_value *sort(maker *m, pod_value *x)
{
    pod_value *result = make(m, POD_OP_SORT, OPERANDS(x), &x->type);
    result->op->dim = below(m, x->type.rank);
    combine_with(m, result->op, POD_FN_COMPARE);
    return result;
}

static pod_value *top_k(maker *m, pod_value *x)
{
    pod_type type = x->type;
    type.dims[type.rank - 1] = 1 + below(m, pod_min(2, type.dims[type.rank - 1]));
    return pod_add_result(m->b.graph, make(m, POD_OP_TOP_K, OPERANDS(x), &type)->op, &type);
}

/* A new array of the type of x that depends on x, and on all that a few more ops make of it. */
static pod_value *stir(maker *m, pod_value *x)
{
    POD_PUSH(arena, &m->pool, x);
    pod_value *other = grow(m, 2),
              *flat = pod_add_unary(&m->b, POD_OP_RESHAPE, other,
                                    &TYPE(POD_I32, pod_type_elements(&other->type)));
    pod_value *sum =
        multiply(m, &(pod_dot){.contracting = {{1, {0}}, {1, {0}}}}, flat, iota(m, &flat->type, 0));
    return pod_add_binary(&m->b, POD_FN_ADD, below(m, 2) ? constrain(m, x) : binary(m, x), sum);
}

/* An op whose regions are made first, since they come after all that they capture. */
static pod_value *close_op(maker *m, pod_op *draft, const pod_type *type)
{
    return pod_add_result(m->b.graph, pod_add_draft(&m->b, draft), type);
}

static pod_value *loop(maker *m, pod_value *x)
{
    pod_op draft = {.code = POD_OP_WHILE};
    pod_value *zero = number(m, 0);
    POD_PUSH(arena, &draft.operands, x);
    POD_PUSH(arena, &draft.operands, zero);
    maker test = region_of(m, &draft, &x->type, 1), body = region_of(m, &draft, &x->type, 1);
    pod_value *trips = number(&test, below(m, 3));
    yield(&test, pod_add_compare(&test.b, POD_LT, pod_add_argument(&test.b, &zero->type), trips));
    pod_value *counter = pod_add_argument(&body.b, &zero->type);
    POD_PUSH(arena, &draft.operands, like(m, &x->type));
    pod_add_argument(&test.b, &x->type);
    pod_value *invariant = pod_add_argument(&body.b, &x->type);
    pod_value *captured =
        pod_add_binary(&body.b, POD_FN_ADD, invariant, below(m, 2) ? constrain(&body, x) : x);
    yield(&body, stir(&body, pod_add_binary(&body.b, POD_FN_XOR, captured,
                                            body.b.block->arguments.items[0])));
    yield(&body, pod_add_binary(&body.b, POD_FN_ADD, counter, number(&body, 1)));
    yield(&body, invariant);
    pod_value *result = close_op(m, &draft, &x->type);
    pod_add_result(m->b.graph, result->op, &zero->type);
    pod_add_result(m->b.graph, result->op, &x->type);
    return result;
}

static pod_value *branch(maker *m, pod_value *x)
{
    pod_op draft = {.code = POD_OP_CASE};
    POD_PUSH(arena, &draft.operands, number(m, below(m, 2)));
    for (int i = 0; i < 2; i++) {
        maker r = region_of(m, &draft, NULL, 0);
        yield(&r, below(m, 4) ? stir(&r, x) : x);
    }
    return close_op(m, &draft, &x->type);
}

/* Manual over some of the axes that are not yet, with a sum along them and each device's index. */
static pod_value *shard_map(maker *m, pod_value *x)
{
    const pod_mesh *mesh = m->b.graph->mesh;
    pod_manual *manual = POD_NEW(arena, pod_manual, 1);
    pod_spec *specs = POD_NEW(arena, pod_spec, 2);
    unsigned axes = below(m, 1 << mesh->names.count) & ~m->manual;
    *manual = (pod_manual){pod_axes_of_mask(axes), &specs[0], &specs[1]};
    int dim = below(m, x->type.rank), ways = pod_axes_size(mesh, &manual->axes);
    if (!axes)
        return x;
    pod_type inner = x->type;
    if (inner.dims[dim] % ways == 0) {
        specs[0].dims[dim] = manual->axes;
        inner.dims[dim] /= ways;
    }
    pod_type outer = inner;
    dim = below(m, x->type.rank);
    specs[1].dims[dim] = manual->axes;
    outer.dims[dim] *= ways;
    specs[0].open_dims = specs[1].open_dims = below(m, 2) ? (1U << inner.rank) - 1 : 0;

    pod_op draft = {.code = POD_OP_MANUAL_COMPUTATION, .manual = manual};
    POD_PUSH(arena, &draft.operands, x);
    maker r = region_of(m, &draft, &inner, 1);
    r.manual |= axes;
    pod_value *own = stir(&r, r.b.block->arguments.items[0]);
    pod_value *sum = make(&r, POD_OP_COLLECTIVE, OPERANDS(own), &inner);
    pod_collective_op collective = {.kind = POD_ALL_REDUCE,
                                    .groups = pod_mesh_groups(arena, mesh, &manual->axes)};
    sum->op->collective = pod_arena_copy(arena, &collective, 1, sizeof collective);
    yield(&r, pod_add_binary(&r.b, POD_FN_XOR, sum, own));
    return close_op(m, &draft, &outer);
}

/* Gives the last array that it makes. */
static pod_value *grow(maker *m, int steps)
{
    enum { WITH_REGIONS = 3 };
    static pod_value *(*const families[])(maker *, pod_value *) = {binary,
                                                                   constrain,
                                                                   constrain,
                                                                   barrier,
                                                                   bitcast,
                                                                   broadcast,
                                                                   reshape,
                                                                   reshape,
                                                                   transpose,
                                                                   reverse,
                                                                   slice,
                                                                   pad,
                                                                   concatenate,
                                                                   roll,
                                                                   dynamic_slice_or_update,
                                                                   gather_or_scatter,
                                                                   gather_or_scatter,
                                                                   dot,
                                                                   convolution,
                                                                   pool,
                                                                   reduce,
                                                                   argmax,
                                                                   sort,
                                                                   top_k,
                                                                   loop,
                                                                   branch,
                                                                   shard_map};
    pod_value *made = NULL;
    for (int i = 0; i < steps; i++) {
        pod_value *x = m->pool.items[m->pool.count - 1 - below(m, pod_min(m->pool.count, 2))];
        made = families[below(m, POD_COUNT(families) - (m->depth > 1 ? WITH_REGIONS : 0))](m, x);
        if (m->depth == 0)
            yield(m, made);
        if (made->type.rank > 0 && made->type.rank <= MOST_RANK &&
            pod_type_elements(&made->type) <= MOST_ELEMENTS)
            POD_PUSH(arena, &m->pool, made);
    }
    return made;
}

pod_graph *random_graph(pod_mesh *mesh, pod_random *random)
{
    pod_graph *graph = pod_graph_create(arena, mesh);
    maker m = {.b = {graph, graph->main, NULL}, .random = random};
    pod_type type = {POD_I32, 1 + below(&m, 3), {0}};
    for (int d = 0; d < type.rank; d++) {
        type.dims[d] = some_size(&m);
        type.dims[d] *= type.rank < 3 ? 1 + below(&m, 3) : 1;
    }
    POD_PUSH(arena, &m.pool, constrain(&m, like(&m, &type)));
    grow(&m, 5);
    return graph;
}
