/* Which axes each factor of an op is sharded over while it runs. */
#ifndef POD_SHARDING_STRATEGY_H
#define POD_SHARDING_STRATEGY_H

#include "sharding/factor_axes.h"
#include "sharding/reshard.h"

/* The shardings in which an operand is at hand, its own first, or the one in which a result is
 * wanted. With none, any will do. */
typedef POD_LIST(const pod_spec *) pod_spec_list;

/* `specs` is by tensor, and no factor gets any of the `reserved` axes. The strategy that sends the
 * fewest bytes wins, and then the one that cuts finest. But in a product, what the operands and the
 * result already shard alike stays so, as in XLA, and no axis that divides an operand's work is
 * left idle. If a variant of the op's rule does better, it replaces *rule. */
pod_factor_axes pod_choose_strategy(pod_arena *arena, pod_reshard_costs *costs, const pod_op *op,
                                    const pod_spec_list *specs, unsigned reserved, pod_rule *rule);

/* Gives a tensor's sharding while the op runs, or false if the strategy does not suit its
 * dimensions. */
bool pod_strategy_spec(const pod_mesh *mesh, const pod_op *op, const pod_rule *rule,
                       const pod_factor_axes *strategy, int tensor, pod_partial_spec *out);

#endif
