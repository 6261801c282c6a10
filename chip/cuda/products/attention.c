/* Attention, in the tiles of chip/cpu/ops/attention.c. A first kernel finds each tile's queries and
 * keys, and each later step works on all the tiles of a round at once. A round has as many tiles as
 * keep its scores within a bound, and all rounds share their kernels and their temporaries. */
#include "base/units.h"
#include "chip/cuda/lowerings.h"
#include "chip/cuda/products/product.h"
#include "chip/cuda/scalar.h"

#include <inttypes.h>

/* The first four are also in device/attention.h. */
enum { TILE_SIDE = 128, SOFTMAX_LANES = 16, THREADS = 256, TILE_WORDS = 5 };
enum { MOST_SCORES = 1 << 25 };

typedef struct attention {
    pod_cuda_planner *p;
    const pod_attention *how;
    const pod_cuda_array *operands, *results;
    pod_attention_size size;
    pod_dtype dtype;
    bool tiles_keys;
    int64_t round_tiles, most_rows, most_keys; /* the shape of a round's scores */
    pod_cuda_argument positions, tiles, list;  /* the list is for tiles of keys */
    pod_cuda_argument scores, grads;           /* in f32 */
    pod_cuda_argument probabilities, score_grads;
} attention;

static pod_cuda_argument written(pod_cuda_argument argument)
{
    argument.is_written = true;
    return argument;
}

static pod_cuda_argument named(const char *name, pod_cuda_array array)
{
    return (pod_cuda_argument){.name = name, .array = array};
}

static const char *mask_text(const attention *a)
{
    return pod_format(a->p->arena,
                      "const pod_attention_mask mask = {positions, %" PRId64 ", %" PRId64
                      ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %s, %s};",
                      a->size.batch, a->size.group * a->size.queries, a->size.queries, a->size.keys,
                      a->how->window, a->how->is_chunked ? "true" : "false",
                      a->how->keys_met ? "true" : "false");
}

/* Given `batch`, the tile's number in its round: where its rows, its keys and its scores lie. */
static const char *tile_text(const attention *a)
{
    return pod_format(a->p->arena,
                      "const Index most_rows = %" PRId64 ", most_keys = %" PRId64 ";\n"
                      "const pod_attention_tile tile = tiles[batch];\n"
                      "Index head_row = tile.head * %" PRId64 ";\n"
                      "Index first_key = tile.head * %" PRId64 " + tile.first_key;\n"
                      "auto row_at = [=](Index i) {\nreturn head_row + %s;\n};\n"
                      "auto score_at = [=](Index i, Index key) {\n"
                      "return (batch * most_rows + i) * most_keys + key;\n};",
                      a->most_rows, a->most_keys, a->size.group * a->size.queries, a->size.keys,
                      a->tiles_keys ? "list[batch * most_rows + i]" : "(Index)tile.first_row + i");
}

static void add_step(const attention *a, const char *stem, const pod_cuda_text *text,
                     int64_t blocks, const pod_cuda_arguments *arguments)
{
    pod_cuda_kernel kernel = {
        .stem = stem, .header = "attention.h", .body = pod_cuda_body(text), .threads = THREADS};
    pod_cuda_call_named(a->p, kernel, blocks, arguments);
}

/* The round's first tile comes in a buffer, so that the text is the same for all rounds. */
static void find_tiles(const attention *a, int64_t first)
{
    pod_tensor start = {{.dtype = POD_I64}, POD_NEW(a->p->arena, int64_t, 1)};
    pod_store_integer(POD_I64, start.data, 0, first);
    pod_cuda_text text = {.arena = a->p->arena};
    pod_cuda_line(&text, "%s", mask_text(a));
    if (a->tiles_keys)
        pod_cuda_line(&text,
                      "pod_attention_tile tile = pod_tile_of_keys(mask, *start + blockIdx.x, "
                      "list + blockIdx.x * mask.rows);\n"
                      "if (threadIdx.x == 0) {\ntiles[blockIdx.x] = tile;\n}");
    else
        pod_cuda_line(&text,
                      "int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;\n"
                      "if (i < %" PRId64
                      ") {\ntiles[i] = pod_tile_of_queries(mask, *start + i);\n}",
                      a->round_tiles);
    add_step(a, "attention_tiles", &text,
             a->tiles_keys ? a->round_tiles : pod_ceil_div(a->round_tiles, THREADS),
             &(pod_cuda_arguments){{a->positions, named("start", pod_cuda_constant(a->p, start)),
                                    written(a->tiles), written(a->list)}});
}

/* ---- the products */

static int64_t width_of(pod_cuda_array array)
{
    return array.type.dims[array.type.rank - 1];
}

/* `sizes` narrows the product to its tile. */
static pod_cuda_product product_of(const attention *a, pod_cuda_array lhs, pod_cuda_array rhs,
                                   pod_cuda_array result, const char *sizes)
{
    return (pod_cuda_product){.stem = "attention_dot",
                              .header = "attention.h",
                              .dtype = a->dtype,
                              .result_dtype = result.type.dtype,
                              .arguments = {{named("lhs", lhs), named("rhs", rhs),
                                             written(named("result", result)), a->tiles, a->list}},
                              .setup = pod_format(a->p->arena, "%s\n%s", tile_text(a), sizes)};
}

/* Each of the tile's rows of one operand, times each of its keys' rows of another. */
static void multiply_rows_by_keys(const attention *a, pod_attention_operand of_rows,
                                  pod_attention_operand of_keys, pod_cuda_array result)
{
    pod_cuda_product product = product_of(a, a->operands[of_rows], a->operands[of_keys], result,
                                          "size.rows = tile.rows;\nsize.columns = tile.keys;");
    product.size =
        (pod_dot_size){a->round_tiles, a->most_rows, width_of(a->operands[of_keys]), a->most_keys};
    product.factors[POD_LHS] =
        (pod_cuda_factor){"return lhs[row_at(line) * size.depth + k];", true};
    product.factors[POD_RHS] =
        (pod_cuda_factor){"return rhs[(first_key + line) * size.depth + k];", true};
    product.store = "result[score_at(row, column)] = value;";
    pod_cuda_multiply(a->p, &product);
}

static void sum_over_keys(const attention *a, pod_cuda_array weights, pod_attention_operand operand)
{
    pod_cuda_product product = product_of(a, weights, a->operands[operand], a->results[0],
                                          "size.rows = tile.rows;\nsize.depth = tile.keys;");
    product.size =
        (pod_dot_size){a->round_tiles, a->most_rows, a->most_keys, width_of(*a->results)};
    product.factors[POD_LHS] = (pod_cuda_factor){"return lhs[score_at(line, k)];", true};
    product.factors[POD_RHS].load = "return rhs[(first_key + k) * size.columns + line];";
    product.store = "result[row_at(row) * size.columns + column] = value;";
    pod_cuda_multiply(a->p, &product);
}

static void sum_over_rows(const attention *a, pod_cuda_array weights, pod_attention_operand operand,
                          pod_cuda_array result)
{
    if (width_of(result) == 0)
        return;
    pod_cuda_product product = product_of(a, weights, a->operands[operand], result,
                                          "size.rows = tile.keys;\nsize.depth = tile.rows;");
    product.size = (pod_dot_size){a->round_tiles, a->most_keys, a->most_rows, width_of(result)};
    product.factors[POD_LHS].load = "return lhs[score_at(k, line)];";
    product.factors[POD_RHS].load = "return rhs[row_at(k) * size.columns + line];";
    product.store = "result[(first_key + row) * size.columns + column] = value;";
    pod_cuda_multiply(a->p, &product);
}

/* ---- the steps between them */

static const char *literal(const attention *a, double value)
{
    return pod_cuda_literal(a->p->arena, POD_F32, &(float){(float)value});
}

static const char *function_of_x(const attention *a, pod_function function)
{
    return pod_cuda_apply(a->p, &(pod_elementwise){.function = function}, POD_F32, POD_F32,
                          (const char *[]){"x", "x"});
}

/* Each row of scores has SOFTMAX_LANES threads. One that its tile lacks sees no keys. */
static pod_cuda_text begin_rows(const attention *a)
{
    const pod_attention *how = a->how;
    pod_cuda_text text = {.arena = a->p->arena};
    pod_cuda_line(&text, "typedef int64_t Index;\n%s", mask_text(a));
    int64_t blocks = pod_ceil_div(a->most_rows, THREADS / SOFTMAX_LANES);
    pod_cuda_line(&text, "Index batch = blockIdx.x / %" PRId64 ";\n%s", blocks, tile_text(a));
    pod_cuda_line(&text,
                  "Index i = (blockIdx.x %% %" PRId64 " * blockDim.x + threadIdx.x) / %d;\n"
                  "bool is_there = i < tile.rows;\npod_key_range seen = {};\n"
                  "if (is_there) {\nseen = mask.seen_in(tile, row_at(i) - head_row);\n}",
                  blocks, SOFTMAX_LANES);
    pod_cuda_line(&text, "auto score = [](float x) {\nx *= %s;",
                  literal(a, how->cap > 0 ? how->scale / how->cap : how->scale));
    if (how->cap > 0)
        pod_cuda_line(&text, "x = %s * %s;", function_of_x(a, POD_FN_TANH), literal(a, how->cap));
    pod_cuda_line(&text, "return x;\n};\nauto exponential = [](float x) {\nreturn %s;\n};",
                  function_of_x(a, POD_FN_EXPONENTIAL));
    pod_cuda_line(&text, "auto narrow = [](float x) {\nreturn %s;\n};",
                  pod_cuda_convert(a->p->arena, a->p->numerics, a->dtype, POD_F32, "x"));
    return text;
}

static int64_t row_blocks(const attention *a)
{
    return a->round_tiles * pod_ceil_div(a->most_rows, THREADS / SOFTMAX_LANES);
}

static void take_softmax(const attention *a)
{
    pod_cuda_text text = begin_rows(a);
    pod_cuda_line(&text, "auto logarithm = [](float x) {\nreturn %s;\n};",
                  function_of_x(a, POD_FN_LOG));
    pod_cuda_line(&text,
                  "float log_sum = pod_softmax_row(probabilities + score_at(i, 0), "
                  "scores + score_at(i, 0), is_there ? tile.keys : 0, seen, score, exponential, "
                  "logarithm, narrow);\n"
                  "if (is_there && threadIdx.x %% %d == 0) {\nlog_sums[row_at(i)] = log_sum;\n}",
                  SOFTMAX_LANES);
    add_step(a, "softmax", &text, row_blocks(a),
             &(pod_cuda_arguments){{a->positions, a->tiles, written(a->scores),
                                    written(a->probabilities),
                                    written(named("log_sums", a->results[1]))}});
}

/* A hidden score's gradient is a product with zero, as on the CPU, which may be -0 or NaN. */
static void differentiate_softmax(const attention *a)
{
    pod_cuda_text text = begin_rows(a);
    pod_cuda_line(&text,
                  "if (!is_there) {\nreturn;\n}\n"
                  "float log_sum = log_sums[row_at(i)], output_dot = output_dots[row_at(i)];\n"
                  "for (Index k = threadIdx.x %% %d; k < tile.keys; k += %d) {\n"
                  "float grad = grads[score_at(i, k)], probability = 0;\n"
                  "if (seen.first <= k && k < seen.end) {\n"
                  "float capped = score(scores[score_at(i, k)]), tangent = capped * %s;\n"
                  "grad = (grad - output_dot) * %s * (1 - tangent * tangent);\n"
                  "probability = exponential(capped - log_sum);\n}\n"
                  "score_grads[score_at(i, k)] = narrow(grad * probability);%s\n}",
                  SOFTMAX_LANES, SOFTMAX_LANES, literal(a, a->how->cap > 0 ? 1 / a->how->cap : 0),
                  literal(a, a->how->scale),
                  a->tiles_keys ? "\nprobabilities[score_at(i, k)] = narrow(probability);" : "");
    add_step(a, "softmax_grad", &text, row_blocks(a),
             &(pod_cuda_arguments){{a->positions, a->tiles, a->list, a->scores, a->grads,
                                    named("log_sums", a->operands[POD_LOG_SUM]),
                                    named("output_dots", a->operands[POD_OUTPUT_DOT]),
                                    written(a->score_grads), written(a->probabilities)}});
}

/* ---- the rounds */

static void add_round(const attention *a, int64_t first)
{
    find_tiles(a, first);
    multiply_rows_by_keys(a, POD_QUERY, POD_KEY, a->scores.array);
    if (a->how->pass == POD_FORWARD_PASS) {
        take_softmax(a);
        sum_over_keys(a, a->probabilities.array, POD_VALUE);
        return;
    }
    multiply_rows_by_keys(a, POD_OUTPUT_GRAD, POD_VALUE, a->grads.array);
    differentiate_softmax(a);
    if (!a->tiles_keys) {
        sum_over_keys(a, a->score_grads.array, POD_KEY);
        return;
    }
    sum_over_rows(a, a->score_grads.array, POD_QUERY, a->results[0]);
    sum_over_rows(a, a->probabilities.array, POD_OUTPUT_GRAD, a->results[1]);
}

static pod_cuda_argument like_scores(const attention *a, const char *name, pod_dtype dtype)
{
    pod_type type = {dtype, 3, {a->round_tiles, a->most_rows, a->most_keys}};
    return named(name, pod_cuda_temporary(a->p, type));
}

static void make_temporaries(attention *a)
{
    a->tiles = named(
        "tiles", pod_cuda_temporary(a->p, (pod_type){POD_I64, 2, {a->round_tiles, TILE_WORDS}}));
    a->tiles.record = "pod_attention_tile";
    if (a->tiles_keys)
        a->list =
            named("list",
                  pod_cuda_temporary(a->p, (pod_type){POD_I32, 2, {a->round_tiles, a->most_rows}}));
    a->scores = like_scores(a, "scores", POD_F32);
    if (a->how->pass != POD_QUERY_GRAD_PASS)
        a->probabilities = like_scores(a, "probabilities", a->dtype);
    if (a->how->pass != POD_FORWARD_PASS) {
        a->grads = like_scores(a, "grads", POD_F32);
        a->score_grads = like_scores(a, "score_grads", a->dtype);
    }
}

void pod_cuda_lower_attention(pod_cuda_planner *p, const pod_op *op, const pod_cuda_array *operands,
                              const pod_cuda_array *results)
{
    attention a = {.p = p,
                   .how = &op->attention,
                   .operands = operands,
                   .results = results,
                   .size =
                       pod_attention_size_of(&operands[POD_QUERY].type, &operands[POD_VALUE].type),
                   .dtype = operands[POD_QUERY].type.dtype,
                   .tiles_keys = op->attention.pass == POD_KEY_GRAD_PASS,
                   .positions = named("positions", operands[POD_POSITION])};
    int64_t rows = a.size.group * a.size.queries;
    a.most_rows = a.tiles_keys ? rows : pod_min(rows, TILE_SIDE);
    a.most_keys = a.tiles_keys ? pod_min(a.size.keys, TILE_SIDE) : a.size.keys;
    int64_t tiles = a.size.batch * pod_ceil_div(a.tiles_keys ? a.size.keys : rows, TILE_SIDE);
    int64_t rounds = pod_ceil_div(tiles, pod_max(1, MOST_SCORES / (a.most_rows * a.most_keys)));
    a.round_tiles = pod_ceil_div(tiles, rounds);
    make_temporaries(&a);
    for (int64_t first = 0; first < tiles; first += a.round_tiles)
        add_round(&a, first);
}
