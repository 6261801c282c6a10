/* From a pod's name, or the text of its file, to its hardware. */
#ifndef POD_TOPOLOGIES_LOAD_H
#define POD_TOPOLOGIES_LOAD_H

#include "base/text.h"
#include "topologies/hardware.h"

enum { POD_MAX_CHIPS = 1 << 18 }; /* over all slices */

/* A pod and the changes asked of it. Fields left zero change nothing. */
typedef struct pod_choice {
    const char *pod;           /* "v5e-16" or "v5p-4x4x8"; or what messages call `file_text` */
    const char *file_text;     /* of a pod file */
    const char *shape;         /* "4x4x8", in place of the pod's own */
    const char *wrap;          /* "none", "all", or axes such as "x,z" */
    const char *software;      /* "sglang-jax"; or what messages call `software_text` */
    const char *software_text; /* of a software file */
    /* "fat-tree:leaf=8" or "links.csv", within a slice and between slices. */
    const char *network, *dcn_network;
    const char *link_text, *dcn_link_text; /* of those files, or of the ones that the pod names */
    /* Fetches the text of a link file that the pod file `named_in` names, or with NULL a flag.
     * NULL where no file may be opened. */
    pod_status (*read_link_file)(pod_arena *arena, const char *named_in, pod_network_spec *network,
                                 pod_error *err);
    const char *routing; /* "static" or "adaptive" */
    int slices;
    bool twist;
    bool ideal;
    bool is_for_programs; /* such as a model, and not for one matmul or collective */
    pod_strings settings; /* "KEY=VALUE"; they win over `ideal` */
} pod_choice;

/* Adds to `notes` what the user should know, such as that the shape cannot be rented. */
pod_status pod_hardware_load(pod_arena *arena, const pod_choice *choice, pod_hardware *out,
                             pod_strings *notes, pod_error *err);

typedef struct pod_key_value {
    const char *key, *value; /* as a setting spells them */
    bool is_number;
} pod_key_value;
typedef POD_LIST(pod_key_value) pod_key_values;

/* Every key that is a field of `hardware`, in the order of docs/pods.md. */
pod_key_values pod_hardware_describe(pod_arena *arena, const pod_hardware *hardware);

#endif
