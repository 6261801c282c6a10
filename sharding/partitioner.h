/* What the parts of pod_partition share. */
#ifndef POD_SHARDING_PARTITIONER_H
#define POD_SHARDING_PARTITIONER_H

#include "sharding/shards.h"

/* A shard as an op leaves it, which may be a partial result, or cut otherwise than is wanted. */
typedef struct pod_unsettled {
    pod_value *shard;
    pod_partial_spec sharding;
} pod_unsettled;

typedef struct pod_partitioner {
    pod_shards shards;
    const pod_mesh *mesh;
    pod_reshard_costs costs;
    /* By value of the whole program: */
    const int *uses;
    const bool *is_generated;
    pod_shard_scope **scopes;  /* of a generated value, where the program defines it */
    bool *is_summand;          /* it goes only into a sum or a constraint, so it may stay partial */
    pod_unsettled **partials;  /* the shards of the summands that did stay partial */
    const unsigned *unreduced; /* the axes along which the program declares it to be partial */
    pod_unsettled **terms;     /* the shards of the values that have such axes */
} pod_partitioner;

/* partition.c: the walk over the program */

void pod_partition_ops(pod_partitioner *p, const pod_block *block);
/* Gives the shard of `value` under `spec`, which is resharded or generated unless it already
 * exists. */
pod_value *pod_partition_fetch(pod_partitioner *p, const pod_value *value, const pod_spec *spec,
                               const char *purpose);
/* The sharding in which a value can be used without a collective. */
pod_spec pod_partition_own_spec(const pod_partitioner *p, const pod_value *value);
/* Reshards a new result to `wanted`. With NULL, this only reduces a partial result. The result
 * stays partial along the axes that the program declares. */
void pod_partition_settle(pod_partitioner *p, const pod_value *value, pod_unsettled made,
                          const pod_spec *wanted);

/* partition_op.c: an op that has factors */

/* `wanted` is for a generated value; otherwise NULL, and the results' own specs decide. */
void pod_partition_by_rule(pod_partitioner *p, const pod_op *op, const pod_spec *wanted);

/* partition_sums.c: partial sums that wait to be added to one another, before any is resharded */

/* Sets `is_summand` for the values of a block. */
void pod_find_summands(pod_partitioner *p, const pod_block *block);
/* If all operands are partial sums that lie alike, and the op can run on them as they lie, gives
 * their unreduced axes and the strategy that does so. Otherwise gives 0. */
unsigned pod_keep_partial(const pod_partitioner *p, const pod_op *op, const pod_rule *rule,
                          pod_factor_axes *strategy);
void pod_settle_if_partial(pod_partitioner *p, const pod_value *value);
void pod_partition_constraint(pod_partitioner *p, const pod_op *op);

/* partition_unreduced.c: partial sums that the program declares. Given a sharding with no unreduced
 * axes, these functions act on ordinary shards. */

/* Gives `spec` with the value's declared axes unreduced. Those axes then shard no dimension. */
pod_partial_spec pod_declared_spec(const pod_partitioner *p, const pod_value *value,
                                   const pod_spec *spec);
/* These two give a shard that is partial along just the unreduced axes of `to`. */
pod_value *pod_move_terms(pod_partitioner *p, const pod_value *value, pod_unsettled from,
                          const pod_partial_spec *to, const char *purpose);
pod_value *pod_fetch_terms(pod_partitioner *p, const pod_value *value, const pod_partial_spec *to,
                           const char *purpose);
void pod_define_terms(pod_partitioner *p, const pod_value *value, pod_unsettled made);
/* If only a value's terms are at hand, sums them into `spec`. */
void pod_sum_terms(pod_partitioner *p, const pod_value *value, const pod_spec *spec,
                   const char *purpose);
/* The axes along which the op takes terms and gives terms. */
unsigned pod_axes_kept_unreduced(const pod_partitioner *p, const pod_op *op);

/* partition_roll.c */

/* Does nothing, and gives false, unless the op rolls an evenly sharded dimension. */
bool pod_partition_roll(pod_partitioner *p, const pod_op *op);

/* partition_regions.c */

/* Copies of the op's reducers and comparators. */
pod_blocks pod_partition_scalar_regions(pod_partitioner *p, const pod_op *op);
/* While, case and optimization_barrier. */
void pod_partition_flow(pod_partitioner *p, const pod_op *op);
void pod_partition_manual(pod_partitioner *p, const pod_op *op);

#endif
