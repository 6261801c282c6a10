/* The ops that move elements about, alone and in fusions. They must keep every bit. */
#include "runtime/reference.h"
#include "tests/conformance/suite.h"

/* One type of each width. */
static const pod_dtype widths[] = {POD_F32, POD_BF16, POD_U8, POD_F64, POD_C128, POD_I4};

static pod_value *some_array(program *p, int trial, filler *fill)
{
    pod_type type =
        random_type(widths[trial % POD_COUNT(widths)], 1 + below(&p->m, 3), 7, p->m.random);
    type.dims[below(&p->m, type.rank)] = below(&p->m, 2) ? 64 : 1 + below(&p->m, 150);
    return input(p, type, fill);
}

static void add_transpose(program *p, pod_type type, pod_dims order)
{
    pod_value *x = input(p, type, any_bits);
    for (int d = 0; d < type.rank; d++)
        type.dims[d] = x->type.dims[order.at[d]];
    pod_value *turned = make(&p->m, POD_OP_TRANSPOSE, OPERANDS(x), &type);
    turned->op->dims = order;
    expect(p, turned);
}

static void add_empty_arrays(program *p)
{
    maker *m = &p->m;
    pod_value *none = input(p, TYPE(POD_F32, 3, 0), any_bits);
    pod_value *some = input(p, TYPE(POD_F32, 3, 5), any_bits);
    expect(p, pod_add_binary(&m->b, POD_FN_ADD, none, none));
    expect(p, pod_add_concatenate(&m->b, (pod_value *[]){none, some, none, some}, 4, 1));
    expect(p, pod_add_pad(&m->b, none, 1, 2, 1));
    expect(p, pod_add_slice(&m->b, some, 1, 5, 5));
    expect(p, make(m, POD_OP_DYNAMIC_UPDATE_SLICE, OPERANDS(some, none, number(m, 0), number(m, 9)),
                   &some->type));
}

void check_movement(void)
{
    static random_family *const families[] = {random_broadcast, random_reshape, random_transpose,
                                              random_reverse,   random_slice,   random_concatenate,
                                              random_pad};
    program *p = new_program("x=1", 1);
    for (int trial = 0; trial < few_or_many(14, 420); trial++) {
        expect(p, families[trial % POD_COUNT(families)](&p->m, some_array(p, trial, any_bits)));
        fill_arguments(p, any_bits);
    }
    add_transpose(p, TYPE(POD_F32, 67, 131), (pod_dims){2, {1, 0}});
    add_transpose(p, TYPE(POD_BF16, 3, 64, 2, 96), (pod_dims){4, {0, 3, 2, 1}});
    add_transpose(p, TYPE(POD_U8, 2, 1, 2, 3, 1, 2, 2, 1, 2, 3, 2, 2),
                  random_order(POD_MAX_RANK, p->m.random));
    add_empty_arrays(p);
    for (int i = 0; i < few_or_many(3, POD_COUNT(widths)); i++)
        expect(p, iota(&p->m, &TYPE(widths[i], 3, 300), i > 0));
    pod_value *x = some_array(p, 0, any_bits),
              *table = make(&p->m, POD_OP_CONSTANT, NULL, 0, &x->type);
    table->op->constant = any_bits(x->type, p->m.random);
    expect(p, table);
    expect(p, make(&p->m, POD_OP_COPY, OPERANDS(x), &x->type));
    expect(p, make(&p->m, POD_OP_TRANSFER, OPERANDS(x), &x->type));
    check_program(p);
}

/* An array that no later op needs, so that an update of it works in place. */
static pod_value *dying(program *p, pod_value *x)
{
    pod_value *copy = make(&p->m, POD_OP_REVERSE, OPERANDS(x), &x->type);
    copy->op->dims = (pod_dims){1, {0}};
    return random_barrier(&p->m, copy);
}

/* Many updates go to each row, so the order of their sums shows. */
static void add_embedding(program *p, pod_type table, pod_dtype index_dtype, int tokens,
                          pod_function reducer)
{
    static const pod_indexing rows = {.offset_dims = {1, {1}},
                                      .collapsed_dims = {1, {0}},
                                      .start_index_map = {1, {0}},
                                      .index_vector_dim = 1};
    maker *m = &p->m;
    pod_tensor places = whole_numbers(TYPE(index_dtype, tokens), -1, (int)table.dims[0], m->random);
    pod_store_real(index_dtype, places.data, 1, INFINITY);
    pod_store_real(index_dtype, places.data, 2, -INFINITY);
    pod_value *x = input(p, table, ordinary), *indices = given(p, places);
    pod_type picked = TYPE(table.dtype, tokens, table.dims[1]);
    pod_value *gathered = make(m, POD_OP_GATHER, OPERANDS(x, indices), &picked);
    pod_value *target = dying(p, x), *updates = input(p, picked, sprinkled);
    pod_value *scattered = make(m, POD_OP_SCATTER, OPERANDS(target, indices, updates), &table);
    gathered->op->indexing = scattered->op->indexing = &rows;
    combine_with(m, scattered->op, reducer);
    expect(p, gathered);
    expect(p, scattered);
}

/* The update is a part of the array that it overwrites, which a kernel must read first. */
static void add_shift_in_place(program *p)
{
    maker *m = &p->m;
    pod_value *x = dying(p, input(p, TYPE(POD_F32, 3000), any_bits));
    pod_value *part = pod_add_slice(&m->b, x, 0, 0, 2900), *start = given(p, SCALAR(POD_I64, 7));
    expect(p, make(m, POD_OP_DYNAMIC_UPDATE_SLICE, OPERANDS(x, part, start), &x->type));
    pod_value *square = dying(p, input(p, TYPE(POD_F32, 40, 40), ordinary));
    pod_value *turned = make(m, POD_OP_TRANSPOSE, OPERANDS(square), &square->type);
    turned->op->dims = (pod_dims){2, {1, 0}};
    expect(p, pod_add_binary(&m->b, POD_FN_SUBTRACT, square, turned));
}

void check_indexing(void)
{
    program *p = new_program("x=1", 1);
    for (int trial = 0; trial < few_or_many(9, 300); trial++) {
        pod_value *x = some_array(p, trial / 3, sprinkled);
        random_family *family =
            trial % 3 ? random_gather_or_scatter : random_dynamic_slice_or_update;
        expect(p, family(&p->m, trial % 2 ? dying(p, x) : x));
        expect(p, x); /* which must not have changed */
    }
    add_embedding(p, TYPE(POD_F32, 50, 36), POD_I32, 700, POD_FN_ADD);
    add_embedding(p, TYPE(POD_BF16, 9, 1), POD_U64, 3000, POD_FN_SELECT);
    if (suite.is_full) {
        add_embedding(p, TYPE(POD_BF16, 3000, 129), POD_I64, 5000, POD_FN_ADD);
        add_embedding(p, TYPE(POD_BF16, 20, 128), POD_I32, 2500, POD_FN_ADD);
        add_embedding(p, TYPE(POD_C64, 100, 3), POD_I8, 40, POD_FN_MULTIPLY);
    }
    add_shift_in_place(p);
    check_program(p);
}

/* Ops that move elements, one after another, on arrays that are long enough for vector loads. */
static void add_moves(program *p, pod_dtype dtype)
{
    static random_family *const families[] = {
        random_reshape, random_transpose, random_transpose,
        random_reverse, random_slice,     random_concatenate,
        random_pad,     random_roll,      random_dynamic_slice_or_update,
        binary};
    maker *m = &p->m;
    pod_type type = TYPE(dtype, 8, 8, 8);
    for (int d = 0; d < type.rank; d++)
        type.dims[d] += 4 * below(m, 7);
    pod_value *x = input(p, type, ordinary);
    for (int ops = 2 + below(m, 5); ops > 0 && pod_type_elements(&x->type) < 50000; ops--) {
        int dim = below(m, x->type.rank), margin = 4 * below(m, 3);
        x = below(m, 5) ? families[below(m, POD_COUNT(families))](m, x)
                        : pod_add_pad(&m->b, x, dim, margin, 8 - margin);
        if (pod_type_elements(&x->type) == 0)
            break;
        if (!below(m, 6))
            expect(p, x);
    }
    expect(p, below(m, 3) ? x : random_reduce(m, x));
}

/* Each element of the last step depends on 2^steps paths to the input. */
static void add_exponential_paths(program *p, int steps)
{
    maker *m = &p->m;
    pod_value *x = input(p, TYPE(POD_I32, 2, 3, 4, 5), any_bits);
    for (int step = 0; step < steps; step++) {
        pod_value *turned = make(m, POD_OP_RESHAPE, OPERANDS(random_transpose(m, x)), &x->type);
        x = pod_add_binary(&m->b, POD_FN_SUBTRACT, turned, random_reverse(m, x));
    }
    expect(p, x);
}

static void add_many_pieces(program *p, pod_type type, int count, int dim)
{
    pod_value **pieces = POD_NEW(arena, pod_value *, count);
    for (int i = 0; i < count; i++)
        pieces[i] = input(p, type, any_bits);
    expect(p, pod_add_concatenate(&p->m.b, pieces, count, dim));
}

/* The exponential of a scalar, which a long loop should not compute for each element. */
static void add_costly_scalar(program *p)
{
    pod_value *x = given(p, SCALAR(POD_F32, 0.3));
    pod_value *grown = make(&p->m, POD_OP_ELEMENTWISE, OPERANDS(x), &x->type);
    grown->op->elementwise.function = POD_FN_EXPONENTIAL;
    expect(p, pod_add_binary(&p->m.b, POD_FN_MULTIPLY, input(p, TYPE(POD_F32, 1 << 15), ordinary),
                             grown));
}

/* The terms of its index sum to less than 0 before the constant is added. */
static void add_mirrored_sum(program *p)
{
    pod_value *x = input(p, TYPE(POD_F32, 16, 28, 12), ordinary);
    pod_value *mirrored = make(&p->m, POD_OP_REVERSE, OPERANDS(x), &x->type);
    mirrored->op->dims = (pod_dims){2, {0, 2}};
    pod_value *padded = pod_add_pad(&p->m.b, mirrored, 2, 4, 4);
    expect(p, pod_add_binary(&p->m.b, POD_FN_ADD, padded, input(p, padded->type, ordinary)));
}

void check_fusions(void)
{
    program *p = new_program("x=1", 1);
    for (int trial = 0; trial < few_or_many(8, 200); trial++) {
        pod_type type = random_type(POD_F32, 2, 9, p->m.random);
        type.dims[type.rank++] = trial % 2 ? 32 : 1 + below(&p->m, 50);
        random_chain(p->m.b.graph, type, p->m.random);
    }
    fill_arguments(p, ordinary);
    for (int trial = 0; trial < few_or_many(4, 200); trial++)
        add_moves(p, widths[trial % 3]);
    add_mirrored_sum(p);
    add_many_pieces(p, TYPE(POD_BF16, 3, 2), 130, 1);
    if (suite.is_full) {
        add_many_pieces(p, TYPE(POD_BF16, 40, 1024), 6, 1);
        add_exponential_paths(p, 30);
        add_costly_scalar(p);
    }
    check_program(p);
}

void check_checks(void)
{
    program *p = new_program("x=1", 1);
    pod_value *x = given(p, TENSOR(TYPE(POD_F32, 3), 1, 2, 3));
    pod_value *doubled = pod_add_binary(&p->m.b, POD_FN_ADD, x, x);
    pod_add_op(&p->m.b, POD_OP_CHECK, OPERANDS(doubled, given(p, TENSOR(x->type, 2, 4, 6))));
    expect(p, doubled);
    check_program(p);

    p->inputs.items[1] = TENSOR(x->type, 2, 5, 6);
    pod_reference_run run = {.graph = p->m.b.graph,
                             .compute = compute_for(NULL, POD_SUMS_EXACT, POD_NUMERICS_TPU, 1)};
    pod_tensor *results;
    CHECK_FAILS(pod_run_reference(arena, &run, p->inputs.items, &results, &err), POD_ECHECK,
                "at [1] got 4, wanted 5");
}
