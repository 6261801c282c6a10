/* The families that podsim can model, and the models that it knows by name. */
#ifndef POD_WORKLOADS_MODEL_CATALOGUE_H
#define POD_WORKLOADS_MODEL_CATALOGUE_H

#include "workloads/model/model.h"

typedef struct pod_family {
    const char *name;    /* Hugging Face's model_type */
    const char *implied; /* the fields of a model that does not say otherwise, as a list */
    enum {
        POD_CAN_WINDOW = 1,
        POD_OPTS_IN_TO_WINDOW = 2,
        POD_HAS_EXPERTS = 4,
        POD_HAS_LATENT = 8,
        POD_CAN_CAP = 16,
        POD_LEARNS_POSITIONS = 32
    } traits; /* they say which keys of a config its code reads */
} pod_family;

typedef struct pod_known_model {
    const char *name, *family, *fields;
    const char *maxtext_name; /* NULL if MaxText has none */
} pod_known_model;

/* Each ends with a NULL name. */
extern const pod_family pod_families[];
extern const pod_known_model pod_known_models[];

/* NULL if there is none. A model's name may be MaxText's, or have another case or punctuation. */
const pod_family *pod_family_find(const char *name);
const pod_known_model *pod_known_model_find(const char *name);

/* A model with only the fields that its family implies. */
pod_status pod_model_start(pod_arena *arena, const pod_family *family, pod_model *out,
                           pod_error *err);

#endif
