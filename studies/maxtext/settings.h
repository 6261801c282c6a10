/* The settings of a MaxText command line, each of which is taken or else accounted for. */
#ifndef POD_STUDIES_MAXTEXT_SETTINGS_H
#define POD_STUDIES_MAXTEXT_SETTINGS_H

#include "studies/study.h"

typedef struct pod_setting {
    const char *key, *value;
    bool is_used;
} pod_setting;

typedef struct pod_translator {
    pod_arena *arena;
    pod_study *study;
    pod_request *request; /* the study's, which gains the flags */
    POD_LIST(pod_setting) settings;
    pod_strings asked;      /* every key that was looked for, which a misspelt one may have meant */
    pod_strings overridden; /* flags that the user gave, and settings would have too */
    pod_strings unusable;   /* flags that settings give, and the command does not take */
    pod_error *err;
} pod_translator;

pod_status pod_split_settings(pod_translator *t, const pod_strings *words);

/* The key's last value; NULL if it is absent or empty. */
const char *pod_take_text(pod_translator *t, const char *key);
/* These leave *out as it is if the key is absent. A count may be -1, for MaxText to work out. */
pod_status pod_take_count(pod_translator *t, const char *key, int64_t *out);
pod_status pod_take_choice(pod_translator *t, const char *key, const char *choices, int *out);
pod_status pod_take_truth(pod_translator *t, const char *key, bool *out);

/* Sets the flag, unless the user did. A NULL value, or a count below 1, sets nothing. */
void pod_give_flag(pod_translator *t, pod_option option, const char *value);
void pod_give_count(pod_translator *t, pod_option option, int64_t count);

/* Gives --pod, --slices, --mesh and the flags of a pipeline, once --model is given. */
pod_status pod_translate_mesh(pod_translator *t);

/* Notes and warnings for all that had no effect. */
void pod_account_for_settings(pod_translator *t);

#endif
