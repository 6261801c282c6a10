/* Reductions, windows and sorts, whose order docs/numerics.md fixes, and random bits. Their lengths
 * lie on both sides of 32, of a block's threads and of what a block can hold. */
#include "tests/conformance/suite.h"

static const pod_dtype dtypes[] = {POD_F32, POD_BF16, POD_I32,   POD_F16,
                                   POD_F64, POD_U8,   POD_F8E5M2};

typedef struct reduction {
    pod_type type;
    pod_dims dims;
    pod_function reducer;
} reduction;

static void add_reduction(program *p, const reduction *r)
{
    pod_type type = {.dtype = r->type.dtype};
    for (int d = 0; d < r->type.rank; d++)
        if (pod_dims_find(&r->dims, d) < 0)
            type.dims[type.rank++] = r->type.dims[d];
    pod_value *x = input(p, r->type, pod_type_elements(&type) > 8 ? sprinkled : ordinary);
    pod_value *result = make(&p->m, POD_OP_REDUCE, OPERANDS(x, number_for(&p->m, &type, 1)), &type);
    result->op->dims = r->dims;
    combine_with(&p->m, result->op, r->reducer);
    expect(p, result);
}

static pod_value *some_array(program *p, int trial, int longest)
{
    pod_dtype dtype = dtypes[trial % POD_COUNT(dtypes)];
    pod_type type = random_type(dtype, 1 + below(&p->m, 3), 6, p->m.random);
    int length = 1 + below(&p->m, longest);
    type.dims[below(&p->m, type.rank)] = length;
    return input(p, type, trial % 2 ? sprinkled : ordinary);
}

void check_reductions(void)
{
    static const reduction cases[] = {{{POD_F32, 2, {70, 32}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_BF16, 2, {70, 33}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_F32, 2, {9, 1024}}, {1, {1}}, POD_FN_MAXIMUM},
                                      {{POD_F32, 2, {3, 5003}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_F32, 2, {777, 45}}, {1, {0}}, POD_FN_ADD},
                                      {{POD_F32, 1, {300001}}, {1, {0}}, POD_FN_ADD},
                                      {{POD_F32, 2, {5, 1500}}, {1, {1}}, POD_FN_SUBTRACT},
                                      {{POD_BOOL, 3, {40, 3, 9}}, {2, {0, 2}}, POD_FN_XOR},
                                      {{POD_F32, 2, {4, 0}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_C128, 2, {2, 2100}}, {1, {1}}, POD_FN_ADD},
                                      /* Only the full suite goes on. */
                                      {{POD_F32, 2, {40001, 3}}, {1, {0}}, POD_FN_SUBTRACT},
                                      {{POD_BF16, 2, {2, 1 << 17}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_F32, 2, {4100, 64}}, {1, {0}}, POD_FN_ADD},
                                      {{POD_BF16, 3, {3, 100, 36}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_F32, 2, {301, 12}}, {1, {1}}, POD_FN_SUBTRACT},
                                      {{POD_F32, 2, {301, 1000}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_F32, 2, {20, 400}}, {1, {0}}, POD_FN_ADD},
                                      {{POD_I64, 3, {33, 65, 34}}, {1, {1}}, POD_FN_MULTIPLY},
                                      {{POD_F32, 2, {0, 4}}, {1, {1}}, POD_FN_ADD},
                                      {{POD_I4, 2, {3, 100}}, {0, {0}}, POD_FN_ADD}};
    program *p = new_program("x=1", 1);
    for (int i = 0; i < few_or_many(10, POD_COUNT(cases)); i++)
        add_reduction(p, &cases[i]);
    for (int trial = 0; trial < few_or_many(4, 200); trial++) {
        pod_value *x = some_array(p, trial, trial % 4 ? 300 : 9000);
        expect(p, (trial % 3 ? random_reduce : random_argmax)(&p->m, x));
    }
    check_program(p);
}

static void add_cumulative(program *p, pod_type type, int dim, bool is_reversed,
                           pod_function reducer)
{
    pod_window *window = POD_NEW(arena, pod_window, 1);
    for (int d = 0; d < type.rank; d++)
        window->dims[d] = (pod_window_dim){1, 1, 0, 0, 1, 1, false};
    window->dims[dim].size = type.dims[dim];
    *(is_reversed ? &window->dims[dim].high : &window->dims[dim].low) = type.dims[dim] - 1;
    pod_value *x = input(p, type, ordinary);
    pod_value *initial = number_for(&p->m, &type, reducer == POD_FN_ADD ? 0 : -INFINITY);
    pod_value *result = make(&p->m, POD_OP_REDUCE_WINDOW, OPERANDS(x, initial), &type);
    result->op->window = window;
    combine_with(&p->m, result->op, reducer);
    expect(p, result);
}

void check_windows(void)
{
    program *p = new_program("x=1", 1);
    for (int trial = 0; trial < few_or_many(6, 120); trial++)
        expect(p, random_pool(&p->m, some_array(p, trial, 40)));
    add_cumulative(p, TYPE(POD_F32, 3, 1500), 1, false, POD_FN_ADD);
    add_cumulative(p, TYPE(POD_BF16, 33, 5), 0, true, POD_FN_ADD);
    if (suite.is_full) {
        add_cumulative(p, TYPE(POD_F32, 32, 5), 0, false, POD_FN_ADD);
        add_cumulative(p, TYPE(POD_F64, 70001), 0, true, POD_FN_ADD);
        add_cumulative(p, TYPE(POD_F32, 256), 0, false, POD_FN_ADD);
        add_cumulative(p, TYPE(POD_F32, 257, 2), 0, true, POD_FN_ADD);
        add_cumulative(p, TYPE(POD_F32, 40), 0, false, POD_FN_SUBTRACT); /* padding counts */
        add_cumulative(p, TYPE(POD_I32, 2, 100, 3), 1, false, POD_FN_MAXIMUM);
    }
    check_program(p);
}

/* The places show whether it is stable. Without the total order, NaN makes the order no order. */
static void add_sort(program *p, pod_type type, int dim, bool is_total_order)
{
    maker *m = &p->m;
    pod_type places = pod_retype(&type, POD_I32);
    pod_value *keys = input(p, type, sprinkled);
    pod_op *op = make(m, POD_OP_SORT, OPERANDS(keys, iota(m, &places, dim)), &type)->op;
    op->dim = dim;
    maker r = region_of(m, op, &(pod_type){.dtype = type.dtype}, 2);
    pod_value **sides = r.b.block->arguments.items;
    pod_value *is_less = pod_add_compare(&r.b, POD_LT, sides[0], sides[1]);
    is_less->op->elementwise.is_total_order = is_total_order;
    yield(&r, is_less);
    for (int i = 0; i < 2; i++)
        pod_add_argument(&r.b, &(pod_type){.dtype = POD_I32});
    expect(p, pod_add_result(m->b.graph, op, &places));
}

static void add_top_k(program *p, pod_type type, int k)
{
    pod_value *x = input(p, type, sprinkled);
    type.dims[type.rank - 1] = k;
    pod_type places = pod_retype(&type, POD_I32);
    expect(p, pod_add_result(p->m.b.graph, make(&p->m, POD_OP_TOP_K, OPERANDS(x), &type)->op,
                             &places));
}

void check_sorts(void)
{
    program *p = new_program("x=1", 1);
    add_sort(p, TYPE(POD_F32, 2, 2500), 1, true);
    add_sort(p, TYPE(POD_BF16, 3, 37, 5), 1, false);
    add_top_k(p, TYPE(POD_F32, 70, 8), 2);
    add_top_k(p, TYPE(POD_BF16, 2, 3001), 50);
    if (suite.is_full) {
        add_sort(p, TYPE(POD_F64, 70001), 0, true);
        add_sort(p, TYPE(POD_F32, 6145, 2), 0, false); /* just too long for a GPU's block */
        add_sort(p, TYPE(POD_F32, 6144), 0, false);
        add_sort(p, TYPE(POD_I16, 300, 1), 1, false);
        add_sort(p, TYPE(POD_I8, 0, 5), 1, false);
        add_top_k(p, TYPE(POD_F16, 2, 7000), 513);
        add_top_k(p, TYPE(POD_I8, 9000), 512);
        add_top_k(p, TYPE(POD_U64, 3, 100), 100);
        add_top_k(p, TYPE(POD_F8E4M3FNUZ, 50001), 1);
    }
    for (int trial = 0; trial < few_or_many(0, 60); trial++) {
        pod_value *x = some_array(p, trial, 700);
        expect(p, (trial % 3 ? random_sort : random_top_k)(&p->m, x));
    }
    check_program(p);
}

void check_random_bits(void)
{
    static const pod_type types[] = {{POD_U32, 2, {33, 31}}, {POD_U64, 1, {515}},
                                     {POD_U8, 3, {3, 4, 5}}, {POD_U16, 2, {7, 9}},
                                     {POD_U32, 0, {0}},      {POD_U32, 2, {0, 3}}};
    program *p = new_program("x=1", 1);
    for (int i = 0; i < few_or_many(2, POD_COUNT(types)); i++)
        for (pod_rng_algorithm algorithm = POD_RNG_THREE_FRY; algorithm <= POD_RNG_PHILOX;
             algorithm++) {
            pod_tensor state =
                any_bits(TYPE(POD_U64, algorithm == POD_RNG_PHILOX && i % 2 ? 3 : 2), p->m.random);
            pod_store_integer(POD_U64, state.data, 1, -5); /* so that the counter carries */
            pod_op *op =
                make(&p->m, POD_OP_RNG_BIT_GENERATOR, OPERANDS(given(p, state)), &state.type)->op;
            op->rng.algorithm = algorithm;
            expect(p, pod_add_result(p->m.b.graph, op, &types[i]));
        }
    check_program(p);
}
