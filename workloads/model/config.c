/* A config says only what differs from its family's class, so an absent key keeps the family's
 * value, while null means none. A key counts only if the family's own code would read it. */
#include "workloads/model/config.h"

#include "base/file.h"
#include "base/units.h"
#include "workloads/model/catalogue.h"
#include "workloads/model/fields.h"

#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_BYTES = 16 << 20 };

typedef struct reader {
    pod_arena *arena;
    json_object *root, *text; /* the second describes the language model, and may be the root */
    const pod_family *family;
    pod_model *model;
    pod_strings assumed, left_out;
    pod_error *err;
} reader;

typedef struct config_key {
    const char *field, *aliases;
    enum { OPTIONAL, SHAPES, NEEDED } role; /* a default that shapes the model is worth a note */
    unsigned trait;
} config_key;

static const config_key keys[] = {
    {"layers", "num_hidden_layers,n_layer,n_layers", NEEDED, 0},
    {"d_model", "hidden_size,n_embd,d_model", NEEDED, 0},
    {"d_ff", "intermediate_size,n_inner", NEEDED, 0},
    {"heads", "num_attention_heads,n_head,n_heads", NEEDED, 0},
    {"vocab", "vocab_size", NEEDED, 0},
    {"kv_heads", "num_key_value_heads", SHAPES, 0},
    {"head_dim", "head_dim", SHAPES, 0},
    {"tied", "tie_word_embeddings", SHAPES, 0},
    {"rope_theta", "rope_theta", OPTIONAL, 0},
    {"norm_epsilon", "rms_norm_eps,layer_norm_epsilon", OPTIONAL, 0},
    {"positions", "n_positions,max_position_embeddings", NEEDED, POD_LEARNS_POSITIONS},
    {"window", "sliding_window", SHAPES, POD_CAN_WINDOW},
    {"score_cap", "attn_logit_softcapping", OPTIONAL, POD_CAN_CAP},
    {"logit_cap", "final_logit_softcapping", OPTIONAL, POD_CAN_CAP},
    {"global_period", "sliding_window_pattern,_sliding_window_pattern", SHAPES, POD_CAN_CAP},
    {"experts", "num_local_experts,num_experts,n_routed_experts", NEEDED, POD_HAS_EXPERTS},
    {"top_k", "num_experts_per_tok", NEEDED, POD_HAS_EXPERTS},
    {"normalise_top_k", "norm_topk_prob", OPTIONAL, POD_HAS_EXPERTS},
    {"expert_scale", "routed_scaling_factor", OPTIONAL, POD_HAS_LATENT},
    {"dense_layers", "first_k_dense_replace", SHAPES, POD_HAS_LATENT},
    {"kv_rank", "kv_lora_rank", NEEDED, POD_HAS_LATENT},
    {"q_rank", "q_lora_rank", SHAPES, POD_HAS_LATENT},
    {"rope_dim", "qk_rope_head_dim", NEEDED, POD_HAS_LATENT},
    {"value_dim", "v_head_dim", NEEDED, POD_HAS_LATENT},
};

static json_object *at(const reader *r, const char *key)
{
    return json_object_object_get(r->text, key);
}

static const char *text_at(const reader *r, const char *key)
{
    return at(r, key) ? json_object_get_string(at(r, key)) : "";
}

static bool is_on(const reader *r, const char *key)
{
    return json_object_get_boolean(at(r, key));
}

static pod_status refuse(const reader *r, const char *what, const char *key)
{
    return pod_fail(r->err, POD_EINVAL, "podsim does not model %s (%s is %.80s)", what, key,
                    json_object_to_json_string(at(r, key)));
}

static pod_status blame(const reader *r, const char *key, pod_status status)
{
    if (status != POD_OK)
        pod_error_locate(r->err, "%s", key);
    return status;
}

static pod_status fail_for_lack(const reader *r, const char *key, const char *field)
{
    pod_strings present = {0};
    struct json_object_iterator end = json_object_iter_end(r->text);
    for (struct json_object_iterator i = json_object_iter_begin(r->text);
         !json_object_iter_equal(&i, &end); json_object_iter_next(&i)) {
        const char *name = json_object_iter_peek_name(&i);
        bool is_spoken_for = false;
        for (int k = 0; k < POD_COUNT(keys); k++) {
            pod_strings aliases = pod_split(r->arena, keys[k].aliases, ',');
            is_spoken_for |= pod_strings_find(&aliases, name) >= 0;
        }
        if (!is_spoken_for && strlen(name) < 100)
            POD_PUSH(r->arena, &present, name);
    }
    const char *nearest = pod_closest(r->arena, key, &present), *example = "";
    for (const pod_known_model *known = pod_known_models; known->name && !*example; known++) {
        pod_model model;
        if (strcmp(known->family, r->family->name) == 0 &&
            pod_model_load(r->arena, known->name, &model, &(pod_strings){0}, r->err) == POD_OK &&
            pod_model_get(r->arena, &model, field))
            example = pod_format(r->arena, ", as in \"%s\": %s (for %s)", key,
                                 pod_model_get(r->arena, &model, field), known->name);
    }
    return pod_fail(r->err, POD_EINVAL, "%s is missing%s; add it%s", key,
                    nearest ? pod_format(r->arena, " (the nearest key is '%s')", nearest) : "",
                    example);
}

/* The one that the family's own configs use. */
static int usual_alias(const pod_family *family, const config_key *key)
{
    if (strcmp(key->field, "experts") == 0)
        return family->traits & POD_HAS_LATENT ? 2 : strcmp(family->name, "mixtral") != 0;
    return family->traits & POD_LEARNS_POSITIONS && !key->trait && strchr(key->aliases, ',');
}

static pod_status read_key(reader *r, const config_key *key)
{
    pod_strings aliases = pod_split(r->arena, key->aliases, ',');
    bool is_gpt2 = r->family->traits & POD_LEARNS_POSITIONS;
    const char *name = aliases.items[usual_alias(r->family, key)];
    json_object *value = NULL;
    bool is_present = false;
    for (int i = 0; i < aliases.count && !value; i++) {
        if (json_object_object_get_ex(r->text, aliases.items[i], &value)) {
            is_present = true;
            name = aliases.items[i];
        }
    }
    if (value)
        return blame(r, name,
                     pod_model_set(r->arena, r->model, key->field,
                                   json_object_to_json_string(value), r->err));
    if (is_gpt2 && strcmp(key->field, "d_ff") == 0) {
        r->model->d_ff = 4 * r->model->d_model;
        return POD_OK;
    }
    if (is_present)
        pod_model_clear(r->arena, r->model, key->field);
    const char *implied = pod_model_get(r->arena, r->model, key->field);
    if (!implied && key->role == NEEDED)
        return fail_for_lack(r, name, key->field);
    if (implied && key->role != OPTIONAL)
        POD_PUSH(r->arena, &r->assumed, pod_format(r->arena, "%s=%s", key->field, implied));
    return POD_OK;
}

/* Leaves *out as it is if the key is absent or null. */
static pod_status read_count(const reader *r, const char *key, int64_t *out)
{
    return at(r, key) ? blame(r, key,
                              pod_parse_integer(json_object_to_json_string(at(r, key)), 0, 1 << 20,
                                                out, r->err))
                      : POD_OK;
}

static pod_status read_family(reader *r)
{
    static const char *const refused[][2] = {
        {"gpt_oss", "attention sinks and experts with biases"},
        {"nemotron_h", "Mamba layers"},
        {"qwen3_5", "linear attention"},
        {"qwen3_next", "linear attention"},
        {"qwen2_moe", "a gate on its shared expert"},
        {"llama4", "chunked attention, and dense layers among those with experts"},
        {"deepseek_v32", "sparse attention"},
        {"dbrx", "clipped projections, and layer norms without biases"}};
    const char *name = text_at(r, "model_type");
    if (!*name && json_object_object_get(r->root, "model_type"))
        name = json_object_get_string(json_object_object_get(r->root, "model_type"));
    r->family = pod_family_find(strcmp(name, "gemma3") == 0 ? "gemma3_text" : name);
    if (r->family)
        return pod_model_start(r->arena, r->family, r->model, r->err);
    for (int i = 0; i < POD_COUNT(refused); i++)
        if (strncmp(name, refused[i][0], strlen(refused[i][0])) == 0)
            return pod_fail(r->err, POD_EINVAL, "podsim does not model %.80s, which has %s", name,
                            refused[i][1]);
    pod_strings names = {0};
    for (const pod_family *family = pod_families; family->name; family++)
        POD_PUSH(r->arena, &names, family->name);
    return pod_fail(r->err, POD_EINVAL, "%s; the families that it knows are %s",
                    *name ? pod_format(r->arena, "podsim does not model '%.80s'", name)
                          : "model_type is missing, and podsim does not guess it",
                    pod_join(r->arena, &names, ", "));
}

static pod_status refuse_variants(const reader *r)
{
    static const char *const switches[][2] = {
        {"attention_bias", "biases on this family's attention"},
        {"mlp_bias", "biases on this family's MLP"},
        {"add_cross_attention", "cross-attention"},
        {"is_encoder_decoder", "encoders"},
        {"use_bidirectional_attention", "attention that is not causal"},
        {"scale_attn_by_inverse_layer_idx", "a scale of the scores for each layer"}};
    for (int i = 0; i < POD_COUNT(switches); i++)
        if (is_on(r, switches[i][0]) && !(i == 0 && r->model->has_qkv_biases))
            return refuse(r, switches[i][1], switches[i][0]);
    return POD_OK;
}

static pod_status read_activation(reader *r)
{
    /* Gemma's code reads only the first. */
    const char *key = r->model->scales_embeddings ? "hidden_activation"
                      : r->model->positions       ? "activation_function"
                                                  : "hidden_act";
    const char *name = text_at(r, key);
    if (!*name)
        return POD_OK;
    r->model->uses_gelu = strncmp(name, "gelu", 4) == 0;
    if (!r->model->uses_gelu && strcmp(name, "silu") != 0 && strcmp(name, "swish") != 0)
        return refuse(r, "activations other than SiLU and GELU", key);
    return POD_OK;
}

static pod_status read_scale_and_rope(reader *r)
{
    const char *scalar = text_at(r, "query_pre_attn_scalar");
    if (*scalar && r->family->traits & POD_CAN_CAP) {
        double width;
        if (pod_parse_real(scalar, &width, r->err) != POD_OK || width <= 0)
            return pod_fail(r->err, POD_EINVAL,
                            "query_pre_attn_scalar: '%.80s' is not a number above 0", scalar);
        r->model->query_scale = 1 / sqrt(width);
    }
    if (at(r, "scale_attn_weights") && !is_on(r, "scale_attn_weights"))
        r->model->query_scale = 1;
    json_object *rope = at(r, "rope_parameters");
    if (json_object_object_get(rope, "full_attention"))
        rope = json_object_object_get(rope, "full_attention");
    json_object *theta = json_object_object_get(rope, "rope_theta");
    const char *type = json_object_get_string(json_object_object_get(rope, "rope_type"));
    if (at(r, "rope_scaling") || (type && strcmp(type, "default") != 0))
        POD_PUSH(r->arena, &r->left_out, "the scaling of rotary angles, which costs no time");
    return theta ? blame(r, "rope_theta",
                         pod_model_set(r->arena, r->model, "rope_theta",
                                       json_object_to_json_string(theta), r->err))
                 : POD_OK;
}

static pod_status read_layer_types(reader *r, json_object *types)
{
    pod_model *model = r->model;
    if (!json_object_is_type(types, json_type_array) ||
        (int64_t)json_object_array_length(types) != model->layers)
        return pod_fail(r->err, POD_EINVAL, "layer_types must list each of the %" PRId64 " layers",
                        model->layers);
    model->global_period = 0;
    for (int64_t layer = 0; layer < model->layers; layer++) {
        const char *type = json_object_to_json_string(json_object_array_get_idx(types, layer));
        bool is_global = strcmp(type, "\"full_attention\"") == 0;
        if (!is_global && strcmp(type, "\"sliding_attention\"") != 0)
            return pod_fail(r->err, POD_EINVAL, "podsim does not model layers of type %.80s", type);
        if (is_global && !model->global_period)
            model->global_period = layer + 1;
        if (model->window && is_global != !pod_layer_window(model, layer))
            return refuse(r, "windows in a pattern that does not repeat", "layer_types");
    }
    return POD_OK;
}

static pod_status read_windows(reader *r)
{
    pod_model *model = r->model;
    bool opts_in = r->family->traits & POD_OPTS_IN_TO_WINDOW;
    if (opts_in && !is_on(r, "use_sliding_window"))
        model->window = 0;
    if (at(r, "layer_types"))
        return read_layer_types(r, at(r, "layer_types"));
    if (!opts_in || !model->window || model->experts.count)
        return POD_OK;
    int64_t global_layers = 28;
    POD_TRY(read_count(r, "max_window_layers", &global_layers));
    if (global_layers >= model->layers)
        model->window = 0;
    else if (global_layers > 0)
        return refuse(r, "windows on only the later layers", "max_window_layers");
    return POD_OK;
}

static pod_status read_experts(reader *r)
{
    static const config_key width = {"expert_d_ff", "moe_intermediate_size", NEEDED, 0};
    static const char *const strides[] = {"decoder_sparse_step", "moe_layer_freq"};
    pod_experts *experts = &r->model->experts;
    if (strcmp(r->family->name, "mixtral") == 0)
        return POD_OK;
    POD_TRY(read_key(r, &width));
    for (int i = 0; i < POD_COUNT(strides); i++)
        if (at(r, strides[i]) && strcmp(text_at(r, strides[i]), "1") != 0)
            return refuse(r, "dense layers among those with experts", strides[i]);
    json_object *dense = at(r, "mlp_only_layers");
    if (dense && !json_object_is_type(dense, json_type_array))
        return pod_fail(r->err, POD_EINVAL, "mlp_only_layers must be a list");
    for (size_t i = 0; dense && i < json_object_array_length(dense); i++)
        if (json_object_get_int64(json_object_array_get_idx(dense, i)) != experts->dense_layers++)
            return refuse(r, "dense layers among those with experts", "mlp_only_layers");
    return POD_OK;
}

static pod_status read_deepseek(reader *r)
{
    static const config_key unrotated = {"head_dim", "qk_nope_head_dim", NEEDED, 0};
    pod_model *model = r->model;
    model->head_dim = 0;
    POD_TRY(read_key(r, &unrotated));
    model->head_dim += model->latent.rope_dim;
    int64_t shared = json_object_object_get_ex(r->text, "n_shared_experts", NULL) ? 0
                     : model->experts.has_sigmoid_gate                            ? 1
                                                                                  : 2;
    POD_TRY(read_count(r, "n_shared_experts", &shared));
    model->experts.shared_d_ff = shared * model->experts.d_ff;
    if (at(r, "scoring_func"))
        model->experts.has_sigmoid_gate = strcmp(text_at(r, "scoring_func"), "sigmoid") == 0;
    if (is_on(r, "num_nextn_predict_layers"))
        POD_PUSH(r->arena, &r->left_out, "the layer that predicts further tokens");
    if (json_object_get_int64(at(r, "n_group")) > 1)
        POD_PUSH(r->arena, &r->left_out, "the router's biases and groups");
    return POD_OK;
}

static pod_status read_config(reader *r)
{
    r->text = json_object_object_get(r->root, "text_config");
    if (!r->text)
        r->text = r->root;
    if (!json_object_is_type(r->text, json_type_object))
        return pod_fail(r->err, POD_EINVAL, "a config is a JSON object, and this is not one");
    if (json_object_object_get(r->root, "vision_config"))
        POD_PUSH(r->arena, &r->left_out, "the vision tower");
    if (json_object_object_get(r->root, "quantization_config"))
        POD_PUSH(r->arena, &r->left_out, "the stored types, since --param-dtype chooses them");
    POD_TRY(read_family(r));
    POD_TRY(refuse_variants(r));
    json_object *tied = json_object_object_get(r->root, "tie_word_embeddings");
    if (tied && !at(r, "tie_word_embeddings"))
        json_object_object_add(r->text, "tie_word_embeddings", json_object_get(tied));
    for (int i = 0; i < POD_COUNT(keys); i++)
        if (!keys[i].trait || keys[i].trait & r->family->traits)
            POD_TRY(read_key(r, &keys[i]));
    POD_TRY(read_activation(r));
    POD_TRY(read_scale_and_rope(r));
    POD_TRY(read_windows(r));
    if (r->family->traits & POD_HAS_EXPERTS)
        POD_TRY(read_experts(r));
    return r->family->traits & POD_HAS_LATENT ? read_deepseek(r) : POD_OK;
}

/* The caller releases *out. */
static pod_status parse_json(const char *path, const char *text, json_object **out, pod_error *err)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return pod_fail(err, POD_ECANNOT, "the host is out of memory");
    *out = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    size_t end = strnlen(text, json_tokener_get_parse_end(tokener));
    json_tokener_free(tokener);
    if (error == json_tokener_success && !text[end + strspn(text + end, " \t\n")])
        return POD_OK;
    int line = 1;
    for (size_t i = 0; i < end && text[i + 1]; i++)
        line += text[i] == '\n';
    return pod_fail(err, POD_EINVAL, "%s:%d: this is not JSON: %s", path, line,
                    error ? json_tokener_error_desc(error) : "there is more after its end");
}

pod_status pod_hf_config_read(pod_arena *arena, const char *path, pod_model *out,
                              pod_strings *notes, pod_error *err)
{
    struct stat info;
    bool is_folder = stat(path, &info) == 0 && S_ISDIR(info.st_mode);
    const char *file = is_folder ? pod_format(arena, "%s/config.json", path) : path;
    char *text;
    POD_TRY(pod_read_text(arena, file, MOST_BYTES, &text, err));
    reader r = {.arena = arena, .model = out, .err = err};
    pod_status status = parse_json(file, text, &r.root, err);
    if (status == POD_OK)
        status = blame(&r, file, read_config(&r));
    json_object_put(r.root);
    POD_TRY(status);
    out->name = path;
    if (r.assumed.count)
        POD_PUSH(arena, notes,
                 pod_format(arena, "where %s is silent, %s's defaults give %s", file,
                            r.family->name, pod_join(arena, &r.assumed, ", ")));
    if (r.left_out.count)
        POD_PUSH(arena, notes,
                 pod_format(arena, "left out of %s: %s", file, pod_join(arena, &r.left_out, "; ")));
    return POD_OK;
}
