/* What the parts of pod_partition share: partition.c walks the program, partition_op.c does the
 * ops that have a rule, partition_roll.c rolls, and partition_regions.c control flow and manual
 * regions. */
#ifndef POD_SHARDING_PARTITIONER_H
#define POD_SHARDING_PARTITIONER_H

#include "sharding/shards.h"

/* A shard that is not yet where it is wanted. */
typedef struct pod_unsettled {
    pod_value *shard;
    pod_layout layout;
} pod_unsettled;

typedef struct pod_partitioner {
    pod_shards shards;
    const pod_mesh *mesh;
    /* By value of the whole program: */
    const int *uses;
    const bool *is_generated;
    pod_shard_scope **homes;  /* of a generated value, where the program defines it */
    bool *is_summand;         /* it goes only into a sum or a constraint, so it may stay partial */
    pod_unsettled **partials; /* those that did */
} pod_partitioner;

void pod_partition_ops(pod_partitioner *p, const pod_block *block);

/* The shard of `value` under `spec`: at hand, resharded or generated. */
pod_value *pod_partition_fetch(pod_partitioner *p, const pod_value *value, const pod_spec *spec,
                               const char *purpose);
/* The sharding in which a value costs nothing. */
pod_spec pod_partition_own_spec(const pod_partitioner *p, const pod_value *value);

/* Takes a new result to `wanted`, or with NULL, only out of being partial. */
void pod_partition_settle(pod_partitioner *p, const pod_value *value, pod_unsettled made,
                          const pod_spec *wanted);
/* `wanted` is for a generated value; otherwise NULL, and the results' own specs decide. */
void pod_partition_by_rule(pod_partitioner *p, const pod_op *op, const pod_spec *wanted);
void pod_partition_constraint(pod_partitioner *p, const pod_op *op);
/* Does nothing, and gives false, unless the op rolls an evenly sharded dimension. */
bool pod_partition_roll(pod_partitioner *p, const pod_op *op);
void pod_find_summands(pod_partitioner *p, const pod_block *block);

/* A copy of a reducer or comparator. */
pod_block *pod_partition_scalar_region(pod_partitioner *p, const pod_block *region);
/* While, case and optimization_barrier. */
void pod_partition_flow(pod_partitioner *p, const pod_op *op);
void pod_partition_manual(pod_partitioner *p, const pod_op *op);

#endif
