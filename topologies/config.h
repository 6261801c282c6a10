/* Pod files, which are in libconfig's syntax. */
#ifndef POD_TOPOLOGIES_CONFIG_H
#define POD_TOPOLOGIES_CONFIG_H

#include "topologies/keys.h"

/* One line of a file, as the KEY=VALUE that it amounts to. Its key exists and its type fits. */
typedef struct pod_config_line {
    const char *key, *value;
    const char *place; /* "my.cfg:7" */
} pod_config_line;

typedef struct pod_config {
    pod_config_line base; /* all NULL if the file has none */
    POD_LIST(pod_config_line) assignments;
} pod_config;

/* `text` is as pod_read_text leaves it; `path` serves only for messages. */
pod_status pod_config_parse(pod_arena *arena, const char *path, const char *text, pod_config *out,
                            pod_error *err);
/* Whether what --pod says is a path, and not the name of a built-in pod. */
bool pod_names_a_file(const char *pod);
/* What a pod's name or file says itself. A built-in pod is a base with no assignments. */
pod_status pod_config_of(pod_arena *arena, const char *pod, pod_config *out, pod_error *err);
/* Sets all that the file does, but for its base. */
pod_status pod_config_apply(pod_arena *arena, const pod_config *config, pod_draft *draft,
                            pod_error *err);

/* In screen.c. Refuses what libconfig 1.5 would misread in silence, or exit on. */
pod_status pod_config_screen(pod_arena *arena, const char *path, const char *text, pod_error *err);

#endif
