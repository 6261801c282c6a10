/* Attention in tiles equals its definition in doubles, on sizes that span several tiles. */
#include "tests/chip/ops.h"

#include <math.h>

enum { HEADS = 2, GROUP = 2, QUERIES = 150, KEYS = 300, WIDTH = 4, VALUE_WIDTH = 3 };
enum { OUTPUT, LOG_SUM, OUTPUT_DOT, QUERY_GRAD, KEY_GRAD, VALUE_GRAD, RESULTS };

typedef struct trial {
    pod_attention how;
    pod_tensor in[POD_ATTENTION_OPERANDS], want[RESULTS];
} trial;

static double *wanted(const trial *t, int result, int64_t at)
{
    return (double *)t->want[result].data + at;
}

static double dot(pod_tensor a, int64_t a_row, pod_tensor b, int64_t b_row, int width)
{
    double sum = 0;
    for (int i = 0; i < width; i++)
        sum += value_at(a, a_row * width + i) * value_at(b, b_row * width + i);
    return sum;
}

static void add_row(const trial *t, int result, int64_t row, double factor, pod_tensor from,
                    int64_t from_row)
{
    int64_t width = from.type.dims[from.type.rank - 1];
    for (int i = 0; i < width; i++)
        *wanted(t, result, row * width + i) += factor * value_at(from, from_row * width + i);
}

static void attend(const trial *t, int row)
{
    int end = (int)value_at(t->in[POD_POSITION], row % QUERIES) + 1;
    int first = t->how.window && end > t->how.window ? end - (int)t->how.window : 0;
    int keys = row / (GROUP * QUERIES) * KEYS;
    double odds[KEYS], slopes[KEYS], sum = 0;
    for (int k = first; k < end; k++) {
        double score = t->how.scale * dot(t->in[POD_QUERY], row, t->in[POD_KEY], keys + k, WIDTH);
        double bent = t->how.cap ? tanh(score / t->how.cap) : 0;
        slopes[k] = t->how.scale * (1 - bent * bent);
        sum += odds[k] = exp(t->how.cap ? t->how.cap * bent : score);
    }
    for (int k = first; k < end; k++)
        add_row(t, OUTPUT, row, odds[k] / sum, t->in[POD_VALUE], keys + k);
    pod_tensor grad = t->in[POD_OUTPUT_GRAD];
    double output_dot = dot(t->want[OUTPUT], row, grad, row, VALUE_WIDTH);
    *wanted(t, LOG_SUM, row) = log(sum);
    *wanted(t, OUTPUT_DOT, row) = output_dot;
    for (int k = first; k < end; k++) {
        double score_grad = odds[k] / sum * slopes[k] *
                            (dot(grad, row, t->in[POD_VALUE], keys + k, VALUE_WIDTH) - output_dot);
        add_row(t, QUERY_GRAD, row, score_grad, t->in[POD_KEY], keys + k);
        add_row(t, KEY_GRAD, keys + k, score_grad, t->in[POD_QUERY], row);
        add_row(t, VALUE_GRAD, keys + k, odds[k] / sum, grad, row);
    }
}

static void check_pass(trial t, pod_attention_pass pass, int first_result, int count)
{
    pod_type types[2];
    for (int i = 0; i < count; i++) {
        types[i] = t.want[first_result + i].type;
        types[i].dtype = POD_F32;
    }
    int operands = pass == POD_FORWARD_PASS ? POD_OUTPUT_GRAD : POD_ATTENTION_OPERANDS;
    test_op op = op_of(POD_OP_ATTENTION, t.in, operands, types, count);
    op.op->attention = t.how;
    op.op->attention.pass = pass;
    const pod_tensor *got = run(op);
    for (int i = 0; i < count; i++) {
        int64_t wrong = 0;
        for (int64_t at = 0; at < pod_type_elements(&types[i]); at++)
            wrong += !(fabs(value_at(got[i], at) - *wanted(&t, first_result + i, at)) < 2e-5);
        CHECK_EQUAL(wrong, 0);
    }
    op.mxu.threads = 3;
    CHECK_SAME(run(op)[count - 1], got[count - 1]);
}

/* The queries are `step` apart, from `start`. */
static void check_attention(pod_attention how, int start, int step)
{
    static const pod_type shapes[RESULTS] = {
        [OUTPUT] = {POD_F32, 4, {HEADS, GROUP, QUERIES, VALUE_WIDTH}},
        [LOG_SUM] = {POD_F32, 3, {HEADS, GROUP, QUERIES}},
        [OUTPUT_DOT] = {POD_F32, 3, {HEADS, GROUP, QUERIES}},
        [QUERY_GRAD] = {POD_F32, 4, {HEADS, GROUP, QUERIES, WIDTH}},
        [KEY_GRAD] = {POD_F32, 3, {HEADS, KEYS, WIDTH}},
        [VALUE_GRAD] = {POD_F32, 3, {HEADS, KEYS, VALUE_WIDTH}}};
    pod_random random = {5};
    trial t = {.how = how};
    t.in[POD_QUERY] = pod_tensor_random(arena, &shapes[QUERY_GRAD], &random);
    t.in[POD_KEY] = pod_tensor_random(arena, &shapes[KEY_GRAD], &random);
    t.in[POD_VALUE] = pod_tensor_random(arena, &shapes[VALUE_GRAD], &random);
    t.in[POD_OUTPUT_GRAD] = pod_tensor_random(arena, &shapes[OUTPUT], &random);
    t.in[POD_POSITION] = pod_tensor_alloc(arena, &(pod_type){POD_I32, 1, {QUERIES}});
    for (int i = 0; i < QUERIES; i++)
        pod_store_integer(POD_I32, t.in[POD_POSITION].data, i, start + i * step);
    for (int i = 0; i < RESULTS; i++) {
        pod_type wide = shapes[i];
        wide.dtype = POD_F64;
        t.want[i] = pod_tensor_zeros(arena, &wide);
    }
    for (int row = 0; row < HEADS * GROUP * QUERIES; row++)
        attend(&t, row);
    t.in[POD_LOG_SUM] = pod_tensor_convert(arena, &t.want[LOG_SUM], POD_F32, POD_NUMERICS_IEEE);
    t.in[POD_OUTPUT_DOT] =
        pod_tensor_convert(arena, &t.want[OUTPUT_DOT], POD_F32, POD_NUMERICS_IEEE);
    check_pass(t, POD_FORWARD_PASS, OUTPUT, 2);
    check_pass(t, POD_QUERY_GRAD_PASS, QUERY_GRAD, 1);
    check_pass(t, POD_KEY_GRAD_PASS, KEY_GRAD, 2);
}

static void is_causal_even_where_no_query_sees_a_key(void)
{
    check_attention((pod_attention){.scale = 2}, 0, 1);
}

static void slides_a_window_over_striped_queries(void)
{
    check_attention((pod_attention){.window = 37, .scale = 1}, KEYS - 1, -2);
}

static void caps_the_scores(void)
{
    check_attention((pod_attention){.scale = 3, .cap = 2}, KEYS - QUERIES, 1);
}

TEST_MAIN(TEST(is_causal_even_where_no_query_sees_a_key),
          TEST(slides_a_window_over_striped_queries), TEST(caps_the_scores))
