/* What the MXU computes: dots, convolutions, ragged dots and attention. */
#include "tests/conformance/suite.h"

enum { MOST_PASSES = 6 };

/* Only sums in f32 may be reordered. */
static leeway reordering(pod_dtype dtype, int64_t depth)
{
    bool sums_in_f32 = pod_dtype_is(dtype, POD_FLOATS) && dtype != POD_F64;
    int passes = dtype == POD_F32 || dtype == POD_F16 ? MOST_PASSES : 1;
    return (leeway){.terms = sums_in_f32 ? passes * depth : 0};
}

/* Products of these fall on both sides of 2^-126, where sums are flushed. */
static pod_tensor tiny(pod_type type, pod_random *random)
{
    pod_tensor x = pod_tensor_random(arena, &type, random);
    for (int64_t i = 0; i < pod_type_elements(&type); i++) {
        int exponent = pod_random_below(random, 3) ? -62 : -62 - pod_random_below(random, 20);
        double value = pod_random_below(random, 3) ? value_at(x, i) : copysign(0.5, value_at(x, i));
        pod_store_real(type.dtype, x.data, i, ldexp(value, exponent));
    }
    return x;
}

/* Where the depth is minor and even, every other product is 2^-126 or its negative. Those between
 * lie on and beside 2^-150 and 2^-151, where the ways to flush a sum disagree. */
static pod_tensor at_flush_limit(pod_type type, pod_random *random)
{
    static const double small[] = {0x1p-75, 0x1p-76, 0x1.02p-75, 0x1.fep-77, 0x1.8p-76, 0};
    pod_tensor x = pod_tensor_random(arena, &type, random);
    for (int64_t i = 0; i < pod_type_elements(&type); i++) {
        double size = i % 2 ? 0x1p-63 : small[pod_random_below(random, POD_COUNT(small))];
        pod_store_real(type.dtype, x.data, i, copysign(size, value_at(x, i)));
    }
    return x;
}

/* Products of these are normal, but differences of them are not. */
static pod_tensor nearly_equal(pod_type type, pod_random *random)
{
    pod_tensor x = pod_tensor_random(arena, &type, random);
    for (int64_t i = 0; i < pod_type_elements(&type); i++)
        pod_store_real(type.dtype, x.data, i,
                       copysign(0x1p-57 + 0x1p-64 * pod_random_below(random, 3), value_at(x, i)));
    return x;
}

/* It has no subnormals, and one NaN of an unusual kind. */
static pod_tensor uniform(pod_type type, pod_random *random)
{
    pod_tensor x = pod_tensor_random(arena, &type, random);
    memset(x.data, 0xff, pod_dtypes[type.dtype].bytes);
    return x;
}

/* A matrix unit that kept one of the subnormals would multiply it by 2^100. */
static pod_tensor subnormal_or_huge(pod_type type, pod_random *random)
{
    pod_tensor x = pod_tensor_zeros(arena, &type);
    bool is_huge = type.dims[1] > type.dims[2];
    for (int64_t i = 0; is_huge && i < pod_type_elements(&type); i++)
        pod_store_real(type.dtype, x.data, i, 0x1p100);
    pod_store_real(type.dtype, x.data, pod_random_below(random, (int)pod_type_elements(&type)),
                   0x1p-127);
    return x;
}

typedef struct product {
    pod_dtype dtype, result_dtype;
    pod_dot_size size;
    filler *fill;
    pod_precision precision;
    bool is_transposed[2];
} product;

static pod_value *add_product(program *p, const product *c)
{
    pod_dot dot = {.batch = {{1, {0}}, {1, {0}}}, .precision = c->precision};
    pod_value *sides[2];
    for (int side = 0; side < 2; side++) {
        int summed = (side == POD_LHS) != c->is_transposed[side] ? 2 : 1;
        pod_type type = {c->dtype, 3, {c->size.batch}};
        type.dims[summed] = c->size.depth;
        type.dims[3 - summed] = side == POD_LHS ? c->size.rows : c->size.columns;
        dot.contracting[side] = (pod_dims){1, {summed}};
        sides[side] = input(p, type, c->fill);
    }
    pod_type type = pod_dot_type(&dot, &sides[0]->type, &sides[1]->type, c->result_dtype);
    pod_value *result = make(&p->m, POD_OP_DOT_GENERAL, sides, 2, &type);
    result->op->dot = dot;
    return result;
}

static void add_random_product(program *p, pod_dtype dtype)
{
    maker *m = &p->m;
    product c = {.dtype = dtype, .result_dtype = pod_dtype_is_integer(dtype) ? POD_I32 : POD_F32};
    c.result_dtype = pod_dtypes[dtype].bytes > 1 && (pod_dtypes[dtype].bytes > 4 || below(m, 2))
                         ? dtype
                         : c.result_dtype;
    c.size.batch = 1 + below(m, 2);
    int64_t *sizes[] = {&c.size.rows, &c.size.depth, &c.size.columns};
    for (int i = 0; i < POD_COUNT(sizes); i++)
        *sizes[i] = below(m, 3) ? 1 + below(m, below(m, 2) ? 9 : 140) : 16 << below(m, 4);
    c.fill = below(m, 2) ? sprinkled : ordinary;
    c.precision = below(m, 3);
    c.is_transposed[0] = below(m, 2);
    c.is_transposed[1] = below(m, 2);
    expect_within(p, add_product(p, &c), reordering(dtype, c.size.depth));
}

/* Several dimensions of each kind. A GPU's library can take the first pair as they lie, but not the
 * second. */
static void add_interleaved_products(program *p)
{
    static const struct {
        pod_type types[2];
        pod_dot dot;
    } cases[] = {
        {{{POD_BF16, 4, {2, 3, 41, 43}}, {POD_BF16, 4, {41, 1, 43, 9}}},
         {.contracting = {{2, {2, 3}}, {2, {0, 2}}}}},
        {{{POD_BF16, 5, {43, 2, 5, 3, 41}}, {POD_BF16, 6, {3, 41, 3, 43, 2, 4}}},
         {.batch = {{2, {3, 1}}, {2, {0, 4}}}, .contracting = {{2, {4, 0}}, {2, {1, 3}}}}}};
    for (int i = 0; i < POD_COUNT(cases); i++) {
        const pod_type *types = cases[i].types;
        pod_value *lhs = input(p, types[POD_LHS], uniform),
                  *rhs = input(p, types[POD_RHS], uniform);
        pod_type type = pod_dot_type(&cases[i].dot, &lhs->type, &rhs->type, POD_F32);
        pod_value *result = make(&p->m, POD_OP_DOT_GENERAL, OPERANDS(lhs, rhs), &type);
        result->op->dot = cases[i].dot;
        expect_within(p, result, reordering(POD_BF16, 41 * 43));
    }
}

void check_dots(void)
{
    static const product cases[] = {
        {POD_BF16, POD_F32, {1, 130, 35, 131}, sprinkled, POD_PRECISION_DEFAULT, {false, false}},
        {POD_BF16, POD_BF16, {2, 16, 64, 32}, ordinary, POD_PRECISION_DEFAULT, {true, true}},
        {POD_BF16, POD_F32, {1, 60, 6, 60}, tiny, POD_PRECISION_DEFAULT, {false, true}},
        {POD_F32, POD_F32, {1, 9, 33, 20}, sprinkled, POD_PRECISION_HIGHEST, {true, false}},
        {POD_I8, POD_I32, {1, 17, 70, 9}, any_bits, POD_PRECISION_DEFAULT, {false, false}},
        {POD_C64, POD_C64, {1, 5, 9, 7}, ordinary, POD_PRECISION_DEFAULT, {false, false}},
        {POD_BF16, POD_F32, {1, 3, 0, 4}, ordinary, POD_PRECISION_DEFAULT, {false, false}},
        {POD_BF16, POD_F32, {1, 20, 18, 30}, at_flush_limit, POD_PRECISION_DEFAULT, {false, true}},
        {POD_BF16, POD_BF16, {1, 5, 1701, 9}, uniform, POD_PRECISION_DEFAULT, {true, false}},
        /* A subnormal sends this one to a GPU's own kernel for the tensor cores. */
        {POD_BF16, POD_BF16, {1, 5, 1701, 9}, ordinary, POD_PRECISION_DEFAULT, {true, false}},
        /* Only the full suite goes on. */
        {POD_BF16, POD_F32, {1, 40, 2, 40}, at_flush_limit, POD_PRECISION_DEFAULT, {false, true}},
        {POD_BF16, POD_F32, {1, 70, 34, 70}, nearly_equal, POD_PRECISION_DEFAULT, {false, false}},
        /* These go to a GPU's library. */
        {POD_BF16,
         POD_F32,
         {2, 5, 1701, 70},
         subnormal_or_huge,
         POD_PRECISION_DEFAULT,
         {false, false}},
        {POD_F32,
         POD_F32,
         {1, 5, 1701, 9},
         subnormal_or_huge,
         POD_PRECISION_DEFAULT,
         {false, false}},
        {POD_BF16, POD_F32, {2, 9, 1700, 5}, uniform, POD_PRECISION_DEFAULT, {false, true}},
        {POD_F32, POD_F32, {2, 7, 1701, 5}, uniform, POD_PRECISION_HIGHEST, {true, true}},
        {POD_F16, POD_F16, {2, 7, 1701, 5}, uniform, POD_PRECISION_HIGH, {false, false}},
        {POD_F8E4M3FN, POD_BF16, {1, 7, 1701, 5}, ordinary, POD_PRECISION_DEFAULT, {false, true}},
        /* These fill a GPU with each of its larger tiles. */
        {POD_BF16, POD_F32, {132, 125, 9, 250}, tiny, POD_PRECISION_DEFAULT, {false, false}},
        {POD_BF16, POD_BF16, {132, 128, 16, 128}, uniform, POD_PRECISION_DEFAULT, {true, true}},
        {POD_F32, POD_F32, {132, 125, 31, 60}, sprinkled, POD_PRECISION_DEFAULT, {true, false}},
        {POD_BF16, POD_F32, {132, 60, 47, 64}, ordinary, POD_PRECISION_DEFAULT, {false, true}},
        {POD_BF16, POD_F32, {132, 30, 65, 7}, ordinary, POD_PRECISION_DEFAULT, {false, true}},
        {POD_F32, POD_F32, {1, 40, 5, 40}, tiny, POD_PRECISION_HIGH, {false, false}},
        {POD_BF16, POD_F32, {1, 1, 3001, 130}, ordinary, POD_PRECISION_DEFAULT, {false, false}},
        {POD_BF16, POD_BF16, {1, 256, 128, 384}, sprinkled, POD_PRECISION_DEFAULT, {false, true}},
        {POD_F32, POD_F32, {300, 2, 3, 2}, ordinary, POD_PRECISION_DEFAULT, {false, false}},
        {POD_F32, POD_F32, {1, 1, 70001, 1}, ordinary, POD_PRECISION_HIGH, {false, false}},
        {POD_F32, POD_F32, {1, 0, 3, 4}, ordinary, POD_PRECISION_DEFAULT, {false, false}}};
    program *p = new_program("x=1", 1);
    p->has_products = true;
    for (int i = 0; i < few_or_many(10, POD_COUNT(cases)); i++)
        expect_within(p, add_product(p, &cases[i]),
                      reordering(cases[i].dtype, cases[i].size.depth));
    pod_value *sums = add_product(p, &cases[0]), *bias = input(p, sums->type, ordinary);
    expect_within(
        p, pod_add_convert(&p->m.b, pod_add_binary(&p->m.b, POD_FN_ADD, sums, bias), POD_BF16),
        reordering(POD_BF16, cases[0].size.depth + 1));
    if (suite.is_full)
        add_interleaved_products(p);
    for (pod_dtype dtype = 0; suite.is_full && dtype < POD_DTYPE_COUNT; dtype++)
        for (int i = 0; i < (dtype >= POD_BF16 && dtype <= POD_F32 ? 6 : 1); i++)
            add_random_product(p, dtype);
    check_program(p);
}

/* It is large enough for a GPU's tiles, and each of its arrays has another layout. */
static void add_image_layer(program *p)
{
    pod_convolution *how = POD_NEW(arena, pod_convolution, 1);
    *how = (pod_convolution){.window = {{{3, 2, 1, 1, 1, 1, false}, {2, 1, 2, -1, 2, 3, true}}},
                             .input = {4, {0, 3, 1, 2}},
                             .kernel = {4, {0, 2, 3, 1}},
                             .output = {4, {1, 0, 3, 2}},
                             .feature_groups = 2,
                             .batch_groups = 1};
    pod_value *image = input(p, TYPE(POD_BF16, 3, 9, 8, 42), ordinary);
    pod_value *weights = input(p, TYPE(POD_BF16, 70, 2, 21, 3), ordinary);
    pod_value *y =
        make(&p->m, POD_OP_CONVOLUTION, OPERANDS(image, weights), &TYPE(POD_F32, 70, 3, 13, 5));
    y->op->convolution = how;
    expect_within(p, y, reordering(POD_BF16, 3 * 2 * 21));
}

void check_convolutions(void)
{
    static const pod_dtype dtypes[] = {POD_BF16, POD_F32, POD_I32, POD_BF16, POD_F64};
    program *p = new_program("x=1", 1);
    p->has_products = true;
    for (int trial = 0; trial < few_or_many(3, 60); trial++) {
        pod_dtype dtype = dtypes[trial % POD_COUNT(dtypes)];
        pod_type type = random_type(dtype, 3 + trial % 2, trial % 4 ? 8 : 24, p->m.random);
        pod_value *y = random_convolution(&p->m, input(p, type, trial % 2 ? ordinary : sprinkled));
        /* Constant weights may be negative, and then the magnitudes would be no bound. */
        pod_type kernel = *pod_operand_type(y->op, 1);
        y->op->operands.items[1] = input(p, kernel, ordinary);
        expect_within(p, y,
                      reordering(dtype, pod_type_elements(&kernel) /
                                            kernel.dims[y->op->convolution->kernel.at[0]]));
    }
    if (suite.is_full)
        add_image_layer(p);
    check_program(p);
}

/* The sizes include empty groups, negative ones, and too few or too many rows. */
static void add_ragged_dot(program *p, pod_dtype dtype, pod_ragged_size s, bool sums_rows)
{
    pod_type rows = TYPE(dtype, s.batch, s.lists, s.rows, s.columns);
    pod_type matrices = TYPE(dtype, s.batch, s.groups, s.depth, s.columns);
    pod_value *lhs = input(p, TYPE(dtype, s.batch, s.lists, s.rows, s.depth), ordinary);
    pod_value *rhs = input(p, sums_rows ? rows : matrices, sprinkled);
    pod_value *sizes = given(p, whole_numbers(TYPE(POD_I32, s.batch, s.lists, s.groups), -1,
                                              (int)(2 * s.rows / s.groups), p->m.random));
    pod_type type = pod_retype(sums_rows ? &matrices : &rows, dtype == POD_I8 ? POD_I32 : POD_F32);
    pod_value *result = make(&p->m, POD_OP_RAGGED_DOT, OPERANDS(lhs, rhs, sizes), &type);
    result->op->ragged_dot = (pod_ragged_dot){.batch_rank = 1, .sums_rows = sums_rows};
    expect_within(p, result, reordering(dtype, sums_rows ? s.lists * s.rows : s.depth));
}

void check_ragged_dots(void)
{
    program *p = new_program("x=1", 1);
    p->has_products = true;
    for (int sums_rows = 0; sums_rows < 2; sums_rows++) {
        add_ragged_dot(p, POD_BF16, (pod_ragged_size){2, 2, 70, 5, 9, 20, 0}, sums_rows);
        if (!suite.is_full)
            continue;
        add_ragged_dot(p, POD_F32, (pod_ragged_size){1, 1, 600, 3, 65, 130, 0}, sums_rows);
        add_ragged_dot(p, POD_I8, (pod_ragged_size){1, 3, 40, 40, 16, 8, 0}, sums_rows);
    }
    check_program(p);
}

/* Queries see up to their own place from the end; or random ranges of keys, of which some are
 * empty. */
static pod_tensor positions_for(program *p, const pod_attention *how, pod_attention_size s)
{
    if (how->keys_met)
        return whole_numbers(TYPE(POD_I32, s.batch, 2, s.queries), 0, (int)s.keys, p->m.random);
    pod_tensor last = pod_tensor_alloc(arena, &TYPE(POD_I32, s.queries));
    for (int i = 0; i < s.queries; i++)
        pod_store_integer(POD_I32, last.data, i, s.keys - s.queries + i);
    return last;
}

static void add_attention(program *p, pod_dtype dtype, pod_attention how, pod_attention_size s)
{
    pod_type rows = TYPE(POD_F32, s.batch, s.group, s.queries);
    const pod_type types[POD_ATTENTION_OPERANDS] = {
        [POD_QUERY] = TYPE(dtype, s.batch, s.group, s.queries, s.head_dim),
        [POD_KEY] = TYPE(dtype, s.batch, s.keys, s.head_dim),
        [POD_VALUE] = TYPE(dtype, s.batch, s.keys, s.value_dim),
        [POD_OUTPUT_GRAD] = TYPE(dtype, s.batch, s.group, s.queries, s.value_dim),
        [POD_LOG_SUM] = rows,
        [POD_OUTPUT_DOT] = rows};
    pod_value *operands[POD_ATTENTION_OPERANDS];
    for (int i = 0; i < POD_ATTENTION_OPERANDS; i++)
        operands[i] =
            i == POD_POSITION ? given(p, positions_for(p, &how, s)) : input(p, types[i], ordinary);
    for (how.pass = POD_FORWARD_PASS; how.pass <= POD_KEY_GRAD_PASS; how.pass++) {
        int count = how.pass == POD_FORWARD_PASS ? POD_OUTPUT_GRAD : POD_ATTENTION_OPERANDS;
        pod_op *op = pod_add_op(&p->m.b, POD_OP_ATTENTION, operands, count);
        op->attention = how;
        for (int i = 0; i < (how.pass == POD_QUERY_GRAD_PASS ? 1 : 2); i++)
            pod_add_result(p->m.b.graph, op, &types[pod_attention_result_like(how.pass, i)]);
        /* A score that is summed otherwise may round to the next bf16 on its way to the MXU. */
        expect_within(p, op->results.items[0], (leeway){.fast_share = 0x1p-7});
    }
}

void check_attention(void)
{
    program *p = new_program("x=1", 1);
    p->has_products = true;
    add_attention(p, POD_BF16, (pod_attention){.scale = 0.25},
                  (pod_attention_size){1, 2, 66, 131, 6, 5});
    if (suite.is_full) {
        add_attention(p, POD_F32, (pod_attention){.scale = 0.1, .window = 37, .cap = 2},
                      (pod_attention_size){2, 1, 150, 300, 64, 32});
        add_attention(p, POD_BF16, (pod_attention){.scale = 0.1, .window = 64, .is_chunked = true},
                      (pod_attention_size){2, 3, 1, 200, 130, 130});
        add_attention(p, POD_BF16, (pod_attention){.scale = 1, .sequence = 400, .keys_met = 200},
                      (pod_attention_size){2, 2, 40, 100, 3, 4});
    }
    check_program(p);
}
