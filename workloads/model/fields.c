#include "workloads/model/fields.h"

#include "base/units.h"
#include "workloads/model/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_LAYERS = 1 << 12, MOST_HEADS = 1 << 14, MOST_WIDTH = 1 << 20, MOST_ROWS = 1 << 24 };
#define MOST_PARAMS 1e15

typedef struct model_field {
    const char *name;
    size_t offset;
    enum { SIZE, COUNT, REAL, TRUTH } kind; /* a size cannot be zero */
    int64_t most;
} model_field;

#define AT(member) offsetof(pod_model, member)
static const model_field fields[] = {
    {"layers", AT(layers), SIZE, MOST_LAYERS},
    {"d_model", AT(d_model), SIZE, MOST_WIDTH},
    {"d_ff", AT(d_ff), SIZE, MOST_ROWS},
    {"heads", AT(heads), SIZE, MOST_HEADS},
    {"kv_heads", AT(kv_heads), SIZE, MOST_HEADS},
    {"head_dim", AT(head_dim), SIZE, MOST_HEADS},
    {"value_dim", AT(value_dim), SIZE, MOST_HEADS},
    {"vocab", AT(vocab), SIZE, MOST_ROWS},
    {"gated_mlp", AT(has_gated_mlp), TRUTH, 1},
    {"tied", AT(is_tied), TRUTH, 1},
    {"experts", AT(experts.count), COUNT, MOST_HEADS},
    {"top_k", AT(experts.top_k), SIZE, MOST_HEADS},
    {"expert_d_ff", AT(experts.d_ff), SIZE, MOST_ROWS},
    {"shared_d_ff", AT(experts.shared_d_ff), COUNT, MOST_ROWS},
    {"dense_layers", AT(experts.dense_layers), COUNT, MOST_LAYERS},
    {"sigmoid_gate", AT(experts.has_sigmoid_gate), TRUTH, 1},
    {"normalise_top_k", AT(experts.normalises_top_k), TRUTH, 1},
    {"expert_scale", AT(experts.scale), REAL, MOST_WIDTH},
    {"kv_rank", AT(latent.kv_rank), COUNT, MOST_WIDTH},
    {"q_rank", AT(latent.q_rank), COUNT, MOST_WIDTH},
    {"rope_dim", AT(latent.rope_dim), SIZE, MOST_HEADS},
    {"window", AT(window), COUNT, INT32_MAX},
    {"global_period", AT(global_period), COUNT, MOST_LAYERS},
    {"positions", AT(positions), COUNT, MOST_ROWS},
    {"rope_theta", AT(rope_theta), REAL, INT64_MAX},
    {"norm_epsilon", AT(norm_epsilon), REAL, 1},
    {"query_scale", AT(query_scale), REAL, MOST_WIDTH},
    {"score_cap", AT(score_cap), REAL, MOST_WIDTH},
    {"logit_cap", AT(logit_cap), REAL, MOST_WIDTH},
    {"gelu", AT(uses_gelu), TRUTH, 1},
    {"layer_norm", AT(uses_layer_norm), TRUTH, 1},
    {"post_norms", AT(has_post_norms), TRUTH, 1},
    {"qk_norms", AT(has_qk_norms), TRUTH, 1},
    {"qkv_biases", AT(has_qkv_biases), TRUTH, 1},
    {"biases", AT(has_biases), TRUTH, 1},
    {"scale_embeddings", AT(scales_embeddings), TRUTH, 1},
};

static pod_status find_field(pod_arena *arena, const char *name, const model_field **out,
                             pod_error *err)
{
    pod_strings names = {0};
    for (int i = 0; i < POD_COUNT(fields); i++)
        POD_PUSH(arena, &names, fields[i].name);
    int choice;
    POD_TRY(pod_choose(arena, "field", name, &names, &choice, err));
    *out = &fields[choice];
    return POD_OK;
}

static pod_status parse_value(const model_field *field, const char *text, pod_model *model,
                              pod_error *err)
{
    void *at = (char *)model + field->offset;
    if (field->kind == TRUTH) {
        bool truth = *(bool *)at = strcmp(text, "1") == 0 || strcasecmp(text, "true") == 0;
        if (!truth && strcmp(text, "0") != 0 && strcasecmp(text, "false") != 0)
            return pod_fail(err, POD_EINVAL, "'%.200s' is not 0, 1, false or true", text);
        return POD_OK;
    }
    if (field->kind != REAL)
        return pod_parse_integer(text, field->kind == SIZE, field->most, at, err);
    double *real = at;
    if (pod_parse_real(text, real, err) != POD_OK || *real < 0 || *real > (double)field->most)
        return pod_fail(err, POD_EINVAL, "'%.200s' is not a number from 0 to %g", text,
                        (double)field->most);
    return POD_OK;
}

pod_status pod_model_set(pod_arena *arena, pod_model *model, const char *field, const char *text,
                         pod_error *err)
{
    const model_field *found;
    POD_TRY(find_field(arena, field, &found, err));
    return parse_value(found, text, model, err);
}

pod_status pod_model_set_all(pod_arena *arena, pod_model *model, const char *list, pod_error *err)
{
    pod_strings items = *list ? pod_split(arena, list, ',') : (pod_strings){0};
    bool is_given[POD_COUNT(fields)] = {0};
    for (int i = 0; i < items.count; i++) {
        pod_strings sides = pod_split(arena, items.items[i], '=');
        const model_field *field;
        if (sides.count != 2)
            return pod_fail(err, POD_EINVAL, "'%.200s' is not FIELD=VALUE, as in layers=32",
                            items.items[i]);
        POD_TRY(find_field(arena, sides.items[0], &field, err));
        if (is_given[field - fields])
            return pod_fail(err, POD_EINVAL, "%s is given twice", field->name);
        is_given[field - fields] = true;
        if (parse_value(field, sides.items[1], model, err) != POD_OK) {
            pod_error_locate(err, "%s", field->name);
            return POD_EINVAL;
        }
    }
    return POD_OK;
}

void pod_model_clear(pod_arena *arena, pod_model *model, const char *field)
{
    const model_field *found;
    if (find_field(arena, field, &found, &(pod_error){0}) == POD_OK)
        memset((char *)model + found->offset, 0,
               found->kind == TRUTH ? sizeof(bool) : sizeof(int64_t));
}

static const char *format_value(pod_arena *arena, const model_field *field, const pod_model *model)
{
    const void *at = (const char *)model + field->offset;
    if (field->kind == TRUTH)
        return *(const bool *)at ? "1" : "0";
    if (field->kind != REAL)
        return pod_format(arena, "%" PRId64, *(const int64_t *)at);
    double real = *(const double *)at;
    const char *text = pod_format(arena, "%.15g", real);
    return strtod(text, NULL) == real ? text : pod_format(arena, "%.17g", real);
}

const char *pod_model_get(pod_arena *arena, const pod_model *model, const char *field)
{
    const model_field *found;
    if (find_field(arena, field, &found, &(pod_error){0}) != POD_OK)
        return NULL;
    const char *text = format_value(arena, found, model);
    return strcmp(text, "0") == 0 ? NULL : text;
}

const char *pod_model_format(pod_arena *arena, const pod_model *model)
{
    pod_strings items = {0};
    for (const model_field *field = fields; field < fields + POD_COUNT(fields); field++) {
        const char *text = format_value(arena, field, model);
        bool is_on_by_default =
            field->offset == AT(has_gated_mlp) ||
            (field->offset == AT(experts.normalises_top_k) && model->experts.count);
        if (is_on_by_default || strcmp(text, "0") != 0)
            POD_PUSH(arena, &items, pod_format(arena, "%s=%s", field->name, text));
    }
    return pod_join(arena, &items, ",");
}

static int64_t or_else(int64_t given, int64_t otherwise)
{
    return given ? given : otherwise;
}

static pod_status finish_attention(pod_model *m, pod_error *err)
{
    if (!m->head_dim && m->d_model % m->heads)
        return pod_fail(err, POD_EINVAL,
                        "%" PRId64 " heads do not divide a width of %" PRId64
                        "; give the width of a head, such as head_dim=%" PRId64,
                        m->heads, m->d_model, pod_round_up(pod_ceil_div(m->d_model, m->heads), 2));
    m->head_dim = or_else(m->head_dim, m->d_model / m->heads);
    m->value_dim = or_else(m->value_dim, m->head_dim);
    m->kv_heads = m->latent.kv_rank ? m->heads : or_else(m->kv_heads, m->heads);
    if (m->query_scale == 0)
        m->query_scale = 1 / sqrt((double)m->head_dim);
    if (!m->window || m->global_period == 1)
        m->window = m->global_period = 0;

    int64_t kv_heads = pod_min(m->kv_heads, m->heads);
    while (m->heads % kv_heads)
        kv_heads--;
    if (kv_heads != m->kv_heads)
        return pod_fail(err, POD_EINVAL,
                        "%" PRId64 " KV heads do not divide %" PRId64 " heads; %" PRId64 " would",
                        m->kv_heads, m->heads, kv_heads);
    if (!m->latent.kv_rank && (m->latent.q_rank || m->latent.rope_dim))
        return pod_fail(err, POD_EINVAL,
                        "q_rank and rope_dim are for latent attention; add kv_rank");
    if (m->latent.kv_rank && (!m->latent.rope_dim || m->latent.rope_dim >= m->head_dim))
        return pod_fail(err, POD_EINVAL,
                        "latent attention needs a rope_dim below its head_dim of %" PRId64,
                        m->head_dim);
    if (m->latent.kv_rank && (m->positions || m->has_qk_norms || m->has_qkv_biases))
        return pod_fail(err, POD_EINVAL,
                        "latent attention cannot go with positions, qk_norms or qkv_biases");
    int64_t rotated = or_else(m->latent.rope_dim, m->head_dim);
    if (!m->positions && rotated % 2)
        return pod_fail(err, POD_EINVAL,
                        "rotary embeddings turn pairs, so %s cannot be %" PRId64 "; %" PRId64
                        " would work",
                        m->latent.kv_rank ? "rope_dim" : "head_dim", rotated, rotated + 1);
    if (!m->positions && m->rope_theta < 1)
        return pod_fail(err, POD_EINVAL, "rope_theta is below 1; 10000 is usual");
    return POD_OK;
}

static pod_status finish_experts(pod_model *m, pod_error *err)
{
    pod_experts *e = &m->experts;
    if (!e->count && (e->top_k || e->d_ff || e->shared_d_ff || e->dense_layers))
        return pod_fail(err, POD_EINVAL,
                        "top_k, expert_d_ff, shared_d_ff and dense_layers are for a mixture of "
                        "experts; add their number, as in experts=8");
    if (!e->count || e->dense_layers >= m->layers) {
        *e = (pod_experts){0};
        return POD_OK;
    }
    if (!e->top_k || e->top_k > e->count)
        return pod_fail(err, POD_EINVAL,
                        "a token must visit from 1 to %" PRId64 " experts, as in top_k=%" PRId64,
                        e->count, pod_min(e->count, or_else(e->top_k, 2)));
    if (m->has_biases)
        return pod_fail(err, POD_EINVAL, "experts with biases are not modelled; set biases=0");
    e->d_ff = or_else(e->d_ff, m->d_ff);
    if (e->scale == 0)
        e->scale = 1;
    return POD_OK;
}

pod_status pod_model_finish(pod_arena *arena, pod_model *model, pod_error *err)
{
    static const char *const needed[][2] = {{"layers", "32"},
                                            {"d_model", "4096"},
                                            {"d_ff", "14336"},
                                            {"heads", "32"},
                                            {"vocab", "32000"}};
    for (int i = 0; i < POD_COUNT(needed); i++)
        if (!pod_model_get(arena, model, needed[i][0]))
            return pod_fail(err, POD_EINVAL, "%s is missing; add it, as in %s=%s", needed[i][0],
                            needed[i][0], needed[i][1]);
    POD_TRY(finish_attention(model, err));
    POD_TRY(finish_experts(model, err));
    if ((double)pod_count_params(arena, model) > MOST_PARAMS)
        return pod_fail(err, POD_EINVAL, "the model has more than the limit of %.0e parameters",
                        MOST_PARAMS);
    return POD_OK;
}
