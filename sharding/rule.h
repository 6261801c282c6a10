/* How an op can be cut up, in the manner of Shardy's sharding rules. The dimensions of its tensors
 * (the operands, then the results) are made of factors, like the letters of an einsum. Shard a
 * factor the same way wherever it appears, and each device can run the op on its own shards. */
#ifndef POD_SHARDING_RULE_H
#define POD_SHARDING_RULE_H

#include "program/graph.h"

enum { POD_MAX_FACTORS = 3 * POD_MAX_RANK };

/* What it takes to run the op with a factor sharded. */
typedef enum pod_factor_kind {
    POD_FACTOR_PARALLEL, /* nothing */
    POD_FACTOR_REDUCED,  /* the devices' partial results are combined */
    POD_FACTOR_INDEXED,  /* each looks up what it holds and gives zero for the rest, to be summed */
    POD_FACTOR_RANKED,   /* each picks its best, and the op runs again on those of all */
    POD_FACTOR_SHIFTED,  /* each fetches a halo from others */
    POD_FACTOR_SLIDING,  /* a halo and partial sums, where it is the window that is cut */
    POD_FACTOR_MIRRORED, /* each swaps its shard with the opposite one */
    POD_FACTOR_WHOLE     /* it cannot be done, though shardings still propagate along it */
} pod_factor_kind;

typedef struct pod_factor {
    pod_factor_kind kind;
    int64_t size; /* that the number of shards must divide; 0 where they may end in padding */
} pod_factor;

/* The factors that a dimension begins with, major to minor. With none, it stays whole. */
typedef struct pod_factor_range {
    uint8_t first, count;
} pod_factor_range;

typedef struct pod_rule {
    int factor_count;
    pod_factor factors[POD_MAX_FACTORS];
    pod_factor_range (*dims)[POD_MAX_RANK]; /* by tensor */
    pod_function reducer;                   /* of partial results */
} pod_rule;

/* The axes that shard each factor. */
typedef struct pod_factor_axes {
    pod_axes of[POD_MAX_FACTORS];
} pod_factor_axes;

pod_rule pod_rule_of(pod_arena *arena, const pod_op *op);

static inline pod_value *pod_op_tensor(const pod_op *op, int tensor)
{
    return tensor < op->operands.count ? op->operands.items[tensor]
                                       : op->results.items[tensor - op->operands.count];
}

/* Whether the op is a matrix product, so that its arithmetic is too dear to repeat. */
static inline bool pod_op_is_product(const pod_op *op)
{
    return op->code == POD_OP_DOT_GENERAL || op->code == POD_OP_CONVOLUTION ||
           op->code == POD_OP_ATTENTION;
}

/* Whether applying the reducer to a value twice is as good as once. */
static inline bool pod_is_idempotent(pod_function reducer)
{
    return reducer != POD_FN_ADD && reducer != POD_FN_MULTIPLY && reducer != POD_FN_XOR;
}

/* Deals a dimension's axes out to its factors, as far as they fit, and gives how many did. A
 * factor gets axes only once those before it are cut into single elements. */
int pod_rule_split(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                   const pod_axes *axes, pod_factor_axes *out);

/* The size of the major part of the first axis that did not fit, if that part would; or else 1. */
int pod_rule_fitting_part(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                          const pod_axes *axes, int *axis);

/* The reverse of splitting. Gives false if some axes had to be left out. */
bool pod_rule_join(const pod_mesh *mesh, const pod_rule *rule, pod_factor_range dim,
                   const pod_factor_axes *factors, pod_axes *out);

#endif
