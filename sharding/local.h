/* What a device runs for one op, once the operands lie as the strategy wants. For most ops that is
 * the op itself on smaller shapes; the others need the device's position, or its neighbours. */
#ifndef POD_SHARDING_LOCAL_H
#define POD_SHARDING_LOCAL_H

#include "sharding/emit.h"
#include "sharding/shards.h"

typedef struct pod_site {
    pod_shards *shards;
    const pod_op *op;
    const pod_rule *rule;
    const pod_layout *layouts; /* by tensor */
    pod_op draft;              /* the op with shards for operands, and regions of its own */
    pod_value **results;       /* to be set */
} pod_site;

void pod_run_locally(pod_site *site);

/* The rest is for the files that it is made of. */

/* Emits the draft as it stands. */
void pod_site_emit(pod_site *site);
pod_type pod_site_result_type(const pod_site *site, int result);
/* Whether dimension d of an operand is sharded, as a factor of that kind. */
bool pod_site_cuts(const pod_site *site, int operand, int d, pod_factor_kind kind);
/* Where the device's shard of a tensor begins along dimension d, as a scalar. */
pod_value *pod_site_start(pod_site *site, int tensor, int d);

/* local_indexing.c */
void pod_local_dynamic_slice(pod_site *site);
void pod_local_dynamic_update_slice(pod_site *site);
void pod_local_gather(pod_site *site);
void pod_local_scatter(pod_site *site);

/* local_windows.c */
void pod_local_slice(pod_site *site);
void pod_local_pad(pod_site *site);
void pod_local_concatenate(pod_site *site);
void pod_local_reverse(pod_site *site);
void pod_local_reduce_window(pod_site *site);
void pod_local_convolution(pod_site *site);

/* local_ranking.c */
void pod_local_reduce(pod_site *site);
void pod_local_top_k(pod_site *site);

#endif
