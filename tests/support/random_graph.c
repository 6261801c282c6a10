#include "tests/support/random_graph.h"

#include "sharding/mesh.h"
#include "tests/support/random_maker.h"

enum { MOST_ELEMENTS = 600 };

static pod_value *grow(maker *m, int steps);

pod_spec random_spec(const pod_mesh *mesh, int rank, unsigned allowed, pod_random *random)
{
    pod_spec spec = {0};
    pod_dims order = random_order(mesh->names.count, random);
    for (int i = 0; rank > 0 && i < order.count; i++)
        if (allowed >> order.at[i] & 1 && pod_random_below(random, 4))
            pod_axes_add(&spec.dims[pod_random_below(random, rank)], order.at[i]);
    return spec;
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
    pod_value *trips = number(&test, below(m, 4));
    yield(&test, pod_add_compare(&test.b, POD_LT, pod_add_argument(&test.b, &zero->type), trips));
    pod_value *counter = pod_add_argument(&body.b, &zero->type);
    POD_PUSH(arena, &draft.operands, like(m, &x->type));
    pod_add_argument(&test.b, &x->type);
    pod_value *invariant = pod_add_argument(&body.b, &x->type);
    pod_value *inside = below(m, 2) ? constrain(&body, x) : x;
    pod_value *captured = pod_add_binary(&body.b, POD_FN_ADD, invariant, inside);
    yield(&body, stir(&body, pod_add_binary(&body.b, POD_FN_XOR, captured,
                                            body.b.block->arguments.items[0])));
    yield(&body, pod_add_binary(&body.b, POD_FN_ADD, counter, number(&body, 1)));
    yield(&body, invariant);
    pod_value *result = close_op(m, &draft, &x->type);
    pod_add_result(m->b.graph, result->op, &zero->type);
    pod_add_result(m->b.graph, result->op, &x->type);
    if (inside == x)
        return result;
    pod_value *after = constrain(m, x); /* it repeats a reshard that can leave the loop */
    after->spec = inside->spec;
    return pod_add_binary(&m->b, POD_FN_ADD, result, after);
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
    if (below(m, 4)) {
        specs[1].dims[dim] = manual->axes;
        outer.dims[dim] *= ways;
    } else {
        specs[1].unreduced = axes;
    }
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

/* Those that are listed twice come up twice as often. Those with regions are last. */
enum { WITH_REGIONS = 4 };
/* clang-format off */
static random_family *const families[] = {
    binary, constrain, constrain, random_barrier, random_bitcast, random_broadcast, random_reshape,
    random_reshape, random_transpose, random_reverse, random_slice, random_pad, random_concatenate,
    random_roll, random_dynamic_slice_or_update, random_gather_or_scatter, random_gather_or_scatter,
    random_dot, random_convolution, random_pool, random_reduce, random_argmax, random_sort,
    random_top_k, random_fft, random_triangular, random_sum, random_unreduced, random_unreduced,
    random_accumulation, loop, branch, shard_map};
/* clang-format on */

/* Gives the last array that it makes. */
static pod_value *grow(maker *m, int steps)
{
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

void random_graph_extend(pod_graph *graph, pod_random *random)
{
    maker m = {.b = {graph, graph->main, NULL}, .random = random};
    pod_type type = {POD_I32, 1 + below(&m, 3), {0}};
    for (int d = 0; d < type.rank; d++) {
        type.dims[d] = some_size(&m);
        type.dims[d] *= type.rank < 3 ? 1 + below(&m, 3) : 1;
    }
    POD_PUSH(arena, &m.pool, constrain(&m, like(&m, &type)));
    grow(&m, 5);
}

pod_graph *random_graph(pod_mesh *mesh, pod_random *random)
{
    pod_graph *graph = pod_graph_create(arena, mesh);
    random_graph_extend(graph, random);
    return graph;
}
