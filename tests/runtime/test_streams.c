/* Random graphs of elementwise ops and reductions give the same bits when they are compiled into
 * streams as when each op is evaluated on its own: also for subnormals, NaNs, infinities and -0. */
#include "chip/cpu/ops/map.h"
#include "program/reducer.h"
#include "program/verify.h"
#include "runtime/reference.h"
#include "sharding/mesh.h"
#include "tests/chip/ops.h"

enum { SEEDS = 6000, MOST_OPS = 16 };

#define ANY_OF(m, choices) (choices)[below(m, POD_COUNT(choices))]

typedef struct maker {
    pod_builder builder;
    pod_random random;
    pod_type shape;
    pod_values made; /* of that shape */
    int rarity;      /* one element in so many is special */
    double scale;    /* of the others */
} maker;

static const pod_dtype dtypes[] = {POD_F32,  POD_F32,  POD_F32, POD_BF16, POD_BF16,
                                   POD_BF16, POD_BOOL, POD_I32, POD_U32,  POD_F16,
                                   POD_F64,  POD_C128, POD_U64};

static int below(maker *m, int64_t bound)
{
    return pod_random_below(&m->random, (int)bound);
}

static pod_tensor draw(maker *m, pod_type type)
{
    /* The products of the last few lie on both sides of the least normal number. */
    static const uint32_t specials[] = {0,          0x7f800000, 0x7fc00000, 0x7f810000, 0x7fffffff,
                                        0x7f800001, 0x7f7fffff, 0x3f808000, 0x3f818000, 1,
                                        0x00010000, 0x007fffff, 0x00800000, 0x00810000, 0x3f7fffff};
    pod_tensor tensor = pod_tensor_random(arena, &type, &m->random);
    bool is_float = type.dtype == POD_F32 || type.dtype == POD_BF16;
    for (int64_t i = 0; i < pod_type_elements(&type); i++) {
        if (is_float && below(m, m->rarity) == 0) {
            uint32_t bits = ANY_OF(m, specials) | (uint32_t)below(m, 2) << 31;
            pod_store_integer(type.dtype, tensor.data, i,
                              type.dtype == POD_F32 ? bits : bits >> 16);
        } else if (is_float && m->scale != 1) {
            pod_store_real(type.dtype, tensor.data, i, value_at(tensor, i) * m->scale);
        }
    }
    return tensor;
}

static pod_value *add(maker *m, pod_opcode code, pod_value **operands, int count, pod_type type)
{
    return pod_add_result(m->builder.graph, pod_add_op(&m->builder, code, operands, count), &type);
}

static pod_value *splat(maker *m, pod_type type, pod_tensor scalar)
{
    pod_value *value = add(m, POD_OP_CONSTANT, NULL, 0, type);
    value->op->constant = scalar;
    return value;
}

/* An argument that lacks some dimensions, and is repeated along them. */
static pod_value *repeated_argument(maker *m, pod_type type)
{
    pod_type small = {.dtype = type.dtype};
    pod_dims dims = {0};
    for (int d = 0; d < type.rank; d++)
        if (below(m, 2)) {
            dims.at[dims.count++] = d;
            small.dims[small.rank++] = type.dims[d];
        }
    pod_value *argument = pod_add_argument(&m->builder, &small);
    pod_value *value = add(m, POD_OP_BROADCAST_IN_DIM, &argument, 1, type);
    value->op->dims = dims;
    return value;
}

/* Mostly a recent value of that type, or else a new one. */
static pod_value *operand(maker *m, pod_dtype dtype)
{
    pod_type type = pod_retype(&m->shape, dtype);
    for (int i = m->made.count - 1; i >= 0; i--)
        if (m->made.items[i]->type.dtype == dtype && below(m, 2))
            return m->made.items[i];
    if (below(m, 4) == 0)
        return splat(m, type, draw(m, (pod_type){.dtype = dtype}));
    pod_value *value =
        below(m, 2) ? repeated_argument(m, type) : pod_add_argument(&m->builder, &type);
    POD_PUSH(arena, &m->made, value);
    return value;
}

static pod_value *map(maker *m, pod_function function, pod_value **operands, pod_dtype dtype)
{
    pod_value *y = add(m, POD_OP_ELEMENTWISE, operands, pod_functions[function].operand_count,
                       pod_retype(&m->shape, dtype));
    y->op->elementwise = (pod_elementwise){.function = function};
    return y;
}

static pod_value *compute(maker *m, pod_value *x)
{
    static const pod_function functions[] = {POD_FN_ADD,
                                             POD_FN_ADD,
                                             POD_FN_SUBTRACT,
                                             POD_FN_MULTIPLY,
                                             POD_FN_MULTIPLY,
                                             POD_FN_DIVIDE,
                                             POD_FN_MAXIMUM,
                                             POD_FN_MINIMUM,
                                             POD_FN_NEGATE,
                                             POD_FN_ABS,
                                             POD_FN_SQUARE,
                                             POD_FN_SQRT,
                                             POD_FN_RSQRT,
                                             POD_FN_EXPONENTIAL,
                                             POD_FN_LOGISTIC,
                                             POD_FN_TANH,
                                             POD_FN_LOG,
                                             POD_FN_SIGN,
                                             POD_FN_CLAMP,
                                             POD_FN_AND,
                                             POD_FN_OR,
                                             POD_FN_XOR,
                                             POD_FN_NOT,
                                             POD_FN_SHIFT_LEFT,
                                             POD_FN_SHIFT_RIGHT_LOGICAL};
    pod_dtype dtype = x->type.dtype;
    pod_function function = ANY_OF(m, functions);
    if (!pod_dtype_is(dtype, pod_functions[function].kinds) ||
        (function == POD_FN_ABS && dtype == POD_C128))
        return compute(m, x);
    pod_value *operands[] = {x, x, x};
    for (int i = 0, count = pod_functions[function].operand_count, own = below(m, count); i < count;
         i++)
        operands[i] = i == own ? x : operand(m, dtype);
    return map(m, function, operands, dtype);
}

static pod_value *convert(maker *m, pod_value *x)
{
    return map(m, POD_FN_CONVERT, &x, ANY_OF(m, dtypes));
}

static pod_value *compare(maker *m, pod_value *x)
{
    pod_value *y = map(m, POD_FN_COMPARE, (pod_value *[]){x, operand(m, x->type.dtype)}, POD_BOOL);
    y->op->elementwise.comparison = (pod_comparison)below(m, POD_LT + 1);
    y->op->elementwise.is_total_order = pod_dtype_is(x->type.dtype, POD_FLOATS) && !below(m, 4);
    return y;
}

static pod_value *choose(maker *m, pod_value *x)
{
    pod_value *predicate = operand(m, POD_BOOL), *other = operand(m, x->type.dtype);
    return map(m, POD_FN_SELECT, (pod_value *[]){predicate, x, other}, x->type.dtype);
}

static pod_value *rotate(maker *m, pod_value *x)
{
    pod_dtype dtype = x->type.dtype;
    pod_value *halves[2];
    for (int i = 0; i < 2; i++) {
        pod_value *by = splat(m, x->type, SCALAR(dtype, below(m, 36)));
        halves[i] = map(m, i ? POD_FN_SHIFT_RIGHT_LOGICAL : POD_FN_SHIFT_LEFT,
                        (pod_value *[]){x, by}, dtype);
    }
    return map(m, POD_FN_OR, halves, dtype);
}

static pod_value *play_with_bits(maker *m, pod_value *x)
{
    static const pod_dtype twins[POD_DTYPE_COUNT] = {
        [POD_F32] = POD_U32, [POD_U32] = POD_F32, [POD_BF16] = POD_F16, [POD_F16] = POD_BF16};
    pod_dtype dtype = x->type.dtype;
    if (dtype == POD_I32 || (dtype == POD_U32 && below(m, 2)))
        return rotate(m, x);
    if (dtype == POD_BOOL || pod_dtypes[dtype].bytes > 4)
        return convert(m, x);
    if (dtype == POD_U32 || below(m, 2))
        return add(m, POD_OP_BITCAST_CONVERT, &x, 1, pod_retype(&m->shape, twins[dtype]));
    pod_value *y = map(m, POD_FN_REDUCE_PRECISION, &x, dtype);
    y->op->elementwise.exponent_bits = 8;
    y->op->elementwise.mantissa_bits = below(m, 2) ? 7 : 23;
    return y;
}

static pod_value *reduce(maker *m, pod_value *x)
{
    static const pod_function reducers[] = {POD_FN_ADD,     POD_FN_ADD,     POD_FN_ADD,
                                            POD_FN_MAXIMUM, POD_FN_MINIMUM, POD_FN_MULTIPLY};
    pod_type type = {.dtype = x->type.dtype};
    pod_value *initial = splat(m, type, draw(m, type));
    pod_dims dims = {0};
    for (int d = 0; d < x->type.rank; d++)
        if (below(m, 2))
            type.dims[type.rank++] = x->type.dims[d];
        else
            dims.at[dims.count++] = d;
    pod_value *y = add(m, POD_OP_REDUCE, (pod_value *[]){x, initial}, 2, type);
    y->op->dims = dims;
    POD_PUSH(arena, &y->op->regions,
             pod_make_reducer(m->builder.graph, ANY_OF(m, reducers), type.dtype));
    return y;
}

/* Puts the value among others, as a scan does with the outputs of its trips. */
static pod_value *stack(maker *m, pod_value *x)
{
    pod_type whole = x->type, index = {.dtype = POD_I32};
    whole.dims[0] += 2;
    pod_value *start = splat(m, index, SCALAR(POD_I32, below(m, 4)));
    pod_value *operands[] = {pod_add_argument(&m->builder, &whole), x, start, start, start};
    return add(m, POD_OP_DYNAMIC_UPDATE_SLICE, operands, POD_COUNT(operands), whole);
}

/* A few are large enough for tables, threads and every way of reducing. */
static pod_type random_shape(maker *m, int seed)
{
    static const pod_type large[] = {{POD_F32, 3, {2, 3, 11111}},
                                     {POD_F32, 3, {1, 333, 203}},
                                     {POD_F32, 3, {601, 37, 3}},
                                     {POD_F32, 3, {2, 35, 1030}},
                                     {POD_F32, 3, {1, 9001, 8}}};
    if (seed % 25 == 0)
        return ANY_OF(m, large);
    return (pod_type){POD_F32, 3, {1 + below(m, 3), 1 + below(m, 12), 1 + below(m, 90)}};
}

static pod_graph *begin_graph(maker *m, int seed)
{
    pod_mesh *mesh;
    REQUIRE_OK(pod_mesh_parse(arena, "x=1", 1, &mesh, &err));
    pod_graph *graph = pod_graph_create(arena, mesh);
    *m = (maker){.builder = {graph, graph->main, NULL}, .random = {seed}};
    return graph;
}

static pod_graph *random_graph(maker *m, int seed)
{
    static pod_value *(*const moves[])(maker *, pod_value *) = {
        compute, compute, compute, compute, compute,
        compute, convert, compare, choose,  play_with_bits};
    static const int rarities[] = {2, 10, 1000000};
    static const double scales[] = {1, 1, 100, 0x1p-62, 0x1p-124};
    pod_graph *graph = begin_graph(m, seed);
    m->shape = random_shape(m, seed);
    m->rarity = ANY_OF(m, rarities);
    m->scale = ANY_OF(m, scales);
    for (int ops = 1 + below(m, seed % 25 ? MOST_OPS : 4); ops > 0; ops--) {
        bool goes_on = m->made.count > 0 && below(m, 4);
        pod_value *x = goes_on ? m->made.items[m->made.count - 1]
                               : operand(m, below(m, 2) ? POD_F32 : POD_BF16);
        pod_value *y = ANY_OF(m, moves)(m, x);
        POD_PUSH(arena, &m->made, y);
        if (ops == 1 || below(m, 4) == 0)
            POD_PUSH(arena, &graph->main->results,
                     below(m, 2) ? y : (below(m, 4) ? reduce : stack)(m, y));
    }
    REQUIRE_OK(pod_verify(graph, &err));
    return graph;
}

static void check_seed(int seed)
{
    maker m;
    pod_graph *graph = random_graph(&m, seed);
    const pod_block *block = graph->main;
    pod_mxu mxu = {.threads = 1, .numerics = below(&m, 3) ? POD_NUMERICS_TPU : POD_NUMERICS_IEEE};
    pod_tensor *inputs = POD_NEW(arena, pod_tensor, block->arguments.count), *got;
    pod_tensor *want = POD_NEW(arena, pod_tensor, graph->value_count);
    for (int i = 0; i < block->arguments.count; i++)
        inputs[i] = want[block->arguments.items[i]->id] = draw(&m, block->arguments.items[i]->type);
    for (int i = 0; i < block->ops.count; i++) {
        const pod_op *op = block->ops.items[i];
        pod_tensor operands[5];
        for (int k = 0; k < op->operands.count; k++)
            operands[k] = want[op->operands.items[k]->id];
        REQUIRE_OK(pod_evaluate(arena, &mxu, op, operands, &want[op->results.items[0]->id], &err));
    }
    pod_reference_run run = {
        .graph = graph, .compute = {&pod_cpu_backend, .threads = 1 + seed % 2 * 2, mxu.numerics}};
    REQUIRE_OK(pod_run_reference(arena, &run, inputs, &got, &err));
    for (int i = 0; i < block->results.count; i++)
        check_same(HERE, got[i], want[block->results.items[i]->id]);
}

static void compiling_does_not_show(void)
{
    pod_arena *outer = arena;
    for (int seed = 0; seed < SEEDS; seed++) {
        test_context("seed %d", seed);
        arena = pod_arena_child(outer);
        check_seed(seed);
        pod_arena_destroy(arena);
    }
    arena = outer;
}

/* The exponentials of the first two arguments lie so near a tie that one more fused step shows. */
static void fused_exponentials_round_alike(void)
{
    static const pod_function functions[] = {POD_FN_EXPONENTIAL, POD_FN_LOGISTIC, POD_FN_TANH};
    enum { COUNT = 1 << 18 };
    pod_type type = TYPE(POD_F32, COUNT);
    pod_tensor x = pod_tensor_alloc(arena, &type), want = pod_tensor_alloc(arena, &type), *got;
    for (uint32_t i = 0; i < COUNT; i++)
        ((uint32_t *)x.data)[i] = i * 16411;
    memcpy(x.data, (float[]){-0x1.d2259ap+3F, -0x1.eb218ep+5F}, 2 * sizeof(float));
    for (int f = 0; f < POD_COUNT(functions); f++) {
        maker m;
        pod_graph *graph = begin_graph(&m, 0);
        pod_value *argument = pod_add_argument(&m.builder, &type);
        m.shape = type;
        POD_PUSH(arena, &graph->main->results, map(&m, functions[f], &argument, POD_F32));
        pod_reference_run run = {.graph = graph,
                                 .compute = {&pod_cpu_backend, .threads = 1, POD_NUMERICS_IEEE}};
        REQUIRE_OK(pod_run_reference(arena, &run, &x, &got, &err));
        pod_map plain = pod_map_of(graph->main->ops.items[0], POD_NUMERICS_IEEE);
        pod_map_pairs(&plain, want.data, x.data, x.data, COUNT);
        CHECK_SAME(*got, want);
    }
}

TEST_MAIN(TEST(compiling_does_not_show), TEST(fused_exponentials_round_alike))
