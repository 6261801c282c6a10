/* The built-in generations, and the names of their slices. */
#ifndef POD_TOPOLOGIES_NAMES_H
#define POD_TOPOLOGIES_NAMES_H

#include "topologies/keys.h"

typedef struct pod_built_in_file {
    const char *path, *text;
} pod_built_in_file;

/* Ends with a NULL path. Made by embed.cmake. */
extern const pod_built_in_file pod_built_in_files[];
extern const pod_built_in_file pod_built_in_software[];
/* The constants that all generations share. A file takes them with this base. */
extern const pod_built_in_file *const pod_common_file;
#define POD_COMMON_BASE "common"

pod_status pod_draft_from_common(pod_arena *arena, pod_draft *out, pod_error *err);
pod_status pod_draft_from_built_in(pod_arena *arena, const pod_built_in_file *file, pod_draft *out,
                                   pod_error *err);

/* Starts a draft from "v5e", "v5e-16", "v5e-2x3" or "v5p-4x4x8_twisted". */
pod_status pod_draft_from_name(pod_arena *arena, const char *name, pod_draft *out, pod_error *err);

/* JAX's name for a generation's devices, by which it finds their mesh orders and kernel limits. */
const char *pod_device_kind(pod_arena *arena, const char *generation);
/* The built-in generation that JAX or a profile calls so, or NULL. */
const char *pod_generation_of_device(pod_arena *arena, const char *kind);

#endif
