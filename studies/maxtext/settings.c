#include "studies/maxtext/settings.h"

#include "base/units.h"

#include <inttypes.h>

/* Patterns of the keys that cannot change a step's time or memory. */
#define IDLE_KEYS                                                                                  \
    "run_name,steps,*_path,*_dir,*_directory,*_file,*checkpoint*,dataset_*,hf_*,grain_*,eval_*,"   \
    "tokeniz*,*profil*,*metrics*,log_*,*tensorboard*,*goodput*,*_seed,*learning_rate*,adam_*,"     \
    "warmup_*,gradient_clipping_threshold,reuse_example_batch,enable_data_shuffling,dump_*,"       \
    "*_to_gcs,override_model_config,sharding_tolerance,hardware,prompt,add_bos,add_eos,"           \
    "num_epoch,skip_jax_distributed_system,enable_single_controller,*stack_trace*,"                \
    "num_pipeline_*,num_layers_per_pipeline_stage,max_prefill_predict_length"
/* Of the words before the settings, in python3 -m MaxText.train MaxText/configs/base.yml */
#define PREAMBLE_WORDS "python*,-m,[Mm]ax[Tt]ext.*,*.py,*base.yml"

const char *pod_take_text(pod_translator *t, const char *key)
{
    const char *value = NULL;
    pod_strings_include(t->arena, &t->asked, key);
    for (int n = 0; n < t->settings.count; n++) {
        pod_setting *s = &t->settings.items[n];
        if (strcmp(s->key, key) == 0) {
            s->is_used = true;
            value = *s->value ? s->value : NULL;
        }
    }
    return value;
}

pod_status pod_take_count(pod_translator *t, const char *key, int64_t *out)
{
    const char *text = pod_take_text(t, key);
    if (text && (pod_parse_integer(text, -1, INT32_MAX, out, t->err) != POD_OK || *out == 0))
        return pod_fail(t->err, POD_EINVAL, "%s: '%.200s' is not a count, or -1", key, text);
    return POD_OK;
}

pod_status pod_take_choice(pod_translator *t, const char *key, const char *choices, int *out)
{
    const char *text = pod_take_text(t, key);
    pod_strings known = pod_split(t->arena, choices, ',');
    pod_status status = text ? pod_choose(t->arena, "value", text, &known, out, t->err) : POD_OK;
    if (status != POD_OK)
        pod_error_locate(t->err, "%s", key);
    return status;
}

pod_status pod_take_truth(pod_translator *t, const char *key, bool *out)
{
    int choice = *out;
    POD_TRY(pod_take_choice(t, key, "false,true,0,1", &choice));
    *out = choice % 2;
    return POD_OK;
}

void pod_give_flag(pod_translator *t, pod_option option, const char *value)
{
    const char *given = pod_option_value(t->request, option);
    if (!value)
        return;
    if (!pod_command_takes(t->request->command, option))
        POD_PUSH(t->arena, &t->unusable, pod_options[option].name);
    else if (!given)
        pod_option_set(t->arena, t->request, option, value);
    else if (strcmp(given, value) != 0)
        POD_PUSH(t->arena, &t->overridden, pod_options[option].name);
}

void pod_give_count(pod_translator *t, pod_option option, int64_t count)
{
    pod_give_flag(t, option, count > 0 ? pod_format(t->arena, "%" PRId64, count) : NULL);
}

static void remark(pod_translator *t, pod_strings *remarks, const char *text,
                   const pod_strings *keys)
{
    if (keys->count)
        POD_PUSH(t->arena, remarks,
                 pod_format(t->arena, "%s: %s", text, pod_join(t->arena, keys, ", ")));
}

static const char *with_suggestion(const pod_translator *t, const char *key)
{
    const char *meant = pod_closest(t->arena, key, &t->asked);
    /* A key that holds another, as mu_dtype does, is not a misspelling of it. */
    if (!meant || strstr(key, pod_format(t->arena, "_%s", meant)))
        return key;
    return pod_format(t->arena, "%s (did you mean '%s'?)", key, meant);
}

void pod_account_for_settings(pod_translator *t)
{
    pod_strings idle = {0}, unknown = {0};
    for (int n = 0; n < t->settings.count; n++) {
        const pod_setting *s = &t->settings.items[n];
        if (s->is_used)
            continue;
        if (pod_matches_any(t->arena, IDLE_KEYS, s->key))
            pod_strings_include(t->arena, &idle, s->key);
        else
            pod_strings_include(t->arena, &unknown, with_suggestion(t, s->key));
    }
    remark(t, &t->study->notes, "these settings do not bear on a step", &idle);
    remark(t, &t->study->notes, "these flags win over MaxText's settings", &t->overridden);
    remark(t, &t->study->warnings,
           pod_format(t->arena, "%s has no use for the settings that give",
                      pod_command_names[t->request->command]),
           &t->unusable);
    remark(t, &t->study->warnings, "these settings are not modelled", &unknown);
}

pod_status pod_split_settings(pod_translator *t, const pod_strings *words)
{
    for (int i = 0; i < words->count; i++) {
        const char *word = words->items[i], *equals = strchr(word, '=');
        if (!equals && pod_matches_any(t->arena, PREAMBLE_WORDS, word))
            continue;
        if (!equals || equals == word)
            return pod_fail(t->err, POD_EINVAL,
                            "unexpected argument '%.200s'; name a model with --model, and write "
                            "MaxText's settings as KEY=VALUE",
                            word);
        POD_PUSH(t->arena, &t->settings,
                 (pod_setting){pod_format(t->arena, "%.*s", (int)(equals - word), word), equals + 1,
                               false});
    }
    return POD_OK;
}
