/* Pod files, which are in libconfig's syntax. */
#ifndef POD_TOPOLOGIES_CONFIG_H
#define POD_TOPOLOGIES_CONFIG_H

#include "topologies/keys.h"

enum { POD_MOST_POD_FILE_BYTES = 64 << 10 };

/* One line of a file, as the KEY=VALUE that it amounts to. Its key exists and its type fits. */
typedef struct pod_config_line {
    const char *key, *value;
    const char *place; /* "my.cfg:7" */
} pod_config_line;

typedef struct pod_config {
    int version;
    pod_config_line base; /* all NULL if the file has none */
    POD_LIST(pod_config_line) assignments;
} pod_config;

/* `name` is the file's, and serves only for messages. */
pod_status pod_config_parse(pod_arena *arena, const char *name, const char *text, pod_config *out,
                            pod_error *err);
/* What a pod's name or file says by itself. A built-in pod is a base with no assignments. */
pod_status pod_config_of(pod_arena *arena, const pod_hardware *hardware, pod_config *out,
                         pod_error *err);
/* The built-in pod that a file starts from, or NULL. */
const char *pod_config_base_pod(const pod_config *config);
/* Sets all that the file does, but for its base. */
pod_status pod_config_apply(pod_arena *arena, const pod_config *config, pod_draft *draft,
                            pod_error *err);

/* In screen.c. Refuses what libconfig 1.5 would misread in silence, or exit on. */
pod_status pod_config_screen(pod_arena *arena, const char *name, const char *text, pod_error *err);

#endif
