/* The keys of a pod, and the draft that files, flags and settings fill in turn. */
#ifndef POD_TOPOLOGIES_KEYS_H
#define POD_TOPOLOGIES_KEYS_H

#include "topologies/shape.h"

enum { POD_CONFIG_VERSION = 2 }; /* of pod files */

/* How Google Cloud names and rents a generation. */
typedef struct pod_cloud_rules {
    pod_strings aliases;
    int number_per_chip; /* 2 where v4-8 is four chips */
    pod_shapes shapes;   /* besides whole cubes */
    int default_shape[POD_AXES];
    bool offers_twist;
} pod_cloud_rules;

/* Which axes of a generation close into rings. */
typedef struct pod_torus_rules {
    int axes;
    int wrap_length;
    bool wrap_whole_cubes;
} pod_torus_rules;

/* Empty when zeroed. */
typedef struct pod_draft {
    pod_hardware hardware;
    pod_cloud_rules cloud;
    pod_torus_rules torus;
    int file_version;    /* of the user's pod file, or 0 */
    const char **places; /* for each key, where it was last set */
} pod_draft;

typedef enum pod_key_type {
    POD_KEY_INTEGER,
    POD_KEY_REAL,
    POD_KEY_BOOL,
    POD_KEY_NAME,
    POD_KEY_NAMES,
    POD_KEY_SHAPE,
    POD_KEY_SHAPES,
    POD_KEY_WRAP
} pod_key_type;

typedef struct pod_key {
    const char *name;
    size_t offset; /* in a pod_draft */
    pod_key_type type;
    bool may_be_zero; /* as well as in its range */
    bool is_optional; /* and then zero, unless it has a fallback or a parent */
    double least, most;
    const char *fallback; /* its value where no one sets it, before common.cfg's */
    const char *parent;   /* or the key whose value it then takes */
    const char *ideal;    /* its value with no loss */
} pod_key;

static inline bool pod_key_is_number(const pod_key *key)
{
    return key->type == POD_KEY_INTEGER || key->type == POD_KEY_REAL;
}

extern const pod_key pod_keys[];
extern const int pod_key_count;

/* Fails with a suggestion. */
pod_status pod_key_find(pod_arena *arena, const char *name, const pod_key **out, pod_error *err);
/* Whether `key` is `group` or lies in it. */
bool pod_key_is_in(const char *key, const char *group);
/* Whether any key lies in the group `name`, such as "ici.x". */
bool pod_key_is_group(const char *name);

/* In draft.c. */

/* `place`, such as "my.cfg:7", leads this error and any later one that the value causes. A
 * slice.shape that ends in _twisted or _untwisted sets slice.twist too. */
pod_status pod_draft_set(pod_arena *arena, pod_draft *draft, const char *name, const char *value,
                         const char *place, pod_error *err);
/* Where a field of the draft was set, or NULL if it was not. */
const char *pod_draft_place(const pod_draft *draft, const void *field);
pod_status pod_draft_make_ideal(pod_arena *arena, pod_draft *draft, pod_error *err);
/* Gives each key that was not set its fallback, or else its value in common.cfg. Fails naming those
 * that have neither. */
pod_status pod_draft_complete(pod_arena *arena, pod_draft *draft, pod_error *err);

#endif
