/* How an op can be cut up, in the manner of Shardy's sharding rules. Each dimension of an operand
 * or result belongs to a factor, as to a letter of an einsum. Shard a factor the same way wherever
 * it appears, and each device can run the op on its own shards. */
#ifndef POD_SHARDING_RULE_H
#define POD_SHARDING_RULE_H

#include "program/graph.h"

enum { POD_MAX_FACTORS = 3 * POD_MAX_RANK, POD_STAYS_WHOLE = -1 };

typedef struct pod_rule {
    int factor_count;
    bool is_summed[POD_MAX_FACTORS]; /* it is in no result, so sharding it leaves partial sums */
    int (*factor_of)[POD_MAX_RANK];  /* by operand and then by result; or POD_STAYS_WHOLE */
} pod_rule;

pod_rule pod_rule_of(pod_arena *arena, const pod_op *op);

#endif
