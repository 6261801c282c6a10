/* The partitioner's record of which shards stand for each value, and how it makes others. */
#ifndef POD_SHARDING_SHARDS_H
#define POD_SHARDING_SHARDS_H

#include "program/graph.h"
#include "sharding/reshard.h"

typedef struct pod_known_groups {
    pod_axes axes;
    pod_groups groups;
} pod_known_groups;

typedef struct pod_shards {
    pod_builder builder; /* of the device program */
    pod_values *forms;   /* by value: its shards in each sharding made so far, its own first */
    POD_LIST(pod_known_groups) groups;
} pod_shards;

/* Without axes of size 1, which cut nothing. NULL gives a replicated spec. */
pod_spec pod_plain_spec(const pod_mesh *mesh, const pod_spec *spec);

/* Records that `shard` holds `value`, sharded by `spec`. */
void pod_shards_define(pod_shards *shards, const pod_value *value, const pod_spec *spec,
                       pod_value *shard);

/* Emits the steps that take a shard of `value` from one layout to another, and gives the new one.
 * `purpose` ends the reason of each collective: "for dot_general". */
pod_value *pod_shards_move(pod_shards *shards, const pod_value *value, pod_value *shard,
                           pod_layout from, const pod_spec *to, const char *purpose);

/* The shard of `value` under `spec`, resharded now unless that was done before. */
pod_value *pod_shards_get(pod_shards *shards, const pod_value *value, const pod_spec *spec,
                          const char *purpose);

#endif
