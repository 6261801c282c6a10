/* Which axes each factor of an op is sharded over while it runs. */
#ifndef POD_SHARDING_STRATEGY_H
#define POD_SHARDING_STRATEGY_H

#include "sharding/reshard.h"
#include "sharding/rule.h"

typedef struct pod_strategy {
    pod_axes axes[POD_MAX_FACTORS];
} pod_strategy;

/* `specs` gives how each operand lies and then how each result is wanted; NULL is any way.
 *
 * A sum that the operands already shard alike stays sharded, and no axis that divides an operand's
 * work is left idle. Within that, the strategy that sends the fewest bytes wins. */
pod_strategy pod_choose_strategy(const pod_mesh *mesh, const pod_op *op, const pod_rule *rule,
                                 const pod_spec *const *specs);

/* How operand or result number `tensor` lies while the op runs. */
pod_layout pod_strategy_layout(const pod_op *op, const pod_rule *rule, const pod_strategy *strategy,
                               int tensor);

#endif
