/* Programs for several devices: random ones with loops and branches, and each collective. */
#include "collectives/algorithm.h"
#include "sharding/mesh.h"
#include "tests/conformance/suite.h"

/* A device's shard ends in padding, which a sum must leave out. */
static void add_uneven_sum(program *p)
{
    maker *m = &p->m;
    pod_value *x = input(p, TYPE(POD_I32, 11, 5), any_bits);
    pod_value *cut = make(m, POD_OP_SHARDING_CONSTRAINT, OPERANDS(x), &x->type);
    pod_spec *rows = POD_NEW(arena, pod_spec, 2);
    rows->dims[0] = pod_axes_of_mask(pod_all_axes_mask(m->b.graph->mesh));
    cut->spec = &rows[0];
    x->spec = &rows[1];
    pod_value *raised = pod_add_binary(&m->b, POD_FN_ADD, cut, number(m, 7));
    pod_value *sum = make(m, POD_OP_REDUCE, OPERANDS(raised, number(m, 0)), &TYPE(POD_I32, 5));
    sum->op->dims = (pod_dims){1, {0}};
    combine_with(m, sum->op, POD_FN_ADD);
    expect(p, sum);
}

/* The trips and the branch depend on an argument, so the host has to read device memory. */
static void add_data_dependent_flow(program *p)
{
    maker *m = &p->m;
    pod_value *x = input(p, TYPE(POD_I32, 40), any_bits), *trips = given(p, SCALAR(POD_I32, 5));
    pod_op loop = {.code = POD_OP_WHILE}, branch = {.code = POD_OP_CASE};
    POD_PUSH(arena, &loop.operands, trips);
    POD_PUSH(arena, &loop.operands, x);
    maker test = region_of(m, &loop, &trips->type, 1), body = region_of(m, &loop, &trips->type, 1);
    pod_add_argument(&test.b, &x->type);
    yield(&test,
          pod_add_compare(&test.b, POD_GT, test.b.block->arguments.items[0], number(&test, 0)));
    pod_value *left = body.b.block->arguments.items[0],
              *carried = pod_add_argument(&body.b, &x->type);
    pod_value *one = number(&body, 1), *parity = pod_add_binary(&body.b, POD_FN_AND, left, one);
    POD_PUSH(arena, &branch.operands, parity);
    for (int i = 0; i < 2; i++) {
        maker r = region_of(&body, &branch, NULL, 0);
        yield(&r, pod_add_binary(&r.b, i ? POD_FN_MULTIPLY : POD_FN_ADD, carried, x));
    }
    yield(&body, pod_add_binary(&body.b, POD_FN_SUBTRACT, left, one));
    yield(&body, pod_add_result(m->b.graph, pod_add_draft(&body.b, &branch), &x->type));
    pod_op *op = pod_add_draft(&m->b, &loop);
    pod_add_result(m->b.graph, op, &trips->type);
    expect(p, pod_add_result(m->b.graph, op, &x->type));
}

void check_sharded_programs(void)
{
    static const char *const meshes[] = {"x=2,y=2", "x=3", "x=2,y=2,z=2"};
    static const int devices[] = {4, 3, 8};
    for (int i = 0; i < few_or_many(1, POD_COUNT(meshes)); i++) {
        program *p = new_program(meshes[i], devices[i]);
        p->m.random->state += i;
        for (int trial = 0; trial < few_or_many(2, 15); trial++)
            random_graph_extend(p->m.b.graph, p->m.random);
        add_uneven_sum(p);
        add_data_dependent_flow(p);
        check_sharded(p, NULL);
    }
}

typedef struct exchange {
    pod_collective_kind kind;
    pod_function reducer;
    pod_dtype dtype;
    int64_t columns;
} exchange;

static pod_value *add_collective(maker *m, const exchange *e, pod_groups groups, pod_value *x)
{
    pod_collective_op *c = POD_NEW(arena, pod_collective_op, 1);
    int *targets = POD_NEW(arena, int, groups.size);
    for (int i = 0; i < groups.size; i++)
        targets[i] = i == 1 ? POD_NO_MEMBER : (i + 1) % groups.size;
    *c = (pod_collective_op){.kind = e->kind,
                             .groups = groups,
                             .reducer = e->reducer,
                             .targets = e->kind == POD_PERMUTE ? targets : NULL};
    pod_type type = x->type;
    if (e->kind == POD_REDUCE_SCATTER || e->kind == POD_ALL_TO_ALL)
        type.dims[0] /= c->split[0] = groups.size;
    if (e->kind == POD_ALL_GATHER || e->kind == POD_ALL_TO_ALL)
        type.dims[1] *= c->concat[1] = groups.size;
    pod_value *result = make(m, POD_OP_COLLECTIVE, OPERANDS(x), &type);
    result->op->collective = c;
    return result;
}

/* No order of their sums or products changes a bit, so the plain reference serves. */
static pod_tensor zeros_and_ones(pod_type type, pod_random *random)
{
    return whole_numbers(type, 0, 1, random);
}

static bool rounds(const exchange *e)
{
    return (e->kind == POD_ALL_REDUCE || e->kind == POD_REDUCE_SCATTER) &&
           !pod_dtype_is_integer(e->dtype) && e->reducer != POD_FN_MAXIMUM;
}

/* Each device has rows of its own, and gives its result as rows of the whole. */
static void add_exchange(program *p, const exchange *e, unsigned axes, filler *fill)
{
    maker *m = &p->m;
    const pod_mesh *mesh = m->b.graph->mesh;
    pod_axes along = pod_axes_of_mask(axes);
    pod_groups groups = pod_mesh_groups(arena, mesh, &along);
    pod_spec *rows = POD_NEW(arena, pod_spec, 1);
    rows->dims[0] = pod_axes_of_mask(pod_all_axes_mask(mesh));
    pod_manual *manual = POD_NEW(arena, pod_manual, 1);
    *manual = (pod_manual){rows->dims[0], rows, rows};

    pod_type shard = TYPE(e->dtype, 3 * groups.size, e->columns), whole = shard;
    whole.dims[0] *= mesh->device_count;
    pod_value *x = input(p, whole, fill);
    x->spec = rows;
    pod_op draft = {.code = POD_OP_MANUAL_COMPUTATION, .manual = manual};
    POD_PUSH(arena, &draft.operands, x);
    maker r = region_of(m, &draft, &shard, 1);
    pod_value *received = add_collective(&r, e, groups, r.b.block->arguments.items[0]);
    yield(&r, received);
    whole = received->type;
    whole.dims[0] *= mesh->device_count;
    expect_within(p, pod_add_result(m->b.graph, pod_add_draft(&m->b, &draft), &whole),
                  (leeway){.follows_cpu = fill == sprinkled});
    p->expectations.items[p->expectations.count - 1].label =
        pod_format(arena, "%s of %s in groups of %d", pod_collective_names[e->kind],
                   pod_type_format(arena, &shard), groups.size);
}

static void check_exchanges(const char *mesh, int devices, const char *algorithm)
{
    static const exchange cases[] = {{POD_ALL_REDUCE, POD_FN_ADD, POD_F32, 37},
                                     {POD_ALL_REDUCE, POD_FN_ADD, POD_I4, 7},
                                     {POD_ALL_REDUCE, POD_FN_ADD, POD_F32, 0},
                                     {POD_REDUCE_SCATTER, POD_FN_ADD, POD_BF16, 64},
                                     {POD_REDUCE_SCATTER, POD_FN_MAXIMUM, POD_F32, 5},
                                     {POD_ALL_GATHER, POD_FN_ADD, POD_BF16, 33},
                                     {POD_ALL_GATHER, POD_FN_ADD, POD_U2, 5},
                                     {POD_ALL_TO_ALL, POD_FN_ADD, POD_F32, 16},
                                     {POD_ALL_TO_ALL, POD_FN_ADD, POD_F6E2M3FN, 3},
                                     {POD_PERMUTE, POD_FN_ADD, POD_C128, 3},
                                     {POD_BROADCAST, POD_FN_ADD, POD_U8, 101},
                                     /* Only the full suite goes on. */
                                     {POD_ALL_REDUCE, POD_FN_MULTIPLY, POD_C64, 3},
                                     {POD_ALL_REDUCE, POD_FN_XOR, POD_BOOL, 9},
                                     {POD_ALL_REDUCE, POD_FN_ADD, POD_F32, 3001},
                                     {POD_REDUCE_SCATTER, POD_FN_MINIMUM, POD_U64, 2},
                                     {POD_REDUCE_SCATTER, POD_FN_ADD, POD_F8E4M3FN, 11}};
    program *p = new_program(mesh, devices);
    for (int i = 0; i < few_or_many(11, POD_COUNT(cases)); i++) {
        for (unsigned axes = 2; axes <= 3; axes++)
            add_exchange(p, &cases[i], axes, rounds(&cases[i]) ? sprinkled : any_bits);
        if (rounds(&cases[i]))
            add_exchange(p, &cases[i], 3, zeros_and_ones);
    }
    check_sharded(p, algorithm);
}

void check_collectives(void)
{
    check_exchanges("x=2,y=3", 6, NULL);
    for (const pod_algorithm *a = pod_algorithms; a->name; a++)
        if (suite.is_full || strcmp(a->name, "ring") == 0 || strcmp(a->name, "tree") == 0)
            check_exchanges("x=2,y=4", 8, a->name);
}
