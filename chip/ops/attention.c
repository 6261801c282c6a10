/* Attention, one key head at a time. Scores and sums are f32, and the probabilities and their
 * gradients are rounded to the operands' type for the MXU. */
#include "base/units.h"
#include "chip/ops/evaluators.h"
#include "chip/ops/map.h"

#include <math.h>

typedef struct head {
    const pod_evaluation *e;
    pod_arena *arena;
    pod_attention_size size;
    int64_t index;
} head;

/* The head's part of an operand or a result, as a matrix. */
static pod_tensor matrix_of(const head *h, const pod_tensor *tensor)
{
    int64_t elements = pod_type_elements(&tensor->type) / h->size.batch;
    int64_t columns = tensor->type.dims[tensor->type.rank - 1];
    return (pod_tensor){{tensor->type.dtype, 2, {elements / columns, columns}},
                        pod_element(tensor, h->index * elements)};
}

static pod_tensor multiply(const head *h, const pod_tensor *lhs, int lhs_dim,
                           pod_attention_operand operand, int rhs_dim, pod_dtype dtype)
{
    pod_tensor rhs = matrix_of(h, &h->e->operands[operand]);
    pod_tensor rounded =
        lhs->type.dtype == rhs.type.dtype
            ? *lhs
            : pod_tensor_convert(h->arena, lhs, rhs.type.dtype, h->e->mxu->numerics);
    pod_mxu mxu = *h->e->mxu;
    mxu.tally = NULL;
    pod_dot dot = {.contracting = {{1, {lhs_dim}}, {1, {rhs_dim}}}};
    return pod_mxu_dot(h->arena, &mxu, &dot, &rounded, &rhs, dtype);
}

/* Sums `lhs` along `lhs_dim` against the operand's rows, into a result. */
static void give(const head *h, int result, const pod_tensor *lhs, int lhs_dim,
                 pod_attention_operand operand)
{
    pod_tensor to = matrix_of(h, &h->e->results[result]);
    pod_tensor product = multiply(h, lhs, lhs_dim, operand, 0, to.type.dtype);
    memcpy(to.data, product.data, pod_type_bytes(&to.type));
}

/* The vector unit's own functions, so that the host's library does not show in the bits. */
static void apply(const head *h, pod_function function, float *values, int64_t count)
{
    pod_map map = {{.function = function}, POD_F32, POD_F32, h->e->mxu->numerics};
    for (int64_t done = 0; done < count; done += POD_MAP_LANES)
        pod_map_lanes(&map, values + done, (const void *[POD_MAP_OPERANDS]){values + done},
                      (int)pod_min(POD_MAP_LANES, count - done));
}

/* The scores of one query that the mask leaves. */
typedef struct span {
    float *scores;
    int64_t first, count;
} span;

/* Scales and caps what is visible, and zeroes the rest. */
static span visible_scores(const head *h, const pod_tensor *scores, int64_t row)
{
    const pod_attention *how = &h->e->op->attention;
    int64_t keys = h->size.keys;
    int64_t position = pod_load_index(&h->e->operands[POD_POSITION], row % h->size.queries);
    int64_t end = pod_max(pod_min(position + 1, keys), 1);
    int64_t first = how->window ? pod_max(end - how->window, 0) : 0;
    float *all = pod_element(scores, row * keys);
    memset(all, 0, first * sizeof *all);
    memset(all + end, 0, (keys - end) * sizeof *all);
    span s = {all + first, first, end - first};
    float scale = (float)(how->cap > 0 ? how->scale / how->cap : how->scale);
    for (int64_t t = 0; t < s.count; t++)
        s.scores[t] *= scale;
    if (how->cap > 0) {
        apply(h, POD_FN_TANH, s.scores, s.count);
        for (int64_t t = 0; t < s.count; t++)
            s.scores[t] *= (float)how->cap;
    }
    return s;
}

static void exponentiate(const head *h, span s, float shift)
{
    for (int64_t t = 0; t < s.count; t++)
        s.scores[t] -= shift;
    apply(h, POD_FN_EXPONENTIAL, s.scores, s.count);
}

static void run_forward(const head *h, const pod_tensor *scores)
{
    float *log_sums = matrix_of(h, &h->e->results[1]).data;
    for (int64_t row = 0; row < scores->type.dims[0]; row++) {
        span s = visible_scores(h, scores, row);
        float largest = -INFINITY, sum = 0;
        for (int64_t t = 0; t < s.count; t++)
            largest = s.scores[t] > largest ? s.scores[t] : largest;
        exponentiate(h, s, largest);
        for (int64_t t = 0; t < s.count; t++)
            sum += s.scores[t];
        for (int64_t t = 0; t < s.count; t++)
            s.scores[t] /= sum;
        apply(h, POD_FN_LOG, &sum, 1);
        log_sums[row] = largest + sum;
    }
    give(h, 0, scores, 1, POD_VALUE);
}

static void run_backward(const head *h, const pod_tensor *scores)
{
    const pod_attention *how = &h->e->op->attention;
    const float *log_sums = matrix_of(h, &h->e->operands[POD_LOG_SUM]).data;
    const float *output_dots = matrix_of(h, &h->e->operands[POD_OUTPUT_DOT]).data;
    pod_tensor output_grad = matrix_of(h, &h->e->operands[POD_OUTPUT_GRAD]);
    pod_tensor grads = multiply(h, &output_grad, 1, POD_VALUE, 1, POD_F32);
    float inverse_cap = how->cap > 0 ? (float)(1 / how->cap) : 0;
    for (int64_t row = 0; row < scores->type.dims[0]; row++) {
        span s = visible_scores(h, scores, row);
        float *row_grads = pod_element(&grads, row * h->size.keys), *visible = row_grads + s.first;
        for (int64_t t = 0; t < s.count; t++) {
            float bent = s.scores[t] * inverse_cap;
            visible[t] = (visible[t] - output_dots[row]) * (float)how->scale * (1 - bent * bent);
        }
        exponentiate(h, s, log_sums[row]);
        const float *probabilities = s.scores - s.first;
        for (int64_t t = 0; t < h->size.keys; t++)
            row_grads[t] *= probabilities[t];
    }
    if (how->pass == POD_QUERY_GRAD_PASS) {
        give(h, 0, &grads, 1, POD_KEY);
        return;
    }
    give(h, 0, &grads, 0, POD_QUERY);
    give(h, 1, scores, 0, POD_OUTPUT_GRAD);
}

void pod_evaluate_attention(const pod_evaluation *e)
{
    head h = {e, NULL,
              pod_attention_size_of(&e->operands[POD_QUERY].type, &e->operands[POD_VALUE].type), 0};
    for (; h.index < h.size.batch; h.index++) {
        h.arena = pod_arena_child(e->scratch);
        pod_tensor queries = matrix_of(&h, &e->operands[POD_QUERY]);
        pod_tensor scores = multiply(&h, &queries, 1, POD_KEY, 1, POD_F32);
        (e->op->attention.pass == POD_FORWARD_PASS ? run_forward : run_backward)(&h, &scores);
        pod_arena_destroy(h.arena);
    }
}
